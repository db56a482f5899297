// One topic: who reads it, its partitions and settings, who may use it, its schemas and its messages.

import { ApiError, get, within } from "./api.js";
import { attempt } from "./dialog.js";
import { count, counted, sentence, visible } from "./format.js";
import { addGrant } from "./grants.js";
import { groupState, lagText } from "./groups.js";
import { messageBrowser } from "./messages.js";
import { region } from "./region.js";
import { schemaBrowser } from "./schemas.js";
import { hasRole, mayChange, maySee, operator, severalClusters } from "./session.js";
import { sourceLines } from "./sources.js";
import { pagedTable, table } from "./table.js";
import { deleteTopic, forgetTopic, growTopic } from "./topic-actions.js";
import { settingsView } from "./topic-settings.js";
import { ACTIONS, badge, button, clientLink, code, empty, link, muted, namespaceLink } from "./widgets.js";
import { notice, pageHeader, section, someOf, status, tabs } from "./widgets.js";

/** @import {Column} from "./table.js" */

/**
 * @param {string} namespace
 * @param {string} name
 * @returns {Promise<Topic | null>}
 */
async function findRecord(namespace, name) {
  if (!operator.state) return null;
  try {
    return await get(within("topics", namespace, name));
  } catch (error) {
    if (error instanceof ApiError && error.status === 404) return null;
    throw error;
  }
}

/**
 * @param {string} namespace
 * @param {string} name
 * @param {Topic | null} topic
 */
function header(namespace, name, topic) {
  return pageHeader({
    title: name,
    trail: [link("Topics", ["topics"]), namespaceLink(namespace)],
    marks: topic ? !topic.active && badge("inactive", "warn") : operator.state && badge("no record", "warn"),
    about: topic && [
      code(topic.cluster_name),
      ` on ${topic.clusters.join(" and ") || "no cluster"}, with ${counted(topic.partitions, "partition")}`,
      topic.ontology && [". It belongs to the ontology ", link(topic.ontology, ["ontologies"], { q: topic.ontology })],
    ],
    actions: topic &&
      mayChange("topic_admin") && [
        topic.active && button("Grow", () => growTopic(topic)),
        button("Forget", () => forgetTopic(topic)),
        button("Delete", () => deleteTopic(topic), { kind: "danger" }),
      ],
  });
}

/** @param {TopicOnCluster} found its groups have only this topic's offsets */
function consumers({ groups, other_groups }) {
  /** @type {Column<Group>[]} */
  const columns = [
    {
      title: "Group",
      cell: ({ name, namespace }) =>
        namespace && maySee(namespace) ? link(name, within("groups", namespace, name)) : visible(name),
    },
    { title: "Namespace", kind: "wide", cell: ({ namespace }) => namespace ?? muted("None") },
    { title: "State", cell: ({ state }) => groupState(state) },
    { title: "Members", kind: "number wide", cell: ({ members }) => count(members.length) },
    { title: "Lag on this topic", kind: "number", cell: lagText },
  ];
  const mostBehindFirst = groups.toSorted((one, other) => (other.lag ?? 0) - (one.lag ?? 0));
  return [
    groups.length > 0 && table("Groups", columns, mostBehindFirst),
    other_groups > 0 && notice("plain", `Not shown: ${counted(other_groups, "group")} of other tenants.`),
    !groups.length &&
      !other_groups &&
      empty("No group reads this topic", "A group appears once it joins or commits an offset."),
  ];
}

/** @param {Partition[]} partitions */
function partitionTable(partitions) {
  /** @type {Column<Partition>[]} */
  const columns = [
    { title: "Partition", cell: ({ partition }) => partition },
    {
      title: "Leader",
      cell: ({ leader }) => (leader !== null && leader >= 0 ? `Broker ${leader}` : status("None", "bad")),
    },
    { title: "First offset", kind: "number wide", cell: ({ first_offset }) => count(first_offset) },
    { title: "End offset", kind: "number", cell: ({ end_offset }) => count(end_offset) },
    {
      title: "Offsets held",
      kind: "number",
      cell: ({ first_offset: first, end_offset: end }) => count(first === null || end === null ? null : end - first),
    },
  ];
  const open = partitions.filter(({ stable_offset }) => stable_offset !== undefined).map(({ partition }) => partition);
  const silent = partitions.filter(({ end_offset }) => end_offset === null).map(({ partition }) => partition);
  return [
    silent.length > 0 &&
      notice("bad", `Partition ${silent.join(", ")} has no leader that answers.`, "Its offsets are unknown."),
    open.length > 0 &&
      notice(
        "plain",
        `A transaction is open on partition ${open.join(", ")}.`,
        "Consumers that read only committed messages wait for it.",
      ),
    table("Partitions", columns, partitions),
  ];
}

