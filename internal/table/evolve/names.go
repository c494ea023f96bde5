// Package evolve reconciles a table's columns with those of files that were
// written at other times, by other programs. It matches names, finds a type that
// holds two others, and converts values from a file's type to the table's.
package evolve

import "strings"

// MatchNames returns the position in have of each name in want, or -1. A name
// with no exact match takes one in another letter case, if only one fits.
func MatchNames(want, have []string) []int {
	const ambiguous = -1
	exact := make(map[string]int, len(have))
	for i, name := range have {
		exact[name] = i + 1
	}
	positions := make([]int, len(want))
	for i, name := range want {
		positions[i] = exact[name] - 1
		delete(exact, name)
	}
	folded := make(map[string]int, len(exact))
	for name, position := range exact {
		if name = strings.ToLower(name); folded[name] != 0 {
			position = ambiguous
		}
		folded[name] = position
	}
	for i, name := range want {
		if positions[i] >= 0 {
			continue
		}
		if name = strings.ToLower(name); folded[name] > 0 {
			positions[i], folded[name] = folded[name]-1, 0
		}
	}
	return positions
}
