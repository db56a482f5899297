// One client: its settings, grants and tokens.

import { difference, get, getAll, patch, remove } from "./api.js";
import { ask, attempt } from "./dialog.js";
import { h } from "./dom.js";
import { field, folded, input, namespaceIds, select, suggesting, textArea } from "./fields.js";
import { actionSwitches, grantSection } from "./grants.js";
import { quotaFields, quotaIn } from "./limit-fields.js";
import { region } from "./region.js";
import { limitSection, restrictionNotices } from "./restrictions.js";
import { mayChange, maySee, operator } from "./session.js";
import { tokenSection } from "./tokens.js";
import { button, card, codes, facts, fileNotice, link, namespaceLink, pageHeader, rights, section } from "./widgets.js";

/** @type {[string, string][]} */
const NAMES = [
  ["local", "Its own, without the prefix"],
  ["cluster", "The cluster's, with the prefix"],
];

/** @param {KafkaClient} client */
async function editClient({ login, home, names, aliases, quota }) {
  ask({
    title: `Edit ${login}`,
    verb: "Save",
    body: [
      suggesting(
        "Home",
        input("home", { value: home }),
        await namespaceIds(),
        "In a new home, its short names and groups mean other topics and offsets.",
      ),
      field("Topic names", select("names", NAMES, names)),
      !operator.tenant &&
        field(
          "Other logins",
          textArea("aliases", aliases.join("\n")),
          "One a line: an old user name, a certificate's name, an email claim.",
        ),
      !operator.tenant && folded("Quotas", Object.keys(quota).length > 0, quotaFields("client", quota, "No limit")),
    ],
    async submit(values) {
      const edited = {
        home: values.text("home") || null,
        names: values.text("names"),
        aliases: operator.tenant || values.exact("aliases") === aliases.join("\n") ? aliases : values.lines("aliases"),
        quota: operator.tenant ? quota : quotaIn(values, "client", quota),
      };
      const changes = difference({ home, names, aliases, quota }, edited);
      if (!Object.keys(changes).length) return { say: "Nothing was changed." };
      await patch(["clients", login], changes);
      return { say: `Saved ${login}.` };
    },
  });
}

/** @param {string} login */
function deleteClient(login) {
  ask({
    title: `Delete ${login}?`,
    verb: "Delete client",
    danger: true,
    body: h("p", {}, "Its tokens and grants go with it, and its connections are closed. Topics and groups stay."),
    async submit() {
      await remove(["clients", login]);
      return { say: `Deleted ${login}.`, go: ["clients"] };
    },
  });
}

/** @param {[KafkaClient, Token[]]} data */
function render([client, tokens]) {
  const { login, home, declared_in } = client;
  const extendable = mayChange("admin") && maySee(home);
  const editable = extendable && !declared_in;
  const switches = actionSwitches({
    login,
    target: home,
    read: async () => (await get(["clients", login])).rights,
    write: (actions) => patch(["clients", login], { rights: actions }),
    shown: client.rights,
  });
  return [
    pageHeader({
      title: login,
      trail: [link("Clients", ["clients"])],
      about: [
        link("Explain", ["explain"], { login }),
        " what a name means to it, or see its ",
        link("refusals", ["refusals"], { q: login }),
        ".",
      ],
      actions: editable && [
        button("Edit", () => attempt(() => editClient(client))),
        button("Delete", () => deleteClient(login), { kind: "danger" }),
      ],
    }),
    restrictionNotices(client.restrictions),
    section(
      { title: "Settings" },
      fileNotice(declared_in, extendable && "You can still add grants and tokens here."),
      card(
        facts([
          ["Home", namespaceLink(home)],
          ["Rights at home", editable ? switches : rights(client.rights)],
          ["Topic names", new Map(NAMES).get(client.names)],
          ["Other logins", codes(client.aliases)],
        ]),
      ),
    ),
    grantSection(client, extendable),
    tokenSection(login, tokens, extendable),
    limitSection(login, "client", client),
  ];
}

/** @param {string} login */
export async function clientPage(login) {
  const load = () => Promise.all([get(["clients", login]), getAll(["clients", login, "tokens"])]);
  return region(load, render, { initial: await load() });
}
