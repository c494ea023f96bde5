package aggregate

import (
	"unsafe"

	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/vector"
)

// perGroup holds one state per group, each zero at first. Embedding it gives
// an accumulator its Grow and Clear.
type perGroup[S any] struct {
	account *memory.Account
	states  []S
}

func (p *perGroup[S]) Grow(n int) (err error) {
	p.states, err = memory.ExtendZeroed(p.account, p.states, n)
	return err
}

func (p *perGroup[S]) Clear() { p.states = p.states[:0] }

// wanted returns the states that a call of Result or State asks for.
func (p *perGroup[S]) wanted(first int, out *vector.Vector) []S {
	return p.states[first:][:out.Len()]
}

// lists holds one list of varying length per group, each empty at first. Lists
// are cut from shared blocks; one that outgrows its place moves to one of twice
// the size, so less is wasted than is in use.
type lists[T any] struct {
	perGroup[place]
	blocks [][]T // the last is filled up to its length
	// touched only keeps the loads of touch from being optimised away.
	touched uint32
}

type place struct{ block, offset, length, capacity uint32 }

func newLists[T any](account *memory.Account) lists[T] {
	return lists[T]{perGroup: perGroup[place]{account: account}}
}

// get returns a group's list, with its spare capacity.
func (l *lists[T]) get(group int) []T {
	p := l.states[group]
	if p.capacity == 0 {
		return nil
	}
	return l.blocks[p.block][p.offset : p.offset+p.length : p.offset+p.capacity]
}

// touch loads the places of some rows' groups, so that their cache misses overlap.
func (l *lists[T]) touch(groups, rows []int32) {
	var sum uint32
	for _, row := range rows {
		sum += l.states[groups[row]].length
	}
	l.touched = sum
}

// resize returns a group's list at a new length. Added elements are arbitrary.
func (l *lists[T]) resize(group, n int) ([]T, error) {
	p := &l.states[group]
	if n > int(p.capacity) {
		old := l.get(group)
		moved, err := l.cut(max(n, 2*int(p.capacity)))
		if err != nil {
			return nil, err
		}
		*p = moved
		copy(l.blocks[p.block][p.offset:], old)
	}
	p.length = uint32(n)
	return l.get(group), nil
}

// add appends one element to a group's list.
func (l *lists[T]) add(group int, value T) error {
	p := &l.states[group]
	if p.length < p.capacity {
		p.length++
	} else if _, err := l.resize(group, int(p.length)+1); err != nil {
		return err
	}
	l.blocks[p.block][p.offset+p.length-1] = value
	return nil
}

func (l *lists[T]) set(group int, values []T) error {
	list, err := l.resize(group, len(values))
	copy(list, values)
	return err
}

func (l *lists[T]) cut(n int) (place, error) {
	const leastBlock, mostBlock = 1 << 8, 1 << 16
	var last []T
	if len(l.blocks) > 0 {
		last = l.blocks[len(l.blocks)-1]
	}
	if n > cap(last)-len(last) {
		block, err := memory.Alloc[T](l.account, max(n, leastBlock, min(2*cap(last), mostBlock)))
		if err != nil {
			return place{}, err
		}
		last = block[:0]
		l.blocks = append(l.blocks, last)
	}
	index := len(l.blocks) - 1
	l.blocks[index] = last[:len(last)+n]
	return place{block: uint32(index), offset: uint32(len(last)), capacity: uint32(n)}, nil
}

func (l *lists[T]) Clear() {
	l.perGroup.Clear()
	if len(l.blocks) > 0 {
		for _, block := range l.blocks[1:] {
			memory.Free(l.account, block)
		}
		l.blocks = append(l.blocks[:0], l.blocks[0][:0])
	}
}

// bytesOf returns the memory of values that hold no pointers.
func bytesOf[T any](values []T) []byte {
	var value T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(value)))
}

// present drops the NULLs of a batch, so that one loop serves with and without them.
type present[T vector.Element] struct {
	groups []int32
	values []T
}

func (p *present[T]) rows(groups []int32, v *vector.Vector) ([]int32, []T) {
	values := vector.Values[T](v)[:len(groups)]
	if v.Nulls == nil {
		return groups, values
	}
	p.groups, p.values = vector.Sized(p.groups, len(groups)), vector.Sized(p.values, len(groups))
	keptGroups, keptValues, n := p.groups, p.values, 0
	for i, null := range v.Nulls[:len(groups)] {
		keptGroups[n], keptValues[n] = groups[i], values[i]
		n += vector.Bit(!null)
	}
	return keptGroups[:n], keptValues[:n]
}

// With few groups, neighbouring rows often add to the same one, and each must
// wait for the last. Taking turns among several lanes of totals avoids the wait.
const (
	fewGroups = 64
	laneCount = 4
)

type lanes [laneCount][fewGroups]int64

// worthLanes reports whether a batch is long enough to repay setting up lanes.
func worthLanes(groupCount, rows int) bool { return groupCount <= fewGroups && rows >= 8*fewGroups }
