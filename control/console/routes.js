// Addresses of pages. They follow the "#", so every page can be linked and none needs a route in the server.

import { queryString } from "./api.js";

/**
 * @param {string[]} path its parts, not yet encoded
 * @param {import("./api.js").Query} query
 */
export const href = (path, query = {}) => `#/${path.map(encodeURIComponent).join("/")}${queryString(query)}`;

/** @param {string[]} path */
export function go(path) {
  location.hash = href(path);
}

/** The address now shown. Its path is null if it is not valid percent-encoding. */
export function here() {
  const [, path, query] = /^#?\/?([^?]*)(.*)$/s.exec(location.hash) ?? [];
  try {
    return { path: path.split("/").map(decodeURIComponent), query: new URLSearchParams(query) };
  } catch {
    return { path: null, query: new URLSearchParams() };
  }
}

/**
 * Puts a page's search in its address without loading the page again.
 * @param {import("./api.js").Query} query
 */
export function remember(query) {
  history.replaceState(null, "", href(here().path ?? [], query));
}
