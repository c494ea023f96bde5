// Lets the user choose how to plot a result: a column along the bottom, a numeric one, and one that makes series.

import { fill, h } from "./dom.js";
import { counted, isNumeric, shortened } from "./format.js";
import { empty } from "./parts.js";
import { barsFit, barsScroll, colourOf, plot } from "./plot.js";
import { seriesOf } from "./series.js";
import { isTime } from "./values.js";

/** @import { Result } from "./api.js" */
/** @import { Data } from "./series.js" */

const mostSeries = 24;

/** @param {Result} result */
export function chart(result) {
  const { columns, rows } = result;
  const options = () => columns.map(({ name }, i) => h("option", { value: String(i) }, shortened(name, 60)));
  const numeric = options().filter((_, i) => isNumeric(columns[i].type));
  if (numeric.length === 0 || rows.length === 0) return empty("A chart needs rows with a numeric column.");

  const x = h("select", { name: "x" }, ...options());
  const y = h("select", { name: "y" }, ...numeric);
  const split = h("select", { name: "split" }, h("option", { value: "-1" }, "nothing"), ...options());
  const kind = h("select", { name: "kind" }, h("option", {}, "bars"), h("option", {}, "line"));
  const time = columns.findIndex(({ type }) => isTime(type));
  x.selectedIndex = Math.max(0, time);
  y.selectedIndex = numeric.length - 1;
  split.value = String(secondKey(result, x.selectedIndex, Number(y.value)));
  kind.value = time >= 0 || (rows.length > 60 && isNumeric(columns[0].type)) ? "line" : "bars";

  const picture = h("div");
  const draw = () => {
    const asLine = kind.value === "line";
    const data = seriesOf(result, { x: Number(x.value), y: Number(y.value), split: Number(split.value), asLine });
    const obstacle = obstacleTo(data, asLine);
    if (obstacle) return fill(picture, empty(obstacle));
    fill(
      picture,
      split.value !== "-1" && legend(data),
      h("div", "picture", plot(data, asLine)),
      !asLine && barsScroll(data) && h("p", "toolbar faint", "Scroll sideways for the rest of the bars."),
      data.unplaced > 0 && h("p", "toolbar faint", `Left out, as NULL or infinite: ${counted(data.unplaced, "row")}.`),
    );
  };
  const controls = h(
    "div",
    { className: "toolbar", onchange: draw },
    h("label", {}, "Show", y),
    h("label", {}, "by", x),
    h("label", {}, "split by", split),
    h("label", {}, "as", kind),
  );
  draw();
  return h("div", "chart", controls, picture);
}

/**
 * Returns the column that tells apart the rows of one x, or -1 if no x repeats.
 * @param {Result} result
 * @param {number} x
 * @param {number} y
 */
function secondKey({ columns, rows }, x, y) {
  /** @param {number[]} key */
  const distinct = (...key) => new Set(rows.map((row) => JSON.stringify(key.map((i) => row[i])))).size;
  if (distinct(x) === rows.length) return -1;
  const candidates = [...columns.keys()].filter((i) => i !== x && i !== y && distinct(i) < rows.length);
  return candidates.find((i) => distinct(x, i) === rows.length) ?? -1;
}

/**
 * Says why a chart could not be read, if it could not.
 * @param {Data} data
 * @param {boolean} asLine
 */
function obstacleTo(data, asLine) {
  if (data.series.size > mostSeries) return `There are ${data.series.size} series, and a chart can show ${mostSeries}.`;
  if (asLine) return undefined;
  const overlap = [...data.series.values()].some((points) => points.some((p, i) => p.place === points[i - 1]?.place));
  if (overlap) return "Several rows have the same time, so their bars would hide each other. Split or group them.";
  return barsFit(data) ? undefined : "There is no room to label every bar. Choose a line, or group the rows.";
}

/** @param {Data} data */
function legend({ series }) {
  const entries = [...series.keys()].map((name, i) => {
    const swatch = h("i");
    swatch.style.background = colourOf(i);
    return h("span", {}, swatch, shortened(name ?? "NULL", 40));
  });
  return h("div", "legend", ...entries);
}
