// Follows what becomes of each statement. Its own reply does not settle that: a later one may undo it.

import { controlOf, mayChange, savepointOf } from "./statements.js";

/** @import { Answer, Problem, Transaction } from "./api.js" */
/** @import { Statement } from "./statements.js" */

/**
 * @typedef {"not run" | "running" | "done" | "uncommitted" | "committed" | "rolled back" | "failed" | "canceled"
 *   | "unknown"} Fate
 */

/**
 * @typedef {object} Outcome
 * @property {Statement} statement
 * @property {Fate} fate
 * @property {Answer} [answer]
 * @property {Problem} [error]
 * @property {string} [query] its ID in dfd.queries
 */

/** The SQLSTATE of a commit that may or may not have happened. */
const completionUnknown = "40003";

/**
 * Reports whether a statement makes changes last if it succeeds.
 * @param {Statement} statement
 * @param {Transaction} before
 */
export const isCommitting = (statement, before) =>
  before === "none" ? mayChange(statement) : before === "open" && controlOf(statement) === "commit";

/** @param {Outcome} outcome */
export const isUnknown = (outcome) => outcome.fate === "unknown";

export class Ledger {
  /** @type {Outcome[]} the changes of the open transaction */
  pending = [];
  /** @type {{name: string, changes: number}[]} */
  #savepoints = [];

  /**
   * Takes in the reply to a statement.
   * @param {Outcome} outcome
   * @param {Answer} answer
   * @param {Transaction} before
   * @param {Transaction} after
   */
  replied(outcome, answer, before, after) {
    outcome.answer = answer;
    outcome.error = answer.error;
    const { statement, error } = outcome;
    const control = controlOf(statement);
    const commits = isCommitting(statement, before);
    if (error?.code === completionUnknown || (after === "lost" && commits && answer.results.length === 0)) {
      this.unanswered(outcome, before);
      return;
    }
    if (error) {
      outcome.fate = error.code === "57014" ? "canceled" : "failed";
    } else if (control) {
      outcome.fate = control === "commit" && before === "failed" ? "rolled back" : "done";
      this.#control(statement, before);
    } else if (!mayChange(statement)) {
      outcome.fate = "done";
    } else if (before === "none") {
      outcome.fate = "committed";
    } else {
      outcome.fate = "uncommitted";
      this.pending.push(outcome);
    }
    if (after === "none" || after === "lost") this.settle("rolled back");
  }

  /**
   * Takes in that nobody knows how a statement ended. The session is not used again, so only a COMMIT can have
   * kept the changes of its transaction.
   * @param {Outcome} outcome
   * @param {Transaction} before
   */
  unanswered(outcome, before) {
    outcome.fate = "unknown";
    this.settle(isCommitting(outcome.statement, before) ? "unknown" : "rolled back");
  }

  /**
   * Ends the transaction.
   * @param {Fate} fate of its changes
   */
  settle(fate) {
    for (const outcome of this.pending.splice(0)) outcome.fate = fate;
    this.#savepoints = [];
  }

  /**
   * @param {Statement} statement which has succeeded
   * @param {Transaction} before
   */
  #control(statement, before) {
    const name = savepointOf(statement);
    const latest = this.#savepoints.findLastIndex((savepoint) => savepoint.name === name);
    switch (controlOf(statement)) {
      case "commit":
        this.settle(before === "open" ? "committed" : "rolled back");
        break;
      case "rollback":
        this.settle("rolled back");
        break;
      case "savepoint":
        this.#savepoints.push({ name, changes: this.pending.length });
        break;
      case "release":
        this.#savepoints.splice(latest);
        break;
      case "rollback to":
        // The server has found the savepoint. If it is not found here, its name was spelt in another way.
        for (const outcome of this.pending.splice(this.#savepoints[latest]?.changes ?? 0)) {
          outcome.fate = latest < 0 ? "unknown" : "rolled back";
        }
        this.#savepoints.splice(latest + 1);
        break;
    }
  }
}
