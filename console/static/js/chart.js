// Plots a result: one column along the bottom, and a numeric one as bars or a line.

import { fill, h, svg } from "./dom.js";
import { count, isNumeric, roughly, shortened } from "./format.js";
import { empty } from "./parts.js";

/** @import { Result } from "./api.js" */
/** @typedef {{label: string, text: string, value: number}} Point */

const [width, height] = [1100, 340];
const area = { left: 64, right: width - 24, top: 16, bottom: height - 36 };
const mostPoints = 1000;

/** @param {Result} result */
export function chart({ columns, rows }) {
  const options = () => columns.map(({ name }, i) => h("option", { value: String(i) }, shortened(name, 60)));
  const numeric = options().filter((_, i) => isNumeric(columns[i].type));
  if (numeric.length === 0 || rows.length === 0) return empty("A chart needs rows with a numeric column.");

  const x = h("select", {}, ...options());
  const y = h("select", {}, ...numeric);
  const kind = h("select", {}, h("option", {}, "bars"), h("option", {}, "line"));
  y.selectedIndex = numeric.length - 1;
  kind.value = rows.length > 60 || /^(date|timestamp)/.test(columns[0].type) ? "line" : "bars";

  const picture = h("div");
  const draw = () => {
    const points = rows.slice(0, mostPoints).map((row) => {
      const text = row[Number(y.value)] ?? "NULL";
      return { label: row[Number(x.value)] ?? "NULL", text, value: Number(text) };
    });
    fill(picture, plot(points, kind.value === "line"));
  };
  const controls = h(
    "div",
    { className: "toolbar", onchange: draw },
    h("label", {}, "Show", y),
    h("label", {}, "by", x),
    h("label", {}, "as", kind),
    rows.length > mostPoints && h("span", "faint", `Only the first ${count(mostPoints)} rows are drawn.`),
  );
  draw();
  return h("div", "chart", controls, picture);
}

/**
 * Returns round values that span zero and all of values.
 * @param {number[]} values
 */
function ticksFor(values) {
  const [least, most] = [Math.min(0, ...values), Math.max(0, ...values)];
  const rough = most / 5 - least / 5 || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((n) => n * power >= rough) ?? 10);
  const first = Math.floor(least / step);
  return Array.from({ length: Math.max(1, Math.ceil(most / step) - first) + 1 }, (_, i) => (first + i) * step);
}

/**
 * @param {Point[]} points evenly spaced, in the order of the rows
 * @param {boolean} asLine
 */
function plot(points, asLine) {
  const ticks = ticksFor(points.map((p) => p.value).filter(Number.isFinite));
  const slot = (area.right - area.left) / points.length;
  const xOf = (/** @type {number} */ i) => area.left + slot * (i + 0.5);
  const yOf = (/** @type {number} */ value) =>
    area.bottom - ((value - ticks[0]) / (ticks[ticks.length - 1] - ticks[0])) * (area.bottom - area.top);

  const scale = ticks.flatMap((tick) => [
    svg("line", { x1: area.left, x2: area.right, y1: yOf(tick), y2: yOf(tick) }),
    svg("text", { x: area.left - 10, y: yOf(tick) + 4, "text-anchor": "end" }, roughly(tick)),
  ]);
  const letters = Math.min(20, Math.max(...points.map((p) => p.label.length)));
  const every = Math.ceil((letters * 7 + 12) / slot);
  const labels = points.map(
    ({ label }, i) =>
      i % every === 0 && svg("text", { x: xOf(i), y: height - 12, "text-anchor": "middle" }, shortened(label, 20)),
  );

  const drawn = points.map((p, i) => ({ ...p, x: xOf(i), y: yOf(p.value) })).filter((p) => Number.isFinite(p.value));
  const barWidth = Math.min(slot * 0.7, 90);
  const marks = drawn.map(({ x, y, label, text }) => {
    const tip = svg("title", {}, `${label}: ${text}`);
    return asLine
      ? svg("circle", { cx: x, cy: y, r: Math.min(3.5, slot / 3) }, tip)
      : svg("rect", { x: x - barWidth / 2, width: barWidth, y: Math.min(y, yOf(0)), height: Math.abs(y - yOf(0)), rx: 3 }, tip);
  });
  const line = asLine && svg("polyline", { points: drawn.map(({ x, y }) => `${x},${y}`).join(" ") });
  return svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img" }, ...scale, ...labels, line, ...marks);
}
