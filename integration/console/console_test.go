// Package console tests the web console in a real browser.
package console

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/dfd-sql/dfd/integration/internal/nodes"
)

const (
	revenue = `SELECT country, count(*) AS orders, sum(total) AS revenue
FROM orders JOIN customers USING (customer_id) JOIN products USING (product_id)
WHERE category = 'kitchen' GROUP BY country ORDER BY revenue DESC`
	endless = "SELECT count(*) FROM orders a JOIN orders b ON md5(a.order_id || '/' || b.order_id) LIKE '0000%'"
)

func shop(t *testing.T, count int) []*nodes.Node {
	return nodes.Start(t, nodes.Options{Count: count, Args: []string{"--threads=1", os.Getenv("SAMPLE_DATA")}})
}

func TestAQueryItsPlanAndTheCluster(t *testing.T) {
	p := open(t, shop(t, 3)[0])
	p.run("SET dfd.distribute = always")
	p.run(revenue)
	p.see(".grid tbody tr:first-child", "United States")
	p.see(".status", "8 rows")
	p.screenshot("editor")

	p.click("[name=Chart]")
	if bars := p.texts(".chart rect"); len(bars) != 8 || !strings.HasPrefix(bars[0], "United States: ") {
		t.Errorf("the chart's bars are %q", bars)
	}
	p.screenshot("chart")

	p.click("[name=Plan]")
	p.see(".stage", "Scan orders")
	p.see(".stage .skew", "skew ")
	p.see(".edges", "gather")
	if places := slices.Compact(slices.Sorted(slices.Values(p.texts(".shares .name")))); len(places) != 3 {
		t.Errorf("the plan shows tasks on %q, want three nodes", places)
	}
	p.click(".outcomes a")
	p.see(".figures", "finished")
	p.see(".edges", "gather")
	p.screenshot("query")

	p.goTo("tables")
	p.click(`aside a[title=orders]`)
	p.see(".columns", "ordered_at")
	p.screenshot("tables")
	p.click("[name=Rows]")
	p.see(".grid", "delivered")

	p.preferDark()
	p.goTo("cluster")
	p.see(".figures", "3 of 3")
	p.see(".sparkline rect", "")
	p.screenshot("cluster")
}

func TestCancellingLongQueries(t *testing.T) {
	cluster := shop(t, 2)
	p := open(t, cluster[0])
	p.start(endless)
	p.see(".status", "%")
	p.click(".editor .cancel")
	p.see(".message", "57014")
	p.see(".cm-content:focus", "")

	// That of another client, on another node.
	conn, ended := cluster[1].Connect(t), make(chan error, 1)
	go func() {
		_, err := conn.Exec(t.Context(), endless+" AND true")
		ended <- err
	}()
	p.goTo("queries")
	p.see(".queries .progress", "%")
	p.screenshot("queries")
	// The list is drawn anew each second, and the keyboard's focus must outlast that.
	evaluate[bool](p, `{ const b = document.querySelector(".queries .cancel"); b.focus(); b.dataset.old = ""; true }`)
	p.see(".queries .cancel:focus:not([data-old])", "")
	p.press(kb.Enter)
	p.until("its end", func() bool { return len(ended) > 0 })
	if err, _ := errors.AsType[*pgconn.PgError](<-ended); err == nil || err.Code != "57014" {
		t.Errorf("the other client's query ended with %v", err)
	}
	p.see(".queries tbody tr:first-child .badge", "canceled")
	p.see(".queries tbody tr:first-child a:focus", "")
}

