package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/pgerror"
)

// branches is a union that has not been built yet, so that a long chain of
// them makes one node. A single query is a union of one.
type branches struct {
	inputs []branch
	// columns name the result, and give its types.
	columns  []column
	distinct bool
}

// branch is an input of a union, with the expressions that give its outputs.
type branch struct {
	node   plan.Node
	values []plan.Expr
}

func (b *binder) branchesOf(rel relation) branches {
	return branches{inputs: []branch{{rel.node, mapSlice(rel.columns, b.valueOf)}}, columns: rel.columns}
}

func operationName(stmt *pg.SelectStmt) string { return strings.TrimPrefix(stmt.Op.String(), "SETOP_") }

// term binds one side of a set operation.
func (b *binder) term(stmt *pg.SelectStmt) branches {
	if stmt.Op == pg.SetOperation_SETOP_NONE || stmt.WithClause != nil ||
		len(stmt.SortClause)+len(stmt.LockingClause) > 0 || stmt.LimitCount != nil || stmt.LimitOffset != nil {
		return b.branchesOf(b.query(stmt, queryOptions{keepLiterals: true}))
	}
	if !b.enter() {
		return b.branchesOf(noRelation())
	}
	defer b.leave()
	return b.setOperation(stmt)
}

func (b *binder) setOperation(stmt *pg.SelectStmt) branches {
	name := operationName(stmt)
	isUnion, isExcept := stmt.Op == pg.SetOperation_SETOP_UNION, stmt.Op == pg.SetOperation_SETOP_EXCEPT
	restore := b.barRecursion(!isUnion && stmt.All, name)
	left := b.term(stmt.Larg)
	restore()
	restore = b.barRecursion(isExcept || !isUnion && stmt.All, name)
	right := b.term(stmt.Rarg)
	restore()
	return b.combine(stmt, left, right)
}

// combine applies the set operation of stmt to its two sides.
func (b *binder) combine(stmt *pg.SelectStmt, left, right branches) branches {
	if stmt.Op == pg.SetOperation_SETOP_UNION {
		return b.union(stmt, left, right)
	}
	left, right = b.branchesOf(b.close(left)), b.branchesOf(b.close(right))
	columns := b.matchColumns(stmt, left, right)
	if b.err != nil {
		return b.branchesOf(noRelation())
	}
	node, keys := b.convertBranch(left.inputs[0], columns)
	other, otherKeys := b.convertBranch(right.inputs[0], columns)
	for i := range columns {
		columns[i].Column = keys[i]
	}
	if stmt.All {
		// Numbering the copies of each row makes them distinct, and pairs them off.
		var number, otherNumber plan.Column
		node, number = b.rank(node, "row_number", slices.Clip(keys), nil)
		other, otherNumber = b.rank(other, "row_number", slices.Clip(otherKeys), nil)
		keys, otherKeys = append(keys, number), append(otherKeys, otherNumber)
	} else {
		node = b.deduplicate(node, keys)
	}
	join := &plan.Join{Kind: plan.SemiJoin, Left: node, Right: other}
	if stmt.Op == pg.SetOperation_SETOP_EXCEPT {
		join.Kind = plan.AntiJoin
	}
	for i, key := range keys {
		join.On = append(join.On, &plan.Compare{Op: plan.NotDistinct, Left: key.Ref(), Right: otherKeys[i].Ref()})
	}
	return b.branchesOf(relation{only(join, planColumns(columns)), columns})
}

func (b *binder) union(stmt *pg.SelectStmt, left, right branches) branches {
	columns := b.matchColumns(stmt, left, right)
	if b.err != nil {
		return b.branchesOf(noRelation())
	}
	result := branches{columns: columns, distinct: !stmt.All}
	for _, side := range []branches{left, right} {
		// A nested union must finish first if this one would keep its duplicates, or convert its values.
		converted := !slices.EqualFunc(side.columns, columns, func(a, b column) bool { return sameKind(a.T, b.T) })
		if len(side.inputs) > 1 && (side.distinct && stmt.All || converted) {
			side = b.branchesOf(b.finish(side))
		}
		if result.inputs == nil {
			result.inputs = side.inputs
		} else {
			result.inputs = append(result.inputs, side.inputs...)
		}
	}
	return result
}

// matchColumns returns the result's columns for a set operation, without IDs.
// It gives untyped literals on either side their types.
func (b *binder) matchColumns(stmt *pg.SelectStmt, left, right branches) []column {
	name := operationName(stmt)
	if len(left.columns) != len(right.columns) {
		at := nowhere
		if len(right.columns) > 0 {
			at = startOf(right.columns[0].source)
		}
		b.fail(at, pgerror.SyntaxError, "each %s query must have the same number of columns", name)
		return nil
	}
	columns := make([]column, len(left.columns))
	for i, c := range left.columns {
		values, t := b.unifyKinds(name, []plan.Expr{b.sample(left, i), b.sample(right, i)})
		for j, side := range []branches{left, right} {
			if len(side.inputs) == 1 {
				side.inputs[0].values[i] = values[j]
			}
		}
		if stmt.Op != pg.SetOperation_SETOP_UNION || !stmt.All {
			b.checkEquality(t, startOf(c.source))
		}
		columns[i] = column{Column: plan.Column{Name: c.name, T: t}, name: c.name, anyCase: c.anyCase, source: c.source}
		columns[i].collation = b.deriveCommon(values...).outside()
	}
	return columns
}

// sample returns an expression that stands for column i of u in choosing a type.
func (b *binder) sample(u branches, i int) plan.Expr {
	if len(u.inputs) == 1 {
		return u.inputs[0].values[i]
	}
	return b.valueOf(u.columns[i])
}

// convertBranch returns the outputs of in with the types of columns, each in a column of its own.
func (b *binder) convertBranch(in branch, columns []column) (plan.Node, []plan.Column) {
	converted := slices.Clone(columns)
	values := make([]plan.Expr, len(columns))
	for i, c := range columns {
		values[i] = b.relabel(b.fit(in.values[i], c.T), c.T)
	}
	p := b.project(in.node)
	b.fill(p, converted, values)
	return only(p.node(), planColumns(converted)), planColumns(converted)
}

// close is finish, but leaves the untyped literals of a single query as they are.
func (b *binder) close(u branches) relation {
	if len(u.inputs) == 1 {
		return relation{u.inputs[0].node, u.columns}
	}
	return b.finish(u)
}

// finish builds the union.
func (b *binder) finish(u branches) relation {
	if len(u.inputs) == 1 {
		return b.close(u)
	}
	union := &plan.Union{Cols: b.renumber(planColumns(u.columns))}
	columns := slices.Clone(u.columns)
	for i := range columns {
		columns[i].Column = union.Cols[i]
	}
	for _, in := range u.inputs {
		p := b.project(in.node)
		from := make([]plan.Column, len(columns))
		for i, c := range columns {
			from[i] = p.named(c.name, b.fit(in.values[i], c.T))
		}
		union.Inputs, union.From = append(union.Inputs, p.node()), append(union.From, from)
	}
	if u.distinct {
		return relation{b.deduplicate(union, union.Cols), columns}
	}
	return relation{union, columns}
}

// deduplicate yields each different row of keys once.
func (b *binder) deduplicate(node plan.Node, keys []plan.Column) plan.Node {
	if len(keys) == 0 {
		return &plan.Limit{Input: node, Count: plan.Int8(1)}
	}
	return &plan.Aggregate{Input: node, Keys: keys}
}
