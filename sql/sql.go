// Package sql turns SQL text into plans.
//
// [Parse] cuts text into statements with PostgreSQL's own grammar, plus the few
// that dfd adds. [BindQuery] resolves the names and types of a query or of an
// INSERT, UPDATE, DELETE or MERGE by PostgreSQL's rules, and lowers it to a
// plain plan that the planner has yet to improve. Other statements need no
// plan, so their callers work from the tree, with [ResolveType] and [BindExpr]
// for the types and expressions in it.
//
// The positions in trees and errors count bytes of the whole text given to Parse.
package sql

import (
	"context"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/collation"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/sql/internal/bind"
	"github.com/dfd-sql/dfd/sql/internal/parse"
)

// What Parse returns.
type (
	// Statement is one statement: its text, and its tree or its Command.
	Statement = parse.Statement
	// Command is a statement that PostgreSQL does not have.
	Command = parse.Command
	// CreateExternalTable is CREATE EXTERNAL TABLE.
	CreateExternalTable = parse.CreateExternalTable
	// CreateExternalSchema is CREATE EXTERNAL SCHEMA.
	CreateExternalSchema = parse.CreateExternalSchema
	// RefreshTable is REFRESH TABLE.
	RefreshTable = parse.RefreshTable
	// RestoreTable is RESTORE TABLE.
	RestoreTable = parse.RestoreTable
	// PurgeHistory is PURGE HISTORY.
	PurgeHistory = parse.PurgeHistory
	// Describe is DESCRIBE of a table, a path or a query.
	Describe = parse.Describe
	// ShowTables is SHOW TABLES.
	ShowTables = parse.ShowTables
)

// What binding takes and returns.
type (
	// Scope is all that a statement can see.
	Scope = bind.Scope
	// Catalog finds the relations and files that a statement names.
	Catalog = bind.Catalog
	// PastCatalog is a Catalog that also finds tables as they were.
	PastCatalog = bind.PastCatalog
	// Relation is a table or a view.
	Relation = bind.Relation
	// RelationName names a table or a view.
	RelationName = bind.RelationName
	// Column is a declared column of a relation.
	Column = bind.Column
	// Check is a CHECK constraint.
	Check = bind.Check
	// Files names files to read as one table.
	Files = bind.Files
	// Query is a bound statement.
	Query = bind.Query
	// Field is a column of a statement's result.
	Field = bind.Field
	// Key is a unique index.
	Key = bind.Key
	// Write is a part of a statement that changes or locks rows.
	Write = bind.Write
	// LockStrength is that of a clause such as FOR UPDATE.
	LockStrength = bind.LockStrength
	// ExprRequest asks for an expression that stands outside any query.
	ExprRequest = bind.ExprRequest
	// Routines finds SQL functions.
	Routines = bind.Routines
	// Routine is a SQL function.
	Routine = bind.Routine
	// Parameter is an input of a Routine.
	Parameter = bind.Parameter
	// Body is the statements of a Routine.
	Body = bind.Body
	// Calls says what becomes of a statement's calls of routines.
	Calls = bind.Calls
	// RowSecurity is the policies of a table that apply to a role.
	RowSecurity = bind.RowSecurity
	// Policy is one of those.
	Policy = bind.Policy
	// Condition is the USING or the WITH CHECK of a Policy.
	Condition = bind.Condition
)

// OtherDatabaseHint goes with the refusal of PostgreSQL's own ways to reach another server.
const OtherDatabaseHint = bind.OtherDatabaseHint

// CrossDatabase returns the error for a name that reaches into another database.
func CrossDatabase(name string) error { return bind.CrossDatabase(name) }

// TimeOf returns the time that a query for a timestamptz has given a clause.
func TimeOf(clause string, values []types.Value) (time.Time, error) {
	return bind.TimeOf(clause, values)
}

// AnyColumn asks a Relation's Permit about the relation, or else any one of its columns.
const AnyColumn = bind.AnyColumn

