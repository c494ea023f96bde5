// Package evolve reconciles a table's columns with those of files that were
// written at other times, by other programs. It matches names, finds a type that
// holds two others, and converts values from a file's type to the table's.
package evolve

import (
	"slices"
	"strings"
)

// Label is what a field is known by. Only a table's field has Names, which are those in its files.
type Label struct {
	Name  string
	ID    int32
	Names []string
}

// Match returns the position in have of each field in want, or -1. Unless it goes by
// name, it goes by ID, and by Names if have has no IDs.
func Match(want, have []Label, byName bool) []int {
	if byName {
		return MatchNames(storedNames(want), storedNames(have))
	}
	hasIDs := slices.ContainsFunc(have, func(l Label) bool { return l.ID != 0 })
	positions := make([]int, len(want))
	for i, w := range want {
		positions[i] = slices.IndexFunc(have, func(h Label) bool {
			return hasIDs && h.ID == w.ID || !hasIDs && slices.Contains(w.Names, h.Name)
		})
	}
	if !hasIDs {
		matchFolded(positions, want, have)
	}
	return positions
}

// matchFolded gives the fields that have no position an unused one whose name differs only in case.
func matchFolded(positions []int, want, have []Label) {
	for position, h := range have {
		isName := func(name string) bool { return strings.EqualFold(name, h.Name) }
		for i, w := range want {
			if positions[i] < 0 && slices.ContainsFunc(w.Names, isName) && !slices.Contains(positions, position) {
				positions[i] = position
			}
		}
	}
}

func storedNames(labels []Label) []string {
	names := make([]string, len(labels))
	for i, l := range labels {
		names[i] = l.Name
		if len(l.Names) > 0 {
			names[i] = l.Names[0]
		}
	}
	return names
}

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
