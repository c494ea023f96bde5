package txn

import (
	"context"
	"slices"

	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/internal/warehouse"
	"github.com/dfd-sql/dfd/pgerror"
)

// maxFences bounds what the state remembers of an epoch. One more starts the next.
const maxFences = 256

// terms implements [lock.Log].
type terms struct{ store *Store }

func (t terms) Term(ctx context.Context) (lock.Term, error) {
	head, err := t.store.log.Head(ctx)
	if err != nil {
		return lock.Term{}, err
	}
	return head.State.term(), nil
}

func (t terms) Succeed(ctx context.Context, epoch uint64, node string) error {
	return t.change(ctx, epoch, func(lock.Term) (lock.Term, error) {
		return lock.Term{Epoch: epoch + 1, Node: node}, nil
	})
}

func (t terms) Fence(ctx context.Context, epoch uint64, connection string) error {
	return t.change(ctx, epoch, func(term lock.Term) (lock.Term, error) {
		if len(term.Fenced) >= maxFences {
			return term, pgerror.New(pgerror.ProgramLimitExceeded, "the epoch has too many fences")
		}
		term.Fenced = append(slices.Clip(term.Fenced), connection)
		return term, nil
	})
}

func (t terms) change(ctx context.Context, epoch uint64, change func(lock.Term) (lock.Term, error)) error {
	return t.store.commitAs(ctx, warehouse.Vital, nil, func(head state) (commit, error) {
		if head.term().Epoch != epoch {
			return commit{}, lock.ErrSuperseded
		}
		term, err := change(head.term())
		return commit{Keeper: &term}, err
	})
}

func (s state) term() lock.Term {
	if s.keeper == nil {
		return lock.Term{}
	}
	return *s.keeper
}

// Locks returns the node's access to the cluster's locks.
func (s *Store) Locks() *lock.Service { return s.locks }
