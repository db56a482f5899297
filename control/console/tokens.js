// A client's tokens: issuing one, showing it once, and revoking it.

import { post, remove } from "./api.js";
import { ask, tell } from "./dialog.js";
import { h, show } from "./dom.js";
import { field, input } from "./fields.js";
import { dateTime } from "./format.js";
import { table } from "./table.js";
import { badge, button, code, empty, fileMark, muted, notice, row, section } from "./widgets.js";

/**
 * A token, with a button that copies it.
 * @param {string} token
 * @param {import("./dom.js").Child} hint
 */
export function tokenField(token, hint) {
  const secret = input("token", { readonly: true, value: token, class: "mono", onfocus: () => secret.select() });
  const result = h("span", { class: "muted", role: "status" });
  async function copy() {
    try {
      await navigator.clipboard.writeText(token);
      show(result, "Copied.");
    } catch {
      // A page has no clipboard unless it came over TLS or from loopback.
      secret.focus();
      show(result, "It is selected. Copy it with the keyboard.");
    }
  }
  return [field("Token", secret, hint), row(button("Copy", copy), result)];
}

/**
 * @param {string} login
 * @param {string} token
 */
function showOnce(login, token) {
  tell(
    `Token for ${login}`,
    notice("warn", "Copy it now.", "It is not stored, and cannot be shown again."),
    tokenField(token, ["The SASL password, for PLAIN or SCRAM. The user name is ", code(login), "."]),
  );
}

/**
 * @param {string} login
 * @param {string} [expires]
 */
export async function requestToken(login, expires) {
  const { token } = await post(["clients", login, "tokens"], { expires });
  return { next: () => showOnce(login, token) };
}

/** @param {string} login */
function issueToken(login) {
  ask({
    title: `New token for ${login}`,
    verb: "Issue",
    body: field(
      "Expires",
      input("expires", { type: "date" }),
      "At 00:00 UTC on that day. Leave it empty for never. Its other tokens stay good.",
    ),
    submit: (values) => requestToken(login, values.text("expires") || undefined),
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
    { title: "Tokens", actions: mayEdit && button("New token", () => issueToken(login)) },
    tokens.length
      ? table("Tokens", columns, tokens)
      : empty("No tokens", "Until an admin issues one, it can log in only by certificate or JWT."),
  );
}
