package write

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/internal/function/conditional"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/managed"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// Keys are checked by SQL, as in PostgreSQL, so that they compare as a query
// would, and their joins are pruned, spread and spilled like any other.

// The names under which those queries see the two fields that follow a table's
// columns. They start with a control character to stay clear of a user's.
const (
	storedOrigin = "\x01origin"
	locator      = "\x01locator"
)

// scope is the relations that one of those queries can name. It implements [sql.Catalog], and checks no rights.
type scope map[string]*sql.Relation

func (s scope) Relation(_ context.Context, _, name string) (*sql.Relation, error) {
	return s[name], nil
}

func (s scope) Target(_ context.Context, _, name string) (*sql.Relation, error) { return s[name], nil }

func (scope) Files(context.Context, sql.Files) (plan.Table, error) {
	return nil, pgerror.Internal("the check of a key names files")
}

// rowsOf is some rows of a table.
type rowsOf struct {
	table *catalog.Relation
	data  managed.Data
}

// open returns a scope in which each name stands for some rows.
func (s *Statement) open(ctx context.Context, view txn.View, named map[string]rowsOf) (scope, error) {
	opened := scope{}
	for name, rows := range named {
		relation := Describe(view.Catalog, rows.table, rows.table.Columns)
		relation.Writable = false
		relation.Columns = append(relation.Columns,
			sql.Column{Name: storedOrigin, Type: types.Int8}, sql.Column{Name: locator, Type: types.Int8})
		var err error
		if rows.data == view.Data(rows.table.OID) {
			relation.Table, err = s.Store.Table(ctx, view, rows.table.OID, rows.table.Columns)
		} else {
			relation.Table, err = s.Store.Rows(ctx, rows.data, rows.table.Columns)
		}
		if err != nil {
			return nil, err
		}
		opened[name] = relation
	}
	return opened, nil
}

func (s *Statement) bind(ctx context.Context, text string, relations scope) (*sql.Query, error) {
	statements, err := sql.Parse(text)
	if err != nil {
		return nil, withoutPosition(err)
	}
	q, err := sql.BindQuery(ctx, statements[0].Node,
		sql.Scope{Env: s.Env, Catalog: relations, Routines: s.Routines, Stored: true})
	return q, withoutPosition(err)
}

// withoutPosition drops a position in text that the client has never seen.
func withoutPosition(err error) error {
	if err == nil {
		return nil
	}
	e := pgerror.From(err)
	e.Offset = 0
	return e
}

func (s *Statement) query(ctx context.Context, view txn.View, text string, named map[string]rowsOf, out func(*vector.Batch) error) error {
	relations, err := s.open(ctx, view, named)
	if err != nil {
		return err
	}
	q, err := s.bind(ctx, text, relations)
	if err != nil {
		return err
	}
	return s.Runner.RunAtomically(ctx, q.Plan, out)
}

// keyed describes the rows of a table by one key.
type keyed struct {
	exprs []string
	// where picks the rows that have the key. It is never empty.
	where string
}

// from returns a subquery over a relation of the scope. Its columns are k0, k1
// and so on for the key, and each row's locator, origin and stored origin.
func (k keyed) from(relation string) string {
	return fmt.Sprintf(`(SELECT %s, "%[2]s" AS locator, "%[3]s" AS stored, `+
		`CASE WHEN "%[3]s" < %[4]d THEN "%[3]s" ELSE "%[2]s" END AS origin FROM %[5]s WHERE %[6]s)`,
		k.each(", ", func(i int) string { return fmt.Sprintf("(%s) AS k%d", k.exprs[i], i) }),
		locator, storedOrigin, plan.FirstDraftID, relation, k.where)
}

// each joins what format gives for each part of the key.
func (k keyed) each(separator string, format func(i int) string) string {
	parts := make([]string, len(k.exprs))
	for i := range parts {
		parts[i] = format(i)
	}
	return strings.Join(parts, separator)
}

// list returns the columns of the key in a subquery.
func (k keyed) list(alias string) string {
	return k.each(", ", func(i int) string { return fmt.Sprintf("%s.k%d", alias, i) })
}

// match returns the condition that two subqueries agree on the key.
func (k keyed) match(left, operator, right string) string {
	return k.each(" AND ", func(i int) string { return fmt.Sprintf("%s.k%d %s %s.k%[2]d", left, i, operator, right) })
}

// allPresent returns the condition that no part of a key is NULL.
func allPresent(exprs []string) string { return strings.Join(presenceTests(exprs), " AND ") }

// presenceTests avoids IS NOT NULL, which is false for a composite value that has a NULL field.
func presenceTests(exprs []string) []string {
	tests := make([]string, len(exprs))
	for i, expr := range exprs {
		tests[i] = "(" + expr + ") IS DISTINCT FROM NULL"
	}
	return tests
}

