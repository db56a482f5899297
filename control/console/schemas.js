// A topic's schemas on the registry, and their versions.

import { get } from "./api.js";
import { h } from "./dom.js";
import { count, indented, visible } from "./format.js";
import { region } from "./region.js";
import { badge, code, codes, empty, facts, muted, notice, section } from "./widgets.js";

/**
 * @param {SchemaVersion} schema
 * @param {number} index
 */
const entry = ({ version, id, type, references, schema }, index) =>
  h(
    "details",
    { class: "message", open: index === 0 },
    h(
      "summary",
      {},
      h("span", {}, `Version ${version}`),
      h("span", {}, muted("id "), String(id)),
      h("span", {}, badge(type)),
    ),
    facts([
      references.length > 0 && [
        "References",
        codes(references.map((to) => `${to.name}: ${to.subject}, version ${to.version}`)),
      ],
      ["Schema", h("pre", {}, visible(indented(schema)))],
    ]),
  );

/** @param {TopicSchemas} topic */
function subjects({ name, subjects }) {
  if (!subjects.length)
    return empty(
      "This topic has no schema",
      "A serializer registers one as ",
      code(`${name}-value`),
      ". Under the record-name strategies, nothing ties a schema to a topic.",
    );
  return subjects.map(({ subject, registry_name, total, versions }) =>
    section(
      { title: visible(subject), about: `On the registry it is ${visible(registry_name)}. Records are not checked against it` },
      total > versions.length && notice("plain", `These are the latest ${count(versions.length)} of ${count(total)}.`),
      h("div", { class: "card messages" }, versions.map(entry)),
    ),
  );
}

/** @param {string[]} topicPath */
export const schemaBrowser = (topicPath) => region(() => get([...topicPath, "schemas"]), subjects);
