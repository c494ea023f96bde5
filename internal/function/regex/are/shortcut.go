package are

import "unicode/utf8"

// This file finds what all the matches of an expression have in common, which rules most texts and places out cheaply.

// appendItems appends the parts that a match of n goes through in turn.
func (n *node) appendItems(items []*node) []*node {
	if n.op != opSequence && n.op != opGroup {
		return append(items, n)
	}
	for _, sub := range n.subs {
		items = sub.appendItems(items)
	}
	return items
}

// literalOf returns the longest run of single characters, if it is long enough to be rare.
// A run at the start of the text does not count, since an automaton is as quick to check it.
func literalOf(items []*node) (longest string) {
	const shortest, enough = 3, 32
	var run []byte
	anchored := false
	for _, n := range items {
		if n.op != opSet || len(n.set) != 1 || n.set[0].lo != n.set[0].hi || !utf8.ValidRune(n.set[0].lo) {
			run, anchored = run[:0], n.op == opAssert && n.assertion == atTextStart
			continue
		}
		run = utf8.AppendRune(run, n.set[0].lo)
		if !anchored && len(run) >= max(shortest, len(longest)+1) && len(run) <= enough {
			longest = string(run)
		}
	}
	return longest
}

// endsFirmly reports whether reading from the end of a text is likely to rule it out at once.
func endsFirmly(items []*node) bool {
	n := len(items)
	return n >= 2 && items[n-1].op == opAssert && items[n-1].assertion == atTextEnd && items[n-2].op == opSet
}

// firstBytesOf returns the bytes with which a match of a might start, or nil if it might be empty.
func firstBytesOf(a *automaton) *[256]bool {
	const leastLeadByte = 0xC0
	var first [256]bool
	seen := map[int32]bool{}
	for pending := []int32{a.entry}; len(pending) > 0; {
		pc := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if pc == a.exit {
			return nil
		}
		if seen[pc] {
			continue
		}
		seen[pc] = true
		in := a.program.instructions[pc]
		if in.test == nil || in.test.op != opSet {
			pending = append(pending, in.next, in.other)
			continue
		}
		for _, chars := range in.test.set {
			for c := chars.lo; c <= min(chars.hi, utf8.RuneSelf-1); c++ {
				first[c] = true
			}
			if chars.hi >= utf8.RuneSelf {
				first[leastLeadByte] = true
				break
			}
		}
	}
	for c := leastLeadByte; c < len(first); c++ {
		first[c] = first[leastLeadByte]
	}
	return &first
}
