package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/dfd-sql/dfd/internal/testport"
)

func TestBadStartNamesTheThingAndTheCause(t *testing.T) {
	taken, dir := listenAnywhere(t).Addr().String(), t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "text.parquet"), []byte("this is not what its name says"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		args   string
		status int
		want   []string
	}{
		{"--nonsense", 2, []string{"--nonsense", "unknown flag"}},
		{"--join nowhere", 2, []string{"--join nowhere", "host and port"}},
		{"--join 127.0.0.1:99999", 2, []string{"--join 127.0.0.1:99999", "host and port"}},
		{"--memory-limit 5XB", 2, []string{"--memory-limit", "5xb", "not a size"}},
		{"--threads=-1", 2, []string{"--threads -1", "between"}},
		{"--listen 5433", 2, []string{"--listen 5433", "missing port"}},
		{"--listen " + taken, 1, []string{"--listen " + taken, "in use"}},
		{"--http-listen " + taken, 1, []string{"--http-listen " + taken, "in use"}},
		{"--rpc-listen " + taken, 1, []string{"--rpc-listen " + taken, "in use"}},
		{"--gossip-listen " + taken, 1, []string{"gossip on " + taken, "in use"}},
		{"--set dfd.distribute=maybe", 1, []string{"dfd.distribute", "maybe", "auto, always, never"}},
		{"--set nonsense=1", 1, []string{"nonsense", "unrecognized"}},
		{"--warehouse text.parquet", 1, []string{"text.parquet", "not a directory"}},
		{"missing.parquet", 1, []string{"missing.parquet", "no such file"}},
		{"text.parquet", 1, []string{"text.parquet", "not a parquet file"}},
	} {
		cmd := command(t, dir, strings.Fields(test.args)...)
		output, _ := cmd.CombinedOutput()
		for _, want := range test.want {
			if !strings.Contains(strings.ToLower(string(output)), want) || cmd.ProcessState.ExitCode() != test.status {
				t.Errorf("%s: want status %d and %q, got %v and: %s", test.args, test.status, want, cmd.ProcessState, output)
			}
		}
	}
}

func TestListenersBeyondLoopbackNeedInsecure(t *testing.T) {
	for _, flag := range []string{"--listen", "--rpc-listen", "--gossip-listen", "--http-listen"} {
		for _, address := range []string{":5433", "0.0.0.0:5433", "[::]:5433"} {
			if _, err := parseFlags([]string{flag, address}); err == nil || !strings.Contains(err.Error(), "--insecure") {
				t.Errorf("%s %s: got %v", flag, address, err)
			}
			if _, err := parseFlags([]string{flag, address, "--insecure"}); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestFlagsOverrideTheEnvironment(t *testing.T) {
	t.Setenv("DFD_MEMORY_LIMIT", "1.5GB")
	t.Setenv("DFD_THREADS", "3")
	f, err := parseFlags([]string{"--threads=5", "--set", "search_path=a,b", "--set=x.y=1=2"})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprint(f.MemoryLimit, f.Threads, f.Set), "1610612736 5 map[search_path:a,b x.y:1=2]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRestartKeepsWhatWasCommitted(t *testing.T) {
	dir := t.TempDir()
	server := start(t, dir, "--drain-timeout", "10ms")
	conn := server.connect(t)
	expect(t, conn, "create schema s; create table s.t as select 41 as a", "")
	expect(t, conn, "copy (select 1 as b) to 'numbers.parquet' (format parquet)", "")
	expect(t, conn, "begin; insert into s.t values (1000)", "")
	if err := server.stop(syscall.SIGTERM); err != nil {
		t.Fatalf("SIGTERM is no clean exit: %v", err)
	}

	server = start(t, dir, "numbers.parquet")
	expect(t, server.connect(t), "create view v as select sum(a + b) from s.t, numbers", "")
	_ = server.stop(syscall.SIGKILL)

	expect(t, start(t, dir).connect(t), "select * from v", "42")
}

func TestCancellationReachesEveryNode(t *testing.T) {
	dir, gossip := t.TempDir(), testport.FreeAddress(t)
	first := start(t, dir, "--gossip-listen", gossip, "--set", "dfd.distribute=always")
	second := start(t, dir, "--join", gossip)
	observer := second.connect(t)
	await(t, observer, "select count(*) from dfd.nodes where state = 'alive'", "2")
	await(t, first.connect(t), "select count(*) from dfd.nodes where state = 'alive'", "2")
	expect(t, observer, "create table t as select i from generate_series(1, 20000) i", "")

	for _, test := range []struct {
		name, want string
		stop       func(*pgconn.PgConn)
	}{
		{"cancel request", "57014", func(conn *pgconn.PgConn) { _ = conn.CancelRequest(t.Context()) }},
		{"cancel request to another node", "57014", func(conn *pgconn.PgConn) { cancelThrough(t, observer.Conn().RemoteAddr(), conn) }},
		{"pg_cancel_backend on another node", "57014", func(conn *pgconn.PgConn) {
			expect(t, observer, fmt.Sprintf("select pg_cancel_backend(pid) from pg_stat_activity where pid = %d and state = 'active'", conn.PID()), "t")
		}},
		{"dropped connection", "closed", func(conn *pgconn.PgConn) { conn.Conn().Close() }},
	} {
		conn, outcome := first.connect(t), make(chan string)
		go func() {
			outcome <- answer(t, conn, "select count(*) from t a, t b, t c where (a.i + b.i + c.i) % 7 = 0")
		}()
		await(t, observer, "select count(distinct node) from dfd.tasks", "2")
		test.stop(conn)
		if got := <-outcome; !strings.Contains(got, test.want) {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
		await(t, observer, "select (select count(*) from dfd.tasks) + sum(memory_used) from dfd.nodes", "0")
	}
}

func cancelThrough(t *testing.T, node net.Addr, conn *pgconn.PgConn) {
	socket, err := net.Dial("tcp", node.String())
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	request, _ := (&pgproto3.CancelRequest{ProcessID: conn.PID(), SecretKey: conn.SecretKey()}).Encode(nil)
	if _, err := socket.Write(request); err != nil {
		t.Fatal(err)
	}
}
