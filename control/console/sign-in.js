// Signing in with an OAuth issuer. The proxy makes the calls; this tab keeps the state and the PKCE verifier.

import { get, post, token } from "./api.js";

const PENDING_KEY = "tenantry-sign-in";

/** @typedef {{issuer: string, redirect_uri: string, state: string, verifier: string, hash: string}} Pending */

/** @returns {Promise<string[]>} */
export const signInIssuers = async () => (await get(["sign-in"])).issuers;

/**
 * Leaves for the issuer's page.
 * @param {string} issuer
 * @param {boolean} isOneOfSeveral each then has a redirect URI of its own, so that none can get another's code
 */
export async function beginSignIn(issuer, isOneOfSeveral) {
  const redirect_uri = location.origin + location.pathname + (isOneOfSeveral ? `?from=${encodeURIComponent(issuer)}` : "");
  const { url, state, verifier } = await post(["sign-in", "start"], { issuer, redirect_uri });
  sessionStorage.setItem(PENDING_KEY, JSON.stringify({ issuer, redirect_uri, state, verifier, hash: location.hash }));
  location.assign(url);
}

/** Takes the issuer's answer from the address, if there is one. It throws if that gives no operator's token. */
export async function finishSignIn() {
  const answer = new URLSearchParams(location.search);
  if (!answer.has("state")) return;
  /** @type {Pending | null} */
  const pending = JSON.parse(sessionStorage.getItem(PENDING_KEY) ?? "null");
  sessionStorage.removeItem(PENDING_KEY);
  history.replaceState(null, "", location.pathname + (pending?.hash ?? ""));
  if (pending?.state !== answer.get("state")) throw new Error("This sign-in was not begun in this tab. Try again.");

  const { issuer, redirect_uri, verifier } = pending;
  const sameUri = answer.get("from") === new URL(redirect_uri).searchParams.get("from");
  if (!sameUri || (answer.get("iss") ?? issuer) !== issuer) throw new Error("The answer came from another issuer.");
  const code = answer.get("code");
  if (!code) throw new Error(`The issuer refused: ${answer.get("error_description") ?? answer.get("error")}`);
  token.keep(issuer, await post(["sign-in", "token"], { issuer, code, verifier, redirect_uri }));
}
