package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

type server struct {
	conn   *pgconn.PgConn
	loaded bool
}

type job struct {
	name string
	time func(context.Context, *server) (time.Duration, error)
}

func jobs(rows int) []job {
	t := table{rows: rows, data: sync.OnceValue(func() []byte { return rowsAsText(rows) })}
	return []job{
		{"SELECT 1, simple", roundTrips(func(ctx context.Context, c *pgconn.PgConn) error {
			return c.Exec(ctx, "SELECT 1").Close()
		})},
		{"SELECT 1, extended", roundTrips(func(ctx context.Context, c *pgconn.PgConn) error {
			return c.ExecParams(ctx, "SELECT 1", nil, nil, nil, nil).Read().Err
		})},
		{"SELECT 1, prepared", roundTrips(func(ctx context.Context, c *pgconn.PgConn) error {
			return c.ExecPrepared(ctx, "one", nil, nil, nil).Read().Err
		})},
		{"COPY in", t.load},
		{"Stream as text", t.reading(selectAll(0))},
		{"Stream as binary", t.reading(selectAll(1))},
		{"COPY out", t.reading(func(ctx context.Context, c *pgconn.PgConn) (pgconn.CommandTag, error) {
			return c.CopyTo(ctx, io.Discard, "COPY wirespeed TO STDOUT")
		})},
	}
}

// roundTrips gives the mean time of many.
func roundTrips(query func(context.Context, *pgconn.PgConn) error) func(context.Context, *server) (time.Duration, error) {
	const count = 10_000
	return func(ctx context.Context, s *server) (time.Duration, error) {
		if _, err := s.conn.Prepare(ctx, "one", "SELECT 1", nil); err != nil {
			return 0, err
		}
		start := time.Now()
		for range count {
			if err := query(ctx, s.conn); err != nil {
				return 0, err
			}
		}
		return time.Since(start) / count, s.conn.Deallocate(ctx, "one")
	}
}

type table struct {
	rows int
	data func() []byte
}

const createTable = `DROP TABLE IF EXISTS wirespeed;
	CREATE TABLE wirespeed (id bigint, quantity integer, price numeric(12, 2), ratio double precision, label text, day date, moment timestamp)`

func rowsAsText(rows int) (data []byte) {
	start := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	for i := range rows {
		mixed, moment := i*7919%1_000_003, start.Add(time.Duration(i)*7*time.Second)
		data = fmt.Appendf(data, "%d\t%d\t%d.%02d\t%g\tcustomer %d\t", i, mixed%50, mixed/100, mixed%100, float64(mixed)/1000, mixed)
		data = append(moment.AppendFormat(data, time.DateOnly+"\t"+time.DateTime), '\n')
	}
	return data
}

func (t table) load(ctx context.Context, s *server) (time.Duration, error) {
	if err := s.conn.Exec(ctx, createTable).Close(); err != nil {
		return 0, err
	}
	data := bytes.NewReader(t.data())
	s.loaded = true
	return t.time(func() (pgconn.CommandTag, error) { return s.conn.CopyFrom(ctx, data, "COPY wirespeed FROM STDIN") })
}

type read func(context.Context, *pgconn.PgConn) (pgconn.CommandTag, error)

func selectAll(format int16) read {
	return func(ctx context.Context, c *pgconn.PgConn) (pgconn.CommandTag, error) {
		return c.ExecParams(ctx, "SELECT * FROM wirespeed", nil, nil, nil, []int16{format}).Close()
	}
}

func (t table) reading(rows read) func(context.Context, *server) (time.Duration, error) {
	return func(ctx context.Context, s *server) (time.Duration, error) {
		if !s.loaded {
			if _, err := t.load(ctx, s); err != nil {
				return 0, err
			}
		}
		return t.time(func() (pgconn.CommandTag, error) { return rows(ctx, s.conn) })
	}
}

// time times a statement that must handle every row.
func (t table) time(statement func() (pgconn.CommandTag, error)) (time.Duration, error) {
	start := time.Now()
	tag, err := statement()
	if err == nil && tag.RowsAffected() != int64(t.rows) {
		err = fmt.Errorf("got %q, want %d rows", tag, t.rows)
	}
	return time.Since(start), err
}
