// Writes rows as CSV that is safe to open in a spreadsheet.

import { isNumeric } from "./format.js";
import { isTime } from "./values.js";

/** @import { Column, Value } from "./api.js" */

/**
 * The byte order mark tells a spreadsheet that the file is UTF-8.
 * @param {Column[]} columns
 */
export const csvHeader = (columns) => `\ufeff${columns.map(({ name }) => guarded(name)).join(",")}\r\n`;

/**
 * @param {Column[]} columns
 * @param {Value[][]} rows
 */
export function csvLines(columns, rows) {
  const writers = columns.map(({ type }) => writerOf(type));
  return rows
    .map((row) => `${row.map((value, i) => (value === null ? "" : writers[i](value))).join(",")}\r\n`)
    .join("");
}

/**
 * The server writes numbers, times and intervals, so nobody can put a formula in one.
 * @param {string} type
 * @returns {(value: string) => string}
 */
function writerOf(type) {
  if (isNumeric(type)) return String;
  return isTime(type) || /^interval\b/.test(type) ? quoted : guarded;
}

// A spreadsheet takes a field that starts like this for a formula, in quotes or not.
const formula = /^(?:[\t\r\n]|[\s\p{C}]*[=+\-@＝＋－＠])/u;

/** @param {string} text */
const quoted = (text) => `"${text.replaceAll('"', '""')}"`;

/** @param {string} text */
const guarded = (text) => quoted(formula.test(text) ? `'${text}` : text);
