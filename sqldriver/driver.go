// Package sqldriver runs an embedded engine behind database/sql.
//
// Importing it registers the driver "dfd", whose data source name is the
// warehouse and, after a question mark, any number of files to present as tables,
// a user, a database and settings:
//
//	db, err := sql.Open("dfd", "./dfd-data?path=events/&user=ann&dbname=shop&TimeZone=Asia/Tokyo")
//
// The engine ends when the database is closed. For other options, and for
// extensions, open the engine yourself and use [NewConnector].
//
// If a session ends with a transaction, temporary tables or changed settings, one
// call fails before the pool replaces it.
//
// Placeholders are $1, $2 and so on, and take what dfd.Session.Query takes.
// Booleans, integers, floats, bytea, dates and timestamps come as their Go types,
// the last two as a [time.Time] in UTC unless they are infinite. Every other
// value is a string in PostgreSQL's text form. Errors wrap a pgerror.Error.
package sqldriver

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/dfd-sql/dfd"
)

func init() { sql.Register("dfd", engineDriver{}) }

// NewConnector returns what [sql.OpenDB] needs to run on an engine, with a session
// for each connection. It ignores the option AsText. The caller closes the
// database before the engine.
func NewConnector(engine *dfd.Engine, options dfd.SessionOptions) driver.Connector {
	options.AsText = comesAsText
	return connector{engine, options}
}

type connector struct {
	engine  *dfd.Engine
	options dfd.SessionOptions
}

func (connector) Driver() driver.Driver { return engineDriver{} }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	session, err := c.engine.NewSession(ctx, c.options)
	if err != nil {
		return nil, err
	}
	return &conn{session: session}, nil
}

// owningConnector has an engine of its own, which database/sql closes.
type owningConnector struct {
	driver.Connector
	engine *dfd.Engine
}

func (c owningConnector) Close() error { return c.engine.Close() }

type engineDriver struct{}

// Open is never called by database/sql, which prefers OpenConnector.
func (engineDriver) Open(string) (driver.Conn, error) {
	return nil, errors.New("the connections of the dfd driver share an engine: use sql.Open or OpenConnector")
}

func (engineDriver) OpenConnector(name string) (driver.Connector, error) {
	warehouse, query, _ := strings.Cut(name, "?")
	values, err := url.ParseQuery(query)
	if err != nil {
		return nil, fmt.Errorf("the data source name is malformed: %w", err)
	}
	options := dfd.Options{Warehouse: warehouse, Paths: values["path"], Settings: map[string]string{}}
	for key := range values {
		if key != "path" && key != "user" && key != "dbname" {
			options.Settings[key] = values.Get(key)
		}
	}
	engine, err := dfd.Open(context.Background(), options)
	if err != nil {
		return nil, err
	}
	login := dfd.SessionOptions{User: values.Get("user"), Database: values.Get("dbname")}
	return owningConnector{NewConnector(engine, login), engine}, nil
}
