package table

import (
	"context"
	"sync"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// Table is the [plan.Table] of a [Definition]. Statements may share it, and it
// never changes, except that it remembers its statistics.
type Table struct {
	plan.BasicTable
	def    Definition
	source *Source
	fields []types.Field
	// whole, if set, is the table that this one adds members to. The two share their estimates.
	whole *Table

	mu       sync.Mutex
	contents *contents // nil until statistics are wanted
	stats    map[int]plan.FieldStats
}

// New returns a table whose footers and estimates are kept in a node's cache.
func New(ctx context.Context, cache *Cache, def Definition) (plan.Table, error) {
	if !def.ExactTypes && !def.Opaque {
		var err error
		if def.Fields, err = narrow(ctx, def); err != nil {
			return nil, err
		}
	}
	return newTable(cache, def), nil
}

func newTable(cache *Cache, def Definition) *Table {
	t := &Table{def: def, stats: map[int]plan.FieldStats{}}
	t.source = &Source{
		Format: def.Format, Options: def.Options, Fields: def.Fields, ByName: def.ByName, Remote: def.Remote,
		Unnests: def.unnests, cache: cache,
	}
	for _, f := range def.Fields {
		t.fields = append(t.fields, types.Field{Name: f.Name, Type: f.Type})
	}
	return t
}

// Fields implements [plan.Table].
func (t *Table) Fields() []types.Field { return t.fields }

// Manifest returns what lists the table's files.
func (t *Table) Manifest() Manifest { return t.def.Manifest }

// Source implements [plan.Table].
func (t *Table) Source() plan.Source { return t.source }

// Rows implements [plan.Table].
func (t *Table) Rows() float64 {
	if t.def.unnests {
		return float64(t.def.Rows) * elementsPerList
	}
	return float64(t.def.Rows)
}

// Traits implements [plan.Table].
func (t *Table) Traits() plan.TableTraits {
	return plan.TableTraits{Unmeasured: t.def.Opaque, Remarks: t.def.Remarks}
}

// Prune implements [plan.Table]. The new scan's table has only the files that
// are left, so its estimates come from those.
func (t *Table) Prune(ctx context.Context, scan *plan.Scan) (*plan.Scan, error) {
	if !t.def.PruneFirst {
		return scan, nil
	}
	where, matcher := scan.Where(), NewMatcher(t.def.Fields, t.def.ByName)
	var left FileList
	for file, err := range t.def.Manifest.Files(ctx, where) {
		if err != nil {
			return nil, err
		}
		if matcher.MayMatch(file, where) {
			left = append(left, file)
		}
	}
	def := t.def
	def.Manifest, def.PruneFirst = left, false
	def.Rows = t.countRows(ctx, left)
	pruned := *scan
	pruned.Table = newTable(t.source.cache, def)
	return &pruned, nil
}

// PlanTypes returns a value of each type of source and split that a table puts
// in a plan, for the plan's encoding to register.
func PlanTypes() []any { return []any{&Source{}, &Split{}} }
