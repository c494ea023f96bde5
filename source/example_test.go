package source_test

import (
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/internal/exampledb"
	"github.com/dfd-sql/dfd/source"
)

var schema = arrow.NewSchema([]arrow.Field{{Name: "word", Type: arrow.BinaryTypes.String}}, nil)

// words is a format whose tables hold the words of their own location.
type words struct{}

func (words) Open(_ context.Context, req source.OpenRequest) (source.Table, error) {
	return text(req.Location), nil
}

func (words) Read(_ context.Context, req source.ReadRequest) (array.RecordReader, error) {
	b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	b.Field(0).(*array.StringBuilder).AppendValues(strings.Fields(string(req.Split.Data)), nil)
	return array.NewRecordReader(schema, []arrow.RecordBatch{b.NewRecordBatch()})
}

// text is a table with a split for each clause.
type text string

func (text) Schema() *arrow.Schema { return schema }

func (t text) Splits(context.Context, source.Scan) (splits []source.Split, _ error) {
	for clause := range strings.SplitSeq(string(t), ",") {
		splits = append(splits, source.Split{Data: []byte(clause)})
	}
	return splits, nil
}

func Example() {
	extension := dfd.Extension{Name: "prose", Formats: map[string]source.Format{"words": words{}}}

	exampledb.Print(dfd.Options{Extensions: []dfd.Extension{extension}},
		"CREATE EXTERNAL TABLE t STORED AS words LOCATION 'first come, first served'",
		"SELECT word, count(*) FROM t WHERE word > 'd' GROUP BY 1 ORDER BY 1")
	// Output: [["first" "served"] ["2" "1"]]
}
