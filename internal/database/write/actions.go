package write

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// removal is the keys that a change has taken from a parent in one way.
type removal struct {
	foreignKey
	change *change
	event  event
	// action is the letter of what the foreign key does about it.
	action string
}

// event is a way for a key to go.
type event uint8

const (
	onDelete event = 1 << iota
	onUpdate
)

func (s *Statement) removals(c *change) (removals []removal) {
	if c.deleted.IsEmpty() {
		return nil
	}
	for _, fk := range foreignKeysTo(s.Txn.View().Catalog, c.table) {
		if c.deletes {
			removals = append(removals, removal{fk, c, onDelete, fk.Foreign.OnDelete})
		}
		if overlap(c.assigned, fk.Foreign.Columns) {
			removals = append(removals, removal{fk, c, onUpdate, fk.Foreign.OnUpdate})
		}
	}
	return removals
}

// subquery yields the old keys as k0, k1 and so on, and any new ones as new0, new1.
func (r removal) subquery() string {
	old := r.parents()
	if len(r.change.assigned) == 0 {
		return old.from("removed")
	}
	changed := old.each(" OR ", func(i int) string {
		// 1.0 equals 1.00, and yet a child that copies its parent's key must follow.
		if t := r.parent.Column(r.Foreign.Columns[i]).Type; t.Is(types.KindNumeric) || t.Is(types.KindFloat8) || t.Is(types.KindFloat4) {
			return fmt.Sprintf("o.k%d::text IS DISTINCT FROM n.k%[1]d::text", i)
		}
		return fmt.Sprintf("o.k%d IS DISTINCT FROM n.k%[1]d", i)
	})
	switch r.event {
	case onDelete:
		changed = "n.stored IS NULL"
	case onUpdate:
		changed = "n.stored IS NOT NULL AND (" + changed + ")"
	}
	successors := old.each(", ", func(i int) string { return fmt.Sprintf("n.k%d AS new%[1]d", i) })
	return fmt.Sprintf("(SELECT %s, %s FROM %s o LEFT JOIN %s n ON n.stored = o.origin WHERE %s)",
		old.list("o"), successors, old.from("removed"), keyed{old.exprs, "true"}.from("added"), changed)
}

// rows returns what the subquery reads.
func (r removal) rows() map[string]rowsOf {
	c := r.change
	return map[string]rowsOf{"removed": {c.table, c.oldRows()}, "added": {c.table, c.after.Since(c.firstNew)}}
}

// lockRemoved locks the keys of a removal, and reports whether there are any.
func (s *Statement) lockRemoved(ctx context.Context, r removal) (bool, error) {
	view := s.Txn.View()
	hashes, err := s.hashKeys(ctx, view, r.hashed(true), r.subquery(), r.rows())
	defer hashes.release()
	if err != nil || s.isPrivate(view, r.parent) {
		return hashes.count > 0, err
	}
	return hashes.count > 0, s.lockAll(ctx, r.space(), hashes.numbers, lock.Exclusive, s.Wait)
}

