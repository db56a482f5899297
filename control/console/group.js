// One group: why it is behind, its offsets and its members.

import { get, within } from "./api.js";
import { attempt } from "./dialog.js";
import { h } from "./dom.js";
import { approximate, count, sentence, visible } from "./format.js";
import { deleteGroup, resetGroup } from "./group-actions.js";
import { groupState, lagText } from "./groups.js";
import { diagnose, pace, readersOf } from "./lag.js";
import { region } from "./region.js";
import { mayChange, operator, severalClusters } from "./session.js";
import { table } from "./table.js";
import { button, code, empty, link, muted, namespaceLink, notice, pageHeader, section } from "./widgets.js";

/** @import {Child} from "./dom.js" */
/** @import {Look} from "./lag.js" */
/** @import {Column} from "./table.js" */

const REFRESH_SECONDS = 5;
const MEMORY_MS = 62_000;

/** @param {Look[]} looks */
function figures(looks) {
  const { group } = looks[looks.length - 1];
  const measured = pace(looks);
  const rate = (/** @type {number | undefined} */ value) => (value === undefined ? "–" : `${approximate(value)}/s`);
  /** @type {[string, Child][]} */
  const tiles = [
    ["Lag", lagText(group)],
    ["Arriving", rate(measured?.arriving)],
    ["Committed", rate(measured?.consumed)],
    ["Members", count(group.members.length)],
    [`State (${group.type})`, groupState(group.state)],
  ];
  return h(
    "dl",
    { class: "tiles" },
    tiles.map(([title, value]) => h("div", {}, h("dt", {}, title), h("dd", {}, h("strong", {}, value)))),
  );
}

/** @param {Group} group */
function offsetTable(group) {
  if (!group.offsets.length) return empty("No offsets", "They appear when a member first commits.");
  const worst = group.offsets.reduce((most, { lag }) => Math.max(most, lag ?? 0), 1);
  const readers = (/** @type {Offset} */ offset) => readersOf(group, offset).map(({ client_id }) => visible(client_id));
  /** @type {Column<Offset>[]} */
  const columns = [
    { title: "Topic", cell: ({ topic }) => (operator.state ? link(topic, ["topics"], { q: topic }) : topic) },
    { title: "Partition", kind: "number", cell: ({ partition }) => partition },
    { title: "Read by", kind: "wide", cell: (offset) => readers(offset).join(", ") || muted("Nobody") },
    { title: "Committed", kind: "number wide", cell: ({ committed }) => count(committed) },
    { title: "End offset", kind: "number wide", cell: ({ end_offset }) => count(end_offset) },
    {
      title: "Lag",
      kind: "number",
      cell: ({ lag, lost, unknown }) =>
        h(
          "div",
          { class: "gauge" },
          unknown ? muted(`Unknown: ${unknown}`) : count(lag),
          lost !== undefined && muted(`(${count(lost)} deleted)`),
          h("meter", { class: "wide", "aria-hidden": "true", value: (lag ?? 0) / worst }),
        ),
    },
  ];
  return table("Offsets", columns, group.offsets);
}

/** @param {Member[]} members */
function memberTable(members) {
  const assignment = (/** @type {Member} */ { topics }) =>
    Object.entries(topics).map(([topic, partitions]) => h("div", {}, code(topic), " ", partitions.join(", ")));
  /** @type {Column<Member>[]} */
  const columns = [
    { title: "Client id", cell: ({ client_id }) => visible(client_id) },
    { title: "Partitions", cell: (member) => (assignment(member).length ? assignment(member) : muted("None")) },
    { title: "Member id", kind: "wide", cell: ({ id }) => muted(code(id)) },
  ];
  return table("Members", columns, members);
}

/**
 * @param {string} namespace
 * @param {string} name
 */
export function groupPage(namespace, name) {
  /** @type {Map<string, Look[]>} the last minute's looks, by cluster */
  const history = new Map();

  /**
   * @param {string} cluster
   * @param {Group} group
   * @param {Namespace} home
   * @param {QuotaUse[]} holding
   */
  function onCluster(cluster, group, home, holding) {
    const time = performance.now();
    const earlier = (history.get(cluster) ?? []).filter((look) => time - look.time < MEMORY_MS);
    const looks = [...earlier, { time, group, holding }];
    history.set(cluster, looks);
    const where = severalClusters() ? ` on ${cluster}` : "";
    const findings = diagnose(looks, home).map(({ tone, title, advice }) => notice(tone, title, advice));
    return [
      section({ title: `Progress${where}` }, findings, figures(looks)),
      section({ title: `Offsets${where}` }, offsetTable(group)),
      group.members.length > 0 && section({ title: `Members${where}` }, memberTable(group.members)),
    ];
  }

  /** @param {[GroupReply, Namespace]} data */
  function render([{ clusters, held_by }, home]) {
    if (clusters.every(({ error, group }) => !error && !group)) {
      return empty("No cluster has this group", "It appears once a consumer joins it or commits an offset.");
    }
    return clusters.map(({ cluster, error, group }) =>
      error
        ? notice("bad", `Cluster ${cluster} could not be inspected.`, sentence(error))
        : group && onCluster(cluster, group, home, held_by),
    );
  }

  const inspect = () => get(within("groups", namespace, name));
  const load = () => Promise.all([inspect(), get(within("namespaces", namespace))]);
  return [
    pageHeader({
      title: name || "(empty name)",
      trail: [link("Groups", ["groups"]), namespaceLink(namespace)],
      actions: mayChange("topic_admin") && [
        button("Reset offsets", () => attempt(async () => resetGroup(namespace, name, await inspect()))),
        button("Delete", () => deleteGroup(namespace, name), { kind: "danger" }),
      ],
      about: [
        "Rates cover up to a minute since you opened this page. See also the ",
        link("refusals", ["refusals"], { q: namespace }),
        " of its namespace.",
      ],
    }),
    region(load, render, { seconds: REFRESH_SECONDS }),
  ];
}
