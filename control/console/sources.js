// Where a client's rights come from.

import { get } from "./api.js";
import { h } from "./dom.js";
import { visible } from "./format.js";
import { code, fileMark, notice } from "./widgets.js";

/** @param {RightSource} source */
function describe({ kind, target, actions, detail }) {
  if (kind === "acl") return ["ACL: ", visible(detail ?? "")];
  if (kind === "observer") return "It is an observer, which only describes";
  const lead = { home: "Its home ", everyone: "Open to everyone: ", grant: "Grant on " }[kind];
  return [lead, code(target), ` (${actions.join(", ")}) `, detail && fileMark(detail)];
}

/** @param {RightSource[]} sources */
export const sourceLines = (sources) => sources.map((source) => h("div", {}, describe(source)));

/**
 * What else gives a client any of some actions, once one source no longer does.
 * @param {{login: string, target: string, source: string}} leaving
 * @param {string[]} actions
 * @returns {Promise<RightSource[]>}
 */
export async function otherSources({ login, target, source }, actions) {
  /** @type {{sources: RightSource[]}} */
  const { sources } = await get(["clients", login, "rights"], { target });
  // A file may grant on the same target as a live grant does.
  const isLeaving = (/** @type {RightSource} */ one) => one.kind === source && one.target === target && !one.detail;
  return sources.filter((one) => !isLeaving(one) && one.actions.some((action) => actions.includes(action)));
}

/**
 * @param {RightSource[]} others
 * @param {import("./dom.js").Child} otherwise what to say if nothing else gives the right
 */
export function whatRemains(others, otherwise) {
  if (!others.length) return h("p", {}, otherwise);
  const where = others.some(({ covers_all }) => covers_all) ? "" : " on some topics";
  return notice("warn", `This does not end its access${where}.`, "It still has rights there by:", sourceLines(others));
}
