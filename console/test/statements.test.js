import assert from "node:assert/strict";
import { test } from "node:test";
import { mayChange, split, statementAt } from "../static/js/statements.js";
import { withoutPasswords } from "../static/js/tokens.js";

const texts = (script, dialect = "postgres") => split(script, dialect).map(({ sql }) => sql);

const fragments = [
  "'a;''b;'",
  String.raw`'a\'`,
  String.raw`E'a\';b'`,
  String.raw`e'a'';\\'`,
  "E'a' -- ;\n '\\';'",
  String.raw`date'a\'`,
  String.raw`U&'a;\0041'`,
  '"a;""b\'"',
  "$$;'$$",
  "$a$ $$; $A$; $a$",
  "$é$;$é$",
  "a$b$",
  "$1",
  "/* ; /* ' */ ; */ 1",
  "/*/ ; */ 1",
  "-- ; '\n 1",
  "-- ;\r 1",
  "(1; 2)",
];

test("a semicolon ends a statement only where PostgreSQL says so", () => {
  for (const a of fragments) {
    for (const b of fragments) {
      assert.deepEqual(texts(`x ${a} y ${b};; z ${b};`), [`x ${a} y ${b}`, `z ${b}`]);
    }
  }
  const routine = "CREATE FUNCTION f() BEGIN ATOMIC SELECT CASE WHEN a THEN 1 END; DELETE FROM t; END";
  assert.deepEqual(texts(`${routine}; BEGIN; END`), [routine, "BEGIN", "END"]);
  assert.deepEqual(texts("-- a\n; /* b */"), []);
});

test("what is not closed takes the rest, for the server to refuse", () => {
  for (const opening of ["'", "E'\\'", '"', "$$", "/*", "/* /* */", "("]) {
    const script = `DELETE FROM t ${opening} WHERE a; DELETE FROM u`;
    assert.deepEqual(texts(script), [script]);
  }
});

test("MySQL's queries have other quotes and comments", () => {
  const statements = [
    String.raw`SELECT 'a\';', "\";", ${"`;`"} # ;${"\n"}, 1--1`,
    String.raw`SET a = 'b\'`,
    "SELECT $$",
  ];
  assert.deepEqual(texts(`${statements.join(";")};`, "mysql"), statements);
});

test("a long string is one token", () => {
  assert.equal(split(`SELECT E'${"a\\';".repeat(500_000)}'; SELECT 2`, "postgres").length, 2);
});

test("the cursor picks a statement on its own line, or none", () => {
  for (const [marked, want] of [
    ["a|; b", "a"],
    ["a;|b", "a"],
    ["a; |b", "b"],
    ["a; -- c|\nb", "a"],
    ["a;\n|  b", "b"],
    ["a\n|\n1; b", "a\n\n1"],
    ["a;\n|\nb", undefined],
    ["a;\n-- c|\nb", undefined],
    ["a; b;\n|", undefined],
    ["a;\n|", "a"],
  ]) {
    const script = marked.replace("|", "");
    assert.equal(statementAt(script, split(script, "postgres"), marked.indexOf("|"))?.sql, want, marked);
  }
});

test("a rollback undoes changes, and not queries or exports", () => {
  for (const [sql, want] of Object.entries({
    "(SELECT 'delete')": false,
    "SELECT 1 INTO t": true,
    "WITH d AS (DELETE FROM t RETURNING a) TABLE d": true,
    "COPY (SELECT * FROM t) TO 'f'": false,
    "COPY t FROM 'f' WHERE a SIMILAR TO 'b'": true,
    "EXPLAIN DELETE FROM t": false,
    "EXPLAIN ANALYZE DELETE FROM t": true,
    "PREPARE p AS DELETE FROM t": false,
    "EXECUTE p": true,
    "DROP TABLE t": true,
  })) {
    assert.equal(mayChange(split(sql, "postgres")[0]), want, sql);
  }
});

test("passwords are not stored", () => {
  assert.equal(withoutPasswords("ALTER ROLE a password\n$$x$$; 'y'"), "ALTER ROLE a password\n/* not saved */; 'y'");
  assert.equal(withoutPasswords("WHERE password = 'x'"), "WHERE password = 'x'");
});
