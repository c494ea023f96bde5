// The editor's session, which keeps settings, temporary tables and a transaction from one run to the next.
//
// A session that is lost stays lost until the user asks for a new one: what was meant for its transaction, its role
// or its temporary tables must not run without them.

import { closeSession, describeSession, Failure, openSession, problemOf, run, select } from "./api.js";
import { isCommitting, isUnknown, Ledger } from "./ledger.js";
import { customizes } from "./statements.js";

/** @import { Problem, State } from "./api.js" */
/** @import { Outcome } from "./ledger.js" */
/** @typedef {{id: string, state: string, progress: number | null, started: number, elapsed_ms: number}} Query */

/** Under this key, a page leaves word for the next that it went away in the middle of something. */
const unfinished = "dfd.unfinished";

const losses = {
  ended: "Its settings and temporary tables are gone.",
  rolledBack: "Its open transaction was not committed, and its settings and temporary tables are gone.",
  unknown: "Whether its last statement took effect is unknown: look at the data before you run that again.",
};

/** Fires "change" when its state has changed. */
export class Session extends EventTarget {
  ledger = new Ledger();
  /** @type {State} */
  state = { transaction: "none", dialect: "postgres", pid: 0 };
  /** What went with the session, once it is lost. */
  loss = "";
  /** Whether the open transaction is one that a script began for itself, and will end. */
  implicit = false;
  #id = "";
  #sequence = 0;
  /** Whether a statement that would commit something has been sent, and not answered. */
  #committing = false;
  /** Whether the session has a setting or a temporary table that a new one would not. */
  #customized = false;

  constructor() {
    super();
    const loss = sessionStorage.getItem(unfinished);
    if (loss !== null) this.#lose(loss);
    addEventListener("pagehide", () => {
      const atStake = this.#atStake();
      if (atStake) this.#lose(atStake);
      else void this.close();
    });
  }

  /** Whether leaving the page would end a transaction or a write. */
  get isEngaged() {
    return this.#committing || ["open", "failed"].includes(this.state.transaction);
  }

  /** The state of the transaction that the user knows of. */
  get shownTransaction() {
    const { transaction } = this.state;
    return this.implicit && transaction !== "lost" ? "none" : transaction;
  }

  /** Says what would go with the session, or has gone. */
  #atStake() {
    if (this.state.transaction === "lost") return this.loss;
    if (this.#committing) return losses.unknown;
    if (this.state.transaction !== "none") return losses.rolledBack;
    return this.#customized ? losses.ended : undefined;
  }

  /** Tells the listeners, and leaves word in case the page goes. */
  changed() {
    const loss = this.#atStake();
    if (loss === undefined) sessionStorage.removeItem(unfinished);
    else sessionStorage.setItem(unfinished, loss);
    this.dispatchEvent(new Event("change"));
  }

  /** @param {string} loss */
  #lose(loss) {
    // If the node does not hear of this, the session expires.
    if (this.#id) closeSession(this.#id).catch(() => {});
    this.#id = "";
    this.loss = loss;
    this.state = { ...this.state, transaction: "lost" };
    this.ledger.settle("rolled back");
    this.changed();
  }

  /** Ends the session at the user's wish, so that there is nothing to warn of. */
  async close() {
    const id = this.#id;
    this.#id = "";
    this.renew();
    if (id) await closeSession(id).catch(() => {});
  }

  /** Lets the next run open a new session in place of one that is lost. */
  renew() {
    this.#committing = false;
    this.#customized = false;
    this.state = { transaction: "none", dialect: "postgres", pid: 0 };
    this.changed();
  }

  /**
   * Opens the session, or checks that it is still there, and returns its ID. If this fails, nothing has been run.
   * Once a statement has been sent, nobody can say that: the browser may have sent it twice.
   */
  async ready() {
    if (this.state.transaction === "lost") {
      throw new Failure({ code: "08003", message: "Nothing was run, because the editor's session has ended." });
    }
    try {
      this.#id ||= await openSession();
      this.state = await describeSession(this.#id);
    } catch (error) {
      const problem = problemOf(error);
      if (problem.code === "08003") this.#lose(this.#atStake() ?? losses.ended);
      throw new Failure({ ...problem, hint: `Nothing was run. ${problem.hint ?? ""}` });
    }
    this.changed();
    return this.#id;
  }

  /**
   * Runs one statement, and fills in its outcome.
   * @param {Outcome} outcome
   */
  async execute(outcome) {
    const before = this.state.transaction;
    outcome.fate = "running";
    const commits = isCommitting(outcome.statement, before);
    this.#committing = commits;
    this.changed();
    try {
      const answer = await run({ sql: outcome.statement.sql, session: this.#id, sequence: ++this.#sequence });
      this.state = answer.session ?? this.state;
      this.ledger.replied(outcome, answer, before, this.state.transaction);
    } catch (error) {
      this.#noAnswer(outcome, problemOf(error));
    }
    this.#committing = false;
    this.#customized ||= !outcome.error && customizes(outcome.statement);
    if (this.state.transaction !== "lost") this.changed();
    else if (commits && isUnknown(outcome)) this.#lose(losses.unknown);
    else this.#lose(before === "none" || commits ? losses.ended : losses.rolledBack);
  }

  /**
   * @param {Outcome} outcome
   * @param {Problem} problem
   */
  #noAnswer(outcome, problem) {
    if (problem.code === "08P01") {
      // The node could not read the request.
      outcome.fate = "failed";
      outcome.error = problem;
      return;
    }
    outcome.error = {
      code: "08007",
      message: "The reply was lost, so the outcome is unknown.",
      detail: problem.message,
    };
    this.ledger.unanswered(outcome, this.state.transaction);
    this.state = { ...this.state, transaction: "lost" };
  }

  async cancel() {
    await select("SELECT pg_cancel_backend($1) FROM (SELECT FROM dfd.nodes LIMIT 1)", [String(this.state.pid)]);
  }

  /**
   * Returns the session's queries that the node remembers, the longest first.
   * @returns {Promise<Query[]>}
   */
  queries() {
    return select(
      `SELECT id, state, progress, elapsed_ms, extract(epoch FROM started_at) * 1000000 AS started
       FROM dfd.queries WHERE pid = $1 ORDER BY elapsed_ms DESC`,
      [String(this.state.pid)],
    );
  }
}
