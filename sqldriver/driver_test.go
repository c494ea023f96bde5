package sqldriver_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"os"
	"reflect"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/dfd-sql/dfd/pgerror"
	_ "github.com/dfd-sql/dfd/sqldriver"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Example() {
	warehouse, err := os.MkdirTemp("", "warehouse")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(warehouse)

	db, err := sql.Open("dfd", warehouse)
	if err != nil {
		log.Print(err)
		return
	}
	defer db.Close()

	var total int
	err = db.QueryRow("SELECT sum(n) FROM unnest($1::int[]) n", []int{1, 2, 3}).Scan(&total)
	fmt.Println(total, err)
	// Output: 6 <nil>
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func open(t *testing.T) *sql.DB {
	db := must(sql.Open("dfd", t.TempDir()+"?TimeZone=Asia/Tokyo"))
	t.Cleanup(func() { db.Close() })
	return db
}

func TestValues(t *testing.T) {
	db, at := open(t), time.Date(2024, 2, 29, 1, 2, 3, 4000, time.UTC)
	for _, tt := range []struct {
		sqlType   string
		arg, want any
	}{
		{"bool", true, true},
		{"int2", uint8(7), int64(7)},
		{"int8", sql.NullInt64{}, nil},
		{"float8", 0.1, 0.1},
		{"numeric(5,2)", 1.5, "1.50"},
		{"text", "", ""},
		{"bytea", []byte{}, []byte{}},
		{"date", "1999-12-31", time.Date(1999, 12, 31, 0, 0, 0, 0, time.UTC)},
		{"date", "-infinity", "-infinity"},
		{"timestamptz(6)", at, at},
		{"timestamptz[]", []time.Time{at}, `{"2024-02-29 10:02:03.000004+09"}`},
		{"int[]", [][]int{{1}, {2}}, "{{1},{2}}"},
	} {
		var got any
		if err := db.QueryRow("SELECT $1::"+tt.sqlType, tt.arg).Scan(&got); err != nil || !reflect.DeepEqual(got, tt.want) {
			t.Errorf("%s: got %#v and the error %v, want %#v", tt.sqlType, got, err, tt.want)
		}
	}
}

func TestTransactionsAndStatements(t *testing.T) {
	db := open(t)
	must(db.Exec("CREATE TABLE t (a int NOT NULL)"))
	insert := must(db.Prepare("INSERT INTO t SELECT generate_series(1, $1::int)"))
	defer insert.Close()

	tx := must(db.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelRepeatableRead}))
	if n := must(must(tx.Stmt(insert).Exec(5000)).RowsAffected()); n != 5000 {
		t.Errorf("%d rows were inserted", n)
	}
	var n int
	if err := errors.Join(tx.QueryRow("TABLE t").Scan(&n), tx.Commit()); err != nil {
		t.Fatalf("reading only a first row: %v", err)
	}

	tx = must(db.Begin())
	must(tx.Stmt(insert).Exec(1))
	if _, err := tx.Exec("INSERT INTO t VALUES (NULL)"); pgerror.CodeOf(err) != pgerror.NotNullViolation {
		t.Errorf("a NULL gave %v", err)
	}
	if err := tx.Commit(); err == nil {
		t.Error("a failed transaction seemed to commit")
	}

	rows := must(db.Query("SET application_name = x; TABLE t; SELECT 1 WHERE false; RESET ALL; SELECT 1, 2"))
	var got []int
	for more := true; more; more = rows.NextResultSet() {
		got = append(got, len(must(rows.Columns())), 0)
		for rows.Next() {
			got[len(got)-1]++
		}
	}
	if want := []int{1, 5000, 1, 0, 2, 1}; !reflect.DeepEqual(got, want) || rows.Err() != nil || db.Stats().InUse != 0 {
		t.Errorf("the results have %v columns and rows, want %v; the error is %v", got, want, rows.Err())
	}
}

func TestCancellationAndTermination(t *testing.T) {
	db := open(t)
	db.SetMaxOpenConns(1)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := db.ExecContext(ctx, "SELECT pg_sleep(600)"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a query past its deadline gave %v", err)
	}
	_, _ = db.Exec("SELECT pg_terminate_backend(pg_backend_pid())") // it may or may not get to its end
	must(db.Exec("SELECT 1"))
}
