// Package postgres reads the tables of a live PostgreSQL, for CREATE EXTERNAL SCHEMA ... STORED AS postgres.
//
// The node that plans a statement does all its reading, since the other server is
// the bottleneck, and so no password travels. A statement has one snapshot there, which
// one connection exports and the others import. A large table is cut into ranges of
// pages, which threads read at once, each over its own connection and in binary form.
//
// A filter is sent along only if it means the same on both sides; see filter.go.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/dfd-sql/dfd/internal/external"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	defaultParallel = 4
	maxParallel     = 64
	connectTimeout  = 10 * time.Second
	pingTimeout     = 3 * time.Second
	idleTimeout     = time.Minute
	// maxConnections is out of reach on purpose. A statement that holds a connection
	// would wait for another, so a full pool could deadlock. The server has its own limit.
	maxConnections = 1 << 12
)

// catalog is one schema of one database.
type catalog struct {
	pool     *pgxpool.Pool
	location string
	schema   string
	// parallel is the most connections over which one table is read.
	parallel int
}

// Connect is [external.Kind.Connect].
func Connect(def external.Definition) (external.Catalog, error) {
	if err := def.CheckOptions("schema", "password_env", "parallel"); err != nil {
		return nil, err
	}
	parallel, err := strconv.Atoi(cmp.Or(def.Options["parallel"], strconv.Itoa(defaultParallel)))
	if err != nil || parallel < 1 || parallel > maxParallel {
		return nil, invalid("the option parallel must be between 1 and %d", maxParallel)
	}
	config, err := configOf(def)
	if err != nil {
		return nil, err
	}
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return nil, err
	}
	schema := cmp.Or(def.Options["schema"], "public")
	return &catalog{pool: pool, location: def.Location, schema: schema, parallel: parallel}, nil
}

func configOf(def external.Definition) (*pgxpool.Config, error) {
	if err := checkLocation(def); err != nil {
		return nil, err
	}
	config, err := pgxpool.ParseConfig(def.Location)
	if err != nil {
		return nil, invalid("%v", err)
	}
	config.MaxConns, config.MaxConnIdleTime = maxConnections, idleTimeout
	// The server may have closed a connection at any moment since its last use. One that fails the ping is replaced.
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return true }
	config.PingTimeout = cmp.Or(config.PingTimeout, pingTimeout)
	conn := config.ConnConfig
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, connectTimeout)
	// Unnamed statements also work through a pooler.
	conn.DefaultQueryExecMode = pgx.QueryExecModeExec
	conn.RuntimeParams["client_encoding"] = "UTF8"
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "dfd")
	if variable := def.Options["password_env"]; variable != "" {
		if conn.Password = os.Getenv(variable); conn.Password == "" {
			return nil, invalid("password_env names the variable %s, which the server's environment lacks", variable)
		}
	}
	return config, nil
}

func checkLocation(def external.Definition) error {
	location, err := url.Parse(def.Location)
	if scheme := objstore.Scheme(def.Location); err != nil || scheme != "postgres" && scheme != "postgresql" {
		return invalid("the location of a PostgreSQL must be a URL such as postgres://user@host/database")
	}
	parameters := location.Query()
	if parameters.Has("password") || parameters.Has("sslpassword") {
		return invalid("the location cannot carry a password").
			WithHint("Name a variable of the server's environment with the option password_env, or use ~/.pgpass.")
	}
	confined := def.Stores != nil && def.Stores.Allowed != nil
	for _, name := range []string{"host", "hostaddr", "port", "dbname", "database", "service", "servicefile"} {
		if confined && parameters.Has(name) {
			return pgerror.New(pgerror.InsufficientPrivilege,
				"under --allow-path, a location cannot have the parameter %s", name)
		}
	}
	return nil
}

func invalid(format string, args ...any) *pgerror.Error {
	return pgerror.New(pgerror.InvalidParameterValue, format, args...)
}

// Close implements [io.Closer].
func (c *catalog) Close() error {
	c.pool.Close()
	return nil
}

// blame names the server in an error of its own, and the schema that dfd knows it by, if that is not empty.
func (c *catalog) blame(ctx context.Context, schema string, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	where := c.location
	if schema != "" {
		where = "schema \"" + schema + "\", at " + c.location
	}
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return pgerror.New("08001", "could not connect to %s: %v", where, err)
	}
	// A client would take the codes of a fatal error or a cancellation to be about its own session.
	remote, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || remote.SeverityUnlocalized != "ERROR" || pgerror.Code(remote.Code) == pgerror.QueryCanceled {
		return pgerror.New(pgerror.ConnectionFailure, "could not read from %s: %v", where, err)
	}
	return pgerror.New(pgerror.Code(remote.Code), "could not read from %s: %s", where, remote.Message)
}
