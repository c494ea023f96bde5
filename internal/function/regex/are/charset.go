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

const caseBit = 'a' ^ 'A'

// complement returns the characters that s, which must be normalized, lacks.
func (s charSet) complement() charSet {
	var others charSet
	var next rune
	for _, r := range s {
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
