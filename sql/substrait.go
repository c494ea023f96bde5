package sql

import (
	"context"

	"github.com/dfd-sql/dfd/sql/internal/substrait"
)

type (
	// SubstraitPlan is a decoded Substrait plan.
	SubstraitPlan = substrait.Plan
	// SubstraitExtensions gives meaning to a plan's extension tables and relations.
	SubstraitExtensions = substrait.Extensions
)

// ParseSubstrait decodes a Substrait plan from its protobuf form.
func ParseSubstrait(encoded []byte) (*SubstraitPlan, error) { return substrait.Decode(encoded) }

// BindSubstrait is [BindQuery] for a Substrait plan.
func BindSubstrait(ctx context.Context, plan *SubstraitPlan, scope Scope, extensions SubstraitExtensions) (*Query, error) {
	return substrait.Bind(ctx, plan, scope, extensions)
}
