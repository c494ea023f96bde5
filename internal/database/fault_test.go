package database_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/internal/faultstore"
	"github.com/dfd-sql/dfd/internal/torture"
	"github.com/dfd-sql/dfd/objstore"
)

// Each statement adds one batch of rows, inline or as a file.
func TestTortureStatementsOnAFaultyStore(t *testing.T) {
	store := faultstore.New(torture.Seed(t))
	options := dfd.Options{Warehouse: "faulty://w", Stores: map[string]objstore.Connector{
		"faulty": func(context.Context, objstore.ResolveRequest) (objstore.Store, error) { return store, nil },
	}}
	nodes := []*node{startWith(t, options), startWith(t, options)}
	clients := []*client{nodes[0].connect(), nodes[0].connect(), nodes[1].connect(), nodes[1].connect()}
	clients[0].expect("CREATE TABLE t (batch int, n int)", "")
	store.Inject(faultstore.Faults{Delay: 100 * time.Microsecond, Stall: 20 * time.Millisecond, Rates: map[faultstore.Fault]float64{
		faultstore.Refused: 0.02, faultstore.Stalled: 0.01, faultstore.Full: 0.01,
		faultstore.Unanswered: 0.05, faultstore.Unsynced: 0.05, faultstore.Late: 0.05,
	}})
	size := func(batch int) int { return []int{3000, 1, 1, 5, 1}[batch%5] }
	outcomes := make([]string, torture.Size(100, 4000))
	var group sync.WaitGroup
	for i, c := range clients {
		group.Go(func() {
			for batch := i; batch < len(outcomes); batch += len(clients) {
				outcomes[batch] = c.run(fmt.Sprintf("INSERT INTO t SELECT %d, generate_series(1, %d)", batch, size(batch)))
			}
		})
	}
	group.Wait()
	store.Inject(faultstore.Faults{})
	for _, n := range nodes {
		n.stop()
	}
	store.CutPower()

	c, counts := startWith(t, options).connect(), map[string]int{}
	for batch, outcome := range outcomes {
		all := fmt.Sprint(size(batch))
		allowed := map[string][]string{"": {all}, "40003": {"0", all}, "53100": {"0"}, "58030": {"0"}}[outcome]
		if found := c.run(fmt.Sprint("SELECT count(*) FROM t WHERE batch = ", batch)); !slices.Contains(allowed, found) {
			t.Errorf("batch %d ended with %q, and has %s of %s rows", batch, outcome, found, all)
		}
		counts[outcome]++
	}
	if t.Log("outcomes:", counts); counts[""] == 0 || counts[""] == len(outcomes) {
		t.Error("the faults should fail some statements, and not all")
	}
}
