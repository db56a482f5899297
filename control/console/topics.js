// The list of topic records.

import { within } from "./api.js";
import { attempt } from "./dialog.js";
import { h } from "./dom.js";
import { field, form, input, namespaceFilter, namespaceIds, select } from "./fields.js";
import { count } from "./format.js";
import { rescan } from "./rescan.js";
import { go, here } from "./routes.js";
import { mayChange, operator, severalClusters } from "./session.js";
import { pagedTable } from "./table.js";
import { createTopic } from "./topic-actions.js";
import { badge, button, code, empty, link, notice, pageHeader, row } from "./widgets.js";

/** Without records there is no list, but a topic can still be inspected by its name. */
async function withoutRecords() {
  const namespace = select("namespace", await namespaceIds(), here().query.get("namespace"));
  return [
    pageHeader({ title: "Topics", about: "Open a topic to see its partitions, consumers, access and messages." }),
    notice(
      "plain",
      "This proxy keeps no record of topics.",
      "Add a ",
      code("[state]"),
      " table to its policy file to list them here.",
    ),
    form(
      { class: "card padded query" },
      (values) => go(within("topics", values.text("namespace"), values.text("name"))),
      field("Namespace", namespace),
      field("Topic", input("name", { required: true })),
      h("button", { class: "primary" }, "Open"),
    ),
  ];
}

export async function topicsPage() {
  if (!operator.state) return withoutRecords();
  const filter = await namespaceFilter(here().query.get("namespace"));

  /** @type {(import("./table.js").Column<Topic> | false)[]} */
  const columns = [
    {
      title: "Topic",
      cell: ({ namespace, name, active }) =>
        row(link(name, within("topics", namespace, name)), !active && badge("inactive", "warn")),
    },
    { title: "Namespace", kind: "id", cell: ({ namespace }) => namespace },
    { title: "Name on the cluster", kind: "wide", cell: ({ cluster_name }) => code(cluster_name) },
    severalClusters() && { title: "Clusters", kind: "wide", cell: ({ clusters }) => clusters.join(", ") },
    { title: "Partitions", kind: "number", cell: ({ partitions }) => count(partitions) },
  ];
  return [
    pageHeader({
      title: "Topics",
      about: "Open one to see who reads it, who may, and what it holds.",
      actions: mayChange("topic_admin") && [
        button("Rescan", rescan),
        button("New topic", () => attempt(() => createTopic(filter.value)), { kind: "primary" }),
      ],
    }),
    pagedTable({
      noun: "topics",
      path: ["topics"],
      filter,
      columns,
      seconds: 10,
      whenEmpty: () =>
        empty(
          filter.value ? `No topics in ${filter.value} yet` : "No topics yet",
          "A topic admin can create one, or rescan for those made directly in Kafka. A client's own appear at once.",
        ),
    }),
  ];
}
