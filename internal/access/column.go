package access

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/catalog"
)

// Columns is the class of a relation's columns. One starts with no grants of
// its own, and what is held on its relation is held on it too.
var Columns = &Class{Noun: "column", All: catalog.Select | catalog.Insert | catalog.Update | catalog.References}

// Column returns a column of r as an object. Errors name the relation, as PostgreSQL's do.
func Column(r *catalog.Relation, c *catalog.Column) Object {
	whole := Relation(r)
	o := whole
	o.Class, o.ACL = Columns, c.ACL
	o.column, o.whole = c, &whole
	return o
}

// MayAnyColumn reports whether the subject holds any of some privileges on a
// relation, or on one of its columns.
func (s Subject) MayAnyColumn(anyOf catalog.Privileges, r *catalog.Relation) bool {
	if now, changed := s.catalog.Latest(r.OID); changed && now.Relation != nil {
		r = now.Relation
	}
	return s.May(anyOf, Relation(r)) ||
		slices.ContainsFunc(r.Columns, func(c catalog.Column) bool { return c.ACL != nil && s.May(anyOf, Column(r, &c)) })
}

// ChangeColumns replaces the ACL of each column of r that has one. r is a copy.
func ChangeColumns(r *catalog.Relation, change func(Object) catalog.ACL) {
	for i := range r.Columns {
		if c := &r.Columns[i]; c.ACL != nil {
			SetColumn(c, change(Column(r, c)))
		}
	}
}

// SetColumn gives a column an ACL, of which the empty one is none.
func SetColumn(c *catalog.Column, acl catalog.ACL) {
	c.ACL = acl
	if len(acl) == 0 {
		c.ACL = nil
	}
}
