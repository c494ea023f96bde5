// Sums up each column of a result.

import { h } from "./dom.js";
import { count, counted, isNumeric, shortened } from "./format.js";
import { sorted } from "./values.js";

/** @import { Result } from "./api.js" */

const mean = new Intl.NumberFormat("en", { maximumSignificantDigits: 6 });

/** @param {Result} result */
export function columnSummaries({ columns, rows, cut }) {
  const lines = columns.map(({ name, type }, i) => {
    const values = sorted(rows, i, type).flatMap((row) => row[i] ?? []);
    const hasMean = isNumeric(type) && values.length > 0;
    const cells = [
      name,
      type,
      count(rows.length - values.length),
      count(new Set(values).size),
      shortened(values.at(0) ?? "", 40),
      shortened(values.at(-1) ?? "", 40),
      hasMean ? mean.format(values.reduce((sum, value) => sum + Number(value), 0) / values.length) : "",
    ];
    return h("tr", {}, ...cells.map((cell) => h("td", {}, cell)));
  });
  const titles = ["Column", "Type", "NULLs", "Distinct", "Least", "Greatest", "Mean"];
  const head = h("thead", {}, h("tr", {}, ...titles.map((title) => h("th", {}, title))));
  return h(
    "div",
    {},
    cut && h("p", "toolbar faint", `These figures cover only the ${counted(rows.length, "row")} before the cut.`),
    h("table", "list summaries", head, h("tbody", {}, ...lines)),
  );
}
