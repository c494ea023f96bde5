package execution

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/dfd-sql/dfd/distributed/internal/adaptive"
	"github.com/dfd-sql/dfd/distributed/internal/exchange"
	"github.com/dfd-sql/dfd/distributed/internal/stage"
	"github.com/dfd-sql/dfd/internal/budget"
	"github.com/dfd-sql/dfd/internal/eval"
	"github.com/dfd-sql/dfd/internal/exec/keyfilter"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
)

// parallelReads is how many kept files a task reads at once.
const parallelReads = 8

// keptStage is one stage of a keptQuery, and what its tasks have made.
type keptStage struct {
	stage.Stage
	query  *keptQuery
	number int
	ctx    context.Context
	stop   context.CancelCauseFunc
	// start runs the stage, after those that it reads, unless it has been started.
	start func()

	// committed gets each task's output as it ends.
	committed mailbox[exchange.Kept]
	// ended is closed once outputs and failure are final. If the failure is not one
	// of the stage's data, the whole query has failed or no longer reads the stage.
	ended   chan struct{}
	outputs map[int]exchange.Kept // by task
	failure error
	// filters has what the committed tasks have summarised.
	filters map[int32]*keyfilter.Filter
}

func (q *keptQuery) newStage(number int) *keptStage {
	s := &keptStage{
		Stage: q.Plan[number], query: q, number: number, ended: make(chan struct{}),
		outputs: map[int]exchange.Kept{}, filters: map[int32]*keyfilter.Filter{},
	}
	s.ctx, s.stop = context.WithCancelCause(q.ctx)
	s.start = sync.OnceFunc(func() {
		q.goroutines.Go(func() {
			defer close(s.ended)
			s.failure = s.run()
			if s.failure != nil && !eval.IsDataError(s.failure) && s.ctx.Err() == nil {
				q.fail(s.failure)
			}
		})
	})
	return s
}

func (s *keptStage) run() (err error) {
	defer pipe.Recover(&err)
	q := s.query
	// Build sides come first, so that their filters are there for the scans that follow.
	for _, input := range s.Inputs() {
		from := q.stages[input.Stage]
		from.start()
		if err := await(s.ctx, from.ended); err != nil {
			return err
		}
		if s.ctx.Err() != nil {
			return context.Cause(s.ctx)
		}
	}
	if err := s.schedule(); err != nil {
		return err
	}
	for id, filter := range s.filters {
		q.filters.Publish(id, filter)
	}
	q.goroutines.Go(func() { q.remove(s.isOnlyReaderOf) })
	return nil
}

func (s *keptStage) isOnlyReaderOf(stage int) bool {
	return slices.ContainsFunc(s.Inputs(), func(n *plan.Receive) bool {
		return n.Stage == stage && n.Kind != plan.Reuse
	})
}

// commit makes an attempt's output the task's.
func (s *keptStage) commit(task int, path string, result stored) error {
	const bytesPerFrame = 64
	var index, inline, onDisk int
	for _, frames := range result.Output.Partitions {
		for _, frame := range frames {
			index += bytesPerFrame
			inline += len(frame.Data)
			onDisk += frame.Length - len(frame.Data)
		}
	}
	q := s.query
	if err := q.memory.Reserve(int64(index + inline)); err != nil {
		return err
	}
	if err := budget.From(q.ctx).TakeDisk(int64(onDisk)); err != nil {
		return err
	}
	q.mu.Lock()
	q.inline += inline
	if result.Output.Path == "" {
		delete(q.files, path)
	} else {
		q.files[path] = keptFile{stage: s.number, size: int64(onDisk)}
	}
	q.mu.Unlock()

	for _, part := range result.Filters {
		s.filters[part.ID] = mergeInto(s.filters[part.ID], part.Filter.unpack())
	}
	s.outputs[task] = result.Output
	s.committed.put(result.Output)
	return nil
}

