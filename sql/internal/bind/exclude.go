package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql/internal/parse"
)

// exclusion returns the EXCLUDE that goes with the ith item of a select list, or nil.
func exclusion(items []*pg.Node, i int) *pg.FuncCall {
	if i+1 >= len(items) || items[i+1].GetResTarget().Name != "" || !isStar(items[i].GetResTarget().Val) {
		return nil
	}
	return shorthand(items[i+1].GetResTarget().Val, parse.Exclude)
}

// isStar reports whether node stands for all the columns of some tables, or all the fields of a value.
func isStar(node *pg.Node) bool {
	return endsInStar(node.GetColumnRef().GetFields()) || endsInStar(node.GetAIndirection().GetIndirection())
}

// expandStarExcept is expandStar without the columns that EXCLUDE names. It never
// reads those, so the statement needs no privilege on them.
func (b *binder) expandStarExcept(star *pg.Node, exclude *pg.FuncCall) (targets []target) {
	if len(exclude.Args) == 0 {
		b.fail(exclude.Location, pgerror.SyntaxError, "EXCLUDE must name at least one column")
	}
	lv, tables := b.starTables(star)
	var columns []*column
	for _, table := range tables {
		for i := range table.columns {
			if c := &table.columns[i]; !c.hidden {
				columns = append(columns, c)
			}
		}
	}
	excluded := map[*column]bool{}
	for _, name := range exclude.Args {
		for _, c := range b.excludedBy(name, columns) {
			if excluded[c] {
				b.fail(startOf(name), pgerror.DuplicateColumn, "column \"%s\" is excluded more than once", c.name)
			}
			excluded[c] = true
			b.excluded = append(b.excluded, c.Column)
		}
		if b.err != nil {
			return nil
		}
	}
	for _, table := range tables {
		for i := range table.columns {
			if c := &table.columns[i]; !c.hidden && !excluded[c] {
				t := target{name: c.name, expr: b.read(lv, table, c), anyCase: c.anyCase}
				targets, b.sources[t.expr] = append(targets, t), star
			}
		}
	}
	return targets
}

// starTables returns the tables that a star stands for, and their level. The fields of a record count as one.
func (b *binder) starTables(star *pg.Node) (*level, []*rangeVar) {
	var tables []*rangeVar
	ref := star.GetColumnRef()
	switch names := stringsOf(ref.GetFields()); {
	case len(names) > 1 && b.dottedFields(names[:len(names)-1], true, ref.Location) == nil:
		if lv, table := b.qualifier(names[:len(names)-1], ref.Location); table != nil {
			return lv, []*rangeVar{table}
		}
	case len(names) == 1:
		for _, e := range b.level.visible {
			if !e.qualifiedOnly {
				tables = append(tables, e.rangeVar)
			}
		}
	default:
		fields, _ := b.expandStar(star)
		tables = append(tables, &rangeVar{columns: mapSlice(fields, func(t target) column {
			return column{name: t.name, anyCase: t.anyCase, merged: t.expr}
		})})
	}
	return b.level, tables
}

// excludedBy returns those of a star's columns that an item of EXCLUDE names. A bare name means all that have it.
func (b *binder) excludedBy(item *pg.Node, columns []*column) []*column {
	ref := item.GetColumnRef()
	if ref == nil || endsInStar(ref.Fields) {
		b.fail(startOf(item), pgerror.SyntaxError, "EXCLUDE takes only the names of columns")
		return nil
	}
	names := stringsOf(ref.Fields)
	name := names[len(names)-1]
	those := func(matches func(*column) bool) []*column {
		return slices.DeleteFunc(slices.Clone(columns), func(c *column) bool { return !matches(c) })
	}
	var found []*column
	if len(names) == 1 {
		if found = those(func(c *column) bool { return c.name == name }); len(found) == 0 {
			found = those(func(c *column) bool { return c.anyCase && strings.ToLower(c.name) == name })
		}
	} else if _, table := b.qualifier(names[:len(names)-1], ref.Location); table != nil {
		// A join has copies of the columns of its inputs.
		if _, own := b.columnAmong([]entry{{rangeVar: table}}, name, ref.Location); own != nil {
			found = those(func(c *column) bool { return c.ID == own.ID && c.merged == own.merged })
		}
	}
	if len(found) == 0 {
		err := pgerror.New(pgerror.UndefinedColumn,
			"column \"%s\" in EXCLUDE is not among those of the star", strings.Join(names, "."))
		if b.guessing() && len(names) == 1 {
			g := guessAt(name)
			for _, c := range columns {
				g.offer(c.name, c.name)
			}
			err = g.hint(err, "column")
		}
		b.report(err, ref.Location)
	}
	return found
}
