package are

import (
	"iter"
	"math/bits"
	"strings"
)

// Matches yields the matches in s that start at offset from or later and do not
// overlap: the whole match and, if withGroups is set, each group. The slice is reused.
func (re *Regexp) Matches(s string, from int, withGroups bool) iter.Seq[[]Span] {
	return func(yield func([]Span) bool) {
		re.begin(s, from)
		for re.next(withGroups) {
			if !yield(re.groups) {
				return
			}
		}
	}
}

// search is the progress of [Regexp.Matches] through one text.
type search struct {
	// from is the least offset at which the next match may start.
	from int
	// listed says that starts has, in descending order, all the places that remain to be tried.
	listed bool
	starts []int32
	// misses counts the places that were tried in vain, and wasted the bytes read that no match took.
	misses, wasted int
	// passed has the checkpoints of earlier scans, once they have wasted much.
	passed map[checkpoint]bool
}

func (re *Regexp) begin(s string, from int) {
	re.setText(s)
	re.search = search{from: from, starts: re.starts[:0]}
	switch {
	case re.root.anchored():
		re.starts, re.listed = append(re.starts, 0), true
	case !strings.Contains(s, re.literal):
		re.listed = true
	}
}

// next finds the next match, if there is one.
//
// It tries each place that has a byte with which a match can start, since that is
// usually right. Where it is not, one scan from the end lists the places that are.
func (re *Regexp) next(withGroups bool) bool {
	const allowedMisses, bytesPerMiss = 4, 16
	for re.err == nil {
		guessesWell := re.misses <= allowedMisses+re.from/bytesPerMiss && re.wasted <= len(re.text)
		if !re.listed && (re.firstBytes == nil || !guessesWell) {
			re.listStarts()
		}
		start, ok := re.nextStart()
		if !ok {
			return false
		}
		if re.matchAt(start, withGroups) {
			re.from = re.groups[0].End
			if re.from == start {
				_, re.from = re.read(start, forward)
			}
			return true
		}
		if !re.listed {
			_, re.from = re.read(start, forward)
			re.misses++
		}
	}
	return false
}

func (re *Regexp) listStarts() {
	re.listed = true
	if re.from <= len(re.text) {
		re.scan(re.anywhere[backward], len(re.text), re.from, false, &re.starts)
	}
}

func (re *Regexp) nextStart() (start int, ok bool) {
	if !re.listed {
		text, first := re.text, re.firstBytes
		for start = re.from; start < len(text) && !first[text[start]]; {
			start++
		}
		return start, start < len(text)
	}
	for len(re.starts) > 0 {
		last := len(re.starts) - 1
		start, re.starts = int(re.starts[last]), re.starts[:last]
		if start >= re.from && (start < len(re.text) || re.triesEnd(re.from)) {
			return start, true
		}
	}
	return 0, false
}

// checkpoint is where a scan once stood.
type checkpoint struct {
	state *state
	at    int
}

// longestFrom returns the end of the longest match at start, or -1, in linear time over all the
// matches of a text. A pattern such as a(.*b)? would read on to the end from each of them.
//
// No scan starts before the end of the last match. So one that comes to the state that an earlier one
// had at the same position can stop, as nothing matched from there (Reps, "Maximal-munch tokenization").
func (re *Regexp) longestFrom(start int) int {
	const mostCheckpoints = 1 << 18
	if re.passed == nil || len(re.passed) > mostCheckpoints {
		re.passed = map[checkpoint]bool{}
	}
	spacing := max(4, bits.Len(uint(len(re.text)))-14)
	a, at, found := re.root.automata[forward], start, -1
	for s := re.start(a, at); !s.dead && re.err == nil; {
		symbol, beyond := re.read(at, forward)
		if next := s.next[symbol]; next != nil {
			s = next
		} else {
			s = re.step(a, s, symbol, at)
		}
		if s.matched {
			found = at
		}
		if at == len(re.text) {
			break
		}
		if at>>spacing != beyond>>spacing {
			if re.passed[checkpoint{s, beyond}] {
				break
			}
			re.passed[checkpoint{s, beyond}] = true
		}
		at = beyond
	}
	re.spend(at - start + 1)
	return found
}

// triesEnd reports whether a search from the given offset considers an empty
// match at the end of the text. With back-references, PostgreSQL goes from one
// possible end of a match to the next, and stops at one before the last character.
func (re *Regexp) triesEnd(from int) bool {
	for re.root.traits&hasBackref != 0 && from < len(re.text) {
		end := re.scan(re.anywhere[forward], from, len(re.text), true, nil)
		if end < 0 || end == len(re.text) {
			break
		}
		if _, from = re.read(end, forward); from == len(re.text) {
			return false
		}
	}
	return true
}

// matchAt finds the preferred match that begins at start.
func (re *Regexp) matchAt(start int, withGroups bool) bool {
	whole, shortest := re.root.automata[forward], re.root.traits&prefersShort != 0
	for i := range re.groups {
		re.groups[i] = Unmatched
	}
	if re.root.traits&hasBackref == 0 {
		var end int
		if !shortest && re.wasted > 4*len(re.text) {
			end = re.longestFrom(start)
		} else {
			end = re.scan(whole, start, len(re.text), shortest, nil)
			re.wasted += re.reached - max(end, start)
		}
		re.groups[0] = Span{start, end}
		return end >= 0 && (!withGroups || re.divide(re.root, start, end))
	}
	re.cuts = re.cuts[:0]
	re.scan(whole, start, len(re.text), false, &re.cuts)
	for _, end := range inPreferredOrder(re.cuts, re.root) {
		if re.divide(re.root, start, int(end)) {
			re.groups[0] = Span{start, int(end)}
			return true
		}
	}
	return false
}
