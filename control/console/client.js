// One client: its settings, grants and tokens.

import { difference, get, getAll, patch, remove } from "./api.js";
import { connectionSettings } from "./connection.js";
import { ask, attempt } from "./dialog.js";
import { h } from "./dom.js";
import { checkbox, field, folded, select, textArea } from "./fields.js";
import { actionSwitches, grantSection } from "./grants.js";
import { homeField } from "./home-field.js";
import { quotaFields, quotaIn } from "./limit-fields.js";
import { region } from "./region.js";
import { limitSection, restrictionNotices } from "./restrictions.js";
import { mayChange, maySee, operator } from "./session.js";
import { tokenSection } from "./tokens.js";
import {
  badge,
  button,
  card,
  codes,
  facts,
  fileNotice,
  link,
  namespaceLink,
  notice,
  pageHeader,
  rights,
  section,
} from "./widgets.js";

/** @type {[string, string][]} */
const NAMES = [
  ["local", "Its own, without the prefix"],
  ["cluster", "The cluster's, with the prefix"],
];

/** @param {KafkaClient} client */
export const roleMarks = ({ admin, observer, made_by_team }) => [
  admin && badge("admin"),
  observer && badge("observer"),
  made_by_team && badge("team's user"),
];

/** @type {(label: string, name: string, ids: string[] | null) => HTMLElement} */
const ownIdsField = (label, name, ids) =>
  field(label, textArea(name, ids?.join("\n")), "One a line, whole or as stem*. Leave it empty for all of its home's.");

/** @param {KafkaClient} client */
async function editClient({ login, home, names, aliases, quota, groups, transactional_ids, admin, observer }) {
  const hint = "In a new home, its short names and groups mean other topics and offsets.";
  const newHome = await homeField({ value: home }, hint);
  ask({
    title: `Edit ${login}`,
    verb: "Save",
    body: [
      newHome.node,
      field("Topic names", select("names", NAMES, names)),
      folded(
        "Within its team",
        admin || observer || Boolean(groups ?? transactional_ids),
        ownIdsField("Only these groups", "groups", groups),
        ownIdsField("Only these transactional ids", "transactional_ids", transactional_ids),
        checkbox("admin", "It manages its home's users, ACLs and quotas", admin),
        !operator.tenant && checkbox("observer", "It only describes, but every team's topics and groups", observer),
      ),
      !operator.tenant &&
        field(
          "Other logins",
          textArea("aliases", aliases.join("\n")),
          "One a line: an old user name, a certificate's name, an email claim.",
        ),
      !operator.tenant && folded("Quotas", Object.keys(quota).length > 0, quotaFields("client", quota, "No limit")),
    ],
    async submit(values) {
      // An empty list allows none, and must not become "all" by being left alone.
      const idsIn = (/** @type {string} */ name, /** @type {string[] | null} */ before) =>
        values.lines(name).length ? values.lines(name) : before?.length ? null : before;
      const edited = {
        home: newHome.read(values) || null,
        names: values.text("names"),
        aliases: operator.tenant || values.exact("aliases") === aliases.join("\n") ? aliases : values.lines("aliases"),
        quota: operator.tenant ? quota : quotaIn(values, "client", quota),
        groups: idsIn("groups", groups),
        transactional_ids: idsIn("transactional_ids", transactional_ids),
        admin: values.ticked("admin"),
        observer: values.ticked("observer"),
      };
      const changes = difference({ home, names, aliases, quota, groups, transactional_ids, admin, observer }, edited);
      if (changes.observer) Object.assign(changes, { rights: null, names: null });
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
  const { login, home, declared_in, made_by_team } = client;
  const deletable = mayChange("admin") && maySee(home) && !(client.observer && operator.tenant);
  const extendable = deletable && !made_by_team;
  const editable = extendable && !declared_in;
  const switches = actionSwitches({
    login,
    target: home,
    source: "home",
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
      actions: [
        editable && button("Edit", () => attempt(() => editClient(client))),
        deletable && !declared_in && button("Delete", () => deleteClient(login), { kind: "danger" }),
      ],
    }),
    restrictionNotices(client.restrictions),
    section(
      { title: "Settings" },
      fileNotice(declared_in, extendable && "You can still add grants and tokens here."),
      made_by_team &&
        notice("plain", "Its team made this user.", [
          "The team's admins set its password and its ",
          link("ACLs", ["acls"], { namespace: home }),
          " with Kafka's own tools.",
        ]),
      card(
        facts([
          ["Home", namespaceLink(home)],
          ["Rights at home", editable && !client.observer ? switches : rights(client.rights)],
          ["Topic names", new Map(NAMES).get(client.names)],
          ["Other logins", codes(client.aliases)],
          client.groups !== null && ["Only these groups", codes(client.groups)],
          client.transactional_ids !== null && ["Only these transactional ids", codes(client.transactional_ids)],
          (client.admin || client.observer) && ["Role", roleMarks(client)],
        ]),
      ),
    ),
    !made_by_team && [grantSection(client, extendable && !client.observer), tokenSection(login, tokens, extendable)],
    limitSection(login, "client", client),
  ];
}

/** @param {string} login */
export async function clientPage(login) {
  const load = () => Promise.all([get(["clients", login]), getAll(["clients", login, "tokens"])]);
  const [initial, { connections }] = await Promise.all([load(), get(["clients", login, "config"])]);
  return [
    region(load, render, { initial }),
    section({ title: "Connecting" }, h("div", { class: "card padded" }, connectionSettings(connections))),
  ];
}
