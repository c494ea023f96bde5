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
	if r.IsType() {
		return nil, pgerror.New(pgerror.WrongObjectType, "\"%s\" is a composite type", r.Name).
			WithHint("Use ALTER TYPE instead.")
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
	if t, err := d.findIceberg(st.Relation); err != nil {
		return err
	} else if t != nil {
		return t.alterTable(st)
	}
	r, err := d.alteredRelation(st.Relation, st.Objtype, st.MissingOk)
	if r != nil && r.OfType != 0 && changesColumns(st) {
		return errTyped(r)
	}
	if r == nil {
		return err
	}
	var passes [passCount][]*pg.AlterTableCmd
	for _, node := range st.Cmds {
		cmd := node.GetAlterTableCmd()
		pass := passOf(r, cmd)
		passes[pass] = append(passes[pass], cmd)
	}
	for pass, commands := range passes {
		if pass == retyping && commands != nil {
			if err := d.retypeColumns(r, commands); err != nil {
				return err
			}
			continue
		}
		for _, cmd := range commands {
			if err := d.alter(d.catalog().Relation(r.OID).Clone(), cmd); err != nil {
				return err
			}
		}
	}
	return nil
}

// As in PostgreSQL, the commands of one statement run by their kinds, and not as they are listed.
// So a name that is dropped is free to be added, and a constraint may precede its column.
const (
	dropping = iota
	retyping
	addingColumns
	addingKeys
	alteringOtherwise
	passCount
)

func passOf(table *catalog.Relation, cmd *pg.AlterTableCmd) int {
	isOld := table.ColumnNamed(cmd.Name) != nil
	switch kind := cmd.Def.GetConstraint().GetContype(); cmd.Subtype {
	case pg.AlterTableType_AT_DropColumn, pg.AlterTableType_AT_DropConstraint:
		return dropping
	case pg.AlterTableType_AT_DropNotNull, pg.AlterTableType_AT_DropIdentity, pg.AlterTableType_AT_DropExpression,
		pg.AlterTableType_AT_ColumnDefault:
		if isOld && cmd.Def == nil {
			return dropping
		}
	case pg.AlterTableType_AT_AlterColumnType:
		if isOld {
			return retyping
		}
	case pg.AlterTableType_AT_AddColumn:
		return addingColumns
	case pg.AlterTableType_AT_AddConstraint:
		if kind == pg.ConstrType_CONSTR_PRIMARY || kind == pg.ConstrType_CONSTR_UNIQUE {
			return addingKeys
		}
	}
	return alteringOtherwise
}

// checkAlterable says why a relation's columns and constraints cannot be changed.
func checkAlterable(table *catalog.Relation) error {
	if table.External != nil {
		return pgerror.Unsupported("changing the columns or constraints of external table \"%s\"", table.Name).
			WithHint("REFRESH TABLE reads its columns from the files again.")
	}
	return expect(table, catalog.KindTable)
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
	case pg.AlterTableType_AT_EnableRowSecurity, pg.AlterTableType_AT_DisableRowSecurity,
		pg.AlterTableType_AT_ForceRowSecurity, pg.AlterTableType_AT_NoForceRowSecurity:
		return d.switchRowSecurity(table, cmd.Subtype)
	case pg.AlterTableType_AT_AlterColumnType:
		return d.retypeColumns(table, []*pg.AlterTableCmd{cmd})
	}
	if change := d.storageChange(cmd.Subtype); change != nil {
		return change(table, cmd)
	}
	isViewDefault := table.Kind == catalog.KindView && cmd.Subtype == pg.AlterTableType_AT_ColumnDefault
	if err := checkAlterable(table); err != nil && !isViewDefault {
		return err
	}
	switch cmd.Subtype {
	case pg.AlterTableType_AT_AddColumn:
		return d.addColumn(table, cmd)
	case pg.AlterTableType_AT_AddConstraint:
		return d.addConstraint(table, declaredConstraint{Constraint: cmd.Def.GetConstraint()})
	case pg.AlterTableType_AT_DropConstraint, pg.AlterTableType_AT_ValidateConstraint:
		return d.alterConstraint(table, cmd)
	case pg.AlterTableType_AT_AddOf, pg.AlterTableType_AT_DropOf:
		return d.setTableType(table, cmd)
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
		if r.View, err = withViewOptions(*r.View, options, reset); err == nil {
			err = d.checkCheckOption(r.View)
		}
	} else {
		err = setTableOptions(r, options, reset)
	}
	if err != nil {
		return err
	}
	return d.put(r)
}

// wordsOf turns a name from the parser, such as AddInherit, into upper-case words.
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
