package are

import (
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/pgerror"
)

const badEscape = `invalid escape \ sequence`

// escape reads what follows a backslash outside brackets.
func (p *parser) escape() *node {
	if p.rest == "" {
		return p.fail(badEscape)
	}
	if group := p.backrefNumber(); group > 0 {
		if p.inLookaround || group > len(p.groups) || p.groups[group-1] == nil {
			return p.fail("invalid backreference number")
		}
		return &node{op: opBackref, group: group, target: p.groups[group-1], least: 1, most: 1, traits: hasBackref}
	}
	if p.Syntax != Advanced {
		return p.literal(p.next())
	}
	if set, ok := p.classEscape(); ok {
		return p.setOf(set, false)
	}
	return p.literal(p.charEscape())
}

// backrefNumber reads the number of a back-reference, or returns 0. Several
// digits are one only if there are that many groups, and are otherwise octal.
func (p *parser) backrefNumber() int {
	digits := p.rest[:len(p.rest)-len(strings.TrimLeft(p.rest, "0123456789"))]
	if digits == "" || digits[0] == '0' || p.Syntax == Extended {
		return 0
	}
	if p.Syntax == Basic {
		digits = digits[:1]
	}
	n, err := strconv.Atoi(digits)
	if err != nil || len(digits) > 1 && n > len(p.groups) {
		return 0
	}
	p.rest = p.rest[len(digits):]
	return n
}

// classEscape reads the letter of \d and its kin, if one comes next.
func (p *parser) classEscape() (charSet, bool) {
	for _, name := range [...]string{"digit", "space", "word"} {
		if p.rest != "" && p.rest[0]|caseBit == name[0] {
			set := namedClass(name, p.Ctype)
			if p.next()&caseBit == 0 {
				set = set.complement()
				p.countRanges(set)
			}
			return set, true
		}
	}
	return nil, false
}

// charEscape reads an escape that stands for one character.
func (p *parser) charEscape() rune {
	if p.rest == "" || p.rest == "c" {
		p.fail(badEscape)
		return 0
	}
	if isDigit(rune(p.rest[0])) {
		return p.number(8, 1, 3, 0xFF)
	}
	c := p.next()
	if i := strings.IndexRune("abBefnrtv", c); i >= 0 {
		return rune("\a\b\\\x1b\f\n\r\t\v"[i])
	}
	switch {
	case c == 'c':
		return p.next() & 0x1F
	case c == 'u':
		return p.number(16, 4, 4, maxChar)
	case c == 'U':
		return p.number(16, 8, 8, maxChar)
	case c == 'x':
		return p.number(16, 1, maxRepeat, maxChar)
	case isLetter(c):
		p.fail(badEscape)
	}
	return c
}

// number reads from fewest to most digits. An octal number stops short of
// passing limit; for any other that is an error.
func (p *parser) number(base, fewest, most int, limit int64) rune {
	var n int64
	digits := 0
	for ; digits < most && p.rest != "" && n <= limit; digits++ {
		d, err := strconv.ParseUint(p.rest[:1], base, 8)
		if err != nil || base == 8 && n*8 > limit {
			break
		}
		n, p.rest = n*int64(base)+int64(d), p.rest[1:]
	}
	if digits < fewest || n > limit {
		p.fail(badEscape)
		return 0
	}
	return rune(n)
}

// bracket reads what follows the [ of a bracket expression.
func (p *parser) bracket() *node {
	const badRange = "invalid character range"
	negated := p.accept("^")
	atDash := func() bool { return strings.HasPrefix(p.rest, "-") && !strings.HasPrefix(p.rest, "-]") }
	var set charSet
	for first := true; first || !p.accept("]"); first = false {
		if p.rest == "" {
			return p.fail("brackets [] not balanced")
		}
		if !first && atDash() {
			return p.fail(badRange)
		}
		item, single := p.bracketItem()
		if single && atDash() {
			p.next()
			last, single := p.bracketItem()
			if !single || last[0].lo < item[0].lo {
				return p.fail(badRange)
			}
			item[0].hi = last[0].lo
			if p.IgnoreCase {
				item = item[0].withCases(p.Ctype)
			}
		} else if single {
			item = p.char(item[0].lo)
		}
		p.countRanges(item)
		set = append(set, item...)
	}
	return p.setOf(set.normalized(), negated)
}

// bracketItem reads a class, or a single character that can end a range.
func (p *parser) bracketItem() (set charSet, single bool) {
	var c rune
	switch {
	case p.accept("[:"):
		name := p.upTo(":]")
		if p.IgnoreCase && (name == "lower" || name == "upper") {
			name = "alpha"
		}
		set := namedClass(name, p.Ctype)
		if set == nil {
			p.fail("invalid character class")
		}
		return set, false
	case p.accept("[="):
		return p.char(p.collatingElement(p.upTo("=]"))), false
	case p.accept("[."):
		c = p.collatingElement(p.upTo(".]"))
	case p.Syntax == Advanced && p.accept(`\`):
		if set, ok := p.classEscape(); ok {
			return set, false
		}
		if p.backrefNumber() > 0 {
			p.fail(badEscape)
		}
		c = p.charEscape()
	default:
		c = p.next()
	}
	return charSet{{c, c}}, true
}

func (p *parser) upTo(closer string) (inside string) {
	var closed bool
	if inside, p.rest, closed = strings.Cut(p.rest, closer); !closed {
		p.fail("brackets [] not balanced")
	}
	return inside
}

func (p *parser) collatingElement(name string) rune {
	chars := []rune(name)
	if len(chars) == 1 {
		return chars[0]
	}
	if len(chars) > 1 && p.err == nil {
		p.err = pgerror.Unsupported("the named collating element %q in a regular expression", name)
	}
	p.fail("invalid collating element")
	return 0
}
