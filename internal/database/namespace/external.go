package namespace

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/external"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/table/iceberg"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// Externals is a statement's way to the catalogs of external schemas.
type Externals struct {
	Connections *external.Connections
	Pins        *table.Pins
	// Change is what the transaction has done to one of their tables, or nil.
	Change *external.Change
}

// External is the [Namespace] of a schema that CREATE EXTERNAL SCHEMA has made.
type External struct {
	Externals
	Schema *catalog.Schema
}

// Connect returns the schema's catalog.
func (e External) Connect() (*external.Connection, error) {
	def := e.Schema.External
	return e.Connections.Connect(def.Format, def.Location, def.Options)
}

// Tables implements [Namespace]. It waits only briefly for the catalog.
func (e External) Tables(ctx context.Context) (names []string, err error) {
	connection, err := e.Connect()
	if err != nil {
		return nil, err
	}
	err = connection.Browse(ctx, func(ctx context.Context) (err error) {
		names, err = connection.Catalog.Tables(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	if c := e.Change; c != nil && c.Schema == e.Schema.OID {
		names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == c.Name })
		if !c.Draft.Dropped() {
			names = append(names, c.Name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), nil
}

// Describe returns a table without its rows, or nil. It waits only briefly for the catalog.
func (e External) Describe(ctx context.Context, name string) (described *external.Table, err error) {
	connection, err := e.Connect()
	if err != nil {
		return nil, err
	}
	err = connection.Browse(ctx, func(ctx context.Context) (err error) {
		req := e.request(name)
		req.ColumnsOnly = true
		described, err = e.open(ctx, connection, req)
		return err
	})
	return described, err
}

// Open implements [Namespace].
func (e External) Open(ctx context.Context, name string) (*sql.Relation, error) {
	connection, err := e.Connect()
	if err != nil {
		return nil, err
	}
	opened, err := e.open(ctx, connection, e.request(name))
	r := e.relation(name, opened)
	if r != nil && e.IsWritable() {
		r.Reopen = func(ctx context.Context) (*sql.Relation, error) { return e.openForWriting(ctx, name) }
	}
	return r, err
}

func (e External) request(name string) external.Request {
	return external.Request{Schema: e.Schema.Name, Name: name, Pins: e.Pins}
}

// open returns a table with the transaction's changes.
func (e External) open(ctx context.Context, from *external.Connection, req external.Request) (*external.Table, error) {
	switch {
	case !e.Change.IsTo(e.Schema.OID, req.Name):
		return from.Open(ctx, req)
	case e.Change.Draft.Dropped():
		return nil, nil
	}
	return external.OpenDraft(ctx, e.Change.Draft, iceberg.Reading{ColumnsOnly: req.ColumnsOnly})
}

// OpenAt is like Open, for a table as it was at a time.
func (e External) OpenAt(ctx context.Context, name string, at time.Time) (*sql.Relation, error) {
	connection, err := e.Connect()
	if err != nil {
		return nil, err
	}
	history, ok := connection.Catalog.(external.History)
	if !ok {
		return nil, pgerror.Unsupported("FOR SYSTEM_TIME AS OF in a schema that is stored as %s",
			e.Schema.External.Format)
	}
	var opened *external.Table
	switch {
	case !e.Change.IsTo(e.Schema.OID, name):
		opened, err = history.OpenAt(ctx, e.request(name), at)
	case !e.Change.Draft.Dropped():
		opened, err = external.OpenDraft(ctx, e.Change.Draft, iceberg.Reading{At: at})
	}
	return e.relation(name, opened), err
}

func (e External) relation(name string, t *external.Table) *sql.Relation {
	if t == nil {
		return nil
	}
	r := &sql.Relation{Schema: e.Schema.Name, Name: name, Table: t.Rows, AnyCase: true}
	r.Columns = make([]sql.Column, len(t.Columns))
	for i, c := range t.Columns {
		r.Columns[i] = sql.Column{Name: c.Name, Type: c.Type, NotNull: c.NotNull, Hidden: c.Hidden}
	}
	return r
}

// Listing is the tables of an external schema.
type Listing struct {
	Names []string
	// Warning is set if an external schema's catalog has failed. That hides only its own tables.
	Warning *pgerror.Error
}

// ListExternal asks the catalogs of all external schemas at once, and returns their tables by the schemas' OIDs.
func (r Resolver) ListExternal(ctx context.Context) map[uint32]*Listing {
	listings := map[uint32]*Listing{}
	var asked sync.WaitGroup
	for schema := range r.Catalog.Schemas() {
		if schema.External == nil {
			continue
		}
		listing := &Listing{}
		listings[schema.OID] = listing
		if r.MayUse(schema) != nil {
			continue
		}
		asked.Go(func() {
			var err error
			if listing.Names, err = r.Outside(schema).Tables(ctx); err != nil {
				listing.Warning = pgerror.New(pgerror.Warning,
					"the tables of schema \"%s\" are left out: %s", schema.Name, pgerror.From(err).Message)
			}
		})
	}
	asked.Wait()
	return listings
}
