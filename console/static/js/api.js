// Talks to the node. Everything that the console shows, it asks for in SQL.

import { isNumeric } from "./format.js";

/** @typedef {string | null} Value in PostgreSQL's text form */
/** @typedef {{name: string, type: string}} Column */
/** @typedef {{columns: Column[], rows: Value[][], tag: string, cut: boolean}} Result */
/** @typedef {{code: string, message: string, detail?: string, hint?: string, position?: number}} Problem */
/** @typedef {"none" | "open" | "failed" | "lost"} Transaction */
/** @typedef {{transaction: Transaction, dialect: import("./tokens.js").Dialect, pid: number}} State of a session */

/**
 * @typedef {object} Answer
 * @property {Result[]} results
 * @property {Problem[]} notices
 * @property {Problem} [error]
 * @property {number} started in microseconds since 1970, by the node's clock
 * @property {number} ended
 * @property {State} [session]
 */

export class Failure extends Error {
  /** @param {Problem} problem */
  constructor(problem) {
    super(problem.message);
    this.problem = problem;
  }
}

/**
 * @param {unknown} error
 * @returns {Problem}
 */
export function problemOf(error) {
  return error instanceof Failure ? error.problem : { code: "", message: String(error) };
}

/** Fires "refused" when the node does not accept the sign-in. */
export const events = new EventTarget();

/** The database that every page of this window shows. */
export const database = new URLSearchParams(location.search).get("database") || "dfd";

// The token is no cookie, so no other site's request can carry it. It goes when the window closes.
const tokenKey = "dfd.token";

export const isSignedIn = () => sessionStorage.getItem(tokenKey) !== null;

/**
 * @param {string} user
 * @param {string} password
 */
export async function signIn(user, password) {
  const response = await call("sign-in", { method: "POST", body: JSON.stringify({ user, password }) });
  sessionStorage.setItem(tokenKey, await response.json());
}

export async function signOut() {
  try {
    await call("sign-in", { method: "DELETE" });
  } finally {
    sessionStorage.removeItem(tokenKey);
  }
}

/**
 * @param {string} path
 * @param {RequestInit} request
 */
export async function call(path, request) {
  const token = sessionStorage.getItem(tokenKey);
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const address = `api/${path}?${new URLSearchParams({ database })}`;
  const response = await fetch(address, { ...request, headers }).catch(() => {
    throw new Failure({ code: "", message: "The node does not answer." });
  });
  if (response.ok) return response;
  if (response.status === 401 && token === sessionStorage.getItem(tokenKey)) {
    // The old token would log a failed login at each request, and with none the page might get in as another role.
    if (token) sessionStorage.setItem(tokenKey, "ended");
    events.dispatchEvent(new Event("refused"));
  }
  const isOurs = response.headers.get("Content-Type") === "application/json";
  throw new Failure(isOurs ? await response.json() : { code: "", message: await response.text() });
}

/**
 * Runs SQL in a session that {@link openSession} returned, or else in a new one.
 * @param {{sql: string, args?: string[], session?: string, sequence?: number}} request
 * @param {AbortSignal} [signal]
 * @returns {Promise<Answer>}
 */
export async function run(request, signal) {
  return (await call("query", { method: "POST", body: JSON.stringify(request), signal })).json();
}

/** @returns {Promise<string>} */
export async function openSession() {
  return (await call("sessions", { method: "POST" })).json();
}

/**
 * @param {string} session
 * @returns {Promise<State>}
 */
export async function describeSession(session) {
  return (await call(`sessions/${session}`, { method: "GET" })).json();
}

/** @param {string} session */
export async function closeSession(session) {
  await call(`sessions/${session}`, { method: "DELETE", keepalive: true });
}

/** Marks the console's own SQL. A parent that is not sampled keeps it out of the traces. */
export const ownMark = "/*traceparent='00-00000000000000000000000000000001-0000000000000001-00'*/";

/**
 * Returns the rows of one of the console's own queries, as objects with numbers and booleans.
 * @template Row
 * @param {string} sql
 * @param {string[]} args
 * @returns {Promise<Row[]>}
 */
export async function select(sql, args = []) {
  const { results, error } = await run({ sql: sql.replace("SELECT", `SELECT ${ownMark}`), args });
  if (error) throw new Failure(error);
  const [{ columns, rows }] = results;
  return rows.map(
    (row) => /** @type {Row} */ (Object.fromEntries(columns.map(({ name, type }, i) => [name, parse(row[i], type)]))),
  );
}

/**
 * @param {Value} value
 * @param {string} type
 */
function parse(value, type) {
  if (value === null) return null;
  if (type === "boolean") return value === "t";
  return isNumeric(type) ? Number(value) : value;
}
