package randomquery

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// Session is a connection with the tables in a schema of its own.
type Session struct {
	conn   *pgconn.PgConn
	schema string
}

// Open connects, runs the given statements, and makes the tables for a seed.
func Open(ctx context.Context, dsn string, seed uint64, statements ...string) (*Session, error) {
	conn, err := pgconn.Connect(ctx, dsn)
	if err != nil {
		return nil, err
	}
	s := &Session{conn: conn, schema: "random_" + strings.ToLower(rand.Text())}
	for _, statement := range slices.Concat([]string{"CREATE SCHEMA " + s.schema, "SET search_path = " + s.schema}, Setup(seed), statements) {
		if err := s.Exec(ctx, statement); err != nil {
			return nil, errors.Join(err, conn.Close(ctx))
		}
	}
	return s, nil
}

// Exec runs a statement, such as a SET.
func (s *Session) Exec(ctx context.Context, statement string) error {
	if _, err := s.conn.Exec(ctx, statement).ReadAll(); err != nil {
		return fmt.Errorf("%s: %w", statement, err)
	}
	return nil
}

// Close drops the tables and disconnects.
func (s *Session) Close(ctx context.Context) error {
	return errors.Join(s.Exec(ctx, "DROP SCHEMA "+s.schema+" CASCADE"), s.conn.Close(ctx))
}

// Answer is a query's rows, each as one line, or its error.
type Answer struct {
	Rows  []string
	Error *pgconn.PgError
}

// Ask runs q. It returns an error only if the connection fails.
func (s *Session) Ask(ctx context.Context, q Query) (Answer, error) {
	results, err := s.conn.Exec(ctx, q.SQL).ReadAll()
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return Answer{Error: failure}, nil
	}
	if err != nil {
		return Answer{}, err
	}
	var answer Answer
	for _, row := range results[0].Rows {
		answer.Rows = append(answer.Rows, list(len(row), func(i int) string { return render(row[i], results[0].FieldDescriptions[i].DataTypeOID) }))
	}
	if !q.Ordered {
		slices.Sort(answer.Rows)
	}
	return answer, nil
}

// render drops a numeric's trailing zeros, since a query may keep either of two
// equal values such as 1.0 and 1.00.
func render(value []byte, oid uint32) string {
	switch text := string(value); {
	case value == nil:
		return "NULL"
	case oid == pgtype.NumericOID && strings.Contains(text, "."):
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	default:
		return text
	}
}

// Difference describes how a differs from want, or is empty if it does not.
func (a Answer) Difference(want Answer) string {
	if a.Error != nil && want.Error != nil && a.Error.Code == want.Error.Code ||
		a.Error == nil && want.Error == nil && slices.Equal(a.Rows, want.Rows) {
		return ""
	}
	return fmt.Sprintf("got  %s\nwant %s", a, want)
}

func (a Answer) String() string {
	if a.Error != nil {
		return a.Error.Error()
	}
	return fmt.Sprintf("%d rows: %.300s", len(a.Rows), strings.Join(a.Rows, " | "))
}
