package dfd

import (
	"context"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dfd-sql/dfd/internal/session"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector/sqlarrow"
	"github.com/dfd-sql/dfd/pgerror"
)

// Statement is a prepared statement of a session.
type Statement struct {
	session        *Session
	name           string
	params, schema *arrow.Schema
	isQuery        bool
}

// Prepare checks one statement and finds the types of its parameters and
// columns, without running it. It lasts until it or its session is closed.
func (s *Session) Prepare(ctx context.Context, sql string) (*Statement, error) {
	return s.prepare(ctx, func(name string) error { return s.core.Prepare(name, sql, nil) })
}

func (s *Session) prepare(ctx context.Context, define func(name string) error) (*Statement, error) {
	st := &Statement{session: s}
	_, err := s.exec(ctx, func() error {
		s.prepared++
		st.name = "dfd.statement." + strconv.Itoa(s.prepared)
		if err := define(st.name); err != nil {
			return err
		}
		return st.describe()
	})
	if err != nil {
		return nil, err
	}
	return st, nil
}

func (st *Statement) describe() error {
	prepared, err := st.session.core.Statement(st.name)
	if err != nil {
		return err
	}
	params := make([]types.Field, len(prepared.Params))
	for i, t := range prepared.Params {
		params[i] = types.Field{Name: "$" + strconv.Itoa(i+1), Type: t}
	}
	st.isQuery = prepared.IsQuery
	result, err := st.session.core.Describe(prepared)
	st.params, st.schema = sqlarrow.Schema(params), st.session.schemaOf(result)
	return err
}

// Params has a field for each parameter: $1, $2 and so on.
func (st *Statement) Params() *arrow.Schema { return st.params }

// Schema is that of the statement's [Rows].
func (st *Statement) Schema() *arrow.Schema { return st.schema }

// IsQuery reports whether the statement is a SELECT or the like, of which no part writes.
func (st *Statement) IsQuery() bool { return st.isQuery }

// Query is [Session.Query] for the statement.
func (st *Statement) Query(ctx context.Context, args ...any) (*Rows, error) {
	return st.session.query(ctx, func() error { return st.session.runPrepared(st.name, args) })
}

// Exec is [Session.Exec] for the statement.
func (st *Statement) Exec(ctx context.Context, args ...any) (Tag, error) {
	return st.session.exec(ctx, func() error { return st.session.runPrepared(st.name, args) })
}

// Close frees the statement, before the session next runs one.
func (st *Statement) Close() error {
	s := st.session
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unwanted = append(s.unwanted, st.name)
	return nil
}

func (s *Session) dropUnwanted() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range s.unwanted {
		s.core.CloseStatement(name)
	}
	s.unwanted = nil
}

func (s *Session) runPrepared(name string, args []any) error {
	prepared, err := s.core.Statement(name)
	if err != nil {
		return err
	}
	if len(args) != len(prepared.Params) {
		return pgerror.New(pgerror.ProtocolViolation, "the statement has %d parameters, but %d arguments were given", len(prepared.Params), len(args))
	}
	arguments := make([]session.Argument, len(args))
	for i, arg := range args {
		if arguments[i].Data, err = argumentText(arg, prepared.Params[i]); err != nil {
			e := pgerror.From(err)
			e.Where = "parameter $" + strconv.Itoa(i+1)
			return e
		}
	}
	portal, err := s.core.Bind("", prepared, arguments)
	if err != nil {
		return err
	}
	defer s.core.ClosePortal("")
	if portal.Result != nil {
		s.client.Describe(portal.Result)
	}
	_, err = s.core.Execute(portal, 0, true)
	return err
}
