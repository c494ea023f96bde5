package eval

import (
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// uncounted is how much of a batch's large values counts as the operator's
// buffers, like all its small ones.
const uncounted = 32 << 20

// largeValues reserves memory for the long strings that are made for one batch,
// so that a call such as repeat(s, 1000000) fails its query and not the node.
type largeValues struct {
	account        *memory.Account
	made, reserved int64
}

func (l *largeValues) hold(bytes int) error {
	if l.made += int64(bytes); l.made <= uncounted {
		return nil
	}
	if l.account == nil {
		l.account = memory.NewPool(2 * types.MaxValueSize).Open()
	}
	err := l.account.Reserve(int64(bytes))
	if err == nil {
		l.reserved += int64(bytes)
	}
	return err
}

// endBatch gives the memory back. Whatever keeps the values reserves it again.
func (l *largeValues) endBatch() {
	if l.reserved > 0 {
		l.account.Release(l.reserved)
	}
	l.made, l.reserved = 0, 0
}

// countedPredicate is the root of a predicate, which ends each batch.
type countedPredicate struct {
	Predicate
	large *largeValues
}

func (p countedPredicate) Select(b *vector.Batch) ([]int32, error) {
	defer p.large.endBatch()
	return p.Predicate.Select(b)
}
