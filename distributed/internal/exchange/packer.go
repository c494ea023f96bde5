package exchange

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/vector"
)

// packer copies rows into one partition's frames. A long string that comes from
// a dictionary goes into a frame once, and the views of its other rows point there.
type packer struct {
	// store is the frame being filled, or nil.
	store *vector.Store
	// copied has an element for each column that has had such strings.
	copied map[int]*copiedStrings
}

// copiedStrings remembers where a frame has some of a dictionary's strings. Those
// that share a slot displace each other, and are copied again.
type copiedStrings struct {
	dictionary uint64
	slots      [512]struct{ codePlusOne, row int32 }
	flat       vector.Vector
	// sources gives, for each row being added, the row of the frame that has its string.
	sources []int32
}

func hasLongDictionary(v *vector.Vector) bool { return v.Dict != nil && len(v.Dict.Values.Buffers) > 0 }

// take returns the frame, and leaves the packer without one.
func (p *packer) take() (store *vector.Store) {
	for _, c := range p.copied {
		clear(c.slots[:])
	}
	store, p.store = p.store, nil
	return store
}

// add copies rows of b to the frame. scratch has the same columns as b.
func (p *packer) add(b *vector.Batch, rows []int32, scratch *vector.Batch) error {
	if !slices.ContainsFunc(b.Columns, hasLongDictionary) {
		if len(rows) == b.Rows {
			return p.store.Append(b)
		}
		return p.store.AppendRows(b, rows)
	}
	if len(rows) < b.Rows {
		scratch.Gather(b, rows)
		b = scratch
	}
	first, unique := p.store.Rows, vector.Batch{Rows: b.Rows, Columns: slices.Clone(b.Columns)}
	for i, v := range b.Columns {
		if hasLongDictionary(v) {
			if p.copied[i] == nil {
				p.copied[i] = &copiedStrings{flat: *vector.New(v.Type)}
			}
			unique.Columns[i] = p.copied[i].withoutRepeats(v, first)
		}
	}
	if err := p.store.Append(&unique); err != nil {
		return err
	}
	for i, v := range b.Columns {
		if hasLongDictionary(v) {
			views := p.store.Columns[i].Views()
			for row, source := range p.copied[i].sources {
				views[first+row] = views[source]
			}
		}
	}
	return nil
}

// withoutRepeats returns v flat, with empty strings in place of those that the
// frame will already have when v is added to it at row first.
func (c *copiedStrings) withoutRepeats(v *vector.Vector, first int) *vector.Vector {
	if c.dictionary != v.Dict.ID {
		c.dictionary = v.Dict.ID
		clear(c.slots[:])
	}
	flat := v.Flat(&c.flat)
	views := flat.Views()
	c.sources = c.sources[:0]
	for row, code := range v.Codes() {
		slot := &c.slots[int(code)%len(c.slots)]
		if slot.codePlusOne == code+1 {
			views[row] = vector.View{}
		} else {
			slot.codePlusOne, slot.row = code+1, int32(first+row)
		}
		c.sources = append(c.sources, slot.row)
	}
	return flat
}
