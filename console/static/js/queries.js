// The list of running and recent queries, and the page of one.

import { Failure, ownMark, problemOf, select } from "./api.js";
import { fill, h } from "./dom.js";
import { bytes, count, duration, timeOfDay } from "./format.js";
import { highlighted, highlightedLine } from "./highlight.js";
import { live } from "./live.js";
import { badge, bar, button, empty, figure, message } from "./parts.js";
import { planOf } from "./plan.js";

/** @import { Child } from "./dom.js" */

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

/**
 * A node keeps 8 kB of a statement, less any part of a character. The start of a DELETE must not be run as if whole.
 * @param {string} sql
 */
const mayBeCut = (sql) => new TextEncoder().encode(sql).length > 8192 - 4;

/** The filter is kept while the user goes to a query and back. */
let filter = "";

/** @param {AbortSignal} gone */
export function queriesPage(gone) {
  const search = h("input", { type: "search", placeholder: "Text, role or state", ariaLabel: "Filter" });
  search.value = filter;
  search.oninput = () => {
    filter = search.value;
  };
  const own = h("input", { type: "checkbox", name: "own" });
  const trouble = h("div");
  const cancelButtons = canceller(trouble);
  const load = async () => {
    const cancelButton = await cancelButtons();
    /** @type {Query[]} */
    const queries = await select(
      `${selectQueries} WHERE strpos(lower(concat_ws(' ', id, sql, user_name, state, node)), lower($1)) > 0
        AND pid IS DISTINCT FROM pg_backend_pid()
        AND ($2 OR coalesce(strpos(sql, $3), 0) = 0 OR ${isActive} AND elapsed_ms > 5000)
       ORDER BY ${isActive} DESC, started_at DESC LIMIT ${listed}`,
      [filter, String(own.checked), ownMark],
    );
    if (queries.length === 0) return [h("div", "card", empty("No running or recent query matches."))];
    const titles = ["State", "SQL", "Role", "Node", "Started", "Time", "Scanned", ""];
    const head = h("thead", {}, h("tr", {}, ...titles.map((title) => h("th", {}, title))));
    const body = h("tbody", {}, ...queries.map((query) => row(query, cancelButton(query))));
    return [
      h("div", "card", h("table", "list queries", head, body)),
      queries.length === listed && h("p", "faint", `These are the latest ${listed}. dfd.queries has more.`),
    ];
  };
  const controls = h("div", "spread", h("label", "faint", own, " The console's own"), search);
  return h("section", "page", h("div", "spread", h("h1", {}, "Queries"), controls), trouble, live(load, gone));
}

/**
 * @param {Query} query
 * @param {Child} cancelButton
 */
function row(query, cancelButton) {
  const href = `#queries/${encodeURIComponent(query.id)}`;
  const cells = [
    badge(query.state),
    h("a", { href }, ...highlightedLine(query.sql || query.id), progress(query)),
    query.user_name,
    query.node,
    timeOfDay(query.started),
    duration(query.elapsed_ms),
    bytes(query.scanned_bytes),
    cancelButton,
  ];
  return h("tr", { id: `query-${query.id}` }, ...cells.map((cell) => h("td", {}, cell)));
}

/** @param {Query} query */
function progress(query) {
  const percent = query.progress === null ? "" : `${Math.floor(query.progress * 100)}%`;
  return query.state === "running" && h("span", "progress", bar(query.progress), percent);
}

/**
 * Returns what learns, once, whose queries the role may cancel, and then makes a button for each of those.
 * @param {Element} trouble
 */
function canceller(trouble) {
  /** @type {{name: string, allowed: boolean}[] | undefined} */
  let roles;
  /** @param {Query} query */
  const cancel = (query) =>
    // By now the query may have ended, and its session begun another.
    select(`SELECT pg_cancel_backend(pid) FROM dfd.queries WHERE id = $1 AND ${isActive}`, [query.id]).then(
      () => fill(trouble),
      (error) => fill(trouble, message(problemOf(error))),
    );
  /** @param {Query} query */
  const cancelButton = (query) => {
    // A user without a role of that name is the first superuser, or is newer than the list.
    const role = roles?.find(({ name }) => name === query.user_name);
    const allowed = role?.allowed ?? roles?.every((other) => other.allowed);
    return !hasEnded(query) && allowed && button("Cancel", () => cancel(query), "danger cancel");
  };
  return async () => {
    roles ??= await select(`SELECT rolname AS name, current_setting('is_superuser') = 'on'
      OR NOT rolsuper AND (pg_has_role(oid, 'USAGE') OR pg_has_role('pg_signal_backend', 'USAGE')) AS allowed
      FROM pg_roles`);
    return cancelButton;
  };
}

/**
 * @param {string} id
 * @param {(sql: string) => void} edit
 * @param {AbortSignal} gone
 */
export function queryPage(id, edit, gone) {
  const trouble = h("div");
  const cancelButtons = canceller(trouble);
  let seen = false;
  /** @param {() => void} done */
  const load = async (done) => {
    const cancelButton = await cancelButtons();
    /** @type {Query[]} */
    const [query] = await select(`${selectQueries} WHERE id = $1`, [id]);
    // A node that is slow to answer has no rows in the view, so the page goes on asking.
    if (!query && seen) throw new Failure({ code: "", message: "The query's node does not answer. Trying again." });
    if (!query) return [h("div", "card", empty("No node that answers remembers this query."))];
    seen = true;
    if (hasEnded(query)) done();
    const sql = query.sql ?? "";
    const actions = h(
      "div",
      { className: "actions", id: "actions" },
      cancelButton(query),
      mayBeCut(sql)
        ? h("span", "faint", "Only the start of this SQL is kept.")
        : button("Open in the editor", () => edit(sql), "edit"),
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
