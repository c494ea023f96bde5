package plan

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

// Node is a relational operator.
//
// Rows have an order only above a Sort. Filter, Project, Limit and Unnest keep
// it, and an Aggregate sees the rows of each group in it.
type Node interface {
	// Columns returns the output. The caller must not change it.
	Columns() []Column
	Meta() *Info
}

// Info is what the planner's last pass notes on every node.
type Info struct {
	// ID is unique in the plan, and ties a node to its measurements.
	ID int32
	// Estimate is the number of rows expected.
	Estimate float64
}

// Meta returns i.
func (i *Info) Meta() *Info { return i }

// Scan reads a table.
type Scan struct {
	Info
	// Name is what EXPLAIN calls the table.
	Name string
	// Table stays on the node that made the plan. Workers get Source and splits.
	Table  Table
	Source Source
	// Cols are the columns read, and Fields their positions in Table.Fields.
	Cols   []Column
	Fields []int
	// Conds are the filters that the planner pushed down, as in a Filter.
	Conds []Expr
	// Taken are the conditions that a [Foreign] table applies itself. They are only for show.
	Taken []Expr
	// KeyFilters name the joins that will say which values they can match.
	KeyFilters []KeyFilter
}

// KeyFilter is one end of a runtime filter. On a join it names the build key
// whose values are published, and on a scan the column that they apply to.
type KeyFilter struct {
	ID     int32
	Column Column
}

// Values yields one row for each list of expressions.
type Values struct {
	Info
	Cols []Column
	Rows [][]Expr
}

// OneRow returns a node that yields a single row of no columns.
func OneRow() *Values { return &Values{Rows: [][]Expr{{}}} }

// Filter keeps the rows for which all of Conds are true. A condition that can
// fail runs only on the rows that passed those before it.
type Filter struct {
	Info
	Input Node
	Conds []Expr
}

// Project yields exactly its items.
type Project struct {
	Info
	Input Node
	Items []Item
}

// Item is an output of a Project. Its column is new, unless Expr just reads it.
type Item struct {
	Column
	Expr Expr
}

// Keep returns the items that pass columns through unchanged.
func Keep(columns ...Column) []Item {
	items := make([]Item, len(columns))
	for i, c := range columns {
		items[i] = Item{c, c.Ref()}
	}
	return items
}

// Kept reports whether the item passes a column through unchanged.
func (it Item) Kept() bool {
	ref, ok := it.Expr.(*Ref)
	return ok && ref.ID == it.ID
}

// JoinKind says which rows a join yields. A right join is a left join with its
// inputs swapped.
type JoinKind uint8

// The kinds of join. The last four come from subqueries and set operations.
const (
	InnerJoin JoinKind = iota
	LeftJoin
	FullJoin
	SemiJoin   // the left rows that have a match
	AntiJoin   // the left rows that have none
	SingleJoin // a left join in which a second match is an error
	MarkJoin   // every left row, with a column that says whether it has a match
)

func (k JoinKind) String() string {
	return [...]string{"inner", "left", "full", "semi", "anti", "single", "mark"}[k]
}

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
	// Lateral says that Right reads columns of Left. Where the planner cannot
	// remove that, Right runs once for each left row.
	Lateral bool
	// Guard, on a lateral join, picks the left rows that Right may run for. The
	// others have no match.
	Guard Expr

	// The planner sets the rest, moving equalities out of On.
	Keys []JoinKey
	// NullAware says that the one key of a mark join was its Test, so that a
	// NULL on either side makes the mark NULL rather than false. The answer
	// for a left row then depends on all of the right rows.
	NullAware bool
	// BuildLeft says that the left input goes into the hash table, not the right.
	BuildLeft  bool
	KeyFilters []KeyFilter
}

// JoinKey is a pair of columns that must be equal.
type JoinKey struct {
	Left, Right Column
	NullsEqual  bool
}

// Phase says which part of an aggregation a node does.
type Phase uint8

// The phases.
const (
	Complete Phase = iota
	Partial        // rows in, states out; a group may come out more than once
	Final          // states in, results out
)

// Aggregate yields a row for each distinct value of Keys, which it passes
// through. With no keys it yields exactly one row.
type Aggregate struct {
	Info
	Input Node
	Keys  []Column
	Calls []AggregateCall
	Phase Phase
}

// AggregateCall is one aggregate function, whose result is its Column.
type AggregateCall struct {
	Column
	Func *function.Func
	// Args are not in the input in the Final phase, where they only give types.
	Args     []Column
	Distinct bool
	// Filter, if its ID is not zero, is true for the rows that count.
	Filter  Column
	OrderBy []SortKey
	// State is the output of the Partial phase and the input of the Final one.
	State []Column
}

// SortKey is a column to order by.
type SortKey struct {
	Column
	Descending, NullsFirst bool
}

