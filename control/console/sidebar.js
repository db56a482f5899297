// What stands beside every page: the sections, the clusters' health, the operator and the theme.

import { get, getAll, token } from "./api.js";
import { attempt, tell } from "./dialog.js";
import { h } from "./dom.js";
import { select } from "./fields.js";
import { region } from "./region.js";
import { href } from "./routes.js";
import { operator } from "./session.js";
import { tokenField } from "./tokens.js";
import { badge, button, code, muted, row, status } from "./widgets.js";

const THEME_KEY = "tenantry-theme";
const SECTIONS = [
  { title: "Data", pages: ["Namespaces", "Topics", "Groups", "Ontologies"] },
  { title: "Access", pages: ["Clients", "ACLs", "Listing"] },
  { title: "Capacity", pages: ["Tenants", "Limits", "Quotas", "Top", "Usage"] },
  { title: "Diagnose", pages: ["Refusals", "Explain", "Clusters", "Policy"] },
];

export const brand = () => h("div", { class: "brand" }, h("img", { src: "icon.svg", alt: "" }), "Tenantry");

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(THEME_KEY) ?? "system";
}

function themePicker() {
  const themes = ["system", "light", "dark"];
  const picker = select(
    "theme",
    themes.map((theme) => [theme, theme[0].toUpperCase() + theme.slice(1)]),
    localStorage.getItem(THEME_KEY),
  );
  picker.ariaLabel = "Theme";
  picker.className = "small";
  picker.onchange = () => {
    localStorage.setItem(THEME_KEY, picker.value);
    applyTheme();
  };
  return picker;
}

/** @param {Cluster[] | null} clusters null when the proxy cannot say */
function health(clusters) {
  if (!clusters) return h("div", { class: "cluster" }, status("No answer from the proxy", "bad"));
  return clusters.map(({ name, reachable, brokers, brokers_reachable: up }) =>
    h(
      "div",
      { class: "cluster" },
      status(name, !reachable ? "bad" : up < brokers ? "warn" : "good"),
      muted(reachable ? `${up}/${brokers} brokers` : "unreachable"),
    ),
  );
}

async function showOwnToken() {
  await get(["whoami"]); // which renews one that has expired
  const hint = ["Set ", code("TENANTRY_TOKEN"), " to it. It works until the expiry that your issuer gave it."];
  tell("Your token for commands", tokenField(token.get() ?? "", hint));
}

/** @param {string} section */
export function markSection(section) {
  for (const anchor of document.querySelectorAll(".sections a")) {
    anchor.ariaCurrent = anchor.getAttribute("href") === href([section]) ? "page" : null;
  }
}

/** @param {() => void} logOut */
export function sidebar(logOut) {
  const sections = SECTIONS.map(({ title, pages }) => [
    h("span", { class: "caption" }, title),
    pages.map((page) => h("a", { href: href([page.toLowerCase()]) }, page)),
  ]);
  const scope = [badge(operator.role), operator.tenant && badge(`tenant ${operator.tenant}`)];
  return h(
    "aside",
    { class: "sidebar" },
    h("div", { class: "row", title: `Version ${operator.version}` }, brand()),
    h("nav", { class: "sections", "aria-label": "Sections" }, sections),
    h(
      "div",
      { class: "clusters", role: "group", "aria-label": "Clusters" },
      region(() => getAll(["clusters"]).catch(() => null), health, { seconds: 10 }),
    ),
    h(
      "div",
      { class: "operator" },
      row(h("strong", {}, operator.name), scope),
      !operator.state && h("div", { class: "muted" }, "Read-only: no [state]"),
      token.grant() && button("Token for commands", () => attempt(showOwnToken), { kind: "small" }),
      row(themePicker(), button("Log out", logOut, { kind: "small" })),
    ),
  );
}
