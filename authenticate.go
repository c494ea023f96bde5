package dfd

import "context"

// Authenticate checks a user's password, for a front door that then calls
// [Engine.NewSession]. A wrong password and an unknown user fail alike, with
// 28P01. While no password is configured, it accepts everybody.
func (e *Engine) Authenticate(ctx context.Context, user, password string) error {
	return e.sessions.CheckPassword(ctx, user, password)
}
