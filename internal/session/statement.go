package session

import (
	"context"
	"slices"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// Statement is a prepared statement.
type Statement struct {
	Text   string
	Params []types.Type
	// IsQuery says that the statement is a query of which no part writes.
	IsQuery bool

	parsed sql.Statement // zero for an empty statement
	// substrait, if set, is the query, and parsed has only a text to show for it.
	substrait *sql.SubstraitPlan
	// result is what the statement returned when it was prepared, or nil.
	result *Result
	// prepared is when that was. It is zero for a statement of a simple query.
	prepared time.Time
	fromSQL  bool

	binding *binding // nil until it has been bound
	// firstRead is [sql.Scope.FirstRead], which outlasts each binding.
	firstRead map[int32]types.Type
}

// ErrResultChanged is the failure of a prepared statement whose columns are no
// longer those that its client was told of. Drivers prepare it again.
var ErrResultChanged = pgerror.New(pgerror.FeatureNotSupported, "cached plan must not change result type")

// Prepare parses a statement and names it. A parameter whose OID is zero or
// missing has its type inferred. The empty name is reused freely.
func (s *Session) Prepare(name, text string, paramOIDs []uint32) error {
	if name == "" {
		s.CloseStatement("")
	}
	var parsed []sql.Statement
	err := s.work(text, func(ctx context.Context) (err error) {
		if parsed, err = s.parse(ctx, text); err != nil {
			return err
		}
		if len(parsed) > 1 {
			return pgerror.New(pgerror.SyntaxError, "cannot insert multiple commands into a prepared statement")
		}
		st := &Statement{Text: text, Params: make([]types.Type, len(paramOIDs))}
		if len(parsed) == 1 {
			st.parsed = parsed[0]
		}
		for i, oid := range paramOIDs {
			t, known := types.ByOID(oid)
			if oid >= catalog.FirstOID {
				t, known = s.newExecution(st, nil).env.Settings.TypeWithOID(oid)
			}
			st.Params[i] = t
			if !known && oid != 0 || t.Polymorphic() {
				return pgerror.Unsupported("the type with OID %d, of parameter $%d,", oid, i+1)
			}
		}
		return s.prepare(ctx, name, st)
	})
	return s.observeRefusal(text, parsed != nil, err)
}

func (s *Session) prepare(ctx context.Context, name string, st *Statement) error {
	st.prepared = time.Now()
	c, err := s.compile(ctx, st, nil)
	if err != nil {
		return err
	}
	if c.params != nil {
		st.Params = c.params
	}
	if i := slices.IndexFunc(st.Params, func(t types.Type) bool { return t.Is(types.KindUnknown) }); i >= 0 {
		return pgerror.New(pgerror.IndeterminateDatatype, "could not determine data type of parameter $%d", i+1)
	}
	if s.statements[name] != nil {
		return pgerror.New(pgerror.DuplicatePreparedStatement, "prepared statement \"%s\" already exists", name)
	}
	st.result, st.IsQuery = c.result, c.pausable
	s.statements[name] = st
	return nil
}

// Statement returns the prepared statement of the given name.
func (s *Session) Statement(name string) (*Statement, error) {
	switch st := s.statements[name]; {
	case st != nil:
		return st, nil
	case name == "":
		return nil, pgerror.New(pgerror.InvalidStatementName, "unnamed prepared statement does not exist")
	}
	return nil, pgerror.New(pgerror.InvalidStatementName, "prepared statement \"%s\" does not exist", name)
}

// CloseStatement forgets a prepared statement, if there is one of that name.
func (s *Session) CloseStatement(name string) { delete(s.statements, name) }

// Describe returns the columns of a statement's rows, or nil if it has none.
func (s *Session) Describe(st *Statement) (*Result, error) {
	if err := s.admit(st.parsed.Node); err != nil && st.result != nil {
		return nil, err
	}
	// These two have the columns of whatever now goes by the name in them.
	if fetch := st.parsed.Node.GetFetchStmt(); fetch != nil {
		result := s.fetchResult(fetch)
		if result != nil {
			result.Binary = nil // Bind decides
		}
		return result, nil
	}
	if execute := st.parsed.Node.GetExecuteStmt(); execute != nil && s.statements[execute.Name] != nil {
		return s.statements[execute.Name].result.clone(), nil
	}
	return st.result.clone(), nil
}

// refreshParams gives the parameters of users' types what ALTER TYPE has since made of those.
func (st *Statement) refreshParams(settings *types.Settings) {
	for i, t := range st.Params {
		if t.UserOID() == 0 {
			continue
		}
		if current, found := settings.TypeWithOID(t.OID()); found && current != t {
			st.Params[i], st.binding = current, nil
		}
	}
}

// runPrepare is PREPARE.
func (s *Session) runPrepare(ctx context.Context, text string, prepare *pg.PrepareStmt) (string, error) {
	st := &Statement{Text: text, parsed: sql.Statement{Text: text, Node: prepare.Query}, fromSQL: true}
	for _, name := range prepare.Argtypes {
		t, err := sql.ResolveType(name.GetTypeName(), &s.newExecution(st, nil).env.Settings)
		if err != nil {
			return "", err
		}
		if !t.IsDomainOrArrayOfOne() {
			t = t.WithTypmod(-1)
		}
		st.Params = append(st.Params, t)
	}
	return "PREPARE", s.prepare(ctx, prepare.Name, st)
}

// runDeallocate is DEALLOCATE.
func (s *Session) runDeallocate(deallocate *pg.DeallocateStmt) (string, error) {
	if deallocate.Isall {
		clear(s.statements)
		return "DEALLOCATE ALL", nil
	}
	_, err := s.Statement(deallocate.Name)
	s.CloseStatement(deallocate.Name)
	return "DEALLOCATE", err
}

// resolveExecute returns the statement that EXECUTE names, and its arguments.
func (x *execution) resolveExecute(ctx context.Context, execute *pg.ExecuteStmt) (*Statement, []types.Value, error) {
	st, err := x.session.Statement(execute.Name)
	if err != nil {
		return nil, nil, err
	}
	if st.parsed.Node.GetExecuteStmt() != nil || st.parsed.Node.GetExplainStmt() != nil {
		// The protocol can name such a statement, which could then execute itself.
		return nil, nil, pgerror.Unsupported("EXECUTE of a prepared EXECUTE or EXPLAIN")
	}
	if len(execute.Params) != len(st.Params) {
		return nil, nil, pgerror.New(pgerror.SyntaxError, "wrong number of parameters for prepared statement \"%s\"", execute.Name).
			WithDetail("Expected %d parameters but got %d.", len(st.Params), len(execute.Params))
	}
	st.refreshParams(&x.env.Settings)
	args := make([]types.Value, len(st.Params))
	for i, t := range st.Params {
		if args[i], err = x.evaluate(ctx, sql.ExprRequest{Expr: execute.Params[i], Clause: "EXECUTE parameters", Type: t}); err != nil {
			return nil, nil, err
		}
	}
	return st, args, nil
}

// compileExecute compiles EXECUTE.
func (x *execution) compileExecute(ctx context.Context, execute *pg.ExecuteStmt) (*command, error) {
	if x.args == nil {
		// Only the columns are wanted, so the arguments must not be computed.
		result, err := x.session.Describe(x.statement)
		return &command{result: result}, err
	}
	st, args, err := x.resolveExecute(ctx, execute)
	if err != nil {
		return nil, err
	}
	c, err := x.session.compile(ctx, st, args)
	if err != nil {
		return nil, withoutPosition(err)
	}
	if !st.result.sameTypes(c.result) {
		return nil, ErrResultChanged
	}
	return c, nil
}

// compileCreateAsExecute compiles CREATE TABLE AS EXECUTE, as that statement with the prepared query in it.
func (x *execution) compileCreateAsExecute(ctx context.Context, create *pg.CreateTableAsStmt) (*command, error) {
	prepared, args, err := x.resolveExecute(ctx, create.Query.GetExecuteStmt())
	if err != nil {
		return nil, err
	}
	create = proto.CloneOf(create)
	create.Query = prepared.parsed.Node
	parsed := sql.Statement{
		Text: x.statement.parsed.Text, Node: &pg.Node{Node: &pg.Node_CreateTableAsStmt{CreateTableAsStmt: create}},
	}
	st := &Statement{Text: x.statement.Text, Params: prepared.Params, parsed: parsed, prepared: prepared.prepared}
	st.firstRead = prepared.firstRead
	c := utility(x.session.newExecution(st, args).define)
	c.writes = true
	return c, nil
}

// withoutPosition drops a position that refers to other text than the client sent.
func withoutPosition(err error) error {
	e := pgerror.From(err)
	e.Offset = 0
	return e
}

// evaluate returns the value of an expression that stands alone.
func (x *execution) evaluate(ctx context.Context, req sql.ExprRequest) (value types.Value, err error) {
	e, err := sql.BindExpr(ctx, req, x.scope())
	if err != nil {
		return value, err
	}
	if constant, ok := e.(*plan.Const); ok {
		return constant.Value, nil
	}
	var q plan.Query
	q.Root = &plan.Project{Input: plan.OneRow(), Items: []plan.Item{{Column: q.IDs.Column("value", e.Type()), Expr: e}}}
	_, err = x.stream(ctx, q, func(b *vector.Batch) error {
		value = b.Columns[0].Value(0).Clone()
		return nil
	})
	return value, err
}
