package console

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/dfd-sql/dfd/integration/internal/nodes"
)

const (
	fates   = ".outcomes .fate"
	effects = ".outcomes .effect"
	values  = ".grid tbody td:nth-child(2)"
	rowsOfT = "SELECT string_agg(a::text, ' ' ORDER BY a) FROM t"
)

// withTable starts a node whose table t has the rows 1 and 2.
func withTable(t *testing.T) (*nodes.Node, client) {
	node := nodes.Start(t, nodes.Options{})[0]
	db := connect(t, node)
	db.exec("CREATE TABLE t (a int); INSERT INTO t VALUES (1), (2)")
	return node, db
}

func TestOnlyWhatWasMeantRuns(t *testing.T) {
	node, db := withTable(t)
	p := open(t, node)
	p.write(`DELETE FROM t;
SELECT nothing FROM t;

SELECT 'a;b' || $x$;$x$ /* ; /* ; */ DELETE FROM t; */ -- ; DELETE FROM t;
  || E'\';' AS "c;d";
DELETE FROM t`)
	p.toLine(5)
	p.runCurrent()
	p.expect(values, "a;b;';")
	p.screenshot("cursor")

	p.toLine(3)
	p.runCurrent()
	p.see(".trouble", "no statement here")

	p.toLine(2)
	p.press(kb.End, kb.ModifierShift)
	for range 2 {
		p.runCurrent()
		p.see(".message", "line 2, column 8")
		if selected := evaluate[string](p, "getSelection().toString()"); selected != "SELECT nothing FROM t;" {
			t.Fatalf("after an error, the selection is %q", selected)
		}
	}
	db.expect(rowsOfT, "1 2")

	p.click(".run-all")
	p.expect(fates, "rolled back", "failed", "not run", "not run")
	p.expect(effects, "DELETE 2, undone", "42703", "", "")
	p.screenshot("rolled-back")
	db.expect(rowsOfT, "1 2")

	p.run("SET dfd.dialect = mysql; SELECT 'it\\'s; DELETE FROM t' # ; DELETE FROM t")
	p.expect(values, "it's; DELETE FROM t")
	db.expect(rowsOfT, "1 2")
}

func TestEachStatementHasItsOutcomeAndPlan(t *testing.T) {
	node, db := withTable(t)
	p := open(t, node)
	p.run("SELECT generate_series(1, 1000000000000) AS n;\nDELETE FROM t WHERE a = 2;\nSELECT max(a) FROM t")
	p.expect(effects, "more than 10,000 rows", "DELETE 1", "1 row")
	p.expect(fates, "done", "committed", "done")
	db.expect(rowsOfT, "1")
	p.click("[name=Plan]")
	p.see(".stage", "Scan t")
	p.click(".outcomes tr:first-child button")
	p.see(".pager", "of 10,000")
	p.click("[name=Plan]")
	p.see(".stage", "generate_series")
	p.click(".outcomes tr:nth-child(2) a")
	p.see("pre.sql", "DELETE FROM t")

	// The start of a long statement is not offered as the statement.
	p.run("DELETE FROM t /*" + strings.Repeat("long ", 2000) + "*/ WHERE a = 0")
	p.click(".outcomes a")
	p.expect(".actions", "Only the start of this SQL is kept.")

	file := filepath.Join(t.TempDir(), "rows")
	p.check(os.WriteFile(file, []byte("8\nnine\n"), 0o600))
	p.run("COPY t FROM '" + file + "'")
	p.click(".outcomes a")
	p.expect(".figures .badge", "failed")

	p.run("BEGIN; INSERT INTO t VALUES (3); SAVEPOINT s; INSERT INTO t VALUES (4)")
	p.expect(fates, "done", "uncommitted", "done", "uncommitted")
	p.see(".transaction", "A transaction is open")
	p.expect("header .session", "transaction open")
	p.screenshot("transaction")
	p.run("SELECT 1 / 0")
	p.see(".transaction", "The transaction has failed")
	p.screenshot("transaction-failed")
	p.run("ROLLBACK TO s")
	p.expect(fates, "uncommitted", "rolled back", "done")
	p.click(".commit")
	p.expect(fates, "committed", "done")
	p.expect(".transaction")
	db.expect(rowsOfT, "1 3")

	p.run("BEGIN; INSERT INTO t VALUES (5); SELECT 1 / 0")
	p.run("COMMIT")
	p.expect(fates, "rolled back", "rolled back")

	// As in PostgreSQL, a BEGIN or a ROLLBACK takes in the statements before it.
	p.run("DELETE FROM t; ROLLBACK; INSERT INTO t VALUES (6); BEGIN")
	p.expect(fates, "rolled back", "done", "uncommitted", "done")
	p.click(".rollback")
	p.expect(fates, "rolled back", "done")

	p.start("DELETE FROM t; SELECT pg_sleep(600); INSERT INTO t VALUES (7)")
	p.see(".status", "2 of 3")
	p.click(".editor .cancel")
	p.expect(fates, "rolled back", "canceled", "not run")
	db.expect(rowsOfT, "1 3")
}

