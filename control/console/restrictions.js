// The limits that hold for a tenant, a namespace or a client; and suspending, throttling and resuming it.

import { post } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { field, input } from "./fields.js";
import { dateTime, visible } from "./format.js";
import { QUOTA_KEYS, quotaFields, quotaIn, written } from "./limit-fields.js";
import { mayChange, operator } from "./session.js";
import { table } from "./table.js";
import { badge, button, empty, muted, notice, row, section } from "./widgets.js";

/** @param {string} name */
const quotaKey = (name) => QUOTA_KEYS.find(({ key }) => key === name);

/** @param {Restriction} restriction */
export function restrictionText({ key, value, by, until, reason }) {
  const what = key ? `Throttled to ${key} = ${written(value ?? 0, quotaKey(key)?.size)}` : "Suspended";
  return `${what} by the ${by}${until ? ` until ${dateTime(until)}` : ""}${reason ? `: ${visible(reason)}` : ""}`;
}

/** @param {Restriction[]} restrictions */
export const restrictionMarks = (restrictions) => [
  restrictions.some(({ key }) => !key) && badge("suspended", "bad"),
  restrictions.some(({ key }) => key) && badge("throttled", "warn"),
];

/** @param {Restriction[]} restrictions */
export const restrictionNotices = (restrictions) =>
  restrictions.map((one) => notice(one.key ? "warn" : "bad", one.target, restrictionText(one)));

/** @param {string} target */
function suspend(target) {
  ask({
    title: `Suspend ${target}?`,
    verb: "Suspend",
    danger: true,
    body: [
      h("p", {}, "Its connections are closed and its logins refused, until you resume it. Its data stays."),
      field("Reason", input("reason"), "Its clients are told this."),
    ],
    async submit(values) {
      await post(["suspend"], { target, reason: values.text("reason") });
      return { say: `Suspended ${target}.` };
    },
  });
}

/** @type {(target: string, scope: Scope) => void} */
function throttle(target, scope) {
  ask({
    title: `Throttle ${target}`,
    verb: "Throttle",
    body: [
      quotaFields(scope, {}, "As it is"),
      field("For", input("for", { placeholder: "Until resumed" }), "Such as 90s, 15m or 2h."),
      field("Reason", input("reason")),
    ],
    async submit(values) {
      const quota = quotaIn(values, scope, {});
      await post(["throttle"], { target, quota, for: values.text("for") || null, reason: values.text("reason") });
      return { say: `Throttled ${target}.` };
    },
  });
}

/** @param {string} target */
export function resume(target) {
  ask({
    title: `Resume ${target}?`,
    verb: "Resume",
    body: h("p", {}, "This ends its suspension and its throttles."),
    async submit() {
      const { restrictions } = await post(["resume"], { target });
      if (!restrictions.length) return { say: `Resumed ${target}.` };
      return { say: `What the platform has imposed on ${target} stays.`, warn: true };
    },
  });
}

/** @param {string} target */
const mayRestrict = (target) => mayChange(target.includes("/") ? "namespace_admin" : "admin");

/** @param {Restriction} restriction */
export const mayEnd = ({ target, by }) => mayRestrict(target) && (!operator.tenant || by === "tenant");

/** @param {Limit[]} limits */
export const limitTable = (limits) =>
  table(
    "Limits",
    [
      { title: "Quota", cell: ({ key }) => quotaKey(key)?.title ?? key },
      {
        title: "Limit",
        cell: ({ key, value, binds }) => row(written(value, quotaKey(key)?.size), binds && badge("binds")),
      },
      { title: "Counted over", cell: ({ scope, target }) => [muted(scope), " ", target] },
      { title: "From", cell: ({ source }) => `The ${source}` },
    ],
    limits,
  );

/**
 * @param {string} target
 * @param {Scope} scope
 * @param {Limited} object
 */
export const limitSection = (target, scope, { limits, restrictions }) =>
  section(
    {
      title: "Limits",
      actions: mayRestrict(target) && [
        button("Throttle", () => throttle(target, scope)),
        button("Suspend", () => suspend(target), { kind: "danger" }),
        restrictions.some((one) => one.target === target && mayEnd(one)) && button("Resume", () => resume(target)),
      ],
    },
    limits.length ? limitTable(limits) : empty("No quota applies", "Neither its own keys nor the defaults set one."),
  );
