package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd"
)

// answerOf returns the rows of a query as sorted lines, since the order of ties is open.
func answerOf(ctx context.Context, session *dfd.Session, query string) (lines []string, err error) {
	rows, err := session.Query(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		batch := rows.RecordBatch()
		for row := range int(batch.NumRows()) {
			var cells []string
			for _, column := range batch.Columns() {
				cells = append(cells, cell(column, row))
			}
			lines = append(lines, strings.Join(cells, " | "))
		}
	}
	slices.Sort(lines)
	return lines, rows.Err()
}

// cell rounds a float, whose last digits depend on the order of its sum.
func cell(column arrow.Array, row int) string {
	if floats, ok := column.(*array.Float64); ok && floats.IsValid(row) {
		return fmt.Sprintf("%.8g", floats.Value(row))
	}
	return column.ValueStr(row)
}

// compare returns an error that shows the first difference between two answers.
func compare(got, want []string) error {
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return fmt.Errorf("got the row %q where one node has %q", got[i], want[i])
		}
	}
	if len(got) != len(want) {
		return fmt.Errorf("got %d rows, and one node has %d", len(got), len(want))
	}
	return nil
}
