// Creating, growing, deleting and forgetting a topic.

import { getAll, patch, post, remove, within } from "./api.js";
import { ask } from "./dialog.js";
import { h, show } from "./dom.js";
import { checkbox, field, folded, input, numberInput, select, sideBySide, textArea } from "./fields.js";
import { counted } from "./format.js";
import { listIfTicked, listingOffer } from "./listing-offer.js";
import { code, notice } from "./widgets.js";

/**
 * @param {string} done
 * @param {{pending?: string[]}} reply
 */
const outcome = (done, { pending = [] }) =>
  pending.length
    ? { say: `${done} It is finished on ${pending.join(" and ")} by the first rescan that reaches there.`, warn: true }
    : { say: done };

/** @param {string[]} lines */
function parseSettings(lines) {
  const pairs = lines.map((line) => {
    const [, name, value] = /^([^=]+?)\s*=\s*(.*)$/.exec(line) ?? [];
    if (!name) throw new Error(`Write the setting “${line}” as name=value.`);
    return [name, value];
  });
  return pairs.length ? Object.fromEntries(pairs) : undefined;
}

/**
 * @param {string} preferred a namespace, or nothing
 * @returns {Promise<{namespaces: Namespace[], picker: HTMLSelectElement}>}
 */
export async function pickActiveNamespace(preferred) {
  const namespaces = (await getAll(["namespaces"])).filter(({ active }) => active);
  if (!namespaces.length) throw new Error("There is no active namespace. Create or activate one first.");
  const ids = namespaces.map(({ id }) => id);
  const picker = select("namespace", ids.length > 1 ? [["", "Choose…"], ...ids] : ids, preferred);
  picker.required = true;
  return { namespaces, picker };
}

/** @param {string} preferred a namespace, or nothing */
export async function createTopic(preferred) {
  const { namespaces, picker } = await pickActiveNamespace(preferred);
  const chosen = () => namespaces.find(({ id }) => id === picker.value);
  const offer = h("div", { class: "stack" });
  picker.onchange = offerListing;
  offerListing();

  function offerListing() {
    const namespace = chosen();
    show(offer, namespace && !namespace.listed && !namespace.usage.topics && listingOffer(namespace.id));
  }

  const name = input("name", { required: true, autofocus: Boolean(picker.value) });
  const spelling = h("div", { class: "stack" });
  name.oninput = () =>
    show(
      spelling,
      name.value.split(".").length > 2 &&
        checkbox("qualified", "Create it even if clients must put tenant.namespace. before this name", false),
    );

  const count = (/** @type {string} */ key) => numberInput(key, { min: 1, placeholder: "Kafka's default" });
  ask({
    title: "New topic",
    verb: "Create",
    body: [
      sideBySide(
        field("Namespace", picker),
        field("Name", name),
      ),
      sideBySide(field("Partitions", count("partitions")), field("Replication factor", count("replication_factor"))),
      offer,
      spelling,
      folded(
        "Topic settings",
        false,
        field("Settings", textArea("settings"), "One a line, such as retention.ms=86400000"),
      ),
    ],
    async submit(values) {
      const namespace = /** @type {Namespace} */ (chosen());
      const topic = await post(["topics"], {
        namespace: namespace.id,
        name: values.text("name"),
        partitions: values.number("partitions"),
        replication_factor: values.number("replication_factor"),
        settings: parseSettings(values.lines("settings")),
        qualified: values.ticked("qualified"),
      });
      const go = within("topics", topic.namespace, topic.name);
      return listIfTicked(values, namespace, { ...outcome(`Created ${topic.name}.`, topic), go });
    },
  });
}

/** @param {Topic} topic */
export function growTopic({ namespace, name, partitions }) {
  ask({
    title: `Grow ${name}`,
    verb: "Grow",
    body: [
      h(
        "p",
        {},
        `It has ${counted(partitions, "partition")}. Partitions cannot be removed again, and new records with an old key may go to another one.`,
      ),
      field(
        "Partitions in all",
        numberInput("partitions", { required: true, min: partitions + 1, value: partitions + 1 }),
      ),
    ],
    async submit(values) {
      const topic = await patch(within("topics", namespace, name), { partitions: values.number("partitions") });
      return outcome(`${name} now has ${counted(topic.partitions, "partition")}.`, topic);
    },
  });
}

/** @param {Topic} topic */
export function deleteTopic({ namespace, name, cluster_name, ontology }) {
  const returns = `The ontology ${ontology} makes it again, empty, within seconds.`;
  ask({
    title: `Delete ${name}?`,
    verb: "Delete topic",
    danger: true,
    typed: name,
    body: [
      h("p", {}, "This deletes ", code(cluster_name), " and all its messages from every cluster. It cannot be undone."),
      ontology && notice("warn", returns, "To be rid of the topic, delete the ontology first."),
    ],
    async submit() {
      const done = ontology ? `Deleted ${name}. ${returns}` : `Deleted ${name}.`;
      return { ...outcome(done, await remove(within("topics", namespace, name))), go: ["topics"] };
    },
  });
}

/** @param {Topic} topic */
export function forgetTopic({ namespace, name, cluster_name }) {
  ask({
    title: `Forget the record of ${name}?`,
    verb: "Forget record",
    danger: true,
    body: h(
      "p",
      {},
      "Kafka keeps ",
      code(cluster_name),
      ". It goes to whichever namespace's prefix matches it best, which may be another one.",
    ),
    async submit() {
      await post(within("topics", namespace, name, "forget"));
      return { say: `Forgot the record of ${name}.`, go: ["topics"] };
    },
  });
}
