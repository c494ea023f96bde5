// Saves a result as a file. For rows that the page does not have, and for Parquet, the node runs the query again.

import { call, Failure, problemOf } from "./api.js";
import { csvHeader, csvLines } from "./csv.js";
import { fill, h } from "./dom.js";
import { bytes } from "./format.js";
import { bar, button, message } from "./parts.js";
import { isQuery } from "./statements.js";

/** @import { Problem, Result } from "./api.js" */
/** @import { Session } from "./session.js" */
/** @import { Statement } from "./statements.js" */
/** @typedef {{result?: Result, bytes?: string, error?: Problem, done?: boolean}} Part a line of the node's reply */

/**
 * Returns the buttons that save a statement's result.
 * @param {{statement: Statement, result: Result, session: Session, trouble: Element, gone: AbortSignal}} of
 */
export function downloads({ statement, result, session, trouble, gone }) {
  const element = h("div", "spread");

  function saveShown() {
    const name = result.cut ? `result-first-${result.rows.length}-rows.csv` : "result.csv";
    save(name, [csvHeader(result.columns), csvLines(result.columns, result.rows)]);
  }

  /** @param {"csv" | "parquet"} format */
  async function saveWhole(format) {
    const stop = new AbortController();
    const size = h("span");
    const cancel = button("Cancel", () => stop.abort(), "danger");
    fill(element, h("span", "progress", bar(null), size), cancel);
    fill(trouble);
    cancel.focus();
    const signal = AbortSignal.any([gone, stop.signal]);
    try {
      const request = { session: await session.ready(), sql: statement.sql, parquet: format === "parquet" };
      const response = await call("download", { method: "POST", body: JSON.stringify(request), signal });
      save(`result.${format}`, await gather(response, (total) => fill(size, bytes(total))));
    } catch (error) {
      if (!signal.aborted) fill(trouble, message({ ...problemOf(error), hint: "No file was saved." }));
    }
    const hadFocus = document.activeElement === cancel;
    fill(element, csv, parquet);
    if (hadFocus) csv.focus();
  }

  const again = isQuery(statement);
  const csv =
    result.cut && again
      ? button("Download all as CSV", () => saveWhole("csv"), "download")
      : button(result.cut ? "Download these rows as CSV" : "Download CSV", saveShown, "download");
  // COPY, which writes the Parquet, reads its query in PostgreSQL's dialect.
  const mayCopy = again && session.state.dialect === "postgres";
  const parquet = mayCopy && button("Download Parquet", () => saveWhole("parquet"), "download-parquet");
  fill(element, csv, parquet);
  return element;
}

/**
 * Returns the pieces of a file, and fails unless they are all there. They are blobs, which a browser can put on disk.
 * @param {Response} response
 * @param {(bytes: number) => void} progressed
 */
async function gather(response, progressed) {
  /** @type {Blob[]} */
  const pieces = [];
  let total = 0;
  for await (const line of linesOf(response)) {
    /** @type {Part} */
    const { result, bytes, error, done } = JSON.parse(line);
    if (error) throw new Failure(error);
    if (done) return pieces;
    const header = result && pieces.length === 0 ? csvHeader(result.columns) : "";
    const piece = new Blob([header, result ? csvLines(result.columns, result.rows) : decoded(bytes ?? "")]);
    pieces.push(piece);
    total += piece.size;
    progressed(total);
  }
  throw new Failure({ code: "", message: "The connection ended before the last row." });
}

/** @param {string} base64 */
const decoded = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

/** @param {Response} response */
async function* linesOf(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
    const lines = chunk.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    yield* lines;
  }
}

/**
 * @param {string} name
 * @param {BlobPart[]} pieces
 */
function save(name, pieces) {
  const href = URL.createObjectURL(new Blob(pieces, { type: "application/octet-stream" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
