package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/pgerror"
)

func (d *definer) createComposite(st *pg.CompositeTypeStmt) error {
	r, err := d.newRelation(st.Typevar, catalog.KindComposite, false)
	if err != nil {
		return err
	}
	for _, def := range st.Coldeflist {
		if err := d.addAttribute(r, def.GetColumnDef()); err != nil {
			return err
		}
	}
	return d.put(r)
}

// addAttribute gives a composite type a field, or a domain its base.
func (d *definer) addAttribute(r *catalog.Relation, def *pg.ColumnDef) (err error) {
	c := catalog.Column{Name: def.Colname}
	if c.Type, err = d.resolveType(def.TypeName); err != nil {
		return err
	}
	if c.Collation, err = d.columnCollation(def, c.Type); err != nil {
		return err
	}
	_, err = appendColumn(r, c)
	return err
}

func (d *definer) alteredComposite(name *pg.RangeVar) (*catalog.Relation, error) {
	r, err := d.alteredRelation(name, pg.ObjectType_OBJECT_TABLE, false)
	if err != nil {
		return nil, err
	}
	return r.Clone(), expect(r, catalog.KindComposite)
}

func (d *definer) alterComposite(st *pg.AlterTableStmt) error {
	r, err := d.alteredComposite(st.Relation)
	if err != nil {
		return err
	}
	for _, cmd := range st.Cmds {
		if err := d.alterAttribute(r, cmd.GetAlterTableCmd()); err != nil {
			return err
		}
	}
	if err := d.reshape(r); err != nil {
		return err
	}
	return d.verifyUsers(r)
}

func (d *definer) alterAttribute(r *catalog.Relation, cmd *pg.AlterTableCmd) (err error) {
	def, c := cmd.Def.GetColumnDef(), r.ColumnNamed(cmd.Name)
	switch {
	case cmd.Subtype == pg.AlterTableType_AT_AddColumn && r.ColumnNamed(def.Colname) != nil:
		return errColumnExists(r, def.Colname)
	case cmd.Subtype == pg.AlterTableType_AT_AddColumn:
		return d.addAttribute(r, def)
	case c == nil:
		return d.skipping(cmd.MissingOk, namespace.NoColumn(r, cmd.Name))
	case cmd.Subtype == pg.AlterTableType_AT_DropColumn:
		r.Columns = slices.DeleteFunc(r.Columns, func(c catalog.Column) bool { return c.Name == cmd.Name })
		return nil
	}
	retyped := &catalog.Relation{Kind: r.Kind}
	if err := d.addAttribute(retyped, def); err != nil {
		return err
	}
	c.Type, c.Collation = retyped.Columns[0].Type, retyped.Columns[0].Collation
	return nil
}

func (d *definer) renameAttribute(st *pg.RenameStmt) error {
	r, err := d.alteredComposite(st.Relation)
	if err != nil {
		return err
	}
	if err := d.renameColumn(r, st.Subname, st.Newname); err != nil {
		return err
	}
	err = d.verifyUsers(r)
	if pgerror.CodeOf(err) == pgerror.DependentObjectsStillExist {
		return pgerror.Unsupported("renaming an attribute that a view or an expression names").
			WithDetail("%s", pgerror.From(err).Detail)
	}
	return err
}
