package main

import (
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/duckdb/duckdb-go/v2"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

func TestCompareCells(t *testing.T) {
	day := time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC)
	for _, tt := range []struct {
		name   string
		oid    uint32
		server []byte
		duck   any
		same   bool
	}{
		{"nulls", pgtype.Int4OID, nil, nil, true},
		{"null and empty text", pgtype.TextOID, nil, "", false},
		{"integers of two widths", pgtype.Int8OID, []byte("7"), int32(7), true},
		{"integers that share a float", pgtype.Int8OID, []byte("9007199254740993"), int64(9007199254740992), false},
		{"decimal", pgtype.NumericOID, []byte("1.50"), duckdb.Decimal{Width: 4, Scale: 1, Value: big.NewInt(15)}, true},
		{"within the tolerance", pgtype.NumericOID, []byte("0.33333333333333333333"), 1.0 / 3, true},
		{"beyond the tolerance", pgtype.NumericOID, []byte("0.333333"), 1.0 / 3, false},
		{"boolean", pgtype.BoolOID, []byte("t"), true, true},
		{"date", pgtype.DateOID, []byte("2024-02-29"), day, true},
		{"time zone", pgtype.TimestamptzOID, []byte("2024-02-29 02:00:00+02"), day, true},
		{"trailing space", pgtype.TextOID, []byte("a "), "a", false},
	} {
		if same := compareCells(serverCell(tt.oid, tt.server), duckCell(tt.duck)) == 0; same != tt.same {
			t.Errorf("%s: same = %t, want %t", tt.name, same, tt.same)
		}
	}
}

func textColumns(names ...string) []pgconn.FieldDescription {
	var columns []pgconn.FieldDescription
	for _, name := range names {
		columns = append(columns, pgconn.FieldDescription{Name: name, DataTypeOID: pgtype.TextOID})
	}
	return columns
}

func TestSameRows(t *testing.T) {
	server := &pgconn.Result{
		FieldDescriptions: textColumns("a", "b"),
		Rows:              [][][]byte{{[]byte("k"), []byte("x")}, {[]byte("k"), []byte("y")}},
	}
	swapped := [][]any{{"k", "y"}, {"k", "x"}}
	for _, tt := range []struct {
		name, query string
		reference   [][]any
		same        bool
	}{
		{"no order", "select a, b from t", swapped, true},
		{"tied keys", "select a, b from t order by a", swapped, true},
		{"wrong order", "select a, b from t order by a, b", swapped, false},
		{"wrong value", "select a, b from t", [][]any{{"k", "x"}, {"k", "z"}}, false},
		{"extra row", "select a, b from t", swapped[:1], false},
		{"extra column", "select a, b from t", [][]any{{"k"}, {"k"}}, false},
	} {
		if err := sameRows(tt.query, server, tt.reference); (err == nil) != tt.same {
			t.Errorf("%s: got %v, want same = %t", tt.name, err, tt.same)
		}
	}
}

func TestSortKeys(t *testing.T) {
	for query, want := range map[string][]int{
		"select a, b from t ORDER BY b DESC NULLS LAST, t.a LIMIT 5": {1, 0},
		"select a, b from t order by 2;":                             {1},
		"select a, b from t order by a, lower(b), b":                 {0},
		"select a, rank() over (order by a) b from t":                nil,
		"select a, b from t order by c, a":                           nil,
	} {
		if got := sortKeys(query, textColumns("a", "b")); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", query, got, want)
		}
	}
}
