package spread

import "slices"

// rule is a way to cut a plan that is taken where it is expected to pay, unless a setting says otherwise.
type rule string

// The rules.
const (
	topGroups      rule = "top_groups"
	countValues    rule = "count_values"
	narrowRanks    rule = "narrow_ranks"
	lateColumns    rule = "late_columns"
	skipPartial    rule = "skip_partial"
	shareHash      rule = "share_hash"
	sortByRanges   rule = "sort_by_ranges"
	windowByRanges rule = "window_by_ranges"
	stayLocal      rule = "stay_local"
)

// Rules returns the names that [Options] can disable or force.
func Rules() (names []string) {
	for _, r := range []rule{
		topGroups, countValues, narrowRanks, lateColumns, skipPartial, shareHash,
		sortByRanges, windowByRanges, stayLocal,
	} {
		names = append(names, string(r))
	}
	return names
}

// chooses reports whether to apply a rule, where that would be correct.
func (o Options) chooses(r rule, pays func() bool) bool {
	return !slices.Contains(o.Disabled, string(r)) && (slices.Contains(o.Forced, string(r)) || pays())
}
