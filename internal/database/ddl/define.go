package ddl

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/history"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/internal/database/roles"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

func unsupportedStatement(statement sql.Statement) error {
	err := pgerror.Unsupported("%s", commandName(statement.Text))
	switch statement.Node.GetNode().(type) {
	case *pg.Node_CreateForeignServerStmt, *pg.Node_CreateForeignTableStmt, *pg.Node_CreateFdwStmt,
		*pg.Node_CreateUserMappingStmt, *pg.Node_ImportForeignSchemaStmt:
		return err.WithHint(sql.OtherDatabaseHint)
	case *pg.Node_CreateRangeStmt:
		return pgerror.Unsupported("CREATE TYPE ... AS RANGE")
	}
	if statement.Node.GetDefineStmt().GetKind() == pg.ObjectType_OBJECT_TYPE {
		return pgerror.Unsupported("CREATE TYPE of a base or shell type")
	}
	return err
}

// Run runs a definition, and returns its tag.
func Run(ctx context.Context, req Request, statement sql.Statement) (string, error) {
	d := newDefiner(ctx, req)
	tag, run := d.harmless(statement.Node)
	if run == nil {
		tag, run = d.change(statement)
		if run == nil {
			return "", unsupportedStatement(statement)
		}
		if err := d.req.MayChange(tag); err != nil {
			return "", err
		}
	}
	if err := run(); err != nil {
		return "", err
	}
	if err := d.noteSpellings(req.View.Catalog); err != nil {
		return "", err
	}
	if err := d.txn.View().CheckAtomic(); err != nil {
		return "", err
	}
	if err := d.txn.LockEdits(ctx, d.req.Wait); err != nil || d.rows < 0 {
		return tag, err
	}
	return "SELECT " + strconv.FormatInt(d.rows, 10), nil
}

// change returns the tag of a statement that changes something and what runs
// it, which is nil if nothing does.
func (d *definer) change(statement sql.Statement) (tag string, run func() error) {
	switch c := statement.Command.(type) {
	case *sql.CreateExternalTable:
		return "CREATE EXTERNAL TABLE", with(d.createExternalTable, c)
	case *sql.CreateExternalSchema:
		return "CREATE EXTERNAL SCHEMA", with(d.createExternalSchema, c)
	case *sql.RefreshTable:
		return "REFRESH TABLE", with(d.refreshTable, c.Table)
	case *sql.RestoreTable:
		return "RESTORE TABLE", with(d.restoreTables, c)
	case *sql.PurgeHistory:
		return "PURGE HISTORY", with(d.purgeHistory, c)
	}
	if tag, run := d.typeChange(statement.Node); run != nil {
		return tag, run
	}
	if tag, run := d.functionChange(statement.Node); run != nil {
		return tag, run
	}
	if tag, run := d.policyChange(statement.Node); run != nil {
		return tag, run
	}
	switch n := statement.Node.GetNode().(type) {
	case *pg.Node_CreatedbStmt:
		return "CREATE DATABASE", with(d.createDatabase, n.CreatedbStmt)
	case *pg.Node_AlterDatabaseStmt:
		return "ALTER DATABASE", with(d.alterDatabase, n.AlterDatabaseStmt)
	case *pg.Node_AlterDatabaseRefreshCollStmt:
		return "ALTER DATABASE", with(d.refreshCollation, n.AlterDatabaseRefreshCollStmt.Dbname)
	case *pg.Node_DropdbStmt:
		return "DROP DATABASE", with(d.dropDatabase, n.DropdbStmt)
	case *pg.Node_CreateSchemaStmt:
		return "CREATE SCHEMA", with(d.createSchema, n.CreateSchemaStmt)
	case *pg.Node_CreateStmt:
		return "CREATE TABLE", with(d.createTable, n.CreateStmt)
	case *pg.Node_CreateTableAsStmt:
		if n.CreateTableAsStmt.Objtype == pg.ObjectType_OBJECT_MATVIEW {
			return "CREATE MATERIALIZED VIEW", with(d.createTableAs, n.CreateTableAsStmt)
		}
		return "CREATE TABLE AS", with(d.createTableAs, n.CreateTableAsStmt)
	case *pg.Node_SelectStmt:
		return "SELECT INTO", with(d.selectInto, statement.Node)
	case *pg.Node_ViewStmt:
		return "CREATE VIEW", with(d.createView, n.ViewStmt)
	case *pg.Node_RefreshMatViewStmt:
		return "REFRESH MATERIALIZED VIEW", with(d.refreshView, n.RefreshMatViewStmt)
	case *pg.Node_IndexStmt:
		return "CREATE INDEX", with(d.createIndex, n.IndexStmt)
	case *pg.Node_CreateSeqStmt:
		return "CREATE SEQUENCE", with(d.createSequence, n.CreateSeqStmt)
	case *pg.Node_AlterSeqStmt:
		return "ALTER SEQUENCE", with(d.alterSequence, n.AlterSeqStmt)
	case *pg.Node_AlterTableStmt:
		return onObject("ALTER", n.AlterTableStmt.Objtype, with(d.alterTable, n.AlterTableStmt))
	case *pg.Node_RenameStmt:
		switch n.RenameStmt.RenameType {
		case pg.ObjectType_OBJECT_ROLE:
			return "ALTER ROLE", with(d.roles().RenameRole, n.RenameStmt)
		case pg.ObjectType_OBJECT_DATABASE:
			return "ALTER DATABASE", with(d.renameDatabase, n.RenameStmt)
		}
		return onObject("ALTER", renamedIn(n.RenameStmt), with(d.rename, n.RenameStmt))
	case *pg.Node_AlterObjectSchemaStmt:
		return onObject("ALTER", n.AlterObjectSchemaStmt.ObjectType, with(d.setSchema, n.AlterObjectSchemaStmt))
	case *pg.Node_AlterOwnerStmt:
		if n.AlterOwnerStmt.ObjectType == pg.ObjectType_OBJECT_DATABASE {
			return "ALTER DATABASE", with(d.roles().AlterOwner, n.AlterOwnerStmt)
		}
		return onObject("ALTER", n.AlterOwnerStmt.ObjectType, with(d.roles().AlterOwner, n.AlterOwnerStmt))
	case *pg.Node_DropStmt:
		return onObject("DROP", n.DropStmt.RemoveType, with(d.drop, n.DropStmt))
	case *pg.Node_DropOwnedStmt:
		return "DROP OWNED", with(d.dropOwned, n.DropOwnedStmt)
	case *pg.Node_CommentStmt:
		return "COMMENT", with(d.comment, n.CommentStmt)
	case *pg.Node_TruncateStmt:
		return "TRUNCATE TABLE", with(d.truncate, n.TruncateStmt)
	}
	return d.roles().Command(statement.Node)
}

