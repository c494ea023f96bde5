package planner_test

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/memory"
	"github.com/dfd-sql/dfd/internal/types"
)

// carts is an empty table with nested columns, whose parts it offers to read.
type carts struct{ plan.Table }

func newCarts() carts {
	field := func(name string, t types.Type) types.Field { return types.Field{Name: name, Type: t} }
	price, _ := types.NumericTypmod(9, 2)
	item := types.StructOf(field("sku", types.Text), field("price", types.NumericFor(price)))
	screen := types.StructOf(field("width", types.Int4))
	return carts{memory.New([]types.Field{
		field("customer", types.Int4),
		field("device", types.StructOf(field("os", types.Text), field("screen", screen))),
		field("items", types.ListOf(item)),
		field("labels", types.MapOf(types.Text, types.Float8)),
	}, nil)}
}

func (c carts) Descend(members []plan.Member, _ *plan.Member) plan.NestedTable {
	fields := slices.Clone(c.Fields())
	for _, m := range members {
		fields = append(fields, types.Field{Type: m.Type})
	}
	return carts{memory.New(fields, nil)}
}
