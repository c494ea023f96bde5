package are

import (
	"strings"
	"unicode/utf8"
)

// The limits on a pattern, which bound the depth of every recursion over it.
const (
	maxNesting = 1000
	maxAtoms   = 100_000
	maxRepeat  = 255
	maxRanges  = 4 << 20
	// maxOptionalRun limits the atoms in a row that may be absent. The automaton
	// has a state for each, which holds all that follow it.
	maxOptionalRun = 1700
)

// parser reads a pattern into nodes. Its first error sticks, and ends the input.
type parser struct {
	Options
	rest string
	err  error
	// groups are numbered from 1 as they open, and are nil until they close.
	groups       []*node
	lookarounds  []*node
	inLookaround bool
	depth, atoms int
	// ranges counts those of the sets that are not shared.
	ranges int
}

func (p *parser) fail(reason string) *node {
	if p.err == nil {
		p.err = invalid(reason)
	}
	p.rest = ""
	return sequenceOf()
}

func (p *parser) accept(prefix string) (ok bool) {
	p.rest, ok = strings.CutPrefix(p.rest, prefix)
	return ok
}

func (p *parser) next() rune {
	c, size := utf8.DecodeRuneInString(p.rest)
	p.rest = p.rest[size:]
	return c
}

func (p *parser) parse() (*node, error) {
	if p.Syntax == Literal && (p.Expanded || p.NewlineStops || p.NewlineAnchors) {
		return nil, invalid("invalid argument to regex function")
	}
	if p.Syntax != Literal {
		p.readDirectives()
	}
	root := p.alternation()
	if p.rest != "" {
		p.fail("parentheses () not balanced")
	}
	return root, p.err
}

// readDirectives reads what a pattern may start with to set its own options.
func (p *parser) readDirectives() {
	if p.accept("***=") {
		p.Syntax = Literal
	} else if p.accept("***:") {
		p.Syntax = Advanced
	}
	if p.Syntax != Advanced || len(p.rest) < 3 || !isLetter(rune(p.rest[2])) || !p.accept("(?") {
		return
	}
	for !p.accept(")") {
		if !p.Set(p.next()) {
			p.fail("invalid embedded option")
			return
		}
	}
}

func isLetter(c rune) bool { return c|caseBit >= 'a' && c|caseBit <= 'z' }
func isDigit(c rune) bool  { return c >= '0' && c <= '9' }

// skipSpace skips the white space and # comments of the expanded syntax.
func (p *parser) skipSpace() {
	for p.Expanded && p.Syntax != Literal {
		p.rest = strings.TrimLeftFunc(p.rest, namedClass("space", p.Ctype).contains)
		if !p.accept("#") {
			return
		}
		_, p.rest, _ = strings.Cut(p.rest, "\n")
	}
}

// skipComments skips all that may stand between tokens.
func (p *parser) skipComments() {
	for p.skipSpace(); p.Syntax == Advanced && p.accept("(?#"); p.skipSpace() {
		_, p.rest, _ = strings.Cut(p.rest, ")")
	}
}

