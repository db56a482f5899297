// Each quota in force, beside its use.

import { h } from "./dom.js";
import { approximate, bytes, count } from "./format.js";
import { QUOTA_KEYS } from "./limit-fields.js";
import { meter } from "./quota.js";
import { operator } from "./session.js";
import { pagedTable } from "./table.js";
import { badge, code, empty, link, muted, namespaceLink, pageHeader } from "./widgets.js";

const keyOf = (/** @type {QuotaUse} */ quota) => QUOTA_KEYS.find(({ key }) => key === quota.key);

/** @type {(quota: QuotaUse, value: number) => string} */
const amount = (quota, value) => (keyOf(quota)?.size ? bytes(value) : approximate(value));

/**
 * A client that an issuer's rule makes has no page.
 * @param {QuotaUse} quota
 */
function owner({ target, scope }) {
  if (scope === "tenant") return link(target, ["tenants", target.split("/")[0]]);
  return scope === "namespace" ? namespaceLink(target) : code(target);
}

/**
 * A client that waits moves no bytes for seconds on end, though its quota is used up.
 * @param {QuotaUse} quota
 */
function use(quota) {
  if (quota.holding) return badge(`${quota.used ? amount(quota, quota.used) : "All"}: clients wait`, "warn");
  return quota.used === null ? muted("Unknown") : amount(quota, quota.used);
}

/** @param {QuotaUse} quota */
function gauge({ target, key, used, value, holding }) {
  if (used === null) return null;
  const share = value && (used || !holding) ? used / value : 1;
  return h("div", { class: "gauge" }, muted(`${count(share * 100)}%`), meter(`${key} of ${target}`, share));
}

export function quotasPage() {
  /** @type {import("./table.js").Column<QuotaUse>[]} */
  const columns = [
    { title: "Of", cell: owner },
    { title: "Quota", cell: (quota) => keyOf(quota)?.title ?? quota.key },
    { title: "Used", kind: "number", cell: use },
    { title: "Limit", kind: "number", cell: (quota) => amount(quota, quota.value) },
    { title: "Share", kind: "number wide", cell: gauge },
  ];
  return [
    pageHeader({
      title: "Quotas",
      about: `Each quota beside its use, ${operator.usage ? "over all replicas" : "through this replica"}.`,
    }),
    pagedTable({
      noun: "quotas",
      path: ["quotas"],
      columns,
      seconds: 5,
      whenEmpty: () => empty("No quotas yet", "Give every team some under ", link("Limits", ["limits"]), "."),
    }),
  ];
}
