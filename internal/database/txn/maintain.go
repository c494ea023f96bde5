package txn

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/table/managed"
	"github.com/dfd-sql/dfd/internal/warehouse"
)

const (
	// round is how often a node renews its lease and cleans up.
	round = warehouse.RenewEvery
	// Clean-up lists the warehouse, so it slows to one round in so many once
	// nothing has been committed for as many.
	quietRounds = 15
	// settle lets a burst of commits share one look at what to compact.
	settle = 100 * time.Millisecond
)

// Maintain renews the node's lease, compacts and cleans up, until ctx ends.
// Failures are logged and tried again later: no statement depends on this work.
func (s *Store) Maintain(ctx context.Context) {
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() {
		for sleep(ctx, round) {
			attempt(ctx, "renew the lease on the warehouse", s.Renew)
			s.recalled.forget()
		}
	})
	group.Go(func() {
		for seen, quiet := uint64(0), 0; sleep(ctx, round); quiet++ {
			if head := s.log.Latest().Number; head != seen {
				seen, quiet = head, 0
			}
			if quiet < quietRounds || quiet%quietRounds == 0 {
				attempt(ctx, "clean up the warehouse", s.collect)
			}
		}
	})
	for sleep(ctx, settle) {
		if !attempt(ctx, "compact the warehouse", s.Compact) {
			sleep(ctx, round)
			continue
		}
		select {
		case <-s.wake:
		case <-ctx.Done():
		}
	}
}

// sleep reports whether ctx outlasted it.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func attempt(ctx context.Context, what string, work func(context.Context) error) (ok bool) {
	var err error
	defer func() {
		if ok = err == nil; !ok && ctx.Err() == nil {
			slog.Warn("could not "+what, "error", err)
		}
	}()
	defer pipe.Recover(&err)
	err = work(ctx)
	return
}

// Renew extends the lease. It catches up first, so that an idle node holds nothing back.
func (s *Store) Renew(ctx context.Context) error {
	_, err := s.log.Head(ctx)
	return errors.Join(err, s.log.Renew(ctx))
}

// CleanUp does one round of deleting what no node needs.
func (s *Store) CleanUp(ctx context.Context) error {
	if err := s.Renew(ctx); err != nil {
		return err
	}
	return s.collect(ctx)
}

// collect goes on after a failure, since the next step may free the space that one lacked.
func (s *Store) collect(ctx context.Context) error {
	return errors.Join(s.expire(ctx), s.log.Collect(ctx), s.archives.tidy(ctx))
}

// Compact rewrites the untidy parts of the tables that were written through this
// node, and saves a checkpoint if one is due. A table that it fails on is tried
// again the next time.
func (s *Store) Compact(ctx context.Context) (err error) {
	s.mu.Lock()
	written := s.written
	s.written = map[uint32]bool{}
	s.mu.Unlock()
	for oid := range written {
		if failure := s.compact(ctx, oid); failure != nil {
			err = errors.Join(err, failure)
			s.mu.Lock()
			s.written[oid] = true
			s.mu.Unlock()
		}
	}
	return errors.Join(err, s.log.Checkpoint(ctx))
}

func (s *Store) compact(ctx context.Context, oid uint32) (err error) {
	defer pipe.Recover(&err)
	pin := s.log.Pin(ctx)
	defer pin.Release()
	head, err := s.log.Head(ctx)
	if err != nil {
		return err
	}
	r := head.State.catalog.Relation(oid)
	if r == nil {
		return nil
	}
	part := head.State.tables.Get(oid).data.Untidy(sortedBy(r))
	if part.Rows() == 0 {
		return nil
	}
	return s.rewrite(ctx, pin, head.State.catalog, r, part)
}

// rewrite commits one file in the place of adjacent segments of a table.
func (s *Store) rewrite(
	ctx context.Context, pin *warehouse.Pin, c catalog.Snapshot, r *catalog.Relation, part managed.Data,
) error {
	target, err := s.target(c, r, pin)
	if err != nil {
		return err
	}
	merged, err := s.merge(ctx, part, target)
	if err != nil {
		return err
	}
	err = s.commit(ctx, pin, func(state) (commit, error) {
		return commit{Tables: []tableChange{{OID: r.OID, Compacted: merged}}}, nil
	})
	if errors.Is(err, errOvertaken) {
		return nil
	}
	return err
}
