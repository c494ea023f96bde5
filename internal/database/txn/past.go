package txn

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/table/managed"
	"github.com/dfd-sql/dfd/pgerror"
)

// Past is what had been committed at some time. Its files last as long as the
// transaction that had begun before it was read.
type Past struct {
	View
	at instant
	// latest is no older than anything that the View was made from, so it knows of every purge that has left it short.
	latest history
}

// Counter returns where a sequence stood.
func (p Past) Counter(oid uint32) Counter { return p.base.counters.Get(oid) }

// Check fails if the history of a table has been purged, so that p lacks its rows.
func (p Past) Check(r *catalog.Relation, zone *time.Location) error {
	if earliest := p.latest.earliest(r.OID); p.at < earliest {
		return errTooEarly("the history of \""+r.Name+"\"", p.at, earliest, zone)
	}
	return nil
}

// TimeFormat shows a time as SQL takes it.
const TimeFormat = "2006-01-02 15:04:05.999999-07:00"

func (i instant) in(zone *time.Location) string { return i.time().In(zone).Format(TimeFormat) }

func errTooEarly(what string, at, earliest instant, zone *time.Location) error {
	return pgerror.New(pgerror.InvalidParameterValue, "%s is outside the retention: %s goes back to %s",
		at.in(zone), what, earliest.in(zone)).
		WithHint("History is kept for --retention, or until PURGE HISTORY.")
}

// clockSlack is how far ahead of this node's clock a client's may be.
const clockSlack = 5 * time.Second

// Past returns what had been committed at a time. Errors give times in a zone.
func (s *Store) Past(ctx context.Context, when time.Time, zone *time.Location) (Past, error) {
	at := instantOf(when)
	head, err := s.head(ctx)
	if err != nil {
		return Past{}, err
	}
	if at > max(head.time, instantOf(s.now().Add(clockSlack))) {
		return Past{}, pgerror.New(pgerror.InvalidParameterValue, "%s is in the future", at.in(zone))
	}
	if at < max(head.horizon, instantOf(s.now().Add(-s.retention))) || head.time == 0 {
		earliest, err := s.earliest(ctx, head)
		if err != nil {
			return Past{}, err
		}
		if at < earliest {
			return Past{}, errTooEarly("the warehouse's history", at, earliest, zone)
		}
	}
	then, replayErr := s.stateAt(ctx, at, head)
	if head, err = s.head(ctx); err != nil {
		return Past{}, err
	}
	if at < head.horizon {
		return Past{}, errTooEarly("the warehouse's history", at, head.horizon, zone)
	}
	return Past{View: View{Catalog: then.catalog, base: then}, at: at, latest: head.history}, replayErr
}

// earliest returns the first time that may be read.
func (s *Store) earliest(ctx context.Context, head state) (instant, error) {
	if head.time == 0 {
		return instantOf(s.now()), nil
	}
	limit, err := s.retentionLimit(ctx)
	return max(head.horizon, limit), err
}

// stateAt returns the state after the last commit that is no later than a time.
func (s *Store) stateAt(ctx context.Context, at instant, head state) (state, error) {
	if at >= head.time {
		return head, nil
	}
	if then, ok := s.recalled.find(at); ok {
		return then, nil
	}
	past, err := s.spanAt(ctx, at, head)
	if err != nil {
		return state{}, err
	}
	then := past.base
	for _, line := range past.commits {
		if ctx.Err() != nil {
			return state{}, context.Cause(ctx)
		}
		next, err := machine{}.Apply(then, line)
		if err != nil {
			return state{}, err
		}
		if next.time > at {
			s.recalled.add(recalledState{state: then, until: next.time})
			break
		}
		then = next
	}
	return then, nil
}

// spanAt returns a span whose base is no later than a time, and whose last commit is later, as head's must be.
func (s *Store) spanAt(ctx context.Context, at instant, head state) (past span, err error) {
	// Each attempt fails only if another node moves the very records that it is reading.
	const attempts = 8
	for range attempts {
		if past, err = s.findSpan(ctx, at, head); !errors.Is(err, fs.ErrNotExist) {
			return past, err
		}
	}
	return past, pgerror.New(pgerror.DataCorrupted, "the warehouse's history lacks the commits around %s", at.in(time.UTC)).
		WithHint("Restore its folder history from a backup.")
}

func (s *Store) findSpan(ctx context.Context, at instant, head state) (span, error) {
	names, err := s.archives.list(ctx)
	if err != nil {
		return span{}, err
	}
	for _, name := range names {
		if name.kind == commitsArchive && name.start <= at && at < name.end {
			return s.archives.readSpan(ctx, name)
		}
	}
	starts, err := s.log.Checkpoints(ctx)
	if err != nil {
		return span{}, err
	}
	end := head.commits
	for _, start := range slices.Backward(starts) {
		if start >= end {
			continue
		}
		base, err := s.log.ReadCheckpoint(ctx, start)
		if err != nil {
			return span{}, err
		}
		if base.time <= at {
			commits, err := s.log.ReadCommits(ctx, start, end)
			return span{base: base, commits: commits}, err
		}
		end = start
	}
	return span{}, fs.ErrNotExist
}

// recalledStates has the last few states that were made, since a statement is
// bound more than once, and those that follow it tend to ask for the same time.
type recalledStates struct {
	mu     sync.Mutex
	states []recalledState
}

type recalledState struct {
	state
	// until is the time of the next commit.
	until instant
}

func (r *recalledStates) find(at instant) (state, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.states {
		if s.time <= at && at < s.until {
			return s.state, true
		}
	}
	return state{}, false
}

func (r *recalledStates) add(s recalledState) {
	const most = 4
	r.mu.Lock()
	defer r.mu.Unlock()
	r.states = slices.Insert(r.states[:min(len(r.states), most-1)], 0, s)
}

func (r *recalledStates) forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.states = nil
}

// DroppedTables returns those that history still holds, oldest first.
func (s *Store) DroppedTables(ctx context.Context) (tables []DroppedTable, err error) {
	head, err := s.head(ctx)
	if err != nil {
		return nil, err
	}
	retirements, err := s.archives.retirements(ctx, head)
	for _, r := range retirements {
		for _, t := range r.Tables {
			if r.Time > head.earliest(t.OID) {
				tables = append(tables, t)
			}
		}
	}
	return tables, err
}

// Restore replaces the rows of a table by those that it had in the past, or by another table's.
// The files are shared, and the rows get new IDs.
func (t *Txn) Restore(r *catalog.Relation, past managed.Data) error {
	t.RelyOnRows(r.OID)
	if err := t.Write(r, t.View().Data(r.OID).IDs(), slices.Collect(past.Segments())); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.view.firstRows = t.view.firstRows.With(r.OID, max(past.Next(), t.view.firstRows.Get(r.OID)))
	return nil
}
