package session

import (
	"context"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/internal/database/write"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/session/copier"
	"github.com/dfd-sql/dfd/internal/session/pgcatalog"
	"github.com/dfd-sql/dfd/internal/session/settings"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// request returns what the database needs to know of the statement.
func (x *execution) request() database.Request {
	mode := x.settings.Mode
	return database.Request{
		Identity: x.identity(), OpenFiles: x.openFiles, Setting: x.storedSetting, Become: x.become,
		MayStore: x.settings.MayStore, Sessions: otherSessions{x}, System: x.systemSchema,
		Scope: x.scope(), SearchPath: x.searchPath(), EnvWith: x.envWith,
		// LOCK TABLE takes no snapshot, so that the one after it sees what the lock has waited for.
		Repeatable:      x.repeatable() && x.statement.parsed.Node.GetLockStmt() == nil,
		RefusesPolicies: !x.settings.RowSecurity, SkipsBodies: !x.settings.CheckFunctionBodies,
		Mode: write.Mode{
			ReadOnly: mode.ReadOnly, Serializable: mode.Isolation == settings.Serializable,
			Replica: x.settings.ReplicationRole == "replica",
		},
		Wait: txn.Wait{Timeout: x.settings.LockTimeout}, Runner: x,
		Notice: func(notice *pgerror.Error) { x.session.notify("NOTICE", notice) },
		Warn:   func(warning *pgerror.Error) { x.session.notify("WARNING", warning) },
	}
}

func (x *execution) repeatable() bool {
	isolation := x.settings.Mode.Isolation
	return isolation == settings.RepeatableRead || isolation == settings.Serializable
}

// fixMode notes that the transaction has run a query. One that keeps to a
// snapshot takes it now, even if this query reads no table.
func (x *execution) fixMode(ctx context.Context) (err error) {
	t := x.session.transaction()
	if t.queried = true; t.inBlock() && x.repeatable() {
		_, err = x.stored.View(ctx)
	}
	return err
}

// Relation implements [sql.Catalog].
func (x *execution) Relation(ctx context.Context, schema, name string) (*sql.Relation, error) {
	x.usedCatalog.Store(true)
	if schema == copier.InputSchema {
		return &sql.Relation{Name: name, Table: x.input}, nil
	}
	return x.unlessRestricted(x.stored.Relation(ctx, schema, name))
}

// unlessRestricted enforces restrict_nonsystem_relation_kind, with which pg_dump guards against a table that has become a view.
func (x *execution) unlessRestricted(r *sql.Relation, err error) (*sql.Relation, error) {
	if r != nil && r.View != "" && !namespace.IsSystem(r.Schema) && slices.Contains(x.settings.Restricted, "view") {
		return nil, pgerror.New(pgerror.ObjectNotInPrerequisiteState,
			"access to non-system view \"%s\" is restricted", r.Name)
	}
	return r, err
}

// Target implements [sql.Catalog].
func (x *execution) Target(ctx context.Context, schema, name string) (*sql.Relation, error) {
	if schema == copier.InputSchema {
		return x.Relation(ctx, schema, name)
	}
	x.usedCatalog.Store(true)
	return x.unlessRestricted(x.stored.Target(ctx, schema, name))
}

// Files implements [sql.Catalog].
func (x *execution) Files(ctx context.Context, f sql.Files) (plan.Table, error) {
	if err := x.mayNameFiles(ctx); err != nil {
		return nil, err
	}
	return x.openFiles(ctx, f)
}

func (x *execution) openFiles(ctx context.Context, f sql.Files) (plan.Table, error) {
	x.usedCatalog.Store(true)
	return x.stored.OpenFiles(ctx, table.Spec{
		Format: f.Format, Location: f.Path, Options: f.Options, Stores: x.session.engine.stores,
		Columns: f.Columns, WithFileColumn: true,
	})
}

// Schemas implements [function.Session].
func (x *execution) Schemas(ctx context.Context, implicit bool) ([]string, error) {
	names, err := x.stored.Resolver(ctx)
	if err != nil {
		return nil, err
	}
	return names.Path(implicit), nil
}

// Sequences implements [function.Session].
func (x *execution) Sequences() function.Sequences { return x.stored }

// Stored implements [pgcatalog.Session].
func (x *execution) Stored() (pgcatalog.Stored, error) {
	x.usedCatalog.Store(true)
	view, err := x.stored.View(x.session.ctx)
	if err != nil {
		return pgcatalog.Stored{}, err
	}
	names, err := x.stored.Resolver(x.session.ctx)
	if err != nil {
		return pgcatalog.Stored{}, err
	}
	return pgcatalog.Stored{
		Catalog: view.Catalog, Committed: view.Committed(), Commit: view.Commits(), Names: names, Path: names.Path(true),
		Role: x.identity().Role, Alias: x.session.alias, Counter: x.session.stored.Counter,
		Context: func() (context.Context, error) { return x.enter(x.session.ctx) },
		Warn:    x.warnAfterwards, Routines: routines{x},
		Size: func(table *catalog.Relation) (rows, bytes int64) {
			data := view.Data(table.OID)
			return data.Rows(), data.Size()
		},
	}, nil
}

func (x *execution) discardStored(ctx context.Context, target pg.DiscardMode) error {
	conn, all := x.session.stored, target == pg.DiscardMode_DISCARD_ALL
	if all {
		x.AdvisoryLocks().UnlockAll()
	}
	if all || target == pg.DiscardMode_DISCARD_SEQUENCES {
		conn.DiscardSequences()
	}
	if all || target == pg.DiscardMode_DISCARD_TEMP {
		return conn.DiscardTemporary(ctx)
	}
	return nil
}
