package pgwire

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"go.uber.org/goleak"

	"github.com/dfd-sql/dfd/internal/door"
	"github.com/dfd-sql/dfd/internal/session/sessiontest"
	"github.com/dfd-sql/dfd/pgerror"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// testServer is a server with one thread slot.
type testServer struct {
	address  string
	shutDown context.CancelFunc
}

func startServer(t testing.TB, startupTimeout time.Duration) *testServer {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	engine := sessiontest.NewEngine(t)
	ctx, shutDown := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		terms := admission{policy: &door.Policy{TrustEverybody: true}, timeout: startupTimeout}
		done <- serve(ctx, listener, engine, terms)
	}()
	t.Cleanup(func() {
		shutDown()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	return &testServer{address: listener.Addr().String(), shutDown: shutDown}
}

func (s *testServer) dsn() string { return "postgres://test@" + s.address + "/dfd" }

func connect(t *testing.T, dsn string) *pgconn.PgConn {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), dsn)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Conn().Close() })
	return conn
}

// value returns the first value of a query's result.
func value(t *testing.T, conn *pgconn.PgConn, query string) string {
	t.Helper()
	result := conn.ExecParams(t.Context(), query, nil, nil, nil, nil).Read()
	if result.Err != nil || len(result.Rows) == 0 {
		t.Fatalf("%s: %d rows, error %v", query, len(result.Rows), result.Err)
	}
	return string(result.Rows[0][0])
}

// awaitValue repeats a query until it gives the wanted value.
func awaitValue(t *testing.T, conn *pgconn.PgConn, query, want string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); value(t, conn, query) != want; time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s never gave %s", query, want)
		}
	}
}

func wantCode(t *testing.T, err error, want pgerror.Code) {
	t.Helper()
	if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || failure.Code != string(want) {
		t.Errorf("got the error %v, want %s", err, want)
	}
}
