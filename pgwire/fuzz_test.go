package pgwire

import (
	"io"
	"net"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/dfd-sql/dfd/pgerror"
)

// stringLiteral finds what could name a file or a URL, which made-up SQL must not.
var stringLiteral = regexp.MustCompile(`'|\$([^$\x00-\x2f\d][^$\x00-\x2f]*)?\$`)

// Whatever a client sends before it leaves, the server hangs up in the end, with no panic.
func FuzzConnection(f *testing.F) {
	message := func(kind, body string) string { return kind + packet(body) }
	hello, sync := packet(word(pgproto3.ProtocolVersion30)+"user\x00u\x00options\x00-c statement_timeout=1s\x00\x00"), message("S", "")
	for _, seed := range []string{
		packet(word(sslRequestCode)) + hello + message("Q", "begin; declare c cursor for values (1), (2); fetch c\x00") + message("X", ""),
		hello + message("P", "s\x00select $1 from generate_series(1, 3)\x00\x00\x01"+word(23)) + message("D", "Ss\x00") +
			message("B", "p\x00s\x00\x00\x01\x00\x01\x00\x01"+word(4)+word(7)+"\x00\x01\x00\x01") + message("D", "Pp\x00") +
			message("E", "p\x00"+word(2)) + message("H", "") + message("E", "p\x00"+word(0)) + message("C", "Ss\x00") + sync,
		hello + message("Q", "create temp table t (a int); copy t from stdin\x00") + message("d", "1\n") + sync + message("c", "") +
			message("Q", "copy t from stdin\x00") + message("f", "no\x00") + message("F", word(1)+"\x00\x00\x00\x00\x00\x00"),
		packet(word(cancelRequestCode) + word(1) + word(2)),
	} {
		f.Add(seed)
	}
	server := startServer(f, time.Minute)
	f.Fuzz(func(t *testing.T, input string) {
		if stringLiteral.MatchString(input) {
			t.Skip()
		}
		socket, err := net.Dial("tcp", server.address)
		if err != nil {
			t.Fatal(err)
		}
		defer socket.Close()
		// The server may hang up at any point, so no failure to write or read is a fault.
		_, _ = io.WriteString(socket, input)
		_ = socket.(*net.TCPConn).CloseWrite()
		answers, _ := io.ReadAll(socket)
		if strings.Contains(string(answers), "\x00C"+string(pgerror.InternalError)+"\x00") {
			t.Fatalf("got %q", answers)
		}
	})
}
