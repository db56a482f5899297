// The list of clients, and creating one.

import { post } from "./api.js";
import { roleMarks } from "./client.js";
import { ask, attempt } from "./dialog.js";
import { checkbox, checkboxes, field, input, sideBySide } from "./fields.js";
import { count } from "./format.js";
import { homeField } from "./home-field.js";
import { restrictionMarks } from "./restrictions.js";
import { mayChange, operator } from "./session.js";
import { pagedTable } from "./table.js";
import { requestToken } from "./tokens.js";
import { ACTIONS, button, clientLink, empty, fileMark, muted, namespaceLink, pageHeader, rights } from "./widgets.js";

async function createClient() {
  const { defaults, tenant } = operator;
  const home = await homeField(
    { placeholder: "tenant/vertical" },
    "Its short names belong to this namespace. Left empty, it is tenant/vertical, which is made if need be.",
  );
  ask({
    title: "New client",
    verb: "Create",
    body: [
      sideBySide(
        field("Name", input("name", { required: true })),
        field("Vertical", input("vertical", { placeholder: defaults.vertical })),
        field("Tenant", input("tenant", { placeholder: defaults.tenant, value: tenant, readonly: Boolean(tenant) })),
      ),
      home.node,
      checkboxes("Rights at home", "rights", ACTIONS, ACTIONS),
      checkbox("token", "Issue its first token", true),
    ],
    async submit(values) {
      const given = ["name", "vertical", "tenant"].map((key) => [key, values.text(key) || undefined]);
      const keys = { ...Object.fromEntries(given), home: home.read(values) || undefined };
      const client = await post(["clients"], { ...keys, rights: values.chosen("rights") });
      const { login } = client;
      const next = () => values.ticked("token") && attempt(() => requestToken(login));
      return { say: `Created ${login}${client.made_home ? `, and its home ${client.home}` : ""}.`, go: ["clients", login], next };
    },
  });
}

export function clientsPage() {
  /** @type {import("./table.js").Column<KafkaClient>[]} */
  const columns = [
    {
      title: "Login",
      cell: (client) => [clientLink(client.login), " ", roleMarks(client), restrictionMarks(client.restrictions)],
    },
    { title: "Home", kind: "id", cell: ({ home }) => namespaceLink(home) },
    { title: "Rights at home", kind: "wide", cell: (client) => rights(client.rights) },
    { title: "Grants", kind: "number wide", cell: ({ grants }) => count(grants.length) },
    { title: "Tokens", kind: "number", cell: ({ tokens }) => count(tokens) },
    {
      title: "Declared in",
      kind: "wide",
      cell: ({ declared_in }) => (declared_in ? fileMark(declared_in) : muted("–")),
    },
  ];
  return [
    pageHeader({
      title: "Clients",
      about: "The applications that log in to the proxy, with their tokens and grants.",
      actions: mayChange("admin") && button("New client", () => attempt(createClient), { kind: "primary" }),
    }),
    pagedTable({
      noun: "clients",
      path: ["clients"],
      columns,
      whenEmpty: () => empty("No clients yet", "An admin can create one, or declare it in the policy file."),
    }),
  ];
}
