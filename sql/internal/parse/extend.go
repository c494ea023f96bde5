package parse

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// The functions that extra syntax is rewritten to, all in Schema.
const (
	Schema = "dfd"
	// ReadPath is FROM 'path', as read_path('path').
	ReadPath = "read_path"
	// TryCast is TRY_CAST(x AS t), as try_cast(CAST(x AS t)).
	TryCast = "try_cast"
)

// extended parses text that PostgreSQL's grammar refused with the given error, or else misread.
func extended(text string, refusal error) ([]Statement, error) {
	tokens, err := scan(text)
	if err != nil {
		return nil, cmp.Or(refusal, err)
	}
	var statements []Statement
	for _, s := range (span{text, tokens, len(text)}).statements() {
		command, err := s.command()
		if err != nil {
			return nil, err
		}
		if command != nil {
			statements = append(statements, Statement{Text: s.String(), Command: command})
			continue
		}
		node, err := s.parseAfter("")
		if err != nil {
			return nil, s.explain(err)
		}
		statements = append(statements, statementOf(s.String(), node))
	}
	return statements, nil
}

// clause tracks the text within a pair of brackets.
type clause struct {
	// query says that FROM or USING would start a list of tables, and tables that one has.
	query, tables bool
	tryCast       bool
}

var afterTables = []pg.Token{
	pg.Token_WHERE, pg.Token_GROUP_P, pg.Token_HAVING, pg.Token_WINDOW, pg.Token_ORDER, pg.Token_LIMIT,
	pg.Token_OFFSET, pg.Token_RETURNING, pg.Token_VALUES, pg.Token_SET, keywordQualify,
}

// rewriteSyntax replaces paths in FROM, FOR SYSTEM_TIME, the shorthands and TRY_CAST
// with calls, and quotes COPY's FORMAT json. atTable says that s starts where a table is due.
func (s span) rewriteSyntax(r *rewrite, atTable bool) {
	open := []clause{{tables: atTable}}
	edits := edits{}
	s.editSystemTimes(edits)
	s.editShorthands(edits)
	for i, t := range s.tokens {
		edit := edits[i]
		if edit.dropped {
			r.replace(t.start, t.end(), edit.before)
		} else if edit.before != "" {
			r.replace(t.start, t.start, edit.before)
		}
		top := &open[len(open)-1]
		tableDue := atTable
		atTable = false
		switch {
		case t.isString() && tableDue:
			r.replace(t.start, t.start, call(ReadPath))
			r.replace(t.end(), t.end(), ")")
		case t.is(TryCast) && s.at(i+1).kind == '(' && s.at(i-1).kind != '.':
			r.replace(t.start, t.end(), Schema+"."+TryCast+"(CAST")
		case t.is("json") && s.at(i-1).is("format") && len(open) == 2 && s.at(0).is("copy") && !top.query:
			// The grammar keeps these two words for the JSON functions.
			r.replace(t.start, t.end(), "'json'")
		case t.kind == '(' || t.kind == '[':
			atTable = tableDue
			open = append(open, clause{tables: tableDue, tryCast: s.at(i-1).is(TryCast) && s.at(i-2).kind != '.'})
		case (t.kind == ')' || t.kind == ']') && len(open) > 1:
			if top.tryCast {
				r.replace(t.end(), t.end(), ")")
			}
			open = open[:len(open)-1]
		case t.kind == pg.Token_SELECT || t.kind == pg.Token_UPDATE || t.kind == pg.Token_DELETE_P || t.kind == pg.Token_MERGE:
			top.query, top.tables = true, false
		case t.kind == pg.Token_FROM && top.query && s.at(i-1).kind != pg.Token_DISTINCT,
			t.kind == pg.Token_USING && top.query && s.at(i+1).isString(),
			t.kind == pg.Token_JOIN,
			t.kind == keywordSummarize:
			top.tables, atTable = true, true
		case t.kind == ',':
			atTable = top.tables
		case slices.Contains(afterTables, t.kind):
			top.tables = false
		}
		if edit.after != "" {
			r.replace(t.end(), t.end(), edit.after)
		}
	}
}
