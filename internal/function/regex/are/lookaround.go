package are

func (r *runner) setText(s string) { r.text, r.looked, r.seen = s, 0, nil }

// looksTrue tests a lookaround at a position. Most end within a few characters. Where they
// read far, as (?=.*b) does, one scan from the other end finds every position at which one matches.
func (r *runner) looksTrue(n *node, at int) bool {
	const allowance, passes, mostMarks = 1 << 10, 4, 64 << 20
	if r.seen[n] == nil && r.looked > allowance+passes*len(r.text) && (len(r.seen)+1)*len(r.text) <= mostMarks {
		r.lookEverywhere(n)
	}
	if r.seen[n] != nil {
		return r.seen[n][at] != n.negated
	}
	found := r.scan(n.subs[0].automata[n.direction], at, r.edge(n.direction), true, nil) >= 0
	r.looked += (r.reached - at) * n.direction.stride()
	return found != n.negated
}

// edge returns where the text ends in a direction.
func (r *runner) edge(d direction) int {
	if d == backward {
		return 0
	}
	return len(r.text)
}

func (r *runner) lookEverywhere(n *node) {
	opposite := 1 - n.direction
	if n.anywhere == nil {
		a := n.subs[0].automata[opposite]
		n.anywhere = &automaton{program: a.program, entry: a.entry, exit: a.exit, floating: true}
	}
	var positions []int32
	r.scan(n.anywhere, r.edge(n.direction), r.edge(opposite), false, &positions)
	matches := make([]bool, len(r.text)+1)
	for _, at := range positions {
		matches[at] = true
	}
	if r.seen == nil {
		r.seen = map[*node][]bool{}
	}
	r.seen[n] = matches
}
