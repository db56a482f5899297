// The default limits, and the suspensions and throttles in force.

import { difference, get, getAll, patch, remove } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { boundsField, boundsIn, QUOTA_KEYS, quotaFields, quotaIn, written } from "./limit-fields.js";
import { region } from "./region.js";
import { mayEnd, restrictionText, resume } from "./restrictions.js";
import { mayChange, operator } from "./session.js";
import { table } from "./table.js";
import { button, card, code, empty, facts, muted, pageHeader, section } from "./widgets.js";

/** @type {(defaults: Defaults, scope: Scope) => void} */
function editDefaults(defaults, scope) {
  const key = scope === "tenant" ? "tenant_quota" : "quota";
  ask({
    title: `Defaults for each ${scope}`,
    verb: "Save",
    body: [
      h("p", {}, "An empty field goes back to the policy file's value, which “unlimited” lifts."),
      quotaFields(scope, defaults[key], "As in the file"),
      scope === "namespace" && boundsField(defaults.topic_settings),
    ],
    async submit(values) {
      const edited = { ...defaults, [key]: quotaIn(values, scope, defaults[key]) };
      if (scope === "namespace") edited.topic_settings = boundsIn(values);
      await patch(["defaults"], difference(defaults, edited));
      return { say: "Saved the defaults." };
    },
  });
}

function resetDefaults() {
  ask({
    title: "Reset the defaults?",
    verb: "Reset",
    danger: true,
    body: h("p", {}, "All live changes to them are lost, and the policy file's [defaults] apply again."),
    async submit() {
      await remove(["defaults"]);
      return { say: "The defaults are the policy file's again." };
    },
  });
}

/** @param {Quota} quota */
function quotaList(quota) {
  const given = QUOTA_KEYS.filter(({ key }) => key in quota);
  return given.length
    ? given.map(({ key, title, size }) => h("div", {}, `${title}: ${written(quota[key], size)}`))
    : muted("No quota");
}

/** @param {[Defaults, Restriction[]]} data */
function render([defaults, restrictions]) {
  const bounds = Object.entries(defaults.topic_settings).map(([name, bound]) =>
    h("div", {}, code(name), " ", code(JSON.stringify(bound))),
  );
  const isLive = Object.keys(defaults.live).length > 0;
  const actions = mayChange("admin") &&
    !operator.tenant && [
      button("Edit for namespaces", () => editDefaults(defaults, "namespace")),
      button("Edit for tenants", () => editDefaults(defaults, "tenant")),
      isLive && button("Reset", resetDefaults),
    ];
  /** @type {import("./table.js").Column<Restriction>[]} */
  const columns = [
    { title: "Target", cell: ({ target }) => code(target) },
    { title: "Restriction", cell: restrictionText },
    {
      title: "Actions",
      kind: "end",
      cell: (one) =>
        mayEnd(one) && button("Resume", () => resume(one.target), { kind: "small", label: `Resume ${one.target}` }),
    },
  ];
  return [
    section(
      { title: "Defaults", about: isLive && "With live changes over the policy file's", actions },
      card(
        facts([
          ["Each namespace", quotaList(defaults.quota)],
          ["Each tenant", quotaList(defaults.tenant_quota)],
          bounds.length > 0 && ["Topic settings", bounds],
        ]),
      ),
    ),
    section(
      { title: "Suspensions and throttles" },
      restrictions.length
        ? table("Suspensions and throttles", columns, restrictions)
        : empty("None is in force", "Impose one on the page of a tenant, a namespace or a client."),
    ),
  ];
}

export const limitsPage = () => [
  pageHeader({ title: "Limits", about: "What namespaces and tenants inherit, and what operators have imposed." }),
  region(() => Promise.all([get(["defaults"]), getAll(["restrictions"])]), render, { seconds: 5 }),
];
