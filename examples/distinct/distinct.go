// Package distinct has SELECT DISTINCT on a column of text run as a custom node.
//
// A rule puts the node into plans. Its type belongs to another package, whose
// registration gives it only a codec. A resolver adds that it is stateless, and so
// lets it run on every node.
package distinct

import (
	"context"

	"example.com/dfd-examples/distinct/seen"
	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/operator"
)

// Extension adds the rule and the resolver. It goes with [seen.Extension].
func Extension() dfd.Extension {
	return dfd.Extension{Name: "distinct", Rules: []operator.Rule{{Name: "stream_distinct", Apply: apply}}, Resolver: resolve}
}

func apply(_ context.Context, p *operator.Plan) (*operator.Plan, error) {
	if p.Kind != operator.Aggregate || len(p.Keys) != 1 || len(p.Calls) > 0 || p.Inputs[0].Schema.NumFields() != 1 {
		return nil, nil
	}
	// Other types come as strings too, and may be equal though their texts differ.
	column := p.Inputs[0].Schema.Field(0)
	if name, _ := column.Metadata.GetValue(dfd.TypeKey); name != "text" {
		return nil, nil
	}
	return operator.Over(seen.FirstTime{Column: column.Name}, p.Inputs[0]), nil
}

func resolve(node operator.Node) operator.Restriction {
	_, known := node.(seen.FirstTime)
	return operator.Restriction{Stateless: known}
}
