// Colours SQL outside the editor. It only has to look right, so it knows tokens and no grammar.

import { h } from "./dom.js";
import { shortened } from "./format.js";
import { tokens } from "./tokens.js";

const keywords = new Set(
  `all alter analyze and any array as asc begin between by case cast commit copy create cross cube current default delete
  desc describe distinct drop else end except exists explain external false fetch filter following from full grant group
  grouping having if ilike in inner insert intersect interval into is join lateral left like limit location merge not null
  nulls offset on options or order outer over partition preceding recursive refresh returning revoke right role rollback
  rollup select set sets show stored table then to true truncate unbounded union update using values view when where window
  with within`.split(/\s+/),
);

/** @type {Record<string, string | undefined>} by the kind of token */
const classes = { comment: "comment", string: "string", number: "literal" };

/** Beyond this length, colours would make the page slow. */
const longest = 50_000;

/**
 * @param {string} sql
 * @returns {(Node | string)[]}
 */
export function highlighted(sql) {
  if (sql.length > longest) return [sql];
  const parts = [];
  let plainFrom = 0;
  for (const { kind, from, to } of tokens(sql)) {
    const text = sql.slice(from, to);
    let className = classes[kind];
    if (kind === "word" && keywords.has(text.toLowerCase())) className = "keyword";
    else if (kind === "word" && sql[to] === "(") className = "call";
    if (className) {
      parts.push(sql.slice(plainFrom, from), h("span", className, text));
      plainFrom = to;
    }
  }
  return [...parts, sql.slice(plainFrom)];
}

/**
 * Returns the start of a statement, coloured, for one line of a list.
 * @param {string} sql
 */
export function highlightedLine(sql) {
  // The style sheet folds the line breaks, which must stay until the comments are found.
  return highlighted(shortened(sql, 300));
}
