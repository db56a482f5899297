// Who uses the most now.

import { get } from "./api.js";
import { h } from "./dom.js";
import { select } from "./fields.js";
import { approximate, byteRate } from "./format.js";
import { region, reloadRegion } from "./region.js";
import { here, remember } from "./routes.js";
import { operator } from "./session.js";
import { table } from "./table.js";
import { code, empty, namespaceLink, notice, pageHeader } from "./widgets.js";

const MOST_ROWS = 50;

/** @param {Top} top */
function render({ by, items, all_replicas }) {
  /** @type {(import("./table.js").Column<TopRow> | false)[]} */
  const columns = [
    by === "client" && { title: "Client", cell: ({ client = "" }) => code(client) },
    by === "topic" && { title: "Topic", cell: ({ topic = "" }) => code(topic) },
    { title: "Namespace", kind: by === "namespace" ? "" : "wide", cell: (row) => namespaceLink(row.namespace) },
    { title: "Produce", kind: "number", cell: (row) => byteRate(row.produce_bytes_per_second) },
    { title: "Fetch", kind: "number", cell: (row) => byteRate(row.fetch_bytes_per_second) },
    by !== "topic" && {
      title: "Requests",
      kind: "number wide",
      cell: (row) => `${approximate(row.requests_per_second ?? 0)}/s`,
    },
  ];
  return [
    !all_replicas &&
      notice("plain", "This replica only.", "That of all needs [usage], and the demand topic within reach."),
    items.length ? table("Heaviest users", columns, items) : empty("All is quiet", "No client has sent a request."),
  ];
}

export function topPage() {
  /** @type {[string, string][]} */
  const choices = [
    ["namespace", "By namespace"],
    ["client", "By client"],
  ];
  if (operator.usage) choices.push(["topic", "By topic"]);
  const by = select("by", choices, here().query.get("by"));
  by.ariaLabel = "What to rank";
  const results = region(() => get(["top"], { by: by.value, limit: MOST_ROWS }), render, { seconds: 2 });
  by.onchange = () => {
    remember({ by: by.value });
    void reloadRegion(results);
  };
  return [
    pageHeader({ title: "Top", about: "Who uses the most, over the last five seconds." }),
    h("div", { class: "stack tight" }, h("div", { class: "toolbar" }, by), results),
  ];
}
