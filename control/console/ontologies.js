// Ontologies, with their topics and schemas.

import { post, remove, within } from "./api.js";
import { ask, attempt, tell } from "./dialog.js";
import { h } from "./dom.js";
import { checkbox, field, input, sideBySide, textArea } from "./fields.js";
import { indented, visible } from "./format.js";
import { mayChange } from "./session.js";
import { pagedTable } from "./table.js";
import { pickActiveNamespace } from "./topic-actions.js";
import { badge, button, empty, fileMark, link, muted, namespaceLink, pageHeader } from "./widgets.js";

async function createOntology() {
  const { picker } = await pickActiveNamespace("");
  ask({
    title: "New ontology",
    verb: "Create",
    body: [
      sideBySide(field("Namespace", picker), field("Name", input("name", { required: true }))),
      checkbox("input", "Input topic, which clients write", true),
      checkbox("notification", "Notification topic, which clients read", true),
      field(
        "JSON Schema",
        textArea("schema", "", { rows: 8 }),
        "Optional. With both topics, input that fails it goes to the error topic.",
      ),
    ],
    async submit(values) {
      const { name } = await post(["ontologies"], {
        namespace: values.text("namespace"),
        name: values.text("name"),
        input: values.ticked("input"),
        notification: values.ticked("notification"),
        schema_json: values.text("schema") || undefined,
      });
      return { say: `Created ${name}.` };
    },
  });
}

/** @param {Ontology} ontology */
function deleteOntology({ namespace, name }) {
  ask({
    title: `Delete ${name}?`,
    verb: "Delete ontology",
    danger: true,
    body: h("p", {}, "Its input is no longer checked or passed on. Its topics and their messages stay."),
    async submit() {
      await remove(within("ontologies", namespace, name));
      return { say: `Deleted ${name}.` };
    },
  });
}

/** @param {Ontology} ontology */
function topics({ namespace, input_topic, notification_topic, error_topic }) {
  const named = Object.entries({ Input: input_topic, Notification: notification_topic, Error: error_topic });
  const lines = named.map(([role, topic]) => topic && [muted(role), link(topic, within("topics", namespace, topic))]);
  return lines.some(Boolean) ? h("div", { class: "pairs" }, lines) : muted("None");
}

/** @param {Ontology} ontology */
function schema({ name, schema_json, schema_enforced, error_topic }) {
  if (!schema_json) return muted("None");
  const view = () => tell(`Schema of ${name}`, h("pre", { tabindex: 0 }, visible(indented(schema_json))));
  const why = error_topic ? "Its namespace is inactive or suspended" : "That takes both topics";
  return [
    button("View", view, { kind: "small", label: `View the schema of ${name}` }),
    !schema_enforced && h("div", {}, badge("Not enforced", "warn"), " ", muted(why)),
  ];
}

export function ontologiesPage() {
  const mayEdit = mayChange("namespace_admin");
  /** @type {import("./table.js").Column<Ontology>[]} */
  const columns = [
    {
      title: "Ontology",
      cell: ({ name, namespace }) => [h("div", {}, h("strong", {}, name)), namespaceLink(namespace)],
    },
    { title: "Topics", kind: "long", cell: topics },
    { title: "Schema", cell: schema },
    {
      title: "Actions",
      kind: "end",
      cell: (ontology) =>
        ontology.declared_in
          ? fileMark(ontology.declared_in)
          : mayEdit &&
            button("Delete", () => deleteOntology(ontology), { kind: "small", label: `Delete ${ontology.name}` }),
    },
  ];
  return [
    pageHeader({
      title: "Ontologies",
      about:
        "With both topics, the proxy checks each input record against the schema, and passes it to the notification or the error topic.",
      actions: mayEdit && button("New ontology", () => attempt(createOntology), { kind: "primary" }),
    }),
    pagedTable({
      noun: "ontologies",
      path: ["ontologies"],
      columns,
      whenEmpty: () =>
        empty("No ontologies yet", "A namespace admin can create one, or declare it in the policy file."),
    }),
  ];
}
