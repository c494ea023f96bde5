// Package are matches PostgreSQL's advanced regular expressions.
//
// They differ from Go's in more than syntax. A match is the longest at its
// starting point, or the shortest if the expression as a whole is not greedy,
// whichever alternative gives it. The groups are then fitted within that match.
// So matching has two phases:
//
//   - Deterministic automata, built lazily (automaton.go) from a program of
//     instructions (program.go), find where the match starts and ends. They
//     take linear time, also over all the matches of a text (search.go).
//   - If groups are wanted, the match is divided among the parts of the
//     expression from the top down (divide.go), by running each part's automata.
//
// No automaton can check a back-reference. They accept whatever its group
// could have matched, and the second phase backtracks where that was wrong.
// Only this can be slow, and a match stops when its context ends.
//
// A class such as \w has hundreds of ranges in Unicode (class.go). The automata
// read symbols (symbol.go), of which there are as few as for its ASCII part.
package are

import (
	"context"
	"strings"

	"github.com/dfd-sql/dfd/internal/collation"
	"github.com/dfd-sql/dfd/pgerror"
)

// Syntax is a flavour of regular expression.
type Syntax uint8

// The flavours.
const (
	Advanced Syntax = iota
	Extended
	Basic
	Literal
)

// Options change how a pattern is read.
type Options struct {
	Syntax     Syntax
	IgnoreCase bool
	// Ctype says which characters have a case and a class.
	Ctype collation.Ctype
	// Expanded allows white space and comments in the pattern.
	Expanded bool
	// NewlineStops keeps . and [^...] from matching a newline.
	NewlineStops bool
	// NewlineAnchors lets ^ and $ match at a newline.
	NewlineAnchors bool
}

// Set applies one option letter, and reports whether there is such an option.
func (o *Options) Set(letter rune) bool {
	switch letter {
	case 'b':
		o.Syntax = Basic
	case 'e':
		o.Syntax = Extended
	case 'q':
		o.Syntax = Literal
	case 'c', 'i':
		o.IgnoreCase = letter == 'i'
	case 't', 'x':
		o.Expanded = letter == 'x'
	case 'm', 'n', 'p', 's', 'w':
		o.NewlineStops, o.NewlineAnchors = letter != 's' && letter != 'w', letter != 's' && letter != 'p'
	default:
		return false
	}
	return true
}

// Span is the bytes of a string that a group matched.
type Span struct{ Start, End int }

// Unmatched is the span of a group that took no part in a match.
var Unmatched = Span{-1, -1}

// Regexp is a compiled expression. It learns as it runs, so only one goroutine
// may use it, for one string at a time.
type Regexp struct {
	root       *node
	ignoreCase bool
	ctype      collation.Ctype
	*runner
	// groups holds the whole match and then each group.
	groups []Span
	// firstBytes, unless nil, marks the bytes with which a match might start.
	firstBytes *[256]bool
	// literal is a text that every match contains, and endsFirmly says that all end with some character and then $.
	literal    string
	endsFirmly bool
	search
	// cuts is a stack of lists of positions.
	cuts []int32
}

// Compile reads a pattern. Matching stops early once ctx has ended.
func Compile(ctx context.Context, pattern string, options Options) (*Regexp, error) {
	p := parser{rest: pattern, Options: options}
	root, err := p.parse()
	if err != nil {
		return nil, err
	}
	r, err := newRunner(ctx, root, p.lookarounds, p.Ctype)
	if err != nil {
		return nil, err
	}
	groups := make([]Span, len(p.groups)+1)
	re := &Regexp{root: root, ignoreCase: p.IgnoreCase, ctype: p.Ctype, runner: r, groups: groups}
	if root.traits&hasBackref == 0 {
		re.firstBytes = firstBytesOf(root.automata[forward])
		items := root.appendItems(nil)
		re.literal, re.endsFirmly = literalOf(items), endsFirmly(items)
	}
	return re, nil
}

func invalid(reason string) error {
	return pgerror.New(pgerror.InvalidRegularExpression, "invalid regular expression: %s", reason)
}

func tooComplex() error { return invalid("regular expression is too complex") }

// Groups returns the number of capturing groups.
func (re *Regexp) Groups() int { return len(re.groups) - 1 }

// Err returns why matching stopped early, if it did. Results mean nothing then.
func (re *Regexp) Err() error { return re.err }

// Match reports whether the expression matches anywhere in s.
func (re *Regexp) Match(s string) bool {
	if re.root.traits&hasBackref != 0 {
		for range re.Matches(s, 0, false) {
			return true
		}
		return false
	}
	re.setText(s)
	if re.endsFirmly {
		return re.scan(re.root.automata[backward], len(s), 0, true, nil) >= 0
	}
	return strings.Contains(s, re.literal) && re.scan(re.anywhere[forward], 0, len(s), true, nil) >= 0
}
