package bind

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql/internal/parse"
)

// PastCatalog is a [Catalog] that serves FOR SYSTEM_TIME AS OF. The time decides
// a table's columns, so it is computed while the statement is bound.
type PastCatalog interface {
	// Evaluate returns the values of a query's one column. It reports false if
	// they depend on parameters that have no values yet.
	Evaluate(ctx context.Context, q plan.Query) (values []types.Value, known bool, err error)
	// RelationAsOf is like [Catalog.Target], for a table as it was at a time.
	RelationAsOf(ctx context.Context, schema, name string, at time.Time) (*Relation, error)
}

// TimeOf returns the time that a query for a timestamptz has given a clause.
func TimeOf(clause string, values []types.Value) (time.Time, error) {
	switch {
	case len(values) != 1:
		return time.Time{}, pgerror.New(pgerror.CardinalityViolation, "%s needs exactly one time", clause)
	case values[0].Null:
		return time.Time{}, pgerror.New(pgerror.NullValueNotAllowed, "the time of %s must not be null", clause)
	case values[0].N == math.MaxInt64, values[0].N == math.MinInt64:
		return time.Time{}, pgerror.New(pgerror.InvalidParameterValue, "the time of %s must be finite", clause)
	}
	return time.UnixMicro(values[0].N), nil
}

const asOfClause = "FOR SYSTEM_TIME AS OF"

// asOfParts returns the table and the query for the time, if the parser has made item of that clause.
func asOfParts(item *pg.RangeFunction) (table *pg.Node, when *pg.SelectStmt, ok bool) {
	if len(item.Functions) != 1 || item.Ordinality || item.Coldeflist != nil {
		return nil, nil, false
	}
	call := item.Functions[0].GetList().Items[0].GetFuncCall()
	if len(call.GetArgs()) != 2 || !slices.Equal(stringsOf(call.Funcname), []string{parse.Schema, parse.AsOf}) {
		return nil, nil, false
	}
	from := call.Args[0].GetSubLink().GetSubselect().GetSelectStmt().GetFromClause()
	when = call.Args[1].GetSubLink().GetSubselect().GetSelectStmt()
	if len(from) != 1 || when == nil {
		return nil, nil, false
	}
	return from[0], when, true
}

// tableAsOf binds a table as it was. Its alias may come before the clause or after it.
func (b *binder) tableAsOf(table *pg.Node, when *pg.SelectStmt, alias *pg.Alias) source {
	name := table.GetRangeVar()
	past, hasPast := b.catalog.(PastCatalog)
	switch {
	case name == nil || b.findCTE(name) != nil:
		b.unsupported(startOf(table), "%s on anything but a table", asOfClause)
	case !hasPast:
		b.unsupported(name.Location, "%s in a view", asOfClause)
	case name.Alias != nil && alias != nil:
		b.fail(name.Location, pgerror.SyntaxError, "table \"%s\" has two aliases", name.Relname)
	case b.lockingOf(cmp.Or(alias.GetAliasname(), name.Alias.GetAliasname(), name.Relname)) != nil:
		b.unsupported(name.Location, "locking the rows of a table that is read %s", asOfClause)
	}
	if b.err != nil {
		return b.declare(noRelation(), &rangeVar{}, nil)
	}
	find := b.readable // Until the parameters have values, today's columns must do.
	if at, known := b.pastTime(past, when); known {
		find = func(ctx context.Context, schema, name string) (*Relation, error) {
			found, err := past.RelationAsOf(ctx, schema, name, at)
			if found == nil {
				return nil, err
			}
			return found, found.refusal("SELECT", AnyColumn)
		}
	}
	found := b.lookup(name, find)
	if found != nil && found.Table == nil {
		b.unsupported(name.Location, "%s on a view", asOfClause)
	}
	if b.err != nil {
		return b.declare(noRelation(), &rangeVar{}, nil)
	}
	return b.table(found, &pg.RangeVar{Relname: name.Relname, Alias: cmp.Or(alias, name.Alias)})
}

// pastTime computes the time of the clause, which sees nothing of the query around it.
func (b *binder) pastTime(past PastCatalog, when *pg.SelectStmt) (at time.Time, known bool) {
	level, writes := b.level, len(b.writes)
	b.level = nil
	rel := b.query(when, queryOptions{})
	b.level = level
	if len(b.writes) > writes || len(rel.columns) != 1 || !rel.columns[0].T.Is(types.KindTimestampTZ) {
		b.unsupported(nowhere, "%s with anything but the reading of a time", asOfClause)
	}
	if b.err != nil {
		return at, false
	}
	values, known, err := past.Evaluate(b.ctx, plan.Query{Root: rel.node, IDs: *b.ids})
	if known && err == nil {
		at, err = TimeOf(asOfClause, values)
	}
	if err != nil {
		b.report(err, nowhere)
	}
	return at, known && err == nil
}
