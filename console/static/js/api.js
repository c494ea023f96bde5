// Talks to the node. Everything that the console shows, it asks for in SQL.

import { isNumeric } from "./format.js";

/** @typedef {string | null} Value in PostgreSQL's text form */
/** @typedef {{name: string, type: string}} Column */
/** @typedef {{columns: Column[], rows: Value[][], tag: string, cut: boolean}} Result */
/** @typedef {{code: string, message: string, detail?: string, hint?: string, position?: number}} Problem */
/** @typedef {{results: Result[], notices: Problem[], error?: Problem, elapsedMs: number}} Answer */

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

/** Fires "refused" when the node does not accept the credentials. */
export const events = new EventTarget();

// The credentials live only here, so no other site's request can carry them.
let authorization = "";

/**
 * @param {string} user
 * @param {string} password
 */
export function useCredentials(user, password) {
  const utf8 = new TextEncoder().encode(`${user}:${password}`);
  authorization = `Basic ${btoa(String.fromCodePoint(...utf8))}`;
}

/**
 * @param {string} path
 * @param {RequestInit} request
 */
async function call(path, request) {
  const headers = { "Content-Type": "application/json", ...(authorization && { Authorization: authorization }) };
  const response = await fetch(`api/${path}`, { ...request, headers }).catch(() => {
    throw new Failure({ code: "", message: "The node does not answer." });
  });
  if (response.ok) return response;
  if (response.status === 401) events.dispatchEvent(new Event("refused"));
  const isOurs = response.headers.get("Content-Type") === "application/json";
  throw new Failure(isOurs ? await response.json() : { code: "", message: await response.text() });
}

/**
 * Runs SQL in a session that {@link openSession} returned, or else in a new one.
 * @param {{sql: string, args?: string[], session?: string}} request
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

/** @param {string} session */
export async function closeSession(session) {
  await call(`sessions/${session}`, { method: "DELETE", keepalive: true });
}

// A parent that is not sampled keeps the console's own questions out of the traces.
const untraced = "/*traceparent='00-00000000000000000000000000000001-0000000000000001-00'*/ ";

/**
 * Returns the rows of one of the console's own queries, as objects with numbers and booleans.
 * @template Row
 * @param {string} sql
 * @param {string[]} args
 * @param {string} [session]
 * @returns {Promise<Row[]>}
 */
export async function select(sql, args = [], session = undefined) {
  const { results, error } = await run({ sql: untraced + sql, args, session });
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
