// Small pieces that several pages use.

import { problemOf } from "./api.js";
import { fill, h } from "./dom.js";

/** @import { Child } from "./dom.js" */
/** @import { Problem } from "./api.js" */

/**
 * @param {string} label
 * @param {() => void} onclick
 * @param {string} className
 */
export const button = (label, onclick, className = "") => h("button", { type: "button", className, onclick }, label);

/** @param {string} state of a node, a query or a statement */
export const badge = (state) => h("span", `badge ${state.replace(" ", "-")}`, state);

/** @param {string} text */
export const empty = (text) => h("p", "empty", text);

/**
 * @param {string} label
 * @param {Child} value
 */
export const figure = (label, value) => h("div", "figure", h("span", "label", label), h("strong", {}, value));

/**
 * @param {number | null} share from 0 to 1, or null if it is unknown
 * @param {string} className
 */
export function bar(share, className = "") {
  const filled = h("i");
  if (share !== null) filled.style.width = `${Math.min(1, share || 0) * 100}%`;
  return h("span", `bar ${className} ${share === null ? "unknown" : ""}`, filled);
}

/**
 * @param {Problem} problem
 * @param {"error" | "notice"} kind
 * @param {Child} place
 */
export function message({ code, message: text, detail, hint }, kind = "error", place = null) {
  return h(
    "div",
    { className: `message ${kind}`, role: kind === "error" ? "alert" : "status" },
    h("p", {}, kind === "error" && code !== "" && h("code", {}, code), h("strong", {}, text), place),
    detail ? h("p", {}, detail) : null,
    hint ? h("p", "hint", hint) : null,
  );
}

/**
 * Returns a row of tabs, and shows the first one's content in panel.
 * @param {Element} panel
 * @param {Record<string, (left: AbortSignal) => Child>} contents by label
 * @param {AbortSignal} gone
 */
export function tabs(panel, contents, gone) {
  let showing = new AbortController();
  const row = h("div", { className: "tabs", role: "tablist" });
  for (const [label, content] of Object.entries(contents)) {
    const tab = h("button", { type: "button", role: "tab", name: label }, label);
    tab.onclick = () => {
      showing.abort();
      showing = new AbortController();
      for (const other of row.children) other.ariaSelected = String(other === tab);
      fill(panel, content(AbortSignal.any([gone, showing.signal])));
    };
    row.append(tab);
  }
  row.querySelector("button")?.click();
  return row;
}

/**
 * Returns an element that shows what load makes, once it has.
 * @param {() => Promise<Child[]>} load
 */
export function eventually(load) {
  const element = h("div", "stack", bar(null));
  load().then(
    (children) => fill(element, ...children),
    (error) => fill(element, message(problemOf(error))),
  );
  return element;
}

export const brand = () => h("span", "brand", h("img", { src: "logo.svg", alt: "" }), "dfd");
