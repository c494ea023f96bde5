package parse

import pg "github.com/pganalyze/pg_query_go/v6"

// Effect is the most that a statement may change.
type Effect int

// The effects, from the least.
const (
	ChangesNothing Effect = iota
	ChangesRows
	ChangesDefinitions
)

// Effect judges a statement by its text. One that is not known to be harmless counts as a definition.
func (s Statement) Effect() Effect {
	switch s.Command.(type) {
	case nil:
		return effectOf(s.Node)
	case *Describe, *ShowTables:
		return ChangesNothing
	}
	return ChangesDefinitions
}

func effectOf(statement *pg.Node) Effect {
	switch node := statement.GetNode().(type) {
	case *pg.Node_SelectStmt:
		return effectOfSelect(node.SelectStmt)
	case *pg.Node_ExplainStmt:
		return effectOf(node.ExplainStmt.Query)
	case *pg.Node_PrepareStmt:
		return effectOf(node.PrepareStmt.Query)
	case *pg.Node_CopyStmt:
		if node.CopyStmt.IsFrom || node.CopyStmt.Filename != "" {
			return ChangesRows
		}
		return effectOf(node.CopyStmt.Query)
	case *pg.Node_InsertStmt, *pg.Node_UpdateStmt, *pg.Node_DeleteStmt, *pg.Node_MergeStmt, *pg.Node_TruncateStmt,
		*pg.Node_ExecuteStmt:
		return ChangesRows
	case nil, *pg.Node_TransactionStmt, *pg.Node_VariableSetStmt, *pg.Node_VariableShowStmt, *pg.Node_DeallocateStmt,
		*pg.Node_DeclareCursorStmt, *pg.Node_FetchStmt, *pg.Node_ClosePortalStmt, *pg.Node_DiscardStmt,
		*pg.Node_LockStmt, *pg.Node_ConstraintsSetStmt, *pg.Node_UnlistenStmt, *pg.Node_VacuumStmt:
		return ChangesNothing
	}
	return ChangesDefinitions
}

func effectOfSelect(query *pg.SelectStmt) (effect Effect) {
	for _, cte := range query.WithClause.GetCtes() {
		effect = max(effect, effectOf(cte.GetCommonTableExpr().GetCtequery()))
	}
	for ; query != nil; query = query.Larg {
		if query.IntoClause != nil {
			return ChangesDefinitions
		}
	}
	return effect
}
