package exchange

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"go.uber.org/goleak"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/internal/vector/wire"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
	"github.com/dfd-sql/dfd/transport/inmem"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var columns = []plan.Column{{ID: 1, T: types.Int8}, {ID: 2, T: types.Text}}

func label(n int64) string { return fmt.Sprint("a row whose number is ", n) }

// rig is a node with one slot, so that a thread which waits while it holds one is found out.
type rig struct {
	*testing.T
	task *pipe.Task
	pool *memory.Pool
	stop context.CancelCauseFunc
	// remote says that streams go through a transport.
	remote bool
}

// eachWay runs test with local and with remote streams, in a bubble that turns a deadlock into a failure.
func eachWay(t *testing.T, test func(r *rig)) {
	for _, remote := range []bool{false, true} {
		t.Run(fmt.Sprint("remote=", remote), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := &rig{T: t, pool: memory.NewPool(math.MaxInt64), remote: remote,
					task: &pipe.Task{Scheduler: pipe.NewScheduler(1)}}
				r.task.Context, r.stop = context.WithCancelCause(t.Context())
				t.Cleanup(func() {
					if r.pool.Used() != 0 {
						t.Errorf("%d bytes are still in use", r.pool.Used())
					}
				})
				test(r)
			})
		})
	}
}

// producer is a task that writes the numbers first, first+step and so on.
type producer struct {
	*Output
	rows     atomic.Int64
	unwanted atomic.Bool
	done     chan error
}

const batchRows = 100

func (r *rig) produce(head transport.Head, partitions int, first, step, count int64) *producer {
	p := &producer{done: make(chan error, 1)}
	p.Output = NewOutput(Config{
		Types: plan.TypesOf(columns), Partitions: partitions, Memory: r.pool, SpillDir: r.TempDir(),
		Limits: Limits{Frame: 8 << 10, Window: 16 << 10, Budget: 64 << 10}, OnUnwanted: func() {
			p.unwanted.Store(true)
		},
	})
	var running sync.WaitGroup
	running.Go(func() {
		w, b := NewWriter(r.task, p.Output, head, []int{0}), vector.NewBatch(plan.TypesOf(columns))
		err := r.task.Serial(func(t *pipe.Thread) (err error) {
			for n := first; err == nil && p.rows.Load() < count; p.rows.Add(batchRows) {
				b.Reset(batchRows)
				for i := range batchRows {
					b.Columns[0].Int64s()[i] = n
					b.Columns[1].SetString(i, label(n))
					n += step
				}
				err = w.Sink()(t, b)
			}
			return err
		})
		if err == nil {
			err = w.Flush()
		}
		p.Finish(err)
		p.done <- err
	})
	r.Cleanup(func() {
		running.Wait()
		p.Free(context.Canceled)
	})
	return p
}

// outputWorker serves the partitions of one output.
type outputWorker struct {
	transport.Worker
	output *Output
}

func (w outputWorker) Execute(ctx context.Context, _ transport.OpenRequest, partition int) (array.RecordReader, error) {
	return w.output.Records(ctx, partition)
}

func (r *rig) opener(o *Output, partition int) Opener {
	return func(ctx context.Context) (Stream, error) {
		if !r.remote {
			return o.Stream(ctx, partition)
		}
		network := inmem.NewNetwork()
		network.Register("", outputWorker{output: o})
		connection, _ := network.Open(ctx, transport.OpenRequest{})
		records, err := connection.Execute(ctx, partition)
		if err != nil {
			return nil, err
		}
		return Remote(connection, records, transport.Node{Name: "b"}), nil
	}
}

var errEnough = errors.New("enough")

// read returns the numbers that an input yields, and stops it once it has at least limit.
func (r *rig) read(node plan.Receive, limit int, openers ...Opener) (numbers []int64, err error) {
	node.Cols = columns
	err = (&Input{Task: r.task, Node: &node, Openers: openers}).Run(func(_ *pipe.Thread, b *vector.Batch) error {
		for i, n := range b.Columns[0].Int64s() {
			numbers = append(numbers, n)
			if b.Columns[1].Value(i).S != label(n) {
				r.Errorf("row %d has the text %q", n, b.Columns[1].Value(i).S)
			}
		}
		if len(numbers) >= limit {
			return errEnough
		}
		return nil
	})
	return numbers, err
}

func (r *rig) readAll(p *producer, partition int) []int64 {
	numbers, err := r.read(plan.Receive{}, math.MaxInt, r.opener(p.Output, partition))
	if err != nil {
		r.Fatal(err)
	}
	return numbers
}

func (r *rig) expectSeries(numbers []int64, count int) {
	r.Helper()
	for i, n := range numbers {
		if n != int64(i) {
			r.Fatalf("row %d is %d", i, n)
		}
	}
	if len(numbers) != count {
		r.Errorf("got %d rows, want %d", len(numbers), count)
	}
}

func TestShuffleSpillsRatherThanWaitForALateConsumer(t *testing.T) {
	eachWay(t, func(r *rig) {
		const rows = 30000
		p := r.produce(transport.HeadRepartition, 3, 0, 1, rows)
		var all []int64
		for partition := range 3 {
			numbers := r.readAll(p, partition)
			if len(numbers) < rows/4 {
				r.Errorf("partition %d has only %d rows", partition, len(numbers))
			}
			all = append(all, numbers...)
		}
		slices.Sort(all)
		r.expectSeries(all, rows)
		if left, _ := os.ReadDir(p.SpillDir); p.Spilled() == 0 || len(left) > 0 {
			r.Errorf("spilled %d bytes, and left the files %v", p.Spilled(), left)
		}
		if peak := p.account.Peak(); peak > 4*int64(p.Limits.Budget) {
			r.Errorf("held %d bytes on a budget of %d", peak, p.Limits.Budget)
		}
	})
}

