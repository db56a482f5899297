// The message browser. It reads only when asked, since every read is audited.

import { get } from "./api.js";
import { h, show } from "./dom.js";
import { field, folded, form, input, numberInput, select, Values } from "./fields.js";
import { bytes, count, counted, dateTime, indented, sentence, visible } from "./format.js";
import { region } from "./region.js";
import { here, remember } from "./routes.js";
import { operator } from "./session.js";
import { badge, code, empty, facts, muted, notice } from "./widgets.js";

const PREVIEW_LENGTH = 200;

/** @type {Record<string, string>} */
const STOPPED_EARLY = {
  time: "The search ran out of time.",
  scan: "The search read as many messages as it may.",
  size: "The reply reached its largest size.",
};

const cutMark = () => badge("cut short", "warn");

/** @param {Bytes | null} content */
function preview(content) {
  if (!content) return muted("null");
  if (!content.data) return muted("empty");
  const start = content.data.slice(0, PREVIEW_LENGTH) + (content.data.length > PREVIEW_LENGTH ? "…" : "");
  return [content.encoding === "base64" && [badge("base64"), " "], code(start)];
}

/**
 * @param {Bytes | null} content
 * @param {(text: string) => string} arrange
 */
function whole(content, arrange = (text) => text) {
  if (!content?.data) return preview(content);
  const { encoding, data, schema_id, decode_error } = content;
  return [
    encoding === "base64" && badge("base64"),
    encoding === "json" && badge(`decoded with schema ${schema_id}`),
    decode_error && notice("warn", `Not decoded with schema ${schema_id}.`, sentence(decode_error)),
    h("pre", {}, encoding === "base64" ? data : visible(arrange(data))),
  ];
}

/** @param {Message} message */
function entry({ partition, offset, time, key, value, value_size, headers, cut = [] }) {
  const ifCut = (/** @type {string} */ part) => cut.includes(part) && notice("warn", "Only its first 64 KiB are shown.");
  const details = h(
    "details",
    { class: "message" },
    h(
      "summary",
      {},
      h("span", { class: "muted" }, time === null || time < 0 ? "No time" : dateTime(time)),
      h("span", {}, muted(`${partition} / `), count(offset)),
      h("span", {}, preview(key)),
      h("span", {}, (cut.length > 0 || headers.some((header) => header.cut)) && [cutMark(), " "], preview(value)),
    ),
  );
  // A value may be a megabyte long, so it is laid out only when it is opened.
  const fill = () =>
    details.append(
      facts([
        ["Key", [ifCut("key"), whole(key)]],
        ...headers.map(
          (header) =>
            /** @type {[import("./dom.js").Child, import("./dom.js").Child]} */ ([
              ["Header ", code(header.name)],
              [header.cut && notice("warn", "Only its first 4 KiB are shown."), whole(header.value)],
            ]),
        ),
        cut.includes("headers") && ["More headers", [cutMark(), " It may have more than these."]],
        [value ? `Value, ${bytes(value_size)}` : "Value", [ifCut("value"), whole(value, indented)]],
      ]),
    );
  details.addEventListener("toggle", fill, { once: true });
  return details;
}

/**
 * @param {Peek} peek
 * @param {boolean} newest
 */
function results({ cluster, messages, scanned, stopped_by, open_transactions }, newest) {
  const early = STOPPED_EARLY[stopped_by ?? ""];
  const inOrder = messages.toSorted((one, other) => one.time - other.time || one.offset - other.offset);
  const headings = ["Time", "Partition / offset", "Key", "Value"].map((text) => h("span", {}, text));
  const more = stopped_by === "limit" && " There may be more: raise the limit, or give a range.";
  return [
    early && notice("warn", early, "Narrow it to a partition, or a range of offsets or times."),
    open_transactions.length > 0 &&
      notice(
        "warn",
        `A transaction is open on partition ${open_transactions.join(", ")}.`,
        "Its messages, and all that came after them, show once it ends.",
      ),
    messages.length
      ? [
          h(
            "div",
            { class: "card messages" },
            h("div", { class: "headings", "aria-hidden": "true" }, headings),
            (newest ? inOrder.reverse() : inOrder).map(entry),
          ),
          h(
            "p",
            { class: "muted", role: "status" },
            `${counted(messages.length, "message")} of ${count(scanned)} read on ${cluster}.`,
            more,
          ),
        ]
      : empty(
          "No messages found",
          scanned
            ? `None of the ${count(scanned)} read matches. Loosen the search.`
            : `The topic, or this range of it, holds no committed message${open_transactions.length ? " yet" : ""}.`,
        ),
  ];
}

/** @param {Values} values */
function query(values) {
  /** @type {(name: string, more: number) => number | undefined} */
  const time = (name, more) => (values.text(name) ? new Date(values.text(name)).getTime() + more : undefined);
  return {
    cluster: values.text("cluster"),
    partition: values.number("partition"),
    from_offset: values.number("from_offset"),
    to_offset: values.number("to_offset"),
    from_time: time("from_time", 0),
    to_time: time("to_time", 999), // the field has whole seconds
    [values.text("match") || "text"]: values.exact("search"),
    newest: values.text("order") === "newest",
    limit: values.number("limit"),
    encoding: values.text("encoding"),
    decode: operator.schemas && values.text("encoding") === "auto" ? true : undefined,
  };
}

/**
 * @param {string[]} topicPath
 * @param {string[]} clusters
 */
export function messageBrowser(topicPath, clusters) {
  const found = h("div", {});

  /** @param {Values} values */
  function read(values) {
    const wanted = query(values);
    show(
      found,
      region(
        () => get([...topicPath, "messages"], wanted),
        (peek) => results(peek, wanted.newest),
      ),
    );
  }

  const linked = here().query;
  const moment = (/** @type {string} */ name) => input(name, { type: "datetime-local", step: 1 });
  const search = form(
    { class: "card padded stack tight" },
    (values) => {
      remember(Object.fromEntries([...values.data.keys()].map((name) => [name, values.exact(name)])));
      read(values);
    },
    h(
      "div",
      { class: "query" },
      field("Find", input("search", { type: "search", placeholder: "Any message" })),
      field(
        "As",
        select("match", [
          ["text", "Plain text"],
          ["pattern", "RE2 pattern"],
        ]),
      ),
      clusters.length > 1 && field("Cluster", select("cluster", clusters)),
      field("Partition", numberInput("partition", { placeholder: "All" })),
      field(
        "Start with",
        select("order", [
          ["newest", "Newest"],
          ["oldest", "Oldest"],
        ]),
      ),
      h("button", { class: "primary" }, "Read"),
    ),
    folded(
      "Range, limit and encoding",
      [...linked.keys()].some((name) => /^(from|to)_/.test(name)),
      h(
        "div",
        { class: "query even" },
        field("From offset", numberInput("from_offset")),
        field("To offset", numberInput("to_offset")),
        field("From time", moment("from_time")),
        field("To time", moment("to_time")),
        field("Limit", numberInput("limit", { min: 1, max: 500, value: 20 })),
        field(
          "Encoding",
          select("encoding", [
            ["auto", operator.schemas ? "Automatic, by schema" : "Automatic"],
            ["utf8", "UTF-8"],
            ["base64", "Base64"],
          ]),
        ),
      ),
    ),
  );
  for (const [name, value] of linked) {
    const control = search.elements.namedItem(name);
    if (control instanceof HTMLInputElement || control instanceof HTMLSelectElement) control.value = value;
  }
  read(new Values(search));
  return [search, found];
}
