package session

import (
	"context"
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/sql"
)

// command is a statement that is ready to run, once. Compiling it changed nothing.
type command struct {
	// result is nil if the statement returns no rows.
	result *Result
	// params, if not nil, are the types that binding gave the parameters.
	params []types.Type
	// query is set if the statement is one that the binder takes.
	query *sql.Query
	// pausable says that run changes nothing, so that it may wait between
	// batches while the session does other things.
	pausable bool
	// writes says that run changes only what rolling back undoes, so that it can be tried again.
	writes bool
	// commits says that the write is committed at once, whatever the client sends next.
	commits bool
	run     func(ctx context.Context, out output) (tag string, err error)
}

// utility returns a command with no rows.
func utility(run func(ctx context.Context) (tag string, err error)) *command {
	return &command{run: func(ctx context.Context, _ output) (string, error) { return run(ctx) }}
}

// counted returns a tag that ends with a number of rows.
func counted(command string, rows int64) string { return command + " " + strconv.FormatInt(rows, 10) }

// compile returns the command of a statement. If args is nil, the command is
// only to be described.
func (s *Session) compile(ctx context.Context, st *Statement, args []types.Value) (*command, error) {
	if st.parsed.Text == "" {
		return &command{}, nil
	}
	if err := s.admit(st.parsed.Node); err != nil {
		return nil, err
	}
	x := s.newExecution(st, args)
	if s.engine.extensions.HasHooks() {
		return x.compileEntered(ctx)
	}
	return x.compile(ctx)
}

func (x *execution) compile(ctx context.Context) (*command, error) {
	s, st := x.session, x.statement
	switch command := st.parsed.Command.(type) {
	case *sql.Describe:
		return x.compileDescribe(ctx, command)
	case *sql.ShowTables:
		return x.compileShowTables(), nil
	case *sql.RestoreTable:
		return x.compileRestore(ctx, command)
	case *sql.PurgeHistory:
		return x.compileAlone("PURGE HISTORY"), nil
	}
	if isQuery(st.parsed.Node) || st.substrait != nil {
		return x.thenWarning(x.compileQuery(ctx, st.parsed.Node))
	}
	switch node := st.parsed.Node.GetNode().(type) {
	case *pg.Node_ExplainStmt:
		return x.compileExplain(ctx, node.ExplainStmt)
	case *pg.Node_ExecuteStmt:
		return x.compileExecute(ctx, node.ExecuteStmt)
	case *pg.Node_CreateTableAsStmt:
		if node.CreateTableAsStmt.Query.GetExecuteStmt() != nil && x.args != nil {
			return x.compileCreateAsExecute(ctx, node.CreateTableAsStmt)
		}
	case *pg.Node_DeclareCursorStmt:
		return x.compileDeclare(ctx, node.DeclareCursorStmt)
	case *pg.Node_CreatedbStmt:
		return x.compileAlone("CREATE DATABASE"), nil
	case *pg.Node_DropdbStmt:
		return x.compileAlone("DROP DATABASE"), nil
	case *pg.Node_FetchStmt:
		return s.compileFetch(node.FetchStmt), nil
	case *pg.Node_VariableShowStmt:
		return s.compileShow(node.VariableShowStmt.Name)
	}
	if run := x.ownUtility(); run != nil {
		return utility(run), nil
	}
	c := utility(x.define)
	c.writes = true
	return c, nil
}

// isQuery reports whether a statement is one that the binder takes.
func isQuery(statement *pg.Node) bool {
	switch node := statement.GetNode().(type) {
	case *pg.Node_SelectStmt:
		first := node.SelectStmt
		for first.Larg != nil {
			first = first.Larg
		}
		return first.IntoClause == nil
	case *pg.Node_InsertStmt, *pg.Node_UpdateStmt, *pg.Node_DeleteStmt, *pg.Node_MergeStmt:
		return true
	}
	return false
}

// ownUtility returns what runs a statement that concerns the session alone and
// has neither rows nor parameters. It is nil for any other.
func (x *execution) ownUtility() func(context.Context) (string, error) {
	s, parsed := x.session, x.statement.parsed
	switch node := parsed.Node.GetNode().(type) {
	case *pg.Node_TransactionStmt:
		return func(ctx context.Context) (string, error) { return s.runTransaction(ctx, node.TransactionStmt) }
	case *pg.Node_VariableSetStmt:
		return func(ctx context.Context) (string, error) { return x.runSet(ctx, node.VariableSetStmt) }
	case *pg.Node_PrepareStmt:
		return func(ctx context.Context) (string, error) { return s.runPrepare(ctx, parsed.Text, node.PrepareStmt) }
	case *pg.Node_DeallocateStmt:
		return func(context.Context) (string, error) { return s.runDeallocate(node.DeallocateStmt) }
	case *pg.Node_ClosePortalStmt:
		return func(context.Context) (string, error) { return s.runClose(node.ClosePortalStmt.Portalname) }
	case *pg.Node_DiscardStmt:
		return func(ctx context.Context) (string, error) { return x.runDiscard(ctx, node.DiscardStmt.Target) }
	case *pg.Node_CopyStmt:
		return func(ctx context.Context) (string, error) { return x.runCopy(ctx, node.CopyStmt) }
	case *pg.Node_UnlistenStmt:
		// Pools send it to reset a session, which cannot have been listening.
		return func(context.Context) (string, error) { return "UNLISTEN", nil }
	}
	return nil
}
