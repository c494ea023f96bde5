package console

import (
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/jackc/pgx/v5"

	"github.com/dfd-sql/dfd/integration/internal/nodes"
)

func TestChartsDoNotMislead(t *testing.T) {
	p := open(t, nodes.Start(t, nodes.Options{})[0])
	p.run(`SELECT day::date, shop, n FROM (VALUES
  ('2024-01-11', 'a', 4), ('2024-01-01', 'a', 1), ('2024-01-02', 'a', 2),
  ('2024-01-05', 'a', NULL), ('2024-01-01', 'b', 3), ('2024-01-11', 'b', 5), (NULL, 'b', 9)) AS v (day, shop, n)`)
	p.click("[name=Chart]")
	p.expect(".legend span", "a", "b")
	p.expect(".labels + .series circle",
		"2024-01-01, a: 1", "2024-01-02, a: 2", "2024-01-11, a: 4")
	p.expect(".labels + .series polyline", "", "")
	x := evaluate[[]float64](p, `[...document.querySelectorAll(".series circle")].map(c => c.cx.baseVal.value)`)
	if ratio := (x[2] - x[0]) / (x[1] - x[0]); math.Abs(ratio-10) > 0.01 {
		t.Errorf("ten days are %v times as wide as one", ratio)
	}
	p.see(".chart", "Left out, as NULL or infinite: 1 row")
	p.screenshot("chart-series")
	p.choose("[name=kind]", "bars")
	p.expect(".labels text", "2024-01-01", "2024-01-02", "2024-01-05", "2024-01-11")
	p.screenshot("chart-series-bars")

	p.run("SELECT 'a rather long name ' || n AS name, n FROM generate_series(1, 90) n")
	p.click("[name=Chart]")
	if bars, labels := len(p.texts(".series rect")), len(p.texts(".labels text")); bars != 90 || labels != 90 {
		t.Errorf("%d bars have %d labels", bars, labels)
	}
	p.screenshot("chart-labels")
}

func TestTheListOfTables(t *testing.T) {
	file := filepath.Join(t.TempDir(), "broken.parquet")
	node := nodes.Start(t, nodes.Options{Password: "first"})[0]
	db := connect(t, node)
	db.exec("COPY (SELECT 1 AS a) TO '" + file + "'")
	db.exec(`CREATE ROLE ann LOGIN PASSWORD 'second'; CREATE SCHEMA shut; CREATE TABLE shut.away (a int);
		CREATE TABLE "100%" (a int); CREATE TABLE staff AS SELECT 'Bo' AS name, 7 AS pay; CREATE TABLE stale (a int);
		CREATE EXTERNAL TABLE broken STORED AS parquet LOCATION '` + file + `';
		GRANT SELECT ON shut.away, "100%", stale, broken TO ann; GRANT SELECT (name) ON staff TO ann`)
	if err := os.WriteFile(file, []byte("this is not Parquet"), 0o600); err != nil {
		t.Fatal(err)
	}
	p := open(t, node)
	p.signIn("ann", "second")
	p.goTo("tables")
	p.expect("aside a", "100%", "broken", "staff", "stale")
	p.click("aside a[title=broken]")
	p.see(".panel .error", "broken.parquet")
	p.screenshot("broken")
	p.click(`aside a[title="100%"]`)
	p.expect("h1", "100%")
	evaluate[string](p, `location.hash = "tables/public/100%%"`)
	p.do(chromedp.Reload())
	p.expect("h1", "100%")

	p.enter("aside input", "sta")
	p.click("aside a[title=stale]")
	p.expect("h1", "stale")
	p.expect("aside a", "staff", "stale")
	p.click("aside a[title=staff]")
	p.expect("h1", "staff")
	p.click("[name=Rows]")
	p.expect(values, "Bo")
	db.exec("DROP TABLE stale")
	evaluate[bool](p, "history.back(), true")
	p.see(".empty", "There is no such table")
	p.expect("aside a", "staff")
}

func TestTheListOfQueries(t *testing.T) {
	node := nodes.Start(t, nodes.Options{Password: "first"})[0]
	db := connect(t, node)
	db.exec("CREATE ROLE ann LOGIN PASSWORD 'second' IN ROLE pg_read_all_stats")
	between := newProxy(t, node)
	p := openAt(t, between.URL)
	p.signIn("ann", "second")
	p.goTo("tables")
	p.see(".empty", "no table")
	p.run("SELECT max(n) FROM generate_series(1, 9) n")
	p.goTo("queries")
	p.expect(".queries a", "SELECT max(n) FROM generate_series(1, 9) n")

	p.run("SELECT generate_series(1, 1000000000000)")
	p.goTo("queries")
	p.expect(".queries .badge", "finished", "finished")

	// A link that is dragged gets no pointerup.
	evaluate[bool](p, `["pointerdown", "pointercancel"].every(type =>
		document.querySelector(".queries a").dispatchEvent(new PointerEvent(type, {bubbles: true})))`)
	sleeper, ended := node.Connect(t), make(chan struct{})
	go sleep(t, sleeper, ended)
	p.see(".queries .running", "")
	p.expect(".queries .cancel")

	p.do(chromedp.EmulateViewport(800, 700))
	if width := evaluate[float64](p, `document.querySelector(".queries a").clientWidth`); width < 300 {
		t.Errorf("in a narrow window, the SQL has %v pixels", width)
	}
	p.screenshot("queries-narrow")

	p.click(".queries a")
	p.see(".figures", "running")
	between.next("WHERE id = $1", func(w http.ResponseWriter) {
		_, _ = io.WriteString(w, `{"results": [{"columns": [], "rows": []}]}`)
	})
	p.see(".error", "Trying again")
	db.exec("SELECT pg_cancel_backend(pid) FROM dfd.queries WHERE sql = 'SELECT pg_sleep(600)'")
	<-ended
	p.see(".figures", "canceled")
	p.goTo("editor")
	p.screenshot("editor-narrow")
}

func sleep(t *testing.T, conn *pgx.Conn, ended chan<- struct{}) {
	defer close(ended)
	_, _ = conn.Exec(t.Context(), "SELECT pg_sleep(600)") // it is canceled
}

func TestADeadNodeIsNotGreen(t *testing.T) {
	node, _ := withTable(t)
	p := open(t, node)
	p.run("BEGIN; DELETE FROM t")
	p.goTo("cluster")
	p.expect(".node .badge", "alive")
	node.Kill()
	p.expect(".node .badge", "unknown")
	p.see(".error", "does not answer")
	if figures := p.texts(".figures")[0]; strings.Contains(figures, "1 of 1") {
		t.Errorf("the figures are %q", figures)
	}
	p.screenshot("cluster-dead")
	p.run("COMMIT")
	p.see(".trouble", "Nothing was run")
}

func TestChoosingADatabase(t *testing.T) {
	node, db := withTable(t)
	p := open(t, node)
	p.run("SELECT current_database()")
	p.expect(values, "dfd")
	p.run("CREATE DATABASE staging")
	p.choose("header [name=database]", "staging")
	p.see(".tree", "No tables")
	p.run("CREATE TABLE t (a int); DELETE FROM t; SELECT current_database()")
	p.expect(values, "staging")
	db.expect(rowsOfT, "1 2")

	p.do(chromedp.Navigate("http://" + node.HTTP + "/?database=nowhere"))
	p.see(".login .error", "3D000")
	p.enter("[name=database]", "staging")
	p.click(".login button")
	p.expect("header option:checked", "staging")
}
