package are

// op is the kind of a node.
type op uint8

const (
	opSet         op = iota // one character of a set
	opSequence              // subs in turn; exactly two if the node must be divided
	opAlternation           // any one of subs
	opRepeat                // subs[0], from least to most times
	opGroup                 // subs[0], captured
	opBackref               // the text of a group, from least to most times
	opAssert                // nothing, between certain kinds of character
	opLookaround            // nothing, where subs[0] does or does not match
)

// traits sum up a node and all below it.
type traits uint8

const (
	prefersLong traits = 1 << iota
	prefersShort
	mixedPreference
	hasGroup
	hasBackref

	preference = prefersLong | prefersShort
)

// then returns the traits of t followed by u. The first preference rules.
func (t traits) then(u traits) traits {
	both := t | u
	if both&preference == preference {
		both = both&^preference | t&preference | mixedPreference
	}
	return both
}

const unbounded = -1

// node is a part of an expression.
type node struct {
	op          op
	traits      traits
	subs        []*node
	set         charSet
	least, most int
	group       int   // of opGroup and opBackref
	target      *node // of opBackref: the group
	assertion   assertion
	direction   direction // of opLookaround
	negated     bool      // of opLookaround
	// automata match the node alone, in each direction. Only the nodes that
	// are run by themselves have them.
	automata [2]*automaton
	// anywhere, which a lookaround gets when it needs it, matches its part from any position, in the other direction.
	anywhere *automaton
}

// mustDivide reports whether it matters how a match is shared out within n.
func (n *node) mustDivide() bool { return n.traits&(hasGroup|hasBackref) != 0 }

// anchored reports whether n can match only at the start of the text.
func (n *node) anchored() bool {
	for (n.op == opSequence || n.op == opGroup) && len(n.subs) > 0 {
		n = n.subs[0]
	}
	return n.op == opAssert && n.assertion == atTextStart
}

func sequenceOf(subs ...*node) *node {
	if len(subs) == 1 {
		return subs[0]
	}
	n := &node{op: opSequence, subs: subs}
	for _, sub := range subs {
		n.traits = n.traits.then(sub.traits)
	}
	return n
}

// branchOf joins items into nested pairs, in which the left side chooses its
// length first. A run of items with no groups and one preference chooses as one.
func branchOf(items []*node) *node {
	var parts []*node
	var run traits
	start := 0
	for i, item := range items {
		if run = run.then(item.traits); run&^preference == 0 {
			continue
		}
		if start < i {
			parts = append(parts, sequenceOf(items[start:i]...))
		}
		parts, run, start = append(parts, item), 0, i+1
	}
	if start < len(items) || len(parts) == 0 {
		parts = append(parts, sequenceOf(items[start:]...))
	}
	n := parts[len(parts)-1]
	for i := len(parts) - 2; i >= 0; i-- {
		n = sequenceOf(parts[i], n)
	}
	return n
}

func alternationOf(branches []*node) *node {
	if len(branches) == 1 {
		return branches[0]
	}
	n := &node{op: opAlternation, subs: branches, traits: prefersLong}
	for _, b := range branches {
		n.traits = n.traits.then(b.traits)
	}
	return n
}

// repeatOf quantifies atom. A quantifier with no preference takes the atom's.
func repeatOf(atom *node, least, most int, prefers traits) *node {
	n := &node{op: opRepeat, subs: []*node{atom}, least: least, most: most, traits: prefers.then(atom.traits)}
	switch {
	case most == 0:
		return sequenceOf()
	case atom.op == opBackref && atom.least == 1 && atom.most == 1:
		atom.least, atom.most, atom.traits = least, most, n.traits
		return atom
	case least == 0 || n.traits&(hasGroup|hasBackref) != hasGroup:
		return n
	}
	// Only the last round's groups count, so the earlier ones need no dividing.
	whole := &node{op: opSequence, subs: []*node{n, atom}, traits: n.traits}
	n.least, n.most, n.traits = least-1, max(most-1, unbounded), n.traits&preference
	return whole
}

// charKind is what assertions need to know about the character on one side.
type charKind uint8

const (
	textEdge charKind = iota
	newline
	wordChar
	otherChar
	charKinds
)

// assertion is a test of a position that consumes nothing.
type assertion uint8

const (
	atTextStart assertion = iota
	atTextEnd
	atLineStart
	atLineEnd
	atWordStart
	atWordEnd
	atWordEdge
	offWordEdge
)

func (a assertion) holds(before, after charKind) bool {
	switch a {
	case atTextStart:
		return before == textEdge
	case atTextEnd:
		return after == textEdge
	case atLineStart:
		return before <= newline
	case atLineEnd:
		return after <= newline
	case atWordStart:
		return before != wordChar && after == wordChar
	case atWordEnd:
		return before == wordChar && after != wordChar
	}
	return (before == wordChar) != (after == wordChar) == (a == atWordEdge)
}
