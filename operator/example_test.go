package operator_test

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/internal/exampledb"
	"github.com/dfd-sql/dfd/operator"
)

// cap2 passes on at most two rows of each batch of a column of integers.
type cap2 struct{}

func (cap2) Schema() *arrow.Schema {
	return arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int32}}, nil)
}

func (cap2) Needs() []operator.Need { return []operator.Need{{Distribution: operator.Any}} }

func (cap2) Execute(_ context.Context, req operator.ExecuteRequest) (array.RecordReader, error) {
	input := req.Inputs[0]
	return array.ReaderFromIter(input.Schema(), func(yield func(arrow.RecordBatch, error) bool) {
		for input.Next() {
			if batch := input.RecordBatch(); !yield(batch.NewSlice(0, min(2, batch.NumRows())), nil) {
				return
			}
		}
	}), nil
}

func Example() {
	extension := dfd.Extension{
		Name:  "previews",
		Nodes: []operator.Registration{operator.Register("cap2", operator.JSON[cap2](), operator.Restriction{Stateless: true})},
		Rules: []operator.Rule{{Name: "cap_previews", Apply: func(_ context.Context, p *operator.Plan) (*operator.Plan, error) {
			if p.Kind == operator.Scan && p.Table == "preview" {
				return operator.Over(cap2{}, p), nil
			}
			return nil, nil
		}}},
	}

	exampledb.Print(dfd.Options{Extensions: []dfd.Extension{extension}},
		"CREATE TABLE preview AS SELECT generate_series(1, 10) AS n",
		"SELECT n FROM preview")
	// Output: [["1" "2"]]
}
