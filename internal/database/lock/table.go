package lock

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dfd-sql/dfd/internal/exec/spill"
	"github.com/dfd-sql/dfd/pgerror"
)

// heldBytes is how much of one owner's sets stays in memory.
const heldBytes = 4 << 20

// table is all the locks that are held or awaited. Its user serialises the calls.
//
// Waiting is fair: a claim waits for every earlier one that conflicts with it,
// whether that is granted yet or not, so a stream of small writers cannot starve
// a large one. The only exception is where that order alone would deadlock.
type table struct {
	spillDir string
	spaces   map[Space]map[*owner][]*claim
}

// owner is a session. Its own claims never conflict, and at most one is waiting.
type owner struct {
	pid     uint32
	claims  []*claim // in the order in which they came
	waiting *claim

	inMemory int
	file     *spill.File
}

// claim is a request for a lock, and then the lock.
type claim struct {
	Lock
	owner *owner
	id    uint64
	// session says that the claim outlasts its transaction.
	session bool
	since   time.Time
	// onGrant is called once the claim is granted, and is nil from then on.
	onGrant func()
	// yieldsFrom is the ID of the first claim that the owner would give up to end a deadlock, or 0.
	yieldsFrom uint64
	// onYield is called in place of onGrant if it must.
	onYield func()
	// rivals are the claims that conflict with this one. The value says that
	// the rival goes first, even while it is only waiting.
	rivals map[*claim]bool
}

func (c *claim) granted() bool { return c.onGrant == nil }

// blockers returns the claims that c is waiting for.
func (c *claim) blockers() (blockers []*claim) {
	for rival, goesFirst := range c.rivals {
		if goesFirst || rival.granted() {
			blockers = append(blockers, rival)
		}
	}
	return blockers
}

// add grants a claim or queues it. If it fails, the table is as it was.
func (t *table) add(c *claim, wait bool) error {
	if err := t.enter(c); err != nil {
		t.remove(c)
		return err
	}
	if !wait && slices.ContainsFunc(c.blockers(), (*claim).granted) {
		t.remove(c)
		return ErrBusy
	}
	c.owner.waiting = c
	if err := t.untangle(c.owner); err != nil {
		t.remove(c)
		return err
	}
	grantIfFree(c)
	if !wait && !c.granted() {
		t.remove(c)
		return ErrBusy
	}
	return nil
}

// enter lists a claim and finds its rivals, so that no two sets are ever compared twice.
func (t *table) enter(c *claim) error {
	if t.spaces[c.Space] == nil {
		t.spaces[c.Space] = map[*owner][]*claim{}
	}
	space := t.spaces[c.Space]
	space[c.owner] = append(space[c.owner], c)
	c.owner.claims = append(c.owner.claims, c)
	c.owner.inMemory += c.Numbers.size()
	c.rivals = map[*claim]bool{}
	for other, claims := range space {
		if other == c.owner {
			continue
		}
		if err := meet(c, claims); err != nil {
			return err
		}
	}
	return t.spillIfLarge(c)
}

// meet puts c behind those of the earlier claims that conflict with it.
func meet(c *claim, earlier []*claim) error {
	for _, rival := range earlier {
		if !c.Mode.ConflictsWith(rival.Mode) {
			continue
		}
		overlap, err := c.Numbers.intersects(rival.Numbers)
		if err != nil {
			return err
		}
		if overlap {
			c.rivals[rival] = true
			rival.rivals[c] = false
		}
	}
	return nil
}

func (t *table) spillIfLarge(c *claim) error {
	size := c.Numbers.size()
	if c.owner.inMemory <= heldBytes || size == 0 {
		return nil
	}
	if c.owner.file == nil {
		c.owner.file = spill.NewFile(t.spillDir, nil)
	}
	spilled, err := c.Numbers.spilled(c.owner.file)
	if err != nil {
		return err
	}
	c.Numbers = spilled
	c.owner.inMemory -= size
	return nil
}

func grantIfFree(c *claim) {
	if c.granted() || len(c.blockers()) > 0 {
		return
	}
	onGrant := c.onGrant
	c.onGrant = nil
	c.owner.waiting = nil
	onGrant()
}

func (t *table) remove(c *claim) {
	t.release(c.owner, func(other *claim) bool { return other == c })
}

// release ends the chosen claims of an owner, and grants what that frees.
func (t *table) release(o *owner, chosen func(*claim) bool) {
	var rivals []*claim
	spaces := map[Space]bool{}
	for _, c := range o.claims {
		if !chosen(c) {
			continue
		}
		spaces[c.Space] = true
		o.inMemory -= c.Numbers.size()
		if o.waiting == c {
			o.waiting = nil
		}
		for rival := range c.rivals {
			delete(rival.rivals, c)
			rivals = append(rivals, rival)
		}
	}
	o.claims = slices.DeleteFunc(o.claims, chosen)
	for space := range spaces {
		owners := t.spaces[space]
		owners[o] = slices.DeleteFunc(owners[o], chosen)
		if len(owners[o]) == 0 {
			delete(owners, o)
		}
		if len(owners) == 0 {
			delete(t.spaces, space)
		}
	}
	if len(o.claims) == 0 && o.file != nil {
		o.file.Close()
		o.file = nil
	}
	for _, rival := range rivals {
		grantIfFree(rival)
	}
}

