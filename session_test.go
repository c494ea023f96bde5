package dfd_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/pgerror"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func open(t testing.TB, options dfd.Options) *dfd.Engine {
	t.Helper()
	options.Warehouse = t.TempDir()
	engine := must(dfd.Open(t.Context(), options))
	t.Cleanup(func() { engine.Close() })
	return engine
}

func connect(t testing.TB, engine *dfd.Engine, options dfd.SessionOptions) *dfd.Session {
	t.Helper()
	s := must(engine.NewSession(t.Context(), options))
	t.Cleanup(func() { s.Close() })
	return s
}

var asText = dfd.SessionOptions{AsText: func(string) bool { return true }}

// show returns the rows of a result, as "a b, c d".
func show(rows *dfd.Rows) string {
	var lines []string
	for rows.Next() {
		for i := range int(rows.RecordBatch().NumRows()) {
			var values []string
			for _, column := range rows.RecordBatch().Columns() {
				values = append(values, column.ValueStr(i))
			}
			lines = append(lines, strings.Join(values, " "))
		}
	}
	return strings.Join(lines, ", ")
}

// ask returns the rows of a query, or its SQLSTATE and message.
func ask(t testing.TB, s *dfd.Session, sql string, args ...any) string {
	rows, err := s.Query(t.Context(), sql, args...)
	if err == nil {
		if shown := show(rows); rows.Close() == nil {
			return shown
		}
		err = rows.Err()
	}
	return fmt.Sprint(pgerror.CodeOf(err), " ", err)
}

func expect(t testing.TB, s *dfd.Session, sql, want string, args ...any) {
	t.Helper()
	if got := ask(t, s, sql, args...); got != want {
		t.Errorf("%s\n got %s\nwant %s", sql, got, want)
	}
}

func TestColumnsHaveNaturalTypesAndComeBackAsArguments(t *testing.T) {
	engine := open(t, dfd.Options{})
	s, text := connect(t, engine, dfd.SessionOptions{}), connect(t, engine, asText)
	for _, tt := range []struct{ value, sqlType, arrowType string }{
		{"t", "boolean", "bool"},
		{"-3", "smallint", "int16"},
		{"4294967295", "oid", "uint32"},
		{"1.1", "real", "float32"},
		{"-12.50", "numeric(12,2)", "decimal(12, 2)"},
		{"1234567890123456789012.5", "numeric(30,1)", "decimal(30, 1)"},
		{"NaN", "numeric", "utf8"},
		{`\x00ff`, "bytea", "binary"},
		{"1969-12-31", "date", "date32"},
		{"infinity", "timestamp without time zone", "timestamp[us]"},
		{"2024-02-29 01:02:03.5+00", "timestamp with time zone", "timestamp[us, tz=UTC]"},
		{"1 mon 2 days 03:00:00", "interval", "month_day_nano_interval"},
		{`{"a": 1}`, "jsonb", "utf8"},
		{"{1,NULL}", "integer[]", "list<item: int32, nullable>"},
		{"{1.50}", "numeric(4,2)[]", "list<item: decimal(4, 2), nullable>"},
	} {
		rows := must(s.Query(t.Context(), fmt.Sprintf("VALUES ('%s'::%s), (NULL::%[2]s)", tt.value, tt.sqlType)))
		field := rows.Schema().Field(0)
		if name, _ := field.Metadata.GetValue(dfd.TypeKey); name != tt.sqlType || field.Type.String() != tt.arrowType {
			t.Errorf("%s came as %s, named %s", tt.sqlType, field.Type, name)
		}
		if !rows.Next() {
			t.Fatalf("%s: no rows: %v", tt.sqlType, rows.Err())
		}
		for i, want := range []string{tt.value, "(null)"} {
			expect(t, text, "SELECT $1::"+tt.sqlType, want, must(dfd.Arguments(rows.RecordBatch(), i))...)
		}
		rows.Release()
	}
	expect(t, s, "SELECT row(1, 2.5, 'x')", `{"f1":1,"f2":"2.5","f3":"x"}`)
	expect(t, s, "SELECT '{{1}}'::int[]", "0A000 an array of several dimensions in an Arrow column is not supported")
	expect(t, text, "SELECT '{{1}}'::int[]", "{{1}}")
}

func TestArguments(t *testing.T) {
	s := connect(t, open(t, dfd.Options{}), asText)
	at := time.Date(2024, 1, 2, 3, 4, 5, 6000, time.FixedZone("", 3600))
	expect(t, s, "SELECT $1 + 1, $2::timestamptz, $3::interval, $4::bytea, $5::text[], $6::int, $7 = ''",
		`3 2024-01-02 02:04:05.000006+00 00:01:00 \x01 {"a\"",NULL} (null) t`,
		2, at, time.Minute, []byte{1}, []*string{new(`a"`), nil}, nil, "")
	expect(t, s, "SELECT $1::int", "08P01 the statement has 1 parameters, but 2 arguments were given", 1, 2)
	expect(t, s, "SELECT $1::int", "42804 a value of the Go type struct {} cannot be an argument", struct{}{})
}

