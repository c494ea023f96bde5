// The editor's session, which keeps settings, temporary tables and a transaction from one run to the next.

import { closeSession, openSession, problemOf, run, select } from "./api.js";

/** @typedef {{id: string, state: string, progress: number | null}} LatestQuery */

export class Session {
  /** @type {{id: string, pid: string} | null} */
  #open = null;

  constructor() {
    addEventListener("pagehide", () => {
      if (this.#open) void closeSession(this.#open.id);
      this.#open = null;
    });
  }

  async #connect() {
    if (this.#open) return this.#open;
    const id = await openSession();
    // Reading a view keeps this out of the recent queries.
    /** @type {{pid: number}[]} */
    const [{ pid }] = await select("SELECT pg_backend_pid() AS pid FROM dfd.nodes LIMIT 1", [], id);
    this.#open = { id, pid: String(pid) };
    return this.#open;
  }

  /** @param {string} sql */
  async run(sql) {
    try {
      return await run({ sql, session: (await this.#connect()).id });
    } catch (error) {
      // What was meant for the old session's transaction must not run in a new one unasked.
      if (problemOf(error).code === "08003") this.#open = null;
      throw error;
    }
  }

  async cancel() {
    if (this.#open) await select("SELECT pg_cancel_backend($1) FROM (SELECT FROM dfd.nodes LIMIT 1)", [this.#open.pid]);
  }

  /** @returns {Promise<LatestQuery | undefined>} */
  async latestQuery() {
    if (!this.#open) return undefined;
    /** @type {LatestQuery[]} */
    const found = await select("SELECT id, state, progress FROM dfd.queries WHERE pid = $1 ORDER BY started_at DESC LIMIT 1", [
      this.#open.pid,
    ]);
    return found.at(0);
  }
}
