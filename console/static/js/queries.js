// The list of running and recent queries, and the page of one.

import { problemOf, select } from "./api.js";
import { fill, h } from "./dom.js";
import { bytes, count, duration, shortened, timeOfDay } from "./format.js";
import { highlighted } from "./highlight.js";
import { badge, bar, button, empty, figure, live, message } from "./parts.js";
import { planOf } from "./plan.js";

/**
 * @typedef {object} Query a row of dfd.queries
 * @property {string} id
 * @property {string} node
 * @property {string} state
 * @property {string | null} sql
 * @property {string | null} user_name
 * @property {string | null} error
 * @property {string | null} trace_id
 * @property {number} started in seconds since 1970
 * @property {number} elapsed_ms
 * @property {number | null} progress
 * @property {number} attempts
 * @property {number} scanned_bytes
 * @property {number} exchanged_bytes
 * @property {number} spilled_bytes
 */

const listed = 200;
const isActive = "state IN ('running', 'queued')";
const selectQueries = "SELECT *, extract(epoch FROM started_at) AS started FROM dfd.queries";

/** @param {Query} query */
const hasEnded = (query) => query.state !== "running" && query.state !== "queued";

/** @param {AbortSignal} gone */
export function queriesPage(gone) {
  const search = h("input", { type: "search", placeholder: "Filter by text, role or state", ariaLabel: "Filter" });
  const trouble = h("div");
  const load = async () => {
    /** @type {Query[]} */
    const queries = await select(
      `${selectQueries} WHERE strpos(lower(concat_ws(' ', id, sql, user_name, state, node)), lower($1)) > 0
        AND pid IS DISTINCT FROM pg_backend_pid()
       ORDER BY ${isActive} DESC, started_at DESC LIMIT ${listed}`,
      [search.value],
    );
    if (queries.length === 0) return [h("div", "card", empty("No running or recent query matches."))];
    const titles = ["State", "SQL", "Role", "Node", "Started", "Time", "Scanned", ""];
    const head = h("thead", {}, h("tr", {}, ...titles.map((title) => h("th", {}, title))));
    return [
      h("div", "card", h("table", "list queries", head, h("tbody", {}, ...queries.map((query) => row(query, trouble))))),
      queries.length === listed && h("p", "faint", `These are the latest ${listed}. dfd.queries has more.`),
    ];
  };
  return h("section", "page", h("div", "spread", h("h1", {}, "Queries"), search), trouble, live(load, gone));
}

/**
 * @param {Query} query
 * @param {Element} trouble
 */
function row(query, trouble) {
  const text = shortened((query.sql ?? "").replaceAll(/\s+/g, " "), 300) || query.id;
  const cells = [
    badge(query.state),
    h("a", { href: `#queries/${encodeURIComponent(query.id)}` }, ...highlighted(text), progress(query)),
    query.user_name,
    query.node,
    timeOfDay(query.started),
    duration(query.elapsed_ms),
    bytes(query.scanned_bytes),
    cancelButton(query, trouble),
  ];
  return h("tr", {}, ...cells.map((cell) => h("td", {}, cell)));
}

/** @param {Query} query */
function progress(query) {
  const percent = query.progress === null ? "" : `${Math.floor(query.progress * 100)}%`;
  return query.state === "running" && h("span", "progress", bar(query.progress), percent);
}

/**
 * @param {Query} query
 * @param {Element} trouble
 */
function cancelButton(query, trouble) {
  // By now the query may have ended, and its session begun another.
  const cancel = () =>
    select(`SELECT pg_cancel_backend(pid) FROM dfd.queries WHERE id = $1 AND ${isActive}`, [query.id]).then(
      () => fill(trouble),
      (error) => fill(trouble, message(problemOf(error))),
    );
  return !hasEnded(query) && button("Cancel", cancel, "danger cancel");
}

/**
 * @param {string} id
 * @param {(sql: string) => void} edit
 * @param {AbortSignal} gone
 */
export function queryPage(id, edit, gone) {
  const trouble = h("div");
  /** @param {() => void} done */
  const load = async (done) => {
    /** @type {Query[]} */
    const [query] = await select(`${selectQueries} WHERE id = $1`, [id]);
    if (!query || hasEnded(query)) done();
    if (!query) return [h("div", "card", empty("No node remembers this query."))];
    const sql = query.sql ?? "";
    const actions = h(
      "div",
      "actions",
      cancelButton(query, trouble),
      button("Open in the editor", () => edit(sql)),
    );
    return [
      facts(query),
      progress(query),
      query.error !== null && message({ code: "", message: query.error }),
      h("div", "card spread top", h("pre", "sql", ...highlighted(sql)), actions),
      h("div", "card", await planOf(id)),
    ];
  };
  const title = h("h1", {}, h("a", { href: "#queries" }, "Queries"), ` / ${id}`);
  return h("section", "page", title, trouble, live(load, gone));
}

/** @param {Query} query */
function facts(query) {
  return h(
    "div",
    "card figures",
    figure("State", badge(query.state)),
    figure("Time", duration(query.elapsed_ms)),
    figure("Scanned", bytes(query.scanned_bytes)),
    figure("Exchanged", bytes(query.exchanged_bytes)),
    figure("Spilled", bytes(query.spilled_bytes)),
    query.attempts > 1 && figure("Attempts", count(query.attempts)),
    figure("Role", query.user_name),
    figure("Coordinator", query.node),
    query.trace_id !== null && figure("Trace", h("code", {}, query.trace_id)),
  );
}