func TestMarkupStaysText(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)><b id=made>`
	p := open(t, nodes.Start(t, nodes.Options{})[0])
	shown := func(selector string) {
		t.Helper()
		p.see(selector, markup)
		if made := p.texts("main img, #made"); len(made) > 0 {
			t.Fatalf("markup in %s became elements", selector)
		}
	}
	name := `"` + markup + `"`
	p.run("CREATE TABLE " + name + " AS SELECT '" + markup + "' AS " + name + ", 1 AS n")
	p.run("SELECT " + name + ", n FROM " + name + " WHERE " + name + " = '" + markup + "'")
	shown(".cm-content")
	shown(".tree")
	shown(".outcomes")
	shown(".grid th")
	shown(".grid td")
	p.screenshot("markup")
	p.click("[name=Chart]")
	shown(".chart svg")
	p.click("[name=Plan]")
	shown(".stage")
	p.run("SELECT '" + markup + "'::int")
	shown(".message")
	p.goTo("queries")
	shown(".queries")
	p.goTo("tables")
	shown("aside")
	shown(".columns")
}

func TestErrorsCutResultsAndDownloads(t *testing.T) {
	p := open(t, shop(t, 1)[0])
	p.run("SELECT 'é😀' AS greeting,\n  '😀', countyr FROM customers")
	p.see(".message", "line 2, column 8")
	if marked := p.texts("mark"); !slices.Equal(marked, []string{"countyr"}) {
		t.Errorf("the error is marked at %q", marked)
	}
	p.screenshot("error")

	p.run("SELECT n FROM generate_series(1, 1000000000000) AS n")
	p.see(".notice", "first 10,000 rows")
	p.click(".pager .next")
	p.see(".pager", "101–200 of 10,000")
	p.screenshot("cut")

	p.run(`SELECT * FROM (VALUES ('=1+1', -5), (' @x', 2), (E'\t-2', NULL), ('a,"b"', 3), ('', 4)) AS t ("+name", n)`)
	p.click(".download")
	want := "\ufeff" + strings.Join([]string{`"'+name","n"`, `"'=1+1",-5`, `"' @x",2`, "\"'\t-2\",", `"a,""b""",3`, `"",4`, ""}, "\r\n")
	if got := p.downloaded("result.csv"); got != want {
		t.Errorf("downloaded %q, want %q", got, want)
	}
	p.run(`SELECT interval '-1 day' AS i, '-infinity'::date AS d, '-Infinity'::float8 AS f`)
	p.click(".download")
	if got := p.downloaded("result.csv"); !strings.HasSuffix(got, `"-1 days","-infinity",-Infinity`+"\r\n") {
		t.Errorf("downloaded %q", got)
	}
}

func TestSigningInOverTLS(t *testing.T) {
	certificate, key := nodes.Certificate(t)
	flags := []string{"--tls-cert", certificate, "--tls-key", key}
	node := nodes.Start(t, nodes.Options{Password: "first", Args: flags})[0]
	admin := connect(t, node)
	admin.exec(`CREATE ROLE "team:ann" LOGIN PASSWORD 'zweites Paßwort';
		CREATE TABLE salaries (n int); CREATE VIEW notices AS SELECT 1 AS n; GRANT SELECT ON notices TO "team:ann"`)
	p := openAt(t, "https://"+node.HTTP, chromedp.IgnoreCertErrors)
	p.signIn("team:ann", "first")
	p.see(".message", "28P01")
	p.screenshot("login")
	p.signIn("team:ann", "zweites Paßwort")
	p.expect(".user", "team:ann")

	p.run("SELECT * FROM salaries")
	p.see(".message", "42501")
	p.do(chromedp.Reload())
	p.expect(".user", "team:ann")
	p.goTo("tables")
	p.click("[name=Definition]")
	p.see(".sql", "SELECT 1")
	p.expect("aside a", "notices")

	// A new password ends the sign-in, but not the editor's session.
	p.run("CREATE TEMP TABLE mine AS SELECT 'kept' AS a")
	admin.exec(`ALTER ROLE "team:ann" PASSWORD 'third'`)
	p.run("TABLE mine")
	p.see("dialog", "Your sign-in has ended")
	p.screenshot("login-again")
	p.signIn("team:ann", "third")
	p.expect("dialog")
	p.run("TABLE mine")
	p.see(".grid", "kept")

	p.click(".sign-out")
	p.signIn("dfd", "first")
	p.expect(".cm-line", "SHOW TABLES;")
}

// client is a superuser's session beside the console's.
type client struct {
	*testing.T
	conn *pgx.Conn
}

func connect(t *testing.T, node *nodes.Node) client { return client{t, node.Connect(t)} }

func (c client) exec(sql string) {
	c.Helper()
	if _, err := c.conn.Exec(c.Context(), sql); err != nil {
		c.Fatalf("%s: %v", sql, err)
	}
}

func (c client) value(query string) (text string) {
	c.Helper()
	if err := c.conn.QueryRow(c.Context(), "SELECT coalesce(("+query+")::text, '')").Scan(&text); err != nil {
		c.Fatalf("%s: %v", query, err)
	}
	return text
}

func (c client) expect(query, want string) {
	c.Helper()
	if got := c.value(query); got != want {
		c.Fatalf("%s: got %q, want %q", query, got, want)
	}
}
