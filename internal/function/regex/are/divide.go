package are

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// divide shares out the text from start to end, which the automata of n accept,
// among the groups in n. It reports false if back-references rule that out, and
// then leaves those groups unmatched.
func (re *Regexp) divide(n *node, start, end int) bool {
	if !n.mustDivide() || re.err != nil {
		return re.err == nil
	}
	switch n.op {
	case opGroup:
		if !re.divide(n.subs[0], start, end) {
			return false
		}
		re.groups[n.group] = Span{start, end}
		return true
	case opAlternation:
		return slices.ContainsFunc(n.subs, func(sub *node) bool {
			return re.scan(sub.automata[forward], start, end, false, nil) == end && re.divide(sub, start, end)
		})
	case opSequence:
		return re.dividePair(n.subs[0], n.subs[1], start, end)
	case opRepeat:
		return re.divideRepeat(n, start, end)
	}
	return re.repeatsGroup(n, re.text[start:end])
}

// forget makes the groups in n unmatched.
func (re *Regexp) forget(n *node) {
	if n.traits&hasGroup == 0 {
		return
	}
	if n.op == opGroup {
		re.groups[n.group] = Unmatched
	}
	for _, sub := range n.subs {
		re.forget(sub)
	}
}

// pushCuts pushes and returns the positions at which a matches, between from and limit.
func (re *Regexp) pushCuts(a *automaton, from, limit int) []int32 {
	base := len(re.cuts)
	re.scan(a, from, limit, false, &re.cuts)
	return re.cuts[base:]
}

// popCuts drops the lists that were pushed since the stack had the given height.
func (re *Regexp) popCuts(height int) { re.cuts = re.cuts[:height] }

// inPreferredOrder sorts the ascending ends of n so that the best comes first.
func inPreferredOrder(ends []int32, n *node) []int32 {
	if n.traits&prefersShort == 0 {
		slices.Reverse(ends)
	}
	return ends
}

func containsDescending(positions []int32, at int32) bool {
	_, found := slices.BinarySearchFunc(positions, at, func(a, b int32) int { return cmp.Compare(b, a) })
	return found
}

// intersect returns the positions that are in both lists, in the memory of the first.
func intersect(ascending, descending []int32) []int32 {
	both, j := ascending[:0], len(descending)-1
	for _, at := range ascending {
		for j >= 0 && descending[j] < at {
			j--
		}
		if j >= 0 && descending[j] == at {
			both = append(both, at)
		}
	}
	return both
}

// dividePair tries the places at which left can end and right can begin.
func (re *Regexp) dividePair(left, right *node, start, end int) bool {
	defer re.popCuts(len(re.cuts))
	middles := re.pushCuts(left.automata[forward], start, end)
	// Some place fits both sides, so a lone one needs no second look.
	if len(middles) > 1 && (left.traits|right.traits)&hasBackref == 0 {
		// The preferred place usually fits, and a forward scan can often skip most of the text.
		best := middles[len(middles)-1:]
		if left.traits&prefersShort != 0 {
			best = middles[:1]
		}
		if re.scan(right.automata[forward], int(best[0]), end, false, nil) == end {
			middles = best
		}
	}
	if len(middles) > 1 {
		middles = intersect(middles, re.pushCuts(right.automata[backward], end, int(middles[0])))
	}
	for _, middle := range inPreferredOrder(middles, left) {
		if re.divide(left, start, int(middle)) {
			if re.divide(right, int(middle), end) {
				return true
			}
			re.forget(left)
		}
	}
	return false
}

// divideRepeat cuts the text into rounds, each as long or as short as the
// repeated part prefers. The groups keep what the last round gave them.
func (re *Regexp) divideRepeat(n *node, start, end int) bool {
	mayBeAbsent := n.least == 0 && start == end
	if mayBeAbsent && n.subs[0].traits&prefersShort != 0 {
		return true
	}
	defer re.popCuts(len(re.cuts))
	rounds := repetition{Regexp: re, node: n, ends: []int{start}, end: end}
	if n.least == 0 && n.most != 1 {
		rounds.viable = re.pushCuts(n.automata[backward], end, start)
	}
	for tried := -1; re.err == nil; {
		switch at := rounds.nextEnd(tried); {
		case at == end:
			return true
		case at >= 0:
			rounds.ends, tried = append(rounds.ends, at), -1
		case len(rounds.ends) == 1:
			re.forget(n)
			return mayBeAbsent
		default:
			last := len(rounds.ends) - 1
			rounds.ends, tried = rounds.ends[:last], rounds.ends[last]
		}
	}
	return false
}

// repetition is the progress of divideRepeat.
type repetition struct {
	*Regexp
	node *node
	// ends holds the start, and then where each round so far ended.
	ends []int
	end  int
	// viable, unless empty, lists the positions from which more rounds can reach end.
	viable []int32
}

// nextEnd divides one more round, and returns where it ends, or -1. It
// considers only the ends that come after tried in order of preference.
func (r *repetition) nextEnd(tried int) int {
	defer r.popCuts(len(r.cuts))
	sub, round := r.node.subs[0], len(r.ends)
	from, missing := r.ends[round-1], r.node.least-round
	candidates := inPreferredOrder(r.pushCuts(sub.automata[forward], from, r.end), sub)
	for _, candidate := range candidates[slices.Index(candidates, int32(tried))+1:] {
		at := int(candidate)
		switch {
		case at == r.end && missing > 0, at != r.end && round == r.node.most:
			continue
		case at != r.end && at == from && missing < r.end-at:
			continue // an empty round serves only to reach the least count
		case len(r.viable) > 0 && !containsDescending(r.viable, candidate):
			continue
		}
		if r.forget(sub); r.divide(sub, from, at) {
			return at
		}
	}
	return -1
}

// repeatsGroup reports whether text is what the back-reference n stands for.
func (re *Regexp) repeatsGroup(n *node, text string) bool {
	span := re.groups[n.group]
	if span == Unmatched {
		return false
	}
	unit := re.text[span.Start:span.End]
	if unit == "" {
		return text == ""
	}
	re.spend(len(text))
	count := 0
	for ; text != ""; count++ {
		var found bool
		if text, found = re.cutPrefix(text, unit); !found {
			return false
		}
	}
	return count >= n.least && (n.most == unbounded || count <= n.most)
}

// cutPrefix is [strings.CutPrefix], in any case if the expression ignores it.
func (re *Regexp) cutPrefix(text, prefix string) (rest string, found bool) {
	if !re.ignoreCase {
		return strings.CutPrefix(text, prefix)
	}
	for _, want := range prefix {
		c, size := utf8.DecodeRuneInString(text)
		if size == 0 || re.ctype.ToLower(c) != re.ctype.ToLower(want) {
			return "", false
		}
		text = text[size:]
	}
	return text, true
}
