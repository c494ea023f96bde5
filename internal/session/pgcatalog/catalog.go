// Package pgcatalog presents the catalog as PostgreSQL's clients expect to find
// it: the tables of pg_catalog and information_schema, the names behind
// regclass and its kin, and functions such as pg_get_viewdef.
//
// The tables are ordinary ones, whose rows are made when a scan starts, so the
// engine runs a client's catalog queries like any others. tables.txt gives
// their columns, and [Catalog.rowsOf] says what fills them. All of it is made
// from one model of PostgreSQL's objects, in which the system's own tables and
// the indexes that stand for keys are relations like a user's. A scan that
// asks about some relations makes only those; see focus.go.
package pgcatalog

import (
	"context"
	"iter"
	"sync"
	"time"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/session/settings"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// Session is the part of a session that the catalogs show. A query's threads
// call Catalog, Stored and IsDatabase; the rest is called only while a statement is bound.
type Session interface {
	function.Session
	// Catalog returns the Catalog of the running statement.
	Catalog() *Catalog
	// Stored returns what the statement can see of the warehouse.
	Stored() (Stored, error)
	// IsDatabase reports whether a name means the session's database.
	IsDatabase(name string) bool
	Settings() settings.State
	// Activity lists the sessions of every node.
	Activity(ctx context.Context) []Activity
	// Locks lists those of every node. A query's threads may call it.
	Locks(ctx context.Context) ([]lock.Status, error)
	// ExportSnapshot is pg_export_snapshot. A query's threads may call it.
	ExportSnapshot(ctx context.Context) (string, error)
	Prepared() []Prepared
	Cursors() []Cursor
}

// Stored is the warehouse as a statement sees it.
type Stored struct {
	Catalog catalog.Snapshot
	// Committed is the catalog without the transaction's own changes.
	Committed catalog.Snapshot
	// Commit is the number of the latest commit.
	Commit uint64
	// Names knows the provided schemas, and Context returns the one in which to ask them.
	Names   namespace.Resolver
	Context func() (context.Context, error)
	// Warn passes a warning on to the client once the statement has run. A query's threads may call it.
	Warn func(*pgerror.Error)
	// Path is the search path, with the schemas that are searched implicitly.
	Path []string
	// Role is the OID of the current role, and Alias is as in [access.Directory].
	Role  uint32
	Alias string
	// Size returns how much a managed table holds.
	Size func(table *catalog.Relation) (rows, bytes int64)
	// Routines finds the functions that a domain's checks call.
	Routines sql.Routines
	// Counter returns the last value of a sequence, and whether it has been drawn.
	Counter func(sequence uint32) (last int64, drawn bool)
}

// Activity is a row of pg_stat_activity. A zero time is NULL.
type Activity struct {
	PID, Role, Database                uint32
	TLS                                TLS
	User, Application, Address         string
	State, Query                       string
	Connected, Began, Started, Changed time.Time
}

// TLS describes a connection's encryption, and is zero without any.
type TLS struct{ Version, Cipher string }

// Prepared is a row of pg_prepared_statements.
type Prepared struct {
	Name, Text      string
	Made            time.Time
	Params, Results []types.Type
	FromSQL         bool
}

// Cursor is a row of pg_cursors.
type Cursor struct {
	Name, Text           string
	Made                 time.Time
	Hold, Binary, Scroll bool
}

// Catalog is the system catalogs as one statement sees them. It is safe for
// concurrent use.
type Catalog struct {
	env     *function.Env
	session Session
	model   func() (*model, error)
}

// New returns the catalogs of the statement that has env. It reads nothing yet.
func New(env *function.Env, session Session) *Catalog {
	c := &Catalog{env: env, session: session}
	c.model = sync.OnceValues(c.load)
	return c
}

// Relation returns a table of pg_catalog or information_schema, or nil.
func (c *Catalog) Relation(ctx context.Context, schema, name string) *sql.Relation {
	table := systemTables()[[2]string{schema, name}]
	if table == nil {
		return nil
	}
	fill := c.rowsOf(ctx, name)
	rows := &systemScan{catalog: c, table: table, filler: func(context.Context) (filler, error) { return fill, nil }}
	if name == "pg_locks" {
		rows.filler = c.lockRows
	}
	return &sql.Relation{OID: table.oid, Schema: schema, Name: name, Columns: table.declared, Table: rows}
}

// row gives values to some of a table's columns, by name.
type row map[string]types.Value

// filler adds the rows of a table.
type filler func(m *model, add func(row))

// rowsOf returns what fills a table, or nil if dfd has none of its objects.
func (c *Catalog) rowsOf(ctx context.Context, table string) filler {
	switch table {
	case "pg_settings":
		return settingRows(c.session.Settings())
	case "pg_stat_activity":
		return activityRows(c.session.Activity(ctx))
	case "pg_stat_database":
		return databaseStatisticsRows(c.session.Activity(ctx))
	case "pg_stat_ssl":
		return encryptionRows(c.session.Activity(ctx))
	case "pg_stat_gssapi":
		return gssapiRows(c.session.Activity(ctx))
	case "pg_prepared_statements":
		return preparedRows(c.session.Prepared())
	case "pg_cursors":
		return cursorRows(c.session.Cursors())
	}
	if fill := userTypeRowsOf(table); fill != nil {
		return fill
	}
	return map[string]filler{
		"pg_namespace": (*model).namespaceRows, "pg_class": (*model).classRows, "pg_attribute": (*model).attributeRows,
		"pg_attrdef": (*model).defaultRows, "pg_constraint": (*model).constraintRows, "pg_index": (*model).indexRows,
		"pg_sequence": (*model).sequenceRows, "pg_description": (*model).descriptionRows, "pg_depend": (*model).dependRows,
		"pg_tables": (*model).tableListRows, "pg_views": (*model).viewListRows, "pg_indexes": (*model).indexListRows,
		"pg_sequences": (*model).sequenceListRows, "pg_matviews": (*model).materializedListRows,

		"pg_rewrite": (*model).ruleRows, "pg_operator": (*model).operatorRows, "pg_cast": (*model).castRows,
		"pg_stat_all_tables": (*model).tableStatisticsRows, "pg_stat_user_tables": (*model).tableStatisticsRows,
		"pg_statio_all_tables": (*model).tableReadRows, "pg_statio_user_tables": (*model).tableReadRows,
		"pg_stat_all_indexes": (*model).indexStatisticsRows, "pg_stat_user_indexes": (*model).indexStatisticsRows,
		"pg_statio_user_indexes": (*model).indexStatisticsRows,

		"pg_policy": (*model).policyRows, "pg_policies": (*model).policyListRows,
		"pg_type": (*model).typeRows, "pg_proc": (*model).procRows, "pg_aggregate": (*model).aggregateRows,
		"pg_am": (*model).accessMethodRows, "pg_collation": (*model).collationRows, "pg_language": (*model).languageRows,
		"pg_tablespace": (*model).tablespaceRows, "pg_database": (*model).databaseRows,
		"pg_timezone_names": (*model).zoneRows, "pg_timezone_abbrevs": (*model).abbreviationRows,

		"pg_roles": (*model).roleRows, "pg_authid": (*model).authRows, "pg_user": (*model).userRows, "pg_shadow": (*model).shadowRows,
		"pg_group": (*model).groupRows, "pg_auth_members": (*model).memberRows, "pg_db_role_setting": (*model).roleSettingRows,
		"pg_default_acl": (*model).defaultPrivilegeRows, "pg_init_privs": (*model).initialPrivilegeRows,
		"pg_shdescription": (*model).sharedDescriptionRows, "usage_privileges": (*model).standardUsageGrantRows,
		"enabled_roles": (*model).standardEnabledRoleRows, "applicable_roles": (*model).standardApplicableRoleRows,
		"table_privileges": standardTableGrants(true), "role_table_grants": standardTableGrants(false),
		"column_privileges": standardColumnGrants(true), "role_column_grants": standardColumnGrants(false),

		"schemata": (*model).standardSchemaRows, "tables": (*model).standardTableRows, "views": (*model).standardViewRows,
		"columns": (*model).standardColumnRows, "sequences": (*model).standardSequenceRows,
		"table_constraints": (*model).standardConstraintRows, "key_column_usage": (*model).standardKeyRows,
		"constraint_column_usage": (*model).standardUsageRows, "referential_constraints": (*model).standardReferenceRows,
		"check_constraints": (*model).standardCheckRows, "character_sets": (*model).standardCharacterSetRows,
		"routines": (*model).standardRoutineRows, "parameters": (*model).standardParameterRows,
		"view_table_usage": (*model).standardViewTableRows, "view_column_usage": (*model).standardViewColumnRows,
		"constraint_table_usage": (*model).standardKeyTableRows, "element_types": (*model).standardElementRows,
		"collations": (*model).standardCollationRows, "information_schema_catalog_name": (*model).standardCatalogRows,
	}[table]
}

// Names yields the schema and the name of each system table, in no order.
func Names() iter.Seq2[string, string] {
	return func(yield func(schema, name string) bool) {
		for key := range systemTables() {
			if !yield(key[0], key[1]) {
				return
			}
		}
	}
}
