package execution

import (
	"context"
	"sync"

	"github.com/dfd-sql/dfd/distributed/internal/activity"
	"github.com/dfd-sql/dfd/distributed/internal/adaptive"
	"github.com/dfd-sql/dfd/distributed/internal/admission"
	"github.com/dfd-sql/dfd/distributed/internal/codec"
	"github.com/dfd-sql/dfd/distributed/internal/exchange"
	"github.com/dfd-sql/dfd/distributed/internal/stage"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
)

// assignment is what starts a share.
type assignment struct {
	// Query is the ID in dfd.queries.
	Query string
	Env   function.Env
	// Plan lacks the roots of stages that the node has no task of.
	Plan  stage.Plan
	Nodes []transport.Node
	// Placement gives the index in Nodes of each stage's tasks. Self and
	// Coordinator are such indexes too.
	Placement         [][]int
	Self, Coordinator int
	Claim             admission.Claim
	Filters           map[int32]filterRoute
	// Tentative marks the stages whose errors of data may never be raised.
	Tentative []bool
	Checks    []adaptive.Check
	// Kept, if not nil, is the share's one task, in place of those of Placement.
	Kept *keptTask
	// Traceparents name the span of each stage, if the query is traced.
	Traceparents []string
}

// message passes between a share and the coordinator.
type message interface{ isMessage() }

type (
	// wantSplits asks the coordinator for one grant, for a task with so many threads.
	wantSplits struct {
		Scan          int32
		Task, Threads int
		// Held is how many splits it has yet to begin.
		Held int
	}
	// grant gives a task some splits, and says whether they are its last.
	grant struct {
		Scan   int32
		Task   int
		Splits []plan.Split
		Last   bool
	}
	// recall asks a task for the splits that it has not begun, and returned is its answer.
	recall struct {
		Scan int32
		Task int
	}
	returned struct {
		Scan   int32
		Splits []plan.Split
	}
	// tally and suspectKeys go to the judge of the checks, and verdict comes from it.
	tally       struct{ adaptive.Tally }
	suspectKeys struct {
		Stage  int
		Sample adaptive.Sample
	}
	verdict struct{ adaptive.Verdict }
	// stored is the receipt of a keptTask: its output and its parts of runtime filters,
	// or else the error in its data.
	stored struct {
		Output  exchange.Kept
		Filters []keys
		Failure *pgerror.Error
		Report  report
	}
	// keys is a runtime filter: one task's part on its way to the coordinator,
	// and all of it on the way back.
	keys struct {
		ID     int32
		Filter packedFilter
	}
	// closed says that a task will not read some streams of a stage to their
	// ends. The coordinator passes it on to their producers.
	closed struct {
		Stage   int
		Streams []plan.Stream
	}
	// report says how far a share's tasks are. Its last message is one that has the usage too.
	report struct {
		Usage    activity.Usage
		Readings []activity.Reading
	}
)

func (wantSplits) isMessage()  {}
func (grant) isMessage()       {}
func (recall) isMessage()      {}
func (returned) isMessage()    {}
func (tally) isMessage()       {}
func (suspectKeys) isMessage() {}
func (verdict) isMessage()     {}
func (stored) isMessage()      {}
func (keys) isMessage()        {}
func (closed) isMessage()      {}
func (report) isMessage()      {}

// MessageTypes returns a value of each type that a host sends.
func MessageTypes() []any {
	return []any{
		assignment{}, wantSplits{}, grant{}, recall{}, returned{}, tally{}, suspectKeys{}, verdict{}, stored{},
		keys{}, relay{}, closed{}, report{},
	}
}

func decodeTo(receive func(message), coder *codec.Codec, data []byte) error {
	m, err := codec.Decode[message](coder, data)
	if err == nil {
		receive(m)
	}
	return err
}

// mailbox is a queue that never makes a sender wait. The protocol bounds it:
// messages answer requests, or are sent once for each task. The zero value is empty.
type mailbox[T any] struct {
	mu      sync.Mutex
	items   []T
	arrival chan struct{} // if not nil, closed at the next put
}

func (m *mailbox[T]) put(item T) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.items = append(m.items, item)
	if m.arrival != nil {
		close(m.arrival)
		m.arrival = nil
	}
}

// poll returns the oldest item or, if there is none, a channel to wait on.
func (m *mailbox[T]) poll() (item T, arrival <-chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.items) > 0 {
		item, m.items[0] = m.items[0], item
		m.items = m.items[1:]
		return item, nil
	}
	if m.arrival == nil {
		m.arrival = make(chan struct{})
	}
	return item, m.arrival
}

// takeAll returns the items that are there.
func (m *mailbox[T]) takeAll() (items []T) {
	m.mu.Lock()
	defer m.mu.Unlock()
	items, m.items = m.items, nil
	return items
}

// each hands items to f as they arrive, until f fails or ctx ends.
func (m *mailbox[T]) each(ctx context.Context, f func(T) error) (err error) {
	for err == nil {
		if item, arrival := m.poll(); arrival == nil {
			err = f(item)
		} else {
			err = await(ctx, arrival)
		}
	}
	return err
}

// await waits for event, or returns the cause of ctx.
func await(ctx context.Context, event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
