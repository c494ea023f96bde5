package exec

import (
	"sync"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/spill"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/pgerror"
)

// sharedRows is what the Shared nodes with one key read.
type sharedRows struct {
	key     int32
	columns []plan.Column
	ordered bool
	// rows computes them the first time that it is called.
	rows  func() (spill.Part, error)
	outer *sharedRows
}

func (b builder) with(n *plan.With, want []plan.Column) (pipe.Operator, error) {
	columns := n.Def.Columns()
	def, err := b.build(n.Def, columns)
	if err != nil {
		return nil, err
	}
	file := spill.FileFor(b.task)
	var rows spill.Part
	collect := func() (spill.Part, error) {
		parts, _, err := spill.Collect(spill.Spec{Task: b.task, File: file, Columns: plan.TypesOf(columns)}, def, false)
		if err == nil {
			rows = parts[0]
		}
		return rows, err
	}
	b.shared = &sharedRows{key: n.Key, columns: columns, ordered: plan.IsOrdered(n.Def), outer: b.shared, rows: sync.OnceValues(collect)}
	body, err := b.build(n.Body, want)
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		defer file.Close()
		defer func() { rows.Free() }()
		return body.Run(out)
	}), err
}

func (b builder) readShared(n *plan.Shared, want []plan.Column) (pipe.Operator, error) {
	shared := b.shared
	for shared != nil && shared.key != n.Key {
		shared = shared.outer
	}
	if shared == nil {
		return nil, pgerror.Internal("%s is read outside its WITH", n.Name)
	}
	positions := plan.Positions(shared.columns, columnsAt(n.From, plan.Positions(n.Cols, want)))
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		rows, err := shared.rows()
		if err != nil {
			return err
		}
		return b.pick(rows.Source(b.task, shared.ordered), positions).Run(out)
	}), nil
}
