package execution

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/dfd-sql/dfd/distributed/internal/exchange"
	"github.com/dfd-sql/dfd/internal/eval"
	"github.com/dfd-sql/dfd/internal/exec"
	"github.com/dfd-sql/dfd/internal/exec/keyfilter"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// keptTask is the one task of a share that reads and writes kept rows. It needs no other node but the coordinator.
type keptTask struct {
	Stage, Task int
	// Inputs are by the ID of their plan.Receive.
	Inputs map[int32]keptInput
	// Filters are those from other stages that its scans use.
	Filters   map[int32]packedFilter
	Summaries []summary
	// Path is where its rows go, unless they take at most Inline bytes.
	Path   string
	Inline int
}

// keptInput is what one task reads of a stage that has ended.
type keptInput struct {
	Streams [][]exchange.Piece
	// Failure is an error in that stage's data. It counts only if the task asks for the rows.
	Failure *pgerror.Error
}

// addKeptTask prepares the task of the assignment's Kept.
func (s *share) addKeptTask() error {
	key := taskKey{s.Kept.Stage, s.Kept.Task}
	root, err := s.Plan[key.stage].Restrict(key.task)
	if err == nil {
		s.tasks[key] = s.taskOf(key, root)
	}
	return err
}

// serveKept runs a worker's share of one task to its end.
func (s *share) serveKept(inbox <-chan []byte, send func(message) error) error {
	s.spawn(func() error { return s.serve(inbox) })
	result, err := s.keep()
	if err != nil {
		return err
	}
	return send(result)
}

// keep runs the share's task, and closes the share.
func (s *share) keep() (result stored, err error) {
	t := s.tasks[taskKey{s.Kept.Stage, s.Kept.Task}]
	err = t.run(func(task *pipe.Task, hooks exec.Hooks) error {
		filters := &keyfilter.LocalBoard{}
		for id, packed := range s.Kept.Filters {
			filters.Publish(id, packed.unpack())
		}
		hooks.Filters = filters
		hooks.Receive = func(n *plan.Receive) pipe.Operator {
			return pipe.OperatorFunc(func(out pipe.Sink) error { return t.readKept(task, n, s.Kept.Inputs[n.ID], out) })
		}
		rows := &summariser{task: task, wanted: s.Kept.Summaries, input: t.operator(task, hooks)}
		if result.Output, err = t.writeKept(task, rows); err != nil {
			return err
		}
		result.Filters, err = rows.filters(s.Plan[t.stage].Tasks)
		return err
	})
	if err != nil && s.ctx.Err() != nil {
		err = context.Cause(s.ctx)
	}
	if eval.IsDataError(err) {
		result.Failure, err = pgerror.From(err), nil
	}
	result.Report = s.close()
	return result, err
}

func (t *task) writeKept(task *pipe.Task, rows pipe.Operator) (exchange.Kept, error) {
	s := t.share
	config := t.outputConfig()
	config.Keeper = exchange.NewKeeper(t.ctx, s.host.Stores, s.Kept.Path, config.Partitions, s.Kept.Inline)
	defer config.Keeper.Close()
	output := exchange.NewOutput(config)
	defer output.Free(errOver)
	if err := t.write(task, rows, output); err != nil {
		return exchange.Kept{}, err
	}
	if t.ctx.Err() != nil {
		return exchange.Kept{}, context.Cause(t.ctx)
	}
	return config.Keeper.Commit()
}

func (t *task) readKept(task *pipe.Task, n *plan.Receive, input keptInput, out pipe.Sink) error {
	if input.Failure != nil {
		return input.Failure
	}
	var sources []pieceSource
	for _, pieces := range input.Streams {
		sources = append(sources, func(context.Context) (piece exchange.Piece, err error) {
			if len(pieces) == 0 {
				return piece, io.EOF
			}
			piece, pieces = pieces[0], pieces[1:]
			return piece, nil
		})
	}
	return t.readPieces(task, n, sources, out)
}

// pieceSource returns the next piece of a stream, or io.EOF.
type pieceSource func(context.Context) (exchange.Piece, error)

func (t *task) readPieces(task *pipe.Task, n *plan.Receive, sources []pieceSource, out pipe.Sink) error {
	if len(sources) == 0 {
		return nil
	}
	in := &exchange.Input{Task: task, Node: n}
	for _, next := range sources {
		in.Openers = append(in.Openers, func(ctx context.Context) (exchange.Stream, error) {
			return exchange.ReadKept(ctx, task.Stores, next), nil
		})
	}
	err := in.Run(out)
	t.meter.Load().Profile.Add(n.ID, exec.Metrics{BytesReceived: in.Bytes()})
	return err
}

// summariser is an operator that collects, in passing, the keys of runtime filters.
type summariser struct {
	task   *pipe.Task
	input  pipe.Operator
	wanted []summary

	keys  *pipe.Locals[collectedKeys]
	bytes atomic.Int64
	// gaveUp says that the keys are too many for a filter.
	gaveUp atomic.Bool
}

// collectedKeys is one thread's keys, with a column for each summary.
type collectedKeys struct {
	store  *vector.Store
	picked vector.Batch
}

// Run implements pipe.Operator.
func (s *summariser) Run(out pipe.Sink) error {
	const mostBytes = 128 << 20
	if len(s.wanted) == 0 {
		return s.input.Run(out)
	}
	var columns []int
	for _, wanted := range s.wanted {
		columns = append(columns, wanted.Column)
	}
	s.keys = pipe.NewLocals(s.task, func() (*collectedKeys, error) { return &collectedKeys{}, nil })
	return s.input.Run(s.keys.Sink(func(keys *collectedKeys, t *pipe.Thread, b *vector.Batch) error {
		if s.gaveUp.Load() {
			keys.free()
			return out(t, b)
		}
		added, err := keys.add(s.task, keys.picked.Pick(b, columns))
		if err != nil {
			return err
		}
		if total := int(s.bytes.Add(int64(added))); total > mostBytes || s.task.IsTight(2*total) {
			s.gaveUp.Store(true)
		}
		return out(t, b)
	}))
}

// add returns how many bytes the keys of b take.
func (k *collectedKeys) add(task *pipe.Task, b *vector.Batch) (int, error) {
	if k.store == nil {
		var columns []types.Type
		for _, v := range b.Columns {
			columns = append(columns, v.Type)
		}
		k.store = vector.NewStore(task.Memory, columns)
	}
	before := k.store.Size()
	err := k.store.Append(b)
	return k.store.Size() - before, err
}

func (k *collectedKeys) free() {
	if k.store != nil {
		k.store.Free()
		k.store = nil
	}
}

// filters returns this task's part of each filter, with room for those of so many tasks.
func (s *summariser) filters(tasks int) ([]keys, error) {
	var all []keys
	for column, wanted := range s.wanted {
		filter := keyfilter.Everything()
		if threads := s.keys.All(); !s.gaveUp.Load() {
			parts := make([]*keyfilter.Filter, len(threads))
			err := s.task.Each(len(threads), func(_ *pipe.Thread, i int) error {
				parts[i] = keyfilter.Build(threads[i].store.Columns[column], tasks*len(threads))
				return nil
			})
			if err != nil {
				return nil, err
			}
			filter = keyfilter.Merge(parts)
		}
		all = append(all, keys{ID: wanted.ID, Filter: pack(filter)})
	}
	return all, nil
}
