package write

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/function/text"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/managed"
	"github.com/dfd-sql/dfd/sql"
)

// Describe returns a relation as the binder sees it with the given columns, without its rows or its rights.
func Describe(c catalog.Snapshot, r *catalog.Relation, columns []catalog.Column) *sql.Relation {
	described := &sql.Relation{
		OID: r.OID, Schema: c.Schema(r.Schema).Name, Name: r.Name,
		Columns: make([]sql.Column, len(columns)), Writable: r.Kind == catalog.KindTable,
	}
	primary := r.PrimaryKey()
	for i, c := range columns {
		described.Columns[i] = sql.Column{
			Name: c.Name, Type: managed.Form(c.Type), Number: c.Number, NotNull: c.NotNull, Default: c.Default,
			Identity: c.Identity != "", AlwaysIdentity: c.Identity == catalog.IdentityAlways, Generated: c.Generated,
			Collation: c.Collation,
		}
		if primary != nil && slices.Contains(primary.Columns, c.Number) {
			described.PrimaryKey = append(described.PrimaryKey, i)
		}
	}
	for _, c := range r.Constraints {
		if c.Kind == catalog.Check {
			described.Checks = append(described.Checks, sql.Check{Name: c.Name, Expr: c.Expr})
		}
	}
	return described
}

// key is a unique index of a table.
type key struct {
	index *catalog.Relation
	// constraint is nil unless the index stands for one.
	constraint *catalog.Constraint
	// exprs are the SQL of its parts, and columns the numbers of those that are columns.
	exprs   []string
	columns []int16
}

// keysOf returns a table's keys, in the order in which they were made.
func keysOf(c catalog.Snapshot, table *catalog.Relation) (keys []key) {
	for r := range c.Dependents(table.OID) {
		if r.Index != nil && r.Index.Unique {
			keys = append(keys, newKey(table, r))
		}
	}
	return keys
}

func newKey(table, index *catalog.Relation) key {
	k := key{index: index}
	if i := slices.IndexFunc(table.Constraints, func(c catalog.Constraint) bool { return c.Index == index.OID }); i >= 0 {
		k.constraint = &table.Constraints[i]
	}
	for _, part := range index.Index.Keys {
		if part.Column == 0 {
			k.exprs = append(k.exprs, part.Expr)
			continue
		}
		k.exprs = append(k.exprs, text.QuoteIdent(table.Column(part.Column).Name))
		k.columns = append(k.columns, part.Column)
	}
	return k
}

// isPlain reports whether the key is made of columns alone, and covers every row.
func (k key) isPlain() bool { return len(k.columns) == len(k.exprs) && k.index.Index.Where == "" }

// reads reports whether the key, or the rows that it covers, depend on any of some columns.
func (k key) reads(table *catalog.Relation, numbers []int16) bool {
	found := overlap(numbers, k.columns)
	if found || k.isPlain() {
		return found
	}
	row, err := sql.ParseExpr("ROW(" + strings.Join(k.exprs, ", ") + ", " + cmp.Or(k.index.Index.Where, "true") + ")")
	if err != nil {
		return true // The check of the key reports it.
	}
	pgtree.EachColumnName(row, func(_ *pg.ColumnRef, name *pg.String) {
		column := table.ColumnNamed(name.Sval)
		found = found || column == nil || slices.Contains(numbers, column.Number)
	})
	return found
}

// Keys describes a table's keys to the binder.
func Keys(c catalog.Snapshot, table *catalog.Relation) (described []sql.Key) {
	for _, k := range keysOf(c, table) {
		index := k.index.Index
		d := sql.Key{Exprs: k.exprs, Where: index.Where, NullsNotDistinct: index.NullsNotDistinct}
		if k.constraint != nil {
			d.Constraint, d.Deferrable = k.constraint.Name, k.constraint.Deferrable
		}
		described = append(described, d)
	}
	return described
}

// ProvenKeys returns the keys that all of a table's rows obey between statements, as positions among some columns.
func ProvenKeys(c catalog.Snapshot, table *catalog.Relation, columns []catalog.Column) (proven []plan.UniqueKey) {
	for _, k := range keysOf(c, table) {
		// A composite value can have NULL fields, which a check treats otherwise than a join does.
		isComposite := func(number int16) bool { return len(table.Column(number).Type.Fields()) > 0 }
		isDeferrable := k.constraint != nil && k.constraint.Deferrable
		if !k.index.Index.Verified || !k.isPlain() || isDeferrable || slices.ContainsFunc(k.columns, isComposite) {
			continue
		}
		var unique plan.UniqueKey
		for _, number := range k.columns {
			position := slices.IndexFunc(columns, func(c catalog.Column) bool { return c.Number == number })
			unique.Fields = append(unique.Fields, position)
			unique.NullsRepeat = unique.NullsRepeat || !table.Column(number).NotNull
		}
		if !slices.Contains(unique.Fields, -1) {
			proven = append(proven, unique)
		}
	}
	return proven
}

// foreignKey is a constraint of child that refers to parent.
type foreignKey struct {
	*catalog.Constraint
	child, parent *catalog.Relation
}

func foreignKeysFrom(c catalog.Snapshot, child *catalog.Relation) (keys []foreignKey) {
	for i := range child.Constraints {
		if constraint := &child.Constraints[i]; constraint.Foreign != nil {
			keys = append(keys, foreignKey{constraint, child, c.Relation(constraint.Foreign.Table)})
		}
	}
	return keys
}

func foreignKeysTo(c catalog.Snapshot, parent *catalog.Relation) (keys []foreignKey) {
	for _, child := range append(slices.Collect(c.Dependents(parent.OID)), parent) {
		for _, fk := range foreignKeysFrom(c, child) {
			if fk.parent.OID == parent.OID {
				keys = append(keys, fk)
			}
		}
	}
	return keys
}

// quotedNames returns the SQL for some columns of a table.
func quotedNames(table *catalog.Relation, numbers []int16) []string {
	names := make([]string, len(numbers))
	for i, number := range numbers {
		names[i] = text.QuoteIdent(table.Column(number).Name)
	}
	return names
}
