package bind

import (
	"cmp"
	"context"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/function/conditional"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql/internal/parse"
)

// source is a bound item of FROM.
type source struct {
	node plan.Node
	// entries are the names that it brings into view. The last has all its columns.
	entries []entry
}

func (s source) top() *rangeVar { return s.entries[len(s.entries)-1].rangeVar }

// from binds a list of tables to the right of left, and brings them into view.
// While the list is bound, the names of left are seen as lateral.
func (b *binder) from(left source, lateral []entry, items []*pg.Node) plan.Node {
	lv := b.level
	if !b.checkTables(items) {
		return plan.OneRow()
	}
	for _, item := range items {
		reads := lv.reads
		right := b.fromItem(item, lateral)
		b.checkDistinctNames(left.entries, right.entries)
		if left.node == nil {
			left.node = right.node
		} else {
			left.node = &plan.Join{Left: left.node, Right: right.node, Lateral: lv.reads != reads && readsFrom(right.node, left.node)}
		}
		left.entries = append(left.entries, right.entries...)
		lateral = append(lateral, right.entries...)
	}
	lv.visible = left.entries
	if left.node == nil {
		return plan.OneRow()
	}
	return left.node
}

// readsFrom reports whether right reads any column of left.
func readsFrom(right, left plan.Node) bool {
	return plan.SetOf(plan.OuterColumns(right)...).Intersects(plan.SetOf(left.Columns()...))
}

func (b *binder) checkDistinctNames(left, right []entry) {
	for _, r := range right {
		for _, l := range left {
			if r.name != "" && l.name == r.name && (l.schema == "" || r.schema == "" || l.schema == r.schema) {
				b.fail(nowhere, pgerror.DuplicateAlias, "table name \"%s\" specified more than once", r.name)
			}
		}
	}
}

// fromItem binds one item of FROM. lateral is what it sees if it is LATERAL.
func (b *binder) fromItem(node *pg.Node, lateral []entry) source {
	if !b.enter() {
		return b.declare(noRelation(), &rangeVar{}, nil)
	}
	defer b.leave()
	b.level.visible = nil
	switch n := node.Node.(type) {
	case *pg.Node_RangeVar:
		return b.namedRelation(n.RangeVar)
	case *pg.Node_JoinExpr:
		return b.join(n.JoinExpr, lateral)
	case *pg.Node_RangeSubselect:
		if w := b.lockingOf(n.RangeSubselect.Alias.GetAliasname()); w != nil {
			b.report(pgerror.Unsupported("%s on a subquery in FROM", w.Lock).WithHint("Put the clause in the subquery."), nowhere)
		}
		if n.RangeSubselect.Lateral {
			b.level.visible = lateral
		}
		return b.declare(b.query(n.RangeSubselect.Subquery.GetSelectStmt(), queryOptions{}), &rangeVar{}, n.RangeSubselect.Alias)
	case *pg.Node_RangeFunction:
		if table, when, ok := asOfParts(n.RangeFunction); ok {
			return b.tableAsOf(table, when, n.RangeFunction.Alias)
		}
		if call := shorthandInFrom(node, parse.Summarize); call != nil {
			return b.declare(b.summarize(call), &rangeVar{name: parse.Summarize}, n.RangeFunction.Alias)
		}
		b.level.visible = lateral
		return b.fromFunctions(n.RangeFunction)
	case *pg.Node_JsonTable:
		b.level.visible = lateral
		return b.jsonTable(n.JsonTable)
	case *pg.Node_RangeTableSample:
		return b.tableSample(n.RangeTableSample)
	}
	b.unsupported(startOf(node), "%s", syntaxName(node))
	return b.declare(noRelation(), &rangeVar{}, nil)
}

// declare makes rel the item of FROM that table describes, under its alias if it has one.
func (b *binder) declare(rel relation, table *rangeVar, alias *pg.Alias) source {
	table.columns = rel.columns
	if alias != nil {
		table.name, table.schema = alias.Aliasname, ""
		table.columns = b.rename(rel.columns, alias.Colnames, "table", table.name, nowhere)
	}
	b.level.declared = append(b.level.declared, table)
	return source{rel.node, []entry{{rangeVar: table}}}
}

// rename gives the first of columns the names of an alias list.
func (b *binder) rename(columns []column, names []*pg.Node, kind, owner string, at int32) []column {
	if len(names) > len(columns) {
		b.fail(at, pgerror.InvalidColumnReference, "%s \"%s\" has %d columns available but %d columns specified", kind, owner, len(columns), len(names))
		return columns
	}
	columns = slices.Clone(columns)
	for i, name := range names {
		columns[i].name, columns[i].anyCase = stringOf(name), false
	}
	return columns
}

// namedRelation binds the name of a WITH query, a table or a view.
func (b *binder) namedRelation(name *pg.RangeVar) source {
	if query := b.findCTE(name); query != nil {
		table := &rangeVar{name: name.Relname}
		if query.state == cteInStep {
			table.recursion = query
		}
		return b.declare(b.readCTE(query, name.Location), table, name.Alias)
	}
	if w := b.lockingOf(cmp.Or(name.Alias.GetAliasname(), name.Relname)); w != nil {
		return b.lockedRelation(name, w)
	}
	switch found := b.lookup(name, b.readable); {
	case found == nil:
		return b.declare(noRelation(), &rangeVar{}, nil)
	case found.Table == nil:
		return b.declare(b.view(found), &rangeVar{name: name.Relname, schema: found.Schema}, name.Alias)
	default:
		return b.table(found, name)
	}
}

