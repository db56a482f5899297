// Labelled form fields, and reading what was put in them.

import { get } from "./api.js";
import { h } from "./dom.js";

/** @import {Attributes, Child} from "./dom.js" */

let lastId = 0;
export const newId = () => `id-${++lastId}`;

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {Child} [hint]
 */
export function field(label, control, hint) {
  control.id = newId();
  const help = hint ? h("small", { id: newId() }, hint) : null;
  if (help) control.setAttribute("aria-describedby", help.id);
  return h("div", { class: "field" }, h("label", { for: control.id }, label), control, help);
}

/** @type {(name: string, attributes?: Attributes) => HTMLInputElement} */
export const input = (name, attributes = {}) =>
  h("input", { name, autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });

/** @type {(name: string, attributes?: Attributes) => HTMLInputElement} */
export const numberInput = (name, attributes = {}) => input(name, { type: "number", min: 0, ...attributes });

/** @type {(name: string, text?: string, attributes?: Attributes) => HTMLTextAreaElement} */
export const textArea = (name, text = "", attributes = {}) =>
  h("textarea", { name, rows: 3, spellcheck: "false", ...attributes }, text);

/**
 * @param {string} name
 * @param {(string | [value: string, text: string])[]} choices
 * @param {string | null} [chosen]
 */
export function select(name, choices, chosen) {
  const options = choices
    .map((choice) => (typeof choice === "string" ? [choice, choice] : choice))
    .map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return h("select", { name }, options);
}

/** @type {(name: string, label: Child, checked: boolean, value?: string) => HTMLElement} */
export const checkbox = (name, label, checked, value) =>
  h("label", { class: "check" }, h("input", { type: "checkbox", name, checked, value }), h("span", {}, label));

/**
 * @param {string} legend
 * @param {string} name
 * @param {string[]} choices
 * @param {string[]} chosen
 * @param {string} [hint]
 */
export const checkboxes = (legend, name, choices, chosen, hint) =>
  h(
    "fieldset",
    { class: "field" },
    h("legend", {}, legend),
    h(
      "div",
      { class: "row loose" },
      choices.map((choice) => checkbox(name, choice, chosen.includes(choice), choice)),
    ),
    hint && h("small", {}, hint),
  );

/** @type {(...fields: Child[]) => HTMLElement} */
export const sideBySide = (...fields) => h("div", { class: "fields" }, fields);

/** @type {(summary: string, open: boolean, ...fields: Child[]) => HTMLElement} */
export const folded = (summary, open, ...fields) =>
  h("details", { class: "folded", open }, h("summary", {}, summary), h("div", { class: "stack tight" }, fields));

/**
 * An input that suggests values, and takes others too.
 * @param {string} label
 * @param {HTMLInputElement} control
 * @param {string[]} suggestions
 * @param {Child} [hint]
 */
export function suggesting(label, control, suggestions, hint) {
  const list = h(
    "datalist",
    { id: newId() },
    suggestions.map((value) => h("option", { value })),
  );
  control.setAttribute("list", list.id);
  const labelled = field(label, control, hint);
  labelled.append(list);
  return labelled;
}

/** @returns {Promise<string[]>} */
export const namespaceIds = async () => (await get(["namespace-ids"])).ids;

/** @param {string | null} chosen */
export async function namespaceFilter(chosen) {
  const ids = new Set([...(await namespaceIds()), ...(chosen ? [chosen] : [])]);
  const filter = select("namespace", [["", "All namespaces"], ...ids], chosen);
  filter.ariaLabel = "Namespace";
  return filter;
}

export class Values {
  /** @param {HTMLFormElement} form */
  constructor(form) {
    this.data = new FormData(form);
  }

  /** @param {string} name */
  exact = (name) => String(this.data.get(name) ?? "");
  /** @param {string} name */
  text = (name) => this.exact(name).trim();
  /** @param {string} name */
  number = (name) => (this.text(name) ? Number(this.text(name)) : undefined);
  /** @param {string} name */
  ticked = (name) => this.data.has(name);
  /** @param {string} name */
  chosen = (name) => this.data.getAll(name).map(String);
  /** @param {string} name */
  lines = (name) =>
    this.text(name)
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean);
}

/**
 * A form that the browser itself never sends.
 * @param {Attributes} attributes
 * @param {(values: Values) => unknown} submit
 * @param {Child[]} children
 */
export function form(attributes, submit, ...children) {
  const node = h("form", attributes, children);
  node.addEventListener("submit", (event) => {
    event.preventDefault();
    submit(new Values(node));
  });
  // The browser cannot point at a bad field that is folded away.
  node.addEventListener(
    "invalid",
    ({ target }) => target instanceof Element && target.closest("details")?.setAttribute("open", ""),
    true,
  );
  return node;
}
