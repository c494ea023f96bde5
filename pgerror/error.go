// Package pgerror defines errors that carry a PostgreSQL SQLSTATE.
//
// Every failure that can reach a client is an [*Error], so that the client
// sees the code PostgreSQL would have sent:
//
//	return pgerror.New(pgerror.DivisionByZero, "division by zero")
//
// An Error survives wrapping and the trip from a worker to the coordinator.
// Any other error reaches the client as XX000.
package pgerror

import (
	"context"
	"errors"
	"fmt"
)

// Error is a failure with the fields of PostgreSQL's ErrorResponse.
type Error struct {
	Code    Code
	Message string
	Detail  string
	Hint    string
	// Where says what was going on, such as the line of a COPY.
	Where string
	// These name what a row has violated, for programs that must not parse the message.
	Schema, Table, Column, DataType, Constraint string
	// Offset is the byte of the query text at fault, counted from 1. Zero means none.
	Offset int
}

// New returns an error with a formatted message.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Unsupported returns the 0A000 error for the feature that the arguments name.
func Unsupported(format string, args ...any) *Error {
	return New(FeatureNotSupported, "%s is not supported", fmt.Sprintf(format, args...))
}

// Internal returns the XX000 error for a broken assumption.
func Internal(format string, args ...any) *Error {
	return New(InternalError, format, args...)
}

func (e *Error) Error() string { return e.Message }

// WithDetail returns a copy of e with a secondary message.
func (e *Error) WithDetail(format string, args ...any) *Error {
	c := *e
	c.Detail = fmt.Sprintf(format, args...)
	return &c
}

// WithHint returns a copy of e with advice on what to do.
func (e *Error) WithHint(format string, args ...any) *Error {
	c := *e
	c.Hint = fmt.Sprintf(format, args...)
	return &c
}

// At returns a copy of e that points at a byte of the query text, counted from
// 0 as the parser does. A negative location, or an error that already points
// somewhere, is left alone.
func (e *Error) At(location int) *Error {
	if location < 0 || e.Offset != 0 {
		return e
	}
	c := *e
	c.Offset = location + 1
	return &c
}

// From returns the Error that a client should see for err, which must not be
// nil. Text added by wrapping an Error stays in the message.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		c := *e
		c.Message = err.Error()
		return &c
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return New(QueryCanceled, "canceling statement due to user request")
	}
	return Internal("%v", err)
}

// CodeOf returns the SQLSTATE of err, or "" if err is nil.
func CodeOf(err error) Code {
	if err == nil {
		return ""
	}
	return From(err).Code
}
