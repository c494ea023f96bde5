// Package seen stands for somebody else's library. Its node says nothing of how
// it may be divided, so on its own it runs as one task.
package seen

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/operator"
)

// Extension registers the node's codec.
func Extension() dfd.Extension {
	registration := operator.Register("first_time", operator.JSON[FirstTime](), operator.Restriction{})
	return dfd.Extension{Name: "seen", Nodes: []operator.Registration{registration}}
}

// FirstTime passes on each string of its input's one column the first time that it comes.
type FirstTime struct{ Column string }

// Schema implements operator.Node.
func (n FirstTime) Schema() *arrow.Schema {
	return arrow.NewSchema([]arrow.Field{{Name: n.Column, Type: arrow.BinaryTypes.String, Nullable: true}}, nil)
}

// Needs has equal strings come to one partition.
func (FirstTime) Needs() []operator.Need {
	return []operator.Need{{Distribution: operator.Hashed, Columns: []int{0}}}
}

// Execute implements operator.Node.
func (n FirstTime) Execute(_ context.Context, req operator.ExecuteRequest) (array.RecordReader, error) {
	return array.ReaderFromIter(n.Schema(), func(yield func(arrow.RecordBatch, error) bool) {
		b := array.NewRecordBuilder(memory.DefaultAllocator, n.Schema())
		out, seen, seenNull := b.Field(0).(*array.StringBuilder), map[string]bool{}, false
		for input := req.Inputs[0]; input.Next(); {
			values := input.RecordBatch().Column(0).(*array.String)
			for i := range values.Len() {
				if values.IsNull(i) && !seenNull {
					seenNull = true
					out.AppendNull()
				} else if values.IsValid(i) && !seen[values.Value(i)] {
					seen[values.Value(i)] = true
					out.Append(values.Value(i))
				}
			}
			if !yield(b.NewRecordBatch(), nil) {
				return
			}
		}
	}), nil
}
