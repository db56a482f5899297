// What teams have used: over time, and in all.

import { get } from "./api.js";
import { chart } from "./chart.js";
import { h } from "./dom.js";
import { namespaceFilter, select } from "./fields.js";
import { approximate, bytes, count, sum } from "./format.js";
import { region, reloadRegion } from "./region.js";
import { here, remember } from "./routes.js";
import { operator } from "./session.js";
import { table } from "./table.js";
import { code, empty, muted, notice, pageHeader, section } from "./widgets.js";

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const MOST_ROWS = 100;

/** @type {(now: Date, months: number) => number} */
const monthStart = (now, months) => Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + months);

/** @type {Record<string, {title: string, step: "day" | "hour", range: (now: Date) => {from?: number, to?: number}}>} */
const PERIODS = {
  month: { title: "This month", step: "day", range: () => ({}) },
  day: { title: "Last 24 hours", step: "hour", range: (now) => ({ from: now.getTime() - DAY }) },
  "last-month": { title: "Last month", step: "day", range: (now) => ({ to: monthStart(now, 0) }) },
  year: { title: "Last 12 months", step: "day", range: (now) => ({ from: monthStart(now, -11) }) },
};

/** @type {{key: keyof UsageAmounts, title: string, format: (value: number) => string, kind: string}[]} */
const AMOUNTS = [
  { key: "produced_bytes", title: "Produced", format: bytes, kind: "number" },
  { key: "fetched_bytes", title: "Fetched", format: bytes, kind: "number" },
  { key: "requests", title: "Requests", format: count, kind: "number wide" },
  { key: "stored_byte_hours", title: "Stored", format: (value) => `${bytes(value)}·h`, kind: "number wide" },
  { key: "partition_hours", title: "Partition hours", format: approximate, kind: "number wide" },
];

/** @param {Bill} bill by day or by hour */
function charts({ by, from, to, items }) {
  const step = by === "day" ? DAY : HOUR;
  const rows = new Map(items.map((row) => [Date.parse(row[by] ?? ""), row]));
  const times = [];
  for (let time = Math.floor(Date.parse(from) / step) * step; time < Date.parse(to); time += step) times.push(time);
  // A line needs two points.
  const shown = times.length > 1 ? times : [times[0] - step, times[0]];
  const when = (/** @type {number} */ time) =>
    new Date(time).toISOString().slice(0, by === "day" ? 10 : 16).replace("T", " ");
  const drawn = AMOUNTS.filter(({ key }) => items.some((row) => row[key] !== null)).map(({ key, title, format }) => {
    const points = shown.map((time) => ({ time, value: rows.get(time)?.[key] ?? 0 }));
    return chart({ title, format, points, when, total: sum(items, (row) => row[key]) });
  });
  return h("div", { class: "charts" }, drawn);
}

/** @param {Bill} bill */
function totals({ by, items }) {
  const traffic = (/** @type {UsageRow} */ row) => row.produced_bytes + row.fetched_bytes;
  const heaviest = [...items].sort((one, other) => traffic(other) - traffic(one)).slice(0, MOST_ROWS);
  /** @type {import("./table.js").Column<UsageRow>[]} */
  const columns = [
    { title: by[0].toUpperCase() + by.slice(1), cell: (row) => code(row[by] ?? "") },
    // Topics belong to namespaces.
    ...AMOUNTS.slice(0, by === "client" ? 3 : undefined).map(({ key, title, format, kind }) => ({
      title,
      kind,
      cell: (/** @type {UsageRow} */ row) => (row[key] === null ? muted("Unknown") : format(row[key] ?? 0)),
    })),
  ];
  const about = items.length > MOST_ROWS && [
    `The ${MOST_ROWS} with the most traffic, of ${count(items.length)}. `,
    [code("tenantry usage --csv"), " gives all."],
  ];
  return section({ title: "Totals", about }, table("Totals", columns, heaviest));
}

/** @param {Bill[]} bills */
function render([series, bill]) {
  const damage =
    series.damaged_records > 0 &&
    notice("warn", "Damaged records were passed over.", "Figures may be too low. The proxy's log names the records.");
  if (!series.items.length) return [damage, empty("No usage in this time", "Replicas write it at each interval.")];
  return [
    damage,
    !series.all_storage && notice("warn", "Storage was unknown for some of this time.", "That part is left out."),
    section({ title: "Over time", about: `By ${series.by}, in UTC` }, charts(series)),
    totals(bill),
  ];
}

export async function usagePage() {
  const header = pageHeader({ title: "Usage", about: "What each team has used, over all replicas." });
  if (!operator.usage) return [header, empty("Usage is not kept", "Add ", code("[usage]"), " to the policy file.")];
  const { query } = here();
  const period = select(
    "period",
    Object.entries(PERIODS).map(([name, { title }]) => [name, title]),
    query.get("period"),
  );
  const by = select(
    "by",
    ["namespace", "tenant", "client"].map((name) => [name, `By ${name}`]),
    query.get("by"),
  );
  period.ariaLabel = "Period";
  by.ariaLabel = "Rows";
  const namespace = await namespaceFilter(query.get("namespace"));

  function load() {
    const { step, range } = PERIODS[period.value];
    const wanted = { ...range(new Date()), namespace: namespace.value };
    return Promise.all([step, by.value].map((each) => get(["usage"], { ...wanted, by: each })));
  }
  const results = region(load, render, { seconds: 60 });
  function onchange() {
    remember({ period: period.value, by: by.value, namespace: namespace.value });
    void reloadRegion(results);
  }
  return [header, h("div", { class: "stack tight" }, h("div", { class: "toolbar", onchange }, period, by, namespace), results)];
}
