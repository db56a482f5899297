// What a topic's name, or a subject, means to a client.

import { get, within } from "./api.js";
import { h, show } from "./dom.js";
import { field, form, input, select, suggesting } from "./fields.js";
import { sentence } from "./format.js";
import { region } from "./region.js";
import { limitTable, restrictionNotices } from "./restrictions.js";
import { here, remember } from "./routes.js";
import { maySee, operator } from "./session.js";
import { card, code, empty, facts, link, muted, namespaceLink, notice, pageHeader, rights } from "./widgets.js";

/** @param {Explanation} answer */
function render(answer) {
  if ("error" in answer) return notice("bad", ["Refused with ", code(answer.error), "."], sentence(answer.reason));
  if ("subject" in answer)
    return card(
      facts([
        ["Namespace", namespaceLink(answer.namespace)],
        ["Subject", code(answer.subject)],
        ["Name on the registry", code(answer.registry_name)],
        ["Listed as", answer.listed_as === null ? muted("Not listed, but usable by name") : code(answer.listed_as)],
        ["Rights come from", answer.topic ? ["Topic ", code(answer.topic)] : "The namespace as a whole"],
        ["The client may", rights(answer.may)],
      ]),
    );
  const { namespace, topic, cluster_name, listed_as, alias_for, cannot_create } = answer;
  const meaning = card(
    facts([
      alias_for !== undefined && ["Alias for", code(alias_for)],
      ["Namespace", namespaceLink(namespace)],
      ["Topic", maySee(namespace) ? link(topic, within("topics", namespace, topic)) : topic],
      ["Name on the cluster", code(cluster_name)],
      ["Listed as", listed_as === null ? muted("Not listed, but usable by name") : code(listed_as)],
      ["Rights", rights(answer.rights)],
      answer.operations !== undefined && ["Operations", rights(answer.operations)],
      cannot_create !== undefined && ["Cannot be created", sentence(cannot_create)],
    ]),
  );
  return [restrictionNotices(answer.restrictions ?? []), meaning, answer.limits && limitTable(answer.limits)];
}

export async function explainPage() {
  const { query } = here();
  /** @type {List<KafkaClient>} */
  const clients = await get(["clients"], { limit: 1000 });
  const login = input("login", { required: true, value: query.get("login") });
  const name = input("name", { required: true, value: query.get("name") });
  const kind = select(
    "subject",
    [
      ["", "A topic"],
      ["true", "A subject"],
    ],
    query.get("subject") ?? "",
  );
  const answer = h("div", { "aria-live": "polite" });

  function explain() {
    const question = { login: login.value, name: name.value, subject: kind.value };
    remember(question);
    show(
      answer,
      region(() => get(["explain"], question), render),
    );
  }

  if (login.value && name.value) explain();
  else
    show(
      answer,
      empty(
        "Give a login and a name",
        "Write the name as the client does, such as orders or beta.eu.rates. The topic need not exist.",
      ),
    );
  return [
    pageHeader({
      title: "Explain",
      about: "What a topic's name means to a client, and what the client may do with it.",
    }),
    form(
      { class: "card padded query even" },
      explain,
      suggesting(
        "Login",
        login,
        clients.items.map((client) => client.login),
      ),
      field(operator.schemas ? "Name" : "Topic name", name),
      operator.schemas && field("It is", kind),
      h("button", { class: "primary" }, "Explain"),
    ),
    answer,
  ];
}
