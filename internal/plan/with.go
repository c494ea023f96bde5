package plan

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

// Columns returns those of the body.
func (n *With) Columns() []Column { return n.Body.Columns() }

func (n *With) describe(d *description) {
	d.input(&n.Def)
	d.input(&n.Body)
}

// Traits implements [Node].
func (n *With) Traits() Traits {
	return Traits{OrderFrom: n.Body, Scoped: true, Division: Stateless, Pure: true, Deterministic: true}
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

// Columns returns Cols.
func (n *Shared) Columns() []Column { return n.Cols }

func (n *Shared) describe(d *description) {
	d.uses(&n.From)
	d.defines(&n.Cols)
}

// Traits implements [Node].
func (n *Shared) Traits() Traits {
	return Traits{Division: Stateless, Pure: true, Deterministic: true}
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

// Columns returns Cols.
func (n *Recursive) Columns() []Column { return n.Cols }

func (n *Recursive) describe(d *description) {
	d.input(&n.Seed)
	d.input(&n.Step)
	d.uses(&n.SeedFrom)
	d.uses(&n.StepFrom)
	d.defines(&n.Cols)
}

// Traits implements [Node].
func (n *Recursive) Traits() Traits {
	return Traits{Scoped: true, Pure: true, Deterministic: true}
}