// wait is an edge of the graph of who waits for whom.
type wait struct{ waiter, blocker *claim }

// untangle deals with the cycles that an owner's new wait has closed. Where a
// claim in one waits only for its turn, it may go ahead, as in PostgreSQL.
// Any other cycle is a deadlock, unless one of its owners can yield.
func (t *table) untangle(o *owner) error {
	for {
		cycle := findPath(o, o, map[*owner]bool{})
		if cycle == nil {
			return nil
		}
		i := slices.IndexFunc(cycle, func(w wait) bool { return !w.blocker.granted() })
		if i >= 0 {
			overtaker := cycle[i].waiter
			overtaker.rivals[cycle[i].blocker] = false
			if overtaker.owner != o {
				grantIfFree(overtaker)
			}
			continue
		}
		switch yielder := findYielder(cycle); {
		case yielder == nil:
			return deadlock(cycle)
		case yielder.owner == o:
			return ErrYield
		default:
			t.remove(yielder)
			yielder.onYield()
		}
	}
}

// findYielder returns a waiting claim whose owner would give up the lock that it has in a cycle, or nil.
func findYielder(cycle []wait) *claim {
	for _, w := range slices.Backward(cycle) {
		held, waiting := w.blocker, w.blocker.owner.waiting
		if held.Kind.isPart() && waiting.Kind.isPart() && waiting.yieldsFrom != 0 && held.id >= waiting.yieldsFrom {
			return waiting
		}
	}
	return nil
}

// findPath returns waits that lead from one owner to another, or nil.
func findPath(from, to *owner, seen map[*owner]bool) []wait {
	if from.waiting == nil || seen[from] {
		return nil
	}
	seen[from] = true
	for _, blocker := range from.waiting.blockers() {
		step := []wait{{from.waiting, blocker}}
		if blocker.owner == to {
			return step
		}
		if rest := findPath(blocker.owner, to, seen); rest != nil {
			return append(step, rest...)
		}
	}
	return nil
}

func deadlock(cycle []wait) error {
	lines := make([]string, len(cycle))
	for i, w := range cycle {
		lines[i] = fmt.Sprintf("Process %d waits for %s on %s; blocked by process %d.",
			w.waiter.owner.pid, w.waiter.Mode, w.waiter.describe(), w.blocker.owner.pid)
	}
	return pgerror.New(pgerror.DeadlockDetected, "deadlock detected").WithDetail("%s", strings.Join(lines, "\n"))
}

func (l Lock) describe() string {
	switch l.Kind {
	case Object:
		return fmt.Sprint("object ", l.OID)
	case Name:
		return "a new name"
	case Row:
		return fmt.Sprint("rows of relation ", l.OID)
	case Key:
		return fmt.Sprint("keys of index ", l.OID)
	}
	return fmt.Sprint("advisory lock ", int64(l.Numbers[0].First))
}

// taken returns the numbers that o would have to wait for, if it asked for them in a mode.
func (t *table) taken(o *owner, space Space, mode Mode) (Set, error) {
	var all []uint64
	for other, claims := range t.spaces[space] {
		for _, c := range claims {
			if other == o || !mode.ConflictsWith(c.Mode) {
				continue
			}
			numbers, err := c.Numbers.numbers()
			if err != nil {
				return nil, err
			}
			all = append(all, numbers...)
		}
	}
	slices.Sort(all)
	return SetOf(slices.Compact(all)...), nil
}

// Status describes a lock that is held or awaited.
type Status struct {
	Space
	Mode Mode
	// Number is the least of the lock's numbers.
	Number uint64
	PID    uint32
	// WaitingSince is zero once the lock is granted. Until then, BlockedBy has
	// the sessions that it waits for.
	WaitingSince time.Time
	BlockedBy    []uint32
}

// list has one status for all the rows or keys that an owner holds in one space and mode.
func (t *table) list() (statuses []Status) {
	type summary struct {
		mode   Mode
		number uint64
	}
	for space, owners := range t.spaces {
		for o, claims := range owners {
			listed := map[summary]bool{}
			for _, c := range claims {
				status := Status{Space: space, Mode: c.Mode, Number: c.Numbers[0].First, PID: o.pid}
				key := summary{mode: c.Mode}
				if space.Kind >= Advisory {
					key.number = status.Number
				}
				switch {
				case !c.granted():
					status.WaitingSince = c.since
					status.BlockedBy = pidsOf(c.blockers())
				case listed[key]:
					continue
				}
				listed[key] = true
				statuses = append(statuses, status)
			}
		}
	}
	return statuses
}

func pidsOf(claims []*claim) []uint32 {
	pids := map[uint32]bool{}
	for _, c := range claims {
		pids[c.owner.pid] = true
	}
	return slices.Sorted(maps.Keys(pids))
}
