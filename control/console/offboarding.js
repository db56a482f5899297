// All that a tenant has, and deleting it.

import { remove } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { checkbox } from "./fields.js";
import { count, sentence } from "./format.js";
import { card, clientLink, facts, link, namespaceLink, notice, someOf } from "./widgets.js";

/** @type {[keyof Holdings, string, ((text: string) => import("./dom.js").Child)?][]} */
const PARTS = [
  ["namespaces", "Namespaces", namespaceLink],
  ["clients", "Clients", clientLink],
  ["tokens", "Tokens"],
  ["grants_held", "Grants that its clients hold"],
  ["grants_given", "Grants to other tenants"],
  ["acls", "ACLs"],
  ["ontologies", "Ontologies"],
  ["topics", "Topics", (path) => link(path, ["topics", ...path.split("/")])],
  ["groups", "Groups"],
  ["subjects", "Subjects"],
];

/**
 * @param {Holdings} holdings
 * @param {boolean} linked
 */
export const holdingFacts = (holdings, linked) =>
  card(
    facts(
      PARTS.map(([key, title, toLink]) => {
        const texts = holdings[key];
        return texts !== undefined && [`${title} (${count(texts.length)})`, someOf(texts, linked ? toLink : undefined)];
      }),
    ),
  );

/**
 * @param {string} name
 * @param {boolean} purge
 * @param {Holdings & {warnings: string[]}} preview
 */
function confirm(name, purge, preview) {
  const fate = purge
    ? "All of this is deleted, with every message. It cannot be undone."
    : "Its topics, groups and subjects stay. The rest is deleted, and cannot be brought back.";
  ask({
    title: `Offboard ${name}?`,
    verb: purge ? "Offboard and purge" : "Offboard",
    danger: true,
    typed: name,
    body: [
      h("p", {}, fate),
      preview.warnings.map((warning) => notice("warn", sentence(warning))),
      holdingFacts(preview, false),
    ],
    async submit() {
      await remove(["tenants", name], { purge });
      return { say: `Offboarded ${name}.`, go: ["tenants"] };
    },
  });
}

/**
 * @param {string} name
 * @param {boolean} isGone it has only its data left
 */
export function offboard(name, isGone = false) {
  ask({
    title: `Offboard ${name}`,
    verb: "Preview",
    body: [
      h("p", {}, "Its namespaces, clients, tokens, grants, ACLs and ontologies are deleted. Its usage stays on record."),
      checkbox("purge", "Purge: delete its topics, groups and subjects too", isGone),
    ],
    async submit(values) {
      const purge = values.ticked("purge");
      const preview = await remove(["tenants", name], { purge, dry_run: true });
      return { question: () => confirm(name, purge, preview) };
    },
  });
}
