package are

import (
	"slices"
	"sync"
	"unicode"

	"github.com/dfd-sql/dfd/internal/collation"
)

// classes holds the named classes of each Ctype. They are shared, and must not be changed.
var classes = [...]func() map[string]charSet{
	collation.Unicode: sync.OnceValue(func() map[string]charSet { return makeClasses(unicode.MaxRune) }),
	collation.ASCII:   sync.OnceValue(func() map[string]charSet { return makeClasses(unicode.MaxASCII) }),
}

// namedClass returns a class such as "alpha", or nil if there is none.
func namedClass(name string, ctype collation.Ctype) charSet { return classes[ctype]()[name] }

// makeClasses returns the classes for the characters up to last.
func makeClasses(last rune) map[string]charSet {
	unknown := charSet{{last + 1, maxChar}}
	known := func(table *unicode.RangeTable) charSet { return setOfTable(table).without(unknown) }
	alpha, space, graph := known(collation.Alphabetic()), known(unicode.White_Space), known(collation.Visible())
	digit := charSet{{'0', '9'}}
	word := union(alpha, digit, charSet{{'_', '_'}})
	return map[string]charSet{
		"alnum": union(alpha, digit),
		"alpha": alpha,
		"digit": digit,
		"graph": graph,
		"lower": known(collation.Lowercase()),
		"print": union(graph, known(unicode.Zs)),
		"punct": known(collation.PunctuationOrSymbol()).without(alpha),
		"space": space,
		"upper": known(collation.Uppercase()),
		"word":  word,
		// These are the same under every collation.
		"ascii":  {{0, 0x7F}},
		"blank":  {{'\t', '\t'}, {' ', ' '}},
		"cntrl":  {{0, 0x1F}, {0x7F, 0x9F}},
		"xdigit": {{'0', '9'}, {'A', 'F'}, {'a', 'f'}},
	}
}

func setOfTable(table *unicode.RangeTable) charSet {
	var set charSet
	add := func(lo, hi, stride rune) {
		if stride == 1 {
			set = append(set, charRange{lo, hi})
			return
		}
		for c := lo; c <= hi; c += stride {
			set = append(set, charRange{c, c})
		}
	}
	for _, r := range table.R16 {
		add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
	}
	for _, r := range table.R32 {
		add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
	}
	return set.normalized()
}

func union(sets ...charSet) charSet { return slices.Concat(sets...).normalized() }

func (s charSet) without(other charSet) charSet { return union(s.complement(), other).complement() }

// cases returns c in lower and in upper case. As in PostgreSQL, that leaves out
// c itself if it is in title case, like ǅ.
func cases(c rune, ctype collation.Ctype) charSet {
	lower, upper := ctype.ToLower(c), ctype.ToUpper(c)
	return charSet{{lower, lower}, {upper, upper}}.normalized()
}

// withCases returns r, and the other cases of the letters in it.
func (r charRange) withCases(ctype collation.Ctype) charSet {
	set := charSet{r}
	for _, cased := range unicode.CaseRanges {
		for c := max(r.lo, rune(cased.Lo)); c <= min(r.hi, rune(cased.Hi)); c++ {
			for _, other := range [...]rune{ctype.ToLower(c), ctype.ToUpper(c)} {
				if other < r.lo || other > r.hi {
					set = append(set, charRange{other, other})
				}
			}
		}
	}
	return set.normalized()
}
