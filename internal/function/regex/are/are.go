// Package are matches PostgreSQL's advanced regular expressions.
//
// They differ from Go's in more than syntax. A match is the longest at its
// starting point, or the shortest if the expression as a whole is not greedy,
// whichever alternative gives it. The groups are then fitted within that match.
// So matching has two phases:
//
//   - Deterministic automata, built lazily (automaton.go) from a program of
//     instructions (program.go), find where the match starts and ends. They
//     take linear time.
//   - If groups are wanted, the match is divided among the parts of the
//     expression from the top down (divide.go), by running each part's automata.
//
// No automaton can check a back-reference. They accept whatever its group
// could have matched, and the second phase backtracks where that was wrong.
// Only this and lookaround can be slow, and a match stops when its context ends.
//
// A class such as \w has hundreds of ranges in Unicode (class.go). The automata
// read symbols (symbol.go), of which there are as few as for its ASCII part.
package are

import (
	"context"
	"iter"
	"slices"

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
	starts []int32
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
	groups := make([]Span, len(p.groups)+1)
	return &Regexp{root: root, ignoreCase: p.IgnoreCase, ctype: p.Ctype, runner: r, groups: groups}, err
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
	re.text = s
	return re.scan(re.anywhere[forward], 0, len(s), true, nil) >= 0
}

// Matches yields the matches in s that start at offset from or later and do not
// overlap: the whole match and, if withGroups is set, each group. The slice is reused.
func (re *Regexp) Matches(s string, from int, withGroups bool) iter.Seq[[]Span] {
	return func(yield func([]Span) bool) {
		re.text, re.starts = s, re.starts[:0]
		if re.root.anchored() {
			re.starts = append(re.starts, 0)
		} else if from <= len(s) {
			re.scan(re.anywhere[backward], len(s), from, false, &re.starts)
		}
		for _, start := range slices.Backward(re.starts) {
			if int(start) < from || int(start) == len(s) && !re.triesEnd(from) || !re.matchAt(int(start), withGroups) {
				continue
			}
			if from = re.groups[0].End; from == int(start) {
				_, from = re.read(from, forward)
			}
			if !yield(re.groups) {
				return
			}
		}
	}
}

// triesEnd reports whether a search from the given offset considers an empty
// match at the end of the text. With back-references, PostgreSQL goes from one
// possible end of a match to the next, and stops at one before the last character.
func (re *Regexp) triesEnd(from int) bool {
	for re.root.traits&hasBackref != 0 && from < len(re.text) {
		end := re.scan(re.anywhere[forward], from, len(re.text), true, nil)
		if end < 0 || end == len(re.text) {
			break
		}
		if _, from = re.read(end, forward); from == len(re.text) {
			return false
		}
	}
	return true
}

// matchAt finds the preferred match that begins at start.
func (re *Regexp) matchAt(start int, withGroups bool) bool {
	whole, shortest := re.root.automata[forward], re.root.traits&prefersShort != 0
	for i := range re.groups {
		re.groups[i] = Unmatched
	}
	if re.root.traits&hasBackref == 0 {
		end := re.scan(whole, start, len(re.text), shortest, nil)
		re.groups[0] = Span{start, end}
		return end >= 0 && (!withGroups || re.divide(re.root, start, end))
	}
	re.cuts = re.cuts[:0]
	re.scan(whole, start, len(re.text), false, &re.cuts)
	for _, end := range inPreferredOrder(re.cuts, re.root) {
		if re.divide(re.root, start, int(end)) {
			re.groups[0] = Span{start, int(end)}
			return true
		}
	}
	return false
}