func TestALostReplyIsUnknown(t *testing.T) {
	node, db := withTable(t)
	between := newProxy(t, node)
	p := openAt(t, between.URL)

	between.next("INSERT", hangUp)
	p.run("INSERT INTO t VALUES (3)")
	p.expect(fates, "unknown")
	db.expect(rowsOfT, "1 2 3")
	p.click(".renew")

	p.run("BEGIN; INSERT INTO t VALUES (4)")
	between.next(`"COMMIT"`, timeOut)
	p.run("COMMIT")
	p.expect(fates, "unknown", "unknown")
	p.expect(".status", "outcome unknown")
	p.screenshot("unknown")
	db.expect(rowsOfT, "1 2 3 4")
	p.click(".renew")

	between.next("(6)", timeOut)
	p.run("INSERT INTO t VALUES (5); INSERT INTO t VALUES (6); INSERT INTO t VALUES (7)")
	p.expect(fates, "rolled back", "unknown", "not run")
	p.see(".transaction", "was not committed")
	db.expect(rowsOfT, "1 2 3 4")
}

func TestALostSessionDoesNotGoOn(t *testing.T) {
	node, db := withTable(t)
	p := open(t, node)
	refused := func() {
		t.Helper()
		for range 2 {
			p.run("DELETE FROM t")
			p.see(".trouble", "Nothing was run")
			p.see(".transaction", "was not committed")
		}
		db.expect(rowsOfT, "1 2")
	}

	p.run("BEGIN; INSERT INTO t VALUES (3)")
	p.run("SET idle_in_transaction_session_timeout = 1")
	p.until("the session's end", func() bool {
		return db.value("SELECT count(*) FROM pg_stat_activity WHERE state = 'idle in transaction'") == "0"
	})
	p.run("COMMIT")
	p.expect(fates, "rolled back", "rolled back")
	p.screenshot("lost")
	refused()
	p.click(".renew")

	p.run("BEGIN; INSERT INTO t VALUES (3)")
	p.do(chromedp.Reload())
	if p.dialogs.Load() != 1 {
		t.Error("the page let go of a transaction without asking")
	}
	refused()
	p.click(".renew")
	p.run("DELETE FROM t")
	p.expect(fates, "committed")

	// Without its search path, the same text would name other tables.
	p.run("SET search_path = elsewhere")
	p.do(chromedp.Reload())
	p.see(".transaction", "Its settings and temporary tables are gone")
}

