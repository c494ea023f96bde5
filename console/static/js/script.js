// Runs some statements, one at a time, so that each has its own outcome, rows and plan.
//
// They are still one transaction unless they say otherwise, as they would be if PostgreSQL got them in one message.
// So a script that deletes and then fails to insert loses nothing.

import { controlOf, split } from "./statements.js";

/** @import { Outcome } from "./ledger.js" */
/** @import { Session } from "./session.js" */
/** @import { Statement } from "./statements.js" */

/** @type {(statement: Statement) => Outcome} */
const notRun = (statement) => ({ statement, fate: "not run" });

const activeTransaction = "25001";

export class Script {
  /** @type {Outcome[]} */
  outcomes;
  #session;
  #text;
  /** @type {Promise<unknown> | undefined} */
  #canceling;

  /**
   * @param {Session} session which is ready
   * @param {string} text
   * @param {Statement[]} statements that follow each other in the text
   */
  constructor(session, text, statements) {
    this.#session = session;
    this.#text = text;
    this.outcomes = statements.map(notRun);
  }

  /** Runs up to the first statement that fails. */
  async run() {
    let whole = true;
    for (let i = 0; whole && i < this.outcomes.length; i++) {
      const { dialect } = this.#session.state;
      whole = !this.#canceling && (await this.#step(this.outcomes[i]));
      if (this.#session.state.dialect !== dialect) this.#splitAgain(i);
    }
    // A request to cancel that is still on its way must not hit a later statement.
    await this.#canceling;
    if (this.#session.implicit && this.#session.state.transaction !== "lost") {
      await this.#own(whole && !this.#canceling ? "COMMIT" : "ROLLBACK");
    }
    this.#session.implicit = false;
    this.#session.changed();
  }

  /** Stops the statement that is running, and those after it. */
  cancel() {
    const request = this.#session.cancel();
    this.#canceling = Promise.allSettled([this.#canceling, request]);
    return request;
  }

  /**
   * @param {Outcome} outcome
   * @returns {Promise<boolean>} whether to go on
   */
  async #step(outcome) {
    const control = controlOf(outcome.statement);
    if (this.outcomes.length > 1 && this.#session.state.transaction === "none" && !control) {
      this.#session.implicit = true;
      if (!(await this.#own("BEGIN")) || this.#canceling) return false;
    }
    await this.#session.execute(outcome);
    const { answer, error } = outcome;
    if (this.#session.implicit && control === "begin" && answer && !error) {
      // The user's transaction takes over what came before it.
      answer.notices = answer.notices.filter((notice) => notice.code !== activeTransaction);
      this.#session.implicit = false;
    }
    if (this.#session.implicit && error?.code === activeTransaction) {
      error.hint ??= "Statements that are run together are one transaction. Run this one by itself.";
    }
    const ended = !error && (control === "commit" || control === "rollback");
    if (ended || this.#session.state.transaction === "none") this.#session.implicit = false;
    return !error && this.#session.state.transaction !== "lost";
  }

  /**
   * Runs a statement that the user did not write. It is listed only if it goes wrong.
   * @param {string} sql
   */
  async #own(sql) {
    const outcome = notRun(split(sql, "postgres")[0]);
    await this.#session.execute(outcome);
    if (outcome.error) this.outcomes.push(outcome);
    return !outcome.error;
  }

  /**
   * In another dialect, the statements that are left may end in other places.
   * @param {number} last the one that has just run
   */
  #splitAgain(last) {
    const from = this.outcomes[last].statement.to;
    const to = this.outcomes[this.outcomes.length - 1].statement.to;
    const rest = split(this.#text, this.#session.state.dialect, from, to);
    this.outcomes = [...this.outcomes.slice(0, last + 1), ...rest.map(notRun)];
  }
}
