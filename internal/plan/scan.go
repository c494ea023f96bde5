package plan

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
	// Sample, if it is set, picks the rows that the filters see.
	Sample Sample
	// Conds are the filters that the planner pushed down, as in a Filter.
	Conds []Expr
	// Taken are the conditions that the table applies itself. They are only for show.
	Taken []Expr
	// KeyFilters name the joins that will say which values they can match.
	KeyFilters []KeyFilter
}

// Columns returns Cols.
func (n *Scan) Columns() []Column { return n.Cols }

func (n *Scan) describe(d *description) {
	d.defines(&n.Cols)
	d.expr(&n.Sample.Percentage)
	d.expr(&n.Sample.Seed)
	d.exprs(&n.Conds)
	describeKeyFilters(d, &n.KeyFilters)
	d.carries(n.Source)
}

// Traits says that a scan is stateless, because its feed gives each split to one task.
func (n *Scan) Traits() Traits {
	return Traits{Division: Stateless, Pure: true, Deterministic: true}
}

// Sample keeps each row of a table with some chance. Only the seed and the row's key (see
// [KeyedReader]) decide, so the same rows are picked however the table is split or filtered.
type Sample struct {
	// Percentage is a real, and Seed a double precision. They read no column of the
	// scan, hold no subquery and are not volatile.
	Percentage, Seed Expr
}

// IsSet reports whether there is a sample to take.
func (s Sample) IsSet() bool { return s.Percentage != nil }

// KeyedReader is a [Reader] that can tell its rows apart, even where their values are equal.
type KeyedReader interface {
	// AppendKeys appends a number for each row of the current run. Any scan of the
	// table gives the row that number, if its splits were requested with Keys.
	AppendKeys(keys []uint64) ([]uint64, error)
}

// KeyFilter is one end of a runtime filter. On a join it names the build key
// whose values are published, and on a scan the column that they apply to.
type KeyFilter struct {
	ID     int32
	Column Column
}

func describeKeyFilters(d *description, list *[]KeyFilter) {
	for i := range elements(d, list) {
		d.use(&(*list)[i].Column)
	}
}

// Values yields one row for each list of expressions.
type Values struct {
	Info
	Cols []Column
	Rows [][]Expr
}

// OneRow returns a node that yields a single row of no columns.
func OneRow() *Values { return &Values{Rows: [][]Expr{{}}} }

// Columns returns Cols.
func (n *Values) Columns() []Column { return n.Cols }

func (n *Values) describe(d *description) {
	d.defines(&n.Cols)
	for i := range elements(d, &n.Rows) {
		d.exprs(&n.Rows[i])
	}
}

// Traits implements [Node].
func (n *Values) Traits() Traits {
	return Traits{Division: Restrictable, Pure: true, Deterministic: true}
}
