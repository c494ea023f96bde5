package extension

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector/sqlarrow"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/source"
)

// unknownRows stands for a size that an extension does not give. It is enough
// to be worth spreading over a cluster.
const unknownRows = 1 << 20

// table implements [plan.Foreign].
type table struct {
	source Source
	inner  source.Table
	stats  source.Statistics
	// filterable marks the fields whose values mean the same to the source as to the query.
	filterable []bool
}

type opener func(context.Context, source.OpenRequest) (source.Table, error)

// openTable returns nil if open does. It fills in the fields of s, if it has none.
func (r *Registry) openTable(ctx context.Context, s Source, refresh bool, open opener) (plan.Table, error) {
	t := &table{source: s}
	err := s.Owner.call(ctx, func() (err error) {
		if t.inner, err = open(ctx, source.OpenRequest{Spec: s.spec(), Refresh: refresh, Stores: r.stores}); err != nil || t.inner == nil {
			return err
		}
		if estimator, ok := t.inner.(source.Estimator); ok && !refresh {
			if t.stats, err = estimator.Statistics(ctx); err != nil {
				return err
			}
		}
		return t.match(t.inner.Schema())
	})
	if err != nil || t.inner == nil {
		return nil, err
	}
	return t, nil
}

// match finds the table's fields in the source's schema.
func (t *table) match(schema *arrow.Schema) (err error) {
	s := &t.source
	if schema == nil {
		return s.Owner.broke("returned no schema")
	}
	if s.Fields == nil {
		if s.Fields, err = sqlarrow.Columns(schema); err != nil {
			return s.Owner.gave(err)
		}
	}
	for _, f := range s.Fields {
		found, _ := schema.FieldsByName(f.Name)
		switch {
		case len(found) == 0:
			return pgerror.New(pgerror.UndefinedColumn, "%s has no column \"%s\"", s.Owner, f.Name)
		case len(found) > 1:
			return s.Owner.broke("has two columns named \"%s\"", f.Name)
		case !sqlarrow.Fits(found[0].Type, f.Type):
			return pgerror.New(pgerror.DatatypeMismatch, "column \"%s\" has the type %s, but %s has %s in it",
				f.Name, types.FormatType(f.Type), s.Owner, found[0].Type)
		}
		own, err := sqlarrow.TypeOf(found[0])
		t.filterable = append(t.filterable, err == nil && comparesAlike(own, f.Type))
	}
	return nil
}

// comparesAlike reports whether values of the type own compare as they do in Arrow, once read as declared.
func comparesAlike(own, declared types.Type) bool {
	if own.Is(types.KindText) {
		return declared.Is(types.KindText) || declared.Is(types.KindVarchar) && declared.Mod == 0
	}
	return own.Interchangeable(declared) && !own.NeedsKey()
}

func (t *table) Fields() []types.Field { return t.source.Fields }
func (t *table) Source() plan.Source   { return &t.source }
func (t *table) Rows() float64         { return float64(cmp.Or(max(t.stats.Rows, 0), unknownRows)) }
func (t *table) KnowsDistinct() bool   { return len(t.stats.Distinct) > 0 }
func (t *table) Pruned(left int) int64 { return int64(max(t.stats.Splits-left, 0)) }

func (t *table) Stats(_ context.Context, field int) plan.FieldStats {
	return plan.FieldStats{Distinct: float64(max(t.stats.Distinct[t.source.Fields[field].Name], 0))}
}

func (t *table) Splits(ctx context.Context, _ plan.SplitRequest) ([]plan.Split, error) {
	scan, err := t.source.scan()
	if err != nil {
		return nil, err
	}
	var listed []source.Split
	err = t.source.Owner.call(ctx, func() (err error) {
		listed, err = t.inner.Splits(ctx, scan)
		return err
	})
	splits := make([]plan.Split, len(listed))
	for i, s := range listed {
		splits[i] = Split{Data: s.Data, Count: s.Rows, Guess: int64(t.Rows()) / int64(max(t.stats.Splits, len(listed)))}
	}
	return splits, err
}

func (t *table) Feed() plan.SplitFinder {
	feeder, ok := t.inner.(source.Feeder)
	if !ok {
		return nil
	}
	return func(ctx context.Context, yield func(plan.Split) error) error {
		scan, err := t.source.scan()
		if err != nil {
			return err
		}
		return t.source.Owner.call(ctx, func() error {
			// The split may be read after the feed has reused its buffer.
			return feeder.Feed(ctx, scan, func(s source.Split) error { return yield(Split{Data: slices.Clone(s.Data), Count: s.Rows}) })
		})
	}
}

func (t *table) Offer(ctx context.Context, scan *plan.Scan, limit int64) (*plan.Scan, error) {
	narrowed, offered := *t, *scan
	offered.Table, offered.Source, offered.Conds = &narrowed, &narrowed.source, nil
	narrowed.source.Filters = slices.Clip(t.source.Filters)
	for _, cond := range scan.Conds {
		f, translated := translator{t, scan}.filter(cond)
		taken := false
		if translated {
			narrowed.source.Filters = append(narrowed.source.Filters, f)
			var err error
			if taken, err = t.appliesExactly(ctx, f); err != nil {
				return nil, err
			}
		}
		if taken {
			offered.Taken = append(offered.Taken, cond)
		} else {
			offered.Conds = append(offered.Conds, cond)
		}
	}
	if len(offered.Conds) == 0 {
		narrowed.source.Limit = limit
	}
	return &offered, nil
}

func (t *table) appliesExactly(ctx context.Context, f Filter) (exact bool, err error) {
	filterer, ok := t.inner.(source.Filterer)
	if !ok || f.weaker {
		return false, nil
	}
	public, err := f.public()
	if err != nil {
		return false, err
	}
	err = t.source.Owner.call(ctx, func() error { exact = filterer.Exact(public); return nil })
	return exact, err
}
