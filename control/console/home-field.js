// The field for a client's home. A home that does not exist is made, so a slip must not pass unseen.

import { h, show } from "./dom.js";
import { checkbox, input, namespaceIds, suggesting } from "./fields.js";
import { code } from "./widgets.js";

/**
 * @param {import("./dom.js").Attributes} attributes
 * @param {string} hint
 */
export async function homeField(attributes, hint) {
  const ids = await namespaceIds();
  const control = input("home", attributes);
  const question = h("div", {});
  const isNew = (/** @type {string} */ home) => Boolean(home) && !ids.includes(home);
  control.oninput = () => show(question);
  return {
    node: h("div", { class: "stack tight" }, suggesting("Home", control, ids, hint), question),
    /** Throws the first time that it meets a home that does not exist. */
    read(/** @type {import("./fields.js").Values} */ values) {
      const home = values.text("home");
      if (!isNew(home) || values.ticked("new_home")) return home;
      show(question, checkbox("new_home", ["Make the namespace ", code(home)], false));
      throw new Error(`There is no namespace ${home}. Correct the home, or tick the box to make it.`);
    },
  };
}
