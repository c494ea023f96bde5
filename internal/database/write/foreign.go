package write

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/internal/table/managed"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// Whoever makes a row refer to a key takes a shared lock on the key's hash, and
// whoever removes the key an exclusive one. Each then checks against the latest
// commit. An update of the parent that keeps its key takes no part in that.

func (fk foreignKey) space() lock.Space { return lock.Space{Kind: lock.Key, OID: fk.OID} }

// SameFamily reports whether two types compare with each other as they are, as
// those of one operator family do. Otherwise a child's value is cast to its parent's type.
func SameFamily(a, b types.Type) bool {
	families := [][]types.Kind{
		{types.KindInt2, types.KindInt4, types.KindInt8},
		{types.KindFloat4, types.KindFloat8},
		{types.KindDate, types.KindTimestamp, types.KindTimestampTZ},
		{types.KindText, types.KindVarchar, types.KindName},
	}
	return slices.ContainsFunc(families, func(family []types.Kind) bool {
		return slices.Contains(family, a.Kind) && slices.Contains(family, b.Kind)
	})
}

// typesAt returns the types of a part of the key, and whether the child's values are cast to the parent's.
func (fk foreignKey) typesAt(i int) (parent, child types.Type, casts bool) {
	parent = fk.parent.Column(fk.Foreign.Columns[i]).Type.WithTypmod(-1)
	child = fk.child.Column(fk.Columns[i]).Type.WithTypmod(-1)
	return parent, child, !parent.Equal(child) && !SameFamily(parent, child)
}

// childValues returns the SQL for the key of a child's row, with a prefix before each column.
func (fk foreignKey) childValues(prefix string) []string {
	values := quotedNames(fk.child, fk.Columns)
	for i := range values {
		values[i] = prefix + values[i]
		if parent, _, casts := fk.typesAt(i); casts {
			values[i] += "::" + typeName(parent)
		}
	}
	return values
}

// children describes the rows that refer to something, or that MATCH FULL forbids.
func (fk foreignKey) children() keyed {
	names := quotedNames(fk.child, fk.Columns)
	if fk.Foreign.Match == catalog.MatchFull {
		return keyed{exprs: fk.childValues(""), where: strings.Join(presenceTests(names), " OR ")}
	}
	return keyed{exprs: fk.childValues(""), where: allPresent(names)}
}

// parents describes the rows that can be referred to.
func (fk foreignKey) parents() keyed {
	names := quotedNames(fk.parent, fk.Foreign.Columns)
	return keyed{exprs: names, where: allPresent(names)}
}

// hashed returns the values to hash for the key of a subquery called k. CASE
// gives those of a parent and of a child the same type, and so the same hash.
func (fk foreignKey) hashed(ofParent bool) string {
	return fk.parents().each(", ", func(i int) string {
		parent, child, casts := fk.typesAt(i)
		switch {
		case parent.Equal(child) || casts:
			return fmt.Sprintf("k.k%d", i)
		case ofParent:
			return fmt.Sprintf("CASE WHEN true THEN k.k%d ELSE NULL::%s END", i, typeName(child))
		}
		return fmt.Sprintf("CASE WHEN false THEN NULL::%s ELSE k.k%d END", typeName(parent), i)
	})
}

func typeName(t types.Type) string {
	if t.Is(types.KindBpchar) {
		return "bpchar" // Its other name implies a length of one.
	}
	return types.FormatType(t)
}

// checkReferences checks the rows that a change, and any later one of its table, has made refer to a key.
func (s *Statement) checkReferences(ctx context.Context, i int) error {
	first := s.changes[i]
	if len(first.table.Constraints) == 0 {
		return nil
	}
	sameTable := func(c *change) bool { return c.table.OID == first.table.OID }
	if slices.ContainsFunc(s.changes[:i], sameTable) {
		return nil
	}
	all := *first
	all.assigned = slices.Clip(all.assigned)
	several := false
	for _, later := range s.changes[i+1:] {
		if sameTable(later) {
			all.assigned = append(all.assigned, later.assigned...)
			several = true
		}
	}
	for _, fk := range foreignKeysFrom(s.Txn.View().Catalog, first.table) {
		assigned := overlap(all.assigned, fk.Columns)
		if !all.inserts && !assigned || s.putOff(fk.Constraint, fk.child) {
			continue
		}
		// A row that was inserted and then updated looks like any updated one.
		if err := s.checkReferencesOf(ctx, fk, &all, assigned || several); err != nil {
			return err
		}
	}
	return nil
}

