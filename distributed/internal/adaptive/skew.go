package adaptive

import (
	"slices"

	"github.com/dfd-sql/dfd/distributed/internal/exchange"
	"github.com/dfd-sql/dfd/distributed/internal/stage"
	"github.com/dfd-sql/dfd/internal/plan"
)

// Balance says how to shuffle the inputs of a join that has hot keys. The rows of
// such a key are spread over all tasks on the side that has more of them, and
// copied to all on the other. So each pair still meets exactly once.
type Balance struct {
	Left, Right stage.Routing
	// Deduplicate says that the right input's hot keys are dealt with by dropping
	// repeats before the shuffle, since the join only asks whether there is a match.
	Deduplicate bool
}

// canSpread reports whether the rows of a key may be spread on one side of a join.
//
// If the join yields the unmatched rows of the other side, a task must not take a
// copy for one just because the match is elsewhere. So only the owner's row counts
// as unmatched, and the owner gets one of the spread rows if there is any. That
// settles the matter only if equal keys are all that a match takes.
func canSpread(n *plan.Join, left bool) bool {
	if needsMarks(n, left) {
		return len(n.On) == 0
	}
	return left || n.Kind == plan.InnerJoin
}

func needsMarks(n *plan.Join, spreadLeft bool) bool {
	return n.Kind == plan.FullJoin || n.Kind == plan.LeftJoin && !spreadLeft
}

func ignoresRepeats(n *plan.Join) bool {
	asksIfAny := n.Kind == plan.SemiJoin || n.Kind == plan.AntiJoin || n.Kind == plan.MarkJoin
	return asksIfAny && len(n.On) == 0 && n.Test == nil
}

// hasRemedy reports whether anything can be done about a hot key on one side of a join.
func hasRemedy(n *plan.Join, left bool) bool { return canSpread(n, left) || ignoresRepeats(n) }

// Balancer finds the hot keys of joins.
type Balancer struct {
	Statistics
	Mode  Mode
	Known Findings
}

const (
	bucketsPerPartition = 32
	// A key is hot if it has 1/partOfShare of a task's fair share of the rows, and at least
	// leastHotRows, and occurs so often in the sample that chance does not explain it.
	partOfShare, leastHotRows, leastOccurrences = 8, 2048, 16
	// Plain hashing is kept until the largest task has so many times its fair share.
	tolerance = 1.3
)

// Balance returns how to shuffle a join into so many partitions, or false if plain hashing will do.
func (b Balancer) Balance(n *plan.Join, partitions int) (Balance, bool) {
	if b.Mode == Never {
		return Balance{}, false
	}
	left, right := b.sampleOf(n, true), b.sampleOf(n, false)
	fairShare := (max(left.Rows, n.Left.Meta().Estimate) + max(right.Rows, n.Right.Meta().Estimate)) /
		float64(partitions)
	hotLeft, hotRight := b.hotKeys(left, fairShare), b.hotKeys(right, fairShare)
	if len(hotLeft)+len(hotRight) == 0 {
		return Balance{}, false
	}
	plain := make([]float64, partitions)
	addLoads(plain, n.Left, left, nil)
	addLoads(plain, n.Right, right, nil)
	if b.Mode != Always && slices.Max(plain) < tolerance*fairShare {
		return Balance{}, false
	}

	var balance Balance
	for hash, rows := range hotLeft {
		if canSpread(n, true) && (rows >= hotRight[hash] || !canSpread(n, false)) {
			balance.Left.Spread = append(balance.Left.Spread, hash)
		}
	}
	for hash, rows := range hotRight {
		if canSpread(n, false) && rows > hotLeft[hash] {
			balance.Right.Spread = append(balance.Right.Spread, hash)
		}
	}
	slices.Sort(balance.Left.Spread)
	slices.Sort(balance.Right.Spread)
	balance.Left.Copied, balance.Right.Copied = balance.Right.Spread, balance.Left.Spread
	balance.Left.Marked = len(balance.Left.Spread) > 0 && needsMarks(n, true) ||
		len(balance.Right.Spread) > 0 && needsMarks(n, false)
	balance.Right.Marked = balance.Left.Marked
	balance.Deduplicate = len(hotRight) > 0 && ignoresRepeats(n)
	if balance.Deduplicate {
		right = Sample{}
	}

	// The keys that stay whole are evened out by the choice of their buckets' owners.
	loads := make([]float64, bucketsPerPartition*partitions)
	addLoads(loads, n.Left, left, balance.Left.Spread)
	addLoads(loads, n.Right, right, balance.Right.Spread)
	balance.Left.Owners = exchange.Assign(loads, partitions)
	balance.Right.Owners = balance.Left.Owners
	return balance, true
}

// sampleOf prefers what an earlier attempt has seen of one side to the statistics.
func (b Balancer) sampleOf(n *plan.Join, left bool) Sample {
	for _, f := range b.Known {
		if f.Join == n.ID && f.Left == left && !f.Shuffle {
			return f.Keys
		}
	}
	if left {
		return b.sample(n.Left, keysOf(n, true))
	}
	return b.sample(n.Right, keysOf(n, false))
}

// hotKeys returns how many rows each hot key of a sample stands for.
func (b Balancer) hotKeys(s Sample, fairShare float64) map[uint64]float64 {
	hot := map[uint64]float64{}
	for hash, count := range s.counts() {
		rows := s.Rows * float64(count) / float64(len(s.Hashes))
		isHot := count >= leastOccurrences && rows >= max(leastHotRows, fairShare/partOfShare)
		// Some keys stay cold even when forced, so that both ways are taken in one join.
		isForced := b.Mode == Always && (count > 1 || hash%2 == 0)
		if isHot || isForced {
			hot[hash] = max(rows, 1)
		}
	}
	return hot
}

// addLoads adds the rows of input to their buckets, apart from those whose hashes are spread.
func addLoads(buckets []float64, input plan.Node, s Sample, spread []uint64) {
	if len(s.Hashes) == 0 {
		for i := range buckets {
			buckets[i] += input.Meta().Estimate / float64(len(buckets))
		}
		return
	}
	weight := s.Rows / float64(len(s.Hashes))
	var rare float64
	for hash, count := range s.counts() {
		_, isSpread := slices.BinarySearch(spread, hash)
		switch {
		case isSpread:
		case count < leastOccurrences/4:
			// Such a key stands for many that were not drawn, and those are in any bucket.
			rare += weight * float64(count)
		default:
			buckets[exchange.Bucket(hash, len(buckets))] += weight * float64(count)
		}
	}
	for i := range buckets {
		buckets[i] += rare / float64(len(buckets))
	}
}
