// The small pieces that pages are made of.

import { within } from "./api.js";
import { h, nodes } from "./dom.js";
import { count, visible } from "./format.js";
import { href } from "./routes.js";
import { maySee } from "./session.js";

/** @import {Child} from "./dom.js" */
/** @typedef {"plain" | "good" | "warn" | "bad"} Tone */

export const ACTIONS = ["produce", "consume", "manage"];

/** @type {(text: string) => HTMLElement} */
export const code = (text) => h("code", {}, visible(text));
/** @type {(...children: Child[]) => HTMLElement} */
export const muted = (...children) => h("span", { class: "muted" }, children);
/** @type {(text: string, tone?: Tone) => HTMLElement} */
export const badge = (text, tone = "plain") => h("span", { class: `badge ${tone}` }, text);
/** @type {(text: string, tone: Tone) => HTMLElement} */
export const status = (text, tone) => h("span", { class: `status ${tone}` }, text);
/** @type {(...children: Child[]) => HTMLElement} */
export const row = (...children) => h("div", { class: "row" }, children);
/** @type {(texts: string[]) => Child} */
export const codes = (texts) => (texts.length ? row(texts.map(code)) : muted("None"));
/** @type {(actions: string[]) => Child} */
export const rights = (actions) => (actions.length ? row(actions.map((action) => badge(action))) : muted("None"));

/** @type {(text: string, path: string[], query?: import("./api.js").Query) => HTMLElement} */
export const link = (text, path, query) => h("a", { href: href(path, query) }, visible(text));
/** @type {(id: string) => Child} */
export const namespaceLink = (id) => (maySee(id) ? link(id, within("namespaces", id)) : id);
/** @type {(login: string) => HTMLElement} */
export const clientLink = (login) => link(login, ["clients", login]);

/**
 * @param {string} text
 * @param {() => unknown} onclick
 * @param {{kind?: string, label?: string}} options `label` tells apart the like buttons of a table's rows
 */
export const button = (text, onclick, { kind, label } = {}) =>
  h("button", { type: "button", class: kind, "aria-label": label, onclick: () => void onclick() }, text);

/** @param {{title: string, trail?: Child[], about?: Child, marks?: Child, actions?: Child}} parts */
export function pageHeader({ title, trail, about, marks, actions }) {
  return h(
    "header",
    { class: "page-header" },
    trail &&
      h(
        "nav",
        { class: "trail", "aria-label": "Breadcrumb" },
        trail.map((step) => h("span", {}, step)),
      ),
    h("div", { class: "title" }, h("h1", { tabindex: -1 }, visible(title)), marks),
    h("div", { class: "row actions" }, actions),
    about && h("p", { class: "about" }, about),
  );
}

/**
 * @param {{title: string, about?: Child, actions?: Child}} head
 * @param {Child[]} children
 */
export const section = ({ title, about, actions }, ...children) =>
  h(
    "section",
    { "aria-label": title },
    h("header", {}, h("h2", {}, title), about && h("p", {}, about), h("div", { class: "row actions" }, actions)),
    children,
  );

/** @type {(...children: Child[]) => HTMLElement} */
export const card = (...children) => h("div", { class: "card" }, children);

/** @param {([Child, Child] | false)[]} pairs */
export const facts = (pairs) =>
  h(
    "dl",
    { class: "facts" },
    pairs.map((pair) => pair && h("div", {}, h("dt", {}, pair[0]), h("dd", {}, pair[1]))),
  );

/** @type {(tone: Tone, title: Child, ...details: Child[]) => HTMLElement} */
export const notice = (tone, title, ...details) =>
  h("div", { class: `notice ${tone}` }, h("strong", {}, title), nodes(details).length > 0 && [" ", details]);

/** @type {(title: string, ...advice: Child[]) => HTMLElement} */
export const empty = (title, ...advice) => h("div", { class: "empty" }, h("strong", {}, title), h("p", {}, advice));

/**
 * The first of a list that may be very long.
 * @param {string[]} texts
 * @param {(text: string) => Child} render
 */
export function someOf(texts, render = code) {
  const most = 100;
  if (!texts.length) return muted("None");
  return row(
    texts.slice(0, most).map(render),
    texts.length > most && muted(`and ${count(texts.length - most)} more`),
  );
}

/** @param {string} file */
export const fileMark = (file) =>
  h("span", { class: "muted", title: `Edit ${file} to change it` }, visible(file.split("/").at(-1) ?? file));

/** @type {(file: string | null, ...more: Child[]) => Child} */
export const fileNotice = (file, ...more) =>
  file && notice("plain", "Declared in a file.", "To change it, edit ", code(file), ". ", more);

/**
 * @param {string} label
 * @param {{text: string, path: string[], current: boolean}[]} entries
 */
export const tabs = (label, entries) =>
  h(
    "nav",
    { class: "tabs", "aria-label": label },
    entries.map(({ text, path, current }) =>
      h("a", { href: href(path), "aria-current": current && "page", "data-tab": text }, text),
    ),
  );
