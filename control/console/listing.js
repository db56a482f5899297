// The setting that says which namespaces, besides its home, a client's listing may show.

import { get, put, remove } from "./api.js";
import { ask, attempt } from "./dialog.js";
import { h } from "./dom.js";
import { input, namespaceIds, suggesting } from "./fields.js";
import { changeListing } from "./listing-offer.js";
import { region } from "./region.js";
import { mayChangeListing } from "./session.js";
import { table } from "./table.js";
import { button, card, empty, facts, namespaceLink, pageHeader, row, section } from "./widgets.js";

async function addEntry() {
  const ids = await namespaceIds();
  const choices = [...new Set(ids.flatMap((id) => [`${id.split("/")[0]}/*`, id]))];
  ask({
    title: "Add to the listing",
    verb: "Add",
    body: suggesting("Namespace", input("entry", { required: true }), choices, "As tenant/namespace, or tenant/*."),
    async submit(values) {
      await changeListing((namespaces) => [...namespaces, values.text("entry")]);
      return { say: `Added ${values.text("entry")} to the listing.` };
    },
  });
}

/** @param {string} entry */
function removeEntry(entry) {
  ask({
    title: `Remove ${entry} from the listing?`,
    verb: "Remove",
    danger: true,
    body: h(
      "p",
      {},
      "Clients from other namespaces can still use its topics by name, but their pattern subscriptions stop matching them.",
    ),
    async submit() {
      await changeListing((namespaces) => namespaces.filter((other) => other !== entry));
      return { say: `Removed ${entry} from the listing.` };
    },
  });
}

/** @param {boolean} granted */
function setGranted(granted) {
  ask({
    title: granted ? "List every namespace in which a client has a right?" : "List only the named namespaces?",
    verb: granted ? "Turn on" : "Turn off",
    danger: !granted,
    body: h(
      "p",
      {},
      `Pattern subscriptions ${granted ? "start" : "stop"} matching granted topics in namespaces that are not named here.`,
    ),
    async submit() {
      await put(["listing"], { namespaces: (await get(["listing"])).namespaces, granted });
      return { say: "Saved the listing." };
    },
  });
}

function reset() {
  ask({
    title: "Reset the listing?",
    verb: "Reset",
    danger: true,
    body: h("p", {}, "All live changes to it are lost, and the policy file's [listing] applies again."),
    async submit() {
      await remove(["listing"]);
      return { say: "The listing is the policy file's again." };
    },
  });
}

/** @param {Listing} listing */
function render({ namespaces, granted, live }) {
  const editable = mayChangeListing();
  const entries = table(
    "Listed namespaces",
    [
      { title: "Namespace", cell: (entry) => (entry.endsWith("*") ? entry : namespaceLink(entry)) },
      editable && {
        title: "Actions",
        kind: "end",
        cell: (entry) => button("Remove", () => removeEntry(entry), { kind: "small", label: `Remove ${entry}` }),
      },
    ],
    namespaces,
  );
  const toggle = editable && button(granted ? "Turn off" : "Turn on", () => setGranted(!granted), { kind: "small" });
  const source = live ? "A live change, in place of the policy file's" : "The policy file";
  return [
    section(
      { title: "Listed namespaces", actions: editable && button("Add namespace", () => attempt(addEntry)) },
      namespaces.length
        ? entries
        : empty(
            "No namespace is named",
            "Add one to let clients from elsewhere see the topics that they were granted there.",
          ),
    ),
    section(
      { title: "Settings" },
      card(
        facts([
          ["List all that are granted", row(granted ? "On" : "Off", toggle)],
          ["Set by", row(source, editable && live && button("Reset", reset, { kind: "small" }))],
        ]),
      ),
    ),
  ];
}

export const listingPage = () => [
  pageHeader({
    title: "Listing",
    about:
      "A client that lists topics sees those on which it has a right, at home and in these namespaces. The listing never gives or limits access.",
  }),
  region(() => get(["listing"]), render),
];
