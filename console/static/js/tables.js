// The table browser.

import { Failure, run, select } from "./api.js";
import { fill, h } from "./dom.js";
import { counted, roughly } from "./format.js";
import { grid } from "./grid.js";
import { highlighted } from "./highlight.js";
import { button, empty, eventually, tabs } from "./parts.js";

/**
 * @typedef {object} Table
 * @property {string} oid
 * @property {string} schema
 * @property {string} name
 * @property {string} quoted the name as SQL must write it
 * @property {string} kind pg_class.relkind
 * @property {number} rows not positive if unknown
 * @property {string | null} comment
 */

/** @type {Record<string, string>} */
const kinds = { r: "table", p: "table", f: "external table", v: "view", m: "materialized view" };

/** @returns {Promise<Table[]>} */
const listTables = () =>
  select(`SELECT c.oid, nspname AS schema, relname AS name, format('%I.%I', nspname, relname) AS quoted,
      relkind AS kind, reltuples AS rows, obj_description(c.oid, 'pg_class') AS comment
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'f', 'v', 'm') AND nspname !~ '^(pg_|information_schema$)'
      AND has_table_privilege(c.oid, 'SELECT')
    ORDER BY nspname <> 'public', nspname, relname`);

/** @type {Table[] | undefined} kept while the user goes from table to table */
let known;

/**
 * @param {string | undefined} schema
 * @param {string | undefined} name
 * @param {(sql: string) => void} edit
 * @param {AbortSignal} gone
 */
export function tablesPage(schema, name, edit, gone) {
  const load = async () => {
    /** @param {Table} table */
    const isWanted = (table) => table.schema === schema && table.name === name;
    if (!known?.some(isWanted)) known = await listTables();
    const chosen = name === undefined ? known.at(0) : known.find(isWanted);
    if (known.length === 0) {
      return [h("div", "card", empty("There is no table that you may read. Start dfd-server with a path, or create one."))];
    }
    return [h("div", "browser", index(known, chosen), chosen ? details(chosen, edit, gone) : empty("There is no such table."))];
  };
  return h("section", "page", eventually(load));
}

/**
 * @param {Table[]} tables
 * @param {Table | undefined} chosen
 */
function index(tables, chosen) {
  const search = h("input", { type: "search", placeholder: "Find a table", ariaLabel: "Find a table" });
  const list = h("nav");
  /** @param {Table} table */
  const link = (table) => {
    const href = `#tables/${encodeURIComponent(table.schema)}/${encodeURIComponent(table.name)}`;
    return h("a", { href, title: table.name, ariaCurrent: table === chosen ? "page" : null }, table.name);
  };
  const show = () => {
    const found = tables.filter((table) => table.name.toLowerCase().includes(search.value.toLowerCase()));
    fill(list);
    for (const [schema, own] of Map.groupBy(found, (table) => table.schema)) {
      list.append(h("span", "label", schema), ...own.map(link));
    }
  };
  search.oninput = show;
  show();
  return h("aside", "card", search, list);
}

/**
 * @param {Table} table
 * @param {(sql: string) => void} edit
 * @param {AbortSignal} gone
 */
function details(table, edit, gone) {
  const sample = `SELECT * FROM ${table.quoted} LIMIT 100`;
  const panel = h("div", "panel");
  const contents = {
    Columns: () => eventually(async () => [await columns(table)]),
    Rows: (/** @type {AbortSignal} */ left) => eventually(async () => [await rows(sample, left)]),
    ...(table.kind === "v" && { Definition: () => eventually(async () => [await definition(table)]) }),
  };
  const facts = [kinds[table.kind], table.rows > 0 && counted(table.rows, "row", roughly), table.comment];
  return h(
    "div",
    "stack",
    h(
      "div",
      "spread",
      h("div", {}, h("h1", {}, table.name), h("p", "faint", facts.filter(Boolean).join(" · "))),
      button("Query it", () => edit(sample), "primary"),
    ),
    h("div", "card", h("div", "toolbar", tabs(panel, contents, gone)), panel),
  );
}

/** @param {Table} table */
async function columns(table) {
  /** @type {{name: string, type: string, required: boolean, comment: string | null}[]} */
  const found = await select(
    `SELECT attname AS name, format_type(atttypid, atttypmod) AS type, attnotnull AS required,
        col_description(attrelid, attnum) AS comment
      FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY attnum`,
    [table.oid],
  );
  const lines = found.map(({ name, type, required, comment }) =>
    h("tr", {}, h("td", {}, name), h("td", {}, h("code", {}, type, required && " not null")), h("td", "faint", comment)),
  );
  return h("table", "list columns", h("tbody", {}, ...lines));
}

/**
 * @param {string} sql
 * @param {AbortSignal} left
 */
async function rows(sql, left) {
  const { results, error } = await run({ sql }, left);
  if (error) throw new Failure(error);
  return grid(results[0]);
}

/** @param {Table} table */
async function definition(table) {
  /** @type {{sql: string}[]} */
  const [{ sql }] = await select("SELECT pg_get_viewdef($1::oid) AS sql", [table.oid]);
  return h("pre", "sql", ...highlighted(sql));
}
