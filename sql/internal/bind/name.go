package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/pgerror"
)

func stringOf(node *pg.Node) string { return node.GetString_().GetSval() }

func stringsOf(nodes []*pg.Node) []string { return mapSlice(nodes, stringOf) }

func endsInStar(parts []*pg.Node) bool {
	return len(parts) > 0 && parts[len(parts)-1].GetAStar() != nil
}

// columnRef binds a name, which may be qualified, or stand for a whole row.
func (b *binder) columnRef(ref *pg.ColumnRef) plan.Expr {
	defer b.noteJudged(ref)()
	names, at := stringsOf(ref.Fields), ref.Location
	name := names[len(names)-1]
	if len(names) == 1 {
		if e := b.bareColumn(name, at); e != nil {
			return e
		}
		if lv, table := b.findRange("", name, at); table != nil {
			return b.wholeRow(lv, table)
		}
		if b.level.standalone && strings.HasPrefix(string(b.level.clause), "DEFAULT") {
			return b.fail(at, pgerror.FeatureNotSupported, "cannot use column reference in DEFAULT expression")
		}
		b.refuseSystemColumn(nil, name, at)
		return b.report(b.hintAtColumn(pgerror.New(pgerror.UndefinedColumn, "column \"%s\" does not exist", name), nil, name), at)
	}
	if !endsInStar(ref.Fields) {
		if e := b.dottedFields(names, false, at); e != nil {
			return e
		}
	}
	given := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" })
	if e := b.paramField(given, at); e != nil {
		return e
	}
	lv, table := b.qualifier(names[:len(names)-1], at)
	switch {
	case table == nil:
		return invalid()
	case endsInStar(ref.Fields):
		return b.wholeRow(lv, table)
	}
	if _, c := b.columnAmong([]entry{{rangeVar: table}}, name, at); c != nil {
		return b.read(lv, table, c)
	}
	if e := b.attributeCall(b.wholeRow(lv, table), name, at); e != nil {
		return e
	}
	b.refuseSystemColumn(table, name, at)
	return b.report(b.hintAtColumn(pgerror.New(pgerror.UndefinedColumn, "column %s.%s does not exist", table.name, name), table, name), at)
}

// bareColumn binds an unqualified column name, or returns nil if nothing has it.
func (b *binder) bareColumn(name string, at int32) plan.Expr {
	for lv := b.level; lv != nil; lv = lv.parent {
		if table, c := b.columnAmong(lv.visible, name, at); c != nil {
			return b.read(lv, table, c)
		}
		if e := b.namedOutput(lv, name, at); e != nil {
			return e
		}
	}
	return nil
}

// findColumn looks for a column by its name, after those of its table and its schema, if any.
func (b *binder) findColumn(names []string, at int32) (*level, *rangeVar, *column) {
	qualifiers, name := names[:len(names)-1], names[len(names)-1]
	if len(qualifiers) > 0 {
		lv, table := b.findQualifier(qualifiers, at)
		if table == nil {
			return nil, nil, nil
		}
		_, c := b.columnAmong([]entry{{rangeVar: table}}, name, at)
		return lv, table, c
	}
	for lv := b.level; lv != nil; lv = lv.parent {
		if table, c := b.columnAmong(lv.visible, name, at); c != nil {
			return lv, table, c
		}
	}
	return nil, nil, nil
}

// findQualifier returns the item of FROM that the names before a column's stand for, or nil.
func (b *binder) findQualifier(names []string, at int32) (*level, *rangeVar) {
	schema := ""
	if len(names) > 1 {
		schema = names[len(names)-2]
	}
	return b.findRange(schema, names[len(names)-1], at)
}

// columnAmong finds the one column of entries with the given name.
func (b *binder) columnAmong(entries []entry, name string, at int32) (table *rangeVar, found *column) {
	for _, exact := range [...]bool{true, false} {
		for _, e := range entries {
			if e.qualifiedOnly {
				continue
			}
			for i := range e.columns {
				c := &e.columns[i]
				if exact && c.name != name || !exact && (!c.anyCase || strings.ToLower(c.name) != name) {
					continue
				}
				if found != nil {
					b.fail(at, pgerror.AmbiguousColumn, "column reference \"%s\" is ambiguous", name)
				}
				b.checkAllowed(e, at)
				table, found = e.rangeVar, c
			}
		}
		if found != nil {
			break
		}
	}
	return table, found
}

func (b *binder) checkAllowed(e entry, at int32) {
	if e.forbidden {
		b.report(pgerror.New(pgerror.InvalidColumnReference, "invalid reference to FROM-clause entry for table \"%s\"", e.name).
			WithDetail("A LATERAL reference cannot reach the table being written, or across a RIGHT or FULL join."), at)
	}
}

// findRange returns the innermost item of FROM with the given name, or nil.
func (b *binder) findRange(schema, name string, at int32) (*level, *rangeVar) {
	for lv := b.level; lv != nil && name != ""; lv = lv.parent {
		var found *rangeVar
		for _, e := range lv.visible {
			if e.name != name || schema != "" && e.schema != schema {
				continue
			}
			if found != nil {
				b.fail(at, pgerror.AmbiguousAlias, "table reference \"%s\" is ambiguous", name)
			}
			b.checkAllowed(e, at)
			found = e.rangeVar
		}
		if found != nil {
			return lv, found
		}
	}
	return nil, nil
}

