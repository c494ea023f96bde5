// Draws series as bars or lines. A chart of bars grows as wide as their labels need.

import { svg } from "./dom.js";
import { roughly, shortened } from "./format.js";
import { stretches } from "./series.js";

/** @import { Data, Point } from "./series.js" */

const [usualWidth, widest, plotHeight, top] = [1000, 40_000, 280, 16];
const [letterWidth, lineHeight, narrowestBar, longestLabel] = [6.5, 16, 5, 40];

/**
 * Successive hues are a golden angle apart, so that no two of the first few look alike.
 * @param {number} series
 */
export const colourOf = (series) => `oklch(${[0.6, 0.68, 0.52][series % 3]} 0.14 ${180 + series * 137.5})`;

/**
 * Returns the first place, the distance to the last, and the least distance between two.
 * @param {Data} data
 */
function extentOf({ labels }) {
  const places = [...labels.keys()];
  const steps = places.slice(1).map((place, i) => place - places[i]);
  return { first: places[0], span: places[places.length - 1] - places[0], step: steps.length ? Math.min(...steps) : 1 };
}

/** @param {Data} data */
function widthOfBars(data) {
  const { span, step } = extentOf(data);
  return (span / step + 1) * Math.max(lineHeight, (data.series.size + 1) * narrowestBar);
}

/** @param {Data} data */
export const barsFit = (data) => widthOfBars(data) <= widest;

/** @param {Data} data */
export const barsScroll = (data) => widthOfBars(data) > usualWidth;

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
 * @param {Data} data
 * @param {boolean} asLine
 */
export function plot(data, asLine) {
  const { first, span, step } = extentOf(data);
  const width = asLine ? usualWidth : Math.max(usualWidth, widthOfBars(data));
  const slot = (width * step) / (span + step);
  const letters = Math.min(longestLabel, Math.max(...[...data.labels.values()].map((label) => label.length)));
  const labelWidth = (letters + 2) * letterWidth;
  const slanted = !asLine && labelWidth > slot;
  const overhang = slanted ? labelWidth * Math.SQRT1_2 : labelWidth / 2;
  const left = Math.max(64, overhang - slot / 2);
  const bottom = top + plotHeight;

  const values = [...data.series.values()].flat().map((point) => point.value);
  const ticks = ticksFor(values.filter(Number.isFinite));
  /** @param {number} place */
  const xOf = (place) => left + slot * ((place - first) / step + 0.5);
  /** @param {number} value */
  const yOf = (value) => bottom - ((value - ticks[0]) / (ticks[ticks.length - 1] - ticks[0])) * plotHeight;

  const scale = ticks.flatMap((tick) => [
    svg("line", { x1: left, x2: left + width, y1: yOf(tick), y2: yOf(tick) }),
    svg("text", { x: left - 10, y: yOf(tick) + 4, "text-anchor": "end" }, roughly(tick)),
  ]);

  const labels = svg("g", { class: "labels" });
  let free = -Infinity;
  for (const [place, label] of data.labels) {
    const [x, y] = [xOf(place), bottom + 18];
    if (asLine && x < free) continue;
    free = x + labelWidth;
    const text = svg("text", { x, y, "text-anchor": slanted ? "end" : "middle" }, shortened(label, longestLabel));
    if (slanted) text.setAttribute("transform", `rotate(-45 ${x} ${y})`);
    labels.append(text);
  }

  const barWidth = Math.min((slot * 0.8) / data.series.size, 90);
  const groups = [...data.series].map(([name, points], i) => {
    /** @param {Point} point */
    const tip = ({ place, text }) =>
      svg("title", {}, `${data.labels.get(place)}${name === null ? "" : `, ${name}`}: ${text}`);
    /** @param {Point} point */
    const dot = (point) =>
      svg("circle", { cx: xOf(point.place), cy: yOf(point.value), r: points.length > 150 ? 1.5 : 3 }, tip(point));
    /** @param {Point} point */
    const bar = (point) => {
      const x = xOf(point.place) + barWidth * (i - data.series.size / 2);
      const [y, zero] = [yOf(point.value), yOf(0)];
      // A bar of zero is a thin line, which tells it from the gap of a NULL.
      const height = Math.max(1, Math.abs(y - zero));
      return svg("rect", { x, width: barWidth, y: Math.min(y, zero), height, rx: 2 }, tip(point));
    };
    /** @param {Point[]} stretch */
    const line = (stretch) =>
      svg("polyline", { points: stretch.map((p) => `${xOf(p.place)},${yOf(p.value)}`).join(" ") });

    const drawn = stretches(points);
    const marks = asLine ? [...drawn.map(line), ...drawn.flat().map(dot)] : drawn.flat().map(bar);
    return svg("g", { class: "series", color: colourOf(i) }, ...marks);
  });

  const fullWidth = left + width + (slanted ? 24 : Math.max(24, overhang - slot / 2));
  const fullHeight = bottom + 30 + (slanted ? overhang : 0);
  const picture = svg("svg", { viewBox: `0 0 ${fullWidth} ${fullHeight}`, role: "img" }, ...scale, labels, ...groups);
  picture.style.minWidth = `${fullWidth * 0.85}px`;
  picture.style.maxWidth = `${fullWidth * 1.3}px`;
  return picture;
}
