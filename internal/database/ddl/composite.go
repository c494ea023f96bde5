package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/lock"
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
	r, err := d.ownedRelation(name, false)
	if err == nil {
		err = expect(r, catalog.KindComposite)
	}
	if err != nil {
		return nil, err
	}
	return r.Clone(), d.lock(r, lock.AccessExclusive)
}

func (d *definer) alterComposite(st *pg.AlterTableStmt) error {
	r, err := d.alteredComposite(st.Relation)
	if err != nil {
		return err
	}
	behavior, drops := pg.DropBehavior_DROP_RESTRICT, false
	for _, node := range st.Cmds {
		cmd := node.GetAlterTableCmd()
		if err := d.alterAttribute(r, cmd); err != nil {
			return err
		}
		inTable := func(table *catalog.Relation) error { return d.alter(table, cmd) }
		if err := d.inTypedTables(r.OID, cmd.Behavior, inTable); err != nil {
			return err
		}
		if cmd.Subtype == pg.AlterTableType_AT_DropColumn {
			behavior, drops = max(behavior, cmd.Behavior), true
		}
	}
	if err := d.reshape(r); err != nil {
		return err
	}
	drop := d.newDrop()
	if err := drop.brokenUsers(r); err != nil {
		return err
	}
	if !drops && drop.cascaded != nil {
		return pgerror.Unsupported("changing the attributes of a type that a view or an expression relies on").
			WithDetail("%s depends on type %s.", drop.cascaded[0], r.Name)
	}
	return drop.finish(behavior, "the old attributes of type "+r.Name)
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
	inTable := func(table *catalog.Relation) error { return d.renameColumn(table, st.Subname, st.Newname) }
	if err := d.inTypedTables(r.OID, st.Behavior, inTable); err != nil {
		return err
	}
	drop := d.newDrop()
	if err := drop.brokenUsers(r); err != nil || drop.cascaded == nil {
		return err
	}
	return pgerror.Unsupported("renaming an attribute that a view or an expression names").
		WithDetail("%s depends on it.", drop.cascaded[0])
}

// brokenUsers removes the stored SQL that has lost its meaning by a change to a composite type.
func (d *drop) brokenUsers(composite *catalog.Relation) error {
	for _, user := range d.usersOf(composite) {
		for i, text := range user.Texts() {
			_, err := d.rebind(user, i, nil)
			switch pgerror.CodeOf(err) {
			case pgerror.UndefinedColumn, pgerror.CannotCoerce, pgerror.InvalidTextRepresentation:
				err = d.broken(user, text)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// broken removes one of the texts of a relation, or the relation if it is nothing without that.
func (d *drop) broken(r *catalog.Relation, text *string) error {
	if r.View != nil || r.Index != nil || r.Function != nil {
		d.cascadeTo(r)
		return nil
	}
	for i := range r.Constraints {
		if c := &r.Constraints[i]; text == &c.Expr {
			d.cascaded = append(d.cascaded, "constraint "+c.Name+" on "+describe(r))
			return d.constraint(r.OID, c.Name)
		}
	}
	return pgerror.Unsupported("changing attributes that a default or a policy of %s depends on", describe(r))
}
