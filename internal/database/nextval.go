package database

import (
	"context"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/pgerror"
)

// The privileges of which each use of a sequence needs one.
const (
	toDraw   = catalog.Usage | catalog.Update
	toSet    = catalog.Update
	toRecall = catalog.Usage | catalog.Select
)

// sequence returns a sequence on which the role has any of some privileges.
func (s *Statement) sequence(ctx context.Context, oid uint32, anyOf catalog.Privileges) (*catalog.Relation, error) {
	view, err := s.View(ctx)
	if err != nil {
		return nil, err
	}
	r := view.Catalog.Relation(oid)
	if r == nil {
		return nil, pgerror.New(pgerror.UndefinedTable, "there is no sequence with OID %d", oid)
	}
	if r.Sequence == nil {
		return nil, pgerror.New(pgerror.WrongObjectType, "\"%s\" is not a sequence", r.Name)
	}
	subject := access.As(view.Catalog, s.req.Role)
	// An identity column numbers the rows of whoever may write them.
	if table := view.Catalog.Relation(r.Sequence.Table); anyOf == toDraw && table != nil &&
		table.Column(r.Sequence.Column).Identity != "" && subject.MayAnyColumn(catalog.Insert|catalog.Update, table) {
		return r, nil
	}
	return r, subject.Demand(anyOf, access.Relation(r))
}

// count changes a sequence's counter on behalf of a function.
func (s *Statement) count(ctx context.Context, function string, oid uint32, anyOf catalog.Privileges, change func(*catalog.Relation, txn.Counter) (txn.Counter, error)) error {
	r, err := s.sequence(ctx, oid, anyOf)
	if err != nil {
		return err
	}
	if s.req.ReadOnly && !r.Temporary() {
		return s.req.MayChange(function)
	}
	return s.conn.txn.Count(ctx, r, func(c txn.Counter) (txn.Counter, error) { return change(r, c) })
}

// NextValues implements [function.Sequences]. However many values it draws, it
// makes one commit, so sequences have no gaps and rise across nodes.
func (s *Statement) NextValues(ctx context.Context, oid uint32, values []int64) error {
	s.conn.drawing.Lock()
	defer s.conn.drawing.Unlock()
	err := s.count(ctx, "nextval()", oid, toDraw, func(r *catalog.Relation, c txn.Counter) (_ txn.Counter, err error) {
		for i := range values {
			if c.Called {
				if c.Last, err = valueAfter(r, c.Last); err != nil {
					return c, err
				}
			}
			values[i], c.Called = c.Last, true
		}
		return c, nil
	})
	if err == nil {
		s.conn.mu.Lock()
		defer s.conn.mu.Unlock()
		s.conn.drawn[oid], s.conn.lastDrawn = values[len(values)-1], oid
	}
	return err
}

func valueAfter(r *catalog.Relation, last int64) (int64, error) {
	s := r.Sequence
	switch next, rising := last+s.Increment, s.Increment > 0; {
	case (next > last) == rising && s.Min <= next && next <= s.Max:
		return next, nil
	case s.Cycle && rising:
		return s.Min, nil
	case s.Cycle:
		return s.Max, nil
	case rising:
		return 0, pgerror.New(pgerror.SequenceLimitExceeded, "nextval: reached maximum value of sequence \"%s\" (%d)", r.Name, s.Max)
	}
	return 0, pgerror.New(pgerror.SequenceLimitExceeded, "nextval: reached minimum value of sequence \"%s\" (%d)", r.Name, s.Min)
}

// SetValue implements [function.Sequences].
func (s *Statement) SetValue(ctx context.Context, oid uint32, value int64, called bool) error {
	s.conn.drawing.Lock()
	defer s.conn.drawing.Unlock()
	err := s.count(ctx, "setval()", oid, toSet, func(r *catalog.Relation, c txn.Counter) (txn.Counter, error) {
		if bounds := r.Sequence; value < bounds.Min || value > bounds.Max {
			return c, pgerror.New(pgerror.NumericValueOutOfRange, "setval: value %d is out of bounds for sequence \"%s\" (%d..%d)", value, r.Name, bounds.Min, bounds.Max)
		}
		return txn.Counter{Last: value, Called: called}, nil
	})
	if err == nil && called {
		s.conn.mu.Lock()
		defer s.conn.mu.Unlock()
		s.conn.drawn[oid] = value
	}
	return err
}

// CurrentValue implements [function.Sequences].
func (s *Statement) CurrentValue(ctx context.Context, oid uint32) (int64, error) {
	r, err := s.sequence(ctx, oid, toRecall)
	if err != nil {
		return 0, err
	}
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	value, drawn := s.conn.drawn[oid]
	if !drawn {
		return 0, pgerror.New(pgerror.ObjectNotInPrerequisiteState, "currval of sequence \"%s\" is not yet defined in this session", r.Name)
	}
	return value, nil
}

// LastValue implements [function.Sequences].
func (s *Statement) LastValue(ctx context.Context) (int64, error) {
	s.conn.mu.Lock()
	oid := s.conn.lastDrawn
	s.conn.mu.Unlock()
	value, err := s.CurrentValue(ctx, oid)
	if pgerror.CodeOf(err) == pgerror.UndefinedTable {
		err = pgerror.New(pgerror.ObjectNotInPrerequisiteState, "lastval is not yet defined in this session")
	}
	return value, err
}
