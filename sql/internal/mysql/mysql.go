// Package mysql reads queries in MySQL's dialect.
//
// TiDB's parser makes a tree of each SELECT, INSERT, UPDATE and DELETE. That is
// written out in PostgreSQL's syntax and parsed again, so one binder serves both
// dialects, and a view that is made in one can be read in the other. Any other
// statement keeps PostgreSQL's grammar, apart from its names and the query in it.
//
// The translation sees no types. What depends on them is left to the functions
// of internal/function/mysql, or keeps PostgreSQL's meaning.
//
// As in the binder, the first error is kept, and the methods go on with stand-ins.
package mysql

import (
	"strings"

	"github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"
	_ "github.com/pingcap/tidb/pkg/parser/test_driver" // the parser's only form of literals that does not link TiDB itself

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql/internal/parse"
)

const (
	// maxDepth bounds the nesting of expressions and queries.
	maxDepth = 2000
	// maxRepeated bounds the text that is written more than once, which can double at every level.
	maxRepeated = 8 << 20
)

// Statements returns the statements in text. Their trees hold no positions.
func Statements(text string) ([]parse.Statement, error) {
	if err := types.CheckText(text); err != nil {
		return nil, err
	}
	var statements []parse.Statement
	for s := (scanner{text: text}); s.more(); {
		cut, err := s.statement()
		if err != nil {
			return nil, err
		}
		query, err := translate(cut)
		if err != nil {
			return nil, err
		}
		parsed, err := parse.Generated(cut.head + query)
		if err != nil {
			return nil, err
		}
		for _, statement := range parsed {
			statement.Text = cut.text
			statements = append(statements, statement)
		}
	}
	return statements, nil
}

// translator writes one query in PostgreSQL's syntax. The text of an expression
// can be an operand as it stands.
type translator struct {
	// params numbers the parameters, by their offsets.
	params          map[int]int
	depth, repeated int
	// aliases are the outputs that a bare name stands for, in HAVING and ORDER BY.
	aliases []output
	err     error
}

func translate(cut statement) (string, error) {
	if cut.query == "" {
		return "", nil
	}
	tree, err := parseQuery(cut.query)
	if err != nil {
		return "", err
	}
	t := &translator{params: cut.params}
	// Names that only go to the client keep their letter case. Others are folded, as those that read them are.
	text := t.statement(tree, cut.head == "")
	return text, t.err
}

func parseQuery(text string) (tree ast.StmtNode, err error) {
	defer func() {
		// The parser panics on a number of more digits than it holds.
		if recover() != nil {
			err = pgerror.New(pgerror.SyntaxError, "the MySQL parser cannot read the statement")
		}
	}()
	if tree, err = parser.New().ParseOneStmt(text, "", ""); err != nil {
		return nil, pgerror.New(pgerror.SyntaxError, "syntax error: %s", strings.ToValidUTF8(strings.TrimSpace(err.Error()), "")).
			WithHint("The dialect is MySQL's. SET dfd.dialect = postgres switches back.")
	}
	return tree, nil
}

func (t *translator) fail(err error) string {
	if t.err == nil {
		t.err = err
	}
	return "NULL"
}

func (t *translator) unsupported(format string, args ...any) string {
	return t.fail(pgerror.Unsupported("MySQL's "+format, args...))
}

// refuse fails if a clause is present.
func (t *translator) refuse(present bool, clause string) {
	if present {
		t.unsupported("%s", clause)
	}
}

var errTooDeep = pgerror.New(pgerror.StatementTooComplex, "statement is nested too deeply")

// enter goes one step deeper, and reports whether to go on. If it does, the caller must call leave.
func (t *translator) enter() bool {
	if t.depth >= maxDepth {
		t.fail(errTooDeep)
	}
	if t.err != nil {
		return false
	}
	t.depth++
	return true
}

func (t *translator) leave() { t.depth-- }

// again returns text, which is being written once more.
func (t *translator) again(text string) string {
	if t.repeated += len(text); t.repeated > maxRepeated {
		return t.fail(pgerror.New(pgerror.StatementTooComplex, "statement is too large once its functions and aliases are expanded"))
	}
	return text
}

func identifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// qualified returns the name made of those parts that are not empty, in lower case.
func qualified(parts ...ast.CIStr) string {
	var quoted []string
	for _, part := range parts {
		if part.L != "" {
			quoted = append(quoted, identifier(part.L))
		}
	}
	return strings.Join(quoted, ".")
}

func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

func each[T any](items []T, text func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return texts
}

func commas[T any](items []T, text func(T) string) string {
	return strings.Join(each(items, text), ", ")
}

func when(cond bool, text string) string {
	if cond {
		return text
	}
	return ""
}
