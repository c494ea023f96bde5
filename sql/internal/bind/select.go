package bind

import (
	"slices"
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// queryOptions is what the surroundings ask of a query.
type queryOptions struct {
	// keepLiterals leaves the types of untyped literals among the outputs to the caller.
	keepLiterals bool
	// recursive is set if the query defines this item of WITH RECURSIVE.
	recursive *cte
	// carries is set if the query is the second term of this one, and is to
	// output its columns of SEARCH and CYCLE last.
	carries *cte
}

// query binds a SELECT, VALUES or set operation. The node yields just the columns.
func (b *binder) query(stmt *pg.SelectStmt, opts queryOptions) relation {
	if !b.checkLists(stmt) || !b.enter() {
		return noRelation()
	}
	defer b.leave()
	if stmt.IntoClause != nil {
		b.fail(stmt.IntoClause.Rel.GetLocation(), pgerror.SyntaxError, "SELECT ... INTO is not allowed here")
	}
	lv := b.push()
	defer b.pop()
	b.with(stmt.WithClause)
	lv.locking = stmt.LockingClause
	var rel relation
	switch {
	case stmt.Op == pg.SetOperation_SETOP_UNION && opts.recursive != nil:
		rel = b.reorder(stmt, b.recursiveUnion(stmt, opts.recursive), "")
	case stmt.Op != pg.SetOperation_SETOP_NONE:
		rel = b.reorder(stmt, b.finish(b.setOperation(stmt)), "")
	case len(stmt.ValuesLists) > 0:
		rel = b.reorder(stmt, b.values(stmt.ValuesLists), "*VALUES*")
	default:
		rel = b.selectFrom(stmt, opts)
	}
	b.checkLockable(stmt)
	if b.err == nil && len(lv.locked) > 0 {
		rel = b.lockRows(rel)
	}
	if b.err != nil {
		return noRelation()
	}
	if lv == b.root {
		rel.node = b.withReceipts(rel.node, false)
	}
	rel.node = lv.underCTEs(rel.node)
	return rel
}

// selection is the clauses of one query, bound but not yet lowered.
type selection struct {
	targets []target
	having  plan.Expr
	qualify plan.Expr
	order   []sortKey
	// distinct says that rows are to differ in distinctOn or, if that is empty, in any target.
	distinct   bool
	distinctOn []plan.Expr
	limit      limit
}

// keys returns the expressions that rows are sorted or told apart by.
func (s *selection) keys() []plan.Expr {
	keys := append(sortExprs(s.order), s.distinctOn...)
	if s.distinct && len(s.distinctOn) == 0 {
		keys = append(keys, exprsOf(s.targets)...)
	}
	return keys
}

// selectFrom binds the clauses of a plain SELECT, in the order in which
// PostgreSQL does, so that both report the same error first.
func (b *binder) selectFrom(stmt *pg.SelectStmt, opts queryOptions) relation {
	windows, qualify := cutQualify(stmt.WindowClause)
	b.level.windowDefs = windows
	node := b.from(source{}, nil, stmt.FromClause)
	s := &selection{targets: b.targetList(inSelectList, stmt.TargetList)}
	if opts.carries != nil {
		s.targets = append(s.targets, b.carriedTargets(opts.carries)...)
	}
	where := b.where(stmt.WhereClause)
	if stmt.HavingClause != nil {
		s.having = b.condition("HAVING", b.exprIn(inHaving, stmt.HavingClause))
	}
	s.qualify = b.qualify(s, qualify)
	b.orderBy(s, stmt.SortClause)
	groupItems := b.expandGroupByAll(s, stmt.GroupClause)
	grouping := b.groupBy(s, groupItems, stmt.GroupDistinct)
	b.distinctClause(s, stmt.DistinctClause)
	s.limit = b.limitClause(stmt)
	b.namedWindows()
	b.checkLockable(stmt)
	s.targets = append(s.targets, b.lockTargets()...)

	columns := mapSlice(s.targets, b.output)
	for i := range s.targets {
		if t := &s.targets[i]; opts.keepLiterals && isUntyped(t.expr) {
			columns[i].literal, t.expr = t.expr, plan.Null(types.Text)
		} else {
			t.expr = b.typed(t.expr)
		}
	}
	if b.err != nil {
		return noRelation()
	}
	node = filter(node, where)
	if lv := b.level; len(groupItems) > 0 || s.having != nil || len(lv.aggregates)+len(lv.groupings) > 0 {
		node = b.aggregate(node, grouping, s)
		node = filter(node, s.having)
	}
	return b.lower(filter(b.computeWindows(node), s.qualify), s, columns)
}

// where binds a WHERE clause, or returns nil if there is none.
func (b *binder) where(node *pg.Node) plan.Expr {
	if node == nil {
		return nil
	}
	return b.condition("WHERE", b.exprIn(inWhere, node))
}

// reorder applies the ORDER BY and LIMIT of stmt to a set operation or, if it has a name, to VALUES.
func (b *binder) reorder(stmt *pg.SelectStmt, rel relation, name string) relation {
	if len(stmt.SortClause) == 0 && stmt.LimitCount == nil && stmt.LimitOffset == nil {
		return rel
	}
	table := &rangeVar{name: name, columns: rel.columns}
	b.level.visible = []entry{{rangeVar: table}}
	s := &selection{targets: b.readAll(b.level, table)}
	b.orderBy(s, stmt.SortClause)
	for _, key := range s.order {
		if name == "" && !slices.Contains(exprsOf(s.targets), key.expr) {
			b.report(pgerror.New(pgerror.FeatureNotSupported, "invalid UNION/INTERSECT/EXCEPT ORDER BY clause").
				WithHint("Order by the result's columns, or move the set operation into FROM."), b.locate(key.expr))
		}
	}
	if len(b.level.aggregates) > 0 {
		b.fail(b.origins[b.level.aggregates[0].result.ID].at, pgerror.GroupingError, "aggregate functions are not allowed in the ORDER BY of VALUES")
	}
	if name == "" {
		b.level.visible = nil
	}
	if s.limit = b.limitClause(stmt); b.err != nil {
		return noRelation()
	}
	return b.lower(b.computeWindows(rel.node), s, slices.Clone(rel.columns))
}

// lower stacks the select list, DISTINCT, ORDER BY and LIMIT on node, and fills in columns.
func (b *binder) lower(node plan.Node, s *selection, columns []column) relation {
	keys, outputs := s.keys(), exprsOf(s.targets)
	// Sets and volatile functions that no key needs run after the sort, so
	// that they see the rows in order.
	_, keyedBySet := b.find(b.level, fromSet, keys...)
	late := len(s.order) > 0 && !keyedBySet && !s.limit.withTies && (!s.distinct || len(s.distinctOn) > 0) &&
		(len(b.level.sets) > 0 || slices.ContainsFunc(outputs, plan.IsVolatile))
	if late {
		node = b.expandSets(node, keys)
	} else {
		node = b.expandSets(node, slices.Concat(keys, outputs))
	}
	p := b.project(node)
	for i, e := range outputs {
		if !late || slices.Contains(keys, e) {
			outputs[i] = p.named(s.targets[i].name, e).Ref()
		}
	}
	order, distinctOn := p.sortKeys(s.order), distinct(p.columns(s.distinctOn))
	if s.distinct && len(s.distinctOn) == 0 {
		sorted := mapSlice(order, func(k plan.SortKey) plan.Column { return k.Column })
		grouped := distinct(append(p.columns(exprsOf(s.targets)), sorted...))
		node = &plan.Aggregate{Input: p.node(), Keys: grouped}
	} else {
		node = p.node()
	}
	if len(distinctOn) > 0 {
		partition := plan.SetOf(distinctOn...)
		node = b.firstOfEach(node, distinctOn, slices.DeleteFunc(slices.Clone(order), func(k plan.SortKey) bool { return partition.Has(k.ID) }))
		if len(order) == 0 {
			order = mapSlice(distinctOn, func(c plan.Column) plan.SortKey { return plan.SortKey{Column: c} })
		}
	}
	finish := func(node plan.Node) plan.Node {
		p := b.project(b.expandSets(node, outputs))
		b.fill(p, columns, outputs)
		return p.node()
	}
	if late {
		node = b.sortAndLimit(node, order, s.limit, finish)
	} else {
		node = finish(b.sortAndLimit(node, order, s.limit, nil))
	}
	return relation{only(node, planColumns(columns)), columns}
}

// fill gives each of columns a plan's column of its own that holds its expression.
func (b *binder) fill(p *projection, columns []column, exprs []plan.Expr) {
	var taken plan.ColumnSet
	for i, e := range exprs {
		if ref, ok := e.(*plan.Ref); ok && p.has.Has(ref.ID) && !taken.Has(ref.ID) {
			taken.Add(ref.ID)
			columns[i].Column = ref.Column
		} else {
			columns[i].Column = p.fresh(columns[i].name, e)
		}
	}
}

// values binds the rows of VALUES.
func (b *binder) values(lists []*pg.Node) relation {
	defer b.switchTo(inValues)()
	node := &plan.Values{Rows: b.rows(lists, b.expandList)}
	if b.err != nil {
		return noRelation()
	}
	columns := make([]column, len(node.Rows[0]))
	for i := range columns {
		cells, t := b.unify("VALUES", mapSlice(node.Rows, func(row []plan.Expr) plan.Expr { return row[i] }))
		for j, cell := range cells {
			node.Rows[j][i] = cell
		}
		name := "column" + strconv.Itoa(i+1)
		columns[i] = column{Column: b.ids.Column(name, t), name: name, collation: b.deriveCommon(cells...)}
	}
	node.Cols = planColumns(columns)
	return relation{node, columns}
}

// rows binds each list of VALUES, and checks that they are equally long.
func (b *binder) rows(lists []*pg.Node, bind func([]*pg.Node) []plan.Expr) [][]plan.Expr {
	rows := make([][]plan.Expr, len(lists))
	for i, list := range lists {
		items := list.GetList().Items
		if rows[i] = bind(items); len(rows[i]) != len(rows[0]) {
			b.fail(startOf(items[0]), pgerror.SyntaxError, "VALUES lists must all be the same length")
		}
	}
	return rows
}
