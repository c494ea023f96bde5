package are

import (
	"context"
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dfd-sql/dfd/internal/collation"
)

// automaton runs a part of a program deterministically. Its states are sets of
// instructions, and are made when the text first leads to them.
type automaton struct {
	program     *program
	entry, exit int32
	// floating lets a match begin at every position, not only the first.
	floating bool
	states   map[string]*state
	starts   [charKinds]*state
}

// state is where an automaton stands after reading a character.
type state struct {
	// next is the state after each symbol, where that is known.
	next []*state
	// matched says that a match ended before the character just read. It comes
	// one character late, because assertions must see both sides of a position.
	matched bool
	dead    bool
	last    charKind
	waiting []int32
	// way is what is known of the characters that lead away from the state.
	way way
	// exitChar is the one that does, if way is oneWayOut.
	exitChar byte
}

// way says how a scan may hurry through a state that leads back to itself.
type way uint8

const (
	unexplored way = iota
	manyWaysOut
	oneWayOut
	noWayOut
)

// runner runs the automata of one expression over one text.
type runner struct {
	ctx  context.Context
	err  error
	text string
	// anywhere matches the whole expression, from any position.
	anywhere [2]*automaton

	alphabet
	// looksAround says that a step can depend on more than the state and the symbol.
	looksAround bool
	// looked counts the bytes of the text that lookarounds have read, and seen has what they are known to find.
	looked int
	seen   map[*node][]bool

	cached    []*automaton // those that have states
	cacheSize int
	work      int // since the context was last checked
	reached   int // where the last scan stopped
}

const (
	maxCacheSize  = 4 << 20
	workPerCheck  = 1 << 16
	stateOverhead = 128
)

func newRunner(ctx context.Context, root *node, lookarounds []*node, ctype collation.Ctype) (*runner, error) {
	r := &runner{ctx: ctx, looksAround: len(lookarounds) > 0}
	var sets []charSet
	seesKinds := false
	for _, d := range [...]direction{forward, backward} {
		p := &program{direction: d}
		p.emitPart(root, 0)
		for _, n := range lookarounds {
			p.emitPart(n.subs[0], 0)
		}
		if p.full() {
			return nil, tooComplex()
		}
		whole := *root.automata[d]
		whole.floating = d == backward || !root.anchored()
		r.anywhere[d] = &whole
		sets = p.appendSets(sets)
		seesKinds = seesKinds || slices.ContainsFunc(p.instructions, func(in instruction) bool {
			return in.test != nil && in.test.op == opAssert && in.test.assertion > atTextEnd
		})
	}
	// Lines and words are told apart only if an assertion sees them, since that multiplies the states.
	var word charSet
	if seesKinds {
		word = namedClass("word", ctype)
	}
	r.build(sets, word)
	return r, nil
}

// appendSets appends the sets that the program tests.
func (p *program) appendSets(sets []charSet) []charSet {
	for _, in := range p.instructions {
		if in.test != nil && len(in.test.set) > 0 {
			sets = append(sets, in.test.set)
		}
	}
	return sets
}

// read returns the symbol next to a position in one direction, and the position beyond it.
func (r *runner) read(at int, d direction) (symbol, beyond int) {
	switch i := at - int(d); {
	case i < 0 || i == len(r.text):
		return len(r.firstChars), at
	case r.text[i] < utf8.RuneSelf:
		return r.asciiSymbols[r.text[i]], at + d.stride()
	case d == forward:
		c, size := utf8.DecodeRuneInString(r.text[at:])
		return r.symbolOf(c), at + size
	}
	c, size := utf8.DecodeLastRuneInString(r.text[:at])
	return r.symbolOf(c), at - size
}

// spend counts work, and now and then checks whether to go on.
func (r *runner) spend(work int) {
	if r.work += work; r.work > workPerCheck {
		r.work, r.err = 0, context.Cause(r.ctx)
	}
}

// scan runs a from position at to position limit, and returns the last position
// at which it matched, or -1. It stops at the first if told to. It appends each
// to all, unless that is nil.
func (r *runner) scan(a *automaton, at, limit int, stopAtFirst bool, all *[]int32) int {
	d, origin, found := a.program.direction, at, -1
	for s := r.start(a, at); !s.dead && r.err == nil; {
		s, at, found = r.glide(s, at, limit, d, found, all == nil && !stopAtFirst)
		if s.way >= oneWayOut && (!s.matched || all == nil && !stopAtFirst) {
			if to := r.skip(s, at, limit, d); to != at && s.matched {
				// Stopping one short leaves the last match to the step below.
				_, at = r.read(to, 1-d)
			} else {
				at = to
			}
		}
		from := s
		symbol, beyond := r.read(at, d)
		if next := s.next[symbol]; next != nil {
			s = next
		} else {
			s = r.step(a, s, symbol, at)
		}
		if s == from && s.way == unexplored {
			r.explore(a, s, at)
		}
		if s.matched {
			if found = at; all != nil {
				*all = append(*all, int32(at))
			}
		}
		if s.matched && stopAtFirst || (limit-at)*d.stride() <= 0 {
			break
		}
		at = beyond
	}
	r.reached = at
	r.spend((at-origin)*d.stride() + 1)
	return found
}

