// Package jsonpath parses and prints the SQL/JSON path language.
//
// A path is a tree of [Node]s. Each gives a sequence of items, and passes every
// one of them to the accessor that follows it, such as .key, [1] or ?(filter).
package jsonpath

import (
	"fmt"
	"math"
	"strings"

	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
)

// Path is a parsed path.
type Path struct {
	// Strict makes it an error for a document to lack the expected structure.
	Strict bool
	Root   *Node
}

// Op is the kind of a node. The comments name the fields that each uses.
type Op uint8

// The kinds of node. Those from Or on are predicates.
const (
	Literal     Op = iota // Value
	Document              // $
	Current               // @
	Variable              // $Text
	Last                  // the last index of the array being subscripted
	Key                   // .Text
	AnyKey                // .*
	AnyElement            // [*]
	Subscripts            // Args, in pairs; the second is nil unless it ends a range
	Descendants           // .**, from level From to level To
	Filter                // ?(Args[0])
	Method                // .Text(Args)
	Sign                  // Text Args[0]
	Arithmetic            // Args[0] Text Args[1]
	Or                    // Args[0] || Args[1]
	And                   // Args[0] && Args[1]
	Comparison            // Args[0] Text Args[1]
	StartsWith            // Args[0] starts with Args[1]
	LikeRegex             // Args[0] like_regex Text flag Flags
	Not                   // !(Args[0])
	IsUnknown             // (Args[0]) is unknown
	Exists                // exists (Args[0])
)

// LastLevel is the level of Descendants that the word "last" names.
const LastLevel = math.MaxInt32

// Node is an operand, an operator or an accessor.
type Node struct {
	Op          Op
	Text, Flags string
	Value       jsonb.Value
	Args        []*Node
	From, To    int
	Next        *Node
}

// The precedences, from the loosest.
const (
	orLevel = iota
	andLevel
	comparisonLevel
	sumLevel
	productLevel
	signLevel
	operandLevel
)

func (n *Node) precedence() int {
	switch n.Op {
	case Or:
		return orLevel
	case And:
		return andLevel
	case Comparison, StartsWith:
		return comparisonLevel
	case Arithmetic:
		if n.Text == "+" || n.Text == "-" {
			return sumLevel
		}
		return productLevel
	case Sign:
		return signLevel
	}
	return operandLevel
}

// String returns the canonical text of the path, as PostgreSQL prints it.
func (p Path) String() string {
	var b []byte
	if p.Strict {
		b = append(b, "strict "...)
	}
	return string(p.Root.appendChain(b, true))
}

// appendChain writes n and its accessors. An operator gets parentheses if
// enclose is set, and so does whatever an accessor could not follow bare.
func (n *Node) appendChain(b []byte, enclose bool) []byte {
	isOperator := n.precedence() < operandLevel || n.Op == LikeRegex
	isNumber := n.Op == Literal && n.Value.Kind() == rawjson.Number
	if enclose && isOperator || n.Next != nil && (isOperator || isNumber || n.Op >= Or) {
		b = append(n.append(append(b, '(')), ')')
	} else {
		b = n.append(b)
	}
	for next := n.Next; next != nil; next = next.Next {
		b = next.append(b)
	}
	return b
}

func (n *Node) appendOperand(b []byte, i int) []byte {
	return n.Args[i].appendChain(b, n.Args[i].precedence() <= n.precedence())
}

func (n *Node) appendWithin(b []byte, before, after string) []byte {
	b = append(b, before...)
	for i, arg := range n.Args {
		switch {
		case arg == nil:
			continue
		case n.Op == Subscripts && i%2 == 1:
			b = append(b, " to "...)
		case i > 0:
			b = append(b, ',')
		}
		b = arg.appendChain(b, false)
	}
	return append(b, after...)
}

func (n *Node) append(b []byte) []byte {
	switch n.Op {
	case Literal:
		return n.Value.AppendText(b)
	case Document, Current, Last, AnyKey, AnyElement:
		return append(b, n.Text...)
	case Variable:
		return rawjson.AppendString(append(b, '$'), n.Text)
	case Key:
		return rawjson.AppendString(append(b, '.'), n.Text)
	case Subscripts:
		return n.appendWithin(b, "[", "]")
	case Descendants:
		return append(b, ".**"+n.levels()...)
	case Filter:
		return n.appendWithin(b, "?(", ")")
	case Method:
		return n.appendWithin(b, "."+n.Text+"(", ")")
	case Sign:
		return n.appendOperand(append(b, n.Text...), 0)
	case LikeRegex:
		b = rawjson.AppendString(append(n.appendOperand(b, 0), " like_regex "...), n.Text)
		if n.Flags != "" {
			b = rawjson.AppendString(append(b, " flag "...), n.Flags)
		}
		return b
	case Not:
		return n.appendWithin(b, "!(", ")")
	case IsUnknown:
		return n.appendWithin(b, "(", ") is unknown")
	case Exists:
		return n.appendWithin(b, "exists (", ")")
	}
	return n.appendOperand(append(n.appendOperand(b, 0), " "+n.Text+" "...), 1)
}

func (n *Node) levels() string {
	text := fmt.Sprintf("{%d to %d}", n.From, n.To)
	if n.From == 0 && n.To == LastLevel {
		return ""
	} else if n.From == n.To {
		text = fmt.Sprintf("{%d}", n.From)
	}
	return strings.ReplaceAll(text, fmt.Sprint(LastLevel), "last")
}
