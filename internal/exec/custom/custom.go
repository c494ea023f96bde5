// Package custom runs the plan nodes of extensions.
//
// The engine pushes batches, and an extension pulls them, so each input that is
// being read runs on a goroutine of its own. A task's pipelines must not run at
// once, and a node may read its inputs in any order. So only the last input
// streams, and only if each of its rows goes to whichever partition asks next.
// The others are collected first, and spill like any rows that are held.
//
// An extension runs without one of the node's slots: it may be waiting for an
// input that needs one.
package custom

import (
	"cmp"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd/internal/exec/hashing"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/spill"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Operator is the operator for a plan.Custom.
type Operator struct {
	Task *pipe.Task
	Node *plan.Custom
	// Inputs yield the columns in the node's From.
	Inputs []pipe.Operator
}

// input is one input of a running node. Either its partitions share one stream,
// or each makes its own of the collected rows.
type input struct {
	shared *stream
	rows   spill.Part
}

// Run implements pipe.Operator.
func (o *Operator) Run(out pipe.Sink) error {
	partitions := o.Node.Partitions
	if o.Node.Division == plan.Stateless {
		partitions = o.Task.Threads()
	}
	if partitions == 0 {
		return nil
	}
	file := spill.FileFor(o.Task)
	defer file.Close()
	inputs := make([]input, len(o.Inputs))
	for i, op := range o.Inputs {
		need, in := o.Node.Needs[i], &inputs[i]
		shares := partitions == 1 || !need.All && need.Keys == nil
		if !shares || i < len(inputs)-1 {
			parts, _, err := spill.Collect(spill.Spec{Task: o.Task, File: file, Columns: plan.TypesOf(o.Node.From[i])}, op, false)
			if err != nil {
				return err
			}
			in.rows = parts[0]
			defer in.rows.Free()
			op = in.rows.Source(o.Task, true)
		}
		if shares {
			in.shared = newStream(o.Task, op, o.Node.From[i])
			defer in.shared.close()
		}
	}

	execute := func(t *pipe.Thread, partition int) error { return o.execute(t, partition, partitions, inputs, out) }
	if !o.Node.Ordered {
		return o.Task.Each(partitions, execute)
	}
	return o.Task.Serial(func(t *pipe.Thread) (err error) {
		for partition := 0; partition < partitions && err == nil; partition++ {
			err = execute(t, partition)
		}
		return err
	})
}

func (o *Operator) execute(t *pipe.Thread, partition, partitions int, inputs []input, out pipe.Sink) (err error) {
	readers, records := make([]*reader, len(inputs)), make([]array.RecordReader, len(inputs))
	for i, in := range inputs {
		from := in.shared
		if from == nil {
			from = newStream(o.Task, hashedShare(in.rows.Source(o.Task, true), o.Node.Needs[i].Keys, partition, partitions), o.Node.From[i])
			// Its threads may need this one's slot to end.
			defer func() { err = cmp.Or(err, t.Block(func() error { from.close(); return nil })) }()
		}
		readers[i] = &reader{stream: from}
		records[i] = readers[i]
	}
	// An input's failure is the query's, whatever the node makes of it.
	wait := func(extension func() error) error {
		err := t.Block(extension)
		for _, r := range readers {
			err = cmp.Or(r.Err(), err)
		}
		return err
	}

	var batches plan.Batches
	err = wait(func() (err error) {
		batches, err = o.Node.Operator.Execute(o.Task.Context, partition, records)
		return err
	})
	defer func() { err = cmp.Or(err, t.Block(batches.Close)) }()
	for err == nil {
		var b *vector.Batch
		if err = wait(func() (err error) { b, err = batches.Next(); return err }); b == nil || err != nil {
			break
		}
		if err = out(t, b); err == nil {
			err = t.Check()
		}
	}
	return err
}

// hashedShare returns the rows of a serial input that hash to a partition: all
// of them if there are no keys.
func hashedShare(all pipe.Operator, keys []int, partition, partitions int) pipe.Operator {
	if keys == nil {
		return all
	}
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		var hasher hashing.Hasher
		var keyColumns vector.Batch
		var share *vector.Batch
		var rows []int32
		return all.Run(func(t *pipe.Thread, b *vector.Batch) error {
			rows = rows[:0]
			for i, hash := range hasher.Hash(keyColumns.Pick(b, keys).Columns, b.Rows) {
				if top, _ := bits.Mul64(hash, uint64(partitions)); int(top) == partition {
					rows = append(rows, int32(i))
				}
			}
			if len(rows) == 0 {
				return nil
			}
			if share == nil {
				share = b.Like()
			}
			share.Gather(b, rows)
			return out(t, share)
		})
	})
}
