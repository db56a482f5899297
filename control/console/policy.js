// The policy files beside what is in force: what has drifted from them, and what new ones would change.

import { post } from "./api.js";
import { h, show } from "./dom.js";
import { field, form, input } from "./fields.js";
import { count, sentence, visible } from "./format.js";
import { region } from "./region.js";
import { operator } from "./session.js";
import { pagedTable, table } from "./table.js";
import { badge, code, empty, muted, notice, pageHeader, rights, section } from "./widgets.js";
import { withholdSecrets } from "./withholding.js";

/** @import {Column} from "./table.js" */

const MOST_ROWS = 500;

/**
 * @template T
 * @param {string} title
 * @param {T[]} rows
 * @param {Column<T>[]} columns
 */
const part = (title, rows, columns) =>
  rows.length > 0 && [
    h("h3", {}, title),
    table(title, columns, rows.slice(0, MOST_ROWS)),
    rows.length > MOST_ROWS && muted(`And ${count(rows.length - MOST_ROWS)} more, which “tenantry policy plan” lists.`),
  ];

/** @param {string} login */
const whom = (login) => (login === "*" ? "Any client" : visible(login));

/** @param {Plan["changes"][0]} change */
const keyLines = ({ change, keys }) =>
  keys.map(({ key, from, to }) =>
    h("div", {}, `${visible(key)}: `, change !== "added" && [code(JSON.stringify(from)), " → "], code(JSON.stringify(to))),
  );

/** @param {Plan} plan */
function showPlan({ refused, changes, access, names, disconnected, warnings }) {
  const isIdle = !changes.length && !access.length && !disconnected.length;
  return [
    refused.map((reason) => notice("bad", "The proxy would refuse these files.", sentence(reason))),
    !refused.length && notice("good", isIdle ? "Nothing would change." : "The proxy would accept these files."),
    warnings.map((warning) => notice("warn", sentence(warning))),
    part("Changes", changes, [
      { title: "What", kind: "top", cell: ({ kind, name }) => [kind, " ", name && code(name)] },
      { title: "Change", kind: "top", cell: ({ change }) => badge(change) },
      { title: "Keys", kind: "top long", cell: keyLines },
    ]),
    part("Access", access, [
      { title: "Client", cell: ({ login }) => whom(login) },
      { title: "Target", cell: ({ target }) => code(target) },
      { title: "Gains", cell: ({ gains }) => rights(gains) },
      { title: "Loses", cell: ({ loses }) => rights(loses) },
    ]),
    part("Names that change owner", names, [
      { title: "Name", cell: ({ kind, cluster_name }) => [kind, " ", code(cluster_name)] },
      { title: "From", cell: ({ from }) => from ?? muted("Nobody") },
      { title: "To", cell: ({ to }) => to ?? muted("Nobody") },
    ]),
    part("Connections that would close", disconnected, [
      { title: "Client", cell: ({ login, active }) => [whom(login), " ", active && badge("active now", "warn")] },
      { title: "Why", kind: "long", cell: ({ reason }) => sentence(reason) },
    ]),
  ];
}

function planSection() {
  const chooser = input("files", { type: "file", multiple: true, required: true });
  const result = h("div", {});
  async function load() {
    const files = [...(chooser.files ?? [])].map(async (file) => ({
      name: file.name,
      toml: withholdSecrets(await file.text()),
    }));
    return post(["policy", "plan"], { files: await Promise.all(files) });
  }
  return section(
    { title: "Plan", about: "What other files would change, with all that is live. Nothing is changed" },
    form(
      { class: "card padded query" },
      () => show(result, region(load, showPlan)),
      field("Policy files", chooser, "Choose those that it includes too. Their secrets are not sent."),
      h("button", { class: "primary" }, "Plan"),
    ),
    result,
  );
}

export function policyPage() {
  /** @type {Column<Drift>[]} */
  const columns = [
    { title: "Kind", cell: ({ kind }) => badge(kind) },
    { title: "Name", cell: ({ name }) => visible(name) },
    { title: "What is live", kind: "long", cell: ({ detail }) => muted(visible(detail)) },
  ];
  return [
    pageHeader({ title: "Policy", about: "The policy files, beside what is in force." }),
    !operator.tenant && planSection(),
    section(
      { title: "Drift", about: "Live objects and overrides that the files do not hold" },
      pagedTable({
        noun: "live objects",
        path: ["policy", "drift"],
        columns,
        whenEmpty: () => empty("No drift", "All that is in force is in the policy files."),
      }),
    ),
  ];
}
