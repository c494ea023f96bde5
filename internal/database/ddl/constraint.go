package ddl

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/lock"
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
	if table.ConstraintNamed(declared.Conname) != nil {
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
		return pgerror.Unsupported("making a key USING INDEX").At(int(declared.Location))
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
	c.Kind = catalog.Unique
	if declared.Contype == pg.ConstrType_CONSTR_PRIMARY {
		if table.PrimaryKey() != nil {
			return pgerror.New(pgerror.InvalidTableDefinition,
				"multiple primary keys for table \"%s\" are not allowed", table.Name).
				At(int(declared.Location))
		}
		c.Kind, c.Name = catalog.PrimaryKey, cmp.Or(c.Name, d.chooseName(table, nil, "pkey"))
		for _, number := range c.Columns {
			if err := d.setNotNull(table, table.Column(number)); err != nil {
				return err
			}
		}
	}
	made, err := d.putIndex(table, c.Name, "key", index)
	if err == nil {
		c.Name, c.Index = made.Name, made.OID
	}
	return err
}

func (d *definer) describeForeignKey(
	table *catalog.Relation, c *catalog.Constraint, declared declaredConstraint,
) (err error) {
	if c.Columns, err = declared.columns(table, declared.FkAttrs); err != nil {
		return err
	}
	target, err := d.anyRelation(declared.Pktable, false)
	switch {
	case err != nil:
		return err
	case target.Kind != catalog.KindTable:
		return pgerror.New(pgerror.WrongObjectType, "referenced relation \"%s\" is not a table", target.Name)
	case target.Temporary() != table.Temporary():
		return pgerror.New(pgerror.InvalidTableDefinition,
			"a foreign key cannot link a temporary table and a permanent one")
	}
	referenced, err := columnNumbers(target, pgtree.Strings(declared.PkAttrs))
	switch key := target.PrimaryKey(); {
	case err != nil:
		return err
	case referenced == nil && key == nil:
		return pgerror.New(pgerror.UndefinedObject, "there is no primary key for referenced table \"%s\"", target.Name)
	case referenced == nil:
		referenced = key.Columns
	case !d.isUnique(target, referenced):
		return pgerror.New(pgerror.InvalidForeignKey,
			"there is no unique constraint matching given keys for referenced table \"%s\"", target.Name)
	}
	for _, number := range referenced {
		if err := d.subject().Demand(catalog.References, access.Column(target, target.Column(number))); err != nil {
			return err
		}
	}
	if len(referenced) != len(c.Columns) {
		return pgerror.New(pgerror.InvalidForeignKey,
			"number of referencing and referenced columns for foreign key disagree")
	}
	c.Kind, c.Name = catalog.ForeignKey, cmp.Or(c.Name, d.chooseName(table, columnNames(table, c.Columns), "fkey"))
	c.Foreign = &catalog.Foreign{
		Table: target.OID, Columns: referenced, OnUpdate: declared.FkUpdAction, OnDelete: declared.FkDelAction, Match: declared.FkMatchtype,
	}
	if err := checkKeyTypes(c, table, target); err != nil {
		return err
	}
	if c.Foreign.Cleared, err = columnNumbers(table, pgtree.Strings(declared.FkDelSetCols)); err != nil {
		return err
	}
	for _, number := range c.Foreign.Cleared {
		if !slices.Contains(c.Columns, number) {
			return pgerror.New(pgerror.InvalidColumnReference,
				"column \"%s\" referenced in ON DELETE SET action must be part of foreign key",
				table.Column(number).Name)
		}
	}
	if c.NotValid {
		return d.lock(target, lock.ShareRowExclusive)
	}
	c.Verified = true
	return d.verifyForeignKey(table, c)
}

// isUnique reports whether a table has a unique index on just these columns.
func (d *definer) isUnique(table *catalog.Relation, columns []int16) bool {
	return slices.ContainsFunc(d.catalog().Parts(table), func(part *catalog.Relation) bool { return covers(part.Index, columns) })
}

func covers(index *catalog.Index, columns []int16) bool {
	return index != nil && index.Unique && index.Where == "" && len(index.Keys) == len(columns) &&
		!slices.ContainsFunc(index.Keys, func(key catalog.IndexKey) bool { return !slices.Contains(columns, key.Column) })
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
