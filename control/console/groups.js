// The list of groups.

import { within } from "./api.js";
import { namespaceFilter } from "./fields.js";
import { count } from "./format.js";
import { here } from "./routes.js";
import { severalClusters } from "./session.js";
import { pagedTable } from "./table.js";
import { code, empty, link, pageHeader, status } from "./widgets.js";

/** @param {string} state */
export const isRebalancing = (state) => /rebalance|assigning|reconciling/i.test(state);

/** @param {string} state */
export const groupState = (state) =>
  status(state || "Unknown", /^stable$/i.test(state) ? "good" : isRebalancing(state) ? "warn" : "plain");

/** @param {Group} group */
export const lagText = ({ lag, lag_is_partial }) =>
  lag_is_partial ? (lag === null ? "Unknown" : `At least ${count(lag)}`) : count(lag);

export async function groupsPage() {
  /** @type {(import("./table.js").Column<ListedGroup> | false)[]} */
  const columns = [
    { title: "Group", cell: ({ namespace, name }) => link(name || "(empty name)", within("groups", namespace, name)) },
    { title: "Namespace", kind: "id", cell: ({ namespace }) => namespace },
    { title: "Name on the cluster", kind: "wide", cell: ({ cluster_name }) => code(cluster_name) },
    severalClusters() && { title: "Cluster", cell: ({ cluster }) => cluster },
    { title: "Type", kind: "wide", cell: ({ type }) => type },
    { title: "State", cell: ({ state }) => groupState(state) },
  ];
  return [
    pageHeader({ title: "Groups", about: "Open one to see how far behind it is, and why." }),
    pagedTable({
      noun: "groups",
      path: ["groups"],
      filter: await namespaceFilter(here().query.get("namespace")),
      columns,
      seconds: 10,
      whenEmpty: () => empty("No groups yet", "A group appears once a consumer joins it or commits an offset."),
    }),
  ];
}