// Sort orders its input.
type Sort struct {
	Info
	Input Node
	Keys  []SortKey
	// Limit, if positive, says that only so many rows are wanted.
	Limit int64
}

// Limit skips Offset rows and yields at most Count. Both are bigints that read
// no input column and hold no subquery; nil or NULL means no bound.
type Limit struct {
	Info
	Input         Node
	Count, Offset Expr
}

// Union yields the rows of all its inputs, as UNION ALL does.
type Union struct {
	Info
	Inputs []Node
	Cols   []Column
	// From lists, for each input, the columns that become Cols.
	From [][]Column
}

// Unnest runs set-returning functions side by side for each input row, and
// yields that row with each row of theirs. The shorter sets are padded with NULLs.
type Unnest struct {
	Info
	Input Node
	Calls []SetCall
	// Ordinality, if its ID is not zero, numbers each input row's rows from 1.
	Ordinality Column
}

// SetCall is a call of a set-returning function.
type SetCall struct {
	Func *function.Func
	Args []Column
	// Result is the resolved result type, and Cols has a column for each value
	// that the function writes in a row.
	Result types.Type
	Cols   []Column
}

// With yields the rows of Body, in which each Shared node with the same Key
// reads the rows of Def. Def runs at most once, when it is first read.
type With struct {
	Info
	Key       int32
	Name      string
	Def, Body Node
	// Materialize forbids the planner to put a copy of Def in a reader's place.
	Materialize bool
}

// Shared reads the rows of an enclosing With or Recursive.
type Shared struct {
	Info
	Key  int32
	Name string
	// Cols are new columns for From, which are outputs of the With's Def or of
	// the Recursive itself.
	Cols, From []Column
}

// Recursive yields the rows of Seed, and then those of Step over and over
// until it yields none. Within Step, a Shared node with the same Key reads the
// rows of the round before.
type Recursive struct {
	Info
	Key        int32
	Name       string
	Seed, Step Node
	Cols       []Column
	// SeedFrom and StepFrom are the columns that become Cols.
	SeedFrom, StepFrom []Column
	// Distinct drops rows that were yielded before, as UNION does.
	Distinct bool
}

// Write stores the columns From of its input, on whichever nodes hold the rows,
// and yields the receipts of its writers.
type Write struct {
	Info
	Input  Node
	From   []Column
	Target Target
	Cols   []Column
}

// Columns returns Cols.
func (n *Scan) Columns() []Column { return n.Cols }

// Columns returns Cols.
func (n *Values) Columns() []Column { return n.Cols }

// Columns returns Cols.
func (n *Union) Columns() []Column { return n.Cols }

// Columns returns Cols.
func (n *Shared) Columns() []Column { return n.Cols }

// Columns returns Cols.
func (n *Recursive) Columns() []Column { return n.Cols }

// Columns returns Cols.
func (n *Write) Columns() []Column { return n.Cols }

// Columns returns those of the input.
func (n *Filter) Columns() []Column { return n.Input.Columns() }

// Columns returns those of the input.
func (n *Sort) Columns() []Column { return n.Input.Columns() }

// Columns returns those of the input.
func (n *Limit) Columns() []Column { return n.Input.Columns() }

// Columns returns those of the body.
func (n *With) Columns() []Column { return n.Body.Columns() }

// Columns returns the items' columns.
func (n *Project) Columns() []Column {
	columns := make([]Column, len(n.Items))
	for i, item := range n.Items {
		columns[i] = item.Column
	}
	return columns
}

// Columns returns the left input's, and then the right input's or the mark.
func (n *Join) Columns() []Column { return appendColumns(nil, n) }

// appendColumns fills one slice for a whole tree of joins, which may be deep.
func appendColumns(columns []Column, n Node) []Column {
	join, ok := n.(*Join)
	if !ok {
		return append(columns, n.Columns()...)
	}
	switch columns = appendColumns(columns, join.Left); {
	case join.Kind == MarkJoin:
		return append(columns, join.Mark)
	case join.Kind.YieldsRight():
		return appendColumns(columns, join.Right)
	}
	return columns
}

// Columns returns the keys, and then each call's result or state.
func (n *Aggregate) Columns() []Column {
	columns := slices.Clip(n.Keys)
	for _, call := range n.Calls {
		if n.Phase == Partial {
			columns = append(columns, call.State...)
		} else {
			columns = append(columns, call.Column)
		}
	}
	return columns
}

// Columns returns the input's, the calls' and the ordinality.
func (n *Unnest) Columns() []Column {
	columns := slices.Clip(n.Input.Columns())
	for _, call := range n.Calls {
		columns = append(columns, call.Cols...)
	}
	if n.Ordinality.ID != 0 {
		columns = append(columns, n.Ordinality)
	}
	return columns
}
