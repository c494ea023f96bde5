package ddl

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/eval"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/managed"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// columnChange returns what applies a command to a column of a table, which is
// a copy, and puts it. It is nil for other commands.
func (d *definer) columnChange(
	command pg.AlterTableType,
) func(*catalog.Relation, *catalog.Column, *pg.AlterTableCmd) error {
	switch command {
	case pg.AlterTableType_AT_DropColumn:
		return d.dropColumn
	case pg.AlterTableType_AT_SetExpression, pg.AlterTableType_AT_DropExpression:
		return d.alterExpression
	case pg.AlterTableType_AT_ColumnDefault:
		return d.setDefault
	case pg.AlterTableType_AT_SetNotNull, pg.AlterTableType_AT_DropNotNull:
		return d.setNullable
	case pg.AlterTableType_AT_AddIdentity:
		return d.addIdentity
	case pg.AlterTableType_AT_SetIdentity, pg.AlterTableType_AT_DropIdentity:
		return d.alterIdentity
	}
	return nil
}

func (d *definer) addColumn(table *catalog.Relation, cmd *pg.AlterTableCmd) error {
	def, old := cmd.Def.GetColumnDef(), d.catalog().Relation(table.OID)
	if table.ColumnNamed(def.Colname) != nil {
		return d.skipping(cmd.MissingOk, errColumnExists(table, def.Colname))
	}
	table.Shape++
	b := &tableBuilder{definer: d, table: table}
	if err := b.column(def); err != nil {
		return err
	}
	if err := b.finishColumns(); err != nil {
		return err
	}
	c := table.ColumnNamed(def.Colname)
	if c.Default != "" || c.Type.Domain() != nil && d.view.Data(table.OID).Rows() > 0 {
		if err := d.fillColumn(old, table, c); err != nil {
			return err
		}
	}
	if c.NotNull && c.Missing == nil {
		if err := d.verifyNotNull(table, c); err != nil {
			return err
		}
	}
	return b.finishConstraints()
}

func errColumnExists(table *catalog.Relation, name string) *pgerror.Error {
	return pgerror.New(pgerror.DuplicateColumn, "column \"%s\" of relation \"%s\" already exists", name, table.Name)
}

// fillColumn gives the existing rows the default of a new column. If that is
// the same for them all, no row is touched.
func (d *definer) fillColumn(old, table *catalog.Relation, c *catalog.Column) error {
	expr, err := sql.ParseExpr(cmp.Or(c.Default, d.catalog().DomainRules(c.Type.OID()).Default, "NULL"))
	if err != nil {
		return err
	}
	req := sql.ExprRequest{Expr: expr, Clause: inDefault, Type: managed.Form(c.Type), Target: c.Name}
	bound, err := d.bind(req, old)
	if err != nil {
		return err
	}
	if c.Generated || plan.IsVolatile(bound) || plan.HasSubquery(bound) {
		return d.rewrite(old, table, map[int16]sql.ExprRequest{c.Number: req})
	}
	value, err := eval.Constant(d.ctx, d.req.Scope.Env, bound)
	if err != nil {
		return err
	}
	if !value.Null {
		c.Missing = types.AppendBinary([]byte{}, bound.Type(), value)
	}
	return d.put(table)
}

func (d *definer) dropColumn(table *catalog.Relation, c *catalog.Column, cmd *pg.AlterTableCmd) error {
	drop := d.newDrop()
	if err := drop.column(table.OID, c.Number); err != nil {
		return err
	}
	return drop.finish(cmd.Behavior, "column "+c.Name+" of table "+table.Name)
}

// generatedFrom returns the generated columns that read a column.
func generatedFrom(table *catalog.Relation, column int16) (generated []catalog.Column, err error) {
	for _, c := range table.Columns {
		if !c.Generated {
			continue
		}
		read, err := columnsIn(table, c.Default)
		if err != nil {
			return nil, err
		}
		if slices.Contains(read, column) {
			generated = append(generated, c)
		}
	}
	return generated, nil
}

// retypeColumn changes c, which is in a copy of its table, and returns what computes its values from a row of old.
func (d *definer) retypeColumn(
	old *catalog.Relation, c *catalog.Column, def *pg.ColumnDef,
) (req sql.ExprRequest, err error) {
	serial := false
	if c.Type, serial, err = d.columnType(def); err != nil {
		return req, err
	} else if serial {
		return req, pgerror.New(pgerror.UndefinedObject, "type \"%s\" does not exist",
			pgtree.Strings(def.TypeName.Names)[0])
	}
	if c.Collation, err = d.columnCollation(def, c.Type); err != nil {
		return req, err
	}
	if err := d.checkRetype(d.catalog().Relation(old.OID), c); err != nil {
		return req, err
	}
	req = sql.ExprRequest{Expr: def.RawDefault, Clause: inTransform, Type: managed.Form(c.Type), Target: c.Name}
	if req.Expr == nil {
		req.Expr = pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode(c.Name)}, -1)
		if _, err := d.bind(req, old); pgerror.CodeOf(err) == pgerror.DatatypeMismatch {
			return req, pgerror.New(pgerror.DatatypeMismatch,
				"column \"%s\" cannot be cast automatically to type %s", c.Name, c.Type).
				WithHint("You might need to specify \"USING %s::%s\".", c.Name, types.FormatType(c.Type))
		}
	}
	return req, nil
}

