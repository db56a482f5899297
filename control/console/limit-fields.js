// Quotas and bounds in forms.

import { field, input, sideBySide, textArea } from "./fields.js";
import { exactBytes } from "./format.js";

/** @import {Values} from "./fields.js" */

/** @type {Scope[]} */
const SCOPES = ["client", "namespace", "tenant"];

/** @type {{key: string, title: string, narrowest: Scope, size?: boolean}[]} */
export const QUOTA_KEYS = [
  { key: "produce_bytes_per_second", title: "Produce (bytes/s)", narrowest: "client", size: true },
  { key: "fetch_bytes_per_second", title: "Fetch (bytes/s)", narrowest: "client", size: true },
  { key: "requests_per_second", title: "Requests a second", narrowest: "client" },
  { key: "connections", title: "Connections", narrowest: "client" },
  { key: "partition_changes_per_minute", title: "Partition changes a minute", narrowest: "client" },
  { key: "producer_ids_per_minute", title: "Producer ids a minute", narrowest: "client" },
  { key: "topics", title: "Topics", narrowest: "namespace" },
  { key: "partitions", title: "Partitions", narrowest: "namespace" },
  { key: "groups", title: "Groups", narrowest: "namespace" },
  { key: "stored_bytes", title: "Stored bytes", narrowest: "namespace", size: true },
  { key: "namespaces", title: "Namespaces", narrowest: "tenant" },
  { key: "clients", title: "Clients", narrowest: "tenant" },
];

/** @param {Scope} scope */
const keysOf = (scope) => QUOTA_KEYS.filter(({ narrowest }) => SCOPES.indexOf(narrowest) <= SCOPES.indexOf(scope));

/** @type {(value: number | string | undefined, size?: boolean) => string} */
export const written = (value, size) => (size && typeof value === "number" ? exactBytes(value) : String(value ?? ""));

/**
 * @param {Scope} scope
 * @param {Quota} quota
 * @param {string} placeholder what an empty field means
 */
export function quotaFields(scope, quota, placeholder) {
  const fields = keysOf(scope).map(({ key, title, size }) =>
    field(title, input(key, { value: written(quota[key], size), placeholder }), size && "Such as 10 MB or 1 GiB."),
  );
  return fields.map((one, index) => index % 2 === 0 && sideBySide(one, fields[index + 1]));
}

/**
 * The proxy reads the units, and names what is wrong with them.
 * @param {Values} values
 * @param {Scope} scope
 * @param {Quota} before
 * @returns {Quota}
 */
export const quotaIn = (values, scope, before) =>
  Object.fromEntries(
    keysOf(scope).map(({ key, size }) => {
      const text = values.text(key);
      if (text === written(before[key], size)) return [key, before[key]];
      return [key, /^-?\d+$/.test(text) ? Number(text) : text || undefined];
    }),
  );

/** @param {Bounds} bounds */
export const boundsField = (bounds) =>
  field(
    "Bounds on topic settings",
    textArea("bounds", Object.keys(bounds).length ? JSON.stringify(bounds, null, 2) : ""),
    'JSON, such as {"retention.bytes": {"max": "10 GB", "default": "1 GB"}}',
  );

/** @param {Values} values */
export function boundsIn(values) {
  try {
    return JSON.parse(values.text("bounds") || "{}");
  } catch {
    throw new Error("The bounds on topic settings are not valid JSON.");
  }
}
