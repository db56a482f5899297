// The offer, on creating a namespace or its first topic, to add the namespace to the listing.

import { get, put } from "./api.js";
import { h } from "./dom.js";
import { checkbox } from "./fields.js";
import { sentence } from "./format.js";
import { mayChangeListing } from "./session.js";

/** @import {Outcome} from "./dialog.js" */

/** @param {string} what */
export function listingOffer(what) {
  const effect = "Clients from other namespaces then see the topics here on which they have a right.";
  return h(
    "div",
    { class: "field" },
    mayChangeListing()
      ? [checkbox("list", `Add ${what} to the listing`, true), h("small", { class: "indent" }, effect)]
      : h("small", {}, `An admin of all tenants can add ${what} to the listing. ${effect}`),
  );
}

/**
 * Reads the listing afresh first, so that an old page does not undo somebody else's change.
 * @param {(namespaces: string[]) => string[]} change
 */
export async function changeListing(change) {
  /** @type {Listing} */
  const { namespaces } = await get(["listing"]);
  await put(["listing"], { namespaces: [...new Set(change(namespaces))] });
}

/**
 * The creation has succeeded by now, so a failure here is a warning.
 * @param {import("./fields.js").Values} values
 * @param {Namespace} namespace
 * @param {Outcome} outcome
 * @returns {Promise<Outcome>}
 */
export async function listIfTicked(values, { id, listed }, outcome) {
  if (!values.ticked("list") || listed) return outcome;
  try {
    await changeListing((namespaces) => [...namespaces, id]);
    return { ...outcome, say: `${outcome.say} Added ${id} to the listing.` };
  } catch (error) {
    return { ...outcome, warn: true, say: `${outcome.say} But ${id} was not added to the listing. ${sentence(error)}` };
  }
}
