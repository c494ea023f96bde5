// The SQL editor's page.

import { problemOf } from "./api.js";
import { chart } from "./chart.js";
import { download } from "./csv.js";
import { fill, h } from "./dom.js";
import { count, counted, duration } from "./format.js";
import { grid } from "./grid.js";
import { createInput } from "./input.js";
import { bar, button, empty, eventually, live, message, tabs } from "./parts.js";
import { planOf } from "./plan.js";
import { Session } from "./session.js";

/** @import { Answer, Result } from "./api.js" */

const welcome = "-- Ctrl-Enter runs the selected text, or all of it.\nSHOW TABLES";

export function createEditor() {
  const session = new Session();
  const input = createInput(submit);
  const runButton = button("Run", submit, "primary run");
  const cancelButton = button("Cancel", cancel, "danger cancel");
  const status = h("div", "status");
  const output = h("div", "stack output", h("div", "card", empty("Results appear here.")));
  let shown = new AbortController();
  /** @type {string | undefined} */
  let lastQuery;
  input.set(welcome);
  cancelButton.hidden = true;

  function cancel() {
    session.cancel().catch((error) => output.prepend(message(problemOf(error))));
  }

  /** @param {boolean} running */
  function setRunning(running) {
    runButton.disabled = running;
    cancelButton.hidden = !running;
    output.ariaBusy = String(running);
    shown.abort();
    shown = new AbortController();
    fill(status, running && progress(session, shown.signal));
  }

  async function submit() {
    if (runButton.disabled) return;
    const { sql, markFault } = input.take();
    setRunning(true);
    const answer = await session.run(sql).catch((error) => ({ results: [], notices: [], elapsedMs: 0, error: problemOf(error) }));
    // A statement such as SET is no query, and leaves the one before it as the latest.
    const latest = (await session.latestQuery().catch(() => undefined))?.id;
    const id = latest === lastQuery ? undefined : latest;
    lastQuery = latest;
    setRunning(false);
    fill(status, summary(answer), id !== undefined && h("a", { href: `#queries/${id}` }, "Details"));
    const { notices, error, results } = answer;
    const withRows = results.filter((result) => result.columns.length > 0);
    fill(
      output,
      error && message(error, "error", error.position ? h("span", "faint", ` at ${markFault(error.position)}`) : null),
      ...notices.map((notice) => message(notice, "notice")),
      ...withRows.map((result) => resultCard(result, !error && result === results.at(-1) ? id : undefined, shown.signal)),
    );
  }

  return {
    page: h(
      "section",
      "page editor",
      h("div", "card", input.element, h("div", "toolbar", runButton, cancelButton, status)),
      output,
    ),
    /** @param {string} sql */
    open(sql) {
      input.set(sql);
      location.hash = "editor";
    },
  };
}

/**
 * @param {Session} session
 * @param {AbortSignal} ended
 */
function progress(session, ended) {
  const started = performance.now();
  return live(async () => {
    const elapsed = performance.now() - started;
    const query = elapsed < 500 ? undefined : await session.latestQuery();
    const share = query?.state === "running" ? query.progress : null;
    const facts = [query?.state === "queued" ? "Queued" : "Running", share !== null && `${Math.floor(share * 100)}%`];
    return [h("span", "progress", bar(share), [...facts, elapsed > 500 && duration(elapsed)].filter(Boolean).join(" · "))];
  }, ended);
}

/** @param {Answer} answer */
function summary({ results, error, elapsedMs }) {
  const outcomes = results.map(({ columns, rows, tag }) => (columns.length > 0 ? counted(rows.length, "row") : tag));
  if (error) outcomes.push(error.code === "57014" ? "canceled" : "failed");
  return [...outcomes.slice(-5), duration(elapsedMs)].filter(Boolean).join(" · ");
}

/**
 * @param {Result} result
 * @param {string | undefined} id of its query
 * @param {AbortSignal} gone
 */
function resultCard(result, id, gone) {
  const panel = h("div", "panel");
  const contents = {
    Rows: () => grid(result),
    Chart: () => chart(result),
    ...(id !== undefined && { Plan: () => eventually(async () => [await planOf(id)]) }),
  };
  const cut = {
    code: "",
    message: `The result is cut: only its first ${count(result.rows.length)} rows are shown and downloaded.`,
    hint: "Use a SQL client or COPY for all of them. The results of any later statements are left out too.",
  };
  return h(
    "div",
    "card result",
    h(
      "div",
      "toolbar spread",
      tabs(panel, contents, gone),
      button("Download CSV", () => download(result), "download"),
    ),
    result.cut && message(cut, "notice"),
    panel,
  );
}
