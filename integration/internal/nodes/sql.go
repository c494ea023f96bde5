package nodes

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// TryQuery returns the last statement's rows as lines of text, with a bar between values.
func TryQuery(ctx context.Context, conn *pgx.Conn, sql string) (string, error) {
	results, err := conn.PgConn().Exec(ctx, sql).ReadAll()
	if err != nil {
		return "", fmt.Errorf("%s: %w", sql, err)
	}
	var lines []string
	for _, row := range results[len(results)-1].Rows {
		values := make([]string, len(row))
		for i, value := range row {
			values[i] = string(value)
		}
		lines = append(lines, strings.Join(values, "|"))
	}
	return strings.Join(lines, "\n"), nil
}

// Query is [TryQuery] for statements that must succeed.
func Query(t testing.TB, conn *pgx.Conn, sql string) string {
	t.Helper()
	rows, err := TryQuery(t.Context(), conn, sql)
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

// Expect checks what [Query] returns.
func Expect(t testing.TB, conn *pgx.Conn, sql, want string) {
	t.Helper()
	if got := Query(t, conn, sql); got != want {
		t.Errorf("%s\ngot  %s\nwant %s", sql, got, want)
	}
}
