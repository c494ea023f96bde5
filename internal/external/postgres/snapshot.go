package postgres

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

// begin starts each of a snapshot's transactions. ALTER TABLE may queue behind one of them
// while another queues behind it, and the server cannot see that as a deadlock.
const (
	begin     = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;"
	configure = "SET LOCAL lock_timeout = '30s'; SET LOCAL idle_in_transaction_session_timeout = 0;"
)

// snapshot gives one statement connections that all see the same rows. It is safe for concurrent use.
type snapshot struct {
	pool *pgxpool.Pool

	mu sync.Mutex
	// exporter is nil until the first read. It reads nothing itself, since abandoning a query ends its connection.
	exporter *pgxpool.Conn
	id       string
	idle     []*pgxpool.Conn
}

// take returns a connection for one query. The snapshot lasts until life ends.
func (s *snapshot) take(ctx, life context.Context) (*pgxpool.Conn, error) {
	conn, id, err := s.idleOrID(ctx, life)
	if conn != nil || err != nil {
		return conn, err
	}
	conn, _, err = s.start(ctx, "SET TRANSACTION SNAPSHOT '"+strings.ReplaceAll(id, "'", "''")+"';"+configure)
	return conn, err
}

// idleOrID returns a connection that has imported the snapshot, or else the name to import.
func (s *snapshot) idleOrID(ctx, life context.Context) (conn *pgxpool.Conn, id string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.idle) - 1; last >= 0 {
		conn, s.idle = s.idle[last], s.idle[:last]
		return conn, "", nil
	}
	if s.exporter == nil {
		if s.exporter, s.id, err = s.start(ctx, configure+"SELECT pg_catalog.pg_export_snapshot()"); err != nil {
			return nil, "", err
		}
		context.AfterFunc(life, s.end)
	}
	return nil, s.id, nil
}

// start begins a transaction with some statements, and returns the value that the last one selects.
func (s *snapshot) start(ctx context.Context, statements string) (_ *pgxpool.Conn, value string, err error) {
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return nil, "", err
	}
	results, err := conn.Conn().PgConn().Exec(ctx, begin+statements).ReadAll()
	if err != nil {
		conn.Release()
		return nil, "", err
	}
	if rows := results[len(results)-1].Rows; len(rows) > 0 {
		value = string(rows[0][0])
	}
	return conn, value, nil
}

// giveBack takes a connection whose query has ended well.
func (s *snapshot) giveBack(conn *pgxpool.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.exporter == nil {
		conn.Release() // The pool closes one that is still in a transaction.
		return
	}
	s.idle = append(s.idle, conn)
}

func (s *snapshot) end() {
	s.mu.Lock()
	conns := append(s.idle, s.exporter) //nolint:gocritic // idle is dropped
	s.exporter, s.idle = nil, nil
	s.mu.Unlock()

	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	for _, conn := range conns {
		_, _ = conn.Exec(ctx, "ROLLBACK") // If it fails, the pool closes the connection.
		conn.Release()
	}
}
