// The form that takes an operator's token, or sends the operator to an issuer.

import { ApiError, token } from "./api.js";
import { h, show } from "./dom.js";
import { field, form, input } from "./fields.js";
import { failure } from "./region.js";
import { brand } from "./sidebar.js";
import { beginSignIn, signInIssuers } from "./sign-in.js";
import { button, code } from "./widgets.js";

/**
 * @param {() => Promise<void>} enter fails if the token is refused
 * @param {unknown} [reason] why the operator is here again
 */
export function loginPage(enter, reason) {
  document.title = "Log in · Tenantry";
  const trouble = h("div", { class: "stack" }, reason !== undefined && failure(reason));
  const secret = input("token", { type: "password", required: true, autocomplete: "current-password" });

  async function logIn() {
    token.set(secret.value.trim());
    try {
      await enter();
    } catch (error) {
      token.forget();
      const wrong = error instanceof ApiError && error.status === 401;
      show(trouble, failure(wrong ? "No operator has this token. A Kafka client's token does not work here." : error));
      secret.select();
    }
  }

  const issuers = h("div", { class: "issuers stack tight" });
  /** @param {string[]} names */
  function offer(names) {
    const go = (/** @type {string} */ name) =>
      beginSignIn(name, names.length > 1).catch((error) => show(trouble, failure(error)));
    show(
      issuers,
      names.map((name) => button(`Sign in with ${name.replace(/^https?:\/\//, "")}`, () => go(name))),
    );
  }
  signInIssuers().then(offer, () => offer([]));

  const hint = ["The token of an ", code("[[operator]]"), " in the policy file. This tab keeps it until you close it."];
  return h(
    "main",
    { class: "login" },
    brand(),
    form(
      { class: "card padded stack tight" },
      logIn,
      h("h1", {}, "Log in"),
      issuers,
      field("Operator token", secret, hint),
      trouble,
      h("button", { class: "primary" }, "Log in"),
    ),
  );
}
