package extension

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector/sqlarrow"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/source"
)

// unknownRows stands for a size that an extension does not give. It is enough
// to be worth spreading over a cluster.
const unknownRows = 1 << 20

// foreignTable implements [plan.Table] for a table whose rows an extension reads.
type foreignTable struct {
	plan.BasicTable
	source Source
	inner  source.Table
	stats  source.Statistics
	// filterable marks the fields whose values mean the same to the source as to the query.
	filterable []bool
}

type opener func(context.Context, source.OpenRequest) (source.Table, error)

// openTable returns nil if open does. It fills in the fields of s, if it has none.
func (r *Registry) openTable(ctx context.Context, s Source, refresh bool, open opener) (plan.Table, error) {
	t := &foreignTable{source: s}
	err := s.Owner.call(ctx, func() (err error) {
		req := source.OpenRequest{Spec: s.spec(), Refresh: refresh, Stores: r.stores}
		if t.inner, err = open(table.WithCache(ctx, r.cache), req); err != nil || t.inner == nil {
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
	if inFiles, ok := t.inner.(FileTable); ok {
		return r.openFileTable(ctx, t, inFiles)
	}
	return t, nil
}

// match finds the table's fields in the source's schema.
func (t *foreignTable) match(schema *arrow.Schema) (err error) {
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

func (t *foreignTable) Fields() []types.Field { return t.source.Fields }
func (t *foreignTable) Source() plan.Source   { return &t.source }
func (t *foreignTable) Rows() float64         { return float64(cmp.Or(max(t.stats.Rows, 0), unknownRows)) }

func (t *foreignTable) Traits() plan.TableTraits {
	return plan.TableTraits{Unmeasured: len(t.stats.Distinct) == 0}
}

func (t *foreignTable) Stats(_ context.Context, field int) plan.FieldStats {
	return plan.FieldStats{Distinct: float64(max(t.stats.Distinct[t.source.Fields[field].Name], 0))}
}

func (t *foreignTable) Offer(ctx context.Context, scan *plan.Scan, limit int64) (*plan.Scan, error) {
	narrowed, offered := *t, *scan
	offered.Table, offered.Source, offered.Conds = &narrowed, &narrowed.source, nil
	narrowed.source.Filters = slices.Clip(t.source.Filters)
	for _, cond := range scan.Conds {
		f, translated := scan.ConditionOf(cond)
		if translated {
			f, translated = Expressible(f, t.source.Fields, t.filterable)
		}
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

func (t *foreignTable) appliesExactly(ctx context.Context, f plan.Condition) (exact bool, err error) {
	filterer, ok := t.inner.(source.Filterer)
	if !ok || f.Weaker {
		return false, nil
	}
	public, err := publicFilter(f, t.source.Fields)
	if err != nil {
		return false, err
	}
	err = t.source.Owner.call(ctx, func() error { exact = filterer.Exact(public); return nil })
	return exact, err
}
