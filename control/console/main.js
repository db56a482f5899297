// Starts the console, and shows the page that the address names.

import { aclsPage } from "./acls.js";
import { ApiError, token } from "./api.js";
import { clientPage } from "./client.js";
import { clientsPage } from "./clients.js";
import { clustersPage } from "./clusters.js";
import { toast } from "./dialog.js";
import { h, show } from "./dom.js";
import { explainPage } from "./explain.js";
import { groupPage } from "./group.js";
import { groupsPage } from "./groups.js";
import { limitsPage } from "./limits.js";
import { listingPage } from "./listing.js";
import { loginPage } from "./login.js";
import { namespacePage } from "./namespace.js";
import { namespacesPage } from "./namespaces.js";
import { ontologiesPage } from "./ontologies.js";
import { policyPage } from "./policy.js";
import { quotasPage } from "./quotas.js";
import { refusalsPage } from "./refusals.js";
import { failure, loading } from "./region.js";
import { here } from "./routes.js";
import { identify, operator } from "./session.js";
import { applyTheme, markSection, sidebar } from "./sidebar.js";
import { finishSignIn } from "./sign-in.js";
import { tenantPage, tenantsPage } from "./tenants.js";
import { topPage } from "./top.js";
import { topicPage } from "./topic.js";
import { topicsPage } from "./topics.js";
import { usagePage } from "./usage.js";
import { empty, link, pageHeader } from "./widgets.js";

/** @import {Child} from "./dom.js" */

/** @type {Record<string, (parts: string[]) => Child | Promise<Child>>} by first part and number of further parts */
const PAGES = {
  "namespaces 0": namespacesPage,
  "namespaces 2": ([tenant, name]) => namespacePage(`${tenant}/${name}`),
  "topics 0": topicsPage,
  "topics 3": ([tenant, namespace, name]) => topicPage(`${tenant}/${namespace}`, name, ""),
  "topics 4": ([tenant, namespace, name, tab]) => topicPage(`${tenant}/${namespace}`, name, tab),
  "groups 0": groupsPage,
  "groups 3": ([tenant, namespace, name]) => groupPage(`${tenant}/${namespace}`, name),
  "ontologies 0": ontologiesPage,
  "clients 0": clientsPage,
  "clients 1": ([login]) => clientPage(login),
  "acls 0": aclsPage,
  "listing 0": listingPage,
  "tenants 0": tenantsPage,
  "tenants 1": ([name]) => tenantPage(name),
  "limits 0": limitsPage,
  "quotas 0": quotasPage,
  "top 0": topPage,
  "usage 0": usagePage,
  "clusters 0": clustersPage,
  "policy 0": policyPage,
  "refusals 0": refusalsPage,
  "explain 0": explainPage,
};

const ROLE_CHECK_MS = 10_000;
const app = /** @type {HTMLElement} */ (document.getElementById("app"));
const main = h("main", { class: "stack", tabindex: -1 });
let visits = 0;

const notFound = () => [
  pageHeader({ title: "No such page" }),
  empty("Nothing has this address", "Check the link, or start from ", link("Namespaces", ["namespaces"]), "."),
];

async function showPage() {
  if (!main.isConnected) return;
  const visit = ++visits;
  const [first, ...parts] = here().path ?? ["?"];
  const section = first || "namespaces";
  const tab = document.activeElement?.getAttribute("data-tab");
  markSection(section);
  show(main, loading());
  let content;
  try {
    content = await (PAGES[`${section} ${parts.length}`] ?? notFound)(parts);
  } catch (error) {
    content = [pageHeader({ title: parts.join("/") || section }), failure(error, showPage)];
  }
  if (visit !== visits) return;
  show(main, content);
  document.title = `${main.querySelector("h1")?.textContent} · Tenantry`;
  scrollTo(0, 0);
  // Moving the focus is what tells a screen reader that the page has changed.
  const start = main.querySelector(tab ? `[data-tab="${CSS.escape(tab)}"]` : "h1") ?? main;
  if (start instanceof HTMLElement && !document.querySelector("dialog[open]")) start.focus({ preventScroll: true });
}

/** @param {unknown} [reason] */
function logOut(reason) {
  token.forget();
  visits++;
  show(main);
  for (const dialog of document.querySelectorAll("dialog")) dialog.remove();
  show(app, loginPage(enter, reason));
  app.querySelector("input")?.focus();
}

async function showShell() {
  const skip = h("button", { class: "skip", onclick: () => main.focus() }, "Skip to the page");
  show(app, h("div", { class: "shell" }, skip, sidebar(() => logOut()), main));
  await showPage();
}

async function enter() {
  await identify();
  await showShell();
}

/** A reload or a renewed token can change the role at any time. */
async function followRole() {
  if (!main.isConnected || document.hidden) return;
  const role = operator.role;
  // A failure shows where the page itself asks.
  if (!(await identify().catch(() => false)) || !main.isConnected) return;
  if (operator.role !== role) toast(`Your role is now ${operator.role}.`, true);
  await showShell();
}

async function start() {
  try {
    await finishSignIn();
  } catch (error) {
    return logOut(error);
  }
  if (!token.get()) return logOut();
  try {
    await enter();
  } catch (error) {
    if (error instanceof ApiError && error.status === 401) logOut("Your token is no longer accepted.");
    else show(app, h("main", { class: "login" }, failure(error, start)));
  }
}

addEventListener("hashchange", showPage);
for (const event of ["hashchange", "role-in-doubt", "visibilitychange"]) addEventListener(event, followRole);
setInterval(followRole, ROLE_CHECK_MS);
addEventListener("token-refused", () => main.isConnected && logOut("Your token is no longer accepted."));
addEventListener("keydown", (event) => {
  const search = main.querySelector("input[type=search]");
  const busy = document.activeElement?.closest("input, textarea, select, dialog");
  if (event.key !== "/" || event.ctrlKey || event.metaKey || busy || !(search instanceof HTMLElement)) return;
  event.preventDefault();
  search.focus();
});
applyTheme();
void start();
