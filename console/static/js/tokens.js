// Cuts SQL into tokens where the server's scanner would. A quote or a comment that is not closed runs to the end.

/** @typedef {"postgres" | "mysql"} Dialect */
/** @typedef {"space" | "comment" | "string" | "name" | "number" | "word" | "symbol"} Kind */
/** @typedef {{kind: Kind, from: number, to: number}} Token */

const letter = String.raw`a-zA-Z_\u0080-\uffff`;
const escaped = String.raw`'[^'\\]*(?:(?:\\[^]?|'')[^'\\]*)*(?:'|$)`;
// A string goes on in the next quotes if only blanks and comments, with a line break among them, come between.
const continuation = String.raw`[ \t\f\v]*(?:--[^\n\r]*)?[\n\r](?:[ \t\n\r\f\v]|--[^\n\r]*[\n\r])*`;

/** @type {(kind: Kind, source: string) => {kind: Kind, pattern: RegExp}} */
const rule = (kind, source) => ({ kind, pattern: new RegExp(source, "y") });

const common = [
  rule("space", String.raw`[ \t\n\r\f\v]+`),
  rule("string", `[eE]${escaped}(?:${continuation}${escaped})*`),
  rule("string", "'[^']*(?:''[^']*)*'?"),
  rule("name", '"[^"]*(?:""[^"]*)*"?'),
  rule("number", String.raw`\d+\.?\d*(?:[eE][-+]?\d+)?`),
  rule("word", String.raw`[${letter}][${letter}\d$]*`),
];

const mysql = [
  rule("comment", String.raw`(?:#|--(?=[ \t\n\r\f\v]|$))[^\n]*|/\*[^]*?(?:\*/|$)`),
  rule("name", "`[^`]*`?"),
];

/** In MySQL's dialect, a backslash escapes only within a query. Other statements keep PostgreSQL's strings. */
const grammars = {
  postgres: [
    rule("comment", String.raw`--[^\n\r]*`),
    rule("string", String.raw`(\$(?:[${letter}][${letter}\d]*)?\$)[^]*?(?:\1|$)`),
    ...common,
  ],
  mysql: [...mysql, ...common],
  mysqlQuery: [...mysql, rule("string", escaped), rule("string", escaped.replaceAll("'", '"')), ...common],
};

/**
 * @param {string} sql
 * @param {number} from where a token starts
 * @param {keyof typeof grammars} grammar
 * @returns {Token}
 */
export function tokenAt(sql, from, grammar) {
  if (grammar === "postgres" && sql.startsWith("/*", from)) return { kind: "comment", from, to: commentEnd(sql, from) };
  for (const { kind, pattern } of grammars[grammar]) {
    pattern.lastIndex = from;
    if (pattern.test(sql)) return { kind, from, to: pattern.lastIndex };
  }
  return { kind: "symbol", from, to: from + 1 };
}

/**
 * PostgreSQL's comments nest.
 * @param {string} sql
 * @param {number} from
 */
function commentEnd(sql, from) {
  const marks = /\/\*|\*\//g;
  marks.lastIndex = from;
  let depth = 0;
  for (let mark = marks.exec(sql); mark; mark = marks.exec(sql)) {
    depth += mark[0] === "/*" ? 1 : -1;
    if (depth === 0) return marks.lastIndex;
  }
  return sql.length;
}

/**
 * Yields every token of text in PostgreSQL's dialect.
 * @param {string} sql
 */
export function* tokens(sql) {
  for (let from = 0; from < sql.length; ) {
    const token = tokenAt(sql, from, "postgres");
    yield token;
    from = token.to;
  }
}

/**
 * Returns SQL with a comment in place of each password, so that it is safe to store, and fails if it is run.
 * @param {string} sql
 */
export function withoutPasswords(sql) {
  if (!/password/i.test(sql)) return sql;
  let kept = "";
  let secret = false;
  for (const { kind, from, to } of tokens(sql)) {
    const text = sql.slice(from, to);
    kept += secret && kind === "string" ? "/* not saved */" : text;
    if (kind === "word" || kind === "symbol") secret = text.toLowerCase() === "password";
  }
  return kept;
}
