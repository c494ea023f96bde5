package metrics

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"strings"
	"unique"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/source"
)

// footer is what an index keeps of a split's footer.
type footer struct {
	Split
	columns []column
	// groups has, for each row group, the span of each column.
	groups [][]span
}

type column struct {
	name string
	kind keyKind
}

// keyKind says what a key stands for. A key is a string that orders as the value does.
type keyKind uint8

const (
	noKeys keyKind = iota
	textKeys
	integerKeys
)

func integerKey(n int64) string {
	return string(binary.BigEndian.AppendUint64(nil, uint64(n)^1<<63))
}

// span is what statistics say of a column in one row group.
type span struct {
	least, most                  string // keys
	hasRange, noNulls, onlyNulls bool
}

func footerOf(split Split, file *format.File) (*footer, error) {
	f := &footer{Split: split, columns: make([]column, len(file.Columns))}
	for i, c := range file.Columns {
		// Thousands of splits have the same names.
		f.columns[i].name = unique.Make(c.Name).Value()
		switch t := c.Type; {
		case isText(t), t.Is(types.KindBytea):
			f.columns[i].kind = textKeys
		case t.IsInteger(), t.IsFixed() && t.Scale == 0:
			f.columns[i].kind = integerKeys
		}
	}
	for _, name := range []string{nameColumn, timeColumn} {
		if !slices.ContainsFunc(f.columns, func(c column) bool { return strings.EqualFold(c.name, name) }) {
			return nil, pgerror.New(pgerror.UndefinedColumn, "file \"%s\" is not a metrics split: it has no column \"%s\"", split.Path, name)
		}
	}
	for _, part := range file.Parts {
		spans := make([]span, len(f.columns))
		for i := range spans {
			spans[i] = spanOf(&part.Chunks[i].Stats, file.Columns[i].Type, f.columns[i].kind)
		}
		f.groups, f.Rows = append(f.groups, spans), f.Rows+part.Rows
	}
	return f, nil
}

func spanOf(stats *format.Stats, t types.Type, kind keyKind) span {
	s := span{noNulls: stats.NoNulls, onlyNulls: stats.OnlyNulls}
	switch {
	case !stats.HasRange:
	case kind == textKeys:
		s.least, s.most, s.hasRange = stats.Min.S, stats.Max.S, true
	case kind == integerKeys && t.Layout() != types.LayoutInt128:
		s.least, s.most, s.hasRange = integerKey(stats.Min.N), integerKey(stats.Max.N), true
	case kind == integerKeys && stats.Min.Int128().IsInt64() && stats.Max.Int128().IsInt64():
		s.least, s.most, s.hasRange = integerKey(int64(stats.Min.Int128().Lo)), integerKey(int64(stats.Max.Int128().Lo)), true
	}
	return s
}

// condition is a filter whose values are keys, in order.
type condition struct {
	op       source.Op
	column   string
	kind     keyKind
	keys     []string
	operands []condition
}

func conditionOf(f source.Filter) condition {
	c := condition{op: f.Op, column: f.Column}
	for _, operand := range f.Operands {
		c.operands = append(c.operands, conditionOf(operand))
	}
	if c.keys = texts(f.Values); len(c.keys) > 0 {
		c.kind = textKeys
	}
	for _, n := range integers(f.Values) {
		c.kind, c.keys = integerKeys, append(c.keys, integerKey(n))
	}
	slices.Sort(c.keys)
	return c
}

// condition returns all that a request asks, with the most telling parts first.
func (req *ListRequest) condition() condition {
	var all []condition
	if req.From > math.MinInt64 {
		all = append(all, condition{op: source.Ge, column: timeColumn, kind: integerKeys, keys: []string{integerKey(req.From)}})
	}
	if req.To < math.MaxInt64 {
		all = append(all, condition{op: source.Le, column: timeColumn, kind: integerKeys, keys: []string{integerKey(req.To)}})
	}
	lists := map[string][]string{nameColumn: req.Metrics}
	maps.Copy(lists, req.Tags)
	for column, values := range lists {
		if len(values) > 0 {
			all = append(all, condition{op: source.In, column: column, kind: textKeys, keys: slices.Sorted(slices.Values(values))})
		}
	}
	for _, f := range req.Filters {
		all = append(all, conditionOf(f))
	}
	return condition{op: source.And, operands: all}
}

// admits reports whether some row of the split might meet a condition.
func (f *footer) admits(c *condition) bool {
	return slices.ContainsFunc(f.groups, func(group []span) bool { return f.groupAdmits(group, c) })
}

func (f *footer) groupAdmits(group []span, c *condition) bool {
	if c.op == source.And || c.op == source.Or {
		decisive := c.op == source.Or
		for i := range c.operands {
			if f.groupAdmits(group, &c.operands[i]) == decisive {
				return decisive
			}
		}
		return !decisive
	}
	for i, column := range f.columns {
		if column.name == c.column {
			return group[i].admits(c, column.kind)
		}
	}
	// A reader takes a name in another letter case, or else NULL.
	for i, column := range f.columns {
		if strings.EqualFold(column.name, c.column) && group[i].admits(c, column.kind) {
			return true
		}
	}
	return (&span{onlyNulls: true}).admits(c, noKeys)
}

func (s *span) admits(c *condition, kind keyKind) bool {
	switch c.op {
	case source.IsNull:
		return !s.noNulls
	case source.IsNotNull:
		return !s.onlyNulls
	case source.Eq, source.In, source.Ne, source.Lt, source.Le, source.Gt, source.Ge:
		return !s.onlyNulls && (!s.hasRange || kind != c.kind || s.overlaps(c.op, c.keys))
	}
	return true
}

func (s *span) overlaps(op source.Op, keys []string) bool {
	switch op {
	case source.Ne:
		return s.least != keys[0] || s.most != keys[0]
	case source.Lt:
		return s.least < keys[0]
	case source.Le:
		return s.least <= keys[0]
	case source.Gt:
		return s.most > keys[0]
	case source.Ge:
		return s.most >= keys[0]
	}
	i, _ := slices.BinarySearch(keys, s.least)
	return i < len(keys) && keys[i] <= s.most
}
