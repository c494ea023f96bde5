package pgcatalog

import (
	"context"
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/memory"
	"github.com/dfd-sql/dfd/internal/types"
)

// minEstimate is the rows that a system table is taken to have, however small the catalog is.
const minEstimate = 500

// systemScan is a system table as a [plan.Table], and its own [plan.Source], which never travels.
// It makes its rows when it is read, since only then have its joins said which keys they want.
type systemScan struct {
	plan.BasicTable
	catalog *Catalog
	table   *systemTable
	// filler returns what fills the table, or nil if dfd has none of its objects.
	filler func(context.Context) (filler, error)
	// focus, unless it is nil, has the relations whose names pass the scan's conditions.
	focus []*relation
}

func (s *systemScan) Fields() []types.Field { return s.table.fields }

func (s *systemScan) Source() plan.Source { return s }

// Rows grows with the catalog where the table has a key, so that a join reads it after its filtered side.
func (s *systemScan) Rows() float64 {
	const columnsPerRelation = 8
	perRelation := either(slices.Contains(columnTables, s.table.name), columnsPerRelation, 1)
	if s.focus != nil {
		return float64(max(len(s.focus)*perRelation, 1))
	}
	for field := range s.table.fields {
		if s.table.keyAt(field) != 0 {
			return float64(max(s.catalog.snapshot().Len()*perRelation, minEstimate))
		}
	}
	return minEstimate
}

func (s *systemScan) Stats(_ context.Context, field int) plan.FieldStats {
	if s.table.keyAt(field) == 0 || s.focus != nil {
		return plan.FieldStats{}
	}
	return plan.FieldStats{Distinct: float64(max(s.catalog.snapshot().Len(), minEstimate))}
}

func (s *systemScan) Prune(ctx context.Context, scan *plan.Scan) (*plan.Scan, error) {
	m, err := s.catalog.model()
	if err != nil {
		return nil, err
	}
	focus, ok := m.focusByName(ctx, s.table, scan)
	if !ok {
		return scan, nil
	}
	narrowed, pruned := *s, *scan
	narrowed.focus = focus
	pruned.Table, pruned.Source = &narrowed, &narrowed
	return &pruned, nil
}

// wholeTable is the only split of a system table.
type wholeTable struct {
	where    plan.Condition
	estimate int64
}

func (t wholeTable) Rows() int64 { return t.estimate }

func (s *systemScan) Splits(_ context.Context, req plan.SplitRequest) plan.SplitBatches {
	return plan.AllAtOnce(wholeTable{req.Where, int64(s.Rows())})
}

func (s *systemScan) NewReader(req plan.ReadRequest) (plan.Reader, error) {
	rows, err := memory.Source{}.NewReader(req)
	if err != nil {
		return nil, err
	}
	return &systemReader{Reader: rows, KeyedReader: rows.(plan.KeyedReader), scan: s, wait: req.Wait}, nil
}

type systemReader struct {
	plan.Reader
	plan.KeyedReader
	scan *systemScan
	wait func(func() error) error
}

func (r *systemReader) Open(ctx context.Context, split plan.Split, bounds []plan.Bound) (bool, error) {
	var made memory.Split
	err := r.wait(func() (err error) { // It may have to ask other nodes and catalogs.
		made.Values, err = r.scan.rows(ctx, split.(wholeTable).where, bounds)
		return err
	})
	if err != nil {
		return false, err
	}
	return r.Reader.Open(ctx, made, nil)
}

// rows returns at least those that a condition and some bounds allow.
func (s *systemScan) rows(ctx context.Context, where plan.Condition, bounds []plan.Bound) ([][]types.Value, error) {
	whole, err := s.catalog.model()
	if err != nil {
		return nil, err
	}
	fill, err := s.filler(ctx)
	if fill == nil || err != nil {
		return nil, err
	}
	m := *whole
	m.focus = s.focus
	for _, b := range bounds {
		if k := s.table.keyAt(b.Field); k != 0 {
			if focus, ok := whole.focusByBound(k, b); ok && (m.focus == nil || len(focus) < len(m.focus)) {
				m.focus = focus
			}
		}
	}
	if err := m.reportUnlisted(s.table); err != nil {
		return nil, err
	}
	if slices.Contains(columnTables, s.table.name) {
		m.focus = m.withColumns(s.table, where)
	}
	var rows [][]types.Value
	fill(&m, func(r row) {
		if err == nil {
			var values []types.Value
			values, err = s.table.complete(r, m.version)
			rows = append(rows, values)
		}
	})
	return rows, err
}
