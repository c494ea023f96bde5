package extension

import (
	"context"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector/sqlarrow"
	"github.com/dfd-sql/dfd/operator"
)

// AddRelation registers what makes the node for a type of Substrait extension relation.
func (r *Registry) AddRelation(extension, typeURL string, relation operator.Relation) error {
	o, err := r.claim(extension, "Substrait relation", typeURL)
	r.relations[typeURL] = registered[operator.Relation]{relation, o}
	return err
}

// Relation returns the node for a Substrait extension relation, or nil if nobody has its type.
func (r *Registry) Relation(ctx context.Context, typeURL string, detail []byte, inputs []plan.Node, ids *plan.IDs) (plan.Node, error) {
	relation, claimed := r.relations[typeURL]
	if !claimed {
		return nil, nil
	}
	req := operator.RelationRequest{Detail: detail}
	for _, input := range inputs {
		req.Inputs = append(req.Inputs, sqlarrow.Schema(fieldsOf(input.Columns())))
	}
	var made operator.Node
	err := relation.owner.call(ctx, func() (err error) {
		if made, err = relation.it(ctx, req); made == nil && err == nil {
			return relation.owner.broke("returned neither a node nor an error")
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return r.custom(ctx, made, inputs, nil, ids)
}
