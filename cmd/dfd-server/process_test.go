package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/dfd-sql/dfd/internal/torture"
)

// asServer makes the test binary run as the server.
const asServer = "TEST_RUN_AS_SERVER"

func TestMain(m *testing.M) {
	if os.Getenv(asServer) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// command returns a server on free ports, whose working directory is dir.
func command(t *testing.T, dir string, args ...string) *exec.Cmd {
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), torture.Size(5*time.Minute, time.Hour))
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	cmd.Env = []string{asServer + "=1", "DFD_LISTEN=127.0.0.1:0", "DFD_HTTP_LISTEN=127.0.0.1:0", "DFD_GOSSIP_LISTEN=127.0.0.1:0"}
	cmd.Env = append(cmd.Env, "DFD_CACHE_DIR="+t.TempDir())
	return cmd
}

type process struct {
	cmd *exec.Cmd
	dsn string
	log *bufio.Reader
}

// start returns a server once it has said how to connect.
func start(t *testing.T, dir string, args ...string) *process {
	t.Helper()
	return launch(t, command(t, dir, args...))
}

func launch(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := spawn(t, cmd)
	p.awaitReady(t)
	return p
}

func spawn(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{cmd: cmd}
	stderr, err := p.cmd.StderrPipe()
	if err = errors.Join(err, p.cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.stop(syscall.SIGKILL) })
	p.log = bufio.NewReader(stderr)
	return p
}

func (p *process) awaitReady(t *testing.T) {
	t.Helper()
	for said := ""; p.dsn == ""; {
		line, err := p.log.ReadString('\n')
		if said += line; err != nil {
			t.Fatalf("the server did not start: %s", said)
		}
		_, p.dsn, _ = strings.Cut(strings.TrimSpace(line), "Connect with: psql ")
	}
}

func (p *process) stop(signal syscall.Signal) error {
	_ = p.cmd.Process.Signal(signal)
	return p.wait()
}

// keepLog reads all that a server says, and shows its end if the test fails.
func (p *process) keepLog(t *testing.T, name string) {
	said := make(chan []byte, 1)
	go func(log io.Reader) {
		all, _ := io.ReadAll(log)
		said <- all[max(0, len(all)-2000):]
	}(p.log)
	p.log = bufio.NewReader(strings.NewReader(""))
	t.Cleanup(func() {
		if t.Failed() {
			ending := p.stop(syscall.SIGKILL)
			t.Logf("%s ended with %v, and said:\n%s", name, ending, <-said)
		}
	})
}

func (p *process) wait() error {
	_, _ = io.Copy(io.Discard, p.log)
	return p.cmd.Wait()
}

func (p *process) connect(t *testing.T) *pgconn.PgConn {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), p.dsn)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Conn().Close() })
	return conn
}

// answer returns the first value of the last statement, or its SQLSTATE.
func answer(t *testing.T, conn *pgconn.PgConn, sql string) string {
	results, err := conn.Exec(t.Context(), sql).ReadAll()
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	if err != nil {
		return err.Error()
	}
	if rows := results[len(results)-1].Rows; len(rows) > 0 {
		return string(rows[0][0])
	}
	return ""
}

func expect(t *testing.T, conn *pgconn.PgConn, sql, want string) {
	t.Helper()
	if got := answer(t, conn, sql); got != want {
		t.Fatalf("%s: got %q, want %q", sql, got, want)
	}
}

func await(t *testing.T, conn *pgconn.PgConn, sql, want string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); answer(t, conn, sql) != want; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			expect(t, conn, sql, want)
		}
	}
}

func listenAnywhere(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}
