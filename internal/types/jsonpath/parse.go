package jsonpath

import (
	"slices"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
	"github.com/dfd-sql/dfd/pgerror"
)

// maxTokens bounds the depth of every recursion over a path.
const maxTokens = 20_000

type parser struct {
	lexer
	tokens int
	// filters and subscripts count those that enclose the current token.
	filters, subscripts int
}

// Parse reads a path.
func Parse(text string) (Path, error) {
	p := parser{lexer: lexer{rest: text}}
	p.advance()
	if p.kind == endToken && p.err == nil {
		return Path{}, pgerror.New(pgerror.InvalidTextRepresentation,
			"invalid input syntax for type jsonpath: \"%s\"", text)
	}
	path := Path{Strict: !p.accept("lax") && p.accept("strict")}
	path.Root = p.binary(orLevel)
	p.require(p.kind == endToken)
	return path, p.err
}

// take returns the text of the current token, and moves on.
func (p *parser) take() string {
	text := p.text
	p.tokens++
	if p.tokens > maxTokens {
		p.failWith(pgerror.New(pgerror.StatementTooComplex, "a jsonpath cannot have more than %d tokens", maxTokens))
	}
	p.advance()
	return text
}

// at reports whether the current token is one of the given symbols or keywords.
func (p *parser) at(texts ...string) bool {
	return (p.kind == symbolToken || p.kind == wordToken) && slices.Contains(texts, strings.ToLower(p.text))
}

func (p *parser) accept(text string) bool { return p.at(text) && p.take() != "" }

func (p *parser) require(ok bool) {
	if !ok {
		p.fail("syntax error")
	}
}

func (p *parser) takeKind(kind tokenKind) string {
	p.require(p.kind == kind)
	return p.take()
}

// checked requires n to be a predicate, or not to be one.
func (p *parser) checked(n *Node, predicate bool) *Node {
	p.require((n.Op >= Or && n.Next == nil) == predicate)
	return n
}

func (p *parser) parenthesized(predicate bool) []*Node {
	p.require(p.accept("("))
	n := p.checked(p.binary(orLevel), predicate)
	p.require(p.accept(")"))
	return []*Node{n}
}

// binary reads operators of the given precedence or a tighter one.
func (p *parser) binary(level int) *Node {
	if level == signLevel {
		return p.signed()
	}
	op := [...]Op{Or, And, Comparison, Arithmetic, Arithmetic}[level]
	symbols := [...]string{"||", "&&", "== != < <= > >=", "+ -", "* / %"}[level]
	left := p.binary(level + 1)
	for p.at(strings.Fields(symbols)...) {
		left = &Node{Op: op, Text: p.take(), Args: []*Node{p.checked(left, level < comparisonLevel)}}
		left.Args = append(left.Args, p.checked(p.binary(level+1), level < comparisonLevel))
	}
	switch {
	case level == comparisonLevel && p.accept("starts"):
		p.require(p.accept("with") && (p.kind == stringToken || p.kind == variableToken))
		return &Node{Op: StartsWith, Text: "starts with", Args: []*Node{p.checked(left, false), p.primary()}}
	case level == comparisonLevel && p.accept("like_regex"):
		return &Node{
			Op: LikeRegex, Args: []*Node{p.checked(left, false)}, Text: p.takeKind(stringToken), Flags: p.regexFlags(),
		}
	}
	return left
}

// regexFlags reads the flags of like_regex, and puts them in a fixed order.
func (p *parser) regexFlags() (flags string) {
	if !p.accept("flag") {
		return ""
	}
	const known = "ismxq"
	given := p.takeKind(stringToken)
	for _, flag := range known {
		if strings.ContainsRune(given, flag) {
			flags += string(flag)
		}
	}
	if strings.Trim(given, known) != "" {
		p.fail("unrecognized flag character")
	} else if strings.HasSuffix(flags, "x") {
		p.failWith(pgerror.Unsupported(`the XQuery "x" flag (expanded regular expressions)`))
	}
	return flags
}

func (p *parser) signed() *Node {
	if !p.at("+", "-") {
		return p.accessors(p.primary())
	}
	sign, operand := p.take(), p.checked(p.signed(), false)
	if operand.Op != Literal || operand.Next != nil || operand.Value.Kind() != rawjson.Number {
		return &Node{Op: Sign, Text: sign, Args: []*Node{operand}}
	}
	if d, err := decimal.Parse(operand.Value.Scalar()); err == nil && sign == "-" {
		operand.Value = jsonb.Number(d.Neg().String())
	}
	return operand
}

