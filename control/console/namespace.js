// One namespace: its use of quotas, its traffic and its settings.

import { get, within } from "./api.js";
import { chart } from "./chart.js";
import { attempt } from "./dialog.js";
import { h } from "./dom.js";
import { approximate, byteRate, count } from "./format.js";
import { deleteNamespace, editNamespace, setActive } from "./namespace-actions.js";
import { namespaceMarks, prefixOf } from "./namespaces.js";
import { heldText, limitOf, quotaTiles } from "./quota.js";
import { region } from "./region.js";
import { limitSection, restrictionNotices } from "./restrictions.js";
import { mayChange, operator } from "./session.js";
import { createTopic } from "./topic-actions.js";
import { button, card, code, codes, empty, facts, fileNotice, link, muted } from "./widgets.js";
import { notice, pageHeader, rights, section } from "./widgets.js";

/** @param {Namespace} namespace */
function actions(namespace) {
  return [
    mayChange("namespace_admin") &&
      !namespace.declared_in && [
        button("Edit", () => editNamespace(namespace)),
        button(namespace.active ? "Deactivate" : "Activate", () => setActive(namespace.id, !namespace.active)),
        button("Delete", () => attempt(() => deleteNamespace(namespace)), { kind: "danger" }),
      ],
    mayChange("topic_admin") &&
      namespace.active &&
      button("New topic", () => attempt(() => createTopic(namespace.id)), { kind: "primary" }),
  ];
}

/**
 * @param {Namespace} namespace
 * @param {Sample[]} samples
 */
function traffic(namespace, samples) {
  if (samples.length < 2) return empty("Collecting samples", "The charts appear within ten seconds.");
  /** @type {(title: string, key: keyof Sample, format: (value: number) => string) => HTMLElement} */
  const of = (title, key, format) => {
    const points = samples.map((sample) => ({ time: sample.time, value: sample[key] }));
    return chart({ title, format, limit: limitOf(namespace, key), points });
  };
  return h(
    "div",
    { class: "charts" },
    of("Produce", "produce_bytes_per_second", byteRate),
    of("Fetch", "fetch_bytes_per_second", byteRate),
    of("Requests", "requests_per_second", (value) => `${approximate(value)}/s`),
    of("Connections", "connections", count),
  );
}

/** @param {Namespace} namespace */
function settings(namespace) {
  const { app_id, adopt, dotted_names, local_names } = namespace;
  const bounds = Object.entries(namespace.bounds).map(([name, { min, max, allowed, default: fallback, source }]) => {
    const terms = [
      allowed && `one of ${allowed.join(", ")}`,
      min !== undefined && `at least ${count(min)}`,
      max !== undefined && `at most ${count(max)}`,
      fallback !== undefined && `by default ${typeof fallback === "number" ? count(fallback) : fallback}`,
      source === "defaults" && "from the defaults",
    ];
    return h("div", {}, code(name), " ", terms.filter(Boolean).join(", "));
  });
  const aliases = Object.entries(namespace.topic_aliases).map(([name, topic]) =>
    h("div", {}, code(name), " stands for ", code(topic)),
  );
  return facts([
    ["Prefix", prefixOf(namespace)],
    app_id !== null && ["App id", code(app_id)],
    ["Clusters", namespace.clusters.join(", ")],
    [
      "Dots in names",
      dotted_names === "local" ? "Mean nothing" : "tenant.namespace.topic names another namespace's topic",
    ],
    local_names.length > 0 && ["Local names", codes(local_names)],
    aliases.length > 0 && ["Topic aliases", aliases],
    ["Every client may", namespace.everyone.length ? rights(namespace.everyone) : muted("Nothing, without a grant")],
    [
      link("Listing", ["listing"]),
      namespace.listed ? "Shown to all clients that have a right here" : "Not in the listing",
    ],
    adopt.topics.length > 0 && ["Adopted topics", codes(adopt.topics)],
    adopt.groups.length > 0 && ["Adopted groups", codes(adopt.groups)],
    adopt.transactional_ids.length > 0 && ["Adopted transactional ids", codes(adopt.transactional_ids)],
    adopt.subjects !== undefined && ["Adopted subjects", codes(adopt.subjects)],
    bounds.length > 0 && ["Topic settings", bounds],
  ]);
}

/** @param {[Namespace, {samples: Sample[], held_by: QuotaUse[]}]} data */
function render([namespace, { samples, held_by }]) {
  const filter = { namespace: namespace.id };
  return [
    pageHeader({
      title: namespace.id,
      trail: [link("Namespaces", ["namespaces"])],
      marks: namespaceMarks(namespace),
      actions: actions(namespace),
      about: [
        ["See its ", link("topics", ["topics"], filter), ", ", link("groups", ["groups"], filter), ", "],
        [link("usage", ["usage"], filter), " and ", link("quotas", ["quotas"], { q: namespace.id }), "."],
      ],
    }),
    !namespace.active && notice("warn", "Inactive.", "It keeps its topics and lets no client in."),
    restrictionNotices(namespace.restrictions),
    section(
      { title: "Quota use", about: "Rates are those of this replica, over five seconds" },
      held_by.map((quota) => notice("warn", heldText(quota))),
      quotaTiles(namespace, operator.state, held_by),
    ),
    section({ title: "Traffic", about: "Through this replica, for up to ten minutes" }, traffic(namespace, samples)),
    limitSection(namespace.id, "namespace", namespace),
    section({ title: "Settings" }, fileNotice(namespace.declared_in), card(settings(namespace))),
  ];
}

/** @param {string} id */
export async function namespacePage(id) {
  const load = () => Promise.all([get(within("namespaces", id)), get(within("namespaces", id, "traffic"))]);
  return region(load, render, { seconds: 5, initial: await load() });
}
