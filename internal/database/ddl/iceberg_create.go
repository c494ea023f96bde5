package ddl

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/function/text"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/internal/table/iceberg"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// externalHome returns the external schema that a new table of a name goes in, or nil.
func (d *definer) externalHome(name *pg.RangeVar) *catalog.Schema {
	if name.Relpersistence == "t" || d.req.Scope.CheckDatabase(name) != nil {
		return nil
	}
	schema := d.catalog().SchemaNamed(cmp.Or(name.Schemaname, d.firstOnPath()))
	if schema == nil || schema.External == nil {
		return nil
	}
	return schema
}

// newIceberg returns a table that has yet to be created. If the name is taken
// and that is forgiven, it says so in a notice and returns nil.
func (d *definer) newIceberg(
	schema *catalog.Schema, name string, onCommit pg.OnCommitAction, forgiven bool,
) (*icebergTable, error) {
	if err := cmp.Or(d.mayCreateIn(schema.OID), d.setOnCommit(&catalog.Relation{}, onCommit)); err != nil {
		return nil, err
	}
	switch draft, err := d.outside(schema).Draft(d.ctx, name); {
	case err != nil:
		return nil, err
	case draft != nil:
		return nil, d.skipping(forgiven, errRelationExists(name))
	}
	if err := d.txn.MayChangeExternal(schema.OID, name); err != nil {
		return nil, err
	}
	return &icebergTable{definer: d, schema: schema, name: name}, nil
}

func (d *definer) createIceberg(schema *catalog.Schema, st *pg.CreateStmt) error {
	t, err := d.newIceberg(schema, st.Relation.Relname, st.Oncommit, st.IfNotExists)
	if t == nil {
		return err
	}
	// A relation that is never stored collects the columns, and checks them as for any table.
	r := &catalog.Relation{Name: t.name}
	for _, element := range st.TableElts {
		switch e := element.Node.(type) {
		case *pg.Node_ColumnDef:
			err = d.appendIcebergColumn(r, e.ColumnDef)
		case *pg.Node_TableLikeClause:
			err = d.appendLike(r, e.TableLikeClause)
		case *pg.Node_Constraint:
			err = errIcebergConstraint(e.Constraint)
		}
		if err != nil {
			return err
		}
	}
	if err := setShapes(r, st.Options); err != nil {
		return err
	}
	design := iceberg.Design{}
	for _, c := range r.Columns {
		design.Columns = append(design.Columns, iceberg.Column{Name: c.Name, Type: c.Type, NotNull: c.NotNull})
	}
	return t.create(design, slices.DeleteFunc(slices.Clone(st.Options), isShapes))
}

func (d *definer) appendIcebergColumn(r *catalog.Relation, def *pg.ColumnDef) error {
	t, serial, err := d.columnType(def)
	switch {
	case err != nil:
		return err
	case serial:
		return pgerror.Unsupported("a serial column in an Iceberg table").At(int(def.Location))
	case def.CollClause != nil:
		return pgerror.Unsupported("a collation in an Iceberg table").At(int(def.Location))
	case t.Definition() != nil:
		return pgerror.Unsupported("a column of type %s in an Iceberg table", types.FormatType(t)).At(int(def.Location))
	}
	c := catalog.Column{Name: def.Colname, Type: t}
	for _, node := range def.Constraints {
		switch constraint := node.GetConstraint(); constraint.Contype {
		case pg.ConstrType_CONSTR_NULL:
		case pg.ConstrType_CONSTR_NOTNULL:
			c.NotNull = true
		default:
			return errIcebergConstraint(constraint)
		}
	}
	_, err = appendColumn(r, c)
	return err
}

func errIcebergConstraint(c *pg.Constraint) error {
	what := map[pg.ConstrType]string{
		pg.ConstrType_CONSTR_PRIMARY: "a primary key", pg.ConstrType_CONSTR_UNIQUE: "a unique key",
		pg.ConstrType_CONSTR_FOREIGN: "a foreign key", pg.ConstrType_CONSTR_CHECK: "a check constraint",
		pg.ConstrType_CONSTR_DEFAULT: "a default", pg.ConstrType_CONSTR_IDENTITY: "an identity column",
		pg.ConstrType_CONSTR_GENERATED: "a generated column",
	}[c.Contype]
	return pgerror.Unsupported("%s in an Iceberg table", cmp.Or(what, "such a constraint")).
		WithDetail("The other engines that write the table would not honour it.").At(int(c.Location))
}

