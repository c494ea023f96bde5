package ddl

import (
	"cmp"
	"context"
	"maps"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/table/builtin"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

func (d *definer) createView(st *pg.ViewStmt) error {
	q, view, err := d.bindView(st.Query, false)
	if err != nil {
		return err
	}
	if view, err = withViewOptions(*view, st.Options, false); err != nil {
		return err
	}
	switch st.WithCheckOption {
	case pg.ViewCheckOption_LOCAL_CHECK_OPTION:
		view.CheckOption = "local"
	case pg.ViewCheckOption_CASCADED_CHECK_OPTION:
		view.CheckOption = "cascaded"
	}
	if err := d.checkCheckOption(view); err != nil {
		return err
	}
	name := st.View
	if name.Relpersistence == "u" {
		return pgerror.New(pgerror.SyntaxError, "views cannot be unlogged because they do not have storage")
	}
	if name.Relpersistence != "t" && d.readsTemporary(view) {
		d.notice("view \"%s\" will be a temporary view", name.Relname)
		name = proto.CloneOf(name)
		name.Relpersistence = "t"
	}
	schema, err := d.home(name)
	if err != nil {
		return err
	}
	r := &catalog.Relation{Kind: catalog.KindView}
	if err := appendFields(r, q.Fields, pgtree.Strings(st.Aliases)); err != nil {
		return err
	}
	columns, old := r.Columns, d.catalog().RelationNamed(schema, name.Relname)
	if old != nil && st.Replace {
		r, err = old.Clone(), cmp.Or(d.subject().DemandOwner(access.Relation(old)), checkReplacement(old, columns))
	} else {
		r, err = d.newRelation(name, catalog.KindView, false)
	}
	if err != nil {
		return err
	}
	for i := range r.Columns {
		r.Columns[i].Type = columns[i].Type // A replacement may give a jsonb another shape.
	}
	r.View, r.Columns, r.LastColumn = view, append(r.Columns, columns[len(r.Columns):]...), int16(len(columns))
	return d.put(r)
}

// checkReplacement makes sure that whatever reads a view can go on doing so.
func checkReplacement(old *catalog.Relation, columns []catalog.Column) error {
	if err := expect(old, catalog.KindView); err != nil {
		return err
	}
	if len(columns) < len(old.Columns) {
		return pgerror.New(pgerror.InvalidTableDefinition, "cannot drop columns from view")
	}
	for i, was := range old.Columns {
		switch now := columns[i]; {
		case now.Name != was.Name:
			return pgerror.New(pgerror.InvalidTableDefinition,
				"cannot change name of view column \"%s\" to \"%s\"", was.Name, now.Name).
				WithHint("Use ALTER VIEW ... RENAME COLUMN ... to change name of view column instead.")
		case now.Type.OID() != was.Type.OID() || now.Type.Mod != was.Type.Mod:
			return pgerror.New(pgerror.InvalidTableDefinition,
				"cannot change data type of view column \"%s\" from %s to %s",
				was.Name, types.FormatType(was.Type), types.FormatType(now.Type))
		case cmp.Or(now.Collation, "default") != cmp.Or(was.Collation, "default"):
			return pgerror.New(pgerror.InvalidTableDefinition,
				"cannot change collation of view column \"%s\"", was.Name)
		}
	}
	return nil
}

// appendFields gives r a column for each field of a query, the first ones under other names.
func appendFields(r *catalog.Relation, fields []sql.Field, names []string) error {
	if len(names) > len(fields) {
		return pgerror.New(pgerror.SyntaxError, "more column names were given than the query has columns")
	}
	for i, f := range fields {
		if i < len(names) {
			f.Name = names[i]
		}
		if f.Type.Is(types.KindUnknown) {
			f.Type = types.Text
		}
		if _, err := appendColumn(r, catalog.Column{Name: f.Name, Type: f.Type, Collation: f.Collation}); err != nil {
			return err
		}
	}
	return nil
}

func (d *definer) readsTemporary(view *catalog.View) bool {
	needed := (&catalog.Relation{View: view}).Dependencies()
	return slices.ContainsFunc(needed, func(oid uint32) bool {
		r := d.catalog().Relation(oid)
		return r != nil && r.Temporary()
	})
}

// bindView binds a query, and describes it for storing. Unless it is also to be
// run, the role need not yet have any privilege on the tables that it names.
func (d *definer) bindView(query *pg.Node, toRun bool) (*sql.Query, *catalog.View, error) {
	if query.GetSelectStmt().GetIntoClause() != nil {
		return nil, nil, pgerror.New(pgerror.FeatureNotSupported, "views must not contain SELECT INTO")
	}
	names := &nameRecorder{Catalog: d.req.Scope.Catalog, toRun: toRun}
	scope := d.notingScope(names)
	scope.Calls.Opaque = !toRun
	q, err := sql.BindQuery(d.ctx, query, scope)
	if err != nil {
		return nil, nil, err
	}
	if q.ChangesRows() {
		return nil, nil, pgerror.New(pgerror.FeatureNotSupported,
			"views must not contain data-modifying statements in WITH")
	}
	view := d.describeNames(names, q)
	for _, f := range q.Fields {
		view.Outputs = append(view.Outputs, f.Name)
	}
	view.Query, err = sql.Deparse(d.pinned(query))
	return q, view, err
}

// describeNames returns what the names in some queries have meant, for storing beside their text.
func (d *definer) describeNames(names *nameRecorder, queries ...*sql.Query) *catalog.View {
	view := &catalog.View{Shorthands: true, Files: names.files, Provided: map[string]string{}}
	used := map[usedField]bool{}
	var groupedByKey []uint32
	for _, q := range queries {
		view.UsesShapes = view.UsesShapes || q.UsesShapes
		maps.Copy(used, usedFields(q))
		groupedByKey = append(groupedByKey, q.GroupedByKey...)
	}
	for _, found := range names.found {
		r := d.catalog().Relation(found.OID)
		if in := d.catalog().SchemaNamed(found.Schema); r == nil && in != nil && in.External != nil {
			referToExternal(view, in, found, used)
			continue
		}
		if r == nil {
			if found.schema == "" && !namespace.IsSystem(found.Schema) {
				view.Provided[found.name] = found.Schema
			}
			continue
		}
		if view.ReferenceTo(found.schema, found.name) == nil {
			view.References = append(view.References, catalog.Reference{Schema: found.schema, Name: found.name, OID: r.OID})
		}
		ref := view.ReferenceTo(found.schema, found.name)
		ref.Columns, ref.GroupedByKey = nil, slices.Contains(groupedByKey, r.OID)
		for field, c := range d.boundColumns(r, found.Relation) {
			read := catalog.Column{Number: c.Number, Name: c.Name, Type: c.Type, Collation: c.Collation}
			ref.Columns = append(ref.Columns, read)
			if used[usedField{found.Table, field}] && !slices.Contains(ref.Used, c.Number) {
				ref.Used = append(ref.Used, c.Number)
			}
		}
	}
	return view
}

// referToExternal notes that a view reads a table of an external schema.
func referToExternal(view *catalog.View, in *catalog.Schema, found foundRelation, used map[usedField]bool) {
	if view.ExternalReferenceTo(found.schema, found.name) == nil {
		view.External = append(view.External, catalog.Reference{Schema: found.schema, Name: found.name, OID: in.OID})
	}
	ref := view.ExternalReferenceTo(found.schema, found.name)
	ref.Columns = nil
	for field, c := range found.Columns {
		if c.Hidden {
			continue
		}
		number := int16(field + 1)
		ref.Columns = append(ref.Columns, catalog.Column{Number: number, Name: c.Name, Type: c.Type.Dynamic()})
		if used[usedField{found.Table, field}] && !slices.Contains(ref.Used, number) {
			ref.Used = append(ref.Used, number)
		}
	}
}

// boundColumns returns the columns that a query has found r to have. Those of a
// table with its own metadata may be newer than the catalog's.
func (d *definer) boundColumns(r *catalog.Relation, found *sql.Relation) []catalog.Column {
	if !d.isVersioned(r.External) {
		return r.Columns
	}
	var columns []catalog.Column
	for _, c := range found.Columns {
		if !c.Hidden {
			columns = append(columns, catalog.Column{Number: c.Number, Name: c.Name, Type: c.Type.Dynamic()})
		}
	}
	return columns
}

// nameRecorder notes what each name in a query turns out to mean.
type nameRecorder struct {
	sql.Catalog
	toRun bool
	found []foundRelation
	files []catalog.FileReference
}

type foundRelation struct {
	*sql.Relation
	schema, name string
}

func (n *nameRecorder) Relation(ctx context.Context, schema, name string) (*sql.Relation, error) {
	if n.toRun {
		return n.record(ctx, schema, name, n.Catalog.Relation)
	}
	return n.Target(ctx, schema, name)
}

func (n *nameRecorder) Target(ctx context.Context, schema, name string) (*sql.Relation, error) {
	r, err := n.record(ctx, schema, name, n.Catalog.Target)
	if r != nil && !n.toRun {
		r.Permit = nil
	}
	return r, err
}

func (n *nameRecorder) record(ctx context.Context, schema, name string, find func(context.Context, string, string) (*sql.Relation, error)) (*sql.Relation, error) {
	r, err := find(ctx, schema, name)
	if r != nil {
		n.found = append(n.found, foundRelation{r, schema, name})
	}
	return r, err
}

func (n *nameRecorder) Files(ctx context.Context, f sql.Files) (plan.Table, error) {
	opened, err := n.Catalog.Files(ctx, f)
	if err != nil {
		return nil, err
	}
	ref := catalog.FileReference{Spelled: f.Path, External: catalog.External{Format: f.Format, Options: f.Options}}
	fields := opened.Fields()
	if last := len(fields) - 1; last >= 0 && fields[last].Name == table.FileColumn {
		fields = fields[:last] // it is added whenever the files are opened
	}
	for _, field := range fields {
		ref.Columns = append(ref.Columns, catalog.Column{Name: field.Name, Type: field.Type.Dynamic()})
	}
	ref.Location = f.Path
	if _, _, isName := builtin.InspectedName(f.Format, f.Path); !isName {
		ref.Location, err = objstore.Absolute(f.Path)
	}
	n.files = append(n.files, ref)
	return opened, err
}

type usedField struct {
	table plan.Table
	field int
}

// usedFields returns the fields that a query does more with than scan.
func usedFields(q *sql.Query) map[usedField]bool {
	root := q.Plan.Root
	read := plan.SetOf(root.Columns()...).Union(plan.SetOf(q.Excluded...))
	var scans []*plan.Scan
	plan.Walk(root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Scan:
			scans = append(scans, n)
		case *plan.Project:
			for _, item := range n.Items {
				if passed, ok := item.Expr.(*plan.Ref); !ok || passed.ID != item.ID {
					read = read.Union(plan.Reads(item.Expr))
				}
			}
		default:
			read = read.Union(plan.Operands(n))
		}
	})
	used := map[usedField]bool{}
	for _, scan := range scans {
		for i, c := range scan.Cols {
			if read.Has(c.ID) {
				used[usedField{scan.Table, scan.Fields[i]}] = true
			}
		}
	}
	return used
}

// viewsReading returns the views that read a column of a table.
func (d *definer) viewsReading(table *catalog.Relation, column int16) (views []*catalog.Relation) {
	reads := func(ref catalog.Reference) bool { return ref.OID == table.OID && slices.Contains(ref.Used, column) }
	for r := range d.catalog().Dependents(table.OID) {
		if r.View != nil && slices.ContainsFunc(r.View.References, reads) {
			views = append(views, r)
		}
	}
	return views
}
