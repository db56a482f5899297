// Resetting a group's offsets, and deleting it.

import { post, remove, within } from "./api.js";
import { ask } from "./dialog.js";
import { h, show } from "./dom.js";
import { field, input, numberInput, select, sideBySide } from "./fields.js";
import { count } from "./format.js";
import { severalClusters } from "./session.js";
import { table } from "./table.js";
import { code, muted } from "./widgets.js";

/** @type {[string, string][]} */
const TARGETS = [
  ["earliest", "The earliest"],
  ["latest", "The latest"],
  ["time", "A time"],
  ["offset", "An offset"],
];

/**
 * @param {string[]} path
 * @param {object} request
 * @param {OffsetMove[]} moves
 */
function confirmReset(path, request, moves) {
  /** @type {(import("./table.js").Column<OffsetMove> | false)[]} */
  const columns = [
    severalClusters() && { title: "Cluster", cell: ({ cluster }) => cluster },
    { title: "Partition", cell: ({ topic, partition }) => [code(topic), ` ${partition}`] },
    { title: "From", kind: "number", cell: ({ from }) => count(from) },
    { title: "To", kind: "number", cell: ({ to }) => count(to) },
    { title: "Lag then", cell: ({ lag, note }) => [count(lag), note && muted(`; ${note}`)] },
  ];
  ask({
    title: `Reset the offsets of ${path[3]}?`,
    verb: "Reset offsets",
    danger: true,
    body: [
      h("p", {}, "Its consumers skip what lies before the new offsets, and read again what lies after."),
      table("New offsets", columns, moves),
    ],
    async submit() {
      await post(path, request);
      return { say: `Reset the offsets of ${path[3]}.` };
    },
  });
}

/**
 * @param {string} namespace
 * @param {string} name
 * @param {GroupReply} group
 */
export function resetGroup(namespace, name, { clusters }) {
  const path = within("groups", namespace, name, "reset");
  const topics = new Set(clusters.flatMap(({ group }) => group?.offsets.map(({ topic }) => topic) ?? []));
  const target = select("target", TARGETS);
  const detail = h("div", {});
  target.onchange = () =>
    show(
      detail,
      target.value === "time" && field("Time", input("time", { type: "datetime-local", step: 1, required: true })),
      target.value === "offset" && field("Offset", numberInput("offset", { required: true })),
    );
  ask({
    title: `Reset the offsets of ${name}`,
    verb: "Preview",
    body: [
      sideBySide(field("To", target), detail),
      sideBySide(
        field("Topic", select("topic", [["", "All that it has read"], ...topics])),
        field("Partition", numberInput("partition", { placeholder: "All" })),
        clusters.length > 1 && field("Cluster", select("cluster", [["", "All"], ...clusters.map((one) => one.cluster)])),
      ),
    ],
    async submit(values) {
      const time = values.text("time") && new Date(values.text("time")).toISOString();
      const request = {
        to: time || values.text("offset") || values.text("target"),
        topic: values.text("topic") || undefined,
        partition: values.number("partition"),
        cluster: values.text("cluster") || undefined,
      };
      const { offsets } = await post(path, request, { dry_run: true });
      return { question: () => confirmReset(path, request, offsets) };
    },
  });
}

/**
 * @param {string} namespace
 * @param {string} name
 */
export function deleteGroup(namespace, name) {
  ask({
    title: `Delete ${name}?`,
    verb: "Delete group",
    danger: true,
    typed: name,
    body: h("p", {}, "Its offsets are lost, so a consumer that joins it again starts where its own settings say."),
    async submit() {
      await remove(within("groups", namespace, name));
      return { say: `Deleted ${name}.`, go: ["groups"] };
    },
  });
}
