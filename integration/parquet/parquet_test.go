// Package parquet tests that dfd, pyarrow and Polars read each other's files.
package parquet

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/dfd-sql/dfd/integration/internal/nodes"
)

// exported is a column of a type. Its two values are written by two statements.
type exported struct {
	sqlType, arrowType, polarsType string
	// values has the text of both, and shown how Python shows them, if that differs.
	values, shown string
}

const uuid = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"

var columns = []exported{
	{"boolean", "bool", "Boolean", "t|f", "True|False"},
	{"smallint", "int16", "Int16", "1|-32768", ""},
	{"integer", "int32", "Int32", "1|-2147483648", ""},
	{"bigint", "int64", "Int64", "1|9223372036854775807", ""},
	{"oid", "int64", "Int64", "1|4294967295", ""},
	{"real", "float", "Float32", "1.5|NaN", "1.5|nan"},
	{"double precision", "double", "Float64", "0.1|-Infinity", "0.1|-inf"},
	{"numeric(15,2)", "decimal128(15, 2)", "Decimal(precision=15, scale=2)", "9.00|-9999999999999.99", ""},
	{"numeric(30,4)", "decimal128(30, 4)", "Decimal(precision=30, scale=4)", "0.5000|-1234567890123456789012.0001", ""},
	{"numeric(3,-2)", "decimal128(5, 0)", "Decimal(precision=5, scale=0)", "100|-99900", ""},
	{"numeric", "decimal128(38, 20)", "Decimal(precision=38, scale=20)", "9|100.25", "9.00000000000000000000|100.25000000000000000000"},
	{"text", "string", "String", "|é", ""},
	{"varchar(3)", "string", "String", "a|abc", ""},
	{"char(3)", "string", "String", "a  |abc", ""},
	{"name", "string", "String", "a|b", ""},
	{"bytea", "binary", "Binary", `\x|\x00ff`, "|00ff"},
	{"uuid", "extension<arrow.uuid>", "Binary", uuid + "|" + uuid, ""},
	{"json", "extension<arrow.json>", "Binary", `{"a":1}|2`, ""},
	{"jsonb", "extension<arrow.json>", "Binary", `{"a": 1}|[]`, ""},
	{"date", "date32[day]", "Date", "0001-01-01|2024-02-29", ""},
	{"time", "time64[us]", "Time", "00:00:00|23:59:59.999999", ""},
	{"timetz", "string", "String", "01:02:03+04|00:00:00-05:30", ""},
	{"timestamp", "timestamp[us]", "Datetime(time_unit='us', time_zone=None)", "1969-12-31 23:59:59.999999|2024-01-01 00:00:00", ""},
	{"timestamptz", "timestamp[us, tz=UTC]", "Datetime(time_unit='us', time_zone='UTC')",
		"2024-01-01 00:00:00+00:00|1900-01-01 12:00:00+00:00", ""},
	{"interval", "string", "String", "1 mon -2 days|00:00:00.000001", ""},
	{"integer[]", "list<element: int32>", "List(Int32)", "{}|{1,NULL,3}", "[]|[1, NULL, 3]"},
	{"boolean[]", "list<element: bool>", "List(Boolean)", "{NULL}|{t,f}", "[NULL]|[True, False]"},
	{"text[]", "list<element: string>", "List(String)", `{""}|{a,"b c"}`, "[]|[a, b c]"},
	{"date[]", "list<element: date32[day]>", "List(Date)", "{}|{2024-01-01}", "[]|[2024-01-01]"},
	{"interval[]", "list<element: string>", "List(String)", `{}|{"1 day"}`, "[]|[1 day]"},
	{"numeric(5,2)[]", "list<element: decimal128(5, 2)>", "List(Decimal(precision=5, scale=2))", "{1}|{-100.25}", "[1.00]|[-100.25]"},
	{"numeric[]", "list<element: decimal128(38, 20)>", "List(Decimal(precision=38, scale=20))", "{}|{0.5}", "[]|[0.50000000000000000000]"},
}

