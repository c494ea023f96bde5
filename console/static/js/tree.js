// The tree of schemas, tables and columns beside the editor. A click on a name puts it in the text.

import { fill, h } from "./dom.js";
import { button, empty, eventually } from "./parts.js";

/** @import { Catalog, Table } from "./catalog.js" */

/**
 * @param {Catalog} catalog
 * @param {(text: string) => void} insert
 */
export function schemaTree(catalog, insert) {
  const search = h("input", { type: "search", placeholder: "Find a table", ariaLabel: "Find a table" });
  const refresh = button("↻", () => catalog.forget(), "refresh");
  refresh.title = "Read the list again";
  refresh.ariaLabel = refresh.title;
  const list = h("div", "branches");
  /** @type {Set<string>} the tables whose columns are shown */
  const unfolded = new Set();

  /** @param {Table} table */
  async function leaves(table) {
    const readable = (await catalog.columns(table)).filter((column) => column.readable);
    return readable.map(({ name, quoted, type }) =>
      h(
        "div",
        "leaf",
        button(name, () => insert(quoted)),
        h("small", { title: type }, type),
      ),
    );
  }

  /** @param {Table} table */
  function branch(table) {
    const use = button("Insert", () => insert(table.quoted), "insert");
    const summary = h("summary", { title: table.name }, h("span", {}, table.name), use);
    const details = h("details", { open: unfolded.has(table.oid) }, summary);
    details.ontoggle = () => {
      if (details.open) unfolded.add(table.oid);
      else unfolded.delete(table.oid);
      if (details.open && details.children.length === 1) details.append(eventually(() => leaves(table)));
    };
    return details;
  }

  async function branches() {
    const wanted = search.value.toLowerCase();
    const found = (await catalog.tables()).filter((table) => table.name.toLowerCase().includes(wanted));
    if (found.length === 0) return [empty("No tables.")];
    const schemas = [...Map.groupBy(found, (table) => table.schema)];
    return schemas.flatMap(([schema, tables]) => [h("span", "label", schema), ...tables.map(branch)]);
  }

  const draw = () => fill(list, eventually(branches));
  search.oninput = draw;
  catalog.addEventListener("change", draw);
  draw();
  return h("aside", "card tree", h("div", "spread", search, refresh), list);
}
