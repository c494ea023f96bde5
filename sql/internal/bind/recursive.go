package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func (b *binder) checkRecursiveReference(c *cte, at int32) {
	name := c.syntax.Ctename
	c.selfUses++
	b.level.readsRecursion = true
	switch stmt := c.syntax.Ctequery.GetSelectStmt(); {
	case c.owner.binding[len(c.owner.binding)-1] != c:
		b.fail(c.syntax.Location, pgerror.FeatureNotSupported, "mutual recursion between WITH items is not implemented")
	case stmt == nil:
		b.fail(c.syntax.Location, pgerror.InvalidRecursion, "recursive query \"%s\" must not contain data-modifying statements", name)
	case stmt.Op != pg.SetOperation_SETOP_UNION:
		b.fail(c.syntax.Location, pgerror.InvalidRecursion, "recursive query \"%s\" does not have the form non-recursive-term UNION [ALL] recursive-term", name)
	case c.state != cteInStep || c.barrier != "" || c.selfUses > 1:
		place := "more than once"
		switch {
		case c.state == cteInSeed:
			place = "within its non-recursive term"
		case c.state == cteBinding:
			place = "within a subquery"
		case c.barrier != "":
			place = "within " + c.barrier
		}
		b.fail(at, pgerror.InvalidRecursion, "recursive reference to query \"%s\" must not appear %s", name, place)
	}
}

// barRecursion rules out references to the recursive queries being bound, if
// barred is set, until the result is called. within names the reason.
func (b *binder) barRecursion(barred bool, within string) func() {
	var changed []*cte
	for _, c := range b.stepping {
		if barred && c.barrier == "" {
			c.barrier, changed = within, append(changed, c)
		}
	}
	return func() {
		for _, c := range changed {
			c.barrier = ""
		}
	}
}

// recursiveUnion binds the UNION that defines c, which may turn out not to read itself.
func (b *binder) recursiveUnion(stmt *pg.SelectStmt, c *cte) relation {
	c.state = cteInSeed
	seed := b.branchesOf(b.close(b.term(stmt.Larg)))
	// Nothing bounds the digits of a numeric that each round computes from the last,
	// nor the shape of a jsonb.
	columns := b.nameColumns(c, mapSlice(seed.columns, func(from column) column {
		own := b.ids.Column(from.name, from.T.Plain().Dynamic())
		return column{Column: own, name: from.name, source: from.source, collation: from.collation}
	}))
	own := len(columns)
	tracked := b.track(c, stmt, columns)
	if b.err != nil {
		return noRelation()
	}
	if tracked != nil {
		_, all := tracked.seed(plan.OneRow(), planColumns(columns))
		for _, added := range all[own:] {
			columns = append(columns, column{Column: added, name: added.Name, hidden: true})
		}
	}

	// The rounds have a key of their own, apart from that of the With around the result.
	node := &plan.Recursive{Key: b.ids.Next(), Name: c.syntax.Ctename, Cols: planColumns(columns), Distinct: !stmt.All}
	outerKey := c.key
	c.state, c.key, c.def.columns = cteInStep, node.Key, slices.Clone(columns)
	b.stepping = append(b.stepping, c)
	var rel relation
	if tracked != nil {
		rel = b.query(stmt.Rarg, queryOptions{keepLiterals: true, carries: c})
	} else {
		rel = b.close(b.term(stmt.Rarg))
	}
	b.stepping = b.stepping[:len(b.stepping)-1]
	c.state, c.key = cteBinding, outerKey
	step := b.branchesOf(rel)
	if c.selfUses == 0 || b.err != nil {
		return b.finish(b.union(stmt, seed, step))
	}
	step.columns = step.columns[:max(0, len(step.columns)-(len(columns)-own))]
	if b.checkRecursiveUnion(stmt, c, b.matchColumns(stmt, seed, step)); b.err != nil {
		return noRelation()
	}
	node.Seed, node.SeedFrom = b.convertBranch(seed.inputs[0], columns[:own])
	node.Step, node.StepFrom = b.convertBranch(step.inputs[0], columns)
	if tracked != nil {
		node.Seed, node.SeedFrom = tracked.seed(node.Seed, node.SeedFrom)
		node.Step, node.StepFrom = tracked.step(node.Step, node.StepFrom)
	}
	for i := range columns {
		columns[i].hidden = false
	}
	return relation{node, columns}
}

// checkRecursiveUnion checks the clauses of a recursive query, and that the
// types of both its terms together are those of the first.
func (b *binder) checkRecursiveUnion(stmt *pg.SelectStmt, c *cte, overall []column) {
	if len(stmt.SortClause) > 0 {
		b.fail(startOf(stmt.SortClause[0]), pgerror.FeatureNotSupported, "ORDER BY in a recursive query is not implemented")
	}
	if bound := cmp.Or(stmt.LimitOffset, stmt.LimitCount); bound != nil {
		b.fail(startOf(bound), pgerror.FeatureNotSupported, "LIMIT or OFFSET in a recursive query is not implemented")
	}
	for i, both := range overall {
		if first := c.def.columns[i]; !sameKind(first.T, both.T) || first.T.UserOID() != both.T.UserOID() ||
			first.T.Mod != both.T.Mod {
			b.report(pgerror.New(pgerror.DatatypeMismatch, "recursive query \"%s\" column %d has type %s in non-recursive term but type %s overall",
				c.syntax.Ctename, i+1, types.FormatType(first.T), types.FormatType(both.T)).
				WithHint("Cast the output of the non-recursive term to the correct type."), startOf(first.source))
		}
	}
}
