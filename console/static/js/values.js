// Reads the text of SQL values as numbers and times, and puts it in its type's order.

import { isNumeric } from "./format.js";

/** @import { Value } from "./api.js" */

/** @param {string} type */
export const isTime = (type) => /^(date|timestamp(\(\d\))? with(out)? time zone)$/.test(type);

const moment = /^(\d{4,})-(\d\d)-(\d\d)(?: (\d\d):(\d\d):([\d.]+))?(?:([-+])(\d\d)(?::(\d\d))?(?::(\d\d))?)?( BC)?$/;

/**
 * Returns a date or a timestamp in milliseconds since 1970, or NaN if it is not in the ISO style.
 * @param {string} text
 */
export function timeOf(text) {
  if (text.endsWith("infinity")) return text.startsWith("-") ? -Infinity : Infinity;
  const parts = moment.exec(text);
  if (!parts) return NaN;
  const [, year, month, day, hours, minutes, seconds, , zoneHours, zoneMinutes, zoneSeconds] = parts.map((part) =>
    Number(part ?? 0),
  );
  const midnight = new Date(0).setUTCFullYear(parts[11] ? 1 - year : year, month - 1, day);
  const zone = (zoneHours * 3600 + zoneMinutes * 60 + zoneSeconds) * (parts[7] === "-" ? -1 : 1);
  return midnight + (hours * 3600 + minutes * 60 + seconds - zone) * 1000;
}

/** @type {Record<string, number>} PostgreSQL compares intervals as if a month had 30 days. */
const daysIn = { year: 360, mon: 30, day: 1 };

/** @param {string} interval */
function secondsOf(interval) {
  if (interval.endsWith("infinity")) return timeOf(interval);
  let total = 0;
  for (const [, n, unit] of interval.matchAll(/([-+]?\d+) (year|mon|day)/g)) total += Number(n) * daysIn[unit] * 86400;
  const [, sign, hours = 0, minutes = 0, seconds = 0] = /(-?)(\d+):(\d+):([\d.]+)/.exec(interval) ?? [];
  return total + (sign ? -1 : 1) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
}

/**
 * @template {string | number | bigint} Key
 * @param {Key} a
 * @param {Key} b
 */
const compare = (a, b) => (a < b ? -1 : Number(a > b));

/**
 * Orders numbers that are too close for a double to tell apart.
 * @param {string} a
 * @param {string} b
 */
function compareExactly(a, b) {
  const decimal = /^-?\d+(\.\d+)?$/;
  if (!decimal.test(a) || !decimal.test(b)) return compare(a, b);
  /** @param {string} text */
  const scaled = (text) => {
    const [whole, fraction = ""] = text.split(".");
    return BigInt(whole + fraction.padEnd(a.length + b.length, "0"));
  };
  return compare(scaled(a), scaled(b));
}

/**
 * Returns rows in the order of one column. NULL comes last either way, and NaN is the greatest number.
 * @param {Value[][]} rows
 * @param {number} column
 * @param {string} type
 * @param {boolean} descending
 */
export function sorted(rows, column, type, descending = false) {
  const numeric = isNumeric(type) || type === "oid";
  /** @type {(text: string) => number} */
  let sizeOf = () => 0;
  if (numeric) sizeOf = (text) => (text === "NaN" ? Infinity : Number(text));
  else if (isTime(type)) sizeOf = timeOf;
  else if (type.startsWith("interval") && !type.endsWith("]")) sizeOf = secondsOf;
  const breakTie = numeric ? compareExactly : compare;

  const keyed = rows.flatMap((row) => {
    const text = row[column];
    return text === null ? [] : { row, text, size: sizeOf(text) };
  });
  const sign = descending ? -1 : 1;
  keyed.sort((a, b) => sign * (compare(a.size, b.size) || (a.text === b.text ? 0 : breakTie(a.text, b.text))));
  return [...keyed.map(({ row }) => row), ...rows.filter((row) => row[column] === null)];
}
