// Package randomquery makes seeded random queries, and compares the answers
// that two servers, or two sessions of one, give to them.
//
// The tables are small and full of NULLs and duplicates, which is where joins,
// subqueries and aggregates go wrong. Every query has one right answer: wherever
// order matters the order is total, and a division stands behind a guard that
// PostgreSQL honours.
package randomquery

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

type kind int

const (
	integer kind = iota
	numeric
	text
	boolean
	kindCount
)

// column is an expression that a query may read.
type column struct {
	sql  string
	kind kind
	// local keeps it out of subqueries, where an aggregate would change its meaning.
	local bool
}

var tableColumns = []struct {
	name, declared string
	kind           kind
}{
	{"a", "int", integer}, {"b", "smallint", integer}, {"c", "bigint", integer},
	{"n", "numeric(6,2)", numeric}, {"s", "text", text}, {"f", "boolean", boolean},
}

// tableSizes has the rows of t0, t1 and so on.
var tableSizes = []int{9, 12, 5, 1, 0}

var literals = [kindCount][]string{
	integer: {"0", "1", "1", "2", "3", "5", "(-1)"},
	numeric: {"0.00", "1.00", "1.50", "2.25", "(-0.75)"},
	text:    {"''", "'a'", "'ab'", "'b'", "'a rather long string'", "'a rather long strong'"},
	boolean: {"true", "false"},
}

var typeNames = [kindCount]string{"int", "numeric", "text", "boolean"}

// Setup returns the statements that make the tables in the current schema.
func Setup(seed uint64) []string {
	g := newGenerator(seed)
	var statements []string
	for t, size := range tableSizes {
		statements = append(statements, fmt.Sprintf("CREATE TABLE t%d (%s)", t, list(len(tableColumns), func(i int) string {
			return tableColumns[i].name + " " + tableColumns[i].declared
		})))
		if size > 0 {
			statements = append(statements, fmt.Sprintf("INSERT INTO t%d VALUES %s", t, list(size, func(int) string { return g.row() })))
		}
	}
	return statements
}

func (g *generator) row() string {
	return "(" + list(len(tableColumns), func(i int) string {
		if g.chance(20) {
			return "NULL"
		}
		return pick(g, literals[tableColumns[i].kind]...)
	}) + ")"
}

type generator struct {
	*rand.Rand
	names int
	// ctes are the WITH queries in scope.
	ctes []relation
}

// relation is a table or query, with the unqualified names of its columns.
type relation struct {
	sql     string
	columns []column
}

func newGenerator(seed uint64) *generator { return &generator{Rand: rand.New(rand.NewPCG(seed, 0))} }

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func (g *generator) name(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func list(n int, element func(i int) string) string {
	elements := make([]string, n)
	for i := range elements {
		elements[i] = element(i)
	}
	return strings.Join(elements, ", ")
}
