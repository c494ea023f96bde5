package parse

import (
	"errors"
	"slices"
	"sort"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/dfd-sql/dfd/pgerror"
)

// The functions that extra syntax is rewritten to, all in Schema.
const (
	Schema = "dfd"
	// ReadPath is FROM 'path', as read_path('path').
	ReadPath = "read_path"
	// TryCast is TRY_CAST(x AS t), as try_cast(CAST(x AS t)).
	TryCast = "try_cast"
)

// extended parses text that PostgreSQL's grammar refused with the given error.
func extended(text string, refusal error) ([]Statement, error) {
	tokens, err := scan(text)
	if err != nil {
		return nil, refusal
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

// explain adds advice to a syntax error that comes from another dialect's habits.
func (s span) explain(err error) error {
	failure, ok := errors.AsType[*pgerror.Error](err)
	if !ok || failure.Code != pgerror.SyntaxError {
		return err
	}
	for i, t := range s.tokens {
		if t.start >= failure.Offset {
			break
		}
		// The grammar takes QUALIFY for an alias, and fails on the next token.
		switch near := s.at(i+1).start >= failure.Offset-1; {
		case near && t.is("qualify") && s.at(i-1).kind != pg.Token_AS:
			return pgerror.Unsupported("QUALIFY").At(t.start).
				WithHint("Compute the window function in a subquery, and filter on it with WHERE.")
		case near && t.kind == pg.Token_ALL && s.at(i-1).kind == pg.Token_BY && s.at(i-2).kind == pg.Token_GROUP_P:
			return pgerror.Unsupported("GROUP BY ALL").At(t.start).
				WithHint("List the grouping columns, by name or by position: GROUP BY 1, 2.")
		}
	}
	return err
}

// rewrite builds the text that the grammar sees, and remembers where each part came from.
type rewrite struct {
	source string
	copied int // how much of source is behind
	text   strings.Builder
	pieces []piece
}

// piece is a part of the rewritten text that starts at the byte at.
type piece struct {
	at, origin int
	inserted   bool
}

func (r *rewrite) copyTo(end int) {
	r.pieces = append(r.pieces, piece{at: r.text.Len(), origin: r.copied})
	r.text.WriteString(r.source[r.copied:end])
	r.copied = end
}

// replace puts text in the place of the source's bytes from start to end.
func (r *rewrite) replace(start, end int, text string) {
	r.copyTo(start)
	r.pieces = append(r.pieces, piece{at: r.text.Len(), origin: start, inserted: true})
	r.text.WriteString(text)
	r.copied = end
}

// origin returns the place in the source of a byte of the rewritten text.
func (r *rewrite) origin(location int) int {
	p := r.pieces[sort.Search(len(r.pieces), func(i int) bool { return r.pieces[i].at > location })-1]
	if p.inserted {
		return p.origin
	}
	return p.origin + location - p.at
}

func (r *rewrite) restoreLocations(m protoreflect.Message) {
	if field := m.Descriptor().Fields().ByName("location"); field != nil && field.Kind() == protoreflect.Int32Kind {
		if location := int(m.Get(field).Int()); location >= 0 {
			m.Set(field, protoreflect.ValueOfInt32(int32(r.origin(location))))
		}
	}
	eachChild(m, r.restoreLocations)
}

// parseAfter parses s as the rest of a statement that starts with prefix.
func (s span) parseAfter(prefix string) (*pg.Node, error) {
	start := s.at(0).start
	r := &rewrite{source: s.text, copied: start}
	r.replace(start, start, prefix)
	s.rewriteSyntax(r, strings.HasSuffix(prefix, "FROM "))
	r.copyTo(s.end)
	raws, err := standard(r.text.String())
	if failure, ok := errors.AsType[*pgerror.Error](err); ok && failure.Offset > 0 {
		failure.Offset = r.origin(failure.Offset-1) + 1
		if failure.Offset > s.end && s.end < len(s.text) && strings.HasSuffix(failure.Message, "end of input") {
			return nil, token{start: s.end, text: strings.Fields(s.text[s.end:])[0]}.syntaxError()
		}
	}
	if err != nil {
		return nil, err
	}
	if len(raws) != 1 {
		return nil, s.at(0).syntaxError()
	}
	r.restoreLocations(raws[0].Stmt.ProtoReflect())
	return raws[0].Stmt, nil
}

// clause tracks the text within a pair of brackets.
type clause struct {
	// query says that FROM or USING would start a list of tables, and tables that one has.
	query, tables bool
	tryCast       bool
}

var afterTables = []pg.Token{
	pg.Token_WHERE, pg.Token_GROUP_P, pg.Token_HAVING, pg.Token_WINDOW, pg.Token_ORDER, pg.Token_LIMIT,
	pg.Token_OFFSET, pg.Token_RETURNING, pg.Token_VALUES, pg.Token_SET,
}

// rewriteSyntax replaces paths in FROM, FOR SYSTEM_TIME and TRY_CAST with calls,
// and quotes COPY's FORMAT json. atTable says that s starts where a table is due.
func (s span) rewriteSyntax(r *rewrite, atTable bool) {
	open := []clause{{tables: atTable}}
	edits := s.asOfEdits()
	for i, t := range s.tokens {
		edit := edits[i]
		if edit.dropped {
			r.replace(t.start, t.end(), edit.before)
			continue
		}
		if edit.before != "" {
			r.replace(t.start, t.start, edit.before)
		}
		top := &open[len(open)-1]
		tableDue := atTable
		atTable = false
		switch {
		case t.isString() && tableDue:
			r.replace(t.start, t.start, " "+Schema+"."+ReadPath+"(")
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
			t.kind == pg.Token_JOIN:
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
