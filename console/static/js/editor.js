// The SQL editor's page.

import { problemOf } from "./api.js";
import { completionsFrom } from "./completion.js";
import { fill, h } from "./dom.js";
import { duration } from "./format.js";
import { live } from "./live.js";
import { report, summary } from "./outcomes.js";
import { bar, button, empty, message } from "./parts.js";
import { Script } from "./script.js";
import { Session } from "./session.js";
import { mayChange, split } from "./statements.js";
import { transactionBar } from "./transaction.js";
import { schemaTree } from "./tree.js";
import { createWorkbook } from "./workbook.js";

/** @import { Catalog } from "./catalog.js" */
/** @import { Scope } from "./input.js" */
/** @import { Outcome } from "./ledger.js" */
/** @import { Statement } from "./statements.js" */
/** @import { Dialect } from "./tokens.js" */

/**
 * @typedef {object} Source what is to be run
 * @property {string} text
 * @property {(dialect: Dialect) => Statement[]} statements
 * @property {(at: number) => string} [markFault]
 */

const nothingToRun = {
  code: "",
  message: "There is no statement here to run.",
  hint: "Put the cursor in one, select some, or use Run all.",
};

/**
 * @param {string} user
 * @param {Catalog} catalog
 */
export function createEditor(user, catalog) {
  const session = new Session();
  const workbook = createWorkbook(user, {
    submit,
    dialect: () => session.state.dialect,
    completions: completionsFrom(catalog),
  });
  const runButton = button("Run", () => submit("current"), "primary run");
  const runAllButton = button("Run all", () => submit("all"), "run-all");
  const cancelButton = button("Cancel", cancel, "danger cancel");
  runButton.title = "The selection, or the statement at the cursor (Ctrl-Enter)";
  runAllButton.title = "Every statement in this tab (Ctrl-Shift-Enter)";
  cancelButton.hidden = true;
  const status = h("div", "status");
  const trouble = h("div", "trouble");
  const output = h("div", "stack output", h("div", "card", empty("Results appear here.")));
  let shown = new AbortController();
  let running = false;
  /** @type {Script | undefined} */
  let script;

  addEventListener("beforeunload", (event) => {
    if (session.isEngaged || workbook.isUnsaved()) event.preventDefault();
  });

  function cancel() {
    script?.cancel().catch((error) => fill(trouble, message(problemOf(error))));
  }

  /** @param {Scope} scope */
  function submit(scope) {
    const { text, statements, markFault } = workbook.input.take();
    void run({ text, statements: (dialect) => statements(scope, dialect), markFault });
  }

  /** @param {boolean} now */
  function setRunning(now) {
    running = now;
    // A button that is hidden or disabled would drop the keyboard's focus.
    if (!running && document.activeElement === cancelButton) workbook.input.focus();
    runButton.ariaDisabled = String(running);
    runAllButton.ariaDisabled = String(running);
    cancelButton.hidden = !running || !script;
    output.ariaBusy = String(running);
  }

  /** @param {Source} source */
  async function run(source) {
    if (running) return;
    setRunning(true);
    fill(trouble);
    // The changes of a transaction stay in view until the run that settles them.
    const earlier = [...session.ledger.pending];
    try {
      await session.ready();
      const statements = source.statements(session.state.dialect);
      if (statements.length === 0) fill(trouble, message(nothingToRun, "notice"));
      else show(earlier, await execute(source.text, statements), source);
    } catch (error) {
      fill(trouble, message(problemOf(error)));
      show(earlier, [], source);
    } finally {
      script = undefined;
      setRunning(false);
    }
  }

  /**
   * @param {string} text
   * @param {Statement[]} statements
   */
  async function execute(text, statements) {
    const started = new Script(session, text, statements);
    script = started;
    setRunning(true);
    const ended = new AbortController();
    fill(status, progress(session, started, ended.signal));
    await started.run();
    ended.abort();
    await findQueries(session, started.outcomes);
    return started.outcomes;
  }

  /**
   * @param {Outcome[]} earlier
   * @param {Outcome[]} outcomes
   * @param {Source} source
   */
  function show(earlier, outcomes, { markFault }) {
    shown.abort();
    shown = new AbortController();
    fill(status, summary(outcomes));
    fill(output, ...report(earlier, outcomes, { session, markFault, gone: shown.signal }));
    if ([...earlier, ...outcomes].some(changesCatalog)) catalog.forget();
  }

  /** @param {string} sql */
  const runOwn = (sql) => run({ text: sql, statements: (dialect) => split(sql, dialect) });
  const transaction = transactionBar(session, runOwn, () => {
    fill(trouble);
    workbook.input.focus();
  });
  const toolbar = h("div", "toolbar", runButton, runAllButton, cancelButton, status);
  const desk = h("div", "stack", h("div", "card", workbook.element, toolbar), transaction, trouble, output);

  return {
    page: h("section", "page editor", schemaTree(catalog, workbook.input.insert), desk),
    session,
    focus: workbook.input.focus,
    /** @param {string} sql */
    open(sql) {
      workbook.open(sql);
      location.hash = "editor";
    },
  };
}

/** @param {Outcome} outcome */
function changesCatalog({ statement, fate }) {
  const leavesIt = ["insert", "update", "delete", "merge", "copy", "set", "reset"];
  return fate === "committed" && mayChange(statement) && !leavesIt.includes(statement.words[0]);
}

/**
 * Gives each outcome the longest of the queries that began while its statement ran. Without one it has no plan.
 * @param {Session} session
 * @param {Outcome[]} outcomes
 */
async function findQueries(session, outcomes) {
  if (session.state.transaction === "lost") return;
  const queries = await session.queries().catch(() => []);
  for (const outcome of outcomes) {
    const { answer } = outcome;
    outcome.query = answer && queries.find(({ started }) => answer.started <= started && started <= answer.ended)?.id;
  }
}

/**
 * @param {Session} session
 * @param {Script} script
 * @param {AbortSignal} ended
 */
function progress(session, script, ended) {
  const started = performance.now();
  return live(async () => {
    const elapsed = performance.now() - started;
    const queries = elapsed < 500 ? [] : await session.queries();
    const query = queries.find(({ state }) => state === "running" || state === "queued");
    const share = query?.state === "running" ? query.progress : null;
    const place = script.outcomes.findIndex(({ fate }) => fate === "running") + 1;
    const facts = [
      query?.state === "queued" ? "Queued" : "Running",
      place > 0 && script.outcomes.length > 1 && `${place} of ${script.outcomes.length}`,
      share !== null && `${Math.floor(share * 100)}%`,
      elapsed > 500 && duration(elapsed),
    ];
    return [h("span", "progress", bar(share), facts.filter(Boolean).join(" · "))];
  }, ended);
}
