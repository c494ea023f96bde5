package txn

import (
	"context"
	"slices"
	"sync"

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
func (s *Store) Table(ctx context.Context, v View, oid uint32, of []catalog.Column) (*managed.Table, error) {
	columns, err := managedColumns(of)
	if err != nil {
		return nil, err
	}
	columns = append(columns, managed.OriginColumn)
	data := v.Data(oid)
	if t := s.opened.get(oid, data, columns); t != nil {
		return t, nil
	}
	t, err := managed.Open(ctx, s.files, data, columns)
	if err == nil {
		s.opened.put(oid, t)
	}
	return t, err
}

// tableCache keeps opened tables, for the sake of their statistics.
type tableCache struct {
	mu sync.Mutex
	// A table that goes unused for a whole generation is forgotten.
	young, old map[uint32][]*managed.Table
}

// versionsKept allows for a table's views, and for transactions that see other rows.
const versionsKept = 4

func (c *tableCache) get(oid uint32, data managed.Data, columns []managed.Column) *managed.Table {
	c.mu.Lock()
	defer c.mu.Unlock()
	if kept := c.old[oid]; kept != nil {
		c.young[oid] = kept
		delete(c.old, oid)
	}
	if i := slices.IndexFunc(c.young[oid], func(t *managed.Table) bool { return t.Shows(data, columns) }); i >= 0 {
		return c.young[oid][i]
	}
	return nil
}

func (c *tableCache) put(oid uint32, t *managed.Table) {
	c.mu.Lock()
	defer c.mu.Unlock()
	kept := c.young[oid]
	c.young[oid] = append([]*managed.Table{t}, kept[:min(len(kept), versionsKept-1)]...)
}

// age starts a generation.
func (c *tableCache) age() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.old, c.young = c.young, map[uint32][]*managed.Table{}
}

// Rows is like [Store.Table], for some rows that only one query will read.
func (s *Store) Rows(ctx context.Context, data managed.Data, of []catalog.Column) (plan.Table, error) {
	columns, err := managedColumns(of)
	if err != nil {
		return nil, err
	}
	return managed.Open(ctx, s.files, data, append(columns, managed.OriginColumn))
}