// arrivals returns a subquery like that of from, for the rows of "added" that
// did not have their key in "removed". Those that keep it are none of the check's
// business, even if they broke it before it was enforced.
func (k keyed) arrivals(c *change, assigned bool) string {
	switch {
	case c.deleted.IsEmpty():
		return k.from("added")
	case !assigned:
		return fmt.Sprintf("(SELECT * FROM %s n WHERE n.stored IS NULL)", k.from("added"))
	}
	return fmt.Sprintf("(SELECT * FROM %s n WHERE NOT EXISTS (SELECT FROM %s o WHERE o.origin = n.stored AND %s))",
		k.from("added"), k.from("removed"), k.match("o", "IS NOT DISTINCT FROM", "n"))
}

// rowsFor returns what the subquery of [keyed.arrivals] reads.
func (c *change) rowsFor(view txn.View, assigned bool) map[string]rowsOf {
	named := map[string]rowsOf{"added": {c.table, view.Data(c.table.OID).Since(c.firstNew)}}
	if assigned {
		named["removed"] = rowsOf{c.table, c.oldRows()}
	}
	return named
}

// keyHashes is the result of hashing the keys of some rows.
type keyHashes struct {
	numbers *lock.Builder
	count   int64
	// repeated says that two rows had the same hash, and so may have the same key.
	repeated bool
}

func (h keyHashes) release() { h.numbers.Close() }

// hashKeys reads the hashes of some values over a subquery called k. The caller releases them, even after an error.
func (s *Statement) hashKeys(ctx context.Context, view txn.View, values, subquery string, named map[string]rowsOf) (keyHashes, error) {
	hashes := keyHashes{numbers: s.Store.Locks().NewBuilder()}
	var previous int64
	text := fmt.Sprintf("SELECT %s(%s) FROM %s k ORDER BY 1", conditional.KeyHash, values, subquery)
	err := s.query(ctx, view, text, named, func(b *vector.Batch) error {
		for _, hash := range b.Columns[0].Int64s() {
			if hashes.count > 0 && hash == previous {
				hashes.repeated = true
				continue
			}
			hashes.count++
			previous = hash
			if err := hashes.numbers.Add(numberOf(hash)); err != nil {
				return err
			}
		}
		return nil
	})
	return hashes, err
}

// numberOf returns the number by which a hash is locked. Flipping the sign keeps the order.
func numberOf(hash int64) uint64 { return uint64(hash) ^ 1<<63 }

// offender is a row that breaks a key.
type offender struct {
	locator, origin uint64
	// values are those of the key, as an error shows them.
	values []string
	nulls  int
}

// findOffender returns the first row of a query for a locator, an origin and a key, or nil.
func (s *Statement) findOffender(ctx context.Context, view txn.View, text string, named map[string]rowsOf) (*offender, error) {
	var found *offender
	err := s.query(ctx, view, text+" LIMIT 1", named, func(b *vector.Batch) error {
		found = &offender{locator: uint64(b.Columns[0].Value(0).N), origin: uint64(b.Columns[1].Value(0).N)}
		for _, column := range b.Columns[2:] {
			shown := "null"
			if column.IsNull(0) {
				found.nulls++
			} else {
				shown = types.Format(column.Type, column.Value(0), &s.Env.Settings)
			}
			found.values = append(found.values, shown)
		}
		return nil
	})
	return found, err
}

// describeKey returns "Key (a, b)=(1, 2)", or just "Key" if the role may not read those columns.
func (s *Statement) describeKey(c catalog.Snapshot, table *catalog.Relation, numbers []int16, exprs []string, row *offender) string {
	subject := access.As(c.In(c.DatabaseOf(catalog.Change{Relation: table})), s.Role)
	if subject.IsRestricted(table) {
		return "Key"
	}
	isHidden := func(number int16) bool {
		return !subject.May(catalog.Select, access.Column(table, table.Column(number)))
	}
	if !subject.May(catalog.Select, access.Relation(table)) && (len(numbers) < len(exprs) || slices.ContainsFunc(numbers, isHidden)) {
		return "Key"
	}
	shown := catalog.ReplacePins(strings.Join(exprs, ", "), func(_ uint32, name string) string { return name })
	return fmt.Sprintf("Key (%s)=(%s)", shown, strings.Join(row.values, ", "))
}

// violation returns the error for a constraint of a table.
func violation(c catalog.Snapshot, table *catalog.Relation, constraint string, e *pgerror.Error) *pgerror.Error {
	e.Schema, e.Table, e.Constraint = c.Schema(table.Schema).Name, table.Name, constraint
	return e
}
