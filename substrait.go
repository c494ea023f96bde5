package dfd

import "context"

// QuerySubstrait is [Session.Query] for a Substrait plan, which is a
// substrait.Plan in protobuf's binary form. It is planned, distributed and
// checked for rights as SQL is. The arguments are for the dynamic parameters
// that the plan does not bind itself, from reference 0.
func (s *Session) QuerySubstrait(ctx context.Context, plan []byte, args ...any) (*Rows, error) {
	return s.query(ctx, func() error {
		if err := s.core.PrepareSubstrait("", plan); err != nil {
			return err
		}
		return s.runPrepared("", args)
	})
}

// PrepareSubstrait is [Session.Prepare] for a Substrait plan.
func (s *Session) PrepareSubstrait(ctx context.Context, plan []byte) (*Statement, error) {
	return s.prepare(ctx, func(name string) error { return s.core.PrepareSubstrait(name, plan) })
}
