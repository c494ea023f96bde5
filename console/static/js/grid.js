// Shows a result's rows, a page at a time. A click on a column's name sorts by it.

import { fill, h } from "./dom.js";
import { count, isNumeric, shortened } from "./format.js";
import { button, empty } from "./parts.js";
import { sorted } from "./values.js";

/** @import { Result, Value } from "./api.js" */

const pageRows = 100;
const longestValue = 200;

/** @param {Result} result */
export function grid({ columns, rows: given, cut }) {
  let rows = given;
  const classes = columns.map(({ type }) => (isNumeric(type) ? "number" : ""));
  const titles = columns.map(({ name, type }, i) =>
    h("th", classes[i], h("button", { type: "button", onclick: () => sortBy(i) }, name), h("small", {}, type)),
  );
  const warning = h("div");
  const body = h("tbody");
  const scroller = h(
    "div",
    "scroller",
    h("table", "grid", h("thead", {}, h("tr", {}, h("th", "ordinal"), ...titles, h("th", "rest"))), body),
  );
  const pager = h("div", "toolbar pager");

  /** @param {number} first */
  const show = (first) => {
    const page = rows.slice(first, first + pageRows);
    const lines = page.map((row, n) =>
      h(
        "tr",
        {},
        h("td", "ordinal", count(first + n + 1)),
        ...row.map((value, i) => cell(value, classes[i])),
        h("td", "rest"),
      ),
    );
    fill(body, ...lines);
    const [previous, next] = [
      button("Previous", () => show(first - pageRows)),
      button("Next", () => show(first + pageRows), "next"),
    ];
    previous.disabled = first === 0;
    next.disabled = first + pageRows >= rows.length;
    fill(
      pager,
      previous,
      next,
      h("span", "faint", `${count(first + 1)}–${count(first + page.length)} of ${count(rows.length)}`),
    );
    scroller.scrollTop = 0;
  };

  /** @param {number} column goes from ascending to descending, and then back to the query's order */
  const sortBy = (column) => {
    const before = titles[column].ariaSort;
    const order = before === null ? "ascending" : before === "ascending" ? "descending" : null;
    for (const title of titles) title.ariaSort = title === titles[column] ? order : null;
    rows = order === null ? given : sorted(given, column, columns[column].type, order === "descending");
    fill(warning, cut && order !== null && h("p", "toolbar faint", "Only the rows before the cut are sorted."));
    show(0);
  };
  show(0);
  return h("div", {}, warning, scroller, rows.length === 0 && empty("No rows."), rows.length > pageRows && pager);
}

/**
 * @param {Value} value
 * @param {string} className
 */
function cell(value, className) {
  if (value === null) return h("td", `${className} null`, "NULL");
  const element = h("td", className, shortened(value, longestValue));
  if (value.length > longestValue) {
    const expand = () => fill(element, h("div", "whole", value));
    element.append(button("more", expand, "more"));
  }
  return element;
}
