// A part of a page that loads its own data, and has loading and error states.

import { ApiError } from "./api.js";
import { h, update } from "./dom.js";
import { sentence } from "./format.js";
import { button, notice } from "./widgets.js";

/** @import {Child} from "./dom.js" */

/** @type {WeakMap<Element, () => Promise<void>>} */
const reloaders = new WeakMap();

/** @type {Record<number, string>} */
const ADVICE = {
  0: "Check that it is running, and that you can reach its admin address.",
  403: "Ask an admin for a role or tenant that allows it.",
  404: "It may have been deleted, or the address may be mistyped.",
  503: "If this lasts, run “tenantry doctor” on the proxy's policy.",
};

export const loading = () => h("p", { class: "loading", role: "status" }, "Loading…");

/**
 * @param {unknown} error
 * @param {(() => unknown)} [retry]
 * @param {string} [more]
 */
export function failure(error, retry, more) {
  const advice = error instanceof ApiError && ADVICE[error.status];
  const details = [more, advice].filter(Boolean).join(" ");
  const box = notice("bad", sentence(error), details, retry && button("Try again", retry, { kind: "small" }));
  box.role = "alert";
  return box;
}

/**
 * Regions do not nest, and hold no form fields.
 * @template T
 * @param {() => Promise<T>} load
 * @param {(data: T) => Child} render
 * @param {{seconds?: number, initial?: T}} options `seconds` between reloads; `initial` spares the first load
 */
export function region(load, render, { seconds, initial } = {}) {
  const trouble = h("div", { class: "stack" });
  const content = h("div", { class: "stack" }, initial === undefined ? loading() : render(initial));
  const node = h("div", { class: "region stack" }, trouble, content);
  let hasData = initial !== undefined;
  let latest = 0;
  let timer = 0;

  function schedule() {
    if (!seconds) return;
    timer = setTimeout(() => node.isConnected && (document.hidden ? schedule() : reload()), seconds * 1000);
  }

  async function reload() {
    const attempt = ++latest;
    clearTimeout(timer);
    try {
      const data = await load();
      if (attempt !== latest) return;
      update(content, render(data));
      update(trouble);
      hasData = true;
    } catch (error) {
      if (attempt !== latest) return;
      update(trouble, failure(error, reload, hasData ? "What follows may be out of date." : ""));
      if (!hasData) update(content);
    }
    node.ariaBusy = null;
    schedule();
  }

  reloaders.set(node, reload);
  if (hasData) schedule();
  else void reload();
  return node;
}

/**
 * Loads a region again, dimming it meanwhile.
 * @param {HTMLElement} node
 */
export function reloadRegion(node) {
  node.ariaBusy = "true";
  return reloaders.get(node)?.();
}

/** Brings the whole page up to date after a change. */
export async function reloadPage() {
  await Promise.all([...document.querySelectorAll("main .region")].map((node) => reloaders.get(node)?.()));
}
