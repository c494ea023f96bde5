// Turns a result's rows into the series of a chart, and gives each row its place along the bottom.

import { isNumeric } from "./format.js";
import { isTime, timeOf } from "./values.js";

/** @import { Result } from "./api.js" */

/**
 * @typedef {object} Point
 * @property {number} place along the bottom
 * @property {string} text its value, as the server wrote it
 * @property {number} value not finite where the series has a gap
 */

/**
 * @typedef {object} Data
 * @property {Map<string | null, Point[]>} series by the second key, each in the order of its places
 * @property {Map<number, string>} labels of the places, in their order
 * @property {number} unplaced counts the rows that have no place, such as those of a NULL date
 */

/**
 * Times are placed by their value, as are numbers under a line. Anything else keeps the order of the rows.
 * @param {Pick<Result, "columns" | "rows">} result
 * @param {{x: number, y: number, split: number, asLine: boolean}} choice of columns; split is -1 for none
 * @returns {Data}
 */
export function seriesOf({ columns, rows }, { x, y, split, asLine }) {
  const { type } = columns[x];
  const measure = isTime(type) ? timeOf : asLine && isNumeric(type) ? Number : () => NaN;
  const measured = rows.map((row) => (row[x] === null ? NaN : measure(row[x])));
  const places = measured.some(Number.isFinite) ? measured : categories(rows, x, split);

  const placed = rows
    .map((row, i) => ({ row, place: places[i] }))
    .filter(({ place }) => Number.isFinite(place))
    .sort((a, b) => a.place - b.place);
  /** @type {Data} */
  const data = { series: new Map(), labels: new Map(), unplaced: rows.length - placed.length };
  for (const { row, place } of placed) {
    const key = split < 0 ? null : row[split];
    const points = data.series.get(key) ?? [];
    const text = row[y] ?? "NULL";
    points.push({ place, text, value: Number(text) });
    data.series.set(key, points);
    data.labels.set(place, row[x] ?? "NULL");
  }
  return data;
}

/**
 * Rows of different series share the place of their label. A label that one series repeats gets another place, so
 * that no bar hides another.
 * @param {Result["rows"]} rows
 * @param {number} x
 * @param {number} split
 */
function categories(rows, x, split) {
  /** @type {Map<string, number>} */
  const repeats = new Map();
  /** @type {Map<string, number>} */
  const places = new Map();
  return rows.map((row) => {
    const pair = JSON.stringify([row[x], row[split]]);
    const repeat = repeats.get(pair) ?? 0;
    repeats.set(pair, repeat + 1);
    const key = JSON.stringify([row[x], repeat]);
    const place = places.get(key) ?? places.size;
    places.set(key, place);
    return place;
  });
}

/**
 * Returns the stretches of a series between its gaps.
 * @param {Point[]} points
 */
export function stretches(points) {
  /** @type {Point[][]} */
  const all = [[]];
  for (const point of points) {
    if (Number.isFinite(point.value)) all[all.length - 1].push(point);
    else all.push([]);
  }
  return all.filter((stretch) => stretch.length > 0);
}
