// Writes quantities for people, and names for SQL.

const whole = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} n */
export const count = (n) => whole.format(n);

/** @param {number} n */
export const roughly = (n) => compact.format(n);

/**
 * @param {number} n
 * @param {string} noun
 * @param {(n: number) => string} write
 */
export const counted = (n, noun, write = count) => `${write(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} n */
export function bytes(n) {
  const units = ["B", "kB", "MB", "GB", "TB", "PB", "EB"];
  const power = n < 1 ? 0 : Math.floor(Math.log2(n) / 10);
  const scaled = n / 1024 ** power;
  return `${scaled.toFixed(power === 0 || scaled >= 100 ? 0 : 1)} ${units[power]}`;
}

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1000) return `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 60) return `${minutes} min ${Math.floor(ms / 1000) % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** @param {number} epochSeconds */
export const timeOfDay = (epochSeconds) => new Date(epochSeconds * 1000).toLocaleTimeString([], { hourCycle: "h23" });

/**
 * @param {string} text
 * @param {number} longest
 */
export const shortened = (text, longest) => (text.length > longest ? `${text.slice(0, longest)}…` : text);

/** @param {string} type the name of a SQL type */
export const isNumeric = (type) => /^(smallint|integer|bigint|real|double precision|numeric(\(.*\))?)$/.test(type);