// qualifier resolves the names before a column's. It fails if they name nothing.
func (b *binder) qualifier(names []string, at int32) (*level, *rangeVar) {
	name := names[len(names)-1]
	if len(names) > 3 {
		b.fail(at, pgerror.SyntaxError, "improper qualified name (too many dotted names): %s", strings.Join(names, "."))
	} else if len(names) == 3 {
		b.checkDatabase(names, at)
	}
	if lv, table := b.findQualifier(names, at); table != nil {
		return lv, table
	}
	for lv := b.level; lv != nil; lv = lv.parent {
		if slices.ContainsFunc(lv.declared, func(v *rangeVar) bool { return v.name == name }) {
			b.report(pgerror.New(pgerror.UndefinedTable, "invalid reference to FROM-clause entry for table \"%s\"", name).
				WithDetail("The query has that table, but it is not in view here."), at)
		}
	}
	b.report(b.hintAtRange(pgerror.New(pgerror.UndefinedTable, "missing FROM-clause entry for table \"%s\"", name), name), at)
	return nil, nil
}

// checkDatabase refuses a three-part name that starts with another database. Those in a
// view were checked when it was made, and its database may have been renamed or copied since.
func (b *binder) checkDatabase(names []string, at int32) {
	if names[0] != "" && len(b.views) == 0 && b.isDatabase != nil && !b.isDatabase(names[0]) {
		b.report(CrossDatabase(strings.Join(names, ".")), at)
	}
}

// CheckDatabase refuses the name of a relation in another database.
func (s Scope) CheckDatabase(name *pg.RangeVar) error {
	if name.Catalogname == "" || s.IsDatabase == nil || s.IsDatabase(name.Catalogname) {
		return nil
	}
	return CrossDatabase(name.Catalogname + "." + name.Schemaname + "." + name.Relname).At(int(name.Location))
}

// CrossDatabase returns the error for a name that reaches into another database.
func CrossDatabase(name string) *pgerror.Error {
	return pgerror.New(pgerror.FeatureNotSupported, "cross-database references are not implemented: \"%s\"", name)
}

// read returns the expression that reads a column of table, which is in the FROM of lv.
func (b *binder) read(lv *level, table *rangeVar, c *column) plan.Expr {
	if c.denied != nil {
		b.report(c.denied, nowhere)
	}
	table.isRead = true
	if lv.reads++; c.merged != nil {
		return c.merged
	}
	b.origins[c.ID] = origin{level: lv, kind: fromInput, from: table, column: c}
	return b.refTo(*c)
}

// wholeRow returns the columns of table as a record, which is NULL where an
// outer join found no row.
func (b *binder) wholeRow(lv *level, table *rangeVar) plan.Expr {
	fields := b.readAll(lv, table)
	if table.scalar {
		return fields[0].expr
	}
	row := b.asRowOf(table.relation, b.record(fields))
	if table.padded == nil {
		return row
	}
	present := b.read(lv, table, table.padded.presence(b.ids))
	return &plan.Case{Whens: []plan.When{{Cond: present, Result: row}}, Else: plan.Null(row.Type()), T: row.Type()}
}

func (b *binder) readAll(lv *level, table *rangeVar) []target {
	targets := make([]target, 0, len(table.columns))
	for i := range table.columns {
		if c := &table.columns[i]; !c.hidden {
			targets = append(targets, target{name: c.name, expr: b.read(lv, table, c), anyCase: c.anyCase})
		}
	}
	return targets
}

// expandStar returns the columns that node stands for, if it ends in a star.
func (b *binder) expandStar(node *pg.Node) (targets []target, ok bool) {
	switch ref, indirection := node.GetColumnRef(), node.GetAIndirection(); {
	case endsInStar(indirection.GetIndirection()):
		steps := indirection.Indirection
		targets = b.fieldsOfRecord(b.indirection(indirection.Arg, steps[:len(steps)-1]))
	case !endsInStar(ref.GetFields()):
		return nil, false
	case len(ref.Fields) > 1:
		names := stringsOf(ref.Fields[:len(ref.Fields)-1])
		defer b.noteJudged(ref)()
		if e := b.dottedFields(names, true, ref.Location); e != nil {
			targets = b.fieldsOfRecord(e)
		} else if e := b.paramField(names, ref.Location); e != nil {
			targets = b.fieldsOfRecord(e)
		} else if lv, table := b.qualifier(names, ref.Location); table != nil {
			targets = b.readAll(lv, table)
		}
	case len(b.level.visible) == 0:
		b.fail(ref.Location, pgerror.SyntaxError, "SELECT * with no tables specified is not valid")
	default:
		for _, e := range b.level.visible {
			if !e.qualifiedOnly {
				targets = append(targets, b.readAll(b.level, e.rangeVar)...)
			}
		}
	}
	for _, t := range targets {
		b.sources[t.expr] = node
	}
	return targets, true
}

// expandList binds a list of expressions in which stars stand for their columns.
func (b *binder) expandList(nodes []*pg.Node) []plan.Expr {
	exprs := make([]plan.Expr, 0, len(nodes))
	for _, node := range nodes {
		if targets, ok := b.expandStar(node); ok {
			exprs = append(exprs, exprsOf(targets)...)
		} else {
			exprs = append(exprs, b.expr(node))
		}
	}
	return exprs
}
