package plan

// JoinKind says which rows a join yields. A right join is a left join with its
// inputs swapped.
type JoinKind uint8

// The kinds of join. The last four come from subqueries and set operations.
const (
	InnerJoin JoinKind = iota
	LeftJoin
	AsOfJoin     // each left row that has a match, with the nearest one
	LeftAsOfJoin // the same, and the other left rows too
	FullJoin
	SemiJoin   // the left rows that have a match
	AntiJoin   // the left rows that have none
	SingleJoin // a left join in which a second match is an error
	MarkJoin   // every left row, with a column that says whether it has a match
)

func (k JoinKind) String() string {
	return [...]string{"inner", "left", "as of", "left as of", "full", "semi", "anti", "single", "mark"}[k]
}

// IsAsOf reports whether a left row is paired only with the nearest of its matches.
func (k JoinKind) IsAsOf() bool { return k == AsOfJoin || k == LeftAsOfJoin }

// YieldsRight reports whether the right input's columns are in the output.
func (k JoinKind) YieldsRight() bool { return k <= FullJoin || k == SingleJoin }

// Join pairs the rows of two inputs that have equal Keys and satisfy On.
type Join struct {
	Info
	Kind        JoinKind
	Left, Right Node
	On          []Expr
	// Mark is the output of a mark join: the OR of Test over the matches, or
	// whether there is one if Test is nil.
	Mark Column
	Test Expr
	// AsOf is one more condition, of an as-of join, and says which match is the nearest.
	AsOf Inequality
	// Lateral says that Right reads columns of Left. Where the planner cannot
	// remove that, Right runs once for each left row.
	Lateral bool
	// Guard, on a lateral join, picks the left rows that Right may run for. The
	// others have no match.
	Guard Expr
	// Owner, if its ID is not zero, says that a lateral join is batched: Right reads the left side
	// only through [OuterRows], runs for many rows at once, and has their numbers in this column.
	Owner Column

	// The planner sets the rest, moving equalities out of On.
	Keys []JoinKey
	// NullAware says that the one key of a mark join was its Test, so that a
	// NULL on either side makes the mark NULL rather than false. The answer
	// for a left row then depends on all of the right rows.
	NullAware bool
	// BuildLeft says that the left input goes into the hash table, not the right.
	BuildLeft  bool
	KeyFilters []KeyFilter
	// Searches, if there are any, are quicker ways to the pairs that satisfy On and do not make
	// Test false. Each such pair is found by some search, and by only one if the join yields pairs.
	Searches []Search
}

// Search is the pairs of a join that have equal keys and satisfy Conds.
type Search struct {
	Conds []Expr
	// Terms are the positions in Conds of what an index can answer: conditions on one side, and
	// comparisons of one side with the other. Those are equalities, and at most two inequalities.
	Terms []int
	// Unknown says that Test is true for none of the pairs. Such searches come last.
	Unknown bool
}

// Inequality compares a value of the left row with one of the right row. Op is
// Lt, Le, Gt or Ge. The planner makes both sides columns.
type Inequality struct {
	Op          CompareOp
	Left, Right Expr
}

// JoinKey is a pair of columns that must be equal.
type JoinKey struct {
	Left, Right Column
	NullsEqual  bool
}

// IsBatched reports whether the join has an Owner.
func (n *Join) IsBatched() bool { return n.Owner.ID != 0 }

// Columns returns the left input's, and then the right input's or the mark.
func (n *Join) Columns() []Column { return appendColumns(nil, n) }

// appendColumns fills one slice for a whole tree of joins, which may be deep.
func appendColumns(columns []Column, n Node) []Column {
	join, ok := n.(*Join)
	if !ok {
		return append(columns, n.Columns()...)
	}
	columns = appendColumns(columns, join.Left)
	switch {
	case join.Kind == MarkJoin:
		return append(columns, join.Mark)
	case join.Kind.YieldsRight():
		return appendColumns(columns, join.Right)
	}
	return columns
}

func (n *Join) describe(d *description) {
	d.input(&n.Left)
	d.input(&n.Right)
	d.exprs(&n.On)
	d.expr(&n.Test)
	d.expr(&n.AsOf.Left)
	d.expr(&n.AsOf.Right)
	d.expr(&n.Guard)
	d.use(&n.Owner)
	for i := range elements(d, &n.Keys) {
		d.use(&n.Keys[i].Left)
		d.use(&n.Keys[i].Right)
	}
	describeKeyFilters(d, &n.KeyFilters)
	for i := range elements(d, &n.Searches) {
		d.exprs(&n.Searches[i].Conds)
	}
	if n.Kind == MarkJoin {
		d.define(&n.Mark)
	} else {
		d.mention(&n.Mark)
	}
}

// Traits implements [Node].
func (n *Join) Traits() Traits {
	// An as-of join may take any of the matches that are equally near.
	traits := Traits{Scoped: n.Lateral, Pure: true, Deterministic: !n.Kind.IsAsOf()}
	if !n.Lateral || n.IsBatched() {
		traits.Division = Stateless
	}
	// The joins that stand for subqueries must not disturb the query around them.
	if n.Kind > FullJoin {
		traits.OrderFrom = n.Left
	}
	return traits
}
