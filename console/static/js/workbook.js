// The editor's tabs, and the input that shows one of them.

import { fill, h } from "./dom.js";
import { Draft } from "./drafts.js";
import { createInput } from "./input.js";
import { button, message } from "./parts.js";

/** @import { InputOptions } from "./input.js" */

const activeKey = "dfd.active-tab";
const full = {
  code: "",
  message: "The browser has no room to save a tab. Copy its text before you leave this page.",
};

/**
 * @param {string} user
 * @param {Omit<InputOptions, "changed">} options
 */
export function createWorkbook(user, options) {
  let drafts = Draft.load(user);
  const opened = () => drafts.filter((draft) => draft.closed === 0);
  const isUnsaved = () => drafts.some((draft) => draft.unsaved);
  const strip = h("div", "drafts");
  const trouble = h("div");
  /** @type {Draft} */
  let active;
  const input = createInput({
    ...options,
    changed(text) {
      active.text = text;
      save(active);
    },
  });

  /** @param {Draft} draft */
  function save(draft) {
    draft.save();
    if (draft === active) sessionStorage.setItem(activeKey, draft.key);
    fill(trouble, isUnsaved() && message(full));
  }

  /** @param {Draft} draft */
  function show(draft) {
    active = draft;
    sessionStorage.setItem(activeKey, draft.key);
    input.show(draft);
    draw();
  }

  /** @param {string} text */
  function add(text, name = unusedName()) {
    const draft = new Draft(user, { name, text, created: Date.now(), closed: 0 });
    drafts.push(draft);
    save(draft);
    show(draft);
  }

  function unusedName() {
    let number = 1;
    while (opened().some((draft) => draft.name === `Query ${number}`)) number++;
    return `Query ${number}`;
  }

  /** @param {Draft} draft */
  function close(draft) {
    const place = opened().indexOf(draft);
    draft.closed = Date.now();
    save(draft);
    if (draft.text.trim() === "") drafts = drafts.filter((other) => other !== draft);
    const next = draft === active ? (opened()[place] ?? opened().at(-1)) : active;
    if (next) show(next);
    else add("");
  }

  /** @param {Draft} draft */
  function reopen(draft) {
    draft.closed = 0;
    save(draft);
    show(draft);
  }

  /**
   * @param {Draft} draft
   * @param {HTMLElement} title
   */
  function rename(draft, title) {
    const field = h("input", { value: draft.name, ariaLabel: "The tab's name", maxLength: 60 });
    field.onblur = () => {
      draft.name = field.value.trim() || draft.name;
      title.textContent = draft.name;
      save(draft);
      field.replaceWith(title);
    };
    field.onkeydown = (event) => {
      if (event.key === "Escape") field.value = draft.name;
      if (event.key !== "Enter" && event.key !== "Escape") return;
      event.preventDefault();
      input.focus();
    };
    title.replaceWith(field);
    field.select();
  }

  /** @param {Draft} draft */
  function tab(draft) {
    const title = button(draft.name, () => (draft === active ? rename(draft, title) : show(draft)), "title");
    title.title = draft === active ? "Click to rename" : draft.name;
    const cross = button("×", () => close(draft), "close");
    cross.ariaLabel = "Close the tab";
    return h("span", { className: "draft", ariaCurrent: String(draft === active) }, title, cross);
  }

  function draw() {
    const plus = button("+", () => add(""), "add");
    plus.ariaLabel = "New tab";
    const closed = drafts.filter((draft) => draft.closed > 0).sort((a, b) => b.closed - a.closed);
    fill(strip, ...opened().map(tab), plus, closed.length > 0 && button("Reopen", () => reopen(closed[0]), "reopen"));
  }

  const first = opened().find((draft) => draft.key === sessionStorage.getItem(activeKey)) ?? opened().at(-1);
  if (first) show(first);
  else add(drafts.length === 0 ? "SHOW TABLES;" : "");

  return {
    element: h("div", {}, strip, input.element, trouble),
    input,
    isUnsaved,
    /**
     * Shows SQL in a tab of its own.
     * @param {string} sql
     */
    open(sql) {
      const same = opened().find((draft) => draft.text === sql);
      if (same) show(same);
      else add(sql);
    },
  };
}
