// A client's tokens: issuing one, showing it once, and revoking it.

import { post, remove } from "./api.js";
import { connectionSettings } from "./connection.js";
import { copyButton } from "./copy.js";
import { ask, tellOnce } from "./dialog.js";
import { h } from "./dom.js";
import { field, input } from "./fields.js";
import { dateTime, visible } from "./format.js";
import { table } from "./table.js";
import { badge, button, code, empty, fileMark, muted, notice, row, section } from "./widgets.js";

/**
 * A token, with a button that copies it.
 * @param {string} token
 * @param {import("./dom.js").Child} hint
 */
export function tokenField(token, hint) {
  const secret = input("token", { readonly: true, value: token, class: "mono", onfocus: () => secret.select() });
  const copy = copyButton(
    () => token,
    () => secret.focus(),
  );
  return [field("Token", secret, hint), copy];
}

/**
 * @param {string} login
 * @param {{id: string, token: string, connections: Connection[]}} issued
 */
function showOnce(login, { id, token, connections }) {
  tellOnce(
    `Token for ${login}`,
    notice("warn", "Copy it now.", "It is not stored, and cannot be shown again."),
    tokenField(token, ["Its id is ", code(id), ". It is the SASL password of ", code(login), ", for PLAIN or SCRAM."]),
    connectionSettings(connections, token),
  );
}

/**
 * @param {string} login
 * @param {{expires?: string, label?: string}} keys
 */
export async function requestToken(login, keys = {}) {
  const issued = await post(["clients", login, "tokens"], keys);
  return { next: () => showOnce(login, issued) };
}

/** @param {string} login */
function issueToken(login) {
  ask({
    title: `New token for ${login}`,
    verb: "Issue",
    body: [
      field("Label", input("label", { maxlength: 200 }), "What it is for, such as the deployment that holds it."),
      field(
        "Expires",
        input("expires", { type: "date" }),
        "At 00:00 UTC on that day. Leave it empty for never. Its other tokens stay good.",
      ),
    ],
    submit: (values) =>
      requestToken(login, { expires: values.text("expires") || undefined, label: values.text("label") || undefined }),
  });
}

/**
 * @param {string} login
 * @param {string} id
 */
function revokeToken(login, id) {
  ask({
    title: `Revoke token ${id}?`,
    verb: "Revoke",
    danger: true,
    body: h("p", {}, `Applications that log in as ${login} with it are shut out at once. This cannot be undone.`),
    async submit() {
      await remove(["clients", login, "tokens", id]);
      return { say: `Revoked token ${id}.` };
    },
  });
}

/**
 * @param {string} login
 * @param {Token[]} tokens
 * @param {boolean} mayEdit
 */
export function tokenSection(login, tokens, mayEdit) {
  /** @type {import("./table.js").Column<Token>[]} */
  const columns = [
    { title: "Id", cell: ({ id }) => code(id) },
    { title: "Label", cell: ({ label }) => (label ? visible(label) : muted("–")) },
    { title: "Issued", kind: "wide", cell: ({ issued }) => (issued ? dateTime(issued) : muted("Not recorded")) },
    { title: "Last used", cell: ({ last_used }) => (last_used ? dateTime(last_used) : muted("No use recorded")) },
    {
      title: "Expires",
      cell: ({ expires }) =>
        expires ? row(dateTime(expires), Date.parse(expires) <= Date.now() && badge("expired", "bad")) : muted("Never"),
    },
    {
      title: "Actions",
      kind: "end",
      cell: ({ id, declared_in }) =>
        declared_in
          ? fileMark(declared_in)
          : mayEdit && button("Revoke", () => revokeToken(login, id), { kind: "small", label: `Revoke token ${id}` }),
    },
  ];
  return section(
    { title: "Tokens", about: "Use through another replica may show up to 15 minutes late", actions: mayEdit && button("New token", () => issueToken(login)) },
    tokens.length
      ? table("Tokens", columns, tokens)
      : empty("No tokens", "Until an admin issues one, it can log in only by certificate or JWT."),
  );
}
