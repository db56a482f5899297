// The form that takes an operator's token.

import { ApiError, token } from "./api.js";
import { h, show } from "./dom.js";
import { field, form, input } from "./fields.js";
import { failure } from "./region.js";
import { brand } from "./sidebar.js";
import { code } from "./widgets.js";

/**
 * @param {() => Promise<void>} enter fails if the token is refused
 * @param {string} [reason] why the operator is here again
 */
export function loginPage(enter, reason) {
  document.title = "Log in · Tenantry";
  const trouble = h("div", { class: "stack" }, reason && failure(reason));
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

  const hint = ["The token of an ", code("[[operator]]"), " in the policy file. This tab keeps it until you close it."];
  return h(
    "main",
    { class: "login" },
    brand(),
    form(
      { class: "card padded stack tight" },
      logIn,
      h("h1", {}, "Log in"),
      field("Operator token", secret, hint),
      trouble,
      h("button", { class: "primary" }, "Log in"),
    ),
  );
}
