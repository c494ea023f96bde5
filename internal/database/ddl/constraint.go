package ddl

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/pgerror"
)

// declaredConstraint is a constraint, with what the column that it follows adds.
type declaredConstraint struct {
	*pg.Constraint
	column               string
	deferrable, deferred bool
}

// columns returns the numbers of the constraint's columns, which list names
// unless it follows one.
func (c declaredConstraint) columns(table *catalog.Relation, list []*pg.Node) ([]int16, error) {
	if c.column != "" {
		return columnNumbers(table, []string{c.column})
	}
	return columnNumbers(table, pgtree.Strings(list))
}

// addConstraint changes table, which is a copy, and puts it.
func (d *definer) addConstraint(table *catalog.Relation, declared declaredConstraint) (err error) {
	if taken := table.ConstraintNamed(declared.Conname); taken != nil {
		isKey := declared.Contype == pg.ConstrType_CONSTR_PRIMARY || declared.Contype == pg.ConstrType_CONSTR_UNIQUE
		if isKey && taken.Index != 0 {
			return errRelationExists(declared.Conname)
		}
		return errConstraintExists(table, declared.Conname)
	}
	c := catalog.Constraint{
		Name: declared.Conname, NotValid: declared.SkipValidation,
		Deferrable: declared.Deferrable || declared.deferrable, Deferred: declared.Initdeferred || declared.deferred,
	}
	if c.OID, err = d.newOID(); err != nil {
		return err
	}
	switch declared.Contype {
	case pg.ConstrType_CONSTR_CHECK:
		err = d.describeCheck(table, &c, declared)
	case pg.ConstrType_CONSTR_PRIMARY, pg.ConstrType_CONSTR_UNIQUE:
		err = d.describeKey(table, &c, declared)
	case pg.ConstrType_CONSTR_FOREIGN:
		err = d.describeForeignKey(table, &c, declared)
	default:
		err = pgerror.Unsupported("an exclusion constraint").At(int(declared.Location))
	}
	if err != nil {
		return err
	}
	table.Constraints = append(table.Constraints, c)
	if err := d.checkLogged(table); err != nil {
		return err
	}
	return d.reshape(table)
}

func (d *definer) describeCheck(
	table *catalog.Relation, c *catalog.Constraint, declared declaredConstraint,
) (err error) {
	c.Kind = catalog.Check
	if c.Expr, err = d.condition(table, declared.RawExpr, inCheck, "CHECK"); err != nil {
		return err
	}
	if c.Columns, err = columnsIn(table, c.Expr); err != nil {
		return err
	}
	if c.Name == "" {
		var named []string
		if len(c.Columns) == 1 {
			named = columnNames(table, c.Columns)
		}
		c.Name = d.chooseName(table, named, "check")
	}
	if c.NotValid {
		return nil
	}
	return d.verifyCheck(table, c)
}

func (d *definer) describeKey(table *catalog.Relation, c *catalog.Constraint, declared declaredConstraint) (err error) {
	if declared.Indexname != "" {
		return d.adoptIndex(table, c, declared)
	}
	if c.Columns, err = declared.columns(table, declared.Keys); err != nil {
		return err
	}
	index := &catalog.Index{Method: "btree", Unique: true, NullsNotDistinct: declared.NullsNotDistinct}
	if index.Include, err = columnNumbers(table, pgtree.Strings(declared.Including)); err != nil {
		return err
	}
	for i, number := range c.Columns {
		if slices.Contains(c.Columns[:i], number) {
			return pgerror.New(pgerror.DuplicateColumn,
				"column \"%s\" appears twice in the key", table.Column(number).Name).
				At(int(declared.Location))
		}
		index.Keys = append(index.Keys, catalog.IndexKey{Column: number})
	}
	if err := d.setKeyKind(table, c, declared); err != nil {
		return err
	}
	if c.Kind == catalog.PrimaryKey {
		c.Name = cmp.Or(c.Name, d.chooseName(table, nil, "pkey"))
	}
	made, err := d.putIndex(table, c.Name, "key", index)
	if err == nil {
		c.Name, c.Index = made.Name, made.OID
	}
	return err
}

