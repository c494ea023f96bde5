package main

import (
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/dfd-sql/dfd/internal/testport"
)

// fetch returns the status and the body of a page, asked for under the given Host.
func fetch(t *testing.T, url, host string) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Host, request.Close = host, true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}

func TestOnlyTheConsoleChecksTheHost(t *testing.T) {
	address := testport.FreeAddress(t)
	start(t, t.TempDir(), "--http-listen", address, "--http-host", "dfd.example")
	for _, c := range []struct {
		path, host string
		want       int
	}{
		{"/", "", 200}, {"/", "dfd.example", 200}, {"/", "other.example", 403}, {"/debug/pprof/", "", 404},
		{"/healthz", "other.example", 200}, {"/readyz", "other.example", 200}, {"/metrics", "other.example", 200},
	} {
		if status, _ := fetch(t, "http://"+address+c.path, c.host); status != c.want {
			t.Errorf("%+v: got status %d", c, status)
		}
	}
}

func TestANodeIsNotReadyWhileItJoins(t *testing.T) {
	address := testport.FreeAddress(t)
	start(t, t.TempDir(), "--http-listen", address, "--join", listenAnywhere(t).Addr().String())
	if status, body := fetch(t, "http://"+address+"/readyz", ""); status != http.StatusServiceUnavailable || body != "joining\n" {
		t.Errorf("got status %d and %q", status, body)
	}
}

func TestMetricsCountQueries(t *testing.T) {
	address := testport.FreeAddress(t)
	conn := start(t, t.TempDir(), "--http-listen", address).connect(t)
	expect(t, conn, "copy (select 1 as a) to 'a.parquet' (format parquet); select a from 'a.parquet'", "1")
	expect(t, conn, "selec", "42601")
	expect(t, conn, "select nothing", "42703")
	expect(t, conn, "set statement_timeout = 1; select pg_sleep(60)", "57014")
	_, page := fetch(t, "http://"+address+"/metrics", "")
	for _, want := range []string{
		`dfd_queries_total{outcome="finished"} 3`, `dfd_queries_total{outcome="failed"} 2`, `dfd_queries_total{outcome="canceled"} 1`,
		`dfd_query_duration_seconds_count 6`, `dfd_members{state="alive"} 1`, `dfd_scanned_bytes_total [1-9]\d*`, `dfd_sessions 1`,
		`dfd_memory_used_bytes 0`, `dfd_queries_queued 0`, `dfd_query_retries_total 0`, `dfd_spilled_bytes_total 0`, `dfd_exchanged_bytes_total 0`,
	} {
		if !regexp.MustCompile("(?m)^" + want + "$").MatchString(page) {
			t.Errorf("there is no line %s in:\n%s", want, page)
		}
	}
	manual := manualPage(t, "docs/monitoring.md")
	for _, match := range regexp.MustCompile(`# TYPE (\w+)`).FindAllStringSubmatch(page, -1) {
		if name := match[1]; !strings.HasPrefix(name, "dfd_process_") && !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("docs/monitoring.md lacks the metric %s", name)
		}
	}
}

func TestSlowQueriesAreLoggedWithoutPasswords(t *testing.T) {
	node := start(t, t.TempDir(), "--slow-query", "1ns")
	expect(t, node.connect(t), "create role ann password 'hunter2'", "")
	line, err := node.log.ReadString('\n')
	for err == nil && !strings.Contains(line, "slow query") {
		line, err = node.log.ReadString('\n')
	}
	if !strings.Contains(line, `sql="create role ann password`) || strings.Contains(line, "hunter2") {
		t.Errorf("the log has %q, %v", line, err)
	}
}

func TestTheLogCanBeJSON(t *testing.T) {
	cmd := command(t, t.TempDir(), "--log-format", "json")
	log, err := cmd.StderrPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal("cannot start the server", err)
	}
	defer cmd.Wait()         //nolint:errcheck // it is killed
	defer cmd.Process.Kill() //nolint:errcheck // it may have failed to start
	var entry struct{ Msg, Connect string }
	for decoder := json.NewDecoder(log); entry.Msg != "dfd-server is ready"; {
		if err := decoder.Decode(&entry); err != nil {
			t.Fatal(err)
		}
	}
	expect(t, (&process{dsn: entry.Connect}).connect(t), "select 1", "1")
}
