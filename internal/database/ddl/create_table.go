package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/collation"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// maxColumns is PostgreSQL's limit on a table, dropped columns included.
const maxColumns = 1600

func (d *definer) createTable(st *pg.CreateStmt) error {
	switch {
	case st.Partspec != nil || st.Partbound != nil:
		return pgerror.Unsupported("partitioning a table")
	case len(st.InhRelations) > 0:
		return pgerror.Unsupported("table inheritance")
	}
	if schema := d.externalHome(st.Relation); schema != nil {
		return d.createIceberg(schema, st)
	}
	r, err := d.newRelation(st.Relation, catalog.KindTable, st.IfNotExists)
	if r == nil {
		return err
	}
	b := &tableBuilder{definer: d, table: r}
	elements := st.TableElts
	if st.OfTypename != nil {
		if elements, err = b.columnsOf(st.OfTypename, elements); err != nil {
			return err
		}
	}
	for _, element := range elements {
		switch e := element.Node.(type) {
		case *pg.Node_ColumnDef:
			err = b.column(e.ColumnDef)
		case *pg.Node_TableLikeClause:
			err = b.like(e.TableLikeClause)
		case *pg.Node_Constraint:
			b.constraints = append(b.constraints, declaredConstraint{Constraint: e.Constraint})
		}
		if err != nil {
			return err
		}
	}
	if err := setShapes(r, st.Options); err != nil {
		return err
	}
	if err := setTableOptions(r, slices.DeleteFunc(slices.Clone(st.Options), isShapes), false); err != nil {
		return err
	}
	if err := d.setOnCommit(r, st.Oncommit); err != nil {
		return err
	}
	if err := b.finishColumns(); err != nil {
		return err
	}
	return b.finishConstraints()
}

// tableBuilder adds columns and constraints to a table. A column's expression
// may read later columns, so expressions and constraints wait for them all.
type tableBuilder struct {
	*definer
	table       *catalog.Relation
	expressions []declaredExpression
	constraints []declaredConstraint
	// indexes are those that LIKE copies.
	indexes []*catalog.Index
}

type declaredExpression struct {
	column int16
	expr   *pg.Node
}

// appendColumn gives a column of r its number.
func appendColumn(r *catalog.Relation, c catalog.Column) (*catalog.Column, error) {
	c.Type = c.Type.Dynamic()
	switch element := c.Type.Element(); {
	case r.ColumnNamed(c.Name) != nil:
		return nil, pgerror.New(pgerror.DuplicateColumn, "column \"%s\" specified more than once", c.Name)
	case r.LastColumn >= maxColumns && r.External == nil || r.LastColumn == 1<<15-1:
		return nil, pgerror.New(pgerror.TooManyColumns, "tables can have at most %d columns", r.LastColumn)
	case element.Category() == types.CategoryPseudo && c.Type.UserOID() == 0 || element.Is(types.KindUnknown):
		return nil, pgerror.New(pgerror.InvalidTableDefinition, "column \"%s\" has pseudo-type %s", c.Name, c.Type)
	case c.Type.OID() == 0, r.Managed() && c.Type.Contains(types.Type.IsObjectName):
		return nil, pgerror.Unsupported("storing column \"%s\" of type %s", c.Name, c.Type)
	}
	r.LastColumn++
	c.Number = r.LastColumn
	r.Columns = append(r.Columns, c)
	return &r.Columns[len(r.Columns)-1], nil
}

// columnType returns the type that a column is declared with, and whether it is a serial.
func (d *definer) columnType(def *pg.ColumnDef) (t types.Type, serial bool, err error) {
	if names := pgtree.Strings(def.TypeName.GetNames()); len(names) == 1 {
		t, serial = map[string]types.Type{
			"smallserial": types.Int2, "serial2": types.Int2, "serial": types.Int4, "serial4": types.Int4,
			"bigserial": types.Int8, "serial8": types.Int8,
		}[names[0]]
	}
	switch {
	case serial && len(def.TypeName.ArrayBounds) > 0:
		return t, true, pgerror.New(pgerror.FeatureNotSupported, "array of serial is not implemented").
			At(int(def.TypeName.Location))
	case !serial:
		if t, err = d.resolveType(def.TypeName); err != nil {
			return t, false, err
		}
	}
	return t, serial, nil
}

// columnCollation returns the collation that a column of type t is declared with, if any.
func (d *definer) columnCollation(def *pg.ColumnDef, t types.Type) (collation.Name, error) {
	if def.CollClause == nil {
		return d.catalog().DomainRules(t.UserOID()).Collation, nil
	}
	return sql.ResolveCollation(def.CollClause, t)
}

func (b *tableBuilder) column(def *pg.ColumnDef) error {
	t, serial, err := b.columnType(def)
	if err != nil {
		return err
	}
	c, err := appendColumn(b.table, catalog.Column{Name: def.Colname, Type: t})
	if err != nil {
		return err
	}
	if c.Collation, err = b.columnCollation(def, t); err != nil {
		return err
	}
	if serial {
		if err := b.attachSequence(b.table, c, nil); err != nil {
			return err
		}
	}
	return b.columnOptions(c, def.Constraints, serial)
}

