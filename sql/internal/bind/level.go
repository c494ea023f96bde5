package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// clause is a place in a query, as error messages name it.
type clause string

const (
	inSelectList   clause = "the select list"
	inFrom         clause = "FROM clause of their own query level"
	inFromFunction clause = "functions in FROM"
	inJoin         clause = "JOIN conditions"
	inWhere        clause = "WHERE"
	inGroupBy      clause = "GROUP BY"
	inHaving       clause = "HAVING"
	inFilter       clause = "FILTER"
	inWindow       clause = "window definitions"
	inQualify      clause = "QUALIFY"
	inDistinctOn   clause = "DISTINCT ON"
	inOrderBy      clause = "ORDER BY"
	inLimit        clause = "LIMIT"
	inOffset       clause = "OFFSET"
	inValues       clause = "VALUES"
	inInsertedRow  clause = "the VALUES of INSERT"
	inUpdate       clause = "UPDATE"
	inMergeWhen    clause = "MERGE WHEN conditions"
	inReturning    clause = "RETURNING"
)

func (c clause) allowsWindows() bool {
	return c == inSelectList || c == inOrderBy || c == inDistinctOn || c == inQualify
}

func (c clause) allowsAggregates() bool { return c.allowsWindows() || c == inHaving || c == inWindow }

func (c clause) allowsSets() bool {
	return c.allowsWindows() && c != inQualify || c == inGroupBy || c == inWindow || c == inInsertedRow
}

// level is one query: what its expressions can see, and what they call for.
type level struct {
	parent *level
	depth  int
	clause clause
	// standalone marks an expression outside any query.
	standalone bool

	// visible is what names resolve to now, and declared is all that FROM has named.
	visible  []entry
	declared []*rangeVar
	// outputs is the select list while QUALIFY is bound, whose names come after those of FROM.
	outputs []target
	// reads counts the names that resolved here, to spot lateral references cheaply.
	reads int
	// ctes are the items of WITH that are in view. binding are those being bound,
	// outermost first, and boundCTEs those that are, each after those that it reads.
	ctes, binding, boundCTEs []*cte
	// locking holds its clauses such as FOR UPDATE, and locked the tables that they apply to.
	locking []*pg.Node
	locked  []lockedTable
	// readsRecursion says that FROM holds a recursive reference.
	readsRecursion bool

	aggregates []*aggregateCall
	// directArgs of ordered-set aggregates must be the same throughout a group.
	directArgs []plan.Expr
	groupings  []*groupingCall
	windowDefs []*pg.Node
	named      map[string]*window
	windows    []*window
	sets       []*setCall
	// setUses counts the calls of set-returning functions, and lastSet is where the last was.
	setUses int
	lastSet int32
}

func (b *binder) push() *level {
	b.level = &level{parent: b.level, clause: inFrom}
	if parent := b.level.parent; parent != nil {
		b.level.depth = parent.depth + 1
	}
	if b.root == nil {
		b.root = b.level
	}
	return b.level
}

func (b *binder) pop() { b.level = b.level.parent }

// exprIn binds an expression as part of the given clause.
func (b *binder) exprIn(place clause, node *pg.Node) plan.Expr {
	defer b.switchTo(place)()
	return b.expr(node)
}

// switchTo makes place the current clause, and returns what switches back.
func (b *binder) switchTo(place clause) func() {
	lv, before := b.level, b.level.clause
	lv.clause = place
	return func() { lv.clause = before }
}

// relation is a bound query or table.
type relation struct {
	node    plan.Node
	columns []column
}

// noRelation is the stand-in for a relation that failed to bind.
func noRelation() relation { return relation{node: plan.OneRow()} }

// column is a plan's column under the name that a query knows it by.
type column struct {
	plan.Column
	name      string
	anyCase   bool
	hidden    bool
	collation derivation
	// denied, if set, is why the statement may not read it.
	denied error
	// table and number are the OID and attnum of the column that it copies.
	table  uint32
	number int16
	// merged is set for a column of USING that no input has as it is. It stands
	// for that expression, and has no ID.
	merged plan.Expr
	// literal is set for an output that is an untyped literal, whose type the
	// query's reader is to decide. The plan's column is then only a filler.
	literal plan.Expr
	// source is the syntax of an output, for the positions of errors.
	source *pg.Node
}

func planColumns(columns []column) []plan.Column {
	return mapSlice(columns, func(c column) plan.Column { return c.Column })
}

func mapSlice[T, U any](list []T, f func(T) U) []U {
	mapped := make([]U, len(list))
	for i, element := range list {
		mapped[i] = f(element)
	}
	return mapped
}

// rangeVar is a named item of FROM.
type rangeVar struct {
	name string
	// schema is set for a table that has no alias.
	schema  string
	columns []column
	// relation is the OID of a table, which is also that of its rows' type.
	relation uint32
	// primaryKey determines the other columns, so grouping by it groups by them.
	primaryKey []plan.Column
	// scalar marks a function whose one column is also its whole row.
	scalar bool
	// padded is the innermost side of an outer join that can replace the row with NULLs.
	padded *joinSide
	// recursion is set if the item is a recursive query's reference to itself.
	recursion *cte
	// isRead says that an expression has read one of its columns.
	isRead bool
	// isParameters marks the parameters of a routine.
	isParameters bool
}

// entry is a rangeVar as seen from some place in a query.
type entry struct {
	*rangeVar
	// qualifiedOnly hides the columns from bare names, as a join does with its inputs'.
	qualifiedOnly bool
	// forbidden makes a reference an error, as for the left side of a RIGHT JOIN from its right.
	forbidden bool
}

// origin says where a column that an expression reads comes from.
type origin struct {
	level *level
	kind  originKind
	// from and column are set for a column of FROM, and at for a call's result.
	from   *rangeVar
	column *column
	at     int32
	// args are those of a set-returning function.
	args []plan.Expr
}

type originKind uint8

const (
	fromInput originKind = iota + 1
	fromAggregate
	fromWindow
	fromSet
)

// result returns a new column for the result of a call that lv computes.
func (b *binder) result(lv *level, kind originKind, name string, t types.Type, at int32) plan.Column {
	c := b.ids.Column(name, t)
	b.origins[c.ID] = origin{level: lv, kind: kind, at: at}
	return c
}

// find returns the first column of the given kind and level that exprs read,
// also in the arguments of set-returning functions.
func (b *binder) find(lv *level, kind originKind, exprs ...plan.Expr) (first origin, found bool) {
	for _, e := range exprs {
		plan.EachRef(e, func(c plan.Column) {
			if o := b.origins[c.ID]; !found && o.level == lv && o.kind == kind {
				first, found = o, true
			} else if !found {
				first, found = b.find(lv, kind, o.args...)
			}
		})
	}
	return first, found
}
