package main

import (
	"context"
	"errors"
	"sync"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// refusal returns the SQLSTATE with which a server refuses a new client, if it does.
func refusal(t *testing.T, p *process) string {
	conn, err := pgconn.Connect(t.Context(), p.dsn)
	if err == nil {
		conn.Close(t.Context())
	} else if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}

func TestDrainingNodeFinishesItsTransactions(t *testing.T) {
	t.Parallel()
	c := startTrio(t)
	p, observer := c.nodes[1], c.nodes[0].connect(t)
	busy, idle := p.connect(t), p.connect(t)
	expect(t, busy, "begin; create table t as select i from generate_series(1, 100) i", "")
	_ = p.cmd.Process.Signal(syscall.SIGTERM)

	await(t, observer, "select count(*) from dfd.nodes where state = 'draining'", "1")
	if _, err := idle.ReceiveMessage(t.Context()); err == nil || !idle.IsClosed() {
		t.Errorf("an idle session got %v", err)
	}
	if code := refusal(t, p); code != "57P03" {
		t.Errorf("a new client got %q", code)
	}
	expect(t, busy, "insert into t select -i from t", "")
	expect(t, busy, "commit", "")
	if err := p.wait(); err != nil {
		t.Errorf("the node ended with %v", err)
	}
	expect(t, observer, "select count(*) from t", "200")
}

func TestDrainingEndsAfterItsTimeout(t *testing.T) {
	t.Parallel()
	p := start(t, t.TempDir(), "--drain-timeout", "100ms")
	conn, observer := p.connect(t), p.connect(t)
	outcome := make(chan string)
	go func() { outcome <- answer(t, conn, "select pg_sleep(3600)") }()
	await(t, observer, "select count(*) from dfd.tasks", "1")
	if err, code := p.stop(syscall.SIGTERM), <-outcome; err != nil || code != "57P01" {
		t.Errorf("the node ended with %v, and the query with %s", err, code)
	}
}

func TestRollingRestartDisturbsNoOtherNode(t *testing.T) {
	t.Parallel()
	c := startTrio(t)
	expect(t, c.nodes[0].connect(t), "create table t as select i from generate_series(1, 20000) i", "")
	for i := range c.nodes {
		ctx, stop := context.WithCancel(t.Context())
		var client sync.WaitGroup
		conn := c.nodes[(i+1)%3].connect(t)
		client.Go(func() {
			for ctx.Err() == nil {
				if got := answer(t, conn, "select count(*) from t a join t b using (i)"); got != "20000" {
					t.Errorf("while node %d restarted, a query gave %s", i, got)
					return
				}
			}
		})
		if err := c.nodes[i].stop(syscall.SIGTERM); err != nil {
			t.Errorf("node %d ended with %v", i, err)
		}
		c.start(t, i)
		c.awaitAll(t)
		stop()
		client.Wait()
		expect(t, conn, "select max(attempts) from dfd.queries", "1")
	}
}

func TestTooManyConnectionsAreRefused(t *testing.T) {
	t.Parallel()
	p := start(t, t.TempDir(), "--max-connections", "2")
	first, second := p.connect(t), p.connect(t)
	expect(t, first, "show max_connections", "2")
	if code := refusal(t, p); code != "53300" {
		t.Errorf("a third client got %q", code)
	}
	second.Close(t.Context())
	await(t, first, "select count(*) from pg_stat_activity", "1")
	expect(t, p.connect(t), "select 1", "1")
}