// appendLike gives r the columns of any table or view.
func (d *definer) appendLike(r *catalog.Relation, clause *pg.TableLikeClause) error {
	if clause.Options != 0 {
		return pgerror.Unsupported("LIKE with INCLUDING in an Iceberg table")
	}
	star := pg.MakeColumnRefNode([]*pg.Node{pg.MakeAStarNode()}, -1)
	all := selectOf([]*pg.Node{star}, &pg.Node{Node: &pg.Node_RangeVar{RangeVar: clause.Relation}})
	q, err := sql.BindQuery(d.ctx, all, d.req.Scope)
	if err != nil {
		return err
	}
	for _, f := range q.Fields {
		isRequired := func(c sql.Column) bool { return c.Name == f.Name && c.NotNull }
		c := catalog.Column{Name: f.Name, Type: f.Type}
		c.NotNull = slices.ContainsFunc(q.Relations[0].Columns, isRequired)
		if _, err := appendColumn(r, c); err != nil {
			return err
		}
	}
	return nil
}

func (d *definer) createIcebergAs(schema *catalog.Schema, st *pg.CreateTableAsStmt) error {
	t, err := d.newIceberg(schema, st.Into.Rel.Relname, st.Into.OnCommit, st.IfNotExists)
	if t == nil {
		return err
	}
	q, err := sql.BindQuery(d.ctx, st.Query, d.req.Scope)
	if err != nil {
		return err
	}
	r := &catalog.Relation{Name: t.name}
	if err := appendFields(r, q.Fields, pgtree.Strings(st.Into.ColNames)); err != nil {
		return err
	}
	design := iceberg.Design{}
	for i, c := range r.Columns {
		if exact := q.Fields[i].Type; exact.IsFixed() {
			c.Type = exact // It knows the scale of a numeric that declares none.
		}
		design.Columns = append(design.Columns, iceberg.Column{Name: c.Name, Type: c.Type})
	}
	if err := t.create(design, st.Into.Options); err != nil || st.Into.SkipData {
		return err
	}
	d.rows, err = t.load(q)
	return err
}

// create makes the table of some columns, with the options of WITH.
func (t *icebergTable) create(design iceberg.Design, options []*pg.Node) error {
	if err := t.applyOptions(&design, options); err != nil {
		return err
	}
	var err error
	if dropped := t.view.External(); dropped.IsTo(t.schema.OID, t.name) {
		err = t.keep(dropped.Draft.Replace(design))
	} else {
		err = t.keep(t.outside(t.schema).Create(t.ctx, t.name, design))
	}
	if err != nil {
		return err
	}
	if err := t.noteConversions(design.Columns...); err != nil {
		return err
	}
	return t.grantToCreator()
}

// noteConversions tells of the columns that will take other values than their declared types would.
func (t *icebergTable) noteConversions(declared ...iceberg.Column) error {
	opened, err := t.draft.Open(t.ctx, iceberg.Reading{ColumnsOnly: true})
	if err != nil {
		return err
	}
	for _, c := range declared {
		i := slices.IndexFunc(opened.Columns, func(stored iceberg.Column) bool { return stored.Name == c.Name })
		if i < 0 {
			return pgerror.New(pgerror.ProtocolViolation, "the catalog has left out column \"%s\"", c.Name)
		}
		stored, element := opened.Columns[i].Type, c.Type.Element()
		losesLimit := element.Mod != 0 && !element.Is(types.KindNumeric)
		gainsLimit := element.Mod == 0 && element.Is(types.KindNumeric) && !element.IsFixed()
		if losesLimit || gainsLimit {
			t.notice("column \"%s\" has type %s, since Iceberg has no %s",
				c.Name, types.FormatType(stored), types.FormatType(c.Type))
		}
	}
	return nil
}

