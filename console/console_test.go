package console

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/dfd-sql/dfd"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// browser sends requests as the page does.
type browser struct {
	*testing.T
	console        *Console
	user, password string
}

func newBrowser(t *testing.T, password string) browser {
	engine, err := dfd.Open(t.Context(), dfd.Options{Warehouse: t.TempDir(), Password: password})
	if err != nil {
		t.Fatal(err)
	}
	c := New(engine, Options{Hosts: []string{"DFD.example:8433", ""}})
	t.Cleanup(func() {
		c.Close()
		engine.Close()
	})
	return browser{t, c, "dfd", password}
}

func (b browser) request(ctx context.Context, method, path, body string) *http.Request {
	r := httptest.NewRequestWithContext(ctx, method, "http://localhost:8433"+path, strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	r.SetBasicAuth(b.user, b.password)
	return r
}

func (b browser) send(r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	b.console.ServeHTTP(w, r)
	return w
}

func (b browser) post(ctx context.Context, session, sql string) *httptest.ResponseRecorder {
	body, _ := json.Marshal(queryRequest{SQL: sql, Session: session})
	return b.send(b.request(ctx, "POST", "/api/query", string(body)))
}

func (b browser) run(session, sql string) (a answer) {
	b.Helper()
	w := b.post(b.Context(), session, sql)
	if err := json.Unmarshal(w.Body.Bytes(), &a); err != nil || w.Code != http.StatusOK {
		b.Fatalf("%s: got %d, %s", sql, w.Code, w.Body)
	}
	return a
}

// outcome returns a statement's SQLSTATE, or the first value of its last result.
func (b browser) outcome(session, sql string) string {
	b.Helper()
	a := b.run(session, sql)
	if a.Error != nil {
		return string(a.Error.Code)
	}
	if rows := a.Results[len(a.Results)-1].Rows; len(rows) > 0 {
		return *rows[0][0]
	}
	return ""
}

func (b browser) expect(session, sql, want string) {
	b.Helper()
	if got := b.outcome(session, sql); got != want {
		b.Errorf("%s: got %q, want %q", sql, got, want)
	}
}

func (b browser) openSession() (id string) {
	if err := json.Unmarshal(b.send(b.request(b.Context(), "POST", "/api/sessions", "")).Body.Bytes(), &id); err != nil {
		b.Fatal(err)
	}
	return id
}

func TestAnotherSiteCannotDriveTheConsole(t *testing.T) {
	b := newBrowser(t, "")
	for _, c := range []struct {
		host, origin, contentType string
		want                      int
	}{
		{"localhost:8433", "http://localhost:8433", "application/json", 200},
		{"127.0.0.1:8433", "", "application/json; charset=utf-8", 200},
		{"[::1]:8433", "http://[::1]:8433", "application/json", 200},
		{"dfd.example", "https://dfd.example", "application/json", 200},
		{"other.example:8433", "http://other.example:8433", "application/json", 403},
		{"localhost.other.example", "", "application/json", 403},
		{"192.0.2.1:8433", "", "application/json", 403},
		{"", "", "application/json", 403},
		{"localhost:8433", "http://other.example", "application/json", 403},
		{"localhost:8433", "http://localhost:3000", "application/json", 403},
		{"localhost:8433", "null", "application/json", 403},
		{"localhost:8433", "", "text/plain", 415},
	} {
		r := b.request(t.Context(), "POST", "/api/query", `{"sql": "select 1"}`)
		r.Host = c.host
		r.Header.Set("Origin", c.origin)
		r.Header.Set("Content-Type", c.contentType)
		if w := b.send(r); w.Code != c.want {
			t.Errorf("%+v: got %d, %s", c, w.Code, w.Body)
		}
	}
}

func TestARoleHasItsRightsInSQL(t *testing.T) {
	admin := newBrowser(t, "first")
	admin.expect("", "create role ann login password 'second'; create table hidden as select 'classified' as a", "")
	admin.expect("", "select a from hidden where a = 'classified'", "classified")
	ann := browser{t, admin.console, "ann", "second"}
	ann.expect("", "select current_user", "ann")
	ann.expect("", "select * from hidden", "42501")
	ann.expect("", "select count(*) from dfd.operators where detail ~ 'classi[f]ied'", "0")
	admin.expect("", "select count(*) from dfd.operators where detail ~ 'classi[f]ied'", "1")
	if w := ann.post(t.Context(), admin.openSession(), "select 1"); w.Code != http.StatusGone {
		t.Errorf("another role's session gave %d, %s", w.Code, w.Body)
	}

	own := ann.openSession()
	admin.expect("", "alter role ann password 'third'", "")
	for _, refused := range []browser{ann, {t, admin.console, "", ""}, {t, admin.console, "nobody", "first"}} {
		if w := refused.post(t.Context(), own, "select 1"); w.Code != http.StatusUnauthorized || w.Header().Get("WWW-Authenticate") != "" {
			t.Errorf("%q got %d, %v", refused.user, w.Code, w.Header())
		}
	}
}

func TestASessionLastsUntilItIsClosed(t *testing.T) {
	b := newBrowser(t, "")
	id := b.openSession()
	b.expect(id, "begin; create table t as select 7 as a", "")
	b.expect(id, "select a from t", "7")
	b.expect("", "select a from t", "42P01")
	b.send(b.request(t.Context(), "DELETE", "/api/sessions/"+id, ""))
	if w := b.post(t.Context(), id, "commit"); w.Code != http.StatusGone {
		t.Errorf("a closed session gave %d, %s", w.Code, w.Body)
	}
	b.expect("", "select count(*) from pg_stat_activity", "1")
}

func TestAnswers(t *testing.T) {
	b := newBrowser(t, "")
	for sql, want := range map[string]string{
		"select 9007199254740993 as n, null::text as t": `{"results":[{"columns":[{"name":"n","type":"bigint"},{"name":"t","type":"text"}],` +
			`"rows":[["9007199254740993",null]],"tag":"SELECT 1","cut":false}],"notices":[],"started":0,"ended":0}`,
		"drop table if exists t; select 'é', zz": `{"results":[{"columns":[],"rows":[],"tag":"DROP TABLE","cut":false}],` +
			`"notices":[{"code":"00000","message":"table \"t\" does not exist, skipping"}],` +
			`"error":{"code":"42703","message":"column \"zz\" does not exist","position":37},"started":0,"ended":0}`,
		"select 1 / (5000 - n) from generate_series(1, 5000) n": `{"results":[],"notices":[],` +
			`"error":{"code":"22012","message":"division by zero"},"started":0,"ended":0}`,
		"-- nothing": `{"results":[],"notices":[],"started":0,"ended":0}`,
	} {
		a := b.run("", sql)
		a.Started, a.Ended = 0, 0
		if got, _ := json.Marshal(a); string(got) != want {
			t.Errorf("%s:\n got %s\nwant %s", sql, got, want)
		}
	}
}

func TestAHugeResultIsCut(t *testing.T) {
	b := newBrowser(t, "")
	for sql, want := range map[string]string{
		"select generate_series(1, 10000)":                                    "10000 false",
		"select generate_series(1, 1000000000000)":                            "10000 true",
		"select repeat('x', 10000000 + n) from generate_series(1, 4) as t(n)": "3 true",
	} {
		a := b.run("", sql)
		if got := fmt.Sprint(len(a.Results[0].Rows), a.Results[0].Cut); got != want || a.Error != nil {
			t.Errorf("%s: got %s and %v, want %s", sql, got, a.Error, want)
		}
	}
}

func TestABrowserThatLeavesCancelsItsQuery(t *testing.T) {
	b := newBrowser(t, "")
	ctx, leave := context.WithCancel(t.Context())
	left := make(chan struct{})
	go func() {
		defer close(left)
		b.post(ctx, "", "select pg_sleep(600)")
	}()
	const state = "select state from dfd.queries where sql = 'select pg_sleep(600)'"
	for b.outcome("", state) != "running" {
		time.Sleep(time.Millisecond)
	}
	leave()
	<-left
	b.expect("", state, "canceled")
}

func TestASessionSaysWhatStateItIsIn(t *testing.T) {
	b := newBrowser(t, "")
	id := b.openSession()
	for _, c := range []struct{ sql, want string }{
		{"select 1", "none postgres"},
		{"begin", "open postgres"},
		{"set dfd.dialect = mysql", "open mysql"},
		{"select nothing", "failed mysql"},
		{"rollback", "none postgres"},
		{"select pg_terminate_backend(pg_backend_pid())", "lost postgres"},
	} {
		if s := b.run(id, c.sql).Session; s.Transaction+" "+s.Dialect != c.want {
			t.Errorf("%s: got %+v, want %s", c.sql, s, c.want)
		}
	}
	if w := b.send(b.request(t.Context(), "GET", "/api/sessions/"+id, "")); w.Code != http.StatusGone {
		t.Errorf("a lost session gave %d, %s", w.Code, w.Body)
	}
}

func TestARequestThatIsSentTwiceRunsOnce(t *testing.T) {
	b := newBrowser(t, "")
	b.expect("", "create table t (a int)", "")
	body, _ := json.Marshal(queryRequest{SQL: "insert into t values (1)", Session: b.openSession(), Sequence: 1})
	for _, want := range []int{http.StatusOK, http.StatusConflict} {
		if w := b.send(b.request(t.Context(), "POST", "/api/query", string(body))); w.Code != want {
			t.Errorf("got %d, %s, want %d", w.Code, w.Body, want)
		}
	}
	b.expect("", "select count(*) from t", "1")
}

func TestATokenEndsWithItsPasswordOrBySigningOut(t *testing.T) {
	b := newBrowser(t, "first")
	b.expect("", `create role "a:b" login password 'second'`, "")
	signIn := func() (token string) {
		w := b.send(b.request(t.Context(), "POST", "/api/sign-in", `{"user": "a:b", "password": "second"}`))
		if err := json.Unmarshal(w.Body.Bytes(), &token); err != nil {
			t.Fatalf("got %d, %s", w.Code, w.Body)
		}
		return token
	}
	expect := func(token, method, path string, want int) {
		t.Helper()
		r := b.request(t.Context(), method, path, `{"sql": "select 1"}`)
		r.Header.Set("Authorization", "Bearer "+token)
		if w := b.send(r); w.Code != want {
			t.Errorf("%s %s: got %d, %s, want %d", method, path, w.Code, w.Body, want)
		}
	}
	first, second := signIn(), signIn()
	expect(first, "POST", "/api/query", http.StatusOK)
	expect(first, "DELETE", "/api/sign-in", http.StatusNoContent)
	expect(first, "POST", "/api/query", http.StatusUnauthorized)
	expect(second, "POST", "/api/query", http.StatusOK)
	b.expect("", `alter role "a:b" password 'third'`, "")
	expect(second, "POST", "/api/query", http.StatusUnauthorized)
}

func TestADownloadLeavesTheSessionAsItWas(t *testing.T) {
	b := newBrowser(t, "")
	id := b.openSession()
	b.expect(id, "create table t as select 1 as a", "")
	for _, start := range []string{"select 1", "begin"} {
		b.run(id, start)
		for sql, want := range map[string]string{
			"select a from t": `{"done":true}`,
			"with gone as (delete from t returning a) table gone":   `"code":"25006"`,
			"select 1 / (5000 - n) from generate_series(1, 5000) n": `"code":"22012"`,
		} {
			for _, parquet := range []bool{false, true} {
				body, _ := json.Marshal(downloadRequest{Session: id, SQL: sql, Parquet: parquet})
				reply := b.send(b.request(t.Context(), "POST", "/api/download", string(body))).Body.String()
				lines := strings.Split(strings.TrimSpace(reply), "\n")
				if last := lines[len(lines)-1]; !strings.Contains(last, want) {
					t.Errorf("%s: the last line is %.200s, want %s", sql, last, want)
				}
			}
		}
		b.expect(id, "update t set a = 1 returning a", "1")
	}
}

func TestAQueryIsListedAsItsStatementEnded(t *testing.T) {
	b := newBrowser(t, "")
	file := filepath.Join(t.TempDir(), "rows")
	b.expect("", "create table t (a int); copy (values ('1'), ('x')) to '"+file+"'", "")
	for sql, want := range map[string]string{
		"select generate_series(1, 1000000000000)": "finished",
		"copy t from '" + file + "'":               "failed",
	} {
		b.run("", sql)
		b.expect("", "select string_agg(state, ' ') from dfd.queries where sql = $$"+sql+"$$", want)
	}
}
