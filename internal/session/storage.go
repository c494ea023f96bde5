package session

import (
	"cmp"
	"context"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database"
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
		Sessions: otherSessions{x},
		Scope:    x.scope(), SearchPath: x.searchPath(),
		// LOCK TABLE takes no snapshot, so that the one after it sees what the lock has waited for.
		Repeatable: x.repeatable() && x.statement.parsed.Node.GetLockStmt() == nil,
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
	return x.lookUp(ctx, schema, name, x.stored.Relation)
}

// Target implements [sql.Catalog].
func (x *execution) Target(ctx context.Context, schema, name string) (*sql.Relation, error) {
	return x.lookUp(ctx, schema, name, x.stored.Target)
}

// finder is a way to look a relation up.
type finder func(ctx context.Context, schema, name string) (*sql.Relation, error)

func (x *execution) lookUp(ctx context.Context, schema, name string, findStored finder) (*sql.Relation, error) {
	x.usedCatalog.Store(true)
	if schema == copier.InputSchema {
		return &sql.Relation{Name: name, Table: x.input}, nil
	}
	if system := x.systemRelation(ctx, cmp.Or(schema, "pg_catalog"), name); system != nil {
		return x.guardSystem(ctx, system)
	}
	if provided, err := x.provided(ctx, schema, name); provided != nil || err != nil {
		return provided, err
	}
	stored, err := findStored(ctx, schema, name)
	if err != nil || schema != "" {
		return stored, err
	}
	for _, schema := range x.searchPath() {
		if stored != nil && (stored.Schema == schema || strings.HasPrefix(stored.Schema, "pg_temp")) {
			break
		}
		if system := x.systemRelation(ctx, schema, name); system != nil {
			return x.guardSystem(ctx, system)
		}
		if provided, err := x.provided(ctx, schema, name); provided != nil || err != nil {
			return provided, err
		}
	}
	return stored, nil
}

// clusterSchema holds the views of package distributed.
const clusterSchema = "dfd"

func isSystemSchema(name string) bool {
	return name == clusterSchema || name == "pg_catalog" || name == "information_schema"
}

func (x *execution) systemRelation(ctx context.Context, schema, name string) *sql.Relation {
	if schema == clusterSchema {
		if table := x.session.engine.node.View(name, x.watcher()); table != nil {
			return &sql.Relation{Schema: schema, Name: name, Table: table}
		}
	}
	return x.catalog.Relation(ctx, schema, name)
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
	engine := x.session.engine
	return engine.extensions.Formats().Open(ctx, table.Spec{
		Format: f.Format, Location: f.Path, Options: f.Options, Stores: engine.stores,
		Columns: f.Columns, WithFileColumn: true,
	})
}

// Schemas implements [function.Session].
func (x *execution) Schemas(ctx context.Context, implicit bool) ([]string, error) {
	return x.stored.Schemas(ctx, implicit)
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
	shown, err := x.withProvided(view.Catalog)
	if err != nil {
		return pgcatalog.Stored{}, err
	}
	path, err := x.stored.Schemas(x.session.ctx, true)
	return pgcatalog.Stored{
		Catalog: shown, Commit: view.Commits(), Path: path, Role: x.identity().Role, Alias: x.session.alias, Counter: x.session.stored.Counter,
		Size: func(table *catalog.Relation) (rows, bytes int64) {
			data := view.Data(table.OID)
			return data.Rows(), data.Size()
		},
	}, err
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