// checkRetype says why a column of table cannot become c.
func (d *definer) checkRetype(table *catalog.Relation, c *catalog.Column) error {
	if _, err := appendColumn(&catalog.Relation{Kind: table.Kind}, *c); err != nil {
		return err
	}
	retyped := table.Clone()
	retyped.Columns = []catalog.Column{*c}
	if err := d.checkTypesOf(retyped, table); err != nil {
		return err
	}
	if err := checkSortable(c); err != nil && slices.Contains(table.SortedBy, c.Number) {
		return err
	}
	if views := d.viewsReading(table, c.Number); views != nil {
		return pgerror.New(pgerror.FeatureNotSupported, "cannot alter type of a column used by a view or rule").
			WithDetail("%s depends on column \"%s\".", describe(views[0]), c.Name)
	}
	if err := d.checkNotInPolicies(table, c); err != nil {
		return err
	}
	if generated, err := generatedFrom(table, c.Number); err != nil {
		return err
	} else if generated != nil {
		return pgerror.New(pgerror.FeatureNotSupported, "cannot alter type of a column used by a generated column")
	}
	if c.Default == "" {
		return nil
	}
	expr, err := sql.ParseExpr(c.Default)
	if err != nil {
		return err
	}
	value := sql.ExprRequest{Expr: expr, Clause: inDefault, Type: managed.Form(c.Type), Target: c.Name}
	if _, err := d.check(value, table); err != nil {
		return pgerror.New(pgerror.DatatypeMismatch,
			"default for column \"%s\" cannot be cast automatically to type %s", c.Name, c.Type)
	}
	return nil
}

// verifyColumn checks a column's new values against the constraints on it.
func (d *definer) verifyColumn(table *catalog.Relation, c *catalog.Column) error {
	for _, check := range table.Constraints {
		if check.Kind != catalog.Check || !slices.Contains(check.Columns, c.Number) {
			continue
		}
		expr, err := sql.ParseExpr(check.Expr)
		if err == nil {
			_, err = d.condition(table, expr, inCheck, "CHECK")
		}
		if err == nil && !check.NotValid {
			err = d.verifyCheck(table, &check)
		}
		if err != nil {
			return err
		}
	}
	if !c.NotNull {
		return nil
	}
	return d.verifyNotNull(table, c)
}

func columnError(code pgerror.Code, table *catalog.Relation, c *catalog.Column, predicate string) *pgerror.Error {
	return pgerror.New(code, "column \"%s\" of relation \"%s\" %s", c.Name, table.Name, predicate)
}

func (d *definer) setDefault(table *catalog.Relation, c *catalog.Column, cmd *pg.AlterTableCmd) (err error) {
	switch {
	case c.Identity != "":
		return columnError(pgerror.SyntaxError, table, c, "is an identity column")
	case c.Generated:
		return columnError(pgerror.SyntaxError, table, c, "is a generated column")
	case cmd.Def == nil:
		c.Default = ""
	default:
		if c.Default, err = d.defaultText(table, c, cmd.Def); err != nil {
			return err
		}
	}
	return d.reshape(table)
}

func (d *definer) setNullable(table *catalog.Relation, c *catalog.Column, cmd *pg.AlterTableCmd) error {
	switch key := table.PrimaryKey(); {
	case cmd.Subtype == pg.AlterTableType_AT_SetNotNull:
		if err := d.setNotNull(table, c); err != nil {
			return err
		}
	case c.Identity != "":
		return columnError(pgerror.SyntaxError, table, c, "is an identity column")
	case key != nil && slices.Contains(key.Columns, c.Number):
		return pgerror.New(pgerror.InvalidTableDefinition, "column \"%s\" is in a primary key", c.Name)
	default:
		c.NotNull = false
	}
	return d.reshape(table)
}

func (d *definer) addIdentity(table *catalog.Relation, c *catalog.Column, cmd *pg.AlterTableCmd) error {
	switch {
	case !c.NotNull:
		return columnError(pgerror.ObjectNotInPrerequisiteState, table, c, "must be declared NOT NULL before identity can be added")
	case c.Default != "":
		return columnError(pgerror.ObjectNotInPrerequisiteState, table, c, "already has a default value")
	}
	if err := d.makeIdentity(table, c, cmd.Def.GetConstraint()); err != nil {
		return err
	}
	return d.reshape(table)
}

func (d *definer) alterIdentity(table *catalog.Relation, c *catalog.Column, cmd *pg.AlterTableCmd) error {
	if c.Identity == "" {
		return d.skipping(cmd.MissingOk, columnError(pgerror.ObjectNotInPrerequisiteState, table, c, "is not an identity column"))
	}
	sequence := d.catalog().Relation(c.Sequences()[0])
	options, err := sequenceOptionsOf(cmd.Def.GetList().GetItems())
	if err != nil {
		return err
	}
	if cmd.Subtype == pg.AlterTableType_AT_DropIdentity {
		c.Identity, c.Default, err = "", "", d.did(d.txn.Drop(sequence.OID))
	} else if err = d.changeSequence(sequence, options); options["generated"] != nil {
		c.Identity = catalog.Identity(options["generated"].Arg.GetInteger().GetIval())
	}
	if err != nil {
		return err
	}
	return d.reshape(table)
}