// grantToCreator gives the role all privileges on its new table, in place of any that an earlier one of that name had.
func (t *icebergTable) grantToCreator() error {
	if err := t.moveGrants(""); err != nil {
		return err
	}
	t.schema = t.catalog().Schema(t.schema.OID)
	o := t.object()
	if t.subject().Owns(o) {
		return nil
	}
	all := catalog.Grant{Grantee: t.req.Role, Grantor: o.Owner, Privileges: access.Tables.All}
	all.Grantable = all.Privileges
	return t.changeSchema(t.schema, func(s *catalog.Schema) { access.SetProvided(s, t.name, o.Granting(all)) })
}

// icebergOptions returns the values of the options of WITH or SET, by their names.
func icebergOptions(list []*pg.Node) (map[string]string, error) {
	options := map[string]string{}
	for _, node := range list {
		option := node.GetDefElem()
		name := strings.TrimPrefix(option.Defnamespace+"."+option.Defname, ".")
		if _, seen := options[name]; seen {
			return nil, invalidOption("parameter \"%s\" specified more than once", name)
		}
		options[name] = cmp.Or(option.Arg.GetFloat().GetFval(), optionWord(option))
	}
	return options, nil
}

func (t *icebergTable) applyOptions(design *iceberg.Design, list []*pg.Node) error {
	options, err := icebergOptions(list)
	if err != nil {
		return err
	}
	design.Properties = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		switch value := options[name]; name {
		case "partitioned_by":
			design.PartitionedBy, err = parsePartitioning(value)
		case "sorted_by":
			design.SortedBy, err = parseOrder(value)
		case "location":
			design.Location, err = value, t.subject().DemandFiles()
		case "format_version", "format-version":
			if value != "2" {
				err = pgerror.Unsupported("writing a table of Iceberg format version %s", value)
			}
		default:
			design.Properties[name], err = value, t.checkProperty(name, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkProperty fails unless an option is one of Iceberg's own properties, and the role may set it.
func (t *icebergTable) checkProperty(name, value string) error {
	switch {
	case !strings.Contains(name, "."):
		return pgerror.New(pgerror.InvalidParameterValue, "unrecognized parameter \"%s\"", name).
			WithHint("An Iceberg table takes partitioned_by, sorted_by, and properties, whose names have dots.")
	case strings.HasSuffix(name, ".path"):
		return t.subject().DemandFiles()
	}
	return iceberg.CheckProperty(name, value)
}

func parseOrder(list string) ([]string, error) {
	names, ok := text.SplitNames(list, ',')
	if !ok || len(names) == 0 {
		return nil, pgerror.New(pgerror.InvalidParameterValue,
			"invalid value for parameter \"sorted_by\": \"%s\"", list).
			WithHint("List the names of columns, as in sorted_by = 'day, id'.")
	}
	return names, nil
}

// parsePartitioning reads a list such as day(ts), bucket(16, id).
func parsePartitioning(list string) (by []iceberg.Partitioning, _ error) {
	malformed := pgerror.New(pgerror.InvalidParameterValue,
		"invalid value for parameter \"partitioned_by\": \"%s\"", list).
		WithHint("List columns, or year, month, day or hour of one, or bucket(n, column), or truncate(n, column).")
	row, err := sql.ParseExpr("ROW(" + list + ")")
	if err != nil || len(row.GetRowExpr().GetArgs()) == 0 {
		return nil, malformed
	}
	for _, item := range row.GetRowExpr().Args {
		p, ok := partitioningOf(item)
		if !ok {
			return nil, malformed
		}
		by = append(by, p)
	}
	return by, nil
}

// partitioningOf also takes Spark's plurals, and Trino's order of arguments.
func partitioningOf(item *pg.Node) (p iceberg.Partitioning, ok bool) {
	args, wanted := []*pg.Node{item}, 1
	if call := item.GetFuncCall(); call != nil {
		args, p.Transform = call.Args, strings.TrimSuffix(strings.Join(pgtree.Strings(call.Funcname), "."), "s")
	}
	for _, arg := range args {
		if name := arg.GetColumnRef().GetFields(); len(name) == 1 {
			p.Column = name[0].GetString_().GetSval()
		}
		p.N = max(p.N, int64(arg.GetAConst().GetIval().GetIval()))
	}
	switch p.Transform {
	case "bucket", "truncate":
		wanted = 2
	case "", "identity", "year", "month", "day", "hour":
	default:
		return p, false
	}
	return p, p.Column != "" && len(args) == wanted && (p.N > 0) == (wanted == 2)
}
