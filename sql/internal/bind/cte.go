package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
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
	// noResult marks a data-modifying statement without RETURNING.
	noResult bool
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
		c.def = b.query(b.withSearchAndCycle(c, stmt), queryOptions{recursive: c})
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

// modifyingCTE binds a statement that runs before the rest, and returns the rows that it will supply.
func (b *binder) modifyingCTE(c *cte) relation {
	if c.owner.parent != nil || len(b.views) > 0 {
		b.fail(c.syntax.Location, pgerror.FeatureNotSupported, "WITH clause containing a data-modifying statement must be at the top level")
	}
	query := b.write(c.syntax.Ctequery)
	if b.err != nil {
		return noRelation()
	}
	query.Plan.Root = c.owner.underCTEs(query.Plan.Root)
	b.before, c.noResult = append(b.before, query), len(query.Fields) == 0
	columns := mapSlice(query.Fields, func(f Field) column { return column{Column: b.ids.Column(f.Name, f.Type), name: f.Name} })
	query.Write.returned = &plan.Values{Cols: planColumns(columns)}
	return relation{query.Write.returned, columns}
}

// underCTEs puts body under the level's WITH queries that are read.
func (lv *level) underCTEs(body plan.Node) plan.Node {
	for _, c := range slices.Backward(lv.boundCTEs) {
		if c.uses > 0 {
			body = &plan.With{
				Key: c.key, Name: c.syntax.Ctename, Def: c.def.node, Body: body,
				Materialize: c.syntax.Ctematerialized == pg.CTEMaterialize_CTEMaterializeAlways || c.syntax.Ctequery.GetSelectStmt() == nil,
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
	if c.state == cteBound {
		c.uses++
	} else {
		b.checkRecursiveReference(c, at)
	}
	if c.noResult {
		b.fail(at, pgerror.FeatureNotSupported, "WITH query \"%s\" does not have a RETURNING clause", name)
	}
	shared := &plan.Shared{Key: c.key, Name: name, From: planColumns(c.def.columns)}
	shared.Cols = b.renumber(shared.From)
	columns := slices.Clone(c.def.columns)
	for i := range columns {
		columns[i].Column = shared.Cols[i]
	}
	return relation{shared, columns}
}

func (b *binder) checkRecursiveReference(c *cte, at int32) {
	name := c.syntax.Ctename
	c.selfUses++
	b.level.readsRecursion = true
	switch {
	case c.owner.binding[len(c.owner.binding)-1] != c:
		b.fail(c.syntax.Location, pgerror.FeatureNotSupported, "mutual recursion between WITH items is not implemented")
	case c.syntax.Ctequery.GetSelectStmt() == nil:
		b.fail(c.syntax.Location, pgerror.InvalidRecursion, "recursive query \"%s\" must not contain data-modifying statements", name)
	case c.state == cteBinding:
		b.fail(c.syntax.Location, pgerror.InvalidRecursion, "recursive query \"%s\" does not have the form non-recursive-term UNION [ALL] recursive-term", name)
	case c.state == cteInSeed:
		b.fail(at, pgerror.InvalidRecursion, "recursive reference to query \"%s\" must not appear within its non-recursive term", name)
	case c.barrier != "":
		b.fail(at, pgerror.InvalidRecursion, "recursive reference to query \"%s\" must not appear within %s", name, c.barrier)
	case c.selfUses > 1:
		b.fail(at, pgerror.InvalidRecursion, "recursive reference to query \"%s\" must not appear more than once", name)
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
	// Nothing bounds the digits of a numeric that each round computes from the last.
	columns := mapSlice(seed.columns, func(from column) column {
		return column{Column: b.ids.Column(from.name, from.T.Dynamic()), name: from.name, source: from.source}
	})
	// The With around the result has the key that later readers use.
	outerKey := c.key
	c.state, c.key, c.def.columns = cteInStep, b.ids.Next(), b.nameColumns(c, columns)
	node := &plan.Recursive{Key: c.key, Name: c.syntax.Ctename, Cols: planColumns(columns), Distinct: !stmt.All}
	b.stepping = append(b.stepping, c)
	step := b.branchesOf(b.close(b.term(stmt.Rarg)))
	b.stepping = b.stepping[:len(b.stepping)-1]
	c.state, c.key = cteBinding, outerKey
	switch {
	case c.selfUses == 0:
		return b.finish(b.union(stmt, seed, step))
	case len(stmt.SortClause) > 0:
		b.fail(startOf(stmt.SortClause[0]), pgerror.FeatureNotSupported, "ORDER BY in a recursive query is not implemented")
	case stmt.LimitOffset != nil || stmt.LimitCount != nil:
		b.fail(startOf(cmp.Or(stmt.LimitOffset, stmt.LimitCount)), pgerror.FeatureNotSupported, "LIMIT or OFFSET in a recursive query is not implemented")
	}
	for i, overall := range b.matchColumns(stmt, seed, step) {
		if t := columns[i].T; !sameKind(t, overall.T) || t.Mod != overall.T.Mod {
			b.report(pgerror.New(pgerror.DatatypeMismatch, "recursive query \"%s\" column %d has type %s in non-recursive term but type %s overall",
				c.syntax.Ctename, i+1, types.FormatType(t), types.FormatType(overall.T)).
				WithHint("Cast the output of the non-recursive term to the correct type."), startOf(columns[i].source))
		}
	}
	if b.err != nil {
		return noRelation()
	}
	node.Seed, node.SeedFrom = b.convertBranch(seed.inputs[0], columns)
	node.Step, node.StepFrom = b.convertBranch(step.inputs[0], columns)
	return relation{node, columns}
}
