package main

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

func TestDropDatabaseReachesTheSessionsOfEveryNode(t *testing.T) {
	c := startTrio(t)
	admin := c.nodes[0].connect(t)
	for round := range 100 {
		expect(t, admin, "CREATE DATABASE shop", "")
		user, err := pgconn.Connect(t.Context(), strings.TrimSuffix(c.nodes[1+round%2].dsn, "dfd")+"shop")
		if err != nil {
			t.Fatal(err)
		}
		expect(t, user, "CREATE TABLE t (a int)", "")
		expect(t, admin, "SELECT numbackends FROM pg_stat_database WHERE datname = 'shop'", "1")

		var dropped atomic.Bool
		var writing sync.WaitGroup
		writing.Go(func() {
			for {
				late := dropped.Load()
				if answer(t, user, "INSERT INTO t VALUES (1)") != "" {
					return
				}
				if late {
					t.Errorf("round %d: an INSERT succeeded after DROP DATABASE had", round)
					return
				}
			}
		})
		outcome := answer(t, admin, "DROP DATABASE shop (FORCE)")
		dropped.Store(true)
		writing.Wait()
		user.Close(t.Context())
		if outcome != "" {
			t.Fatalf("round %d: DROP DATABASE gave %s", round, outcome)
		}
	}
}