// harmless is like change, for the statements that a read-only transaction can run.
func (d *definer) harmless(statement *pg.Node) (tag string, run func() error) {
	switch n := statement.GetNode().(type) {
	case *pg.Node_VacuumStmt:
		if n.VacuumStmt.IsVacuumcmd {
			return "VACUUM", with(d.vacuum, n.VacuumStmt)
		}
		return "ANALYZE", with(d.checkNames, n.VacuumStmt.Rels)
	case *pg.Node_ReindexStmt:
		return "REINDEX", with(d.reindex, n.ReindexStmt)
	case *pg.Node_LockStmt:
		return "LOCK TABLE", with(d.lockTables, n.LockStmt)
	case *pg.Node_CheckPointStmt:
		return "CHECKPOINT", with(d.checkNames, nil)
	case *pg.Node_ConstraintsSetStmt:
		return "SET CONSTRAINTS", with(d.setConstraints, n.ConstraintsSetStmt)
	}
	return "", nil
}

func (d *definer) checkNames(names []*pg.Node) error {
	for _, node := range names {
		name := node.GetRangeVar()
		if name == nil {
			name = node.GetVacuumRelation().GetRelation()
		}
		found, err := d.FindRelation(name)
		if err != nil {
			return err
		}
		r := found.Stored
		if r == nil {
			continue
		}
		if _, err := columnNumbers(r, pgtree.Strings(node.GetVacuumRelation().GetVaCols())); err != nil {
			return err
		}
	}
	return nil
}

func with[T any](run func(T) error, statement T) func() error {
	return func() error { return run(statement) }
}

func onObject(verb string, object pg.ObjectType, run func() error) (string, func() error) {
	if object == pg.ObjectType_OBJECT_SCHEMA {
		return verb + " SCHEMA", run
	}
	if kind := kindOf(object); kind != "" {
		return verb + " " + strings.ToUpper(noun(kind)), run
	}
	return "", nil
}

var commandWords = regexp.MustCompile(`(?is)^(?:\s|--[^\n]*|/\*.*?\*/)*` +
	`((?:create|alter|drop)(?:\s+(?:or|replace|foreign|data|text|search|event|access|default|constraint))*\s+\w+|security label|\w*)`)

// commandName returns the words that say what kind of statement text is.
func commandName(text string) string {
	return strings.ToUpper(strings.Join(strings.Fields(commandWords.FindStringSubmatch(text)[1]), " "))
}

func (d *definer) catalog() catalog.Snapshot { return d.view.Catalog }

func (d *definer) history() history.Reader { return d.HistoryOf(d.catalog()) }

// roles returns what changes roles and rights for the statement.
func (d *definer) roles() *roles.Editor {
	editor := &roles.Editor{Statement: d, Identity: d.req.Identity}
	if env := d.req.Scope.Env; env != nil {
		editor.Formats = &env.Settings
	}
	return editor
}

// These implement [roles.Statement].

func (d *definer) Catalog() catalog.Snapshot    { return d.view.Catalog }
func (d *definer) Edit(c catalog.Change) error  { return d.did(d.txn.Edit(c)) }
func (d *definer) NewOID() (uint32, error)      { return d.newOID() }
func (d *definer) Names() namespace.Resolver    { return d.ResolverOf(d.catalog()) }
func (d *definer) Notice(notice *pgerror.Error) { d.req.Notice(notice) }
func (d *definer) Warn(warning *pgerror.Error)  { d.req.Warn(warning) }

func (d *definer) Setting(set *pg.VariableSetStmt) (catalog.Setting, error) {
	return d.req.Setting(d.ctx, set)
}

func (d *definer) MayStore(setting string) error { return d.req.MayStore(setting) }

// did makes the transaction's latest change visible to the rest of the statement.
func (d *definer) did(err error) error {
	d.view = d.Refresh()
	return err
}

// reshape puts a changed copy of a table whose columns or constraints differ.
func (d *definer) reshape(r *catalog.Relation) error {
	r.Shape++
	return d.put(r)
}

func (d *definer) newOID() (uint32, error) { return d.req.Store.NewOID(d.ctx) }

func (d *definer) notice(format string, args ...any) {
	d.req.Notice(pgerror.New(pgerror.SuccessfulCompletion, format, args...))
}

// skipping turns the error that IF EXISTS or IF NOT EXISTS forgives into a notice.
func (d *definer) skipping(forgiven bool, e *pgerror.Error) error {
	if !forgiven {
		return e
	}
	code := pgerror.SuccessfulCompletion
	if strings.HasSuffix(e.Message, "already exists") {
		code = e.Code
	}
	d.req.Notice(pgerror.New(code, "%s, skipping", e.Message))
	return nil
}
