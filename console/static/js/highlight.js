// Colours SQL. It only has to look right, so it knows tokens and no grammar.

import { h } from "./dom.js";

const keywords = new Set(
  `all alter analyze and any array as asc begin between by case cast commit copy create cross cube current default delete
  desc describe distinct drop else end except exists explain external false fetch filter following from full grant group
  grouping having if ilike in inner insert intersect interval into is join lateral left like limit location merge not null
  nulls offset on options or order outer over partition preceding recursive refresh returning revoke right role rollback
  rollup select set sets show stored table then to true truncate unbounded union update using values view when where window
  with within`.split(/\s+/),
);

// Each group is named after the class of what it matches.
const token = new RegExp(
  [
    /(?<comment>--.*|\/\*[\s\S]*?(?:\*\/|$))/,
    /(?<string>[eE]'(?:[^'\\]|\\[\s\S])*'?|'[^']*'?|(?<tag>\$(?:[a-zA-Z_]\w*)?\$)[\s\S]*?(?:\k<tag>|$))/,
    /"[^"]*"?/,
    /(?<literal>\d+\.?\d*(?:[eE][-+]?\d+)?)/,
    /(?<word>[a-zA-Z_\u0080-\uffff][\w$\u0080-\uffff]*)/,
  ]
    .map((part) => part.source)
    .join("|"),
  "g",
);

/** Beyond this length, colours would make typing slow. */
const longest = 50_000;

/**
 * @param {string} sql
 * @param {number} fault the index of a token to mark as wrong, or -1
 * @returns {(Node | string)[]}
 */
export function highlighted(sql, fault = -1) {
  if (fault >= 0) {
    const [wrong] = /^(?:"[^"]*"|'[^']*'|[\p{L}\p{N}_$]+|.)?/u.exec(sql.slice(fault)) ?? [""];
    const after = sql.slice(fault + wrong.length);
    return [...highlighted(sql.slice(0, fault)), h("mark", {}, wrong), ...highlighted(after)];
  }
  if (sql.length > longest) return [sql];
  const parts = [];
  let from = 0;
  for (const { 0: text, index, groups = {} } of sql.matchAll(token)) {
    let kind = ["comment", "string", "literal"].find((name) => groups[name]);
    if (groups.word && keywords.has(text.toLowerCase())) kind = "keyword";
    else if (groups.word && sql[index + text.length] === "(") kind = "call";
    if (kind) {
      parts.push(sql.slice(from, index), h("span", kind, text));
      from = index + text.length;
    }
  }
  return [...parts, sql.slice(from)];
}