// The strengths of a locking clause.
const (
	ForKeyShare    = bind.ForKeyShare
	ForShare       = bind.ForShare
	ForNoKeyUpdate = bind.ForNoKeyUpdate
	ForUpdate      = bind.ForUpdate
)

// Parse returns the statements in text, of which there may be none.
func Parse(text string) ([]Statement, error) { return parse.Statements(text) }

// Comments returns the comments in text. Those that follow each other come as one.
func Comments(text string) []string { return parse.Comments(text) }

// Redact returns text as it may be shown or logged: without its passwords, nor
// the secrets in its options and URLs.
func Redact(text string) string { return objstore.Redact(parse.Redact(text)) }

// MaskLiterals is like [Redact] for text that does not parse, where any literal may be a secret.
func MaskLiterals(text string) string { return parse.MaskLiterals(text) }

// Normalize returns a statement with a parameter in place of each literal, and without its comments.
func Normalize(text string) string { return parse.Normalize(text) }

// The results of a statement's Effect.
const (
	ChangesRows        = parse.ChangesRows
	ChangesDefinitions = parse.ChangesDefinitions
)

// ParseExpr returns the tree of one expression, such as a stored default.
func ParseExpr(text string) (*pg.Node, error) { return parse.Expr(text) }

// Deparse returns text that parses to the given statement.
func Deparse(statement *pg.Node) (string, error) { return parse.Deparse(statement) }

// QuoteNames takes text that [Deparse] wrote before there were shorthands, and quotes the names that now need it.
func QuoteNames(text string) string { return parse.QuoteNames(text) }

// DeparseExpr returns text that [ParseExpr] turns into the given expression.
func DeparseExpr(expr *pg.Node) (string, error) { return parse.DeparseExpr(expr) }

// BindQuery binds a SELECT, VALUES, INSERT, UPDATE, DELETE or MERGE. It does
// not change the tree, which can be bound again.
func BindQuery(ctx context.Context, statement *pg.Node, scope Scope) (*Query, error) {
	return bind.Statement(ctx, statement, scope)
}

// BindExpr binds an expression that holds no subquery, aggregate, window
// function or set-returning function.
func BindExpr(ctx context.Context, req ExprRequest, scope Scope) (plan.Expr, error) {
	return bind.Expr(ctx, req, scope)
}

// ResolveType returns the type that name spells, with its modifier. A numeric
// is in the dynamic form.
func ResolveType(name *pg.TypeName, settings *types.Settings) (types.Type, error) {
	return bind.TypeName(name, settings.UserTypes())
}

// ExtensionOf returns the OID of the extension whose function a dotted name spells, or 0.
func ExtensionOf(names []string, user types.UserTypes) uint32 {
	oid, _ := bind.ExtensionOf(names, user)
	return oid
}

// CheckBody binds the statements of a routine that is being made, and checks its result.
func CheckBody(ctx context.Context, routine *Routine, statements []*pg.Node, scope Scope) ([]*Query, error) {
	return bind.CheckBody(ctx, routine, statements, scope)
}

// CheckPolicy binds a condition of a policy that is being made, and returns its references to the table's row.
func CheckPolicy(
	ctx context.Context, condition *pg.Node, table *Relation, scope Scope,
) (*Query, []*pg.ColumnRef, error) {
	return bind.CheckPolicy(ctx, condition, table, scope)
}

// NotUpdatable says why a view with some query cannot be written, or returns "" if it can.
func NotUpdatable(query *pg.SelectStmt, functions *function.Table) string {
	return bind.NotUpdatable(query, functions)
}

// Keyword is a word that the grammar knows.
type Keyword = parse.Keyword

// Keywords returns the grammar's keywords, in order.
func Keywords() ([]Keyword, error) { return parse.Keywords() }

// ResolveCollation returns the collation that a COLLATE clause gives values of type t.
func ResolveCollation(clause *pg.CollateClause, t types.Type) (collation.Name, error) {
	return bind.ResolveCollation(clause, t)
}
