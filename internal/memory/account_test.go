package memory

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/dfd-sql/dfd/pgerror"
)

func TestAccountsShareTheLimit(t *testing.T) {
	pool := NewPool(1 << 20)
	first, second := pool.Open(), pool.Open()
	if _, err := Alloc[int64](first, 96<<10); err != nil || pool.Used() != 768<<10 {
		t.Fatalf("used %d, error %v", pool.Used(), err)
	}
	if _, err := Alloc[byte](second, 512<<10); pgerror.CodeOf(err) != pgerror.OutOfMemory {
		t.Fatalf("got %v, want out of memory", err)
	}
	first.Close()
	block, err := Alloc[byte](second, 512<<10)
	if err != nil {
		t.Fatal(err)
	}
	if Free(second, block); pool.Used() != 0 || second.Peak() != 512<<10 {
		t.Fatalf("used %d, peak %d", pool.Used(), second.Peak())
	}
}

func TestExtendKeepsElementsAndFreesTheOldBlock(t *testing.T) {
	pool := NewPool(1 << 30)
	account := pool.Open()
	var s, want []int32
	for n := 1; n < 100_000; n = n*3 + 1 {
		var err error
		if s, err = ExtendZeroed(account, s, n); err != nil {
			t.Fatal(err)
		}
		want = append(want, make([]int32, n-len(want))...)
		s[n-1], want[n-1] = int32(n), int32(n)
		if !slices.Equal(s, want) || pool.Used() != int64(cap(s))*4 {
			t.Fatalf("at %d elements: %d bytes used for a capacity of %d", n, pool.Used(), cap(s))
		}
	}
}

func TestEachBlockSizeHasItsOwnClass(t *testing.T) {
	sizes := map[int]int{}
	for n := 0; n < 1<<40; n += n/7 + 1 {
		size := blockSize(n)
		if other, ok := sizes[sizeClass(size)]; size < n || ok && other != size {
			t.Fatalf("%d bytes get a block of %d, in the class of %d", n, size, other)
		}
		sizes[sizeClass(size)] = size
	}
}

func TestMovingALargeBlockStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	account := NewPool(1 << 30).OpenFor(ctx)
	block, err := Zeroed[byte](account, 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	cancel()
	if _, err := Extend(account, block, 2<<20); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want the cancellation", err)
	}
}