// glide reads on for as long as characters are ASCII, and lead to known states
// that do not end the scan. That is most of most texts. It stops before a match
// unless only the last one counts, whose position it then returns in place of found.
func (r *runner) glide(s *state, at, limit int, d direction, found int, lastCounts bool) (*state, int, int) {
	text, stride, table := r.text, d.stride(), s.next
	for ; at != limit; at += stride {
		c := text[at-int(d)]
		if c >= utf8.RuneSelf {
			break
		}
		next := table[r.asciiSymbols[c]]
		if next == nil || next.dead {
			break
		}
		if next.matched {
			if !lastCounts {
				break
			}
			found = at
		}
		// While the state stays the same, one step need not wait for the one before.
		if next != s {
			s, table = next, next.next
		} else if s.way >= oneWayOut {
			break
		}
	}
	return s, at, found
}

// explore finds out which characters lead away from s, as few do within .* or [^/]+.
func (r *runner) explore(a *automaton, s *state, at int) {
	const mostSymbols = 64
	if s.way = manyWaysOut; r.looksAround || len(r.firstChars) > mostSymbols {
		return
	}
	found := noWayOut
	for symbol, first := range r.firstChars {
		if first > utf8.MaxRune || r.step(a, s, symbol, at) == s {
			continue
		}
		if found != noWayOut || first >= utf8.RuneSelf || !r.single[symbol] {
			return
		}
		found, s.exitChar = oneWayOut, byte(first)
	}
	s.way = found
}

// skip returns the position, up to limit, of the next character that leads away from s.
func (r *runner) skip(s *state, at, limit int, d direction) int {
	switch {
	case s.way == noWayOut:
	case d == forward:
		if i := strings.IndexByte(r.text[at:limit], s.exitChar); i >= 0 {
			return at + i
		}
	default:
		return limit + 1 + strings.LastIndexByte(r.text[limit:at], s.exitChar)
	}
	return limit
}

func (r *runner) start(a *automaton, at int) *state {
	symbol, _ := r.read(at, 1-a.program.direction)
	kind := r.kinds[symbol]
	if a.starts[kind] == nil {
		a.starts[kind] = r.intern(a, state{last: kind, waiting: []int32{a.entry}})
	}
	return a.starts[kind]
}

// step works out the state that follows from, when the symbol next to position at is read.
func (r *runner) step(a *automaton, from *state, symbol, at int) *state {
	to := state{last: r.kinds[symbol]}
	before, after := from.last, to.last
	if a.program.direction == backward {
		before, after = after, before
	}
	seen, reusable := map[int32]bool{}, true
	for pending := slices.Clone(from.waiting); len(pending) > 0; {
		pc := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; seen[pc] {
			continue
		}
		seen[pc] = true
		switch in := a.program.instructions[pc]; {
		case pc == a.exit:
			to.matched = true
		case in.test == nil:
			pending = append(pending, in.next, in.other)
		case in.test.op == opSet:
			if to.last != textEdge && in.test.set.contains(r.firstChars[symbol]) {
				to.waiting = append(to.waiting, in.next)
			}
		case in.test.op == opAssert:
			if in.test.assertion.holds(before, after) {
				pending = append(pending, in.next)
			}
		default:
			// A lookaround depends on the position, so this step holds only here.
			if reusable = false; r.looksTrue(in.test, at) {
				pending = append(pending, in.next)
			}
		}
	}
	r.spend(16 * len(seen))
	if a.floating {
		to.waiting = append(to.waiting, a.entry)
	}
	next := r.intern(a, to)
	if reusable {
		from.next[symbol] = next
	}
	return next
}

// intern returns the one copy of a state. When states take too much memory it
// forgets them all, and those still needed are made again.
func (r *runner) intern(a *automaton, s state) *state {
	slices.Sort(s.waiting)
	s.waiting = slices.Compact(s.waiting)
	key := append(make([]byte, 0, 64), byte(s.last))
	if s.matched {
		key[0] += byte(charKinds)
	}
	for _, pc := range s.waiting {
		key = binary.LittleEndian.AppendUint32(key, uint32(pc))
	}
	if known := a.states[string(key)]; known != nil {
		return known
	}
	if r.cacheSize += stateOverhead + 2*len(key) + 8*len(r.kinds); r.cacheSize > maxCacheSize {
		for _, cached := range r.cached {
			cached.states, cached.starts = nil, [charKinds]*state{}
		}
		r.cached, r.cacheSize = nil, 0
	}
	if a.states == nil {
		a.states, r.cached = map[string]*state{}, append(r.cached, a)
	}
	made := &state{next: make([]*state, len(r.kinds)), matched: s.matched, dead: len(s.waiting) == 0, last: s.last, waiting: s.waiting}
	a.states[string(key)] = made
	return made
}
