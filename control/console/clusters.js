// Each cluster's health, and which one takes a failover listener's writes.

import { getAll, put, remove } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { count, duration } from "./format.js";
import { region } from "./region.js";
import { hasRole, operator } from "./session.js";
import { table } from "./table.js";
import { badge, button, codes, muted, pageHeader, row, section, status } from "./widgets.js";

const mayOverride = () => hasRole("admin") && !operator.tenant;

/** @param {Cluster} cluster */
function brokers({ reachable, brokers: all, brokers_reachable: up }) {
  if (!reachable) return status("Unreachable", "bad");
  return status(`${up} of ${all} answer`, up < all ? "warn" : "good");
}

/** @param {Cluster} cluster */
function state({ state: held }) {
  if (!held) return muted("–");
  return held.cached ? badge(`From the cache, ${duration(held.age_seconds)} old`, "warn") : "Kept here";
}

/**
 * @param {{warnings: string[]}} reply
 * @param {string} done
 */
const outcome = ({ warnings }, done) =>
  warnings.length ? { say: `${done} But ${warnings.join(", and ")}.`, warn: true } : { say: done };

/** @param {string} cluster */
function pin(cluster) {
  ask({
    title: `Keep producers on ${cluster}?`,
    verb: "Pin",
    danger: true,
    body: h("p", {}, "Every failover listener that has this cluster will use it, even while it is down."),
    submit: async () => outcome(await put(["failover"], { cluster }), `Producers are pinned to ${cluster}.`),
  });
}

function unpin() {
  ask({
    title: "Leave the choice to the listeners?",
    verb: "Unpin",
    body: h("p", {}, "Each will use the first of its clusters that is up."),
    submit: async () => outcome(await remove(["failover"]), "The choice is automatic again."),
  });
}

/** @param {Failover} failover */
function failoverSection({ listener, active, choice, switches, clusters }) {
  const rows = table(
    `Failover on ${listener}`,
    [
      { title: "Cluster", cell: ({ name }) => row(name, name === active && badge("Takes the writes", "good")) },
      {
        title: "As this replica sees it",
        cell: ({ up, seconds }) => status(`${up ? "Up" : "Down"} for ${duration(seconds)}`, up ? "good" : "bad"),
      },
      mayOverride() && {
        title: "Actions",
        kind: "end",
        cell: ({ name }) => button("Pin", () => pin(name), { kind: "small", label: `Pin to ${name}` }),
      },
    ],
    clusters,
  );
  return section(
    {
      title: `Failover on ${listener}`,
      about: `Choice: ${choice}. Switches since this replica started: ${count(switches)}.`,
      actions: mayOverride() && choice !== "automatic" && button("Unpin", unpin),
    },
    rows,
  );
}

/** @param {[Cluster[], Failover[]]} loaded */
const render = ([clusters, failovers]) => [
  table(
    "Clusters",
    [
      { title: "Cluster", cell: ({ name }) => name },
      { title: "Brokers", cell: brokers },
      { title: "Namespaces", kind: "number", cell: ({ namespaces }) => count(namespaces) },
      { title: "Listeners", cell: ({ listeners }) => codes(listeners) },
      operator.state && { title: "State", cell: state },
    ],
    clusters,
  ),
  failovers.map(failoverSection),
];

export const clustersPage = () => [
  pageHeader({ title: "Clusters", about: "The Kafka clusters behind this proxy, and the listeners that lead to each." }),
  region(() => Promise.all([getAll(["clusters"]), getAll(["failover"])]), render, { seconds: 2 }),
];
