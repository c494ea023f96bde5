package session

import (
	"context"
	"errors"

	"github.com/dfd-sql/dfd/pgerror"
)

// ErrRowsClosed is the cause with which a caller ends its context once it has read all the rows that it wants.
var ErrRowsClosed = pgerror.New(pgerror.QueryCanceled, "canceling statement because its rows were closed")

// unlessRowsClosed returns the error to report of a statement. One whose reader has seen enough has finished.
func unlessRowsClosed(err error) error {
	if errors.Is(err, ErrRowsClosed) {
		return nil
	}
	return err
}

// Within makes calls to the session whose statements also end when ctx does.
func (s *Session) Within(ctx context.Context, calls func() error) error {
	s.caller = ctx
	defer func() { s.caller = nil }()
	return calls()
}

// heedCaller has the caller's context interrupt a step, until stop is called.
func (s *Session) heedCaller(interrupt context.CancelCauseFunc) (stop func() bool) {
	caller := s.caller
	if caller == nil {
		return func() bool { return false }
	}
	if caller.Err() != nil {
		interrupt(context.Cause(caller))
	}
	return context.AfterFunc(caller, func() { interrupt(context.Cause(caller)) })
}
