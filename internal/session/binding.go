package session

import (
	"context"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/session/settings"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/sql"
)

// binding is a prepared statement's bound query, with all that it depended on.
//
// Rows and files come and go while the catalog stays the same. So each
// execution repeats the binder's lookups, which also checks its rights again,
// and points the plan's scans at the tables that it finds.
type binding struct {
	query    *sql.Query
	settings *settings.Values
	catalog  *catalog.Snapshot // nil if the query owes it nothing
	lookups  []*lookup
	// readsPast says that the query has FOR SYSTEM_TIME AS OF.
	readsPast bool
}

// lookup is a question that the binder put to a catalog.
type lookup struct {
	// within is the lookup of the view whose catalog was asked, or nil for the statement's.
	within       *lookup
	schema, name string
	files        *sql.Files // in place of a name
	// target says that the name is that of a table to write. The privileges that
	// were demanded on it still hold, since the catalog and the role are the same.
	target bool

	// Table is the answer, if that was a table. The bound plan scans the lookup in its place.
	plan.Table
}

// bind binds the statement's query, unless its earlier binding still holds.
func (x *execution) bind(ctx context.Context, node *pg.Node) (*sql.Query, error) {
	st, scope := x.statement, x.scope()
	if st.substrait != nil {
		return x.bindSubstrait(ctx)
	}
	if !scope.Prepared {
		return sql.BindQuery(ctx, node, scope)
	}
	if st.binding != nil {
		if q := st.binding.reuse(ctx, x); q != nil {
			return q, nil
		}
	}
	st.binding = nil
	if st.firstRead == nil {
		st.firstRead = map[int32]types.Type{}
	}
	scope.FirstRead = st.firstRead
	b := &binding{settings: x.settings}
	scope.Catalog = pastRecorder{recorder{catalog: scope.Catalog, binding: b}, x}
	var err error
	if b.query, err = sql.BindQuery(ctx, node, scope); err != nil {
		return nil, err
	}
	if x.usedCatalog.Load() {
		view, err := x.stored.View(ctx)
		if err != nil {
			return nil, err
		}
		b.catalog = &view.Catalog
	}
	st.binding = b
	return b.scanning(func(l *lookup) plan.Table { return l.Table }), nil
}

// reuse returns the query as x must run it, or nil if it has to be bound again.
func (b *binding) reuse(ctx context.Context, x *execution) *sql.Query {
	if b.readsPast || b.query.Transient || !b.settings.BindsLike(x.settings) {
		return nil
	}
	if b.catalog == nil {
		return b.query
	}
	if view, err := x.stored.View(ctx); err != nil || view.Catalog != *b.catalog {
		return nil
	}
	answers := make(map[*lookup]*sql.Relation, len(b.lookups))
	for _, l := range b.lookups {
		from := x.scope().Catalog
		if l.within != nil {
			from = answers[l.within].ViewCatalog
		}
		if answers[l] = l.repeat(ctx, from); answers[l] == nil {
			return nil
		}
	}
	return b.scanning(func(l *lookup) plan.Table { return answers[l].Table })
}

// repeat returns today's answer, or nil unless it has the very fields that the
// plan was made for. Binding again then reports any error, with its position.
func (l *lookup) repeat(ctx context.Context, from sql.Catalog) *sql.Relation {
	found, err := &sql.Relation{}, error(nil)
	switch {
	case l.files != nil:
		found.Table, err = from.Files(ctx, *l.files)
	case l.target:
		found, err = from.Target(ctx, l.schema, l.name)
	default:
		found, err = from.Relation(ctx, l.schema, l.name)
	}
	if err != nil || found == nil || (found.Table == nil) != (l.Table == nil) {
		return nil
	}
	same := func(a, b types.Field) bool { return a.Name == b.Name && a.Type.Equal(b.Type) }
	if l.Table != nil && !slices.EqualFunc(l.Fields(), found.Table.Fields(), same) {
		return nil
	}
	return found
}

// scanning returns the query with a table in the place of each lookup.
func (b *binding) scanning(tableOf func(*lookup) plan.Table) *sql.Query {
	q := *b.query
	q.Plan.Root = replaceLookups(q.Plan.Root, tableOf)
	return &q
}

func replaceLookups(root plan.Node, tableOf func(*lookup) plan.Table) plan.Node {
	var replace func(plan.Node) plan.Node
	replace = func(n plan.Node) plan.Node {
		if scan, ok := n.(*plan.Scan); ok {
			if l, ok := scan.Table.(*lookup); ok {
				fresh := *scan
				fresh.Table = tableOf(l)
				fresh.Source = fresh.Table.Source()
				return &fresh
			}
		}
		return plan.MapExprs(plan.MapInputs(n, replace), func(e plan.Expr) plan.Expr { return mapSubqueries(e, replace) })
	}
	return replace(root)
}

// mapSubqueries returns e with f applied to the plan of each of its own subqueries.
func mapSubqueries(e plan.Expr, f func(plan.Node) plan.Node) plan.Expr {
	e = plan.MapArgs(e, func(arg plan.Expr) plan.Expr { return mapSubqueries(arg, f) })
	if sub, ok := e.(*plan.Subquery); ok {
		mapped := *sub
		mapped.Input = f(sub.Input)
		return &mapped
	}
	return e
}

// recorder is a catalog that notes in a binding what it is asked.
type recorder struct {
	catalog sql.Catalog
	binding *binding
	within  *lookup
}

func (r recorder) Relation(ctx context.Context, schema, name string) (*sql.Relation, error) {
	return r.record(ctx, &lookup{within: r.within, schema: schema, name: name}, r.catalog.Relation)
}

func (r recorder) Target(ctx context.Context, schema, name string) (*sql.Relation, error) {
	return r.record(ctx, &lookup{within: r.within, schema: schema, name: name, target: true}, r.catalog.Target)
}

// finder is a way to look a relation up.
type finder func(ctx context.Context, schema, name string) (*sql.Relation, error)

func (r recorder) record(ctx context.Context, l *lookup, find finder) (*sql.Relation, error) {
	found, err := find(ctx, l.schema, l.name)
	if found == nil || err != nil {
		return nil, err
	}
	l.Table = found.Table
	r.binding.lookups = append(r.binding.lookups, l)
	recorded := *found
	if found.Table != nil {
		recorded.Table = l
	}
	if found.ViewCatalog != nil {
		recorded.ViewCatalog = recorder{catalog: found.ViewCatalog, binding: r.binding, within: l}
	}
	return &recorded, nil
}

func (r recorder) Files(ctx context.Context, files sql.Files) (plan.Table, error) {
	table, err := r.catalog.Files(ctx, files)
	if err != nil {
		return nil, err
	}
	l := &lookup{within: r.within, files: &files, Table: table}
	r.binding.lookups = append(r.binding.lookups, l)
	return l, nil
}
