// Package sessiontest makes engines for the tests of sessions and of the
// packages that serve them.
package sessiontest

import (
	"testing"

	"github.com/dfd-sql/dfd/distributed"
	"github.com/dfd-sql/dfd/internal/database"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/function/builtin"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/querylog"
	"github.com/dfd-sql/dfd/internal/session"
	"github.com/dfd-sql/dfd/internal/session/settings"
)

// NewEngine returns an engine with one thread slot and an empty warehouse. The
// test fails if the engine still holds memory at its end.
func NewEngine(t testing.TB) *session.Engine {
	db, err := database.Open(t.Context(), database.Config{Warehouse: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := db.Close(); err != nil {
			t.Error(err)
		}
	})
	pool := memory.NewPool(1 << 30)
	t.Cleanup(func() {
		if pool.Used() != 0 {
			t.Errorf("the engine still holds %d bytes", pool.Used())
		}
	})
	history, err := querylog.Open(t.Context(), querylog.Config{Warehouse: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(history.Close)
	return session.NewEngine(session.Config{
		Node:     distributed.Config{Name: "test", Scheduler: pipe.NewScheduler(1), Memory: pool, Functions: builtin.Table()},
		Database: db, Defaults: settings.Defaults(), History: history,
	})
}
