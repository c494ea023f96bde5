package pgwire

import (
	"encoding/binary"
	"fmt"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/dfd-sql/dfd/internal/session"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

func word(n uint32) string { return string(binary.BigEndian.AppendUint32(nil, n)) }

func packet(body string) string { return word(uint32(len(body)+4)) + body }

// answersTo sends bytes, and returns the answers that matter until the server hangs up.
func answersTo(t *testing.T, s *testServer, input string, hangUp bool) string {
	t.Helper()
	socket, err := net.Dial("tcp", s.address)
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	if _, err := socket.Write([]byte(input)); err != nil {
		t.Fatal(err)
	}
	if hangUp {
		_ = socket.(*net.TCPConn).CloseWrite()
	}
	var answers []string
	for frontend := pgproto3.NewFrontend(socket, socket); ; {
		switch message, err := frontend.Receive(); message.(type) {
		case *pgproto3.AuthenticationOk, *pgproto3.ParameterStatus, *pgproto3.BackendKeyData:
		default:
			if err != nil {
				return strings.Join(answers, "; ")
			}
			answers = append(answers, render(message))
		}
	}
}

func TestBadMessagesEndOnlyTheirConnection(t *testing.T) {
	s := startServer(t, time.Minute)
	bystander := connect(t, s.dsn())
	v3 := word(pgproto3.ProtocolVersion30)
	hello := packet(v3 + "user\x00u\x00\x00")
	const ready, violation = "ReadyForQuery I", "ErrorResponse FATAL 08P01"
	for _, test := range []struct{ name, input, want string }{
		{"nothing", "", ""},
		{"HTTP", "GET / HTTP/1.1\r\n\r\n", violation},
		{"start-up too short", word(4), violation},
		{"start-up cut short", hello[:10], ""},
		{"start-up with no end", packet(v3 + "user\x00u"), violation},
		{"start-up with no parameters", packet(v3), violation},
		{"no user", packet(v3 + "\x00"), "ErrorResponse FATAL 28000"},
		{"protocol 2", packet(word(2<<16) + "user\x00u\x00\x00"), "ErrorResponse FATAL 0A000"},
		{"protocol 3.2", packet(word(3<<16|2) + "user\x00u\x00_pq_.x\x00y\x00\x00"), "NegotiateProtocolVersion 0x30000 [_pq_.x]; " + ready},
		{"unknown setting", packet(v3 + "user\x00u\x00nonsense\x001\x00\x00"), "ErrorResponse FATAL 42704"},
		{"bad options", packet(v3 + "user\x00u\x00options\x00-c\x00\x00"), "ErrorResponse FATAL 42601"},
		{"replication", packet(v3 + "user\x00u\x00replication\x00true\x00\x00"), "ErrorResponse FATAL 0A000"},
		{"cancel request too short", packet(word(cancelRequestCode) + "abc"), ""},
		{"unknown message", hello + "?" + packet(""), ready + "; " + violation},
		{"negative length", hello + "Q" + word(1<<31), ready + "; " + violation},
		{"oversized query", hello + "Q" + word(1<<31-1), ready + "; " + violation},
		{"oversized sync", hello + "S" + word(1<<20), ready + "; " + violation},
		{"query cut short", hello + "Q" + word(1<<27) + "select", ready},
		{"query with no end", hello + "Q" + packet("select 1"), ready + "; " + violation},
		{"bind cut short", hello + "B" + packet("\x00\x00\x00\x00\x00\x05"), ready + "; " + violation},
		{"invalid UTF-8", hello + "Q" + packet("select '\xff'\x00"), ready + "; ErrorResponse ERROR 22021; " + ready},
	} {
		if got := answersTo(t, s, test.input, true); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
	if got := value(t, bystander, "show server_encoding"); got != "UTF8" {
		t.Errorf("the other connection got %q", got)
	}
}

func TestStartupHasADeadline(t *testing.T) {
	got := answersTo(t, startServer(t, time.Millisecond), "", false)
	if want := "ErrorResponse FATAL 08006"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStartupParameters(t *testing.T) {
	options := url.QueryEscape(`-c search_path=a,\ b --statement-timeout=90s -cTimeZone=Asia/Tokyo`)
	conn := connect(t, startServer(t, time.Minute).dsn()+"?sslmode=prefer&timezone=Europe/Paris&options="+strings.ReplaceAll(options, "+", "%20"))
	if _, err := conn.Exec(t.Context(), "set search_path = c; reset all").ReadAll(); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"search_path": "a, b", "statement_timeout": "90s", "timezone": "Europe/Paris"} {
		if got := value(t, conn, "show "+name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	if got := conn.ParameterStatus("session_authorization"); got != "test" {
		t.Errorf("the reported user is %q", got)
	}
}

const (
	endless      = "select count(*) from generate_series(1, 1e15::bigint)"
	countRunning = "select count(*) from dfd.queries where state = 'running' and sql like 'select % from generate_series%'" +
		" and sql not like '%dfd.queries%'"
)

func startQuery(t *testing.T, conn, observer *pgconn.PgConn, query string) {
	t.Helper()
	conn.Frontend().Send(&pgproto3.Query{String: query})
	if err := conn.Frontend().Flush(); err != nil {
		t.Fatal(err)
	}
	awaitValue(t, observer, countRunning, "1")
}

func failureOf(t *testing.T, conn *pgconn.PgConn) error {
	for {
		message, err := conn.ReceiveMessage(t.Context())
		if failure, ok := message.(*pgproto3.ErrorResponse); ok {
			_, _ = conn.ReceiveMessage(t.Context()) // ReadyForQuery
			return pgconn.ErrorResponseToPgError(failure)
		}
		if err != nil {
			return err
		}
	}
}

func TestStoppingAQuery(t *testing.T) {
	s := startServer(t, time.Minute)
	observer := connect(t, s.dsn())
	signal := func(function string) func(*pgconn.PgConn) {
		return func(conn *pgconn.PgConn) {
			awaitValue(t, observer, fmt.Sprintf("select %s(%d)", function, conn.PID()), "t")
		}
	}
	for _, test := range []struct {
		name string
		stop func(*pgconn.PgConn)
		want pgerror.Code
	}{
		{"cancel request", func(conn *pgconn.PgConn) { _ = conn.CancelRequest(t.Context()) }, pgerror.QueryCanceled},
		{"pg_cancel_backend", signal("pg_cancel_backend"), pgerror.QueryCanceled},
		{"pg_terminate_backend", signal("pg_terminate_backend"), pgerror.AdminShutdown},
		{"shutdown", func(*pgconn.PgConn) { s.shutDown() }, pgerror.AdminShutdown},
	} {
		t.Log(test.name)
		conn := connect(t, s.dsn())
		startQuery(t, conn, observer, endless)
		test.stop(conn)
		if wantCode(t, failureOf(t, conn), test.want); test.want == pgerror.QueryCanceled {
			awaitValue(t, conn, "select 1", "1")
		}
	}
}

func TestCancelRequestNeedsTheSecret(t *testing.T) {
	s := startServer(t, time.Minute)
	conn, observer := connect(t, s.dsn()), connect(t, s.dsn())
	startQuery(t, conn, observer, endless)
	answersTo(t, s, packet(word(cancelRequestCode)+word(conn.PID())+word(^binary.BigEndian.Uint32(conn.SecretKey()))), false)
	if got := value(t, observer, countRunning); got != "1" {
		t.Errorf("%s queries are running, want 1", got)
	}
}

func TestDroppedConnectionEndsItsQuery(t *testing.T) {
	s := startServer(t, time.Minute)
	conn, observer := connect(t, s.dsn()), connect(t, s.dsn())
	startQuery(t, conn, observer, endless)
	conn.Frontend().Send(&pgproto3.Terminate{})
	_ = conn.Frontend().Flush()
	conn.Conn().Close()
	awaitValue(t, observer, countRunning, "0")
}

func TestSlowClientHoldsNoThreadSlot(t *testing.T) {
	s := startServer(t, time.Minute)
	conn, other := connect(t, s.dsn()), connect(t, s.dsn())
	startQuery(t, conn, other, "select repeat('x', 10000 + i::int % 2) from generate_series(1, 1e15::bigint) i")
	for range 100 {
		awaitValue(t, other, "select sum(i) from generate_series(1, 100000) i", "5000050000")
	}
	conn.Conn().Close()
	awaitValue(t, other, countRunning, "0")
}

func TestIdleTransactionTimesOut(t *testing.T) {
	conn := connect(t, startServer(t, time.Minute).dsn())
	if _, err := conn.Exec(t.Context(), "set idle_in_transaction_session_timeout = 20; begin").ReadAll(); err != nil {
		t.Fatal(err)
	}
	wantCode(t, failureOf(t, conn), pgerror.IdleInTransactionTimeout)
}

func TestRowsAreEncodedWithoutAllocating(t *testing.T) {
	b := &vector.Batch{Rows: 1}
	for typ, text := range map[*types.Type]string{
		&types.Int4: "1", &types.Int8: "2", &types.Text: "more than twelve bytes", &types.Float8: "0.1", &types.Bool: "t",
		&types.Date: "2020-01-02", &types.TimestampTZ: "2020-01-02 03:04", new(types.Fixed(15, 2)): "1.50",
	} {
		v, err := types.Parse(*typ, text, &types.Settings{})
		if err != nil {
			t.Fatal(err)
		}
		b.Columns = append(b.Columns, vector.Of(*typ, v))
	}
	c, result := &conn{}, &session.Result{}
	allocations := testing.AllocsPerRun(10, func() {
		c.out.buffer = c.out.buffer[:0]
		if err := c.Rows(result, b); err != nil {
			t.Fatal(err)
		}
	})
	if allocations != 0 {
		t.Errorf("a row takes %v allocations", allocations)
	}
}
