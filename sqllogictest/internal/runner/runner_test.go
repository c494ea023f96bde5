package runner

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// startFake serves a tiny language whose statements are separated by
// semicolons: "rows V...", "fail CODE", "hang" and "quit". Anything else succeeds.
func startFake(t *testing.T) (dsn string) {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			go serveFake(conn)
		}
	}()
	return "postgres://test@" + l.Addr().String() + "/test?sslmode=disable"
}

func serveFake(conn net.Conn) {
	defer conn.Close()
	b := pgproto3.NewBackend(conn, conn)
	first, _ := b.ReceiveStartupMessage()
	if _, ok := first.(*pgproto3.StartupMessage); !ok {
		return
	}
	b.Send(&pgproto3.AuthenticationOk{})
	b.Send(&pgproto3.BackendKeyData{ProcessID: 1, SecretKey: make([]byte, 4)})
	b.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
	for b.Flush() == nil {
		msg, _ := b.Receive()
		query, ok := msg.(*pgproto3.Query)
		if !ok || query.String == "quit" {
			return
		}
		if query.String == "hang" {
			continue
		}
		for statement := range strings.SplitSeq(query.String, ";") {
			answerFake(b, strings.Fields(statement))
		}
		b.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
	}
}

func answerFake(b *pgproto3.Backend, words []string) {
	switch words[0] {
	case "fail":
		b.Send(&pgproto3.ErrorResponse{Severity: "ERROR", Code: words[1]})
		return
	case "rows":
		b.Send(&pgproto3.RowDescription{Fields: []pgproto3.FieldDescription{{Name: []byte("v")}}})
		for _, v := range words[1:] {
			b.Send(&pgproto3.DataRow{Values: [][]byte{[]byte(v)}})
		}
	}
	b.Send(&pgproto3.CommandComplete{})
}

func writeScript(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "test.slt")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestOutcomes(t *testing.T) {
	dsn := startFake(t)
	for record, want := range map[string]Outcome{
		"statement ok\nrows 1":                 Passed,
		"statement ok\nfail 22012":             UnexpectedError,
		"statement ok\nfail 0A000":             NotSupported,
		"statement error\nfail 22012":          Passed,
		"statement error\nfail 0A000":          NotSupported,
		"statement error 0A000\nfail 0A000":    Passed,
		"statement error 22012\nfail 22003":    WrongError,
		"statement error 22012\nnothing":       MissingError,
		"statement error\nquit":                ConnectionLost,
		"statement error\nhang":                Timeout,
		"query I\nrows":                        Passed,
		"query II\nrows":                       WrongAnswer,
		"query I\nnothing":                     WrongAnswer,
		"query I\nrows 1\n----\n2":             WrongAnswer,
		"query I\nrows 1; rows 2; no\n----\n2": Passed,
		"query I\nrows 1; fail 22012\n----\n1": UnexpectedError,
	} {
		// The last record shows that the file goes on after each kind of failure.
		path := writeScript(t, "# first\n"+record+"\n\nquery I\nrows 7\n----\n7\n")
		result, err := RunFile(t.Context(), dsn, path, Options{Timeout: 2 * time.Second})
		switch {
		case err != nil:
			t.Errorf("%q: %v", record, err)
		case want == Passed:
			if result.Passed != 2 {
				t.Errorf("%q: got %v, want a pass", record, result.Failures)
			}
		case result.Passed != 1 || result.Failures[0].Outcome != want || result.Failures[0].Line != 2:
			t.Errorf("%q: got %v, want %s on line 2", record, result.Failures, want)
		}
	}
}

func TestRewrite(t *testing.T) {
	const kept = "\n\nstatement ok\nfail 22012\n\nquery II\nrows 1\n"
	path := writeScript(t, "query I\nrows 1\n\nstatement error 11111\nfail 22012"+kept)
	result, err := RunFile(t.Context(), startFake(t), path, Options{Rewrite: true})
	if err != nil || result.Rewritten != 2 || len(result.Failures) != 2 {
		t.Errorf("got %+v, %v; want two rewritten and two failed", result, err)
	}
	got, err := os.ReadFile(path)
	if want := "query I\nrows 1\n----\n1\n\nstatement error 22012\nfail 22012" + kept; err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestFailingSetupIsAnError(t *testing.T) {
	_, err := RunFile(t.Context(), startFake(t), writeScript(t, ""), Options{Setup: []string{"fail 42704"}})
	if sqlState(err) != "42704" {
		t.Errorf("got %v, want the set-up's error", err)
	}
}

func TestFind(t *testing.T) {
	path := writeScript(t, "")
	for _, root := range []string{path, filepath.Dir(path)} {
		if got, err := Find(root); err != nil || !slices.Equal(got, []string{path}) {
			t.Errorf("%s: got %v, %v", root, got, err)
		}
	}
	if _, err := Find(t.TempDir()); err == nil {
		t.Error("an empty folder is no error")
	}
}
