// Package flightsql tests the Flight SQL port with a driver and a producer of plans that others wrote.
package flightsql

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-adbc/go/adbc"
	driver "github.com/apache/arrow-adbc/go/adbc/driver/flightsql"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/jackc/pgx/v5"

	"github.com/dfd-sql/dfd/integration/internal/nodes"
)

const password = "a password for the tests"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// cluster is three nodes, reached through the first.
type cluster struct {
	t       *testing.T
	address string
	flight  adbc.Connection
	sql     *pgx.Conn
}

func start(t *testing.T, paths ...string) cluster {
	args := append([]string{"--flight-sql-listen=127.0.0.1:0", "--set=dfd.distribute=always", "--threads=1"}, paths...)
	first := nodes.Start(t, nodes.Options{Count: 3, Args: args, Password: password})[0]
	c := cluster{t: t, sql: first.Connect(t)}
	_, announced, _ := strings.Cut(first.Log(), "grpc://")
	c.address = "grpc://" + strings.Trim(strings.Fields(announced)[0], `"`)
	c.flight = must(c.logIn("dfd", password))
	return c
}

func (c cluster) logIn(user, password string) (adbc.Connection, error) {
	database := must(driver.NewDriver(memory.DefaultAllocator).NewDatabase(map[string]string{
		adbc.OptionKeyURI: c.address, adbc.OptionKeyUsername: user, adbc.OptionKeyPassword: password,
	}))
	c.t.Cleanup(func() { database.Close() })
	connection, err := database.Open(c.t.Context())
	if err == nil {
		c.t.Cleanup(func() { connection.Close() })
	}
	return connection, err
}

// tpch returns the folder of the TPC-H tables, and its queries by name.
func tpch(t *testing.T) (string, map[string]string) {
	data, queries := os.Getenv("TPCH_DATA"), map[string]string{}
	for _, file := range must(filepath.Glob(data + "/queries/*.sql")) {
		queries[strings.TrimSuffix(filepath.Base(file), ".sql")] = string(must(os.ReadFile(file)))
	}
	if len(queries) != 22 {
		t.Fatal("set TPCH_DATA to a folder that bin/race has generated, or run make test-flightsql")
	}
	return data, queries
}

// overFlight runs the statement that define sets up.
func (c cluster) overFlight(ctx context.Context, define func(adbc.Statement) error) (rows [][]string, _ error) {
	statement := must(c.flight.NewStatement())
	defer statement.Close()
	if err := define(statement); err != nil {
		return nil, err
	}
	reader, _, err := statement.ExecuteQuery(ctx)
	if err != nil {
		return nil, err
	}
	defer reader.Release()
	for reader.Next() {
		for i := range int(reader.RecordBatch().NumRows()) {
			var row []string
			for _, column := range reader.RecordBatch().Columns() {
				row = append(row, textOf(column, i))
			}
			rows = append(rows, row)
		}
	}
	return rows, reader.Err()
}

func textOf(column arrow.Array, i int) string {
	if column.IsNull(i) {
		return "NULL"
	}
	if moments, ok := column.(*array.Timestamp); ok {
		return moments.Value(i).ToTime(arrow.Microsecond).Format("2006-01-02 15:04:05")
	}
	return column.ValueStr(i)
}

// overPostgres returns the rows of a query on the PostgreSQL port.
func (c cluster) overPostgres(query string) (rows [][]string) {
	result := must(c.sql.Query(c.t.Context(), query, pgx.QueryExecModeSimpleProtocol))
	for result.Next() {
		var row []string
		for _, value := range result.RawValues() {
			if value == nil {
				value = []byte("NULL")
			}
			row = append(row, strings.TrimSuffix(string(value), "+00"))
		}
		rows = append(rows, row)
	}
	return must(rows, result.Err())
}

// difference says how two results differ, or returns nil. Numbers may differ by
// a float's error, since DataFusion computes some decimals as floats.
func difference(got, want [][]string) error {
	if len(got) != len(want) || len(want) == 0 {
		return fmt.Errorf("got %d rows, want %d and at least one", len(got), len(want))
	}
	for i := range want {
		same := len(got[i]) == len(want[i])
		for j := 0; same && j < len(want[i]); j++ {
			a, errA := strconv.ParseFloat(got[i][j], 64)
			b, errB := strconv.ParseFloat(want[i][j], 64)
			same = got[i][j] == want[i][j] || errA == nil && errB == nil && math.Abs(a-b) <= 1e-12*math.Abs(b)
		}
		if !same {
			return fmt.Errorf("row %d is %q, want %q", i+1, got[i], want[i])
		}
	}
	return nil
}
