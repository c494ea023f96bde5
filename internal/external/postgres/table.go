package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

const (
	// minSplitPages is the least that is worth a connection of its own: 16 MB, with the usual pages.
	minSplitPages = 2048
	// These are the guesses for a table that was never analysed, and for a view.
	rowsPerPage, unknownRows = 100, 100_000
)

// remoteTable is a [plan.Table], and its own [plan.Source]. No node registers that for travel.
type remoteTable struct {
	plan.BasicTable
	catalog *catalog
	// schema is the one that dfd knows the table in. name is the server's, quoted.
	schema, name string
	columns      []column
	// rows is the server's estimate. pages is zero unless the table can be read in ranges.
	rows     float64
	pages    int64
	snapshot *snapshot

	// life ends with the query, and with it the snapshot.
	life   context.Context
	filter filter
	limit  int64
}

func (t *remoteTable) Fields() []types.Field {
	fields := make([]types.Field, len(t.columns))
	for i, c := range t.columns {
		fields[i] = c.Field
	}
	return fields
}

func (t *remoteTable) Source() plan.Source { return t }

func (t *remoteTable) Rows() float64 {
	switch {
	case t.rows > 0:
		return t.rows
	case t.pages > 0:
		return float64(t.pages * rowsPerPage)
	}
	return unknownRows
}

func (t *remoteTable) Traits() plan.TableTraits { return plan.TableTraits{Unmeasured: true} }

// Prune leaves out nothing, but learns how long the query lasts. A cursor's outlasts the statement that bound it.
func (t *remoteTable) Prune(ctx context.Context, scan *plan.Scan) (*plan.Scan, error) {
	running := *t
	running.life = ctx
	return running.under(scan), nil
}

// under returns a copy of a scan that reads t.
func (t *remoteTable) under(scan *plan.Scan) *plan.Scan {
	copied := *scan
	copied.Table, copied.Source = t, t
	return &copied
}

func (t *remoteTable) Offer(_ context.Context, scan *plan.Scan, limit int64) (*plan.Scan, error) {
	narrowed := *t
	narrowed.filter = t.filter.clone()
	offered := narrowed.under(scan)
	offered.Conds = nil
	for _, cond := range scan.Conds {
		condition, ok := scan.ConditionOf(cond)
		if ok && narrowed.filter.add(t.columns, condition) && !condition.Weaker {
			offered.Taken = append(offered.Taken, cond)
		} else {
			offered.Conds = append(offered.Conds, cond)
		}
	}
	if len(offered.Conds) == 0 && len(scan.KeyFilters) == 0 {
		narrowed.limit = limit
	}
	return offered, nil
}

// pageRange is a [plan.Split]. The last has no end, so it takes the pages that were added meanwhile.
type pageRange struct {
	first, end int64
	rows       int64
}

func (r pageRange) Rows() int64 { return r.rows }

func (t *remoteTable) Splits(context.Context, plan.SplitRequest) plan.SplitBatches {
	count := min(max(t.pages/minSplitPages, 1), int64(t.catalog.parallel))
	if t.limit > 0 {
		count = 1
	}
	splits := make([]plan.Split, count)
	for i := range count {
		r := pageRange{first: t.pages * i / count, rows: int64(t.Rows()) / count}
		if i < count-1 {
			r.end = t.pages * (i + 1) / count
		}
		splits[i] = r
	}
	return plan.AllAtOnce(splits...)
}

// query returns the text that reads some fields of a split, and the filter that has its parameters.
func (t *remoteTable) query(fields []int, pages pageRange, bounds []plan.Bound) (string, filter) {
	where := t.filter.clone()
	for _, b := range bounds {
		where.addBound(t.columns, b)
	}
	if pages.first > 0 {
		where.terms = append(where.terms, fmt.Sprintf("ctid >= '(%d,0)'", pages.first))
	}
	if pages.end > 0 {
		where.terms = append(where.terms, fmt.Sprintf("ctid < '(%d,0)'", pages.end))
	}
	items := make([]string, len(fields))
	for i, field := range fields {
		items[i] = t.columns[field].expr
	}
	text := "SELECT " + strings.Join(items, ", ") + " FROM " + t.name
	if len(where.terms) > 0 {
		text += " WHERE " + strings.Join(where.terms, " AND ")
	}
	if t.limit > 0 {
		text += fmt.Sprintf(" LIMIT %d", t.limit)
	}
	return text, where
}
