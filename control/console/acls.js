// The ACLs that teams' admins have made.

import { remove } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { namespaceFilter } from "./fields.js";
import { counted, visible } from "./format.js";
import { here } from "./routes.js";
import { mayChange } from "./session.js";
import { pagedTable } from "./table.js";
import { button, code, empty, muted, namespaceLink, pageHeader, status } from "./widgets.js";

/** @param {Acl} acl */
function revoke({ namespace, principal }) {
  ask({
    title: `Revoke ${visible(principal)}?`,
    verb: "Revoke",
    danger: true,
    body: h("p", {}, `Every ACL of ${namespace} that allows it anything is deleted. Those that deny stay.`),
    async submit() {
      const { deleted } = await remove(["acls"], { namespace, principal });
      return { say: `Deleted ${counted(deleted, "ACL")}.` };
    },
  });
}

export async function aclsPage() {
  /** @type {(import("./table.js").Column<Acl> | false)[]} */
  const columns = [
    { title: "Namespace", kind: "id", cell: ({ namespace }) => namespaceLink(namespace) },
    { title: "Principal", cell: ({ principal }) => code(visible(principal)) },
    {
      title: "Operation",
      cell: ({ permission, operation }) => status(`${permission} ${operation}`, permission === "deny" ? "bad" : "good"),
    },
    { title: "On", cell: ({ pattern, resource, name }) => [muted(`${pattern} ${resource}`), " ", code(visible(name))] },
    { title: "From", kind: "wide", cell: ({ host }) => code(visible(host)) },
    mayChange("admin") && {
      title: "Actions",
      kind: "end",
      cell: (acl) =>
        acl.permission === "allow" &&
        button("Revoke", () => revoke(acl), { kind: "small", label: `Revoke ${visible(acl.principal)}` }),
    },
  ];
  return [
    pageHeader({ title: "ACLs", about: "What each team's admins allow and deny, with Kafka's own tools." }),
    pagedTable({
      noun: "ACLs",
      path: ["acls"],
      filter: await namespaceFilter(here().query.get("namespace")),
      columns,
      seconds: 10,
      whenEmpty: () => empty("No ACLs yet", "A client that is its home's admin can make them with kafka-acls.sh."),
    }),
  ];
}
