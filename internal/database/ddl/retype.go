package ddl

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/internal/table/managed"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// retypeColumns applies all of a statement's changes of type in one rewrite. Each
// new value is computed from the row as the statement found it, which original describes.
func (d *definer) retypeColumns(original *catalog.Relation, commands []*pg.AlterTableCmd) error {
	table := d.catalog().Relation(original.OID).Clone()
	if err := checkAlterable(table); err != nil {
		return err
	}
	values := map[int16]sql.ExprRequest{}
	for _, cmd := range commands {
		c := table.ColumnNamed(cmd.Name)
		if c == nil {
			return namespace.NoColumn(table, cmd.Name)
		}
		if _, again := values[c.Number]; again {
			return pgerror.New(pgerror.FeatureNotSupported, "cannot alter type of column \"%s\" twice", c.Name)
		}
		value, err := d.retypeColumn(original, c, cmd.Def.GetColumnDef())
		if err != nil {
			return err
		}
		values[c.Number] = value
	}
	if err := d.rewrite(original, table, values); err != nil {
		return err
	}
	for _, cmd := range commands {
		if err := d.verifyRetyped(table, table.ColumnNamed(cmd.Name), cmd.Def.GetColumnDef()); err != nil {
			return err
		}
	}
	return nil
}

func (d *definer) verifyRetyped(table *catalog.Relation, c *catalog.Column, def *pg.ColumnDef) error {
	if c.Identity != "" {
		as := &pg.DefElem{Arg: &pg.Node{Node: &pg.Node_TypeName{TypeName: def.TypeName}}}
		if err := d.changeSequence(d.catalog().Relation(c.Sequences()[0]), sequenceOptions{"as": as}); err != nil {
			return err
		}
	}
	if err := d.verifyColumn(table, c); err != nil {
		return err
	}
	return d.verifyKeysOn(table, c.Number)
}

// alterExpression is SET EXPRESSION and DROP EXPRESSION.
func (d *definer) alterExpression(table *catalog.Relation, c *catalog.Column, cmd *pg.AlterTableCmd) (err error) {
	if !c.Generated {
		return d.skipping(cmd.MissingOk,
			columnError(pgerror.ObjectNotInPrerequisiteState, table, c, "is not a stored generated column"))
	}
	if cmd.Subtype == pg.AlterTableType_AT_DropExpression {
		c.Generated, c.Default = false, ""
		return d.reshape(table)
	}
	if c.Default, err = d.generationText(table, c, cmd.Def); err != nil {
		return err
	}
	value := sql.ExprRequest{Expr: cmd.Def, Clause: inGenerated, Type: managed.Form(c.Type), Target: c.Name}
	values := map[int16]sql.ExprRequest{c.Number: value}
	if err := d.rewrite(d.catalog().Relation(table.OID), table, values); err != nil {
		return err
	}
	return d.verifyRetyped(table, c, nil)
}
