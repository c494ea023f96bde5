package group

import (
	"bytes"

	"github.com/dfd-sql/dfd/internal/exec/hashing"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Table numbers distinct keys from zero, in the order in which it meets them.
// NULLs are equal to each other. One thread uses it at a time.
type Table struct {
	// Keys has a row for each group.
	Keys *vector.Store

	account *memory.Account
	// A slot holds the low half of a hash, and below it one more than its group;
	// zero is empty. So the table grows without hashing the keys again.
	slots  []uint64
	hasher hashing.Hasher
	direct directCache
	runs   runFinder

	groups, added, present []int32
	// open lists rows that are not placed yet, and at where each looks next.
	open, at   []int32
	loaded     []uint64
	differs    []bool
	flat       vector.Vector
	key, other []byte
}

// NewTable returns an empty table for keys of the given types.
func NewTable(account *memory.Account, keys []types.Type) *Table {
	return &Table{Keys: vector.NewStore(account, keys), account: account}
}

// Len returns the number of groups.
func (t *Table) Len() int { return t.Keys.Rows }

// Size returns about how many bytes the table takes.
func (t *Table) Size() int { return t.Keys.Size() + 8*len(t.slots) + 4*len(t.direct.groups) }

// Clear drops every group, and keeps the memory.
func (t *Table) Clear() {
	t.Keys.Clear()
	clear(t.slots)
	t.direct.forget()
}

// Free returns the table's memory.
func (t *Table) Free() {
	t.Keys.Free()
	memory.Free(t.account, t.slots)
	memory.Free(t.account, t.direct.groups)
	t.slots, t.direct = nil, directCache{}
}

// Assign returns the group of each row of keys, adding groups as needed. The
// result is valid until the next call.
func (t *Table) Assign(keys *vector.Batch) ([]int32, error) {
	if len(keys.Columns) == 0 {
		t.Keys.Rows = 1
		return firstGroup[:keys.Rows], nil
	}
	if groups, err := t.assignDirectly(keys); groups != nil || err != nil {
		return groups, err
	}
	if groups, err := t.assignRuns(keys); groups != nil || err != nil {
		return groups, err
	}
	return t.assignByHash(keys)
}

var firstGroup [vector.BatchSize]int32

// Insert adds the rows of keys, and returns those that were new.
func (t *Table) Insert(keys *vector.Batch) ([]int32, error) {
	before := int32(t.Len())
	groups, err := t.Assign(keys)
	if err != nil {
		return nil, err
	}
	t.open = t.open[:0]
	seen := vector.Sized(t.differs, t.Len()-int(before))
	clear(seen)
	for row, group := range groups {
		if group >= before && !seen[group-before] {
			seen[group-before] = true
			t.open = append(t.open, int32(row))
		}
	}
	t.differs = seen
	return t.open, nil
}

// assignByHash gives each row the first group whose slot has its hash, and then
// checks those guesses a column at a time. The rare wrong ones go round again.
func (t *Table) assignByHash(keys *vector.Batch) ([]int32, error) {
	if err := t.reserve(t.Len() + keys.Rows); err != nil {
		return nil, err
	}
	hashes := t.hasher.Hash(keys.Columns, keys.Rows)
	t.groups, t.at = vector.Sized(t.groups, keys.Rows), vector.Sized(t.at, keys.Rows)
	t.open = append(t.open[:0], vector.AllRows(keys.Rows)...)
	t.start(hashes)
	for len(t.open) > 0 {
		t.guess(hashes)
		if err := t.Keys.AppendRows(keys, t.added); err != nil {
			return nil, err
		}
		t.differs = vector.Sized(t.differs, len(t.open))
		clear(t.differs)
		for i, column := range keys.Columns {
			t.check(column, t.Keys.Columns[i])
		}
		wrong := vector.Select(t.added, t.differs, true)
		vector.Gather(t.open, t.open, wrong)
		t.open, t.added = t.open[:len(wrong)], wrong
	}
	return t.groups, nil
}

// start points each row at its first slot. It also loads the slots, so that
// their cache misses overlap instead of stalling guess one by one.
func (t *Table) start(hashes []uint64) {
	t.loaded = vector.Sized(t.loaded, len(hashes))
	mask, at, loaded := uint64(len(t.slots)-1), t.at[:len(hashes)], t.loaded[:len(hashes)]
	for i, hash := range hashes {
		at[i], loaded[i] = int32(hash&mask), t.slots[hash&mask]
	}
}

// guess finds each open row a slot. The rows that take an empty one move to added.
func (t *Table) guess(hashes []uint64) {
	slots, mask, next := t.slots, int32(len(t.slots)-1), int32(t.Len())
	added, open := t.added[:0], 0
	for _, row := range t.open {
		salt := hashes[row] << 32
		at := t.at[row] & mask
		for slots[at] != 0 && (slots[at]^salt)>>32 != 0 {
			at = (at + 1) & mask
		}
		if slots[at] == 0 {
			t.groups[row] = next
			next++
			slots[at] = salt | uint64(next)
			added = append(added, row)
			continue
		}
		t.groups[row], t.at[row] = int32(slots[at])-1, at+1
		t.open[open] = row
		open++
	}
	t.added, t.open = added, t.open[:open]
}

// check marks the open rows that differ from their group in one column.
func (t *Table) check(column, stored *vector.Vector) {
	column = column.Flat(&t.flat)
	// Only the rows that hold a value on both sides are left to compare.
	indexes := vector.AllRows(len(t.open))
	if column.Nulls != nil || stored.Nulls != nil {
		indexes = t.checkNulls(column, stored)
	}
	switch layout := column.Type.Layout(); {
	case column.Type.NeedsKey() && !column.Type.EqualAsBytes() || layout == types.LayoutFloat64:
		t.checkKeys(indexes, column, stored)
	case layout == types.LayoutBool:
		checkEqual(t, indexes, column.Bools(), stored.Bools())
	case layout == types.LayoutInt32:
		checkEqual(t, indexes, column.Int32s(), stored.Int32s())
	case layout == types.LayoutInt64:
		checkEqual(t, indexes, column.Int64s(), stored.Int64s())
	case layout == types.LayoutInt128:
		checkEqual(t, indexes, column.Int128s(), stored.Int128s())
	default:
		t.checkStrings(indexes, column, stored)
	}
}

// checkNulls marks the open rows that are NULL on one side only, and returns
// the indexes of those that are NULL on neither.
func (t *Table) checkNulls(column, stored *vector.Vector) []int32 {
	present, n := vector.Sized(t.present, len(t.open)), 0
	for i, row := range t.open {
		a, b := column.IsNull(int(row)), stored.IsNull(int(t.groups[row]))
		if a != b {
			t.differs[i] = true
		}
		present[n] = int32(i)
		n += vector.Bit(!a) & vector.Bit(!b)
	}
	t.present = present
	return present[:n]
}

func checkEqual[T comparable](t *Table, indexes []int32, values, stored []T) {
	open, groups := t.open, t.groups
	for _, i := range indexes {
		if row := open[i]; values[row] != stored[groups[row]] {
			t.differs[i] = true
		}
	}
}

func (t *Table) checkStrings(indexes []int32, column, stored *vector.Vector) {
	open, groups, views, storedViews := t.open, t.groups, column.Views(), stored.Views()
	for _, i := range indexes {
		a, b := &views[open[i]], &storedViews[groups[open[i]]]
		if (*a != *b || a.Len() > vector.MaxInline) && !vector.EqualViews(a, column.Buffers, b, stored.Buffers) {
			t.differs[i] = true
		}
	}
}

// checkKeys is for the types whose equal values can differ in their bytes.
func (t *Table) checkKeys(indexes []int32, column, stored *vector.Vector) {
	for _, i := range indexes {
		row := t.open[i]
		if a, b := column.Value(int(row)), stored.Value(int(t.groups[row])); a != b {
			t.key, t.other = types.AppendKey(t.key[:0], column.Type, a), types.AppendKey(t.other[:0], column.Type, b)
			t.differs[i] = t.differs[i] || !bytes.Equal(t.key, t.other)
		}
	}
}

// reserve makes room for so many groups, keeping the slots at most half full.
func (t *Table) reserve(groups int) error {
	size := max(len(t.slots), 32)
	for size < 2*groups {
		size *= 2
	}
	if size == len(t.slots) {
		return nil
	}
	slots, err := memory.Zeroed[uint64](t.account, size)
	if err != nil {
		return err
	}
	mask := uint64(size - 1)
	err = t.account.InSteps(len(t.slots), func(from, to int) {
		for _, slot := range t.slots[from:to] {
			if slot != 0 {
				at := slot >> 32 & mask
				for slots[at] != 0 {
					at = (at + 1) & mask
				}
				slots[at] = slot
			}
		}
	})
	memory.Free(t.account, t.slots)
	t.slots = slots
	return err
}
