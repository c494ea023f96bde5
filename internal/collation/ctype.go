package collation

import (
	"sync"
	"unicode"

	"golang.org/x/text/unicode/rangetable"
)

// Ctype says which characters have a case and a class.
type Ctype uint8

const (
	// Unicode follows Unicode 15.1, as PostgreSQL 17 does. A change of case maps
	// one character to one, so ß stays as it is.
	Unicode Ctype = iota
	// ASCII leaves every other character without a case or a class.
	ASCII
)

// Knows reports whether c can have a case or a class.
func (t Ctype) Knows(c rune) bool { return t == Unicode || c <= unicode.MaxASCII }

// ToUpper returns c in upper case.
func (t Ctype) ToUpper(c rune) rune {
	if !t.Knows(c) {
		return c
	}
	return unicode.ToUpper(c)
}

// ToLower returns c in lower case.
func (t Ctype) ToLower(c rune) rune {
	if !t.Knows(c) {
		return c
	}
	return unicode.ToLower(c)
}

// IsAlnum reports whether c is a letter or a digit. Only ASCII has digits.
func (t Ctype) IsAlnum(c rune) bool {
	if c <= unicode.MaxASCII {
		return unicode.IsLetter(c) || unicode.IsDigit(c)
	}
	return t == Unicode && unicode.Is(Alphabetic(), c)
}

// UnicodeVersion is the version of Unicode that the classes of characters follow.
const UnicodeVersion = "15.1"

// IsAssigned reports whether that version gives c a meaning.
func IsAssigned(c rune) bool {
	return !unicode.Is(unicode.Cn, c) || unicode.In(c, newLetters, newSymbols)
}

// Go's tables are those of Unicode 15.0. These are the characters that 15.1 adds.
var (
	newLetters = &unicode.RangeTable{R32: []unicode.Range32{{Lo: 0x2EBF0, Hi: 0x2EE5D, Stride: 1}}}
	newSymbols = rangetable.New(0x2FFC, 0x2FFD, 0x2FFE, 0x2FFF, 0x31EF)
)

// The properties that Unicode derives from others. Each is made on first use.
var (
	// Uppercase has the capital letters.
	Uppercase = union(unicode.Lu, unicode.Other_Uppercase)
	// Lowercase has the small letters.
	Lowercase = union(unicode.Ll, unicode.Other_Lowercase)
	// Alphabetic has the letters, and the marks that words are spelled with.
	Alphabetic = union(unicode.L, unicode.Nl, unicode.Other_Alphabetic, unicode.Other_Uppercase,
		unicode.Other_Lowercase, newLetters)
	// PunctuationOrSymbol has those two categories, a few of which are also alphabetic.
	PunctuationOrSymbol = union(unicode.P, unicode.S, newSymbols)
	// Visible has all that is assigned, other than controls and white space.
	Visible = union(unicode.L, unicode.M, unicode.N, unicode.P, unicode.S, unicode.Cf, unicode.Co,
		newLetters, newSymbols)
)

func union(tables ...*unicode.RangeTable) func() *unicode.RangeTable {
	return sync.OnceValue(func() *unicode.RangeTable { return rangetable.Merge(tables...) })
}
