// Package bind resolves the names and types in a parse tree by PostgreSQL's
// rules, and lowers it to a plan.
//
// It works in one pass, straight from the parser's tree. Each SELECT is a
// [level], which holds the names in view. An aggregate, window function or
// set-returning function is noted on its level and stands in its expression as
// a new column, so that once all clauses are bound, the nodes that compute
// those columns can be stacked in SQL's order. The plan is the plain reading of
// the query: making it fast is the planner's job.
//
// The first error is kept in the binder, and the method that met it returns a
// harmless stand-in. Callers therefore check for failure only where they would
// otherwise rely on the shape of a result.
package bind

import (
	"cmp"
	"context"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	// maxDepth bounds the nesting of expressions and queries, through views too.
	maxDepth = 10000
	// maxGrowth bounds what a statement may grow by beyond its text. Views,
	// stars and nested rows can each double it at every level.
	maxGrowth = 1 << 21
	// maxColumns is PostgreSQL's limit on a select list and on a row.
	maxColumns = 1664
	maxParams  = 1<<16 - 1
)

// binder holds the state of one statement.
type binder struct {
	ctx     context.Context
	env     *function.Env
	catalog Catalog
	// suggestions is [Scope.Readable].
	suggestions func(context.Context) []RelationName
	// isDatabase is [Scope.IsDatabase].
	isDatabase func(string) bool
	ids        *plan.IDs
	err        error

	level *level
	// depth is the current nesting, and steps counts all that was entered.
	depth, steps int
	growth       int

	prepared bool
	params   []types.Type
	// untyped holds the uses of parameters that had no type when they were met.
	untyped []*plan.Param

	// sources gives the syntax of an expression, for the positions of errors.
	sources map[plan.Expr]*pg.Node
	// origins describes each column that an expression has read.
	origins       map[plan.ColumnID]origin
	subqueryNames map[*pg.SubLink]string
	// parts has the columns that hold parts of nested ones as JSON or as text.
	parts map[plan.ColumnID]plan.Part

	// derivations has the collations of expressions, as far as they are known.
	derivations map[plan.Expr]derivation
	// hasCollate says that a COLLATE clause was met. asciiOnly is set within [Builder.InASCII].
	hasCollate, asciiOnly bool

	// domains has the constraints of those that values have been converted to.
	domains map[types.Type]*domainTest
	// literals has the untyped literal that each of some fields of row constructors was.
	literals map[plan.Expr]plan.Expr
	// onLiteral is [Scope.OnLiteral], and firstRead is [Scope.FirstRead].
	onLiteral func(*pg.A_Const, types.Type)
	firstRead map[int32]types.Type

	relations []*Relation
	// usesShapes is [Query.UsesShapes].
	usesShapes bool
	// groupedByKey is [Query.GroupedByKey].
	groupedByKey []uint32
	// excluded is [Query.Excluded].
	excluded []plan.Column
	// root is the outermost level. writes are the statement's, and effects those of them that are not its body.
	root    *level
	writes  []*Write
	effects []*effect
	// upserts are the parts of the statement that have ON CONFLICT, bound or not.
	upserts []*pg.InsertStmt
	// views are those being expanded, outermost first.
	views []*Relation
	// stepping holds the recursive queries whose second terms are being bound.
	stepping []*cte
	// mergeAction is the result of merge_action(), where it is allowed.
	mergeAction plan.Expr

	caller
	// signatures and routineOf map routines to functions that describe them, and back.
	signatures map[signature]*function.Func
	routineOf  map[*function.Func]*Routine
	// isStatement says that writes become part of the result.
	isStatement bool
	// scans counts the tables that were read, and isTransient is [Query.Transient].
	scans       int
	isTransient bool
	// policies are the conditions being bound, outermost first.
	policies []appliedPolicy
	// judged has the row of a policy that is being made, and judgedRefs are the references to it.
	judged     *level
	judgedRefs []*pg.ColumnRef
}

