package ddl

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/internal/database/write"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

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
	referenced, err := d.referencedColumns(target, pgtree.Strings(declared.PkAttrs))
	if err != nil {
		return err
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
	c.Kind = catalog.ForeignKey
	c.Name = cmp.Or(c.Name, d.chooseName(table, columnNames(table, c.Columns), "fkey"))
	c.Foreign = &catalog.Foreign{
		Table: target.OID, Columns: referenced,
		OnUpdate: declared.FkUpdAction, OnDelete: declared.FkDelAction, Match: declared.FkMatchtype,
	}
	if c.Foreign.Cleared, err = columnNumbers(table, pgtree.Strings(declared.FkDelSetCols)); err != nil {
		return err
	}
	if err := checkActions(c, table); err != nil {
		return err
	}
	if err := d.checkKeyTypes(c, table, target); err != nil {
		return err
	}
	if c.NotValid {
		return d.lock(target, lock.ShareRowExclusive)
	}
	c.Verified = true
	return d.verifyForeignKey(table, c)
}

// referencedColumns returns the named columns of a table, or else its primary
// key, provided that they are unique after every statement.
func (d *definer) referencedColumns(target *catalog.Relation, names []string) ([]int16, error) {
	if len(names) == 0 {
		switch key := target.PrimaryKey(); {
		case key == nil:
			return nil, pgerror.New(pgerror.UndefinedObject,
				"there is no primary key for referenced table \"%s\"", target.Name)
		case key.Deferrable:
			return nil, pgerror.New(pgerror.ObjectNotInPrerequisiteState,
				"cannot use a deferrable primary key for referenced table \"%s\"", target.Name)
		default:
			return key.Columns, nil
		}
	}
	columns, err := columnNumbers(target, names)
	if err != nil || d.isUnique(target, columns) {
		return columns, err
	}
	isCovering := func(part *catalog.Relation) bool { return covers(part.Index, columns) }
	if slices.ContainsFunc(d.catalog().Parts(target), isCovering) {
		return nil, pgerror.New(pgerror.ObjectNotInPrerequisiteState,
			"cannot use a deferrable unique constraint for referenced table \"%s\"", target.Name)
	}
	return nil, pgerror.New(pgerror.InvalidForeignKey,
		"there is no unique constraint matching given keys for referenced table \"%s\"", target.Name)
}

// isUnique reports whether a table has a key on just these columns that cannot be deferred.
func (d *definer) isUnique(table *catalog.Relation, columns []int16) bool {
	return slices.ContainsFunc(d.catalog().Parts(table), func(part *catalog.Relation) bool {
		key := keyOfIndex(table, part.OID)
		return covers(part.Index, columns) && (key == nil || !key.Deferrable)
	})
}

func covers(index *catalog.Index, columns []int16) bool {
	return index != nil && index.Unique && index.Where == "" && len(index.Keys) == len(columns) &&
		!slices.ContainsFunc(index.Keys, func(key catalog.IndexKey) bool { return !slices.Contains(columns, key.Column) })
}

// checkActions says why the actions of a foreign key could not set its columns.
func checkActions(c *catalog.Constraint, child *catalog.Relation) error {
	for _, number := range c.Foreign.Cleared {
		if !slices.Contains(c.Columns, number) {
			return pgerror.New(pgerror.InvalidColumnReference,
				"column \"%s\" referenced in ON DELETE SET action must be part of foreign key",
				child.Column(number).Name)
		}
	}
	if !slices.ContainsFunc(c.Columns, func(number int16) bool { return child.Column(number).Generated }) {
		return nil
	}
	clears := func(action string) bool { return action == catalog.SetNull || action == catalog.SetDefault }
	const format = "invalid %s action for foreign key constraint containing generated column"
	switch {
	case clears(c.Foreign.OnUpdate) || c.Foreign.OnUpdate == catalog.Cascade:
		return pgerror.New(pgerror.SyntaxError, format, "ON UPDATE")
	case clears(c.Foreign.OnDelete):
		return pgerror.New(pgerror.SyntaxError, format, "ON DELETE")
	}
	return nil
}

// checkKeyTypes says why the columns of a foreign key cannot be compared with those that it refers to.
func (d *definer) checkKeyTypes(c *catalog.Constraint, child, parent *catalog.Relation) error {
	for i, number := range c.Columns {
		from, to := child.Column(number), parent.Column(c.Foreign.Columns[i])
		if !d.canRefer(from.Type.Base().WithTypmod(-1), to.Type.Base().WithTypmod(-1)) {
			return pgerror.New(pgerror.DatatypeMismatch, "foreign key constraint \"%s\" cannot be implemented", c.Name).
				WithDetail("Key columns \"%s\" and \"%s\" are of incompatible types: %s and %s.",
					from.Name, to.Name, from.Type, to.Type)
		}
	}
	return nil
}

// canRefer reports whether the values of one type can be looked up in a key of another.
func (d *definer) canRefer(from, to types.Type) bool {
	if from.Equal(to) || write.SameFamily(from, to) {
		return true
	}
	cast, exists := d.req.Scope.Env.Functions.Cast(from, to)
	return exists && cast.Context == function.Implicit && !from.IsArray()
}

// alterTiming is ALTER CONSTRAINT, which says when a foreign key is checked.
func (d *definer) alterTiming(table *catalog.Relation, declared *pg.Constraint) error {
	c := table.ConstraintNamed(declared.Conname)
	switch {
	case c == nil:
		return errNoConstraint(table, declared.Conname)
	case c.Foreign == nil:
		return pgerror.New(pgerror.WrongObjectType,
			"constraint \"%s\" of relation \"%s\" is not a foreign key constraint", c.Name, table.Name)
	}
	c.Deferrable = declared.Deferrable
	c.Deferred = declared.Initdeferred
	return d.reshape(table)
}
