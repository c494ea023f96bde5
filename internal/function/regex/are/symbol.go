package are

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"unicode/utf8"
)

// alphabet numbers the classes of characters that an expression cannot tell
// apart. Those numbers are the symbols that its automata read.
type alphabet struct {
	// firstChars has the first character of each symbol, and single says that it
	// has no other. One more symbol, which only kinds has, stands for the text's edge.
	firstChars []rune
	single     []bool
	kinds      []charKind
	// The characters from starts[i] up to the next start have the symbol symbols[i].
	starts       []rune
	symbols      []int32
	asciiSymbols [utf8.RuneSelf]int
}

// boundary is a character at which the set with the given key begins or ends.
type boundary struct {
	at  rune
	key uint64
}

// build makes the symbols for sets, none of which is empty. If word is not nil,
// its characters and the newline get kinds of their own.
//
// Characters share a symbol if they are in the same sets. Listing those for each
// range would take quadratic time, so each set gets a random key, and one sweep
// keeps the XOR of the keys of the sets that it is in.
func (a *alphabet) build(sets []charSet, word charSet) {
	if word != nil {
		sets = append(sets, word, charSet{{'\n', '\n'}})
	}
	boundaries := boundariesOf(sets)
	a.starts = make([]rune, 0, len(boundaries))
	a.symbols = make([]int32, 0, len(boundaries))
	known := map[uint64]int32{}
	var inside uint64
	for i, b := range boundaries {
		inside ^= b.key
		isLast := i+1 == len(boundaries)
		if !isLast && boundaries[i+1].at == b.at {
			continue
		}
		symbol, seen := known[inside]
		if !seen {
			symbol = int32(len(a.firstChars))
			known[inside] = symbol
			a.addSymbol(b.at, word)
		}
		a.single[symbol] = !seen && !isLast && boundaries[i+1].at == b.at+1
		a.starts = append(a.starts, b.at)
		a.symbols = append(a.symbols, symbol)
	}
	a.kinds = append(a.kinds, textEdge)
	for c := range a.asciiSymbols {
		a.asciiSymbols[c] = a.symbolOf(rune(c))
	}
}

// boundariesOf returns the boundaries in order, from one at the first character.
func boundariesOf(sets []charSet) []boundary {
	// Sorting a class of Unicode would take most of the time to compile a pattern.
	// It is in order already, so the largest set is merged in afterwards.
	var largest charSet
	others := []boundary{{}}
	seen := map[*charRange]bool{}
	for _, set := range sets {
		if seen[&set[0]] {
			continue
		}
		seen[&set[0]] = true
		if len(set) > len(largest) {
			largest, set = set, largest
		}
		key := rand.Uint64()
		for _, chars := range set {
			others = append(others, boundary{chars.lo, key}, boundary{chars.hi + 1, key})
		}
	}
	slices.SortFunc(others, func(a, b boundary) int { return cmp.Compare(a.at, b.at) })

	merged := make([]boundary, 0, len(others)+2*len(largest))
	key := rand.Uint64()
	for _, chars := range largest {
		for _, at := range [...]rune{chars.lo, chars.hi + 1} {
			for len(others) > 0 && others[0].at < at {
				merged = append(merged, others[0])
				others = others[1:]
			}
			merged = append(merged, boundary{at, key})
		}
	}
	return append(merged, others...)
}

func (a *alphabet) addSymbol(first rune, word charSet) {
	kind := otherChar
	if word.contains(first) {
		kind = wordChar
	} else if word != nil && first == '\n' {
		kind = newline
	}
	a.firstChars = append(a.firstChars, first)
	a.single = append(a.single, false)
	a.kinds = append(a.kinds, kind)
}

func (a *alphabet) symbolOf(c rune) int {
	i, found := slices.BinarySearch(a.starts, c)
	if !found {
		i--
	}
	return int(a.symbols[i])
}
