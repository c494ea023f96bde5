package pgwire

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/jackc/pgx/v5/pgproto3"
)

var scriptDSN = flag.String("dsn", "", "run the scripts against this server, such as PostgreSQL, instead of dfd")

// TestScripts runs the exchanges in testdata, each file on one connection.
//
// The lines of a "send" are messages: a type and its fields in JSON, or Query
// and its SQL. The result is what the server answers, until it has been ready
// once for each Query and Sync, or has sent the type that "until" names.
// PostgreSQL gives the same results.
func TestScripts(t *testing.T) {
	dsn := *scriptDSN
	if dsn == "" {
		dsn = startServer(t, time.Minute).dsn()
	}
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		conn := connect(t, dsn)
		if err := conn.Conn().SetDeadline(time.Now().Add(time.Minute)); err != nil {
			t.Fatal(err)
		}
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			return exchange(t, conn.Frontend(), d)
		})
	})
}

func exchange(t *testing.T, frontend *pgproto3.Frontend, d *datadriven.TestData) string {
	until, awaited := "ReadyForQuery", 0
	for line := range strings.Lines(d.Input) {
		kind, fields, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		frontend.Send(parseMessage(t, kind, fields))
		if kind == "Query" || kind == "Sync" {
			awaited++
		}
	}
	if d.MaybeScanArgs(t, "until", &until) {
		awaited = 1
	}
	if err := frontend.Flush(); err != nil {
		t.Fatal(err)
	}
	var answers strings.Builder
	for awaited > 0 {
		message, err := frontend.Receive()
		if err != nil {
			t.Fatalf("%s: %v after\n%s", d.Pos, err, &answers)
		}
		fmt.Fprintln(&answers, render(message))
		if kindOf(message) == until {
			awaited--
		}
	}
	return answers.String()
}

func parseMessage(t *testing.T, kind, fields string) pgproto3.FrontendMessage {
	switch kind {
	case "Query":
		return &pgproto3.Query{String: fields}
	case "CopyData":
		return &pgproto3.CopyData{Data: []byte(strings.NewReplacer("<tab>", "\t", "<nl>", "\n").Replace(fields))}
	}
	message := map[string]pgproto3.FrontendMessage{
		"Parse": &pgproto3.Parse{}, "Bind": &pgproto3.Bind{}, "Describe": &pgproto3.Describe{}, "Execute": &pgproto3.Execute{},
		"Close": &pgproto3.Close{}, "Sync": &pgproto3.Sync{}, "Flush": &pgproto3.Flush{},
		"CopyDone": &pgproto3.CopyDone{}, "CopyFail": &pgproto3.CopyFail{},
	}[kind]
	if message == nil || fields != "" && json.Unmarshal([]byte(fields), message) != nil {
		t.Fatalf("bad message %s %s", kind, fields)
	}
	return message
}

func kindOf(message pgproto3.BackendMessage) string {
	return strings.TrimPrefix(fmt.Sprintf("%T", message), "*pgproto3.")
}

func render(message pgproto3.BackendMessage) string {
	words := []string{kindOf(message)}
	add := func(format string, args ...any) { words = append(words, fmt.Sprintf(format, args...)) }
	switch m := message.(type) {
	case *pgproto3.RowDescription:
		for _, f := range m.Fields {
			add("%s:%d/%d/%d", f.Name, f.DataTypeOID, f.TypeModifier, f.Format)
		}
	case *pgproto3.DataRow:
		for _, v := range m.Values {
			switch {
			case v == nil:
				add("NULL")
			case bytes.ContainsFunc(v, func(r rune) bool { return r < ' ' }):
				add("%#x", v)
			default:
				add("%q", v)
			}
		}
	case *pgproto3.ErrorResponse:
		if add("%s %s", m.Severity, m.Code); m.Position > 0 {
			add("at %d", m.Position)
		}
	case *pgproto3.NoticeResponse:
		add("%s %s", m.Severity, m.Code)
	case *pgproto3.CommandComplete:
		add("%s", m.CommandTag)
	case *pgproto3.ReadyForQuery:
		add("%c", m.TxStatus)
	case *pgproto3.ParameterDescription:
		add("%v", m.ParameterOIDs)
	case *pgproto3.ParameterStatus:
		add("%s=%s", m.Name, m.Value)
	case *pgproto3.CopyData:
		add("%q", m.Data)
	case *pgproto3.NegotiateProtocolVersion:
		add("%#x %v", m.NewestMinorProtocol, m.UnrecognizedOptions)
	}
	return strings.Join(words, " ")
}
