// Creating, changing and deleting a namespace.

import { difference, patch, post, remove, within } from "./api.js";
import { ask, attempt } from "./dialog.js";
import { h } from "./dom.js";
import { checkbox, checkboxes, field, folded, input, select, sideBySide, textArea } from "./fields.js";
import { counted, sentence } from "./format.js";
import { boundsField, boundsIn, quotaFields, quotaIn } from "./limit-fields.js";
import { listIfTicked, listingOffer } from "./listing-offer.js";
import { operator, severalClusters } from "./session.js";
import { ACTIONS, card, facts, notice, someOf } from "./widgets.js";

/** @import {Values} from "./fields.js" */
/** @typedef {Omit<Namespace, "id" | "active" | "declared_in" | "listed" | "usage" | "limits" | "restrictions" | "bounds">} Settings */

const PREFIX_HINT = "Goes before its names. Left empty, it is the tenant and the name, each with a dot.";

/** @type {Settings} */
const BLANK = {
  prefix: "",
  app_id: null,
  dotted_names: "qualified",
  local_names: [],
  topic_aliases: {},
  everyone: [],
  clusters: [],
  adopt: { topics: [], groups: [], transactional_ids: [] },
  quota: {},
  topic_settings: {},
};

/**
 * The fields that only the platform's operators may set.
 * @param {Settings} settings
 */
function platformFields({ quota, everyone, adopt, topic_settings }) {
  return [
    folded("Quotas", Object.keys(quota).length > 0, quotaFields("namespace", quota, "Inherited")),
    folded(
      "Sharing, adoption and topic settings",
      false,
      checkboxes("Every client may", "everyone", ACTIONS, everyone, "This includes the clients of other tenants."),
      field("Adopted topics", textArea("adopt_topics", adopt.topics.join("\n")), "One a line, whole or as stem*."),
      sideBySide(
        field("Adopted groups", textArea("adopt_groups", adopt.groups.join("\n"))),
        field("Adopted transactional ids", textArea("adopt_ids", adopt.transactional_ids.join("\n"))),
      ),
      (operator.schemas || adopt.subjects !== undefined) &&
        field("Adopted subjects", textArea("adopt_subjects", adopt.subjects?.join("\n")), "A topic's go with it."),
      boundsField(topic_settings),
    ),
  ];
}

/**
 * @param {Settings} settings
 * @param {string} prefixHint
 */
function settingsFields(settings, prefixHint) {
  const dots = select(
    "dotted_names",
    [
      ["qualified", "Can name a namespace"],
      ["local", "Mean nothing"],
    ],
    settings.dotted_names,
  );
  const aliases = Object.entries(settings.topic_aliases).map(([name, topic]) => `${name} = ${topic}`);
  return [
    severalClusters() &&
      checkboxes("Clusters", "clusters", operator.clusters, settings.clusters, "With none, the default."),
    folded(
      "Names on the cluster",
      false,
      field("Prefix", input("prefix", { value: settings.prefix }), prefixHint),
      !operator.tenant &&
        checkbox(
          "catch_all",
          "No prefix: take every name that no other namespace matches",
          settings !== BLANK && !settings.prefix,
        ),
      sideBySide(field("App id", input("app_id", { value: settings.app_id })), field("Dots in names", dots)),
    ),
    folded(
      "Names that tools make up",
      settings.local_names.length + aliases.length > 0,
      field(
        "Local names",
        textArea("local_names", settings.local_names.join("\n")),
        "One a line, whole or as stem*, such as db.*. They are this namespace's own, whatever dots they hold.",
      ),
      field(
        "Topic aliases",
        textArea("topic_aliases", aliases.join("\n")),
        "One a line, such as rates = beta/prod/rates. An alias gives no right.",
      ),
    ),
    !operator.tenant && platformFields(settings),
  ];
}

/** @param {string[]} lines */
function parseAliases(lines) {
  const aliases = new Map();
  for (const line of lines) {
    const [name, topic, ...more] = line.split("=").map((part) => part.trim());
    if (!name || !topic || more.length) throw new Error(`Write the alias “${line}” as name = tenant/namespace/topic.`);
    if (aliases.has(name)) throw new Error(`The alias “${name}” is given twice.`);
    aliases.set(name, topic);
  }
  return Object.fromEntries(aliases);
}

/**
 * The keys that the form changed, as a merge patch.
 * @param {Values} values
 * @param {Settings} before
 */