// spelled returns a bracket as the syntax writes it.
func (p *parser) spelled(bracket string) string {
	if p.Syntax == Basic {
		return `\` + bracket
	}
	return bracket
}

func (p *parser) alternation() *node {
	branches := []*node{p.branch()}
	for p.accept("|") {
		branches = append(branches, p.branch())
	}
	return alternationOf(branches)
}

func (p *parser) atBranchEnd() bool {
	switch p.skipComments(); {
	case p.rest == "" || p.Syntax == Literal:
		return p.rest == ""
	case p.rest[0] == '|':
		return p.Syntax != Basic
	}
	// An extended expression takes a stray parenthesis literally.
	return strings.HasPrefix(p.rest, p.spelled(")")) && (p.Syntax != Extended || p.depth > 0)
}

func (p *parser) branch() *node {
	var items []*node
	for optionalRun := 0; !p.atBranchEnd(); {
		if n := len(items); n > 0 && items[n-1].op == opRepeat && items[n-1].least == 0 {
			optionalRun++
		} else {
			optionalRun = 0
		}
		if p.atoms++; p.atoms > maxAtoms || optionalRun > maxOptionalRun {
			return p.fail("regular expression is too complex")
		}
		if p.Syntax == Literal {
			items = append(items, p.literal(p.next()))
		} else if n := p.constraint(len(items) == 0); n != nil {
			items = append(items, n)
		} else {
			leading := len(items) == 0 || len(items) == 1 && items[0].op == opAssert && items[0].assertion == p.anchor(atTextStart)
			items = append(items, p.quantified(p.atom(leading)))
		}
	}
	return branchOf(items)
}

// anchor returns what ^ or $ means, given its meaning without newlines.
func (p *parser) anchor(a assertion) assertion {
	if p.NewlineAnchors {
		return a + atLineStart - atTextStart
	}
	return a
}

// constraint reads an assertion or a lookaround, if one comes next.
func (p *parser) constraint(first bool) *node {
	assert := func(a assertion) *node { return &node{op: opAssert, assertion: a} }
	basic, advanced, before := p.Syntax == Basic, p.Syntax == Advanced, p.rest
	switch {
	case (first || !basic) && p.accept("^"):
		return assert(p.anchor(atTextStart))
	case p.accept("$"):
		if !basic || p.atBranchEnd() {
			return assert(p.anchor(atTextEnd))
		}
		p.rest = before
	case p.accept("[[:<:]]"), basic && p.accept(`\<`), advanced && p.accept(`\m`):
		return assert(atWordStart)
	case p.accept("[[:>:]]"), basic && p.accept(`\>`), advanced && p.accept(`\M`):
		return assert(atWordEnd)
	case !advanced:
	case p.accept(`\A`):
		return assert(atTextStart)
	case p.accept(`\Z`):
		return assert(atTextEnd)
	case p.accept(`\y`):
		return assert(atWordEdge)
	case p.accept(`\Y`):
		return assert(offWordEdge)
	case p.accept("(?="), p.accept("(?!"):
		return p.lookaround(forward, before[2] == '!')
	case p.accept("(?<="), p.accept("(?<!"):
		return p.lookaround(backward, before[3] == '!')
	}
	return nil
}

func (p *parser) lookaround(d direction, negated bool) *node {
	outer := p.inLookaround
	p.inLookaround = true
	n := &node{op: opLookaround, subs: []*node{p.parenthesized()}, direction: d, negated: negated}
	p.inLookaround, p.lookarounds = outer, append(p.lookarounds, n)
	return n
}

// parenthesized reads up to and including a closing parenthesis.
func (p *parser) parenthesized() *node {
	if p.depth++; p.depth > maxNesting {
		return p.fail("regular expression is too complex")
	}
	n := p.alternation()
	if p.depth--; !p.accept(p.spelled(")")) {
		return p.fail("parentheses () not balanced")
	}
	return n
}

// atom reads what a quantifier can follow. In a basic expression a leading
// star is an ordinary character.
func (p *parser) atom(leading bool) *node {
	switch {
	case p.Syntax == Basic && leading && p.accept("*"):
		return p.literal('*')
	case p.atQuantifier():
		return p.fail("quantifier operand invalid")
	case p.Syntax == Advanced && p.accept("(?:"), p.inLookaround && p.accept("("):
		return p.parenthesized()
	case p.accept(p.spelled("(")):
		p.groups = append(p.groups, nil)
		n := &node{op: opGroup, group: len(p.groups)}
		n.subs = []*node{p.parenthesized()}
		n.traits, p.groups[n.group-1] = n.subs[0].traits|hasGroup, n
		return n
	case p.accept("."):
		return p.setOf(nil, true)
	case p.accept("["):
		return p.bracket()
	case p.accept(`\`):
		return p.escape()
	}
	return p.literal(p.next())
}

func (p *parser) literal(c rune) *node { return p.setOf(p.char(c), false) }

// char returns the characters that c matches.
func (p *parser) char(c rune) charSet {
	if p.IgnoreCase {
		return cases(c, p.Ctype)
	}
	return charSet{{c, c}}
}

// setOf returns the atom for a set, which must be normalized, and may be shared.
func (p *parser) setOf(set charSet, negated bool) *node {
	if negated && p.NewlineStops {
		set = union(set, charSet{{'\n', '\n'}})
	}
	if negated {
		set = set.complement()
	}
	return &node{op: opSet, set: set}
}

// countRanges fails if the sets made so far take too much memory.
func (p *parser) countRanges(set charSet) {
	p.ranges += len(set)
	if p.ranges > maxRanges {
		p.fail("regular expression is too complex")
	}
}

func (p *parser) atQuantifier() bool {
	ahead := *p
	if p.Syntax == Basic {
		return ahead.accept("*") || ahead.accept(`\{`)
	}
	if ahead.accept("{") {
		ahead.skipSpace()
		return isDigit(ahead.next())
	}
	return strings.ContainsRune("*+?", ahead.next())
}

func (p *parser) quantified(atom *node) *node {
	if p.skipComments(); !p.atQuantifier() {
		return atom
	}
	least, most, prefers := 0, unbounded, prefersLong
	switch {
	case p.accept("+"):
		least = 1
	case p.accept("?"):
		most = 1
	case p.accept(p.spelled("{")):
		least = max(p.count(), 0)
		if p.accept(",") {
			most = p.count()
		} else {
			most, prefers = least, 0
		}
		if !p.accept(p.spelled("}")) || most != unbounded && most < least {
			return p.fail("invalid repetition count(s)")
		}
	default:
		p.next()
	}
	if p.Syntax == Advanced && p.accept("?") && prefers != 0 {
		prefers = prefersShort
	}
	return repeatOf(atom, least, most, prefers)
}

// count reads a number within a bound, or returns unbounded if there is none.
func (p *parser) count() int {
	n := unbounded
	for p.skipSpace(); p.rest != "" && isDigit(rune(p.rest[0])); p.skipSpace() {
		if n = 10*max(n, 0) + int(p.next()-'0'); n > maxRepeat {
			p.fail("invalid repetition count(s)")
		}
	}
	return n
}