// runActions does what foreign keys ask for the keys that a change has removed.
func (s *Statement) runActions(ctx context.Context, c *change) error {
	for _, r := range s.removals(c) {
		if r.action == catalog.NoAction {
			continue
		}
		removesKeys, err := s.lockRemoved(ctx, r)
		switch {
		case err != nil || !removesKeys:
		case r.action == catalog.Restrict:
			err = s.forbidReferrers(ctx, r, false)
		default:
			err = s.changeReferrers(ctx, r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkRemovedKeys fails if a row still refers to a key that a change has removed for good.
func (s *Statement) checkRemovedKeys(ctx context.Context, c *change) error {
	for _, r := range s.removals(c) {
		// A default may be the very key that has gone, and a snapshot may hide some rows from an action.
		unsure := r.action == catalog.SetDefault || r.action != catalog.Restrict && s.Txn.Repeatable()
		if r.action == catalog.NoAction && s.putOff(r.Constraint, r.child) || r.action != catalog.NoAction && !unsure {
			continue
		}
		if err := s.checkRemoval(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

func (s *Statement) checkRemoval(ctx context.Context, r removal) error {
	if removesKeys, err := s.lockRemoved(ctx, r); err != nil || !removesKeys {
		return err
	}
	return s.forbidReferrers(ctx, r, true)
}

// forbidReferrers fails if a row refers to a removed key, unless that is replaceable and another row now has it.
func (s *Statement) forbidReferrers(ctx context.Context, r removal, replaceable bool) error {
	children := r.children()
	text := fmt.Sprintf("SELECT c.locator, c.origin, %s FROM %s g JOIN %s c ON %s",
		children.list("g"), r.subquery(), children.from("child"), children.match("g", "=", "c"))
	if replaceable {
		text += fmt.Sprintf(" WHERE NOT EXISTS (SELECT FROM %s p WHERE %s)", r.parents().from("parent"), children.match("p", "=", "g"))
	}
	var latest txn.View
	referrer, err := s.findLasting(ctx, r.child, lock.ForShare, func() (_ *offender, err error) {
		if latest, err = s.Txn.Latest(ctx); err != nil {
			return nil, err
		}
		named := r.rows()
		named["child"] = rowsOf{r.child, latest.Data(r.child.OID)}
		named["parent"] = rowsOf{r.parent, latest.Data(r.parent.OID)}
		return s.findOffender(ctx, latest, text, named)
	})
	if err != nil || referrer == nil {
		return err
	}
	acts := r.action != catalog.NoAction && r.action != catalog.Restrict
	if acts && s.Txn.Repeatable() && isUnseen(s.Txn.View(), latest, r.child, referrer) {
		return s.Txn.Outdated(r.child)
	}
	shown := s.describeKey(latest.Catalog, r.parent, r.Foreign.Columns, r.parents().exprs, referrer)
	e := pgerror.New(pgerror.ForeignKeyViolation,
		"update or delete on table \"%s\" violates foreign key constraint \"%s\" on table \"%s\"", r.parent.Name, r.Name, r.child.Name).
		WithDetail("%s is still referenced from table \"%s\".", shown, r.child.Name)
	return violation(latest.Catalog, r.child, r.Name, e)
}

// statement returns the SQL that deletes or updates the rows that refer to the removed keys.
func (r removal) statement() string {
	children, values, columns := r.children(), r.childValues("child."), quotedNames(r.child, r.Columns)
	refers := children.each(" AND ", func(i int) string { return fmt.Sprintf("g.k%d = %s", i, values[i]) })
	removed := fmt.Sprintf("EXISTS (SELECT FROM %s g WHERE %s)", r.subquery(), refers)
	switch {
	case r.action == catalog.Cascade && r.event == onDelete:
		return "DELETE FROM child WHERE " + removed
	case r.action == catalog.Cascade:
		copies := children.each(", ", func(i int) string { return fmt.Sprintf("%s = g.new%d", columns[i], i) })
		return fmt.Sprintf("UPDATE child SET %s FROM %s g WHERE %s", copies, r.subquery(), refers)
	}
	value := " = NULL"
	if r.event == onDelete && len(r.Foreign.Cleared) > 0 {
		columns = quotedNames(r.child, r.Foreign.Cleared)
	}
	if r.action == catalog.SetDefault {
		value = " = DEFAULT"
	}
	return "UPDATE child SET " + strings.Join(columns, value+", ") + value + " WHERE " + removed
}

// changeReferrers runs an action as a statement of its own, again for as long as it meets the changes of others.
func (s *Statement) changeReferrers(ctx context.Context, r removal) error {
	known := len(s.changes)
	for {
		err := s.tryAction(ctx, r)
		if errors.Is(err, txn.ErrStale) {
			continue // It has yet to change anything.
		}
		if err != nil || len(s.changes) == known {
			return err
		}
		return s.checkUniqueKeys(ctx, s.changes[known])
	}
}

func (s *Statement) tryAction(ctx context.Context, r removal) error {
	view, err := s.Txn.Begin(ctx, false)
	if err != nil {
		return err
	}
	relations, err := s.open(ctx, view, r.rows())
	if err != nil {
		return err
	}
	child := view.Catalog.Relation(r.child.OID)
	relations["child"] = Describe(view.Catalog, child, child.Columns)
	relations["child"].HidesRows = child.RowSecurity.Enabled
	if relations["child"].Table, err = s.Store.Table(ctx, view, child.OID, child.Columns); err != nil {
		return err
	}
	q, err := s.bind(ctx, r.statement(), relations)
	if err != nil {
		return err
	}
	_, err = s.Run(ctx, q, nil)
	return err
}