func TestPreparedStatement(t *testing.T) {
	s := connect(t, open(t, dfd.Options{}), dfd.SessionOptions{})
	must(s.Exec(t.Context(), "CREATE TABLE t (a bigint)"))
	st := must(s.Prepare(t.Context(), "INSERT INTO t VALUES ($1), (0) RETURNING a::text AS b"))
	if p, c := st.Params().Field(0), st.Schema().Field(0); p.Type.Name() != "int64" || c.Name != "b" {
		t.Errorf("the parameter is %v and the column %v", p, c)
	}
	if tag := must(st.Exec(t.Context(), 1)); tag != "INSERT 0 2" || tag.Rows() != 2 {
		t.Errorf("the tag is %q", tag)
	}
	must(st.Query(t.Context(), 2)).Release() // an unread write still happens
	expect(t, s, "SELECT sum(a) FROM t", "3")
	if err := st.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := st.Exec(t.Context(), 1); pgerror.CodeOf(err) != pgerror.InvalidStatementName {
		t.Errorf("a closed statement gave %v", err)
	}
}

func TestSeveralStatementsAndNotices(t *testing.T) {
	var got []string
	onNotice := func(severity string, _ *pgerror.Error) { got = append(got, severity) }
	s := connect(t, open(t, dfd.Options{}), dfd.SessionOptions{OnNotice: onNotice})
	rows := must(s.Query(t.Context(), "DROP TABLE IF EXISTS t; SELECT 1 WHERE false; SELECT 2, 3; SELECT nope"))
	for more := true; more; more = rows.NextResult() {
		got = append(got, fmt.Sprintf("%d [%s] %s", rows.Schema().NumFields(), show(rows), rows.Tag()))
	}
	if want := "NOTICE|0 [] DROP TABLE|1 [] SELECT 0|2 [2 3] SELECT 1"; strings.Join(got, "|") != want {
		t.Errorf("got %q", got)
	}
	if e, ok := errors.AsType[*pgerror.Error](rows.Err()); !ok || e.Code != pgerror.UndefinedColumn || e.Offset != 67 {
		t.Errorf("the error is %#v", rows.Err())
	}
}

const endless = "SELECT i FROM generate_series(1, 1e15::bigint) i"

func TestClosingRowsEarlyKeepsTheTransaction(t *testing.T) {
	s := connect(t, open(t, dfd.Options{}), dfd.SessionOptions{})
	must(s.Exec(t.Context(), "BEGIN; CREATE TABLE t AS SELECT 1 AS a"))
	rows := must(s.Query(t.Context(), endless))
	expect(t, s, "SELECT 1", "55000 the session is still running a statement")
	if err := rows.Close(); err != nil {
		t.Fatal(err)
	}
	if tag := must(s.Exec(t.Context(), "COMMIT")); tag != "COMMIT" {
		t.Errorf("the transaction ended with %s", tag)
	}
}

func TestClosingRowsEarlyLosesNoWrite(t *testing.T) {
	s := connect(t, open(t, dfd.Options{}), dfd.SessionOptions{})
	must(s.Exec(t.Context(), "CREATE TABLE t (a int)"))
	for range 10 {
		if err := must(s.Query(t.Context(), "INSERT INTO t VALUES (1); SELECT 1")).Close(); err != nil {
			t.Fatal(err)
		}
	}
	expect(t, s, "SELECT count(*) FROM t", "10")
}

func TestCancellation(t *testing.T) {
	s := connect(t, open(t, dfd.Options{}), dfd.SessionOptions{})
	ctx, cancel := context.WithCancel(t.Context())
	rows := must(s.Query(ctx, endless))
	cancel()
	show(rows)
	if err := rows.Err(); !errors.Is(err, context.Canceled) || pgerror.CodeOf(err) != pgerror.QueryCanceled {
		t.Errorf("a cancelled query ended with %v", err)
	}
	ctx, cancel = context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := s.Exec(ctx, "SELECT pg_sleep(600)"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a query past its deadline ended with %v", err)
	}
	rows = must(s.Query(t.Context(), endless))
	s.Close()
	if show(rows); rows.Err() == nil {
		t.Error("the rows of a closed session ended as if complete")
	}
	expect(t, s, "SELECT 1", "08003 the session is closed")
}
