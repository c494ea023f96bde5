// Saves a result as a CSV file that is safe to open in a spreadsheet.

import { h } from "./dom.js";
import { isNumeric } from "./format.js";

/** @import { Result, Value } from "./api.js" */

/** @param {Result} result */
export function download({ columns, rows, cut }) {
  const numeric = columns.map(({ type }) => isNumeric(type));
  const lines = [
    columns.map(({ name }) => field(name, false)),
    ...rows.map((row) => row.map((value, i) => field(value, numeric[i]))),
  ];
  // The byte order mark tells a spreadsheet that the file is UTF-8.
  const file = new Blob(["\ufeff", ...lines.map((fields) => `${fields.join(",")}\r\n`)], { type: "text/csv" });
  const href = URL.createObjectURL(file);
  h("a", { href, download: cut ? `result-first-${rows.length}-rows.csv` : "result.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// A spreadsheet takes a field that starts like this for a formula, in quotes or not.
const formula = /^(?:[\t\r\n]|[\s\p{C}]*[=+\-@＝＋－＠])/u;

/**
 * @param {Value} value
 * @param {boolean} numeric
 */
function field(value, numeric) {
  if (value === null) return "";
  if (numeric && /^-?\d/.test(value)) return value;
  return `"${formula.test(value) ? "'" : ""}${value.replaceAll('"', '""')}"`;
}