func TestBroadcastGivesEveryConsumerEveryRowInOrder(t *testing.T) {
	eachWay(t, func(r *rig) {
		p := r.produce(transport.HeadBroadcast, 2, 0, 1, 10000)
		r.expectSeries(r.readAll(p, 1), 10000)
		r.expectSeries(r.readAll(p, 0), 10000)
	})
}

func TestProducerWaitsWhileNobodyStarves(t *testing.T) {
	eachWay(t, func(r *rig) {
		p := r.produce(transport.HeadNone, 1, 0, 1, 10000)
		synctest.Wait()
		if p.rows.Load() > 1000 {
			r.Errorf("the producer ran %d rows ahead", p.rows.Load())
		}
		r.expectSeries(r.readAll(p, 0), 10000)
		if p.Spilled() > 0 {
			r.Errorf("a gather spilled %d bytes", p.Spilled())
		}
	})
}

func TestMergeKeepsTheOrder(t *testing.T) {
	eachWay(t, func(r *rig) {
		var openers []Opener
		for first := range int64(3) {
			openers = append(openers, r.opener(r.produce(transport.HeadNone, 1, first, 3, 5000).Output, 0))
		}
		openers = append(openers, r.opener(r.produce(transport.HeadNone, 1, 0, 1, 0).Output, 0))
		numbers, err := r.read(plan.Receive{Order: []plan.SortKey{{Column: columns[0]}}}, math.MaxInt, openers...)
		r.expectSeries(numbers, 15000)
		if err != nil {
			r.Error(err)
		}
	})
}

func TestProducerStopsOnlyWhenEveryPartitionIsClosed(t *testing.T) {
	eachWay(t, func(r *rig) {
		p := r.produce(transport.HeadRepartition, 3, 0, 1, math.MaxInt64)
		p.Close(2) // never opened
		for partition, limit := range []int{1, 5000} {
			if p.unwanted.Load() {
				r.Fatal("the output is unwanted with a partition open")
			}
			if _, err := r.read(plan.Receive{}, limit, r.opener(p.Output, partition)); !errors.Is(err, errEnough) {
				r.Fatalf("partition %d ended with %v", partition, err)
			}
		}
		if err := <-p.done; !errors.Is(err, ErrUnwanted) || !p.unwanted.Load() {
			r.Errorf("the producer ended with %v", err)
		}
	})
}

func TestFailureAndCancellationAreNotTheEnd(t *testing.T) {
	cause := pgerror.New(pgerror.DivisionByZero, "division by zero")
	for _, end := range []func(*rig, *Output){
		func(_ *rig, o *Output) { o.Finish(cause) },
		func(_ *rig, o *Output) { o.Free(cause) },
		func(r *rig, _ *Output) { r.stop(cause) },
	} {
		eachWay(t, func(r *rig) {
			idle := NewOutput(Config{
				Types: plan.TypesOf(columns), Partitions: 1, Memory: r.pool, OnUnwanted: func() {},
			})
			defer idle.Free(context.Canceled)
			complete, result := r.produce(transport.HeadNone, 1, 0, 1, 1000), make(chan error)
			go func() {
				_, err := r.read(plan.Receive{}, math.MaxInt, r.opener(complete.Output, 0), r.opener(idle, 0))
				result <- err
			}()
			synctest.Wait()
			end(r, idle)
			if err := <-result; pgerror.CodeOf(err) != cause.Code {
				r.Errorf("the input ended with %v", err)
			}
		})
	}
}

func TestStreamWithoutItsEndMarkerIsAnError(t *testing.T) {
	records, _ := array.NewRecordReader(nil, nil)
	if _, err := Remote(nil, records, transport.Node{Name: "b"}).next(); pgerror.CodeOf(err) != pgerror.ConnectionFailure {
		t.Errorf("got %v", err)
	}
}

func TestDamagedFrameIsAnError(t *testing.T) {
	encoded := wire.Append(nil, &vector.Batch{Rows: 2, Columns: []*vector.Vector{
		vector.Of(types.Int8, types.IntValue(1), types.IntValue(1000)),
	}}, wire.Uncompressed)
	encoded[len(encoded)/2]++
	records, _ := array.NewRecordReader(recordSchema, []arrow.RecordBatch{recordOf(encoded)})
	c, err := Remote(nil, records, transport.Node{Name: "b"}).next()
	if c != nil || pgerror.CodeOf(err) != pgerror.ConnectionFailure || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("got %v and the error %v", c, err)
	}
}

func TestFramesOfLongStringsStaySmall(t *testing.T) {
	const frame = 1 << 20
	task := &pipe.Task{Context: t.Context(), Scheduler: pipe.NewScheduler(1)}
	o := NewOutput(Config{Types: []types.Type{types.Text}, Partitions: 1, Memory: memory.NewPool(1 << 30),
		Limits: Limits{Frame: frame, Window: 1 << 30}})
	defer o.Free(context.Canceled)
	b := vector.NewBatch(o.Types)
	b.Rows = 500
	b.Columns[0].Fill(types.TextValue(strings.Repeat("x", 40<<10)), b.Rows)
	if err := task.Serial(func(t *pipe.Thread) error { return NewWriter(task, o, transport.HeadNone, nil).Sink()(t, b) }); err != nil {
		t.Fatal(err)
	}
	if frames := o.queues[0].frames; len(frames) == 0 || slices.ContainsFunc(frames, isOver(3*frame)) {
		t.Errorf("20 MB went into %d frames", len(frames))
	}
}

func isOver(bytes int) func(*frame) bool { return func(f *frame) bool { return f.bytes > bytes } }
