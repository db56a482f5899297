// The list of namespaces, which is the first page.

import { get } from "./api.js";
import { attempt } from "./dialog.js";
import { h } from "./dom.js";
import { byteRate, count } from "./format.js";
import { createNamespace } from "./namespace-actions.js";
import { fullestQuota } from "./quota.js";
import { restrictionMarks } from "./restrictions.js";
import { hasRole, mayChange, operator } from "./session.js";
import { pagedTable } from "./table.js";
import { badge, button, code, empty, muted, namespaceLink, notice, pageHeader, row } from "./widgets.js";

/** @param {Namespace} namespace */
export const namespaceMarks = ({ active, listed, restrictions }) => [
  !active && badge("inactive", "warn"),
  restrictionMarks(restrictions),
  listed && badge("listed"),
];

/** @param {Namespace} namespace */
export const prefixOf = ({ prefix }) => (prefix ? code(prefix) : muted("Empty: takes all other names"));

async function exportPolicy() {
  const { toml } = await get(["policy"]);
  const address = URL.createObjectURL(new Blob([toml], { type: "application/toml" }));
  h("a", { href: address, download: "policy.toml" }).click();
  URL.revokeObjectURL(address);
}

export function namespacesPage() {
  /** @type {(title: string, key: keyof Usage, format: (value: number) => string, kind?: string) => import("./table.js").Column<Namespace>} */
  const usage = (title, key, format, kind = "") => ({
    title,
    kind: `number ${kind}`,
    cell: ({ usage }) => (usage[key] ? format(usage[key]) : muted(format(0))),
  });

  return [
    pageHeader({
      title: "Namespaces",
      about: "Each owns the topics and groups under its prefix. Traffic and connections are this replica's.",
      actions: [
        hasRole("admin") && !operator.tenant && button("Export policy", () => attempt(exportPolicy)),
        mayChange("namespace_admin") && button("New namespace", createNamespace, { kind: "primary" }),
      ],
    }),
    !operator.state &&
      notice("plain", "This proxy is read-only.", [
        "Add a ",
        code("[state]"),
        " table to its policy file to make changes here and to keep a record of topics.",
      ]),
    pagedTable({
      noun: "namespaces",
      path: ["namespaces"],
      seconds: 5,
      columns: [
        { title: "Namespace", cell: (namespace) => row(namespaceLink(namespace.id), namespaceMarks(namespace)) },
        { title: "Prefix", kind: "wide", cell: prefixOf },
        operator.state && usage("Topics", "topics", count, "wide"),
        usage("Connections", "connections", count, "wide"),
        usage("Produce", "produce_bytes_per_second", byteRate),
        usage("Fetch", "fetch_bytes_per_second", byteRate),
        { title: "Fullest quota", kind: "wide", cell: fullestQuota },
      ],
      whenEmpty: () => empty("No namespaces yet", "A namespace admin can create one. A client's home is one too."),
    }),
  ];
}
