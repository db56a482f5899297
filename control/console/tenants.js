// The list of tenants, and one tenant whole.

import { ApiError, difference, get, patch } from "./api.js";
import { ask } from "./dialog.js";
import { checkbox } from "./fields.js";
import { count, counted } from "./format.js";
import { quotaFields, quotaIn } from "./limit-fields.js";
import { holdingFacts, offboard } from "./offboarding.js";
import { failure, region } from "./region.js";
import { limitSection, restrictionMarks, restrictionNotices } from "./restrictions.js";
import { mayChange, operator } from "./session.js";
import { pagedTable } from "./table.js";
import { button, empty, fileNotice, link, pageHeader, row, section } from "./widgets.js";

const mayOffboard = () => mayChange("admin") && !operator.tenant;

/** @param {Tenant} tenant */
function editTenant({ name, quota, share }) {
  ask({
    title: `Edit ${name}`,
    verb: "Save",
    body: [
      checkbox("share", "Its admins may share its topics with other tenants' clients", share),
      quotaFields("tenant", quota, "Inherited"),
    ],
    async submit(values) {
      const edited = { quota: quotaIn(values, "tenant", quota), share: values.ticked("share") };
      await patch(["tenants", name], difference({ quota, share }, edited));
      return { say: `Saved ${name}.` };
    },
  });
}

/** @param {Tenant} tenant */
function render(tenant) {
  const { name, usage, declared_in, restrictions } = tenant;
  const editable = mayChange("namespace_admin") && !operator.tenant && !declared_in;
  return [
    pageHeader({
      title: name,
      trail: [link("Tenants", ["tenants"])],
      about: [
        `It has ${counted(usage.namespaces, "namespace")} and ${counted(usage.clients, "client")}.`,
        tenant.share && " Its admins may share its topics.",
      ],
      actions: [
        editable && button("Edit", () => editTenant(tenant)),
        mayOffboard() && button("Offboard", () => offboard(name), { kind: "danger" }),
      ],
    }),
    restrictionNotices(restrictions),
    fileNotice(declared_in),
    limitSection(`${name}/*`, "tenant", tenant),
    section({ title: "What it has" }, holdingFacts(tenant, true)),
  ];
}

/** @param {string} name */
export async function tenantPage(name) {
  const load = () => get(["tenants", name]);
  try {
    return region(load, render, { seconds: 10, initial: await load() });
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 404 && mayOffboard())) throw error;
    const purge = button("Purge what it has left", () => offboard(name, true), { kind: "danger" });
    return [pageHeader({ title: name, trail: [link("Tenants", ["tenants"])], actions: purge }), failure(error)];
  }
}

export function tenantsPage() {
  /** @type {import("./table.js").Column<Tenant>[]} */
  const columns = [
    { title: "Tenant", cell: (one) => row(link(one.name, ["tenants", one.name]), restrictionMarks(one.restrictions)) },
    { title: "Namespaces", kind: "number", cell: ({ usage }) => count(usage.namespaces) },
    { title: "Clients", kind: "number", cell: ({ usage }) => count(usage.clients) },
  ];
  return [
    pageHeader({ title: "Tenants", about: "A tenant's quota counts over all its namespaces together." }),
    pagedTable({
      noun: "tenants",
      path: ["tenants"],
      columns,
      whenEmpty: () => empty("No tenants yet", "A tenant comes with its first namespace or client."),
    }),
  ];
}
