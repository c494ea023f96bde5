// Splits a script into statements, and tells what kind each is.

import { tokenAt } from "./tokens.js";

/** @import { Dialect } from "./tokens.js" */

/**
 * @typedef {object} Statement
 * @property {string} sql from its first token to its last, without the semicolon
 * @property {number} from where it starts in the script
 * @property {number} to where it ends, after any semicolon
 * @property {string[]} words its keywords and unquoted names, in lower case
 * @property {string[]} outer those of them that are outside all parentheses
 */

const queryWords = ["select", "with", "insert", "replace", "update", "delete", "values", "table"];
const queryWrappers = ["explain", "describe", "create", "declare", "prepare"];

/**
 * Returns the statements of a script, as psql finds them: a semicolon ends one unless it is in quotes, in a
 * comment, in parentheses or in a BEGIN ATOMIC block.
 * @param {string} script
 * @param {Dialect} dialect
 * @param {number} from where to start
 * @param {number} to where to stop
 */
export function split(script, dialect, from = 0, to = script.length) {
  const text = script.slice(0, to);
  /** @type {Statement[]} */
  const statements = [];
  for (let next = readStatement(text, from, dialect); next; next = readStatement(text, next.to, dialect)) {
    statements.push(next);
  }
  return statements;
}

/**
 * @param {string} text
 * @param {number} at
 * @param {Dialect} dialect
 * @returns {Statement | undefined}
 */
function readStatement(text, at, dialect) {
  /** @type {string[]} */
  const words = [];
  /** @type {string[]} */
  const outer = [];
  let [from, end, parentheses, blocks, inQuery] = [-1, 0, 0, 0, false];
  while (at < text.length) {
    const token = tokenAt(text, at, dialect === "mysql" && inQuery ? "mysqlQuery" : dialect);
    const first = text[at];
    at = token.to;
    if (token.kind === "space" || (token.kind === "comment" && !isUnclosed(text, token.from, token.to))) continue;
    if (first === ";" && parentheses === 0 && blocks === 0) {
      if (from < 0) continue;
      return { sql: text.slice(from, end), from, to: at, words, outer };
    }
    if (from < 0) from = token.from;
    end = at;
    if (first === "(") parentheses++;
    if (first === ")" && parentheses > 0) parentheses--;
    if (token.kind !== "word") continue;

    const word = text.slice(token.from, token.to).toLowerCase();
    if (words[0] === "create" && word === "atomic" && words.at(-1) === "begin") blocks++;
    if (blocks > 0 && word === "case") blocks++;
    if (blocks > 0 && word === "end") blocks--;
    inQuery ||= queryWords.includes(word) && (words.length === 0 || queryWrappers.includes(words[0]));
    words.push(word);
    if (parentheses === 0) outer.push(word);
  }
  return from < 0 ? undefined : { sql: text.slice(from, end), from, to: end, words, outer };
}

/**
 * A comment that is never closed is an error. Dropping it could leave a DELETE without its WHERE.
 * @param {string} text
 * @param {number} from
 * @param {number} to
 */
function isUnclosed(text, from, to) {
  if (to < text.length || !text.startsWith("/*", from)) return false;
  return tokenAt(`${text.slice(from)} `, 0, "postgres").to > to - from;
}

/**
 * Returns the statement that the cursor is in, or else one on the cursor's line. On a line that has none, it does
 * not guess, unless the script has only one.
 * @param {string} script
 * @param {Statement[]} statements of the script
 * @param {number} cursor
 */
export function statementAt(script, statements, cursor) {
  if (statements.length === 1) return statements[0];
  const inside = statements.find(({ from, to }) => from <= cursor && cursor <= to);
  if (inside) return inside;
  const before = statements.findLast(({ to }) => to < cursor);
  if (before && !script.slice(before.to, cursor).includes("\n")) return before;
  const after = statements.find(({ from }) => from > cursor);
  return after && !script.slice(cursor, after.from).includes("\n") ? after : undefined;
}

/** @typedef {"begin" | "commit" | "rollback" | "savepoint" | "release" | "rollback to"} Control */

/**
 * Says what a statement does to the transaction, if that is its job.
 * @param {Statement} statement
 * @returns {Control | undefined}
 */
export function controlOf({ words }) {
  switch (words[0]) {
    case "begin":
    case "start":
      return "begin";
    case "commit":
    case "end":
      return "commit";
    case "rollback":
    case "abort":
      return words.includes("to") ? "rollback to" : "rollback";
    case "savepoint":
    case "release":
      return words[0];
    default:
      return undefined;
  }
}

/**
 * Returns the savepoint that a statement names.
 * @param {Statement} statement
 */
export function savepointOf({ sql, words }) {
  const quoted = /["`]((?:[^"`]|"")*)["`]$/.exec(sql);
  return quoted ? quoted[1] : (words.at(-1) ?? "");
}

const readers = ["select", "with", "values", "table", "from"];
const writers = ["insert", "update", "delete", "merge", "into", "create", "execute", "refresh"];
const beyondTransactions = ["show", "describe", "fetch", "move", "close", "prepare", "deallocate"];

/**
 * Reports whether a statement may change something that a rollback would undo.
 * @param {Statement} statement
 */
export function mayChange(statement) {
  const { words, outer } = statement;
  if (controlOf(statement) || beyondTransactions.includes(words[0])) return false;
  const writes = words.some((word) => writers.includes(word));
  if (words[0] === "explain") return writes && (words.includes("analyze") || words.includes("analyse"));
  const exports = words[0] === "copy" && outer.find((word) => word === "to" || word === "from") === "to";
  return writes || !(exports || readers.includes(words[0]));
}

/**
 * Reports whether a statement is a query that can be run again for its rows.
 * @param {Statement} statement
 */
export const isQuery = (statement) => readers.includes(statement.words[0]) && !mayChange(statement);

/**
 * Reports whether a statement may change what later ones of its session mean.
 * @param {Statement} statement
 */
export const customizes = ({ words }) =>
  words[0] === "set" ||
  words.includes("set_config") ||
  (words[0] === "create" && words.some((word) => temporary.test(word)));

const temporary = /^(temp|temporary|pg_temp)$/;
