// Tables, and lists that the API searches and pages.

import { get } from "./api.js";
import { h, update } from "./dom.js";
import { count, sentence } from "./format.js";
import { region, reloadRegion } from "./region.js";
import { here, remember } from "./routes.js";
import { empty, notice } from "./widgets.js";

/** @import {Child} from "./dom.js" */

/**
 * `kind` is any of: "number", right-aligned; "wide", left out of a narrow window; "top", aligned to the top;
 * "end", for a row's buttons; "id", kept from breaking early; "long", given a line of its own on a phone.
 * @template T
 * @typedef {{title: string, cell: (item: T) => Child, kind?: string}} Column
 */

const PAGE_SIZE = 50;
const TYPING_PAUSE_MS = 200;

/**
 * @template T
 * @param {string} label
 * @param {(Column<T> | false)[]} wanted
 * @param {T[]} items
 */
export function table(label, wanted, items) {
  const columns = wanted.filter((column) => column !== false);
  const head = columns.map(({ title, kind }) => h("th", { scope: "col", class: kind }, h("span", {}, title)));
  const rows = items.map((item) =>
    h(
      "tr",
      {},
      columns.map(({ cell, kind }) => h("td", { class: kind }, cell(item))),
    ),
  );
  return h(
    "div",
    { class: "card scrolls" },
    h("table", { "aria-label": label }, h("thead", {}, h("tr", {}, head)), h("tbody", {}, rows)),
  );
}

/**
 * A search box, a table and a pager. The search, the filter and the page are kept in the page's address.
 * @template T
 * @param {object} list
 * @param {string} list.noun in the plural
 * @param {string[]} list.path
 * @param {(Column<T> | false)[]} list.columns
 * @param {(page: any) => Child} list.whenEmpty
 * @param {(page: any) => Child} [list.notes] on what the list leaves out
 * @param {HTMLSelectElement} [list.filter] its name is the query parameter
 * @param {number} [list.seconds]
 */
export function pagedTable({ noun, path, columns, whenEmpty, notes, filter, seconds }) {
  /** @type {string[]} the cursor of each page after the first, up to the one shown */
  let cursors = here().query.get("after")?.split(",") ?? [];
  let typing = 0;

  const search = h("input", {
    type: "search",
    "aria-label": `Search ${noun}`,
    placeholder: `Search ${noun}`,
    spellcheck: "false",
    value: here().query.get("q"),
    oninput() {
      clearTimeout(typing);
      typing = setTimeout(restart, TYPING_PAUSE_MS);
    },
  });
  const query = () => ({ q: search.value.trim(), ...(filter && { [filter.name]: filter.value }) });
  const pager = h("div", { class: "row pager" });
  const range = h("span", { class: "muted", role: "status" });

  function restart() {
    if (search.isConnected) turnTo([]);
  }

  /** @param {string[]} wanted */
  function turnTo(wanted) {
    cursors = wanted;
    remember({ ...query(), after: cursors.join(",") });
    void reloadRegion(results);
  }

  /** @type {(text: string, wanted: string[] | null) => Child} */
  const turner = (text, wanted) =>
    // Not `disabled`, which would drop the keyboard's focus on the last page.
    h("button", { type: "button", "aria-disabled": !wanted && "true", onclick: () => wanted && turnTo(wanted) }, text);

  /** @param {List<T>} page */
  function render(page) {
    const { items, next, total, unreachable = [] } = page;
    const before = cursors.length * PAGE_SIZE;
    const paged = Boolean(next) || before > 0;
    const shown = paged && items.length ? `${count(before + 1)}–${count(before + items.length)} of ` : "";
    if (seconds) range.role = document.activeElement === search ? "status" : null;
    update(range, `${shown}${count(total)}${paged ? "" : " in all"}`);
    update(
      pager,
      paged && [
        turner("Previous", before ? cursors.slice(0, -1) : null),
        turner("Next", next ? [...cursors, next] : null),
      ],
    );
    const warnings = unreachable.map(({ cluster, reason }) =>
      notice("warn", `Cluster ${cluster} is unreachable, so its ${noun} are missing here.`, sentence(reason)),
    );
    if (items.length) return [warnings, table(noun, columns, items)];
    if (before) return [warnings, empty("This page is now empty", "Go back to the previous one.")];
    if (query().q) return [warnings, empty(`No ${noun} match “${query().q}”`, "Try a shorter part of the name.")];
    return warnings.length ? warnings : whenEmpty(page);
  }

  const load = () => get(path, { ...query(), limit: PAGE_SIZE, after: cursors.at(-1) });
  const results = region(load, (page) => [notes?.(page), render(page)], { seconds });
  filter?.addEventListener("change", restart);
  return h(
    "div",
    { class: "stack tight" },
    h("div", { class: "toolbar" }, search, filter, h("div", { class: "row actions" }, range, pager)),
    results,
  );
}