// nextCommitted is a pieceSource for the one reader of a gather. It is safe for concurrent use.
func (s *keptStage) nextCommitted(ctx context.Context) (exchange.Piece, error) {
	for ended := false; ; {
		output, arrival := s.committed.poll()
		switch {
		case arrival == nil:
			return exchange.Piece{Path: output.Path, Frames: output.Partitions[0]}, nil
		case ended && s.failure != nil:
			return exchange.Piece{}, s.failure
		case ended:
			return exchange.Piece{}, io.EOF
		}
		select {
		case <-arrival:
		case <-s.ended:
			ended = true
		case <-ctx.Done():
			return exchange.Piece{}, context.Cause(ctx)
		}
	}
}

// inputOf returns what a task reads through n, once the stage has ended. Of a
// shuffle, that is the given partitions or else those that the plan gives it.
func (s *keptStage) inputOf(n *plan.Receive, task int, partitions []int) keptInput {
	if s.failure != nil {
		return keptInput{Failure: pgerror.From(s.failure)}
	}
	if s.Output.Head() != transport.HeadRepartition {
		partitions = []int{0}
	} else if partitions == nil {
		for i := range s.Output.PerConsumer {
			partitions = append(partitions, task*s.Output.PerConsumer+i)
		}
	}
	var input keptInput
	count := 0
	for producer, output := range s.outputs {
		piece := exchange.Piece{Path: output.Path}
		for _, partition := range partitions {
			piece.Frames = append(piece.Frames, output.Partitions[partition]...)
		}
		if len(piece.Frames) == 0 || n.Kind == plan.Reuse && producer != task {
			continue
		}
		// Sorted rows are merged, which takes a stream for each producer.
		if count < parallelReads || n.Traits().Ordered {
			input.Streams = append(input.Streams, nil)
		}
		stream := &input.Streams[count%len(input.Streams)]
		*stream = append(*stream, piece)
		count++
	}
	return input
}

// addSizes adds the bytes of each partition to sizes, and returns the stage's rows.
func (s *keptStage) addSizes(sizes []float64) (rows int) {
	for _, output := range s.outputs {
		for partition, frames := range output.Partitions {
			for _, frame := range frames {
				sizes[partition%len(sizes)] += float64(frame.Length)
				rows += frame.Rows
			}
		}
	}
	return rows
}

// divide returns the partitions of each task of a stage that goes by buckets. It
// chooses the tasks by what the inputs have really made, and by the nodes that there are now.
func (s *keptStage) divide(nodes int) [][]int {
	q := s.query
	var sizes []float64
	broadcast, rows := []float64{0}, 0
	for _, input := range s.Inputs() {
		from := q.stages[input.Stage]
		if input.Kind != plan.Shuffle {
			from.addSizes(broadcast)
			continue
		}
		if sizes == nil {
			sizes = make([]float64, from.Output.Partitions)
		}
		rows += from.addSizes(sizes)
	}
	var bytes float64
	for _, size := range sizes {
		bytes += size
	}

	// Each task reads all that is broadcast, which must stay the smaller part of its work.
	perTask := max(float64(q.TaskBytes), 4*broadcast[0])
	tasks := nodes * (1 + int(bytes/perTask)/nodes)
	switch {
	case q.Tasks == adaptive.Never:
		tasks = s.Tasks
	case q.Tasks == adaptive.Always:
		tasks = len(sizes)
	case adaptive.IsCheap(s.Stage):
		tasks = min(tasks, 1+rows/adaptive.RowsPerTask)
	}
	tasks = min(tasks, len(sizes))
	if tasks != s.Tasks {
		q.Record.Note(s.number, fmt.Sprintf("ran as %s instead of %d, for %s on %s",
			adaptive.Counted(tasks, "task"), s.Tasks, adaptive.Counted(rows, "row"), adaptive.Counted(nodes, "node")))
	}
	partitions := make([][]int, tasks)
	for partition, task := range exchange.Assign(sizes, tasks) {
		partitions[task] = append(partitions[task], partition)
	}
	return partitions
}
