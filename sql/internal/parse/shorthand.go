package parse

import (
	pg "github.com/pganalyze/pg_query_go/v6"
)

// The functions in [Schema] that shorthands are rewritten to.
const (
	// AllColumns is the ALL of GROUP BY ALL and ORDER BY ALL, as all_columns().
	AllColumns = "all_columns"
	// AsOfJoin is l ASOF JOIN r, as l CROSS JOIN asof() JOIN r.
	AsOfJoin = "asof"
	// Exclude is * EXCLUDE (a, b), as the two items *, exclude(a, b).
	Exclude = "exclude"
	// IgnoreNulls is IGNORE NULLS, as a last argument ignore_nulls().
	IgnoreNulls = "ignore_nulls"
	// Qualify is QUALIFY c, as a last item of WINDOW: qualify AS (PARTITION BY qualify(c)).
	Qualify = "qualify"
	// Summarize is SUMMARIZE q, as SELECT * FROM summarize((q)).
	Summarize = "summarize"
)

const selectAll = "SELECT * FROM "

// editShorthands rewrites what each promoted word starts.
func (s span) editShorthands(e edits) {
	for i, t := range s.tokens {
		switch t.kind {
		case keywordAll:
			e.replace(i, i+1, call(AllColumns)+")")
		case keywordAsOf:
			e.replace(i, i+1, " CROSS JOIN"+call(AsOfJoin)+")")
		case keywordExclude:
			s.editExclude(e, i)
		case keywordIgnore:
			s.editIgnoreNulls(e, i)
		case keywordRespect:
			e.replace(i, i+2, "")
		case keywordQualify:
			s.editQualify(e, i)
		case keywordSummarize:
			opening := " " + selectAll + call(Summarize) + "("
			if !s.startsQuery(i + 1) {
				opening += selectAll
			}
			e.replace(i, i+1, opening)
			e.append(s.lastBefore(i, span.endsQuery), "))")
		}
	}
}

func (s span) editExclude(e edits, i int) {
	e.replace(i, i+1, ", "+Schema+"."+Exclude)
	if s.at(i+1).kind != '(' { // One name needs no brackets.
		last := i + 1
		for s.at(last+1).kind == '.' {
			last += 2
		}
		e.append(i, "(")
		e.append(last, ")")
	} else if last := s.partner(i+1) - 1; s.at(last).kind == ',' {
		e.replace(last, last+1, "")
	}
}

func (s span) editIgnoreNulls(e edits, i int) {
	end := i // of the arguments
	if s.at(i+2).kind != ')' {
		end--
	}
	if s.at(end-1).kind != '(' {
		e.prepend(end, ",")
	}
	e.prepend(end, call(IgnoreNulls)+")")
	e.replace(i, i+2, "")
}

func (s span) editQualify(e edits, i int) {
	list := " WINDOW "
	if s.at(i-1).kind == ')' && s.at(s.partner(i-1)-1).kind == pg.Token_AS {
		list = ", " // The query has named windows.
	}
	e.replace(i, i+1, list+Qualify+" AS (PARTITION BY"+call(Qualify)+"(")
	e.append(s.lastBefore(i, span.endsClause), ")))")
}

// lastBefore returns the last token of what the ith one starts. It passes over brackets, and stops where ends says.
func (s span) lastBefore(i int, ends func(s span, i int) bool) int {
	for !ends(s, i+1) {
		i = s.partner(i + 1)
	}
	return i
}

func (s span) startsQuery(i int) bool {
	return s.at(i).isAny(pg.Token_SELECT, pg.Token_WITH, pg.Token_VALUES, pg.Token_TABLE, '(')
}

// endsQuery reports whether the ith token belongs to what is around a query.
func (s span) endsQuery(i int) bool {
	switch t, next := s.at(i), s.at(i+1); {
	case i >= len(s.tokens), t.kind == ')':
		return true
	case s.at(i-1).kind == '.':
		return false
	case t.kind == pg.Token_ON:
		return next.kind == pg.Token_CONFLICT && s.at(i+2).isAny('(', pg.Token_ON, pg.Token_DO)
	case t.kind == pg.Token_WITH: // WITH NO DATA, WITH CHECK OPTION and the like end their statement.
		const longest = 4
		return len(s.tokens)-i <= longest && s.at(len(s.tokens)-1).isAny(pg.Token_DATA_P, pg.Token_OPTION)
	default:
		return t.kind == pg.Token_RETURNING
	}
}

// endsClause reports whether the ith token comes after GROUP BY or QUALIFY.
func (s span) endsClause(i int) bool {
	return s.endsQuery(i) || !s.at(i-1).isAny('.', pg.Token_COLLATION) && s.at(i).isAny(
		pg.Token_HAVING, pg.Token_WINDOW, pg.Token_ORDER, pg.Token_LIMIT, pg.Token_OFFSET, pg.Token_FETCH,
		pg.Token_FOR, pg.Token_UNION, pg.Token_INTERSECT, pg.Token_EXCEPT)
}
