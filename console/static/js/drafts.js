// Keeps the text of the editor's tabs in the browser's storage, for each role.
//
// Several windows share that storage. Each tab has a key of its own, and a window never writes over text that it
// has not seen: it saves its own under a new key instead.

import { withoutPasswords } from "./tokens.js";

/**
 * @typedef {object} Saved
 * @property {string} name
 * @property {string} text
 * @property {number} created orders the tabs
 * @property {number} closed when the tab was closed, or 0
 */

/** How many closed tabs can be opened again. */
const mostClosed = 30;

/** @param {string} user */
const prefixOf = (user) => `dfd.tab/${encodeURIComponent(user)}/`;
const newID = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

export class Draft {
  /** Whether the browser refused the latest change. */
  unsaved = false;
  #user;
  /** @type {string | null} what this window last read or wrote under the key */
  #stored = null;

  /**
   * @param {string} user
   * @param {Saved} saved
   */
  constructor(user, { name, text, created, closed }) {
    this.#user = user;
    this.key = prefixOf(user) + newID();
    this.name = name;
    this.text = text;
    this.created = created;
    this.closed = closed;
  }

  /**
   * Returns a role's tabs in their order, and forgets those that were closed longest ago.
   * @param {string} user
   */
  static load(user) {
    const drafts = [];
    for (const [key, stored] of Object.entries(localStorage)) {
      if (!key.startsWith(prefixOf(user))) continue;
      const draft = new Draft(user, JSON.parse(stored));
      draft.key = key;
      draft.#stored = stored;
      drafts.push(draft);
    }
    const closed = drafts.filter((draft) => draft.closed > 0).sort((a, b) => b.closed - a.closed);
    const forgotten = closed.slice(mostClosed);
    for (const draft of forgotten) localStorage.removeItem(draft.key);
    return drafts.filter((draft) => !forgotten.includes(draft)).sort((a, b) => a.created - b.created);
  }

  save() {
    if (localStorage.getItem(this.key) !== this.#stored) {
      this.key = prefixOf(this.#user) + newID();
      this.#stored = null;
    }
    if (this.closed > 0 && this.text.trim() === "") {
      localStorage.removeItem(this.key);
      this.unsaved = false;
      return;
    }
    const { name, text, created, closed } = this;
    const stored = JSON.stringify({ name, text: withoutPasswords(text), created, closed });
    try {
      localStorage.setItem(this.key, stored);
      this.#stored = stored;
      this.unsaved = false;
    } catch {
      this.unsaved = true;
    }
  }
}