// columnOptions applies what follows a column's type. filled says that the column has a default already.
func (b *tableBuilder) columnOptions(c *catalog.Column, options []*pg.Node, filled bool) (err error) {
	nullable := false
	for _, node := range options {
		constraint := node.GetConstraint()
		switch constraint.Contype {
		case pg.ConstrType_CONSTR_NULL:
			nullable = true
		case pg.ConstrType_CONSTR_NOTNULL:
			c.NotNull = true
		case pg.ConstrType_CONSTR_DEFAULT, pg.ConstrType_CONSTR_GENERATED, pg.ConstrType_CONSTR_IDENTITY:
			if filled {
				return b.syntaxError(constraint, "multiple default values specified", c)
			}
			filled, err = true, b.fill(c, constraint)
		default:
			err = b.columnConstraint(c, constraint)
		}
		if err != nil {
			return err
		}
		if nullable && c.NotNull {
			return b.syntaxError(constraint, "conflicting NULL/NOT NULL declarations", c)
		}
	}
	return nil
}

func (b *tableBuilder) syntaxError(at *pg.Constraint, what string, c *catalog.Column) error {
	return pgerror.New(pgerror.SyntaxError, "%s for column \"%s\" of table \"%s\"", what, c.Name, b.table.Name).
		At(int(at.Location))
}

// fill notes where a column's values come from when a row gives none.
func (b *tableBuilder) fill(c *catalog.Column, how *pg.Constraint) error {
	if how.Contype == pg.ConstrType_CONSTR_IDENTITY {
		return b.makeIdentity(b.table, c, how)
	}
	c.Generated = how.Contype == pg.ConstrType_CONSTR_GENERATED
	b.expressions = append(b.expressions, declaredExpression{c.Number, how.RawExpr})
	return nil
}

// columnConstraint notes a constraint, or an attribute of the one before.
func (b *tableBuilder) columnConstraint(c *catalog.Column, constraint *pg.Constraint) error {
	deferred := constraint.Contype == pg.ConstrType_CONSTR_ATTR_DEFERRED
	switch deferrable := deferred || constraint.Contype == pg.ConstrType_CONSTR_ATTR_DEFERRABLE; {
	case deferrable:
		last := len(b.constraints) - 1
		if last < 0 || b.constraints[last].column != c.Name || b.constraints[last].Contype == pg.ConstrType_CONSTR_CHECK {
			return pgerror.New(pgerror.SyntaxError, "misplaced DEFERRABLE clause").At(int(constraint.Location))
		}
		b.constraints[last].deferrable = true
		b.constraints[last].deferred = b.constraints[last].deferred || deferred
	case constraint.Contype != pg.ConstrType_CONSTR_ATTR_NOT_DEFERRABLE && constraint.Contype != pg.ConstrType_CONSTR_ATTR_IMMEDIATE:
		b.constraints = append(b.constraints, declaredConstraint{Constraint: constraint, column: c.Name})
	}
	return nil
}

func (b *tableBuilder) finishColumns() (err error) {
	for _, e := range b.expressions {
		if c := b.table.Column(e.column); c.Generated {
			c.Default, err = b.generationText(b.table, c, e.expr)
		} else {
			c.Default, err = b.defaultText(b.table, c, e.expr)
		}
		if err != nil {
			return err
		}
	}
	return b.put(b.table.Clone())
}

func (b *tableBuilder) finishConstraints() error {
	// A foreign key may refer to a key of its own table.
	for _, foreign := range []bool{false, true} {
		for _, c := range b.constraints {
			if (c.Contype == pg.ConstrType_CONSTR_FOREIGN) != foreign {
				continue
			}
			if err := b.addConstraint(b.catalog().Relation(b.table.OID).Clone(), c); err != nil {
				return err
			}
		}
	}
	for _, index := range b.indexes {
		if _, err := b.putIndex(b.table, "", "idx", index); err != nil {
			return err
		}
	}
	return nil
}

func (d *definer) setOnCommit(r *catalog.Relation, action pg.OnCommitAction) error {
	switch {
	case action <= pg.OnCommitAction_ONCOMMIT_NOOP:
	case !r.Temporary():
		return pgerror.New(pgerror.InvalidTableDefinition, "ON COMMIT can only be used on temporary tables")
	case action != pg.OnCommitAction_ONCOMMIT_PRESERVE_ROWS:
		d.req.OnCommit[r.OID] = action == pg.OnCommitAction_ONCOMMIT_DROP
	}
	return nil
}

func (d *definer) applyOnCommit() error {
	drop := d.newDrop()
	for oid, dropped := range d.req.OnCommit {
		switch r := d.catalog().Relation(oid); {
		case r == nil:
			delete(d.req.OnCommit, oid)
		case dropped:
			drop.mark(r)
		default:
			if err := d.emptyOnCommit(r); err != nil {
				return err
			}
		}
	}
	return drop.run()
}

// emptyOnCommit refuses to leave the rows of another table with nothing to refer to.
func (d *definer) emptyOnCommit(table *catalog.Relation) error {
	refers := func(c catalog.Constraint) bool { return c.Foreign != nil && c.Foreign.Table == table.OID }
	for child := range d.catalog().Dependents(table.OID) {
		if _, goesToo := d.req.OnCommit[child.OID]; !goesToo && slices.ContainsFunc(child.Constraints, refers) {
			return pgerror.New(pgerror.FeatureNotSupported, "unsupported ON COMMIT and foreign key combination").
				WithDetail("Table \"%s\" references \"%s\", but keeps its rows.", child.Name, table.Name)
		}
	}
	return d.empty(table)
}
