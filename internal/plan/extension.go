package plan

import "context"

// Foreign is a Table that an extension provides. It ignores bounds: it is told
// of its conditions once, while the query is planned.
type Foreign interface {
	Table
	// Offer returns a scan of the table that yields the same rows as the given
	// one, but has taken on what it can of the conditions. A positive limit says
	// that any so many rows are enough.
	Offer(ctx context.Context, scan *Scan, limit int64) (*Scan, error)
	// Feed returns what finds the splits that follow those of Splits, or nil if none do.
	Feed() SplitFinder
	// Pruned returns how many splits the conditions ruled out, if they left so many.
	Pruned(left int) int64
	// KnowsDistinct reports whether any field's statistics count its values.
	KnowsDistinct() bool
}

// SplitFinder yields splits as it finds them, until yield fails.
type SplitFinder func(ctx context.Context, yield func(Split) error) error

// FinderOf returns the feed of a table, or nil if it has none.
func FinderOf(table Table) SplitFinder {
	if foreign, ok := table.(Foreign); ok {
		return foreign.Feed()
	}
	return nil
}
