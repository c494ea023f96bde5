package txn

import (
	"context"
	"errors"

	"github.com/dfd-sql/dfd/pgerror"
)

// Purge forgets the past of some tables or, if they are nil, of all, and deletes
// what only that needed. The transaction, which must be untouched, gives up its
// snapshot. Purge reports false if other transactions or nodes hold some of it
// back, which clean-up then deletes later. prompt should make the other nodes
// call [Store.Renew].
func (t *Txn) Purge(ctx context.Context, tables []uint32, prompt func(context.Context)) (complete bool, err error) {
	t.Rollback()
	s := t.store
	complete, err = s.purge(ctx, tables, prompt)
	if pgerror.CodeOf(err) != pgerror.DiskFull {
		return complete, err
	}
	// Deleting files takes nothing but a commit, and makes room for the rest.
	if complete, err = s.forget(ctx, tables, s.log.Latest().State.time, prompt); err != nil {
		return false, err
	}
	switch again, err := s.purge(ctx, tables, prompt); {
	case pgerror.CodeOf(err) != pgerror.DiskFull:
		return again, err
	case complete:
		return false, pgerror.From(err).
			WithDetail("The history is gone, but there is no room to rewrite what still holds deleted rows.").
			WithHint("Free more space, and run PURGE HISTORY again.")
	}
	return false, nil
}

func (s *Store) purge(ctx context.Context, tables []uint32, prompt func(context.Context)) (bool, error) {
	if err := s.erase(ctx, tables); err != nil {
		return false, err
	}
	// Rows in the log can go only with all the records before a checkpoint.
	saved, err := s.log.CheckpointNow(ctx)
	if err != nil {
		return false, err
	}
	return s.forget(ctx, tables, saved.State.time, prompt)
}

// forget ends the history of some tables, or of all, at a time.
func (s *Store) forget(ctx context.Context, tables []uint32, at instant, prompt func(context.Context)) (bool, error) {
	c := historyChange{Horizon: at}
	if tables != nil {
		c = historyChange{Purged: map[uint32]instant{}}
		for _, oid := range tables {
			c.Purged[oid] = at
		}
	}
	if err := s.record(ctx, c); err != nil {
		return false, err
	}
	s.recalled.forget()
	complete, err := s.log.Sweep(ctx, prompt)
	return complete, errors.Join(err, s.archives.tidy(ctx))
}

// erase rewrites the segments of some tables, or of all, that still hold deleted rows.
func (s *Store) erase(ctx context.Context, tables []uint32) error {
	pin := s.log.Pin(ctx)
	defer pin.Release()
	head, err := s.head(ctx)
	if err != nil {
		return err
	}
	if tables == nil {
		for oid := range head.tables.All() {
			tables = append(tables, oid)
		}
	}
	for _, oid := range tables {
		for _, part := range head.tables.Get(oid).data.PartsWithDeletedRows() {
			if err := s.rewrite(ctx, pin, head.catalog, head.catalog.Relation(oid), part); err != nil {
				return err
			}
		}
	}
	return nil
}