function changes(values, before) {
  const clusters = values.chosen("clusters");
  const sameClusters =
    clusters.length === before.clusters.length && clusters.every((name) => before.clusters.includes(name));
  const platformKeys = !operator.tenant && {
    everyone: values.chosen("everyone"),
    quota: quotaIn(values, "namespace", before.quota),
    adopt: {
      topics: values.lines("adopt_topics"),
      groups: values.lines("adopt_groups"),
      transactional_ids: values.lines("adopt_ids"),
      ...(values.text("adopt_subjects") && { subjects: values.lines("adopt_subjects") }),
    },
    topic_settings: boundsIn(values),
  };
  if (values.ticked("catch_all") && values.text("prefix") && values.text("prefix") !== before.prefix) {
    throw new Error("Give a prefix or tick “No prefix”, but not both.");
  }
  const old = { ...before, prefix: before === BLANK ? null : before.prefix };
  return difference(old, {
    ...old,
    prefix: values.ticked("catch_all") ? "" : values.text("prefix") || null,
    app_id: values.text("app_id") || null,
    dotted_names: values.text("dotted_names"),
    local_names: values.lines("local_names"),
    topic_aliases: parseAliases(values.lines("topic_aliases")),
    ...(severalClusters() && !sameClusters && { clusters: clusters.length ? clusters : null }),
    ...platformKeys,
  });
}

export function createNamespace() {
  const tenant = input("tenant", { required: true, value: operator.tenant, readonly: Boolean(operator.tenant) });
  const name = input("name", { required: true, autofocus: Boolean(operator.tenant) });
  ask({
    title: "New namespace",
    verb: "Create",
    body: [
      sideBySide(field("Tenant", tenant), field("Name", name)),
      listingOffer("it"),
      settingsFields(BLANK, PREFIX_HINT),
    ],
    async submit(values) {
      const id = `${values.text("tenant")}/${values.text("name")}`;
      const namespace = await post(["namespaces"], { id, ...changes(values, BLANK) });
      return listIfTicked(values, namespace, { say: `Created ${id}.`, go: within("namespaces", id) });
    },
  });
}

/** @param {Namespace} namespace */
export function editNamespace(namespace) {
  ask({
    title: `Edit ${namespace.id}`,
    verb: "Save",
    body: settingsFields(namespace, `${PREFIX_HINT} Existing topics keep their names.`),
    async submit(values) {
      const changed = changes(values, namespace);
      if (!Object.keys(changed).length) return { say: "Nothing was changed." };
      await patch(within("namespaces", namespace.id), changed);
      return { say: `Saved ${namespace.id}.` };
    },
  });
}

/**
 * @param {string} id
 * @param {boolean} active
 */
export function setActive(id, active) {
  async function submit() {
    await patch(within("namespaces", id), { active });
    return { say: `${active ? "Activated" : "Deactivated"} ${id}.` };
  }
  if (active) return attempt(submit);
  const body = h(
    "p",
    {},
    "Its clients are shut out at once. Its topics and their records stay, and you can activate it again.",
  );
  return ask({ title: `Deactivate ${id}?`, verb: "Deactivate", danger: true, body, submit });
}

/** @param {{grants?: string[], ontologies?: string[], acls?: number, passwords?: number}} preview */
const dependents = ({ grants = [], ontologies = [], acls = 0, passwords = 0 }) =>
  card(
    facts([
      ["Ontologies that go with it", someOf(ontologies)],
      ["Grants that go with it", someOf(grants)],
      acls + passwords > 0 && ["Its team loses", `${counted(acls, "ACL")} and ${counted(passwords, "password")}`],
    ]),
  );

/** @param {Namespace} namespace */
export async function deleteNamespace({ id, usage }) {
  const goesWithIt = await remove(within("namespaces", id), { dry_run: true, release: usage.topics > 0 }).then(
    dependents,
    (error) => notice("warn", "It cannot be deleted as things stand.", sentence(error)),
  );
  ask({
    title: `Delete ${id}?`,
    verb: "Delete namespace",
    danger: true,
    body: [
      h("p", {}, "Its settings are lost. No topic is deleted from Kafka."),
      goesWithIt,
      usage.topics > 0 &&
        checkbox(
          "release",
          `Release its ${counted(usage.topics, "topic")} to nobody, so that no client can use them`,
          false,
        ),
    ],
    async submit(values) {
      await remove(within("namespaces", id), { release: values.ticked("release") });
      return { say: `Deleted ${id}.`, go: ["namespaces"] };
    },
  });
}