// setKeyKind makes c a unique or primary key, and the columns of the latter NOT NULL.
func (d *definer) setKeyKind(table *catalog.Relation, c *catalog.Constraint, declared declaredConstraint) error {
	if declared.Contype != pg.ConstrType_CONSTR_PRIMARY {
		c.Kind = catalog.Unique
		return nil
	}
	if table.PrimaryKey() != nil {
		return pgerror.New(pgerror.InvalidTableDefinition,
			"multiple primary keys for table \"%s\" are not allowed", table.Name).
			At(int(declared.Location))
	}
	c.Kind = catalog.PrimaryKey
	for _, number := range c.Columns {
		if err := d.setNotNull(table, table.Column(number)); err != nil {
			return err
		}
	}
	return nil
}

// adoptIndex describes a key USING INDEX. The index takes the key's name.
func (d *definer) adoptIndex(table *catalog.Relation, c *catalog.Constraint, declared declaredConstraint) error {
	index := d.catalog().RelationNamed(table.Schema, declared.Indexname)
	if index == nil {
		return pgerror.New(pgerror.UndefinedObject, "index \"%s\" does not exist", declared.Indexname).
			At(int(declared.Location))
	}
	if err := checkAdoptable(table, index); err != nil {
		return err.At(int(declared.Location))
	}
	if declared.Contype == pg.ConstrType_CONSTR_PRIMARY && index.Index.NullsNotDistinct {
		return pgerror.New(pgerror.InvalidTableDefinition, "primary keys cannot use NULLS NOT DISTINCT indexes")
	}
	for _, key := range index.Index.Keys {
		c.Columns = append(c.Columns, key.Column)
	}
	c.Name = cmp.Or(c.Name, index.Name)
	c.Index = index.OID
	if err := d.setKeyKind(table, c, declared); err != nil {
		return err
	}
	if c.Name == index.Name {
		return nil
	}
	if d.catalog().RelationNamed(table.Schema, c.Name) != nil {
		return errRelationExists(c.Name)
	}
	d.notice("ALTER TABLE / ADD CONSTRAINT USING INDEX will rename index \"%s\" to \"%s\"", index.Name, c.Name)
	index = index.Clone()
	index.Name = c.Name
	return d.put(index)
}

// checkAdoptable says why an index cannot stand for a key of a table.
func checkAdoptable(table, r *catalog.Relation) *pgerror.Error {
	isExpression := func(key catalog.IndexKey) bool { return key.Column == 0 }
	isReordered := func(key catalog.IndexKey) bool { return key.Descending || key.NullsFirst }
	code, format := pgerror.WrongObjectType, ""
	switch index := r.Index; {
	case index == nil:
		format = "\"%s\" is not an index"
	case index.Table != table.OID:
		code, format = pgerror.ObjectNotInPrerequisiteState, "index \"%s\" belongs to another table"
	case keyOfIndex(table, r.OID) != nil:
		code, format = pgerror.ObjectNotInPrerequisiteState, "index \"%s\" is already associated with a constraint"
	case !index.Unique:
		format = "\"%s\" is not a unique index"
	case slices.ContainsFunc(index.Keys, isExpression):
		format = "index \"%s\" contains expressions"
	case index.Where != "":
		format = "\"%s\" is a partial index"
	case slices.ContainsFunc(index.Keys, isReordered):
		format = "index \"%s\" does not have default sorting behavior"
	default:
		return nil
	}
	return pgerror.New(code, format, r.Name)
}

// keyOfIndex returns the constraint of a table that an index stands for, or nil.
func keyOfIndex(table *catalog.Relation, index uint32) *catalog.Constraint {
	if i := slices.IndexFunc(table.Constraints, func(c catalog.Constraint) bool { return c.Index == index }); i >= 0 {
		return &table.Constraints[i]
	}
	return nil
}

func errNoConstraint(table *catalog.Relation, name string) *pgerror.Error {
	return pgerror.New(pgerror.UndefinedObject, "constraint \"%s\" of relation \"%s\" does not exist", name, table.Name)
}

func errConstraintExists(table *catalog.Relation, name string) error {
	return pgerror.New(pgerror.DuplicateObject,
		"constraint \"%s\" for relation \"%s\" already exists", name, table.Name)
}
