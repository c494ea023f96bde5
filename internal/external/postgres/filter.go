package postgres

// This file writes conditions for the other server. It takes only comparisons of a
// column with constants, and only for types that both sides order alike. A constant
// is always a parameter, in binary form, so no setting or quote can change its meaning.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/source"
)

// maxConstants keeps a query well below the protocol's 65,535 parameters.
const maxConstants = 10_000

func isText(t types.Type) bool { return t.Is(types.KindText) || t.Is(types.KindVarchar) }

// isOrdered reports whether a type has an order that no locale or encoding changes.
func isOrdered(t types.Type) bool {
	return t.IsInteger() || slices.ContainsFunc([]types.Kind{
		types.KindBool, types.KindNumeric, types.KindFloat4, types.KindFloat8, types.KindUUID,
		types.KindDate, types.KindTime, types.KindTimestamp, types.KindTimestampTZ,
	}, t.Is)
}

var operators = map[source.Op]string{
	source.Eq: "=", source.Ne: "<>", source.Lt: "<", source.Le: "<=", source.Gt: ">", source.Ge: ">=",
}

// filter is a WHERE clause that is being written, with its parameters.
type filter struct {
	terms  []string
	values [][]byte
	oids   []uint32
}

func (f filter) clone() filter {
	return filter{slices.Clone(f.terms), slices.Clone(f.values), slices.Clone(f.oids)}
}

// add makes the filter demand a condition too, and reports whether it could.
func (f *filter) add(columns []column, c plan.Condition) bool {
	count, ok := constantsOf(columns, c)
	if !ok || len(f.values)+count > maxConstants {
		return false
	}
	f.terms = append(f.terms, f.write(columns, c))
	return true
}

// addBound is like add, for a hint such as the keys of a join.
func (f *filter) addBound(columns []column, b plan.Bound) {
	if len(b.Values) > 0 && f.add(columns, plan.Condition{Op: source.In, Field: b.Field, Values: b.Values}) {
		return
	}
	if !b.Min.Null {
		f.add(columns, plan.Condition{Op: source.Ge, Field: b.Field, Values: []types.Value{b.Min}})
	}
	if !b.Max.Null {
		f.add(columns, plan.Condition{Op: source.Le, Field: b.Field, Values: []types.Value{b.Max}})
	}
}

// constantsOf counts those of a condition, and reports whether the server would test it as dfd does.
func constantsOf(columns []column, c plan.Condition) (count int, ok bool) {
	switch c.Op {
	case source.And, source.Or:
		for _, operand := range c.Operands {
			n, ok := constantsOf(columns, operand)
			if !ok {
				return 0, false
			}
			count += n
		}
		return count, len(c.Operands) > 0
	case source.IsNull, source.IsNotNull:
		return 0, true
	}
	col := columns[c.Field]
	// A bound may be a prefix that ends within a character.
	invalidText := func(v types.Value) bool { return isText(col.Type) && types.CheckText(v.S) != nil }
	known := c.Op == source.In || operators[c.Op] != ""
	return len(c.Values), known && col.comparable && !slices.ContainsFunc(c.Values, invalidText)
}

func (f *filter) write(columns []column, c plan.Condition) string {
	var parts []string
	if c.Op == source.And || c.Op == source.Or {
		for _, operand := range c.Operands {
			parts = append(parts, f.write(columns, operand))
		}
		return "(" + strings.Join(parts, map[source.Op]string{source.And: " AND ", source.Or: " OR "}[c.Op]) + ")"
	}
	col := columns[c.Field]
	for _, value := range c.Values {
		parts = append(parts, f.parameter(col.Type, value))
	}
	switch {
	case c.Op == source.IsNull:
		return col.expr + " IS NULL"
	case c.Op == source.IsNotNull:
		return col.expr + " IS NOT NULL"
	case c.Op == source.In:
		return col.expr + " IN (" + strings.Join(parts, ", ") + ")"
	case isText(col.Type) && c.Op != source.Eq && c.Op != source.Ne:
		// Equality goes by bytes already, and a collation would keep it from an index.
		parts[0] += ` COLLATE "C"`
	}
	return col.expr + " " + operators[c.Op] + " " + parts[0]
}

// parameter adds a constant in the widest type of its kind, since it may lie beyond the column's.
func (f *filter) parameter(t types.Type, value types.Value) string {
	switch {
	case t.IsInteger():
		t = types.Int8
	case t.Is(types.KindFloat4):
		t = types.Float8
	case isText(t):
		t = types.Text
	}
	codec := types.CodecOf(t)
	f.values = append(f.values, codec.AppendBinary([]byte{}, value))
	f.oids = append(f.oids, t.OID())
	return fmt.Sprintf("$%d", len(f.values))
}
