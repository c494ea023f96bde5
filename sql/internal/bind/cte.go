package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/pgerror"
)

// cte is an item of WITH.
type cte struct {
	syntax *pg.CommonTableExpr
	owner  *level
	// recursive says that it is part of WITH RECURSIVE, and so may read itself.
	recursive bool
	state     cteState
	key       int32
	// def is its query. While that is being bound, it has the columns of the round before.
	def      relation
	uses     int
	selfUses int
	// barrier names what encloses the current place, if that rules out a recursive reference.
	barrier string
	// effect is set for a data-modifying statement, whose def then has only columns.
	effect *effect
}

type cteState uint8

const (
	cteUnbound cteState = iota
	cteBinding          // where it cannot read itself
	cteInSeed           // in the first term of a UNION
	cteInStep           // in the second
	cteBound
)

// with binds a WITH clause, if there is one, on the current level.
func (b *binder) with(clause *pg.WithClause) {
	lv := b.level
	var all []*cte
	names := map[string]bool{}
	for _, node := range clause.GetCtes() {
		syntax := node.GetCommonTableExpr()
		if names[syntax.Ctename] {
			b.fail(syntax.Location, pgerror.DuplicateAlias, "WITH query name \"%s\" specified more than once", syntax.Ctename)
		}
		names[syntax.Ctename] = true
		all = append(all, &cte{syntax: syntax, owner: lv, recursive: clause.Recursive})
	}
	for i, c := range all {
		if lv.ctes = all[:i]; c.recursive {
			lv.ctes = all
		}
		b.bindCTE(c)
	}
	lv.ctes = all
}

// bindCTE binds c unless that is done. Under RECURSIVE, a reader may ask for it early.
func (b *binder) bindCTE(c *cte) {
	if c.state != cteUnbound {
		return
	}
	reader := b.level
	b.level, c.state, c.key = c.owner, cteBinding, b.ids.Next()
	c.owner.binding = append(c.owner.binding, c)
	switch stmt := c.syntax.Ctequery.GetSelectStmt(); {
	case stmt == nil:
		c.def = b.modifyingCTE(c)
	case c.recursive:
		c.def = b.query(stmt, queryOptions{recursive: c})
	default:
		c.def = b.query(stmt, queryOptions{})
	}
	if (c.syntax.SearchClause != nil || c.syntax.CycleClause != nil) && c.selfUses == 0 {
		b.fail(c.syntax.Location, pgerror.SyntaxError, "WITH query is not recursive")
	}
	c.def.columns = b.nameColumns(c, c.def.columns)
	c.owner.binding = c.owner.binding[:len(c.owner.binding)-1]
	c.owner.boundCTEs = append(c.owner.boundCTEs, c)
	b.level, c.state = reader, cteBound
}

func (b *binder) nameColumns(c *cte, columns []column) []column {
	return b.rename(columns, c.syntax.Aliascolnames, "WITH query", c.syntax.Ctename, c.syntax.Location)
}

// modifyingCTE binds a statement that changes rows, and returns the columns of its RETURNING.
func (b *binder) modifyingCTE(c *cte) relation {
	if c.owner != b.root {
		b.fail(c.syntax.Location, pgerror.FeatureNotSupported, "WITH clause containing a data-modifying statement must be at the top level")
	}
	rel, part := b.write(c.syntax.Ctequery)
	if b.err != nil {
		return noRelation()
	}
	c.effect = b.addEffect(c.syntax.Ctename, rel.node)
	c.effect.part = part
	return relation{columns: rel.columns}
}

// underCTEs puts body under the level's WITH queries that are read.
func (lv *level) underCTEs(body plan.Node) plan.Node {
	for _, c := range slices.Backward(lv.boundCTEs) {
		if c.uses > 0 {
			body = &plan.With{
				Key: c.key, Name: c.syntax.Ctename, Def: c.def.node, Body: body,
				Materialize: c.syntax.Ctematerialized == pg.CTEMaterialize_CTEMaterializeAlways,
			}
		}
	}
	return body
}

func (b *binder) findCTE(name *pg.RangeVar) *cte {
	for lv := b.level; lv != nil && name.Schemaname == ""; lv = lv.parent {
		for _, c := range lv.ctes {
			if c.syntax.Ctename == name.Relname {
				return c
			}
		}
	}
	return nil
}

func (b *binder) readCTE(c *cte, at int32) relation {
	b.bindCTE(c)
	name := c.syntax.Ctename
	switch {
	case c.effect != nil && len(c.def.columns) == 0:
		b.fail(at, pgerror.FeatureNotSupported, "WITH query \"%s\" does not have a RETURNING clause", name)
		return noRelation()
	case c.effect != nil:
		return c.effect.relation(b.ids, c.def.columns)
	case c.state == cteBound:
		c.uses++
	default:
		b.checkRecursiveReference(c, at)
	}
	shared := &plan.Shared{Key: c.key, Name: name, From: planColumns(c.def.columns)}
	shared.Cols = b.renumber(shared.From)
	columns := slices.Clone(c.def.columns)
	for i := range columns {
		columns[i].Column = shared.Cols[i]
	}
	return relation{shared, columns}
}
