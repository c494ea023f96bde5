// Shows what became of each statement of a run, and the rows and the plan of the one that is chosen.

import { chart } from "./chart.js";
import { fill, h } from "./dom.js";
import { downloads } from "./download.js";
import { count, counted, duration } from "./format.js";
import { grid } from "./grid.js";
import { highlightedLine } from "./highlight.js";
import { badge, eventually, message, tabs } from "./parts.js";
import { planOf } from "./plan.js";
import { columnSummaries } from "./summary.js";

/** @import { Child } from "./dom.js" */
/** @import { Outcome } from "./ledger.js" */
/** @import { Session } from "./session.js" */

/**
 * @typedef {object} Context
 * @property {Session} session
 * @property {(at: number) => string} [markFault] marks a place in the script, and says where it is
 * @property {AbortSignal} gone
 */

/** @param {Outcome} outcome */
const rowsOf = ({ answer }) => answer?.results.find((result) => result.columns.length > 0);

/** @param {Outcome} outcome */
const millisecondsOf = ({ answer }) => (answer ? (answer.ended - answer.started) / 1000 : 0);

/**
 * Says what a statement did. What was undone, or may have been, does not read as if it had happened.
 * @param {Outcome} outcome
 */
function effectOf({ answer, error, fate }) {
  if (error) return error.code;
  const result = answer?.results.at(-1);
  if (!result) return "";
  let effect = result.tag;
  if (result.cut) effect = `more than ${counted(result.rows.length, "row")}`;
  else if (result.columns.length > 0 && !/^(INSERT|UPDATE|DELETE|MERGE)/.test(effect)) {
    effect = counted(result.rows.length, "row");
  }
  if (fate === "rolled back" && effect !== "ROLLBACK") return `${effect}, undone`;
  return fate === "unknown" ? `${effect}, if it was committed` : effect;
}

/**
 * Returns one line about a whole run.
 * @param {Outcome[]} outcomes
 */
export function summary(outcomes) {
  if (outcomes.length === 0) return "";
  const trouble = outcomes.findLast(({ error }) => error)?.fate;
  const stopped = outcomes.some(({ fate }) => fate === "not run" || fate === "rolled back") && !trouble;
  const facts = [
    outcomes.length > 1 ? counted(outcomes.length, "statement") : !trouble && effectOf(outcomes[0]),
    trouble === "unknown" ? "outcome unknown" : trouble,
    stopped && (outcomes.some(({ fate }) => fate === "not run") ? "canceled" : "rolled back"),
    trouble !== "unknown" && duration(outcomes.reduce((sum, outcome) => sum + millisecondsOf(outcome), 0)),
  ];
  return facts.filter(Boolean).join(" · ");
}

/**
 * @param {Outcome[]} earlier the changes that the transaction had before the run
 * @param {Outcome[]} outcomes
 * @param {Context} context
 * @returns {Child[]}
 */
export function report(earlier, outcomes, context) {
  const all = [...earlier, ...outcomes];
  if (all.length === 0) return [];
  const detail = h("div");
  let showing = new AbortController();
  const lines = all.map((outcome, i) => line(outcome, i < earlier.length, () => choose(outcome)));

  /** @param {Outcome | undefined} chosen */
  function choose(chosen) {
    showing.abort();
    showing = new AbortController();
    for (const [i, outcome] of all.entries()) lines[i].ariaCurrent = String(outcome === chosen);
    fill(detail, chosen && resultCard(chosen, context.session, AbortSignal.any([context.gone, showing.signal])));
  }

  const chosen = outcomes.findLast(rowsOf) ?? outcomes.findLast(({ query, error }) => query && !error);
  choose(chosen);
  const list = h("div", "card outcomes", h("table", "list", h("tbody", {}, ...lines)));
  const last = lines[all.findLastIndex(({ fate }) => fate !== "not run")];
  requestAnimationFrame(() => list.scrollTo({ top: last ? last.offsetTop - list.clientHeight / 2 : 0 }));
  const notices = outcomes.flatMap(({ answer }) => answer?.notices ?? []).slice(0, 100);
  return [
    ...outcomes.map((outcome) => errorOf(outcome, context)),
    ...notices.map((notice) => message(notice, "notice")),
    list,
    detail,
  ];
}

/**
 * @param {Outcome} outcome
 * @param {Context} context
 */
function errorOf({ statement, error }, { markFault }) {
  if (!error) return null;
  if (!error.position || !markFault) return message(error);
  const before = [...statement.sql].slice(0, error.position - 1).join("");
  return message(error, "error", h("span", "faint", ` at ${markFault(statement.from + before.length)}`));
}

/**
 * @param {Outcome} outcome
 * @param {boolean} isEarlier
 * @param {() => void} choose
 */
function line(outcome, isEarlier, choose) {
  const { statement, fate, answer, query } = outcome;
  const hasDetail = rowsOf(outcome) !== undefined || query !== undefined;
  const sql = h("button", { type: "button", disabled: !hasDetail, onclick: choose }, ...highlightedLine(statement.sql));
  return h(
    "tr",
    {},
    h("td", "fate", badge(fate)),
    h("td", "statement", sql),
    h("td", "effect", effectOf(outcome)),
    h("td", "number faint", isEarlier ? "earlier" : answer && duration(millisecondsOf(outcome))),
    h("td", {}, query !== undefined && h("a", { href: `#queries/${query}` }, "Details")),
  );
}

/**
 * @param {Outcome} outcome
 * @param {Session} session
 * @param {AbortSignal} gone
 */
function resultCard(outcome, session, gone) {
  const { statement, query } = outcome;
  const result = rowsOf(outcome);
  const panel = h("div", "panel");
  const trouble = h("div");
  const contents = {
    ...(result && { Rows: () => grid(result), Summary: () => columnSummaries(result), Chart: () => chart(result) }),
    ...(query !== undefined && { Plan: () => eventually(async () => [await planOf(query)]) }),
  };
  const cut = {
    code: "",
    message: `The result is cut: only its first ${count(result?.rows.length ?? 0)} rows are shown.`,
  };
  return h(
    "div",
    "card result",
    h(
      "div",
      "toolbar spread",
      tabs(panel, contents, gone),
      result && downloads({ statement, result, session, trouble, gone }),
    ),
    result?.cut && message(cut, "notice"),
    trouble,
    panel,
  );
}
