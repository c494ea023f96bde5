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
	d.exprs(&n.Conds)
	describeKeyFilters(d, &n.KeyFilters)
	d.carries(n.Source)
}

// Traits says that a scan is stateless, because its feed gives each split to one task.
func (n *Scan) Traits() Traits {
	return Traits{Division: Stateless, Pure: true, Deterministic: true}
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