func newBinder(ctx context.Context, scope Scope, ids *plan.IDs) *binder {
	return &binder{
		ctx: ctx, env: scope.Env, catalog: scope.Catalog, suggestions: scope.Readable, isDatabase: scope.IsDatabase, ids: ids,
		prepared: scope.Prepared, params: slices.Clone(scope.Params),
		sources: map[plan.Expr]*pg.Node{}, origins: map[plan.ColumnID]origin{}, subqueryNames: map[*pg.SubLink]string{},
		derivations: map[plan.Expr]derivation{}, onLiteral: scope.OnLiteral, firstRead: scope.FirstRead,
		caller: caller{Calls: scope.Calls, routines: scope.Routines, stored: scope.Stored},
	}
}

// Statement binds a query or a data-modifying statement.
func Statement(ctx context.Context, node *pg.Node, scope Scope) (*Query, error) {
	b := newBinder(ctx, scope, &plan.IDs{})
	b.soleCall = soleCallOf(node)
	rel := b.statement(node)
	if b.settleParams(); b.err != nil {
		return nil, b.err
	}
	return b.finishQuery(rel), nil
}

func (b *binder) statement(node *pg.Node) (rel relation) {
	b.upserts, b.isStatement = upsertsIn(node), true
	if stmt := node.GetSelectStmt(); stmt != nil {
		rel = b.query(stmt, queryOptions{})
	} else {
		rel, _ = b.write(node)
	}
	if b.err == nil {
		b.checkJoined(rel.node)
	}
	return rel
}

func (b *binder) finishQuery(rel relation) *Query {
	return &Query{
		Plan: plan.Query{Root: rel.node, IDs: *b.ids}, Fields: fieldsOf(rel.columns),
		Params: b.params, Relations: b.relations, Excluded: b.excluded, Writes: b.writes, UsesShapes: b.usesShapes,
		GroupedByKey: b.groupedByKey, Transient: b.isTransient,
	}
}

// Expr binds an expression that stands outside any query.
func Expr(ctx context.Context, req ExprRequest, scope Scope) (plan.Expr, error) {
	b := newBinder(ctx, scope, cmp.Or(req.IDs, &plan.IDs{}))
	b.onLiteral, b.firstRead = req.OnLiteral, nil // The expression may be from another text.
	table := &rangeVar{name: req.Table}
	for _, c := range req.Columns {
		table.columns = append(table.columns, column{Column: c, name: c.Name, collation: declaredAs(req.Collations[c.Name])})
	}
	e := b.standalone(req.Expr, clause(req.Clause), table)
	if req.Type.Is(types.KindUnknown) {
		e = b.typed(e)
	} else {
		e = b.assign(e, req.Type, req.Target)
	}
	if b.settleParams(); b.err != nil {
		return nil, b.err
	}
	return e, nil
}

// standalone binds an expression that sees only the columns of table.
func (b *binder) standalone(node *pg.Node, place clause, table *rangeVar) plan.Expr {
	outer := b.level
	b.level = &level{clause: place, standalone: true, visible: []entry{{rangeVar: table}}}
	defer func() { b.level = outer }()
	return b.expr(node)
}

func fieldsOf(columns []column) []Field {
	fields := make([]Field, len(columns))
	for i, c := range columns {
		fields[i] = Field{Name: c.name, Type: c.T, Table: c.table, Column: c.number}
		fields[i].Collation = c.collation.declaration(c.T)
	}
	return fields
}

// enter goes one step deeper into the tree, and reports whether to go on. If
// it does, the caller must call leave.
func (b *binder) enter() bool {
	if b.steps++; b.steps%4096 == 0 && b.ctx.Err() != nil {
		b.report(context.Cause(b.ctx), nowhere)
	}
	if b.depth >= maxDepth {
		b.fail(nowhere, pgerror.StatementTooComplex, "statement is nested too deeply: the limit is %d levels", maxDepth)
	}
	if b.err != nil {
		return false
	}
	b.depth++
	return true
}

func (b *binder) leave() { b.depth-- }

// grow counts parts of the plan that the text does not spell out, and reports whether to go on.
func (b *binder) grow(parts int) bool {
	if b.growth += parts; b.growth > maxGrowth {
		b.fail(nowhere, pgerror.StatementTooComplex, "statement has more than the limit of %d parts once its views, joins and rows are expanded", maxGrowth)
	}
	return b.err == nil
}
