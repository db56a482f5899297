// The operator who is logged in, and which controls to offer. The API decides what is allowed.

import { get } from "./api.js";

/** @type {Role[]} */
const ROLES = ["viewer", "topic_admin", "namespace_admin", "admin"];

/** @type {Operator} */
export let operator;

/** Gives whether the operator, or what the proxy offers, is other than it was. */
export async function identify() {
  const before = JSON.stringify(operator);
  operator = await get(["whoami"]);
  return JSON.stringify(operator) !== before;
}

/** @param {Role} role */
export const hasRole = (role) => ROLES.indexOf(operator.role) >= ROLES.indexOf(role);

/** @param {Role} role */
export const mayChange = (role) => operator.state && hasRole(role);

export const mayChangeListing = () => mayChange("admin") && !operator.tenant;

/** @param {string} namespace */
export const maySee = (namespace) => !operator.tenant || namespace.startsWith(`${operator.tenant}/`);

export const severalClusters = () => operator.clusters.length > 1;
