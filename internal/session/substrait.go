package session

import (
	"context"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/sql"
)

// substraitText stands for a Substrait plan wherever a statement's text is shown.
const substraitText = "-- a Substrait plan"

// PrepareSubstrait is [Session.Prepare] for a Substrait plan.
func (s *Session) PrepareSubstrait(name string, encoded []byte) error {
	if name == "" {
		s.CloseStatement("")
	}
	err := s.work(substraitText, func(ctx context.Context) error {
		decoded, err := sql.ParseSubstrait(encoded)
		if err != nil {
			return err
		}
		return s.prepare(ctx, name, &Statement{Text: substraitText, parsed: sql.Statement{Text: substraitText}, substrait: decoded})
	})
	return s.observeRefusal(substraitText, err)
}

// bindSubstrait binds the statement's plan anew, since nothing says when an extension's table has changed.
func (x *execution) bindSubstrait(ctx context.Context) (*sql.Query, error) {
	var extensions sql.SubstraitExtensions
	if all := x.session.engine.substrait; all != nil {
		extensions = guardedExtensions{all, x}
	}
	return sql.BindSubstrait(ctx, x.statement.substrait, x.scope(), extensions)
}

// guardedExtensions checks the right to read an extension table. Like a path in
// FROM, it names a location that no grant covers.
type guardedExtensions struct {
	sql.SubstraitExtensions
	x *execution
}

func (g guardedExtensions) Table(ctx context.Context, typeURL string, detail []byte) (plan.Table, error) {
	if err := g.x.mayNameFiles(ctx); err != nil {
		return nil, err
	}
	return g.SubstraitExtensions.Table(ctx, typeURL, detail)
}
