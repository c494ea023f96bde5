package lock

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/dfd-sql/dfd/pgerror"
)

func newTable(t *testing.T) *table {
	return &table{spillDir: t.TempDir(), spaces: map[Space]map[*owner][]*claim{}}
}

func rows(o *owner, mode Mode, numbers ...uint64) *claim {
	return &claim{Lock: Lock{Space{Row, 1}, mode, SetOf(numbers...)}, owner: o, onGrant: func() {}}
}

func (t *table) releaseAll(o *owner) { t.release(o, func(*claim) bool { return true }) }

func TestSmallClaimsCannotOvertakeALargeOne(t *testing.T) {
	locks := newTable(t)
	first, large, late := rows(&owner{}, Exclusive, 1), rows(&owner{}, Exclusive, 1, 2), rows(&owner{}, Exclusive, 2)
	for _, c := range []*claim{first, large, late} {
		if err := locks.add(c, true); err != nil {
			t.Fatal(err)
		}
	}
	if large.granted() || late.granted() {
		t.Fatal("a claim was granted out of turn")
	}
	locks.releaseAll(first.owner)
	if !large.granted() || late.granted() {
		t.Fatal("the large claim did not come next")
	}
}

func TestAHolderOvertakesWhoeverWaitsForIt(t *testing.T) {
	locks, holder := newTable(t), &owner{}
	more := rows(holder, Exclusive, 2)
	for _, c := range []*claim{rows(holder, Exclusive, 1), rows(&owner{}, Exclusive, 1, 2), more} {
		if err := locks.add(c, true); err != nil {
			t.Fatal(err)
		}
	}
	if !more.granted() {
		t.Error("the holder waits behind a claim that waits for it")
	}
}

func TestTheClaimThatClosesACycleFails(t *testing.T) {
	locks, a, b := newTable(t), &owner{pid: 1}, &owner{pid: 2}
	for _, c := range []*claim{rows(a, Exclusive, 1), rows(b, Exclusive, 2), rows(a, Exclusive, 2)} {
		if err := locks.add(c, true); err != nil {
			t.Fatal(err)
		}
	}
	if err := locks.add(rows(b, Exclusive, 1), false); !errors.Is(err, ErrBusy) {
		t.Errorf("NOWAIT got %v", err)
	}
	if err := locks.add(rows(b, Exclusive, 1), true); pgerror.CodeOf(err) != pgerror.DeadlockDetected {
		t.Errorf("got %v, want a deadlock", err)
	}
}

// Whatever is asked, no two owners hold a number in conflict, and every wait ends once the owners that can go on have finished.
func TestRandomClaims(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		locks := newTable(t)
		owners := []*owner{{}, {}, {}, {}, {}}
		for range 60 {
			o := rapid.SampledFrom(owners).Draw(r, "owner")
			if rapid.IntRange(0, 4).Draw(r, "ends") == 0 {
				locks.releaseAll(o)
			} else if o.waiting == nil {
				numbers := rapid.SliceOfNDistinct(rapid.Uint64Range(0, 5), 1, 3, rapid.ID).Draw(r, "numbers")
				slices.Sort(numbers)
				c := rows(o, Mode(rapid.IntRange(1, 8).Draw(r, "mode")), numbers...)
				if err := locks.add(c, rapid.Bool().Draw(r, "wait")); err != nil && slices.Contains(o.claims, c) {
					r.Fatal("a claim that failed is still there")
				}
			}
			checkExclusion(r, owners)
		}
		for range owners {
			for _, o := range owners {
				if o.waiting == nil {
					locks.releaseAll(o)
				}
			}
		}
		if len(locks.spaces) > 0 {
			r.Fatal("some claims wait for ever")
		}
	})
}

func checkExclusion(r *rapid.T, owners []*owner) {
	var held []*claim
	for _, o := range owners {
		for _, c := range o.claims {
			if c.granted() {
				held = append(held, c)
			}
		}
	}
	for _, a := range held {
		for _, b := range held {
			ours, _ := a.Numbers.numbers()
			theirs, _ := b.Numbers.numbers()
			if a.owner != b.owner && a.Mode.ConflictsWith(b.Mode) && shareAny(ours, theirs) {
				r.Fatalf("%v in %s and %v in %s are both granted", ours, a.Mode, theirs, b.Mode)
			}
		}
	}
}

func TestLargeSetsSpillAndStillConflictExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	even := make([]uint64, 1<<20)
	for i := range even {
		even[i] = random.Uint64() &^ 1
	}
	slices.Sort(even)
	locks, loader := newTable(t), &owner{}
	defer locks.releaseAll(loader)
	builder := (&Service{spillDir: t.TempDir()}).NewBuilder()
	defer builder.Close()
	for _, number := range even {
		if err := builder.Add(number); err != nil {
			t.Fatal(err)
		}
	}
	err := builder.Each(func(set Set) error {
		c := rows(loader, Exclusive)
		c.Numbers = set
		return locks.add(c, false)
	})
	if err != nil || loader.inMemory > heldBytes || loader.file == nil {
		t.Fatalf("%v, with %d bytes in memory", err, loader.inMemory)
	}
	for range 100 {
		number := even[random.IntN(len(even))]
		if err := locks.add(rows(&owner{}, Exclusive, number), false); !errors.Is(err, ErrBusy) {
			t.Fatalf("%d is taken, but got %v", number, err)
		}
		if err := locks.add(rows(&owner{}, Share, number+1), false); err != nil {
			t.Fatalf("%d is free, but got %v", number+1, err)
		}
	}
}
