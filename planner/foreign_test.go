package planner_test

import (
	"context"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dfd-sql/dfd/internal/extension"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/source"
)

// clicks is an extension's table, which applies the filters on its first column itself.
type clicks struct {
	source.Format
	source.Table
}

func (c clicks) Open(context.Context, source.OpenRequest) (source.Table, error) { return c, nil }
func (clicks) Exact(f source.Filter) bool                                       { return f.Column == "k_customer" }

func (clicks) Schema() *arrow.Schema {
	return arrow.NewSchema([]arrow.Field{
		{Name: "k_customer", Type: arrow.PrimitiveTypes.Int32}, {Name: "k_page", Type: arrow.BinaryTypes.String},
	}, nil)
}

func openClicks(t *testing.T) plan.Table {
	registry := extension.NewRegistry(nil, nil)
	if err := registry.AddFormat("shop", "clicks", clicks{}); err != nil {
		t.Fatal(err)
	}
	opened, err := registry.Formats().Open(t.Context(), table.Spec{Format: "clicks"})
	if err != nil {
		t.Fatal(err)
	}
	return opened
}
