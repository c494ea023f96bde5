// Package parse turns SQL text into PostgreSQL's parse trees.
//
// Text goes to PostgreSQL's grammar first, so standard SQL pays for nothing
// else. Only when that fails are its tokens searched for what dfd adds. Extra
// syntax within a statement is rewritten to calls that the grammar accepts, and
// dfd's own statements borrow the grammar of a PostgreSQL statement for their
// names and columns. The positions in the tree are then mapped back, so that
// they always refer to the text as it was written.
//
// The words of the shorthands, such as QUALIFY, are names to PostgreSQL. One
// becomes a keyword only in a statement that does not parse otherwise (promote.go).
package parse

import (
	"errors"
	"strings"
	"unicode/utf8"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/dfd-sql/dfd/pgerror"
)

// Statement is one statement. Exactly one of Node and Command is set.
type Statement struct {
	// Text is the statement's own part of the text, without the semicolon.
	Text    string
	Node    *pg.Node
	Command Command
}

// Statements returns the statements in text.
func Statements(text string) ([]Statement, error) {
	if !utf8.ValidString(text) || strings.IndexByte(text, 0) >= 0 {
		return nil, pgerror.New(pgerror.CharacterNotInRepertoire, "invalid byte sequence for encoding \"UTF8\"")
	}
	raws, err := standard(text)
	if pgerror.CodeOf(err) == pgerror.SyntaxError || err == nil && hasAsOfJoin(text) {
		statements, err := extended(text, err)
		if err != nil && mentionsSecret(text) {
			err = discreet(text, err)
		}
		return statements, err
	}
	if err != nil {
		return nil, err
	}
	statements := make([]Statement, len(raws))
	for i, raw := range raws {
		own := text[raw.StmtLocation:]
		if raw.StmtLen > 0 {
			own = own[:raw.StmtLen]
		}
		statements[i] = statementOf(strings.TrimSpace(own), raw.Stmt)
	}
	return statements, nil
}

func statementOf(text string, node *pg.Node) Statement {
	if node.GetVariableShowStmt().GetName() == "tables" {
		return Statement{Text: text, Command: &ShowTables{}}
	}
	return Statement{Text: text, Node: node}
}

const exprPrefix = "SELECT "

// Expr returns the tree of one expression.
func Expr(text string) (*pg.Node, error) {
	statements, err := Statements(exprPrefix + text)
	if err != nil {
		return nil, err
	}
	if len(statements) == 1 {
		if targets := statements[0].Node.GetSelectStmt().GetTargetList(); len(targets) == 1 {
			return targets[0].GetResTarget().Val, nil
		}
	}
	return nil, pgerror.New(pgerror.SyntaxError, "\"%s\" is not one expression", text)
}

// Deparse returns text that parses to the given statement.
func Deparse(statement *pg.Node) (string, error) {
	text, err := deparseStandard(statement)
	if err != nil {
		return "", err
	}
	return withShorthands(text)
}

// deparseStandard returns text in PostgreSQL's grammar alone.
func deparseStandard(statement *pg.Node) (string, error) {
	if nesting(statement.ProtoReflect()) > maxDeparseNesting {
		return "", errTooDeep()
	}
	// The library wants its own version in the tree, and that is all an empty one holds.
	empty, err := parseTree("")
	if err != nil {
		return "", err
	}
	encoded, err := proto.MarshalOptions{}.MarshalAppend(empty, &pg.ParseResult{Stmts: []*pg.RawStmt{{Stmt: statement}}})
	if err != nil {
		return "", err
	}
	return deparseTree(encoded)
}

// DeparseExpr returns text that Expr turns into the given expression.
func DeparseExpr(expr *pg.Node) (string, error) {
	text, err := Deparse(&pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: &pg.SelectStmt{
		Op:          pg.SetOperation_SETOP_NONE,
		LimitOption: pg.LimitOption_LIMIT_OPTION_DEFAULT,
		TargetList:  []*pg.Node{pg.MakeResTargetNodeWithVal(expr, -1)},
	}}})
	return strings.TrimPrefix(text, exprPrefix), err
}

// standard parses text with PostgreSQL's grammar alone.
func standard(text string) ([]*pg.RawStmt, error) {
	if len(text) > shortText {
		if err := checkSize(text); err != nil {
			return nil, err
		}
		tokens, err := scan(text)
		if err != nil {
			return nil, err
		}
		if depthBound(tokens) > maxDepth {
			return nil, errTooDeep()
		}
	}
	encoded, err := recentTree(text)
	if err != nil {
		return nil, grammarError(text, err)
	}
	var result pg.ParseResult
	if (proto.UnmarshalOptions{RecursionLimit: maxNesting}).Unmarshal(encoded, &result) != nil {
		return nil, errTooDeep()
	}
	return result.Stmts, nil
}

// grammarCodes gives the errors of the grammar that are not syntax errors, by
// a part of their messages, because the parser library drops their codes.
var grammarCodes = []struct {
	part string
	code pgerror.Code
}{
	{"syntax error", pgerror.SyntaxError},
	{"memory exhausted", pgerror.StatementTooComplex},
	{"frame start", pgerror.WindowingError},
	{"frame end", pgerror.WindowingError},
	{"precision for type float", pgerror.InvalidParameterValue},
	{"unrecognized JSON encoding", pgerror.InvalidParameterValue},
	{"invalid Unicode escape value", pgerror.SyntaxError},
	{"invalid Unicode escape character", pgerror.SyntaxError},
	{"invalid byte sequence", pgerror.CharacterNotInRepertoire},
	{"LIMIT #,#", pgerror.SyntaxError},
	{"not yet implemented", pgerror.FeatureNotSupported},
	{"not implemented", pgerror.FeatureNotSupported},
	{"not supported", pgerror.FeatureNotSupported},
	{"no longer supported", pgerror.FeatureNotSupported},
	{"constraints cannot be marked", pgerror.FeatureNotSupported},
	{"is reserved", pgerror.ReservedName},
	{"cannot be used as a role name", pgerror.ReservedName},
}

func grammarError(text string, err error) error {
	failure, ok := errors.AsType[*libraryError](err)
	if !ok {
		return err
	}
	code := pgerror.SyntaxError
	message, _, _ := strings.Cut(failure.Message, " at or near ")
	for _, known := range grammarCodes {
		if strings.Contains(message, known.part) {
			code = known.code
			break
		}
	}
	if message == "invalid Unicode escape" && failure.Funcname == "core_yylex" {
		code = pgerror.InvalidEscapeSequence
	}
	return pgerror.New(code, "%s", failure.Message).At(byteOffset(text, failure.Cursorpos-1))
}

// byteOffset returns where the nth character of text starts, counting from 0.
func byteOffset(text string, n int) int {
	if n < 0 {
		return -1
	}
	for offset := range text {
		if n == 0 {
			return offset
		}
		n--
	}
	return len(text)
}
