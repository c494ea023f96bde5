package are

import "slices"

// direction is the way in which text is read.
type direction uint8

const (
	forward direction = iota
	backward
)

// stride is how a position changes when one byte is read.
func (d direction) stride() int { return 1 - 2*int(d) }

const maxInstructions = 500_000

// instruction is one state of a nondeterministic automaton.
type instruction struct {
	// test is a set, an assertion or a lookaround, which must pass to go on.
	// Without one the instruction leads both to next and to other.
	test        *node
	next, other int32
}

// program is a whole expression compiled for one direction. Each part that is
// run by itself has an entry and an exit in it, so parts share their code.
type program struct {
	direction    direction
	instructions []instruction
	// loose is set while a group is compiled in place of a back-reference to
	// it. That copy drops the constraints, and is not for running by itself.
	loose bool
}

func (p *program) full() bool { return len(p.instructions) > maxInstructions }

func (p *program) add(test *node, next, other int32) int32 {
	p.instructions = append(p.instructions, instruction{test, next, other})
	return int32(len(p.instructions) - 1)
}

// emitPart is emit, and also gives n an automaton.
func (p *program) emitPart(n *node, next int32) int32 {
	exit := p.add(nil, next, next)
	entry := p.emit(n, exit)
	if !p.loose {
		n.automata[p.direction] = &automaton{program: p, entry: entry, exit: exit}
	}
	return entry
}

// emit compiles n to lead to next, and returns its entry.
func (p *program) emit(n *node, next int32) int32 {
	if p.full() {
		return next
	}
	emitSub := p.emit
	if n.mustDivide() {
		emitSub = p.emitPart
	}
	switch n.op {
	case opSequence:
		subs := slices.Backward(n.subs)
		if p.direction == backward {
			subs = slices.All(n.subs)
		}
		for _, sub := range subs {
			next = emitSub(sub, next)
		}
		return next
	case opAlternation:
		entry := emitSub(n.subs[0], next)
		for _, sub := range n.subs[1:] {
			entry = p.add(nil, entry, emitSub(sub, next))
		}
		return entry
	case opGroup:
		return emitSub(n.subs[0], next)
	case opRepeat:
		return p.emitRepeat(n, n.subs[0], emitSub, next)
	case opBackref:
		outer := p.loose
		p.loose = true
		entry := p.emitRepeat(n, n.target, p.emitPart, next)
		p.loose = outer
		return entry
	}
	if p.loose && n.op != opSet {
		return p.add(nil, next, next)
	}
	return p.add(n, next, next)
}

func (p *program) emitRepeat(n, sub *node, emitSub func(*node, int32) int32, next int32) int32 {
	// The extra instruction makes nested repeats of nothing count towards the limit.
	entry, required := p.add(nil, next, next), n.least
	if n.most == unbounded {
		loop := entry
		body := emitSub(sub, loop)
		if p.instructions[loop].other = body; required > 0 {
			entry, required = body, required-1
		}
	}
	for range n.most - n.least {
		entry = p.add(nil, emitSub(sub, entry), next)
	}
	for range required {
		entry = emitSub(sub, entry)
	}
	return entry
}
