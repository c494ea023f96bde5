package txn

import (
	"context"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/pgerror"
)

// Counter is where a sequence stands.
type Counter struct {
	Last int64 `json:"last"`
	// Called says that Last has been given out.
	Called bool `json:"called"`
}

// Counter returns where a sequence stands, as far as this node has seen.
func (t *Txn) Counter(oid uint32) Counter {
	t.mu.Lock()
	defer t.mu.Unlock()
	if own := t.view.counters.Get(oid); own != nil {
		return *own
	}
	return t.store.log.Latest().State.counters.Get(oid)
}

// Restart sets a sequence's counter as part of the transaction.
func (t *Txn) Restart(oid uint32, c Counter) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.view.relyOn(oid)
	t.view.counters = t.view.counters.With(oid, &c)
}

// Count changes a sequence's counter at once and for good, whatever becomes of
// the transaction. It may call change more than once.
func (t *Txn) Count(ctx context.Context, sequence *catalog.Relation, change func(Counter) (Counter, error)) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if own := t.view.counters.Get(sequence.OID); own != nil {
		changed, err := change(*own)
		if err == nil {
			*own = changed
		}
		return err
	}
	return t.store.commit(ctx, nil, func(head state) (commit, error) {
		if !head.counters.Has(sequence.OID) {
			return commit{}, pgerror.New(pgerror.UndefinedTable, "relation \"%s\" does not exist", sequence.Name)
		}
		changed, err := change(head.counters.Get(sequence.OID))
		return commit{Counters: map[uint32]Counter{sequence.OID: changed}}, err
	})
}
