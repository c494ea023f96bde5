// Asks which databases, tables, columns and functions the role may use.

import { Failure, ownMark, run, select } from "./api.js";

/**
 * @typedef {object} Table
 * @property {string} oid
 * @property {string} schema
 * @property {string} name
 * @property {string} quoted the name as SQL must write it, with its schema
 * @property {boolean} visible whether the search path finds it without its schema
 * @property {string} kind pg_class.relkind
 * @property {number} rows not positive if unknown
 * @property {string | null} comment
 */

/**
 * @typedef {object} TableColumn
 * @property {string} name
 * @property {string} quoted
 * @property {string} type
 * @property {boolean} required
 * @property {boolean} readable
 * @property {string | null} comment
 */

export async function listDatabases() {
  /** @type {{name: string}[]} */
  const found = await select(`SELECT datname AS name FROM pg_database
    WHERE datallowconn AND NOT datistemplate AND has_database_privilege(oid, 'CONNECT') ORDER BY 1`);
  return found.map(({ name }) => name);
}

/** @returns {Promise<Table[]>} */
export function listTables() {
  return select(`SELECT c.oid, nspname AS schema, relname AS name, format('%I.%I', nspname, relname) AS quoted,
      pg_table_is_visible(c.oid) AS visible, relkind AS kind, reltuples AS rows,
      obj_description(c.oid, 'pg_class') AS comment
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'f', 'v', 'm') AND nspname !~ '^(pg_|information_schema$)'
      AND has_schema_privilege(n.oid, 'USAGE')
      AND (has_table_privilege(c.oid, 'SELECT') OR has_any_column_privilege(c.oid, 'SELECT'))
    ORDER BY nspname <> 'public', nspname, relname`);
}

/**
 * Returns a table's columns, or fails with the reason why its files cannot be read.
 * @param {Table} table
 * @returns {Promise<TableColumn[]>}
 */
export async function listColumns(table) {
  // The catalog keeps quiet about a broken file, so only opening the table tells.
  const { error } = await run({ sql: `DESCRIBE SELECT ${ownMark} FROM ${table.quoted}` });
  if (error) throw new Failure(error);
  return select(
    `SELECT attname AS name, quote_ident(attname) AS quoted, format_type(atttypid, atttypmod) AS type,
        attnotnull AS required, has_column_privilege(attrelid, attnum, 'SELECT') AS readable,
        col_description(attrelid, attnum) AS comment
      FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY attnum`,
    [table.oid],
  );
}

/** @returns {Promise<{name: string}[]>} */
export const listFunctions = () => select("SELECT DISTINCT proname AS name FROM pg_proc ORDER BY 1");

/** Remembers the answers, until a statement may have changed them. It fires "change" then. */
export class Catalog extends EventTarget {
  /** @type {Promise<Table[]> | undefined} */
  #tables;
  /** @type {Map<string, Promise<TableColumn[]>>} */
  #columns = new Map();
  /** @type {Promise<{name: string}[]> | undefined} */
  #functions;

  tables() {
    this.#tables ??= listTables();
    return this.#tables;
  }

  /** @param {Table} table */
  columns(table) {
    const columns = this.#columns.get(table.oid) ?? listColumns(table);
    this.#columns.set(table.oid, columns);
    return columns;
  }

  functions() {
    this.#functions ??= listFunctions();
    return this.#functions;
  }

  forget() {
    this.#tables = undefined;
    this.#functions = undefined;
    this.#columns.clear();
    this.dispatchEvent(new Event("change"));
  }
}
