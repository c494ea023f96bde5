package database

import (
	"context"
	"maps"
	"time"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// This file opens the external tables whose own metadata has their columns and their history.

// versionedFormat returns the format of such a table, and nil for any other relation.
func (db *DB) versionedFormat(e *catalog.External) table.Versioned {
	if e == nil {
		return nil
	}
	format, _ := db.extensions.Formats()[e.Format].(table.Versioned)
	return format
}

// follow returns r with the columns that its metadata has. A column keeps the grants
// of the one that has its name in the catalog.
func (s *Statement) follow(ctx context.Context, r *catalog.Relation) (*catalog.Relation, error) {
	format := s.conn.db.versionedFormat(r.External)
	if format == nil {
		return r, nil
	}
	spec := s.specOf(r.External, nil)
	spec.Columns = nil
	fields, err := format.Infer(ctx, spec)
	if err != nil {
		return nil, err
	}
	followed := r.Clone()
	followed.Columns = make([]catalog.Column, len(fields))
	for i, f := range fields {
		c := &followed.Columns[i]
		if stored := r.ColumnNamed(f.Name); stored != nil {
			*c = *stored
		} else {
			followed.LastColumn++
			c.Number = followed.LastColumn
		}
		c.Name, c.Type = f.Name, f.Type
	}
	return followed, nil
}

// versionedAsOf opens such a table as it was at a time. It returns nil if the name means anything else.
func (s *Statement) versionedAsOf(ctx context.Context, schema, name string, at time.Time) (*sql.Relation, error) {
	view, err := s.View(ctx)
	if err != nil {
		return nil, err
	}
	found, err := s.resolverOf(view.Catalog).Find(ctx, schema, name)
	if found == nil || found.IsSystem() {
		return nil, err
	}
	subject := access.As(view.Catalog, s.req.Role)
	if found.Schema.External != nil {
		return s.externalAsOf(ctx, found, subject, at)
	}
	if found.Stored == nil {
		return nil, nil
	}
	r := found.Stored
	format := s.conn.db.versionedFormat(r.External)
	if format == nil {
		return nil, nil
	}
	// An old column may have had the name of another, so grants on columns do not reach the past.
	if err := subject.Demand(catalog.Select, access.Relation(r)); err != nil {
		return nil, err
	}
	if _, fixed := r.External.Options[table.VersionOption]; fixed {
		return nil, pgerror.Unsupported("FOR SYSTEM_TIME AS OF on a table that has the option \"%s\"", table.VersionOption)
	}
	version, err := format.VersionAt(ctx, s.specOf(r.External, nil), at)
	if err != nil {
		return nil, err
	}
	then := r.Clone()
	then.External = new(*r.External)
	then.External.Options = map[string]string{table.VersionOption: version}
	maps.Copy(then.External.Options, r.External.Options)
	if then, err = s.follow(ctx, then); err != nil {
		return nil, err
	}
	opened, err := s.open(ctx, view, then, then.Columns, s.req.Role)
	if err == nil {
		opened.RowSecurity = s.pastSecurity(subject, r, then.Columns)
	}
	return opened, err
}
