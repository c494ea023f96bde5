package txn

import (
	"context"
	"math"
	"slices"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/sort"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/managed"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

func managedColumns(columns []catalog.Column) (result []managed.Column, err error) {
	result = make([]managed.Column, len(columns))
	for i, c := range columns {
		result[i] = managed.Column{ID: int32(c.Number), Name: c.Name, Type: managed.Form(c.Type.Base()), Missing: types.Null}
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
	return managed.Compaction{Files: s.files, Part: part, Target: target, Memory: account, Sort: s.sorter(ctx)}.Run(ctx)
}

// sorter sorts on one thread. It shares the node's memory with the queries, and spills as they do.
func (s *Store) sorter(ctx context.Context) managed.Sorter {
	return func(rows managed.Rows, columns []types.Type, keys []int) managed.Rows {
		return func(take func(*vector.Batch) error) error {
			account := s.memory.OpenFor(ctx)
			defer account.Close()
			task := &pipe.Task{Context: ctx, Memory: account, Scheduler: pipe.NewScheduler(1), SpillDir: s.spillDir}
			input := pipe.OperatorFunc(func(out pipe.Sink) error {
				return task.Serial(func(t *pipe.Thread) error {
					return rows(func(b *vector.Batch) error { return out(t, b) })
				})
			})
			output := func(_ *pipe.Thread, b *vector.Batch) error { return take(b) }
			return sort.Ascending(task, columns, keys, input).Run(output)
		}
	}
}

// sortedBy returns the IDs of the columns that a table is sorted by.
func sortedBy(table *catalog.Relation) (ids []int32) {
	for _, number := range table.SortedBy {
		ids = append(ids, int32(number))
	}
	return ids
}
