// What the proxy has lately refused, and why.

import { h } from "./dom.js";
import { dateTime, sentence, visible } from "./format.js";
import { operator } from "./session.js";
import { pagedTable } from "./table.js";
import { badge, code, empty, link, muted, pageHeader, row } from "./widgets.js";

/** @type {Record<string, string>} */
const FAILURES = { login_failed: "Login failed", connection_failed: "Connection failed" };

/** @param {Refusal} refusal */
function reasonFor({ event, login, api, name, error, reason }) {
  const aboutTopic = event === "refusal" && login && name && /TOPIC/.test(error ?? "");
  return [
    row(
      event in FAILURES ? badge(FAILURES[event], "warn") : api && badge(api),
      name && code(name),
      error && muted(error),
    ),
    h("div", {}, reason && sentence(reason), " ", aboutTopic && link("Explain", ["explain"], { login, name })),
  ];
}

export function refusalsPage() {
  /** @type {import("./table.js").Column<Refusal>[]} */
  const columns = [
    {
      title: "Time",
      kind: "top",
      cell: ({ time }) =>
        dateTime(time)
          .split(" ")
          .reverse()
          .map((part, index) => h("div", { class: index ? "muted wide unbroken" : "unbroken" }, part)),
    },
    {
      title: "Client",
      kind: "top",
      cell: ({ login, address }) => [h("div", {}, login ? visible(login) : muted("Unknown")), muted(address)],
    },
    { title: "What and why", kind: "top long", cell: reasonFor },
  ];
  return [
    pageHeader({
      title: "Refusals",
      about: [
        "The latest requests, logins and connections that this replica refused, newest first.",
        operator.tenant && " A connection that fails before its login is nobody's, and only the platform's operators see it.",
      ],
    }),
    pagedTable({
      noun: "refusals",
      path: ["refusals"],
      columns,
      seconds: 5,
      whenEmpty: () =>
        empty(
          "Nothing has been refused",
          "If a client is failing, it may be on another replica, or not reach the proxy at all.",
        ),
    }),
  ];
}
