package runner

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/dfd-sql/dfd/sqllogictest/internal/script"
)

// A session is one file's private schema, and a connection to it that is
// replaced when it breaks.
type session struct {
	config  *pgconn.Config
	timeout time.Duration
	schema  string
	setup   []string // run on each connection
	conn    *pgconn.PgConn
}

// A reply is the last row set that some SQL returned, or its error.
type reply struct {
	columns      int
	rows         [][]string // rendered; kept only if there is a letter for each column
	err          error
	disconnected bool
}

func openSession(ctx context.Context, dsn string, timeout time.Duration, setup []string) (*session, error) {
	config, err := pgconn.ParseConfig(dsn)
	if err != nil {
		return nil, err
	}
	config.ConnectTimeout = timeout
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["TimeZone"] = "UTC"
	config.RuntimeParams["DateStyle"] = "ISO, MDY"

	s := &session{config: config, timeout: timeout, schema: "slt_" + strings.ToLower(rand.Text())}
	s.setup = append([]string{"SET search_path TO " + s.schema}, setup...)
	if err := s.ensureConnected(ctx); err != nil {
		return nil, err
	}
	if err := s.exec(ctx, "CREATE SCHEMA "+s.schema); err != nil {
		s.disconnect(ctx)
		return nil, err
	}
	return s, nil
}

func (s *session) ensureConnected(ctx context.Context) error {
	if s.conn != nil && !s.conn.IsClosed() {
		return nil
	}
	conn, err := pgconn.ConnectConfig(ctx, s.config)
	if err != nil {
		return err
	}
	s.conn = conn
	if err := s.exec(ctx, s.setup...); err != nil {
		s.disconnect(ctx)
		return err
	}
	return nil
}

// disconnect closes the connection and waits until pgconn has finished with
// it, which includes cancelling a statement that timed out.
func (s *session) disconnect(ctx context.Context) {
	s.conn.Close(ctx)
	<-s.conn.CleanupDone()
}

// close drops the schema and disconnects.
func (s *session) close(ctx context.Context) error {
	if err := s.ensureConnected(ctx); err != nil {
		return err
	}
	defer s.disconnect(ctx)
	drop := "DROP SCHEMA " + s.schema + " CASCADE"
	if s.conn.TxStatus() != 'I' {
		return s.exec(ctx, "ROLLBACK", drop)
	}
	return s.exec(ctx, drop)
}

func (s *session) exec(ctx context.Context, statements ...string) error {
	for _, sql := range statements {
		if err := s.ask(ctx, sql, "").err; err != nil {
			return fmt.Errorf("%s: %w", sql, err)
		}
	}
	return nil
}

// ask sends sql as one Query message, and renders its rows by the column letters in types.
func (s *session) ask(ctx context.Context, sql, types string) reply {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	var got reply
	results := s.conn.Exec(ctx, sql)
	for results.NextResult() {
		rows := results.ResultReader()
		if columns := len(rows.FieldDescriptions()); columns > 0 {
			got = reply{columns: columns}
		}
		for rows.NextRow() {
			if values := rows.Values(); len(values) == len(types) {
				got.rows = append(got.rows, renderRow(types, values))
			}
		}
	}
	got.err = results.Close()
	if got.disconnected = s.conn.IsClosed(); got.disconnected {
		s.disconnect(ctx)
	}
	return got
}

func renderRow(types string, values [][]byte) []string {
	row := make([]string, len(values))
	for i, v := range values {
		row[i] = script.Render(types[i], v)
	}
	return row
}