func (p *parser) primary() *Node {
	switch {
	case p.kind == stringToken:
		return &Node{Value: jsonb.String(p.take())}
	case p.kind == numberToken:
		return &Node{Value: jsonb.Number(p.take())}
	case p.kind == variableToken:
		return &Node{Op: Variable, Text: p.take()}
	case p.token == token{wordToken, "true"} || p.token == token{wordToken, "false"}:
		return &Node{Value: jsonb.Bool(p.take() == "true")}
	case p.text == "null" && p.accept("null"):
		return &Node{Value: jsonb.Null}
	case p.accept("$"):
		return &Node{Op: Document, Text: "$"}
	case p.filters > 0 && p.accept("@"):
		return &Node{Op: Current, Text: "@"}
	case p.subscripts > 0 && p.accept("last"):
		return &Node{Op: Last, Text: "last"}
	case p.accept("exists"):
		return &Node{Op: Exists, Args: p.parenthesized(false)}
	case p.accept("!"):
		p.require(p.at("(", "exists"))
		return &Node{Op: Not, Args: []*Node{p.checked(p.primary(), true)}}
	case p.accept("("):
		n := p.binary(orLevel)
		p.require(p.accept(")"))
		if p.accept("is") {
			p.require(p.accept("unknown"))
			return &Node{Op: IsUnknown, Args: []*Node{p.checked(n, true)}}
		}
		return n
	}
	p.fail("syntax error")
	return &Node{Value: jsonb.Null}
}

// accessors adds those that come next to the end of n's.
func (p *parser) accessors(n *Node) *Node {
	for last := n; last != nil; last = last.Next {
		switch {
		case last.Next != nil:
		case p.accept("."):
			last.Next = p.member()
		case p.accept("["):
			last.Next = p.subscriptList()
		case p.accept("?"):
			p.filters++
			last.Next = &Node{Op: Filter, Args: p.parenthesized(true)}
			p.filters--
		}
	}
	return n
}

func (p *parser) subscriptList() *Node {
	n := &Node{Op: AnyElement, Text: "[*]"}
	if !p.accept("*") {
		p.subscripts++
		for n = (&Node{Op: Subscripts}); len(n.Args) == 0 || p.accept(","); {
			n.Args = append(n.Args, p.checked(p.binary(orLevel), false), nil)
			if p.accept("to") {
				n.Args[len(n.Args)-1] = p.checked(p.binary(orLevel), false)
			}
		}
		p.subscripts--
	}
	p.require(p.accept("]"))
	return n
}

// member reads what follows a dot.
func (p *parser) member() *Node {
	switch {
	case p.accept("*"):
		return &Node{Op: AnyKey, Text: ".*"}
	case p.accept("**"):
		n := &Node{Op: Descendants, To: LastLevel}
		if p.accept("{") {
			n.From = p.level()
			n.To = n.From
			if p.accept("to") {
				n.To = p.level()
			}
			p.require(p.accept("}"))
		}
		return n
	case p.kind == stringToken:
		return &Node{Op: Key, Text: p.take()}
	}
	name := p.takeKind(wordToken)
	if !p.accept("(") {
		return &Node{Op: Key, Text: name}
	}
	return p.method(strings.ToLower(name))
}

func (p *parser) level() int {
	if p.accept("last") {
		return LastLevel
	}
	n, err := strconv.ParseInt(p.takeKind(numberToken), 10, 32)
	p.require(err == nil)
	return int(n)
}

// method reads the arguments of a method, after its opening parenthesis.
func (p *parser) method(name string) *Node {
	most, kind := 0, rawjson.Number
	switch name {
	case "type", "size", "double", "abs", "floor", "ceiling", "keyvalue", "bigint",
		"boolean", "date", "integer", "number", "string":
	case "time", "time_tz", "timestamp", "timestamp_tz":
		most = 1
	case "datetime":
		most, kind = 1, rawjson.String
	case "decimal":
		most = 2
	default:
		p.fail("unknown method")
	}
	n := &Node{Op: Method, Text: name}
	for len(n.Args) < most && !p.at(")") && (len(n.Args) == 0 || p.accept(",")) {
		arg := p.signed()
		p.require(arg.Op == Literal && arg.Next == nil && arg.Value.Kind() == kind)
		if kind == rawjson.Number && arg.Op == Literal {
			// These take integers, and only the scale of a decimal may be negative.
			digits := arg.Value.Scalar()
			p.require(!strings.Contains(digits, ".") && (name == "decimal" || !strings.HasPrefix(digits, "-")))
		}
		n.Args = append(n.Args, arg)
	}
	p.require(p.accept(")"))
	return n
}