/** @param {Inspection} inspection */
const overview = ({ cluster_name, clusters }) =>
  clusters.map((found) => {
    const { cluster, error, exists, partitions } = found;
    const where = severalClusters() ? ` on ${cluster}` : "";
    if (error) return notice("bad", `Cluster ${cluster} could not be inspected.`, sentence(error));
    if (!exists)
      return notice(
        "warn",
        `Cluster ${cluster} does not have this topic.`,
        "Its name there would be ",
        code(cluster_name),
        ".",
      );
    return [
      section({ title: `Groups${where}`, about: "Open one to see why it is behind" }, consumers(found)),
      section({ title: `Partitions${where}` }, partitionTable(partitions)),
    ];
  });

/**
 * Who can use it and has no row.
 * @param {{other_clients: number, shared_with: string[], everyone: string[], by_rule: boolean}} page
 */
const unlisted = ({ other_clients, shared_with, everyone, by_rule }) =>
  [
    other_clients > 0 && notice("warn", `${counted(other_clients, "client")} of other tenants can use it too.`),
    shared_with.length > 0 && notice("warn", "ACLs share it with clients from elsewhere:", someOf(shared_with)),
    everyone.length > 0 && notice("warn", `Every client of every tenant may ${everyone.join(" and ")} here.`),
    by_rule && notice("plain", "Clients that an OAuth rule lets in cannot be listed, and may be able to use it."),
  ].filter(Boolean);

/**
 * @param {string} namespace
 * @param {string} name
 */
function access(namespace, name) {
  /** @type {Column<Access>[]} */
  const columns = [
    { title: "Client", cell: ({ login }) => clientLink(login) },
    ...ACTIONS.map((action) => ({
      title: action[0].toUpperCase() + action.slice(1),
      cell: (/** @type {Access} */ { rights }) => (rights.includes(action) ? status("Yes", "good") : muted("No")),
    })),
    { title: "Operations", kind: "wide", cell: ({ operations }) => muted(operations.join(", ")) },
    { title: "Its name for the topic", kind: "wide", cell: ({ written_as }) => code(written_as) },
    { title: "Where it comes from", kind: "long", cell: ({ sources }) => sourceLines(sources) },
  ];
  return section(
    {
      title: "Who can use this topic",
      about: "By their rights at home, their grants, ACLs, and what the namespace allows everyone",
      actions:
        mayChange("admin") && button("Grant access", () => attempt(() => addGrant({ target: `${namespace}/${name}` }))),
    },
    pagedTable({
      noun: "clients",
      path: within("topics", namespace, name, "access"),
      columns,
      notes: unlisted,
      whenEmpty: (page) =>
        unlisted(page).length
          ? empty("No client is listed here", "Those above can use it all the same.")
          : empty("No client can use this topic", "An admin can grant access. Check too that its namespace is active."),
    }),
  );
}

/**
 * @param {string} namespace
 * @param {string} name
 * @param {string} tab
 */
export async function topicPage(namespace, name, tab) {
  const path = within("topics", namespace, name);
  const load = () => findRecord(namespace, name);
  const record = await load();

  /** @type {Record<string, () => import("./dom.js").Child>} */
  const views = {
    access: () => access(namespace, name),
    settings: () => settingsView(path),
    schemas: () => schemaBrowser(path),
    messages: () =>
      hasRole("namespace_admin")
        ? messageBrowser(path, record?.clusters ?? operator.clusters)
        : empty("Your role cannot read messages", "It takes namespace_admin or admin."),
  };
  const known = Object.hasOwn(views, tab);
  return [
    region(load, (topic) => header(namespace, name, topic), { initial: record }),
    tabs("Views of the topic", [
      { text: "Groups and partitions", path, current: !known },
      { text: "Settings", path: [...path, "settings"], current: tab === "settings" },
      { text: "Access", path: [...path, "access"], current: tab === "access" },
      ...(operator.schemas ? [{ text: "Schemas", path: [...path, "schemas"], current: tab === "schemas" }] : []),
      ...(hasRole("namespace_admin")
        ? [{ text: "Messages", path: [...path, "messages"], current: tab === "messages" }]
        : []),
    ]),
    known ? views[tab]() : region(() => get([...path, "inspect"]), overview, { seconds: 5 }),
  ];
}
