// Asking before a change, making it, and saying how it went.

import { h, show } from "./dom.js";
import { field, form, input, newId } from "./fields.js";
import { sentence, visible } from "./format.js";
import { failure, reloadPage } from "./region.js";
import { go } from "./routes.js";
import { button } from "./widgets.js";

/** @import {Child} from "./dom.js" */
/** @import {Values} from "./fields.js" */

/**
 * What to do after a change: a line to say, a page to go to instead of reloading this one, and a further step.
 * After a preview there is only the question that follows.
 * @typedef {{say?: string, warn?: boolean, go?: string[], next?: () => unknown, question?: () => void}} Outcome
 */

const TOAST_MS = 6000;
let toastTimer = 0;

/**
 * A warning stays until it is dismissed.
 * @param {string} text
 */
export function toast(text, warn = false) {
  const place = /** @type {HTMLElement} */ (document.getElementById("toast"));
  clearTimeout(toastTimer);
  const dismiss = warn && button("Dismiss", () => show(place), { kind: "small" });
  show(place, h("div", { class: warn ? "warn" : "good" }, h("span", {}, visible(text)), dismiss));
  if (!warn) toastTimer = setTimeout(() => show(place), TOAST_MS);
}

/** @param {Outcome} outcome */
async function finish(outcome) {
  if (outcome.say) toast(outcome.say, outcome.warn);
  outcome.next?.();
  if (outcome.go) return go(outcome.go);
  await reloadPage();
  // The control that had the focus may have gone with the thing that it deleted.
  if (document.activeElement === document.body) document.querySelector("h1")?.focus();
}

/**
 * Runs a step that has no dialog to show its failure in.
 * @param {() => Promise<Outcome | void>} step
 */
export async function attempt(step) {
  try {
    const outcome = await step();
    if (outcome) await finish(outcome);
  } catch (error) {
    toast(sentence(error), true);
  }
}

/**
 * @param {string} title
 * @param {Child} content
 */
function open(title, content) {
  const heading = h("h2", { id: newId() }, visible(title));
  const dialog = h("dialog", { "aria-labelledby": heading.id }, heading, content);
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * @param {string} title
 * @param {Child[]} body
 */
export function tell(title, ...body) {
  const done = button("Done", () => dialog.close("done"), { kind: "primary" });
  const dialog = open(title, [h("div", { class: "body stack tight" }, body), h("footer", {}, done)]);
  return dialog;
}

/**
 * For what cannot be shown again, so only its button closes it.
 * @param {string} title
 * @param {Child[]} body
 */
export function tellOnce(title, ...body) {
  const dialog = tell(title, body);
  dialog.oncancel = (event) => event.preventDefault();
  // A browser lets a second Escape through.
  dialog.onclose = () => (dialog.returnValue === "done" ? dialog.remove() : dialog.isConnected && dialog.showModal());
}

/**
 * A form in a dialog. If `submit` fails, the dialog stays, with the reason and all that was typed.
 * @param {object} question
 * @param {string} question.title
 * @param {Child} question.body
 * @param {string} question.verb
 * @param {boolean} [question.danger] starts on Cancel, so that a stray Enter does no harm
 * @param {string} [question.typed] a name that must be typed first, for a step that loses data
 * @param {(values: Values) => Promise<Outcome>} question.submit
 */
export function ask({ title, body, verb, danger = false, typed, submit }) {
  const trouble = h("div", { class: "trouble" });
  const cancel = button("Cancel", () => dialog.close());
  const confirm = h("button", { class: danger ? "danger filled" : "primary" }, verb);
  cancel.autofocus = danger && !typed;

  /** @param {Values} values */
  async function run(values) {
    if (confirm.ariaDisabled) return;
    confirm.ariaDisabled = "true";
    show(confirm, "Working…");
    // The proxy finishes what it has been sent, so the button must not promise otherwise.
    show(cancel, "Close");
    show(trouble, h("small", {}, "This has been sent, and cannot be cancelled. If you close this, the result will still show."));
    try {
      if (typed && values.text("typed") !== typed) throw new Error(`Type ${typed} exactly, or cancel.`);
      const outcome = await submit(values);
      const isAwaited = dialog.open;
      dialog.close();
      if (!outcome.question) await finish(isAwaited ? outcome : { ...outcome, go: undefined });
      else if (isAwaited) outcome.question();
    } catch (error) {
      if (dialog.open) show(trouble, failure(error));
      else toast(sentence(error), true);
    }
    confirm.ariaDisabled = null;
    show(confirm, verb);
    show(cancel, "Cancel");
  }

  const proof = typed && field(`Type ${typed} to confirm`, input("typed", { required: true, autofocus: true }));
  const dialog = open(
    title,
    form({}, run, h("div", { class: "body stack tight" }, body, proof), trouble, h("footer", {}, cancel, confirm)),
  );
}
