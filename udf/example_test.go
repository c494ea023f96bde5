package udf_test

import (
	"context"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/internal/exampledb"
	"github.com/dfd-sql/dfd/udf"
)

func Example() {
	trailingZeros := udf.Scalar{
		Name: "trailing_zeros", Args: []arrow.DataType{arrow.PrimitiveTypes.Int64}, Result: arrow.PrimitiveTypes.Int32,
		Eval: func(_ context.Context, args arrow.RecordBatch, out array.Builder) error {
			for _, n := range args.Column(0).(*array.Int64).Int64Values() {
				out.(*array.Int32Builder).Append(int32(bits.TrailingZeros64(uint64(n))))
			}
			return nil
		},
	}
	extension := dfd.Extension{Name: "bits", Scalars: []udf.Scalar{trailingZeros}}

	exampledb.Print(dfd.Options{Extensions: []dfd.Extension{extension}},
		"SELECT trailing_zeros(n) FROM (VALUES (8), (NULL), (6)) v(n)")
	// Output: [["3" (null) "1"]]
}
