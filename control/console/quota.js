// A namespace's use of its quotas.

import { h } from "./dom.js";
import { byteRate, count } from "./format.js";
import { muted } from "./widgets.js";

/** The share of a quota from which it counts as reached. */
const NEARLY = 0.9;

/** @type {{key: keyof Usage, title: string, format: (value: number) => string}[]} */
const QUOTAS = [
  { key: "produce_bytes_per_second", title: "Produce", format: byteRate },
  { key: "fetch_bytes_per_second", title: "Fetch", format: byteRate },
  { key: "connections", title: "Connections", format: count },
  { key: "topics", title: "Topics", format: count },
  { key: "partitions", title: "Partitions", format: count },
];

/**
 * What holds for the namespace itself, wherever it comes from.
 * @type {(namespace: Namespace, key: string) => number | undefined}
 */
export const limitOf = ({ limits }, key) => limits.find((one) => one.key === key && one.scope === "namespace")?.value;

/**
 * @param {Namespace} namespace
 * @param {keyof Usage} key
 * @returns {number | null} null without a quota
 */
export function share(namespace, key) {
  const limit = limitOf(namespace, key);
  return limit === undefined ? null : limit ? namespace.usage[key] / limit : 1;
}

/** @param {QuotaUse} quota one that is making clients wait */
export function heldText({ target, key, value }) {
  const kind = key.replace(/_bytes_per_second$/, "").replace(/_per_.*/, "").replaceAll("_", " ");
  const limit = key.endsWith("_bytes_per_second") ? byteRate(value) : `${count(value)} a ${key.split("_").at(-1)}`;
  return `${target} is at its ${kind} quota of ${limit}.`;
}

/** @type {(label: string, value: number) => HTMLElement} */
export const meter = (label, value) =>
  h("meter", { "aria-label": label, value: Math.min(value, 1), high: NEARLY, low: 0.75, optimum: 0 });

/**
 * The quota that is nearest to its limit.
 * @param {Namespace} namespace
 */
export function fullestQuota(namespace) {
  const [fullest] = QUOTAS.filter(({ key }) => limitOf(namespace, key) !== undefined)
    .map(({ key, title }) => ({ title, used: share(namespace, key) ?? 0 }))
    .sort((one, other) => other.used - one.used);
  if (!fullest) return muted("No limits");
  const text = `${count(fullest.used * 100)}% ${fullest.title.toLowerCase()}`;
  return h("div", { class: "gauge" }, meter(`${fullest.title} quota`, fullest.used), muted(text));
}

/**
 * @param {Namespace} namespace
 * @param {boolean} hasRecords topics and partitions are counted from their records
 * @param {QuotaUse[]} holding a client that waits moves no bytes for seconds on end, though its quota is used up
 */
export const quotaTiles = (namespace, hasRecords, holding) =>
  h(
    "dl",
    { class: "tiles" },
    QUOTAS.map(({ key, title, format }) => {
      const limit = limitOf(namespace, key);
      const known = hasRecords || (key !== "topics" && key !== "partitions");
      // A burst can wait too, while the average is well within the quota.
      const isStalled =
        !namespace.usage[key] && holding.some((quota) => quota.key === key && quota.scope === "namespace");
      return h(
        "div",
        {},
        h("dt", {}, title),
        h(
          "dd",
          {},
          h("strong", {}, isStalled ? "All" : known ? format(namespace.usage[key]) : "–"),
          " ",
          muted(limit === undefined ? "no limit" : `of ${format(limit)}`),
          known && limit !== undefined && meter(`${title} quota`, isStalled ? 1 : (share(namespace, key) ?? 0)),
        ),
      );
    }),
  );