func (s *Statement) checkReferencesOf(ctx context.Context, fk foreignKey, c *change, assigned bool) error {
	view := s.Txn.View()
	arrivals := fk.children().arrivals(c, assigned)
	hashes, err := s.hashKeys(ctx, view, fk.hashed(false), arrivals, c.rowsFor(view, assigned))
	defer hashes.release()
	if err != nil || hashes.count == 0 {
		return err
	}
	if !s.isPrivate(view, fk.parent) {
		if err := s.lockAll(ctx, fk.space(), hashes.numbers, lock.Share, s.Wait); err != nil {
			return err
		}
	}
	latest, err := s.Txn.Latest(ctx)
	if err != nil {
		return err
	}
	return s.forbidOrphans(ctx, latest, fk, c, assigned, nil)
}

// forbidOrphans fails if a change has made a row refer to a key that is not there.
// If former is not nil, only the keys that it has count.
func (s *Statement) forbidOrphans(
	ctx context.Context, view txn.View, fk foreignKey, c *change, assigned bool, former *FormerParent,
) error {
	children := fk.children()
	named := c.rowsFor(view, assigned)
	named["parent"] = rowsOf{fk.parent, view.Data(fk.parent.OID)}
	text := fmt.Sprintf("SELECT c.locator, c.origin, %s FROM %s c WHERE NOT EXISTS (SELECT FROM %s p WHERE %s)",
		children.list("c"), children.arrivals(c, assigned), fk.parents().from("parent"), children.match("p", "=", "c"))
	if former != nil {
		table := former.Table.Clone()
		table.Schema = fk.parent.Schema // Its own may be gone.
		named["former"] = rowsOf{table, former.Rows}
		keys := keyed{exprs: quotedNames(table, former.Columns), where: "true"}
		text += fmt.Sprintf(" AND EXISTS (SELECT FROM %s f WHERE %s)",
			keys.from("former"), children.match("f", "=", "c"))
	}
	orphan, err := s.findOffender(ctx, view, text, named)
	if err != nil || orphan == nil {
		return err
	}
	e := pgerror.New(pgerror.ForeignKeyViolation,
		"insert or update on table \"%s\" violates foreign key constraint \"%s\"", fk.child.Name, fk.Name)
	if orphan.nulls > 0 {
		e = e.WithDetail("MATCH FULL does not allow mixing of null and nonnull key values.")
	} else {
		shown := s.describeKey(view.Catalog, fk.child, fk.Columns, quotedNames(fk.child, fk.Columns), orphan)
		e = e.WithDetail("%s is not present in table \"%s\".", shown, fk.parent.Name)
	}
	return violation(view.Catalog, fk.child, fk.Name, e)
}

// FormerParent is the keys that some rows could refer to, before a RESTORE TABLE changed one of their tables.
type FormerParent struct {
	Table   *catalog.Relation
	Columns []int16
	Rows    managed.Data
}

// VerifyForeignKey fails unless all the rows of a table obey one of its foreign keys. The transaction has
// locked both tables against writers. If former is not nil, rows that were orphans even there are let be.
func (s *Statement) VerifyForeignKey(
	ctx context.Context, table *catalog.Relation, constraint *catalog.Constraint, former *FormerParent,
) error {
	view := s.Txn.View()
	fk := foreignKey{constraint, table, view.Catalog.Relation(constraint.Foreign.Table)}
	if view.Data(table.OID).Rows() == 0 {
		return nil
	}
	latest, err := s.Txn.Latest(ctx)
	if err != nil {
		return err
	}
	return s.forbidOrphans(ctx, latest, fk, everyRow(latest, table), false, former)
}