func TestTypedTextIsKept(t *testing.T) {
	node, _ := withTable(t)
	p := open(t, node)
	const typed, sample = "SELECT 'not yet run'", "SELECT * FROM public.t LIMIT 100"
	p.write(typed)
	p.do(chromedp.Reload())
	p.expect(".cm-line", typed)

	p.goTo("tables")
	p.click(".edit")
	p.expect(".cm-line", sample)
	p.run("SELECT sum(a) FROM t")
	p.click(".outcomes a")
	p.click(".actions .edit")
	p.expect(".draft .title", "Query 1", "Query 2")
	p.write("SELECT 2")
	p.click(".outcomes a")
	p.click(".actions .edit")
	p.expect(".cm-line", "SELECT sum(a) FROM t")
	p.click(".draft[aria-current=true] .title")
	p.press("Totals" + kb.Enter)
	p.expect(".draft .title", "Query 1", "Query 2", "Totals")

	p.click(".draft .close")
	p.do(chromedp.Reload())
	p.expect(".draft .title", "Query 2", "Totals")
	p.click(".reopen")
	p.expect(".cm-line", typed)

	// Two windows that change one tab each keep their text.
	ctx, closeWindow := chromedp.NewContext(p.ctx)
	other := &page{T: t, ctx: ctx}
	other.check(chromedp.Do(ctx, chromedp.Navigate("http://"+node.HTTP)))
	other.click(".draft .title")
	other.write("SELECT 'there'")
	closeWindow()
	p.write("ALTER ROLE here PASSWORD 'secret'")
	p.do(chromedp.Reload())
	p.expect(".draft .title", "Query 1", "Query 1", "Query 2", "Totals")
	p.expect(".cm-line", "ALTER ROLE here PASSWORD /* not saved */")
	p.click(".draft[aria-current=false] .title")
	p.expect(".cm-line", "SELECT 'there'")
}

func TestCompletionAndTheTree(t *testing.T) {
	p := open(t, shop(t, 1)[0])
	complete := func(keys, suggestion string) {
		t.Helper()
		p.press(keys)
		p.expect(".cm-tooltip:not(.cm-tooltip-autocomplete-disabled) [aria-selected] .cm-completionLabel", suggestion)
		p.screenshot("completion")
		p.press(kb.Tab)
		p.see(".cm-line", suggestion)
	}
	p.write("SELECT 1 FROM ")
	complete("custom", "customers")
	complete(" c WHERE c.countr", "country")
	complete(" > '' ORDER BY date_tru", "date_trunc")
	complete("('day', signed", "signed_up")
	p.expect(".cm-line", "SELECT 1 FROM customers c WHERE c.country > '' ORDER BY date_trunc('day', signed_up")

	p.run(`CREATE TABLE "Big Deals" ("Net Sum" int)`)
	p.write("SELECT")
	p.click(`.tree summary[title="Big Deals"] span`)
	p.click(".tree .leaf button")
	p.press(" FROM")
	p.click(`.tree summary[title="Big Deals"] .insert`)
	p.expect(".cm-line", `SELECT "Net Sum" FROM public."Big Deals"`)
}

func TestSortingSummariesAndWholeDownloads(t *testing.T) {
	node, db := withTable(t)
	p := open(t, node)
	p.run("SELECT * FROM (VALUES (10), (NULL), (9), (-1), (10)) AS v (n)")
	p.click(".grid th button")
	p.expect(values, "-1", "9", "10", "10", "NULL")
	p.click(".grid th button")
	p.expect(values, "10", "10", "9", "-1", "NULL")
	p.click("[name=Summary]")
	p.expect(".summaries td", "n", "integer", "1", "3", "-1", "10", "7")
	p.screenshot("summary")

	p.run("BEGIN; CREATE TEMP TABLE big AS SELECT n, '=' || n AS s FROM generate_series(1, 25000) n; TABLE big")
	p.click(".download")
	lines := strings.Split(strings.TrimSpace(p.downloaded("result.csv")), "\r\n")
	if len(lines) != 25001 || !strings.Contains(lines[1], `,"'=`) {
		t.Errorf("the download has %d lines, and the second is %q", len(lines), lines[1])
	}
	p.click(".download-parquet")
	file := filepath.Join(t.TempDir(), "result.parquet")
	p.check(os.WriteFile(file, []byte(p.downloaded("result.parquet")), 0o600))
	db.expect("SELECT sum(n) FROM '"+file+"'", "312512500")

	p.run("SELECT 1 / (900000 - n) FROM generate_series(1, 900000) n")
	p.click(".download")
	p.see(".result .error", "No file was saved")
	p.run("INSERT INTO t SELECT n FROM big RETURNING a")
	p.expect(".result > .toolbar > .spread button", "Download these rows as CSV")
	p.click(".commit")
	p.expect(fates, "committed", "committed", "done")
	db.expect("SELECT count(*) FROM t", "25002")
}
