// One topic: who reads it, its partitions, who may use it, its schemas and its messages.

import { ApiError, get, within } from "./api.js";
import { attempt } from "./dialog.js";
import { count, counted, sentence, sum, visible } from "./format.js";
import { addGrant } from "./grants.js";
import { groupState } from "./groups.js";
import { messageBrowser } from "./messages.js";
import { region } from "./region.js";
import { schemaBrowser } from "./schemas.js";
import { hasRole, mayChange, maySee, operator, severalClusters } from "./session.js";
import { pagedTable, table } from "./table.js";
import { deleteTopic, forgetTopic, growTopic } from "./topic-actions.js";
import { ACTIONS, badge, button, clientLink, code, empty, link, muted, namespaceLink } from "./widgets.js";
import { notice, pageHeader, section, status, tabs } from "./widgets.js";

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
    ],
    actions: topic &&
      mayChange("topic_admin") && [
        topic.active && button("Grow", () => growTopic(topic)),
        button("Forget", () => forgetTopic(topic)),
        button("Delete", () => deleteTopic(topic), { kind: "danger" }),
      ],
  });
}

/**
 * @param {string} topic its cluster name
 * @param {TopicOnCluster} found
 */
function consumers(topic, { groups, other_groups }) {
  const offsets = (/** @type {Group} */ group) => group.offsets.filter((offset) => offset.topic === topic);
  const lag = (/** @type {Group} */ group) =>
    offsets(group).some((offset) => offset.lag !== null) ? sum(offsets(group), (offset) => offset.lag) : null;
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
    { title: "Lag on this topic", kind: "number", cell: (group) => count(lag(group)) },
  ];
  const mostBehindFirst = groups.toSorted((one, other) => (lag(other) ?? 0) - (lag(one) ?? 0));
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
  return table("Partitions", columns, partitions);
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
      section({ title: `Groups${where}`, about: "Open one to see why it is behind" }, consumers(cluster_name, found)),
      section({ title: `Partitions${where}` }, partitionTable(partitions)),
    ];
  });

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
  ];
  return section(
    {
      title: "Who can use this topic",
      about: `By their rights at home, their grants, ACLs, and what the namespace allows everyone${operator.tenant ? ". Other tenants' clients are not shown" : ""}`,
      actions:
        mayChange("admin") && button("Grant access", () => attempt(() => addGrant({ target: `${namespace}/${name}` }))),
    },
    pagedTable({
      noun: "clients",
      path: within("topics", namespace, name, "access"),
      columns,
      whenEmpty: () =>
        empty("No client can use this topic", "An admin can grant access. Check too that its namespace is active."),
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
      { text: "Access", path: [...path, "access"], current: tab === "access" },
      ...(operator.schemas ? [{ text: "Schemas", path: [...path, "schemas"], current: tab === "schemas" }] : []),
      ...(hasRole("namespace_admin")
        ? [{ text: "Messages", path: [...path, "messages"], current: tab === "messages" }]
        : []),
    ]),
    known ? views[tab]() : region(() => get([...path, "inspect"]), overview, { seconds: 5 }),
  ];
}
