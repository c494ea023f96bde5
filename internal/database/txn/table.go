package txn

import (
	"context"
	"math"
	"slices"

	"github.com/dfd-sql/dfd/internal/memory"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/managed"
	"github.com/dfd-sql/dfd/internal/types"
)

func managedColumns(columns []catalog.Column) (result []managed.Column, err error) {
	result = make([]managed.Column, len(columns))
	for i, c := range columns {
		result[i] = managed.Column{ID: int32(c.Number), Name: c.Name, Type: managed.Form(c.Type), Missing: types.Null}
		if c.Missing != nil {
			if result[i].Missing, err = types.ParseBinary(result[i].Type, c.Missing); err != nil {
				return nil, err
			}
		}
	}
	return result, nil
}

// Table returns the rows that a view has for a table, as the given columns and [managed.OriginColumn].
func (s *Store) Table(ctx context.Context, v View, oid uint32, of []catalog.Column) (plan.Table, error) {
	columns, err := managedColumns(of)
	if err != nil {
		return nil, err
	}
	return s.opened.Open(ctx, s.files, oid, v.Data(oid), append(columns, managed.OriginColumn))
}

// Rows is like [Store.Table], for some rows that only one query will read.
func (s *Store) Rows(ctx context.Context, data managed.Data, of []catalog.Column) (plan.Table, error) {
	columns, err := managedColumns(of)
	if err != nil {
		return nil, err
	}
	return managed.Open(ctx, s.files, data, append(columns, managed.OriginColumn))
}

// markKeys notes which of a table's columns its unique indexes are made of.
func markKeys(c catalog.Snapshot, table *catalog.Relation, columns []managed.Column) {
	for r := range c.Dependents(table.OID) {
		if r.Index == nil || !r.Index.Unique {
			continue
		}
		for _, key := range r.Index.Keys {
			i := slices.IndexFunc(columns, func(c managed.Column) bool { return c.ID == int32(key.Column) })
			if i >= 0 {
				columns[i].Sought = true
				columns[i].Unique = columns[i].Unique || len(r.Index.Keys) == 1 && r.Index.Where == ""
			}
		}
	}
}

// merge writes some rows of a table as one file.
func (s *Store) merge(ctx context.Context, part managed.Data, target managed.Target) (*managed.Segment, error) {
	// The memory of one file's buffers is bounded, and belongs to no query.
	account := memory.NewPool(math.MaxInt64).Open()
	defer account.Close()
	return managed.Compact(ctx, s.files, part, target, account)
}
