package sqldriver

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/pgerror"
)

// conn is a connection, and its transaction.
type conn struct {
	session *dfd.Session
	// told says that a call has failed because the session had ended.
	told bool
}

func (c *conn) Close() error { return c.session.Close() }

// IsValid keeps a session that has ended with a transaction, temporary tables or
// settings until a call has failed on it. Otherwise database/sql would silently
// run that call in a new session, without them.
func (c *conn) IsValid() bool {
	return c.session.Err() == nil || !c.told && c.session.State() != dfd.SessionState{}
}

// tell returns the outcome of a call, and notes whether it says that the session has ended.
func (c *conn) tell(err error) error {
	if err != nil && c.session.Err() != nil {
		c.told = true
	}
	return err
}

func (c *conn) ResetSession(context.Context) error {
	if !c.IsValid() {
		return driver.ErrBadConn
	}
	return nil
}

// CheckNamedValue leaves conversion to the session, which also takes slices.
func (*conn) CheckNamedValue(v *driver.NamedValue) error {
	if v.Name != "" {
		return pgerror.Unsupported("the named argument \"%s\"", v.Name).WithHint("Use $1, $2 and so on.")
	}
	return nil
}

func arguments(named []driver.NamedValue) []any {
	args := make([]any, len(named))
	for i, v := range named {
		args[i] = v.Value
	}
	return args
}

func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	results, err := c.session.Query(ctx, query, arguments(args)...)
	return newRows(results, c.tell(err))
}

func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	tag, err := c.session.Exec(ctx, query, arguments(args)...)
	return newResult(tag, c.tell(err))
}

func newResult(tag dfd.Tag, err error) (driver.Result, error) {
	if err != nil {
		return nil, err
	}
	return driver.RowsAffected(tag.Rows()), nil
}

func (c *conn) Begin() (driver.Tx, error) { return c.BeginTx(context.Background(), driver.TxOptions{}) }

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	begin := "BEGIN"
	switch level := sql.IsolationLevel(options.Isolation); level {
	case sql.LevelDefault:
	case sql.LevelReadUncommitted, sql.LevelReadCommitted, sql.LevelRepeatableRead, sql.LevelSerializable:
		begin = fmt.Sprint("BEGIN ISOLATION LEVEL ", level)
	case sql.LevelSnapshot:
		begin = "BEGIN ISOLATION LEVEL REPEATABLE READ"
	default:
		return nil, pgerror.Unsupported("the isolation level %s", level)
	}
	if options.ReadOnly {
		begin += " READ ONLY"
	}
	_, err := c.session.Exec(ctx, begin)
	return c, c.tell(err)
}

func (c *conn) Commit() error {
	tag, err := c.session.Exec(context.Background(), "COMMIT")
	if tag == "ROLLBACK" {
		return pgerror.New(pgerror.InFailedTransaction, "the transaction had failed, and was rolled back")
	}
	return c.tell(err)
}

func (c *conn) Rollback() error {
	_, err := c.session.Exec(context.Background(), "ROLLBACK")
	return c.tell(err)
}

func (c *conn) Prepare(query string) (driver.Stmt, error) {
	return c.PrepareContext(context.Background(), query)
}

func (c *conn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	prepared, err := c.session.Prepare(ctx, query)
	if err != nil {
		return nil, c.tell(err)
	}
	return statement{c, prepared}, nil
}

type statement struct {
	conn     *conn
	prepared *dfd.Statement
}

func (s statement) Close() error  { return s.prepared.Close() }
func (s statement) NumInput() int { return s.prepared.Params().NumFields() }

func (s statement) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	results, err := s.prepared.Query(ctx, arguments(args)...)
	return newRows(results, s.conn.tell(err))
}

func (s statement) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	tag, err := s.prepared.Exec(ctx, arguments(args)...)
	return newResult(tag, s.conn.tell(err))
}

// database/sql prefers the methods above to these two.

func (statement) Query([]driver.Value) (driver.Rows, error)  { return nil, driver.ErrSkip }
func (statement) Exec([]driver.Value) (driver.Result, error) { return nil, driver.ErrSkip }
