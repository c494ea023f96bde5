package ddl

import (
	"maps"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/internal/table/iceberg"
	"github.com/dfd-sql/dfd/pgerror"
)

func (t *icebergTable) alterTable(st *pg.AlterTableStmt) error {
	if err := t.mayDefineAs(kindOf(st.Objtype)); err != nil {
		return err
	}
	for _, node := range st.Cmds {
		if err := t.alter(node.GetAlterTableCmd()); err != nil {
			return err
		}
	}
	return nil
}

func (t *icebergTable) alter(cmd *pg.AlterTableCmd) error {
	switch cmd.Subtype {
	case pg.AlterTableType_AT_AddColumn:
		return t.forgiving(cmd, pgerror.DuplicateColumn, t.addColumn(cmd.Def.GetColumnDef()))
	case pg.AlterTableType_AT_DropColumn:
		return t.forgiving(cmd, pgerror.UndefinedColumn, t.dropColumn(cmd))
	case pg.AlterTableType_AT_DropNotNull:
		return t.keep(t.draft.DropNotNull(cmd.Name))
	case pg.AlterTableType_AT_AlterColumnType:
		def := cmd.Def.GetColumnDef()
		if def.RawDefault != nil || def.CollClause != nil {
			return pgerror.Unsupported("USING or COLLATE for a column of an Iceberg table")
		}
		to, err := t.resolveType(def.TypeName)
		if err != nil {
			return err
		}
		return t.keep(t.draft.WidenColumn(cmd.Name, to))
	case pg.AlterTableType_AT_SetRelOptions, pg.AlterTableType_AT_ResetRelOptions:
		return t.alterOptions(cmd.Def.GetList().GetItems(), cmd.Subtype == pg.AlterTableType_AT_ResetRelOptions)
	case pg.AlterTableType_AT_AddConstraint:
		return errIcebergConstraint(cmd.Def.GetConstraint())
	}
	words := wordsOf(strings.TrimPrefix(cmd.Subtype.String(), "AT_"))
	return pgerror.Unsupported("ALTER TABLE ... %s of an Iceberg table", words)
}

// forgiving turns the error that a command's IF EXISTS or IF NOT EXISTS forgives into a notice.
func (t *icebergTable) forgiving(cmd *pg.AlterTableCmd, code pgerror.Code, err error) error {
	if pgerror.CodeOf(err) != code {
		return err
	}
	return t.skipping(cmd.MissingOk, pgerror.From(err))
}

func (t *icebergTable) addColumn(def *pg.ColumnDef) error {
	r := &catalog.Relation{Name: t.name}
	if err := t.appendIcebergColumn(r, def); err != nil {
		return err
	}
	c := iceberg.Column{Name: def.Colname, Type: r.Columns[0].Type, NotNull: r.Columns[0].NotNull}
	if err := t.keep(t.draft.AddColumn(c)); err != nil {
		return err
	}
	return t.noteConversions(c)
}

// viewsReading returns the views that read a column, which they know by its name.
func (t *icebergTable) viewsReading(column string) []*catalog.Relation {
	reads := func(ref catalog.Reference) bool {
		isUsed := func(c catalog.Column) bool { return c.Name == column && slices.Contains(ref.Used, c.Number) }
		return ref.OID == t.schema.OID && ref.Name == t.name && slices.ContainsFunc(ref.Columns, isUsed)
	}
	ignores := func(r *catalog.Relation) bool { return !slices.ContainsFunc(r.View.External, reads) }
	return slices.DeleteFunc(t.views(), ignores)
}

func (t *icebergTable) dropColumn(cmd *pg.AlterTableCmd) error {
	if err := t.keep(t.draft.DropColumn(cmd.Name)); err != nil {
		return err
	}
	drop := t.newDrop()
	for _, view := range t.viewsReading(cmd.Name) {
		drop.cascadeTo(view)
	}
	return drop.finish(cmd.Behavior, "column "+cmd.Name+" of table "+t.name)
}

func (t *icebergTable) alterOptions(list []*pg.Node, reset bool) error {
	options, err := icebergOptions(list)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if err := t.keep(t.withOption(name, options[name], reset)); err != nil {
			return err
		}
	}
	return nil
}

func (t *icebergTable) withOption(name, value string, reset bool) (*iceberg.Draft, error) {
	switch {
	case name == "partitioned_by" && reset:
		return t.draft.SetPartitioning(nil)
	case name == "partitioned_by":
		by, err := parsePartitioning(value)
		if err != nil {
			return nil, err
		}
		return t.draft.SetPartitioning(by)
	case name == "sorted_by" && reset:
		return t.draft.SetOrder(nil)
	case name == "sorted_by":
		by, err := parseOrder(value)
		if err != nil {
			return nil, err
		}
		return t.draft.SetOrder(by)
	case slices.Contains([]string{"location", "format_version", "format-version"}, name):
		return nil, pgerror.Unsupported("changing the %s of an Iceberg table", name)
	case reset:
		value = ""
	}
	if err := t.checkProperty(name, value); err != nil {
		return nil, err
	}
	return t.draft.SetProperty(name, value)
}

func (t *icebergTable) rename(st *pg.RenameStmt) error {
	if err := t.mayDefineAs(kindOf(renamedIn(st))); err != nil {
		return err
	}
	switch st.RenameType {
	case pg.ObjectType_OBJECT_COLUMN:
		if views := t.viewsReading(st.Subname); len(views) > 0 {
			return errNamedByView("column "+st.Subname, views[0])
		}
		return t.keep(t.draft.RenameColumn(st.Subname, st.Newname))
	case pg.ObjectType_OBJECT_TABCONSTRAINT:
		return errNoConstraint(&catalog.Relation{Name: t.name}, st.Subname)
	}
	if views := t.views(); len(views) > 0 {
		return errNamedByView("table "+t.name, views[0])
	}
	if err := t.mayCreateIn(t.schema.OID); err != nil {
		return err
	}
	switch other, err := t.outside(t.schema).Draft(t.ctx, st.Newname); {
	case err != nil:
		return err
	case other != nil:
		return errRelationExists(st.Newname)
	}
	if err := t.keep(t.draft.Rename(st.Newname)); err != nil {
		return err
	}
	return t.moveGrants(st.Newname)
}

func errNamedByView(what string, view *catalog.Relation) error {
	return pgerror.New(pgerror.DependentObjectsStillExist, "cannot rename %s because other objects depend on it", what).
		WithDetail("%s knows it by its name.", describe(view))
}

// commentedTable returns the name of the table that COMMENT ON TABLE or COLUMN is about, or nil.
func commentedTable(st *pg.CommentStmt) *pg.RangeVar {
	parts := pgtree.Strings(st.Object.GetList().GetItems())
	switch {
	case st.Objtype == pg.ObjectType_OBJECT_COLUMN && len(parts) > 1:
		parts = parts[:len(parts)-1]
	case st.Objtype != pg.ObjectType_OBJECT_TABLE:
		return nil
	}
	name, _ := rangeVarOf(parts) // The usual statement reports a name that is malformed.
	return name
}

func (t *icebergTable) comment(st *pg.CommentStmt) error {
	if err := t.demandOwner(); err != nil {
		return err
	}
	if st.Objtype == pg.ObjectType_OBJECT_TABLE {
		return t.keep(t.draft.SetComment(st.Comment))
	}
	parts := pgtree.Strings(st.Object.GetList().GetItems())
	return t.keep(t.draft.CommentOnColumn(parts[len(parts)-1], st.Comment))
}
