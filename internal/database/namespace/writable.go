package namespace

import (
	"context"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/external"
	"github.com/dfd-sql/dfd/internal/table/iceberg"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// This file finds the tables of external schemas for the statements that change them.

// writable returns the schema's catalog, or nil if that is only read.
func (e External) writable() (external.Writable, error) {
	connection, err := e.Connect()
	if err != nil {
		return nil, err
	}
	writable, _ := connection.Catalog.(external.Writable)
	return writable, nil
}

// IsWritable reports whether the schema's tables can be changed.
func (e External) IsWritable() bool {
	writable, _ := e.writable()
	return writable != nil
}

// Draft returns a table with the transaction's changes, or nil if the schema has none of that name that can be written.
func (e External) Draft(ctx context.Context, name string) (*iceberg.Draft, error) {
	if e.Change.IsTo(e.Schema.OID, name) {
		if e.Change.Draft.Dropped() {
			return nil, nil
		}
		return e.Change.Draft, nil
	}
	writable, err := e.writable()
	if writable == nil {
		return nil, err
	}
	return writable.Draft(ctx, e.request(name))
}

// Create returns the draft of a new table.
func (e External) Create(ctx context.Context, name string, design iceberg.Design) (*iceberg.Draft, error) {
	switch writable, err := e.writable(); {
	case err != nil:
		return nil, err
	case writable == nil:
		return nil, pgerror.Unsupported("creating a table in a schema that is stored as %s", e.Schema.External.Format)
	default:
		return writable.Create(ctx, name, design)
	}
}

// openForWriting is the Reopen of a table that the statement has opened, and so has pinned.
func (e External) openForWriting(ctx context.Context, name string) (*sql.Relation, error) {
	draft, err := e.Draft(ctx, name)
	if err != nil {
		return nil, err
	}
	opened, err := external.OpenDraft(ctx, draft, iceberg.Reading{ForWriting: true})
	if err != nil {
		return nil, err
	}
	r := e.relation(name, opened)
	r.Writable, r.External = true, &external.Change{Schema: e.Schema.OID, Name: name, Draft: draft}
	return r, nil
}

// FindDraft is like [Resolver.Find], if a name means a table that [External.Draft] returns. Otherwise it returns nil.
func (r Resolver) FindDraft(ctx context.Context, schema, name string) (*catalog.Schema, *iceberg.Draft, error) {
	path := []string{schema}
	if schema == "" {
		path = r.Path(true)
	}
	for i, each := range path {
		in := r.Schema(each)
		if in == nil || in.External == nil || r.MayUse(in) != nil {
			continue
		}
		for _, earlier := range path[:i] {
			if found, err := r.findIn(ctx, earlier, name); found != nil || err != nil {
				return nil, nil, err
			}
		}
		if draft, err := (External{r.Externals, in}).Draft(ctx, name); draft != nil || err != nil {
			return in, draft, err
		}
	}
	return nil, nil, nil
}
