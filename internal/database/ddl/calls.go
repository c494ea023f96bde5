package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/sql"
)

// This file is about the calls of SQL functions in what the catalog stores: see [catalog.PinSchema].

// callSite tells a call from the others in a statement, and is the same in a copy of its tree.
type callSite struct {
	location int32
	name     string
}

func siteOf(call *pg.FuncCall) callSite {
	return callSite{call.Location, call.Funcname[len(call.Funcname)-1].GetString_().GetSval()}
}

// scope returns one for SQL that has no parameters, and finds its relations in a catalog.
func (d *definer) scope(relations sql.Catalog) sql.Scope {
	own := d.req.Scope
	return sql.Scope{Env: own.Env, Catalog: relations, Routines: own.Routines, IsDatabase: own.IsDatabase}
}

// notingScope is like scope, for SQL that is only checked now, and then given to [definer.pinned].
func (d *definer) notingScope(relations sql.Catalog) sql.Scope {
	scope := d.scope(relations)
	scope.Calls = sql.Calls{Opaque: true, Note: func(call *pg.FuncCall, function uint32) {
		if d.calls == nil {
			d.calls = map[callSite]uint32{}
		}
		d.calls[siteOf(call)] = function
	}}
	return scope
}

// storedScope is like scope, for SQL from the catalog that is only checked again.
func (d *definer) storedScope(relations sql.Catalog, onLiteral func(*pg.A_Const, types.Type)) sql.Scope {
	scope := d.scope(relations)
	scope.Calls.Opaque, scope.Stored, scope.OnLiteral = true, true, onLiteral
	return scope
}

func pins(text string, oid uint32) bool { return slices.Contains(catalog.PinsIn(text), oid) }

func goesWith(r *catalog.Relation, needed uint32) bool {
	switch r.Kind {
	case catalog.KindDomain:
		return r.Columns[0].Type.UserOID() == needed || pins(r.Columns[0].Default, needed)
	case catalog.KindView: // The defaults of its columns may need what its query does not.
		isOfType := func(c catalog.Column) bool { return c.Type.UserOID() == needed }
		return slices.Contains((&catalog.Relation{View: r.View}).Dependencies(), needed) ||
			slices.ContainsFunc(r.Columns, isOfType)
	}
	return r.View != nil || r.Function != nil || r.Index != nil || r.OfType == needed
}

// detachParts takes from a relation that stays the policies, checks, defaults and columns that need another object.
func (d *drop) detachParts(oid uint32, needed uint32) error {
	if d.marked[oid] {
		return nil
	}
	table, before := d.catalog().Relation(oid).Clone(), len(d.cascaded)
	d.dropPolicies(table, func(p *catalog.Policy) bool { return slices.Contains(p.Dependencies(), needed) })
	table.Constraints = slices.DeleteFunc(table.Constraints, func(c catalog.Constraint) bool {
		if pins(c.Expr, needed) {
			d.cascaded = append(d.cascaded, "constraint "+c.Name+" on "+describe(table))
		}
		return pins(c.Expr, needed)
	})
	var columns []int16
	for i := range table.Columns {
		c := &table.Columns[i]
		inDefault := pins(c.Default, needed) || slices.Contains(c.Sequences(), needed)
		switch {
		case c.Type.UserOID() == needed || inDefault && c.Generated:
			columns = append(columns, c.Number)
			d.cascaded = append(d.cascaded, "column "+c.Name+" of "+describe(table))
		case inDefault:
			c.Default = ""
			d.cascaded = append(d.cascaded, "default value for column "+c.Name+" of "+describe(table))
		}
	}
	if len(d.cascaded) == before {
		return nil
	}
	err := d.reshape(table)
	for _, number := range columns {
		if err == nil && d.catalog().Relation(oid).Column(number) != nil {
			err = d.column(oid, number)
		}
	}
	return err
}

// withoutLostCalls takes from a restored table, which is a copy, what names functions or types that are gone.
func (d *definer) withoutLostCalls(table *catalog.Relation) {
	for i := range table.Columns {
		if c := &table.Columns[i]; d.isAnyGone(catalog.PinsIn(c.Default)) {
			c.Default, c.Generated = "", false
			d.warn("column \"%s\" of \"%s\" is restored without its expression, which needs what is gone", c.Name, table.Name)
		}
	}
	table.Constraints = slices.DeleteFunc(table.Constraints, func(c catalog.Constraint) bool {
		isLost := d.isAnyGone(catalog.PinsIn(c.Expr))
		if isLost {
			d.warn("\"%s\" is restored without constraint \"%s\", which needs what is gone", table.Name, c.Name)
		}
		return isLost
	})
}

func (d *definer) isAnyGone(oids []uint32) bool {
	return slices.ContainsFunc(oids, func(oid uint32) bool { return d.catalog().Revision(oid) == 0 })
}
