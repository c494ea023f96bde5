package ddl

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/pgerror"
)

// alteredRelation is like ownedRelation, for ALTER. ALTER TABLE may name any kind.
func (d *definer) alteredRelation(name *pg.RangeVar, object pg.ObjectType, forgiven bool) (*catalog.Relation, error) {
	r, err := d.ownedRelation(name, forgiven)
	if r == nil {
		return nil, err
	}
	if object != pg.ObjectType_OBJECT_TABLE {
		if err := expect(r, kindOf(object)); err != nil {
			return nil, err
		}
	}
	if err := d.lock(r, lock.AccessExclusive); err != nil {
		return nil, err
	}
	return r, nil
}

func (d *definer) alterTable(st *pg.AlterTableStmt) error {
	r, err := d.alteredRelation(st.Relation, st.Objtype, st.MissingOk)
	if r == nil {
		return err
	}
	// What is dropped goes first, so that its name is free for what is added.
	for _, dropping := range []bool{true, false} {
		for _, node := range st.Cmds {
			cmd := node.GetAlterTableCmd()
			if drops := cmd.Subtype == pg.AlterTableType_AT_DropColumn || cmd.Subtype == pg.AlterTableType_AT_DropConstraint; drops != dropping {
				continue
			}
			if err := d.alter(d.catalog().Relation(r.OID).Clone(), cmd); err != nil {
				return err
			}
		}
	}
	return nil
}

// alter applies one command to table, which is a copy, and puts it.
func (d *definer) alter(table *catalog.Relation, cmd *pg.AlterTableCmd) error {
	switch cmd.Subtype {
	case pg.AlterTableType_AT_ChangeOwner:
		return d.roles().AlterRelationOwner(table, cmd.Newowner)
	case pg.AlterTableType_AT_SetRelOptions, pg.AlterTableType_AT_ResetRelOptions:
		return d.alterOptions(table, cmd)
	case pg.AlterTableType_AT_GenericOptions:
		return d.alterExternalOptions(table, cmd.Def.GetList().GetItems())
	case pg.AlterTableType_AT_SetStatistics,
		pg.AlterTableType_AT_SetOptions, pg.AlterTableType_AT_ResetOptions, pg.AlterTableType_AT_SetStorage,
		pg.AlterTableType_AT_SetLogged, pg.AlterTableType_AT_SetUnLogged:
		return nil // these tune PostgreSQL's storage, and change no result
	}
	switch {
	case table.External != nil:
		return pgerror.Unsupported("changing the columns or constraints of external table \"%s\"", table.Name).
			WithHint("REFRESH TABLE reads its columns from the files again.")
	case table.Kind != catalog.KindTable:
		return expect(table, catalog.KindTable)
	}
	switch cmd.Subtype {
	case pg.AlterTableType_AT_AddColumn:
		return d.addColumn(table, cmd)
	case pg.AlterTableType_AT_AddConstraint:
		return d.addConstraint(table, declaredConstraint{Constraint: cmd.Def.GetConstraint()})
	case pg.AlterTableType_AT_DropConstraint, pg.AlterTableType_AT_ValidateConstraint:
		return d.alterConstraint(table, cmd)
	case pg.AlterTableType_AT_AlterConstraint:
		return d.alterTiming(table, cmd.Def.GetConstraint())
	}
	if change := d.columnChange(cmd.Subtype); change != nil {
		c := table.ColumnNamed(cmd.Name)
		if c == nil {
			return d.skipping(cmd.MissingOk && cmd.Subtype == pg.AlterTableType_AT_DropColumn, namespace.NoColumn(table, cmd.Name))
		}
		return change(table, c, cmd)
	}
	return pgerror.Unsupported("ALTER TABLE ... %s", wordsOf(strings.TrimPrefix(cmd.Subtype.String(), "AT_")))
}

// alterOptions is SET and RESET of a relation's options.
func (d *definer) alterOptions(r *catalog.Relation, cmd *pg.AlterTableCmd) (err error) {
	options, reset := cmd.Def.GetList().GetItems(), cmd.Subtype == pg.AlterTableType_AT_ResetRelOptions
	if r.Kind == catalog.KindView {
		r.View, err = withViewOptions(*r.View, options, reset)
	} else {
		err = setTableOptions(r, options, reset)
	}
	if err != nil {
		return err
	}
	return d.put(r)
}

// wordsOf turns a name from the parser, such as EnableRowSecurity, into upper-case words.
func wordsOf(name string) string {
	var words strings.Builder
	for i, r := range name {
		if i > 0 && 'A' <= r && r <= 'Z' {
			words.WriteByte(' ')
		}
		words.WriteRune(r)
	}
	return strings.ToUpper(words.String())
}

func (d *definer) alterConstraint(table *catalog.Relation, cmd *pg.AlterTableCmd) error {
	c := table.ConstraintNamed(cmd.Name)
	switch {
	case c == nil:
		return d.skipping(cmd.MissingOk, errNoConstraint(table, cmd.Name))
	case cmd.Subtype == pg.AlterTableType_AT_DropConstraint:
		if d.view.Deferrals.Pending.Has(c.OID) {
			return pgerror.New(pgerror.ObjectInUse,
				"cannot ALTER TABLE \"%s\" because it has pending trigger events", table.Name).
				WithHint("SET CONSTRAINTS ALL IMMEDIATE runs the checks that have been deferred.")
		}
		drop := d.newDrop()
		if err := drop.constraint(table.OID, c.Name); err != nil {
			return err
		}
		return drop.finish(cmd.Behavior, "constraint "+c.Name+" on table "+table.Name)
	case c.Kind == catalog.Check && c.NotValid:
		if err := d.verifyCheck(table, c); err != nil {
			return err
		}
	case c.Foreign != nil && !c.Valid():
		if err := d.verifyForeignKey(table, c); err != nil {
			return err
		}
		c.Verified = true
	case c.Index != 0:
		return pgerror.New(pgerror.WrongObjectType,
			"constraint \"%s\" of relation \"%s\" is not a foreign key or check constraint", c.Name, table.Name)
	}
	c.NotValid = false
	return d.reshape(table)
}
