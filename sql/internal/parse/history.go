package parse

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// AsOf is the function in [Schema] that t FOR SYSTEM_TIME AS OF x is rewritten
// to: as_of((SELECT FROM t), (SELECT CAST(x AS timestamptz))).
const AsOf = "as_of"

// RestoreTable is RESTORE TABLE.
type RestoreTable struct {
	Tables []*pg.RangeVar
	// Time is a query for one timestamptz.
	Time *pg.Node
}

// PurgeHistory is PURGE HISTORY. Without Tables it means all of the warehouse.
type PurgeHistory struct {
	Tables []*pg.RangeVar
	// Before, if set, is a query for one timestamptz.
	Before *pg.Node
}

func (*RestoreTable) command() {}
func (*PurgeHistory) command() {}

func (s span) restoreTable() (Command, error) {
	to := slices.IndexFunc(s.tokens, func(t token) bool { return t.kind == pg.Token_TO })
	if to < 0 {
		to = len(s.tokens)
	}
	tables, err := s.slice(0, to).tableNames()
	if err != nil {
		return nil, err
	}
	at, err := s.timeAfter(to)
	return &RestoreTable{Tables: tables, Time: at}, err
}

// timeAfter returns a query for the time that follows the token at a position, and ends the statement.
func (s span) timeAfter(to int) (*pg.Node, error) {
	start := to + 1
	if s.startsWithTimestamp(start) {
		start++
	}
	if end := s.endOfTime(start); end == start || end < len(s.tokens) {
		return nil, s.at(end).syntaxError()
	}
	prefix := exprPrefix
	if start > to+1 && s.at(start).isString() {
		prefix += zonedType
	}
	query, err := s.from(start).parseAfter(prefix)
	if err != nil {
		return nil, err
	}
	target := query.GetSelectStmt().GetTargetList()
	if len(target) != 1 {
		return nil, s.at(start).syntaxError()
	}
	result := target[0].GetResTarget()
	zoned := &pg.TypeName{Names: []*pg.Node{pg.MakeStrNode("timestamptz")}, Typemod: -1, Location: result.Location}
	cast := &pg.TypeCast{Arg: result.Val, TypeName: zoned, Location: result.Location}
	result.Val = &pg.Node{Node: &pg.Node_TypeCast{TypeCast: cast}}
	return query, nil
}

func (s span) purgeHistory() (Command, error) {
	switch {
	case len(s.tokens) == 0:
		return &PurgeHistory{}, nil
	case !s.at(0).is("of"):
		return nil, s.at(0).syntaxError()
	}
	// A word in the place of a name is a name.
	end := min(2, len(s.tokens))
	for s.at(end).kind == '.' || s.at(end).kind == ',' {
		end = min(end+2, len(s.tokens))
	}
	if !s.at(end).is("before") {
		tables, err := s.from(1).tableNames()
		return &PurgeHistory{Tables: tables}, err
	}
	tables, err := s.slice(1, end).tableNames()
	if err != nil {
		return nil, err
	}
	before, err := s.timeAfter(end)
	return &PurgeHistory{Tables: tables, Before: before}, err
}

// tableNames parses a list of them.
func (s span) tableNames() (names []*pg.RangeVar, err error) {
	for i := 1; i < len(s.tokens); i += 2 {
		if kind := s.at(i).kind; kind != '.' && kind != ',' {
			return nil, s.at(i).syntaxError()
		}
	}
	node, err := s.parseAfter("TRUNCATE TABLE ")
	for _, name := range node.GetTruncateStmt().GetRelations() {
		names = append(names, name.GetRangeVar())
	}
	return names, err
}

// zonedType stands in for the word TIMESTAMP before a literal, whose offset that type would silently drop.
const zonedType = "timestamptz "

// startsWithTimestamp reports whether the ith token is the word TIMESTAMP, and not the start of a longer type.
// Before a literal with AT TIME ZONE it is the type, which decides the direction of that conversion.
func (s span) startsWithTimestamp(i int) bool {
	next := s.at(i + 1)
	hasPrecision := next.kind == '(' && s.at(i+2).kind == pg.Token_ICONST
	hasZone := next.isString() && s.at(i+2).is("at") && s.at(i+3).is("time")
	return s.at(i).is("timestamp") && !next.is("with") && !next.is("without") && !hasPrecision && !hasZone
}

// editSystemTimes rewrites each FOR SYSTEM_TIME AS OF.
func (s span) editSystemTimes(e edits) {
	for i, t := range s.tokens {
		if t.kind != pg.Token_FOR || !s.at(i+1).is("system_time") || !s.at(i+2).is("as") || !s.at(i+3).is("of") {
			continue
		}
		table, start := s.startOfTable(i), i+4
		if s.startsWithTimestamp(start) {
			start++
		}
		end := s.endOfTime(start)
		if table == i {
			continue // The grammar says what is wrong.
		}
		opening := "), (SELECT CAST(("
		if start > i+4 && s.at(start).isString() {
			opening += zonedType
		}
		e.prepend(table, call(AsOf)+"(SELECT FROM ")
		e.replace(i, start, opening)
		if end > start {
			e.append(end-1, ") AS timestamptz))) ")
		}
	}
}

// startOfTable returns the position of the name, perhaps with an alias, that ends before the ith token.
// It returns i if there is none.
func (s span) startOfTable(i int) int {
	inAlias := false
	for j := i - 1; j >= 0; j-- {
		switch kind := s.at(j).kind; {
		case kind == pg.Token_FOR:
			return i
		case kind == ')' && j == i-1:
			inAlias = true
		case inAlias:
			inAlias = kind != '('
		case kind == pg.Token_FROM, kind == pg.Token_JOIN, kind == pg.Token_USING, kind == ',', kind == '(',
			kind == keywordSummarize:
			return j + 1
		}
	}
	return i
}

var intervalFields = []pg.Token{
	pg.Token_YEAR_P, pg.Token_MONTH_P, pg.Token_DAY_P, pg.Token_HOUR_P, pg.Token_MINUTE_P, pg.Token_SECOND_P,
}

// endOfTime returns the position after the expression that starts at the ith token.
// Nothing marks that place, since an alias may follow.
func (s span) endOfTime(i int) int {
	depth, operandDue := 0, true
	for ; i < len(s.tokens); i++ {
		switch t := s.at(i); {
		case t.kind == '(', t.kind == '[', t.kind == pg.Token_CASE:
			depth++
		case depth > 0 && (t.kind == ')' || t.kind == ']' || t.kind == pg.Token_END_P):
			depth--
			operandDue = false
		case depth > 0:
		case t.kind == ',', t.kind == ')', t.kind == ']', t.kind == pg.Token_FOR:
			return i
		case t.kind < pg.Token_IDENT, t.kind == pg.Token_Op, t.kind == pg.Token_TYPECAST, t.kind == pg.Token_TO:
			operandDue = true
		case operandDue, t.isString():
			operandDue = false
		case s.at(i+1).is("time") && s.at(i+2).is("zone"):
			operandDue = t.is("at")
			i += 2
		case slices.Contains(intervalFields, t.kind) && s.at(i-2).is("interval"):
		default:
			return i
		}
	}
	return i
}
