package execution

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/dfd-sql/dfd/distributed/internal/adaptive"
	"github.com/dfd-sql/dfd/distributed/internal/exchange"
	"github.com/dfd-sql/dfd/distributed/internal/stage"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/transport"
)

// This file is a task's side of package adaptive.

// awaitedVerdict is the verdict on one stage, on one node.
type awaitedVerdict struct {
	reached chan struct{}
	verdict adaptive.Verdict
}

func awaitedVerdicts(checks []adaptive.Check) map[int]*awaitedVerdict {
	verdicts := map[int]*awaitedVerdict{}
	for stage, check := range checks {
		if check.Holds() {
			verdicts[stage] = &awaitedVerdict{reached: make(chan struct{})}
		}
	}
	return verdicts
}

func (v *awaitedVerdict) settle(verdict adaptive.Verdict) {
	v.verdict = verdict
	close(v.reached)
}

func (v *awaitedVerdict) await(ctx context.Context) (adaptive.Verdict, error) {
	if err := await(ctx, v.reached); err != nil {
		return adaptive.Verdict{}, err
	}
	return v.verdict, nil
}

// write runs rows into an output, under the check of the task's stage.
func (t *task) write(task *pipe.Task, rows pipe.Operator, output *exchange.Output) error {
	check := t.share.Checks[t.stage]
	if check.Holds() {
		return t.writeAfterVerdict(task, rows, output)
	}
	w := t.plannedWriter(task, output)
	if check.Leader != 0 {
		// The build side has ended by now. Saying so makes sure of a verdict even if it has not.
		t.share.send(tally{adaptive.Tally{Stage: check.Leader, Released: true}})
		verdict, err := t.share.verdicts[check.Leader].await(t.ctx)
		if err != nil {
			return err
		}
		if verdict.Broadcast {
			w = t.localWriter(task, output)
		}
	}
	sink := w.Sink()
	if check.Kind == adaptive.ToShuffle {
		sink = t.counting(sink)
	}
	if err := rows.Run(sink); err != nil {
		return err
	}
	return w.Flush()
}

func (t *task) plannedWriter(task *pipe.Task, output *exchange.Output) *exchange.Writer {
	cut := t.share.Plan[t.stage].Output
	w := exchange.NewWriter(task, output, cut.Head(), cut.Keys)
	w.Reroute(cut.Routing, cut.PerConsumer)
	if check := t.share.Checks[t.stage]; check.Window > 0 {
		report := func(sample adaptive.Sample) { t.share.send(suspectKeys{Stage: t.stage, Sample: sample}) }
		w.Watch(adaptive.NewSampler(check, cut.Partitions/cut.PerConsumer, report).See)
	}
	return w
}

// localWriter sends the rows to the consumer that has this task's number, which
// is usually on this node. A stage of one task deals them out.
func (t *task) localWriter(task *pipe.Task, output *exchange.Output) *exchange.Writer {
	s := t.share.Plan[t.stage]
	if s.Tasks != s.Output.Partitions {
		return exchange.NewWriter(task, output, transport.HeadRepartition, nil)
	}
	return t.writerTo(task, output, []int32{int32(t.task)})
}

// writerTo hashes the rows to just some of the consumers.
func (t *task) writerTo(task *pipe.Task, output *exchange.Output, consumers []int32) *exchange.Writer {
	w := exchange.NewWriter(task, output, transport.HeadRepartition, t.share.Plan[t.stage].Output.Keys)
	w.Reroute(stage.Routing{Owners: consumers}, 1)
	return w
}

// counting tells the coordinator of the rows that pass, a few times on their way to the check's limit.
func (t *task) counting(out pipe.Sink) pipe.Sink {
	const talliesPerShare = 4
	limit := t.share.Checks[t.stage].Rows
	step := max(1, limit/int64(talliesPerShare*t.share.Plan[t.stage].Tasks))
	var total atomic.Int64
	return func(thread *pipe.Thread, b *vector.Batch) error {
		after := total.Add(int64(b.Rows))
		if before := after - int64(b.Rows); before <= limit && after/step > before/step {
			t.share.send(tally{adaptive.Tally{Stage: t.stage, Task: t.task, Rows: after}})
		}
		return out(thread, b)
	}
}

// writeAfterVerdict holds the first rows back. Once they are too many for any
// verdict but the plan's, they go on without waiting for it.
func (t *task) writeAfterVerdict(task *pipe.Task, rows pipe.Operator, output *exchange.Output) error {
	w := t.plannedWriter(task, output)
	h := &heldRows{limit: t.share.Checks[t.stage].Rows, out: w.Sink()}
	h.stores = pipe.NewLocals(task, func() (*vector.Store, error) {
		return vector.NewStore(task.Memory, output.Types), nil
	})
	h.bytesLeft.Store(int64(min(adaptive.HeldBytes, task.Memory.Comfortable()/4)))
	h.onRelease = sync.OnceFunc(func() { t.share.send(tally{adaptive.Tally{Stage: t.stage, Released: true}}) })
	if err := rows.Run(h.stores.Sink(h.take)); err != nil {
		return err
	}
	if !h.released.Load() {
		t.share.send(tally{adaptive.Tally{Stage: t.stage, Task: t.task, Rows: h.rows.Load(), Ended: true}})
		verdict, err := t.share.verdicts[t.stage].await(t.ctx)
		switch {
		case err != nil:
			return err
		case verdict.Broadcast:
			w = exchange.NewWriter(task, output, transport.HeadBroadcast, nil)
		case verdict.Consumers > 0:
			w = t.writerTo(task, output, firstConsumers(verdict.Consumers))
		}
		h.out = w.Sink()
	}
	stores := h.stores.All()
	err := task.Each(len(stores), func(thread *pipe.Thread, i int) error { return h.emit(stores[i], thread) })
	if err != nil {
		return err
	}
	return w.Flush()
}

func firstConsumers(n int) []int32 {
	consumers := make([]int32, n)
	for i := range consumers {
		consumers[i] = int32(i)
	}
	return consumers
}

// heldRows is the rows that a task holds back, by thread.
type heldRows struct {
	stores    *pipe.Locals[vector.Store]
	limit     int64
	out       pipe.Sink
	onRelease func()

	rows, bytesLeft atomic.Int64
	released        atomic.Bool
}

func (h *heldRows) take(store *vector.Store, t *pipe.Thread, b *vector.Batch) error {
	if h.released.Load() || h.rows.Add(int64(b.Rows)) > h.limit || h.bytesLeft.Load() < 0 {
		h.released.Store(true)
		h.onRelease()
		if err := h.emit(store, t); err != nil {
			return err
		}
		return h.out(t, b)
	}
	before := store.Size()
	err := store.Append(b)
	h.bytesLeft.Add(int64(before - store.Size()))
	return err
}

// emit passes on the rows of a store, and empties it.
func (h *heldRows) emit(store *vector.Store, t *pipe.Thread) error {
	if store.Rows == 0 {
		return nil
	}
	defer store.Free()
	return pipe.Emit(t, &store.Batch, h.out)
}
