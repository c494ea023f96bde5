// Package ddl runs the statements that define things: CREATE, ALTER and DROP of
// databases, schemas and relations, and their kin. It passes those on roles and
// grants to package roles.
//
// A definition never changes an object in place. It looks the object up in its
// snapshot of the catalog, checks the role's rights, and puts a changed copy in
// the transaction, where its next step sees it. One that fails may have put
// some of its changes, so the caller then rolls back.
//
// To add a statement, give it a method of [definer] and a case in define.go.
package ddl

import (
	"context"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/history"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/internal/database/write"
	"github.com/dfd-sql/dfd/internal/extension"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// Statement is the running statement, through which the queries within a definition find their names.
type Statement interface {
	// Refresh lets it see the transaction's latest changes, and returns what it then sees.
	Refresh() txn.View
	// RunAs makes the rest of it find names as a role does, on a search path.
	RunAs(role uint32, searchPath []string)
	ResolverOf(catalog.Snapshot) namespace.Resolver
	HistoryOf(catalog.Snapshot) history.Reader
	// Evaluate returns the values of a query's one column, which should have one row.
	Evaluate(context.Context, plan.Query) ([]types.Value, error)
	// ViewCatalog returns what finds the names in a view's query.
	ViewCatalog(view *catalog.Relation, invoker uint32) sql.Catalog
	// SpecOf describes an external table with the given columns to its format.
	SpecOf(e *catalog.External, columns []catalog.Column) table.Spec
	// Writes returns what runs its changes to rows.
	Writes() *write.Statement
}

// Request is all that a definition works with.
type Request struct {
	Statement Statement
	// View is what the statement sees when the definition starts.
	View       txn.View
	Store      *txn.Store
	Txn        *txn.Txn
	Extensions *extension.Registry
	// Database is the OID of the session's.
	Database uint32
	// OnCommit has the session's temporary tables to drop (true) or empty at each commit.
	OnCommit map[uint32]bool

	// The rest is as in the Request of package database. Only [Run] needs more than the identity.
	access.Identity
	Scope       sql.Scope
	SearchPath  []string
	SkipsBodies bool
	write.Mode
	Wait         txn.Wait
	Runner       write.Runner
	Sessions     Sessions
	Notice, Warn func(*pgerror.Error)
	Become       func(*catalog.Role)
	Setting      func(context.Context, *pg.VariableSetStmt) (catalog.Setting, error)
	MayStore     func(setting string) error
}

// definer runs one statement that defines something. Each step sees the
// changes of those before it. It never changes the statement's tree.
type definer struct {
	Statement
	ctx  context.Context
	req  Request
	txn  *txn.Txn
	view txn.View
	// rows counts those that CREATE TABLE AS stored, and is otherwise negative.
	rows int64
	// calls has the SQL functions that the statement's calls have turned out to mean.
	calls map[callSite]uint32
}

func newDefiner(ctx context.Context, req Request) *definer {
	return &definer{Statement: req.Statement, ctx: ctx, req: req, txn: req.Txn, view: req.View, rows: -1}
}

// runAs makes the rest of the statement run as a role, on a search path.
func (d *definer) runAs(role uint32, searchPath []string) {
	d.req.Role, d.req.SearchPath = role, searchPath
	d.RunAs(role, searchPath)
}

// ApplyOnCommit drops or empties the temporary tables that ask for it.
func ApplyOnCommit(ctx context.Context, req Request) error {
	return newDefiner(ctx, req).applyOnCommit()
}

// DropTemporary drops all the session's temporary objects.
func DropTemporary(ctx context.Context, req Request) error {
	d := newDefiner(ctx, req)
	drop := d.newDrop()
	for r := range d.catalog().Members(catalog.TemporarySchema) {
		drop.mark(r)
	}
	return drop.run()
}

// ConfigurePassword is [roles.Editor.ConfigurePassword].
func ConfigurePassword(ctx context.Context, req Request, password string) error {
	return newDefiner(ctx, req).roles().ConfigurePassword(password)
}