// table returns the rows of a table that a query may read.
func (b *binder) table(found *Relation, name *pg.RangeVar) source {
	return b.secured(found, b.allRows(found, name), "SELECT")
}

// allRows returns the scan of a table. The caller applies its policies.
func (b *binder) allRows(found *Relation, name *pg.RangeVar) source {
	rel := b.scan(found)
	table := &rangeVar{name: name.Relname, schema: found.Schema, relation: found.OID}
	for _, position := range found.PrimaryKey {
		table.primaryKey = append(table.primaryKey, rel.columns[position].Column)
	}
	return b.declare(rel, table, name.Alias)
}

// lookup finds a relation in the catalog, and fails if there is none.
func (b *binder) lookup(name *pg.RangeVar, find func(ctx context.Context, schema, name string) (*Relation, error)) *Relation {
	b.checkDatabase([]string{name.Catalogname, name.Schemaname, name.Relname}, name.Location)
	found, err := find(b.ctx, name.Schemaname, name.Relname)
	if err == nil && found == nil {
		spelled := strings.TrimPrefix(name.Schemaname+"."+name.Relname, ".")
		err = b.hintAtRelation(pgerror.New(pgerror.UndefinedTable, "relation \"%s\" does not exist", spelled), name)
	}
	if err != nil {
		b.report(err, name.Location)
		return nil
	}
	known := func(r *Relation) bool { return r.Schema == found.Schema && r.Name == found.Name }
	if len(b.views) == 0 && !slices.ContainsFunc(b.relations, known) {
		b.relations = append(b.relations, found)
	}
	return found
}

// scan reads the columns of a table that are not hidden.
func (b *binder) scan(table *Relation) relation {
	b.scans++
	node := &plan.Scan{Name: table.Name, Table: table.Table, Source: table.Table.Source()}
	fields := table.Table.Fields()
	if table.Columns != nil || table.Writable {
		fields = fields[:len(table.Columns)]
	}
	columns := make([]column, len(fields))
	for i, field := range fields {
		c := column{name: field.Name, anyCase: table.AnyCase, denied: table.refusal("SELECT", i)}
		if table.OID != 0 {
			c.table, c.number = table.OID, int16(i+1)
		}
		if table.Columns != nil {
			declared := table.Columns[i]
			c.name, c.number, c.hidden = declared.Name, cmp.Or(declared.Number, c.number), declared.Hidden
			c.collation = declaredAs(declared.Collation)
			field.Type = field.Type.InDomainOf(declared.Type)
		}
		c.Column = b.ids.Column(c.name, field.Type)
		columns[i] = c
		node.Fields = append(node.Fields, i)
	}
	node.Cols = planColumns(columns)
	return relation{node, columns}
}

// view binds the query of a view, which sees nothing of the statement around it.
func (b *binder) view(view *Relation) relation {
	rel := noRelation()
	b.inView(view, func() {
		if query := b.viewQuery(view); query != nil {
			rel = b.query(query, queryOptions{})
		}
	})
	if view.Barrier {
		rel.node = &plan.Barrier{Input: rel.node}
	}
	if view.Columns != nil {
		rel.columns = rel.columns[:min(len(rel.columns), len(view.Columns))]
	}
	rel = b.withDeclaredShapes(rel, view.Columns)
	for i := range rel.columns {
		c := &rel.columns[i]
		c.table, c.number, c.source, c.denied = view.OID, int16(i+1), nil, view.refusal("SELECT", i)
		if view.Columns != nil {
			c.name = view.Columns[i].Name
		}
	}
	return rel
}

// tableSample keeps each row by chance. Both methods do, since SYSTEM promises no more.
func (b *binder) tableSample(sample *pg.RangeTableSample) source {
	table := b.namedRelation(sample.Relation.GetRangeVar())
	method := lastString(sample.Method)
	rows := scanOf(&table.node)
	switch _, isTable := (*rows).(*plan.Scan); {
	case !isTable:
		b.fail(startOf(sample.Relation), pgerror.FeatureNotSupported, "TABLESAMPLE clause can only be applied to tables and materialized views")
	case method != "bernoulli" && method != "system":
		b.fail(sample.Location, pgerror.UndefinedObject, "tablesample method %s does not exist", method)
	case len(sample.Args) != 1:
		b.fail(sample.Location, pgerror.InvalidTablesampleArgument, "tablesample method %s requires 1 argument, not %d", method, len(sample.Args))
	}
	percentage := b.argumentOf("TABLESAMPLE", b.exprIn(inFromFunction, sample.Args[0]), types.Float4)
	if sample.Repeatable == nil {
		table.node = filter(table.node, b.builtinCall(conditional.Sample, types.Bool, percentage))
		return table
	}
	seed := b.argumentOf("REPEATABLE", b.exprIn(inFromFunction, sample.Repeatable), types.Float8)
	if scan, ok := (*rows).(*plan.Scan); ok {
		*rows = b.sampled(*scan, percentage, seed)
	}
	return table
}
