package database

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/internal/external"
	"github.com/dfd-sql/dfd/internal/external/rest"
	"github.com/dfd-sql/dfd/internal/function/text"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/table/builtin"
	"github.com/dfd-sql/dfd/internal/table/iceberg"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// This file opens the tables of external schemas for views, for inspection, and as they were.

// The REST catalog needs no library that the engine lacks, so every engine has it.
func init() { external.Register(table.Iceberg, rest.Kind) }

func (s *Statement) externals() namespace.Externals {
	return namespace.Externals{Connections: s.conn.db.catalogs, Pins: s.pins, Change: s.conn.txn.View().External()}
}

// OpenFiles opens what a query has named by a path. A function that inspects a
// table's folder may be given the name of an external schema's table instead.
func (s *Statement) OpenFiles(ctx context.Context, spec table.Spec) (plan.Table, error) {
	switch draft, err := s.inspected(ctx, spec); {
	case err != nil:
		return nil, err
	case draft != nil:
		return builtin.Inspect(ctx, draft.Committed(), spec)
	}
	spec.Pins = s.pins
	return s.conn.db.extensions.Formats().Open(ctx, spec)
}

func (s *Statement) inspected(ctx context.Context, spec table.Spec) (*iceberg.Draft, error) {
	schemaName, name, isName := builtin.InspectedName(spec.Format, spec.Location)
	if !isName {
		return nil, nil
	}
	view, err := s.View(ctx)
	schema := view.Catalog.SchemaNamed(schemaName)
	if err != nil || schema == nil || schema.External == nil {
		return nil, err
	}
	draft, err := namespace.External{Externals: s.externals(), Schema: schema}.Draft(ctx, name)
	if draft == nil && err == nil {
		err = pgerror.New(pgerror.UndefinedTable,
			"schema \"%s\" has no table \"%s\" of a REST catalog", schemaName, name)
	}
	return draft, err
}

// externalAsOf opens a table of an external schema as it was at a time.
func (s *Statement) externalAsOf(
	ctx context.Context, found *namespace.Entry, subject access.Subject, at time.Time,
) (*sql.Relation, error) {
	if err := subject.Demand(catalog.Select, found.Object()); err != nil {
		return nil, err
	}
	return namespace.External{Externals: s.externals(), Schema: found.Schema}.OpenAt(ctx, found.Name, at)
}

// openExternal opens what was a table of an external schema when the view was made.
func (v viewCatalog) openExternal(
	ctx context.Context, c catalog.Snapshot, ref *catalog.Reference, toRead bool,
) (*sql.Relation, error) {
	schema := c.Schema(ref.OID)
	if schema == nil {
		return nil, nil
	}
	opened, err := namespace.External{Externals: v.statement.externals(), Schema: schema}.Open(ctx, ref.Name)
	if opened == nil || err != nil {
		return nil, err
	}
	if ref.Schema != "" {
		opened.Schema = ref.Schema
	}
	found := &namespace.Entry{Schema: schema, Name: ref.Name, Opened: opened}
	if opened, err = guard(found, v.reader(c), toRead); err != nil {
		return nil, err
	}
	return v.withOldColumns(opened, ref)
}

// withOldColumns returns a table with the columns that the view found it to have, in their
// order. If another engine has changed them, the result is a view that picks them by name.
func (v viewCatalog) withOldColumns(now *sql.Relation, then *catalog.Reference) (*sql.Relation, error) {
	unchanged := func(a sql.Column, b catalog.Column) bool { return a.Name == b.Name }
	shown := slices.DeleteFunc(slices.Clone(now.Columns), func(c sql.Column) bool { return c.Hidden })
	if slices.EqualFunc(shown, then.Columns, unchanged) {
		return now, nil
	}
	old := &sql.Relation{Schema: now.Schema, Name: now.Name, AnyCase: true, ViewCatalog: onlyTable{v, now}}
	var items []string
	for _, c := range then.Columns {
		item := "NULL"
		if slices.ContainsFunc(shown, func(present sql.Column) bool { return unchanged(present, c) }) {
			item = text.QuoteIdent(c.Name)
		} else if slices.Contains(then.Used, c.Number) {
			return nil, pgerror.New(pgerror.UndefinedColumn,
				"view \"%s\" reads column \"%s\", which \"%s\" no longer has", v.view.Name, c.Name, now.Name)
		}
		items = append(items, item)
		old.Columns = append(old.Columns, sql.Column{Name: c.Name})
	}
	old.View = "SELECT " + strings.Join(items, ", ") + " FROM " + text.QuoteIdent(now.Name)
	return old, nil
}

// onlyTable is a catalog in which every name means one table.
type onlyTable struct {
	sql.Catalog
	table *sql.Relation
}

func (o onlyTable) Relation(ctx context.Context, schema, name string) (*sql.Relation, error) {
	if o.table.Permit != nil {
		if err := o.table.Permit("SELECT", sql.AnyColumn); err != nil {
			return nil, err
		}
	}
	return o.Target(ctx, schema, name)
}

func (o onlyTable) Target(context.Context, string, string) (*sql.Relation, error) {
	return o.table, nil
}
