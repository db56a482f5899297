// A client's connection settings, ready to paste.

import { copyButton } from "./copy.js";
import { h, show } from "./dom.js";
import { field, select, sideBySide } from "./fields.js";
import { code, notice } from "./widgets.js";

/** @type {[string, string][]} */
const LIBRARIES = [
  ["kcat", "kcat"],
  ["java", "Java"],
  ["librdkafka", "librdkafka"],
];

/**
 * It holds form fields, so it cannot be part of a region.
 * @param {Connection[]} connections
 * @param {string} [token] left as $TOKEN if it is not given
 */
export function connectionSettings(connections, token) {
  if (!connections.length) return notice("warn", "No listener takes this client's login on a cluster of its home.");
  const library = select("library", LIBRARIES);
  const listener = select(
    "listener",
    connections.map(({ bootstrap, cluster, producers_only: failsOver }, index) => [
      String(index),
      `${bootstrap} (${failsOver ? "failover, for producers" : cluster})`,
    ]),
  );
  const settings = h("pre", { tabindex: 0, "aria-label": "Settings" });
  function fill() {
    const text = connections[Number(listener.value)][/** @type {"kcat"} */ (library.value)];
    show(settings, token ? text.replace("$TOKEN", token) : text);
  }
  library.onchange = listener.onchange = fill;
  fill();
  return h(
    "div",
    { class: "stack tight" },
    sideBySide(field("Settings for", library), connections.length > 1 && field("Listener", listener)),
    settings,
    !token && h("small", {}, "Put one of its tokens in place of ", code("$TOKEN"), "."),
    copyButton(
      () => settings.textContent ?? "",
      () => getSelection()?.selectAllChildren(settings),
      "Copy the settings",
    ),
  );
}
