package plan

// ExchangeKind says where an exchange sends each row.
type ExchangeKind uint8

// The kinds of exchange.
const (
	Gather    ExchangeKind = iota // to one task
	Shuffle                       // to the task that its keys hash to
	Broadcast                     // to every task
)

func (k ExchangeKind) String() string { return [...]string{"gather", "shuffle", "broadcast"}[k] }

// Receive yields the rows that the tasks of another stage send to this task.
type Receive struct {
	Info
	Kind  ExchangeKind
	Stage int
	Cols  []Column
	// Order, on a gather, says that each sender's rows are sorted, and are merged.
	Order []SortKey
}

// Columns returns Cols.
func (n *Receive) Columns() []Column { return n.Cols }