// seenBy returns the values as a reader shows them, and then the NULL of a third file.
func (c exported) seenBy(reader string) []string {
	values := strings.Split(cmp.Or(c.shown, c.values), "|")
	for i, value := range values {
		// Polars has neither of these types, and gives their bytes.
		switch {
		case reader == "polars" && c.sqlType == "uuid":
			values[i] = strings.ReplaceAll(value, "-", "")
		case reader == "polars" && strings.HasPrefix(c.sqlType, "json"):
			values[i] = hex.EncodeToString([]byte(value))
		}
	}
	return append(values, "NULL")
}

func python(t *testing.T, args ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "python", args...)
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return output
}

func run(t *testing.T, conn *pgx.Conn, format string, args ...any) {
	t.Helper()
	if _, err := conn.Exec(t.Context(), fmt.Sprintf(format, args...)); err != nil {
		t.Fatalf("%s: %v", format, err)
	}
}

func expect(t *testing.T, conn *pgx.Conn, query, want string) {
	t.Helper()
	var got string
	if err := conn.QueryRow(t.Context(), query).Scan(&got); err != nil || got != want {
		t.Errorf("%s: got %q, %v; want %q", query, got, err, want)
	}
}

func TestOthersReadAnExportOfEveryTypeAppendedTwice(t *testing.T) {
	conn, folder := nodes.Start(t, nodes.Options{})[0].Connect(t), t.TempDir()
	definitions, rows := []string{"id integer"}, [][]string{{"0"}, {"1"}}
	for i, c := range columns {
		definitions = append(definitions, fmt.Sprintf("c%d %s", i, c.sqlType))
		for id, value := range strings.Split(c.values, "|") {
			rows[id] = append(rows[id], "'"+value+"'")
		}
	}
	// Each file comes from a table of its own, so that its values have other digits.
	for id, insert := range []string{"VALUES (" + strings.Join(rows[0], ", ") + ")", "VALUES (" + strings.Join(rows[1], ", ") + ")", "(id) VALUES (2)"} {
		run(t, conn, "CREATE TABLE t%d (%s)", id, strings.Join(definitions, ", "))
		run(t, conn, "INSERT INTO t%d %s", id, insert)
		run(t, conn, "COPY t%d TO '%s/' (APPEND)", id, folder)
	}

	var found map[string]map[string]struct {
		Type   string
		Values []string
	}
	if err := json.Unmarshal(python(t, "read.py", folder), &found); err != nil {
		t.Fatal(err)
	}
	for i, c := range columns {
		for reader, wantType := range map[string]string{"pyarrow": c.arrowType, "polars": c.polarsType} {
			got, want := found[reader][fmt.Sprint("c", i)], c.seenBy(reader)
			if got.Type != wantType || !slices.Equal(got.Values, want) {
				t.Errorf("%s reads %s as %s %q, want %s %q", reader, c.sqlType, got.Type, got.Values, wantType, want)
			}
		}
		const same = `SELECT count(*)::text FROM (TABLE t0 UNION ALL TABLE t1 UNION ALL TABLE t2) t JOIN '%s' back USING (id)
			WHERE to_jsonb(t.c%[2]d) IS NOT DISTINCT FROM to_jsonb(back.c%[2]d) AND pg_typeof(t.c%[2]d) = pg_typeof(back.c%[2]d)`
		expect(t, conn, fmt.Sprintf(same, folder, i), "3")
	}
}

func TestFilesOfOthersAreReadAsTheyAre(t *testing.T) {
	conn, folder := nodes.Start(t, nodes.Options{})[0].Connect(t), t.TempDir()
	python(t, "write.py", folder)
	for query, want := range map[string]string{
		"SELECT max(money * money)::text FROM '%s/ranges.parquet'":                "10000000000000000000000000000.0000",
		"SELECT count(*)::text FROM '%s/ranges.parquet' WHERE money < 0":          "1",
		"SELECT count(*)::text FROM '%s/ranges.parquet' WHERE ratio < 1":          "1",
		"SELECT count(*)::text FROM '%s/nulls.parquet' WHERE name = 'x'":          "1",
		"SELECT sum(n)::text FROM '%s/sparse'":                                    "7",
		"SELECT string_agg(DISTINCT took || laps::text, ' ') FROM '%s/durations'": "00:01:30{00:01:30,NULL}",
	} {
		expect(t, conn, fmt.Sprintf(query, folder), want)
	}
}
