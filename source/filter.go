package source

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// Op is what a [Filter] tests. More may be added, so a source takes one that it
// does not know to be true of every row.
type Op string

// The comparisons have one value, and In has one or more. As in SQL, none of them
// holds for a NULL. Strings are ordered by their bytes, and NaN is the greatest number.
const (
	Eq        Op = "="
	Ne        Op = "<>"
	Lt        Op = "<"
	Le        Op = "<="
	Gt        Op = ">"
	Ge        Op = ">="
	In        Op = "IN"
	IsNull    Op = "IS NULL"
	IsNotNull Op = "IS NOT NULL"
	And       Op = "AND"
	Or        Op = "OR"
)

// Filter is a condition of a query, or one that follows from it. The engine has
// computed parameters and constant expressions, and moved lossless casts from the
// column to the values. A bound on to_timestamp(column) arrives as one on the column.
type Filter struct {
	Op     Op
	Column string
	// Values has no NULL. Its type is the one in which a query would return the
	// column: int64 for a uint32 column, say, and microseconds for any timestamp.
	Values arrow.Array
	// Operands are set, in place of the above, for And and Or.
	Operands []Filter
}

// String returns the filter much as SQL would spell it.
func (f Filter) String() string {
	var parts []string
	for _, operand := range f.Operands {
		parts = append(parts, operand.String())
	}
	for i := 0; f.Values != nil && i < f.Values.Len(); i++ {
		parts = append(parts, f.Values.ValueStr(i))
	}
	switch f.Op {
	case And, Or:
		return "(" + strings.Join(parts, " "+string(f.Op)+" ") + ")"
	case In:
		return fmt.Sprintf("%s IN (%s)", f.Column, strings.Join(parts, ", "))
	}
	return strings.Join(append([]string{f.Column, string(f.Op)}, parts...), " ")
}

// Filterer is a [Table] that applies some filters exactly, which spares the
// engine their columns and lets it pass on a limit.
type Filterer interface {
	// Exact reports whether a scan that has the filter yields only rows for which it holds.
	Exact(filter Filter) bool
}
