// Text that is there to be copied.

import { h, show } from "./dom.js";
import { button, row } from "./widgets.js";

/**
 * @param {() => string} text
 * @param {() => void} select for a page that has no clipboard: one that came neither over TLS nor from loopback
 * @param {string} [label]
 */
export function copyButton(text, select, label) {
  const result = h("span", { class: "muted", role: "status" });
  async function copy() {
    try {
      await navigator.clipboard.writeText(text());
      show(result, "Copied.");
    } catch {
      select();
      show(result, "It is selected. Copy it with the keyboard.");
    }
  }
  return row(button("Copy", copy, { label }), result);
}
