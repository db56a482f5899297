// Calls to the admin API. The token is a bearer token, never a cookie, so no other site can make the browser send it.

const TOKEN_KEY = "tenantry-token";
const GRANT_KEY = "tenantry-grant";
const TIMEOUT_MS = 120_000;

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */

export class ApiError extends Error {
  /**
   * @param {number} status 0 when there was no reply
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const token = {
  get: () => sessionStorage.getItem(TOKEN_KEY),
  set: (/** @type {string} */ value) => sessionStorage.setItem(TOKEN_KEY, value),
  forget() {
    sessionStorage.removeItem(TOKEN_KEY);
    sessionStorage.removeItem(GRANT_KEY);
  },
  /** @type {(issuer: string, given: {token: string, refresh_token: string | null}) => void} */
  keep(issuer, given) {
    token.set(given.token);
    const refresh_token = given.refresh_token ?? token.grant()?.refresh_token;
    sessionStorage.setItem(GRANT_KEY, JSON.stringify({ issuer, refresh_token }));
  },
  /** @type {() => {issuer: string, refresh_token?: string} | null} null unless an issuer gave the token */
  grant: () => JSON.parse(sessionStorage.getItem(GRANT_KEY) ?? "null"),
};

/** @type {Promise<void> | null} calls that are refused together share one, since a refresh token may work only once */
let renewal = null;

/**
 * Whether there is a newer token than the one that was refused, after asking its issuer if need be.
 * @param {string | null} refused
 */
async function renewed(refused) {
  const grant = token.grant();
  if (grant?.refresh_token && token.get() === refused) {
    renewal ??= post(["sign-in", "token"], grant)
      .then((given) => void (token.get() === refused && token.keep(grant.issuer, given)))
      .catch((error) => {
        if (error.status !== 401) throw error;
      })
      .finally(() => (renewal = null));
    await renewal;
  }
  return Boolean(token.grant()) && token.get() !== refused;
}

/**
 * A query string that leaves out empty values.
 * @param {Query} query
 */
export function queryString(query) {
  const pairs = Object.entries(query)
    .filter(([, value]) => value !== undefined && value !== null && value !== "" && value !== false)
    .map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`);
  return pairs.length ? `?${pairs.join("&")}` : "";
}

/**
 * @param {string} method
 * @param {string[]} path its parts, not yet encoded
 * @param {{query?: Query, body?: object, isRetry?: boolean}} options
 * @returns {Promise<any>}
 */
async function call(method, path, { query = {}, body, isRetry = false }) {
  // A browser resolves these as relative steps, encoded or not, and would call another route.
  const step = path.find((part) => part === "." || part === "..");
  if (step) throw new ApiError(400, `A browser cannot ask for the name "${step}". Use the tenantry command.`);

  const sent = token.get();
  // Header values are bytes, and the proxy compares UTF-8.
  const bearer = String.fromCharCode(...new TextEncoder().encode(sent ?? ""));
  let response;
  try {
    response = await fetch(`api/v1/${path.map(encodeURIComponent).join("/")}${queryString(query)}`, {
      method,
      headers: { Authorization: `Bearer ${bearer}`, ...(body && { "Content-Type": "application/json" }) },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
  } catch {
    throw new ApiError(0, "The proxy did not answer.");
  }
  const reply = await response.json().catch(() => null);
  if (response.ok && reply) return reply;
  if (response.status === 401 && path[0] !== "sign-in") {
    if (!isRetry && (await renewed(sent))) return call(method, path, { query, body, isRetry: true });
    if (token.get() === sent) dispatchEvent(new Event("token-refused"));
  }
  if (response.status === 403) dispatchEvent(new Event("role-in-doubt"));
  throw new ApiError(
    response.status,
    reply?.error ?? `The reply, with status ${response.status}, was not the proxy's.`,
  );
}

/** @type {(path: string[], query?: Query) => Promise<any>} */
export const get = (path, query) => call("GET", path, { query });
/** @type {(path: string[], body?: object, query?: Query) => Promise<any>} */
export const post = (path, body = {}, query = {}) => call("POST", path, { body, query });
/** @type {(path: string[], body: object) => Promise<any>} */
export const put = (path, body) => call("PUT", path, { body });
/** @type {(path: string[], body: object, query?: Query) => Promise<any>} */
export const patch = (path, body, query = {}) => call("PATCH", path, { body, query });
/** @type {(path: string[], query?: Query) => Promise<any>} */
export const remove = (path, query) => call("DELETE", path, { query });

/**
 * Every page of a list.
 * @param {string[]} path
 * @param {Query} query
 * @returns {Promise<any[]>}
 */
export async function getAll(path, query = {}) {
  const items = [];
  let after = null;
  do {
    /** @type {List<unknown>} */
    const page = await get(path, { ...query, limit: 1000, after });
    items.push(...page.items);
    after = page.next;
  } while (after);
  return items;
}

/**
 * The path of a namespace, or of a thing in it.
 * @param {string} kind
 * @param {string} namespace as "tenant/name"
 * @param {string[]} rest
 */
export const within = (kind, namespace, ...rest) => [kind, ...namespace.split("/"), ...rest];

/**
 * The JSON merge patch that turns `before` into `after`.
 * @param {Record<string, any>} before
 * @param {Record<string, any>} after
 */
export function difference(before, after) {
  const isTable = (/** @type {unknown} */ value) => typeof value === "object" && value !== null && !Array.isArray(value);
  // Keys are the user's own, and may be "constructor" or "__proto__".
  const own = (/** @type {Record<string, any>} */ table, /** @type {string} */ key) =>
    Object.hasOwn(table, key) ? (table[key] ?? null) : null;
  /** @type {Record<string, unknown>} */
  const changes = Object.create(null);
  for (const key of new Set([...Object.keys(before), ...Object.keys(after)])) {
    const [old, fresh] = [own(before, key), own(after, key)];
    if (isTable(old) && isTable(fresh)) {
      const inner = difference(old, fresh);
      if (Object.keys(inner).length) changes[key] = inner;
    } else if (JSON.stringify(old) !== JSON.stringify(fresh)) {
      changes[key] = fresh;
    }
  }
  return changes;
}
