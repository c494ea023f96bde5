// Suggests keywords, tables, functions, and the columns of the tables that a statement names.

import * as cm from "../lib/codemirror.js";
import { split, statementAt } from "./statements.js";

/** @import { Completion, CompletionContext, CompletionSource } from "@codemirror/autocomplete" */
/** @import { Catalog, Table } from "./catalog.js" */

/** How far around the cursor the names of tables are looked for. */
const reach = 100_000;
const wordSoFar = /[\p{L}_][\p{L}\p{N}_$]*$/u;

/**
 * @param {Catalog} catalog
 * @returns {CompletionSource[]}
 */
export function completionsFrom(catalog) {
  /** @type {CompletionSource[]} */
  const sources = [
    (context) => qualifiedNames(catalog, context),
    (context) => bareNames(catalog, context),
    cm.keywordCompletionSource(cm.PostgreSQL, true),
  ];
  // Typing goes on without suggestions while the node does not answer. The tree beside the editor shows the error.
  return sources.map((source) =>
    cm.ifNotIn(["String", "LineComment", "BlockComment"], (context) =>
      Promise.resolve(source(context)).catch(() => null),
    ),
  );
}

/**
 * Returns the columns of each table that the statement at the cursor seems to name. Asking for those of all tables
 * would open every file.
 * @param {Catalog} catalog
 * @param {CompletionContext} context
 */
async function columnsInReach(catalog, { state, pos }) {
  const start = Math.max(0, pos - reach);
  const text = state.sliceDoc(start, pos + reach);
  const statement = statementAt(text, split(text, "postgres"), pos - start);
  /** @type {Map<Table, Completion[]>} */
  const found = new Map();
  for (const table of await catalog.tables()) {
    if (!statement?.words.includes(table.name) && !statement?.sql.includes(`"${table.name}"`)) continue;
    const columns = await catalog.columns(table).catch(() => []);
    const readable = columns.filter((column) => column.readable);
    found.set(
      table,
      readable.map(({ name, quoted, type }) => ({ label: name, apply: quoted, detail: type, boost: 2 })),
    );
  }
  return found;
}

/**
 * Suggests schemas and tables, and what follows a dot after one of those or after an alias.
 * @param {Catalog} catalog
 * @param {CompletionContext} context
 */
async function qualifiedNames(catalog, context) {
  const columns = await columnsInReach(catalog, context);
  /** @type {Record<string, Completion[]>} */
  const schema = Object.create(null);
  /** @param {string} name */
  const escaped = (name) => name.replaceAll(".", "\\.");
  for (const table of await catalog.tables()) {
    schema[`${escaped(table.schema)}.${escaped(table.name)}`] = columns.get(table) ?? [];
    if (table.visible) schema[escaped(table.name)] = columns.get(table) ?? [];
  }
  return cm.schemaCompletionSource({ dialect: cm.PostgreSQL, schema })(context);
}

/**
 * Suggests columns and functions.
 * @param {Catalog} catalog
 * @param {CompletionContext} context
 */
async function bareNames(catalog, context) {
  const from = context.matchBefore(wordSoFar)?.from ?? context.pos;
  const isQualified = /[."]/.test(context.state.sliceDoc(Math.max(0, from - 1), from));
  if (isQualified || (from === context.pos && !context.explicit)) return null;
  const columns = await columnsInReach(catalog, context);
  const functions = (await catalog.functions()).map(({ name }) => ({ label: name, detail: "function", boost: -1 }));
  return { from, options: [...[...columns.values()].flat(), ...functions], validFor: /^[\p{L}\p{N}_$]*$/u };
}
