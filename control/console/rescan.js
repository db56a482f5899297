// Comparing the topic records with the clusters, and the summary of it.

import { post } from "./api.js";
import { attempt, tell, toast } from "./dialog.js";
import { h } from "./dom.js";
import { folded } from "./fields.js";
import { count, counted, sentence } from "./format.js";
import { codes, muted, notice } from "./widgets.js";

/** @type {[RescanOutcome, string][]} */
const OUTCOMES = [
  ["recorded", "newly recorded"],
  ["unowned", "owned by no namespace, so not recorded"],
  ["deactivated", "on no cluster, so now inactive"],
  ["reactivated", "back on a cluster, so active again"],
  ["updated", "whose partitions or clusters had changed"],
  ["copied", "created on a cluster that lacked them"],
  ["grown", "grown to match another cluster"],
  ["deleted", "deleted from a cluster that had been down"],
];

let running = false;

/** @param {Rescan} result */
function summary(result) {
  const found = OUTCOMES.filter(([key]) => result[key].count > 0).map(([key, text]) => {
    const { count: total, names } = result[key];
    const rest = total > names.length && muted(`and ${count(total - names.length)} more`);
    return folded(`${counted(total, "topic")} ${text}`, total <= 5, codes(names), rest);
  });
  const inStep = !found.length && !result.unreachable.length && !result.faults.length;
  return [
    h(
      "p",
      {},
      `Saw ${counted(result.topics, "topic")} in ${count(result.milliseconds)} ms.`,
      inStep && " All records were up to date.",
    ),
    result.unreachable.map(({ cluster, reason }) =>
      notice("bad", `Cluster ${cluster} is unreachable.`, sentence(reason)),
    ),
    result.faults.map((fault) => notice("warn", sentence(fault))),
    found,
  ];
}

export async function rescan() {
  if (running) return;
  running = true;
  toast("Rescanning…");
  await attempt(async () => {
    const result = await post(["rescan"]);
    return { say: "Rescanned.", next: () => tell("Rescan", summary(result)) };
  });
  running = false;
}
