// The table browser.

import { Failure, run, select } from "./api.js";
import { listColumns, listTables } from "./catalog.js";
import { fill, h } from "./dom.js";
import { counted, roughly } from "./format.js";
import { grid } from "./grid.js";
import { highlighted } from "./highlight.js";
import { button, empty, eventually, tabs } from "./parts.js";

/** @import { Table, TableColumn } from "./catalog.js" */

/** @type {Record<string, string>} */
const kinds = { r: "table", p: "table", f: "external table", v: "view", m: "materialized view" };

/** The search, and how far the list is scrolled, are kept while the user goes from table to table. */
const place = { search: "", scrolled: 0 };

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
    const known = await listTables();
    const chosen = name === undefined ? known.at(0) : known.find(isWanted);
    if (known.length === 0) {
      return [
        h("div", "card", empty("There is no table that you may read. Start dfd-server with a path, or create one.")),
      ];
    }
    return [
      h(
        "div",
        "browser",
        index(known, chosen),
        chosen ? details(chosen, edit, gone) : empty("There is no such table."),
      ),
    ];
  };
  return h("section", "page", eventually(load));
}

/**
 * @param {Table[]} tables
 * @param {Table | undefined} chosen
 */
function index(tables, chosen) {
  const search = h("input", { type: "search", placeholder: "Find a table", ariaLabel: "Find a table" });
  search.value = place.search;
  const list = h("nav");
  list.onscroll = () => {
    place.scrolled = list.scrollTop;
  };
  requestAnimationFrame(() => list.scrollTo({ top: place.scrolled }));
  /** @param {Table} table */
  const link = (table) => {
    const href = `#tables/${encodeURIComponent(table.schema)}/${encodeURIComponent(table.name)}`;
    return h("a", { href, title: table.name, ariaCurrent: table === chosen ? "page" : null }, table.name);
  };
  const show = () => {
    place.search = search.value;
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
  const found = listColumns(table);
  // The query of a broken table shows its error.
  const sample = found.catch(() => []).then((columns) => sampleOf(table, columns));
  const panel = h("div", "panel");
  const contents = {
    Columns: () => eventually(async () => [columnList(await found)]),
    Rows: (/** @type {AbortSignal} */ left) => eventually(async () => [await rows(await sample, left)]),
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
      button("Query it", () => sample.then(edit), "primary edit"),
    ),
    h("div", "card", h("div", "toolbar", tabs(panel, contents, gone)), panel),
  );
}

/**
 * Returns a query for the first rows of the columns that the role may read.
 * @param {Table} table
 * @param {TableColumn[]} columns
 */
function sampleOf(table, columns) {
  const readable = columns.filter((column) => column.readable);
  const list = readable.length === columns.length ? "*" : readable.map((column) => column.quoted).join(", ");
  return `SELECT ${list} FROM ${table.quoted} LIMIT 100`;
}

/** @param {TableColumn[]} columns */
function columnList(columns) {
  const lines = columns.map(({ name, type, required, readable, comment }) =>
    h(
      "tr",
      {},
      h("td", {}, name),
      h("td", {}, h("code", {}, type, required && " not null")),
      h("td", "faint", readable ? comment : "You may not read this column."),
    ),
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
