package are

import (
	"cmp"
	"math"
	"slices"
)

// charRange is the characters from lo to hi inclusive.
type charRange struct{ lo, hi rune }

// charSet is a list of ranges. All that take part in a match are sorted and disjoint.
type charSet []charRange

// maxChar is the greatest character that an escape can name.
const maxChar = math.MaxInt32 - 1

// namedClass returns a class such as "alpha".
func namedClass(name string) (charSet, bool) {
	var ends string // the first and last character of each range
	switch name {
	case "alnum":
		ends = "09AZaz"
	case "alpha":
		ends = "AZaz"
	case "ascii":
		ends = "\x00\x7f"
	case "blank":
		ends = "\t\t  "
	case "cntrl":
		ends = "\x00\x1f\x7f\u009f"
	case "digit":
		ends = "09"
	case "graph":
		ends = "!~"
	case "lower":
		ends = "az"
	case "print":
		ends = " ~"
	case "punct":
		ends = "!/:@[`{~"
	case "space":
		ends = "\t\r  "
	case "upper":
		ends = "AZ"
	case "word":
		ends = "09AZ__az"
	case "xdigit":
		ends = "09AFaf"
	}
	var set charSet
	for pair := range slices.Chunk([]rune(ends), 2) {
		set = append(set, charRange{pair[0], pair[1]})
	}
	return set, set != nil
}

// normalized sorts and merges the ranges.
func (s charSet) normalized() charSet {
	slices.SortFunc(s, func(a, b charRange) int { return cmp.Compare(a.lo, b.lo) })
	merged := s[:0]
	for _, r := range s {
		if n := len(merged); n > 0 && r.lo <= merged[n-1].hi+1 {
			merged[n-1].hi = max(merged[n-1].hi, r.hi)
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

// bothCases adds the other case of each letter.
func (s charSet) bothCases() charSet {
	for _, r := range s {
		for _, first := range [...]rune{'A', 'a'} {
			if lo, hi := max(r.lo, first), min(r.hi, first+'z'-'a'); lo <= hi {
				s = append(s, charRange{lo ^ caseBit, hi ^ caseBit})
			}
		}
	}
	return s
}

const caseBit = 'a' ^ 'A'

func (s charSet) complement() charSet {
	var others charSet
	var next rune
	for _, r := range s.normalized() {
		if r.lo > next {
			others = append(others, charRange{next, r.lo - 1})
		}
		next = r.hi + 1
	}
	if next <= maxChar {
		others = append(others, charRange{next, maxChar})
	}
	return others
}

func (s charSet) contains(c rune) bool {
	i, _ := slices.BinarySearchFunc(s, c, func(r charRange, c rune) int { return cmp.Compare(r.hi, c) })
	return i < len(s) && s[i].lo <= c
}
