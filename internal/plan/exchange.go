package plan

// ExchangeKind says where an exchange sends each row.
type ExchangeKind uint8

// The kinds of exchange.
const (
	Gather    ExchangeKind = iota // to one task
	Shuffle                       // to the task that its keys hash to; with no keys, to each in turn
	Broadcast                     // to every task
	Reuse                         // to each reader of a With, in the task of the same number
)

func (k ExchangeKind) String() string {
	return [...]string{"gather", "shuffle", "broadcast", "reuse"}[k]
}

// Receive yields the rows that the tasks of another stage send to this task.
type Receive struct {
	Info
	Kind  ExchangeKind
	Stage int
	Cols  []Column
	// Order, on a gather, says that each sender's rows are sorted, and are merged.
	Order []SortKey
	// Reader, under Reuse, numbers this node among the readers of the stage.
	// InOrder says that there is one sender, whose order must be kept.
	Reader  int
	InOrder bool
	// Streams are what one task reads. They are set when its stage is restricted to it.
	Streams []Stream
}

// Stream is one partition of the output of one task.
type Stream struct{ Task, Partition int }

// Columns returns Cols.
func (n *Receive) Columns() []Column { return n.Cols }

func (n *Receive) describe(d *description) {
	d.defines(&n.Cols)
	for i := range elements(d, &n.Order) {
		d.mention(&n.Order[i].Column)
	}
}

// Traits implements [Node].
func (n *Receive) Traits() Traits {
	return Traits{Ordered: len(n.Order) > 0 || n.InOrder, Division: Restrictable}
}
