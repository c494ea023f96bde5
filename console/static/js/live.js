// Keeps part of a page up to date.

import { problemOf } from "./api.js";
import { fill, h } from "./dom.js";
import { timeOfDay } from "./format.js";
import { message } from "./parts.js";

/** @import { Problem } from "./api.js" */
/** @import { Child } from "./dom.js" */

/** After this many milliseconds without an answer, what is shown counts as out of date. */
const patience = 8000;

/**
 * Returns an element that shows what load makes. It loads again every second
 * while the page is in view, until gone is aborted or load calls done.
 * @param {(done: () => void) => Promise<Child[]>} load
 * @param {AbortSignal} gone
 */
export function live(load, gone) {
  const trouble = h("div");
  const content = h("div", "stack");
  const paused = h("p", { className: "paused", hidden: true }, "Paused while text is selected");
  const element = h("div", "live", trouble, content, paused);
  let wanted = true;
  let pressed = false;
  let loadedAt = 0;
  element.addEventListener("pointerdown", (event) => (pressed = event.button === 0));
  // A drag ends with pointercancel instead of pointerup.
  for (const type of ["pointerup", "pointercancel", "blur"]) {
    addEventListener(type, () => (pressed = false), { signal: gone });
  }

  /** @param {Problem} problem */
  function markStale(problem) {
    const hint = loadedAt > 0 ? `What is below was true at ${timeOfDay(loadedAt / 1000)}.` : problem.hint;
    fill(trouble, message({ ...problem, hint }));
    content.classList.add("stale");
    for (const state of content.querySelectorAll(".perishable, .badge:is(.alive, .draining, .running, .queued)")) {
      state.classList.remove("alive", "draining", "running", "queued");
      state.textContent = "unknown";
    }
  }

  async function refresh() {
    const overdue = setTimeout(() => markStale({ code: "", message: "The node does not answer." }), patience);
    try {
      let last = false;
      const children = await load(() => (last = true));
      fill(trouble);
      // Replacing what is being clicked or selected would undo that.
      paused.hidden = !(getSelection()?.type === "Range" && getSelection()?.containsNode(element, true));
      if (pressed || !paused.hidden) return;
      fillKeepingFocus(content, children);
      content.classList.remove("stale");
      loadedAt = Date.now();
      wanted = !last;
    } catch (error) {
      markStale(problemOf(error));
    } finally {
      clearTimeout(overdue);
    }
  }

  void (async () => {
    await refresh();
    while (wanted) {
      await new Promise((resolve) => setTimeout(resolve, 1000));
      if (gone.aborted) return;
      if (!document.hidden && element.isConnected) await refresh();
    }
  })();
  return element;
}

/**
 * Replaces an element's children. If the keyboard's focus was in a part with an ID, it goes to the like control of
 * the new part with that ID, or else to its first link or harmless button.
 * @param {Element} element
 * @param {Child[]} children
 */
function fillKeepingFocus(element, children) {
  const focused = element.contains(document.activeElement) ? document.activeElement : null;
  const id = focused?.closest("[id]")?.id;
  fill(element, ...children);
  if (!focused || !id) return;
  /** @type {HTMLElement[]} */
  const controls = Array.from(document.getElementById(id)?.querySelectorAll("a, button") ?? []);
  const like = controls.find(
    ({ tagName, className }) => tagName === focused.tagName && className === focused.className,
  );
  (like ?? controls.find((control) => !control.matches(".danger")))?.focus({ preventScroll: true });
}
