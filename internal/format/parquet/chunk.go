package parquet

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"

	"github.com/dfd-sql/dfd/internal/format/parquet/internal/encoding"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

var (
	errShortPage = errors.New("a page ends before its last value")
	errNoSlot    = errors.New("a column has fewer values than the others")
	errLevels    = errors.New("a page's levels do not match the schema")
)

// chunk reads one leaf of one row group, in its raw type.
//
// A chunk is a sequence of slots, which for a flat column are its rows. Pages
// store a definition level for every slot, but a value only for those that are
// not NULL. So the chunk turns slots into indexes of values, has them decoded
// side by side, and then spreads them out.
type chunk struct {
	pager
	values values
	leaf   *leaf
	// slots counts the chunk's slots. noNulls says that the planner was promised no NULL.
	slots   int64
	noNulls bool
	// keepLevels asks for each page's levels, from which nested values are rebuilt.
	keepLevels bool
	// skipValues says that nothing but levels will be read.
	skipValues bool
	// leastLevel, if not zero, leaves out the slots that have a lower definition level: those
	// of lists without elements. Only its levels tell how many of a page's slots then remain.
	leastLevel uint32
	// locations, if not empty, let the chunk jump over pages.
	locations []pageLocation

	// The current page holds the slots from start up to end.
	header     pageHeader
	start, end int64
	loaded     bool
	page       buffer
	// earlier holds the pages that the current result still points into.
	earlier []buffer

	// present marks the page's slots that have a value. It is empty if all do.
	present buffer
	// The first counted slots of the page have so many values.
	counted, countedValues int
	definitions            buffer
	repetitions            buffer

	indexes []int32
	nulls   []bool
	out     vector.Vector
}

func (c *chunk) open(s *source, l *leaf, m *chunkMeta) error {
	switch {
	case m.encrypted:
		return pgerror.Unsupported("encrypted Parquet")
	case m.external:
		return pgerror.Unsupported("a column chunk in another file")
	}
	c.source, c.leaf, c.slots, c.noNulls, c.leastLevel = s, l, m.values, false, 0
	c.start, c.end, c.loaded, c.locations = 0, 0, false, nil
	c.pager.open(m)
	c.values.open(&c.pager, l)
	return nil
}

func (c *chunk) close() {
	if c.source == nil {
		return
	}
	c.releaseEarlier()
	c.values.close()
	for _, b := range []*buffer{&c.window, &c.page, &c.present, &c.definitions, &c.repetitions} {
		b.free(c.account)
	}
}

func (c *chunk) releaseEarlier() {
	for i := range c.earlier {
		c.earlier[i].free(c.account)
	}
	c.earlier = c.earlier[:0]
}

// read returns the slots first+rows[i], or the n from first on if rows is nil.
// Calls must move forward. The result is valid until the next.
func (c *chunk) read(first int64, n int, rows []int32) (*vector.Vector, error) {
	if rows != nil && len(rows) < n {
		n = len(rows)
	} else {
		rows = nil
	}
	c.releaseEarlier()
	c.nulls = c.nulls[:0]
	if err := c.values.begin(n); err != nil {
		return nil, err
	}
	for done, count := 0, 0; done < n; done += count {
		slot := first + int64(done)
		if rows != nil {
			slot = first + int64(rows[done])
		}
		err := c.seek(slot)
		if err != nil {
			return nil, err
		}
		if rows == nil {
			count = int(min(int64(n-done), c.end-slot))
			err = c.readRange(done, int(slot-c.start), count)
		} else {
			count, _ = slices.BinarySearch(rows[done:], int32(min(c.end-first, vector.BatchSize)))
			err = c.readRows(done, int(first-c.start), rows[done:done+count])
		}
		if err != nil {
			return nil, err
		}
	}
	c.out.Type = c.leaf.rawType()
	c.values.finish(&c.out)
	if len(c.nulls) > 0 {
		c.out.Nulls = c.nulls
	}
	return &c.out, nil
}

// readRange reads n of the page's slots, from slot on, to position at of the result.
func (c *chunk) readRange(at, slot, n int) error {
	if len(c.present) == 0 {
		return c.values.read(at, slot, n, nil)
	}
	present := encoding.Bitmap(c.present)
	count := present.Count(slot, slot+n)
	if err := c.values.read(at, c.valuesBefore(slot), count, nil); err != nil || count == n {
		return err
	}
	nulls := c.nullMarks()[at : at+n]
	present.Expand(nulls, slot, false)
	c.values.spread(at, count, nulls)
	return nil
}

// readRows reads the page's slots base+rows[i] to position at of the result.
func (c *chunk) readRows(at, base int, rows []int32) error {
	if len(c.present) == 0 {
		return c.values.read(at, base, len(rows), rows)
	}
	c.indexes = vector.Sized(c.indexes, len(rows))
	present, indexes, nulls := encoding.Bitmap(c.present), c.indexes, c.nullMarks()[at:at+len(rows)]
	slot, count := base+int(rows[0]), 0
	firstValue := c.valuesBefore(slot)
	// The word holds the bits from slot on, which has so many values before it.
	word, before := present.Word(slot), 0
	for i, row := range rows {
		offset := uint(base + int(row) - slot)
		if offset >= 56 {
			before += present.Count(slot, slot+int(offset))
			slot += int(offset)
			word, offset = present.Word(slot), 0
		}
		bit := int(word >> (offset % 64) & 1)
		indexes[count], nulls[i] = int32(before+bits.OnesCount64(word&(1<<(offset%64)-1))), bit == 0
		count += bit
	}
	if err := c.values.read(at, firstValue, count, indexes[:count]); err != nil {
		return err
	}
	if count < len(rows) {
		c.values.spread(at, count, nulls)
	}
	return nil
}

// valuesBefore counts the page's values ahead of a slot. Calls must move forward.
func (c *chunk) valuesBefore(slot int) int {
	c.countedValues += encoding.Bitmap(c.present).Count(c.counted, slot)
	c.counted = slot
	return c.countedValues
}

// nullMarks returns the NULL marks of the result, which start out false.
func (c *chunk) nullMarks() []bool {
	if len(c.nulls) == 0 {
		c.nulls = vector.Sized(c.nulls, c.values.length)
		clear(c.nulls)
	}
	return c.nulls
}

// seek loads the page that holds a slot, passing over those before it unread.
func (c *chunk) seek(slot int64) (err error) {
	for slot >= c.end {
		if slot >= c.slots {
			return errNoSlot
		}
		expected := c.jump(slot)
		if c.header, err = c.nextHeader(); err != nil {
			return err
		}
		switch c.header.kind {
		case dictionaryPage:
			c.values.dictionaryHeader = c.header
		case dataPageV1, dataPageV2:
			c.start, c.end, c.loaded = c.end, c.end+c.header.count, false
		}
		if expected != nil && c.end != expected.to {
			return errPageIndex
		}
		if c.end > c.slots {
			return errors.New("a column's pages hold more values than the footer says")
		}
		if c.leastLevel > 0 && !c.loaded && c.end > c.start {
			if err := c.loadPage(); err != nil {
				return err
			}
		}
	}
	if c.loaded {
		return nil
	}
	return c.loadPage()
}

func (c *chunk) loadPage() error {
	if c.values.borrowsPage {
		c.earlier, c.page = append(c.earlier, c.page), nil
	}
	if err := c.load(&c.header, &c.page); err != nil {
		return err
	}
	data, count, err := c.readLevels()
	if err != nil {
		return err
	}
	c.loaded = true
	if c.skipValues {
		return nil
	}
	return c.values.start(&c.page, data, count, c.header.encoding)
}

// jump makes the page that holds a slot the next one, and returns it, if its
// location is known and the dictionary has been passed.
func (c *chunk) jump(slot int64) *pageLocation {
	if len(c.locations) == 0 {
		return nil
	}
	if first := c.locations[0].offset; c.end == 0 && c.next < first {
		c.pager.end = first
		return nil
	}
	i, _ := slices.BinarySearchFunc(c.locations, slot+1, func(p pageLocation, end int64) int { return cmp.Compare(p.to, end) })
	page := &c.locations[i]
	c.next, c.pager.end, c.end = page.offset, page.offset+page.length, page.from
	return page
}

// readLevels decodes the levels that start the page. It returns the rest of
// the page, and the number of values there.
func (c *chunk) readLevels() (data []byte, count int, err error) {
	h, most, n := &c.header, c.leaf.most, int(c.header.count)
	repetitions, data, err := c.cutLevels(c.page, most.repetition, h.repetitionEncoding, h.repetitionSize)
	if err != nil {
		return nil, 0, err
	}
	definitions, data, err := c.cutLevels(data, most.definition, h.definitionEncoding, h.definitionSize)
	if err != nil {
		return nil, 0, err
	}
	c.present, c.counted, c.countedValues = c.present[:0], 0, 0
	if !c.keepLevels && (most.definition == 0 || definitions.Repeats(most.definition, n)) {
		return data, n, nil
	}
	if err := c.present.resize(c.account, encoding.BitmapSize(n)); err != nil {
		return nil, 0, err
	}
	present := encoding.Bitmap(c.present)
	clear(present)
	if !c.keepLevels && most == (levels{definition: 1}) {
		err = definitions.ReadBits(present, n)
	} else {
		err = c.unpackLevels(definitions, repetitions)
		n = int(c.end - c.start)
		if err == nil && !c.skipValues {
			present.Mark(as[uint32](c.definitions), most.definition)
		}
	}
	if count = present.Count(0, n); count == n {
		c.present = c.present[:0]
	} else if c.noNulls && err == nil {
		err = errors.New("a column holds NULLs that its statistics deny")
	}
	return data, count, err
}

// unpackLevels decodes the page's levels, and leaves out the slots below leastLevel.
func (c *chunk) unpackLevels(definitionRuns, repetitionRuns encoding.Hybrid) error {
	err := c.decodeLevels(&c.definitions, definitionRuns, c.leaf.most.definition)
	if err == nil && c.keepLevels {
		err = c.decodeLevels(&c.repetitions, repetitionRuns, c.leaf.most.repetition)
	}
	if err != nil || c.leastLevel == 0 {
		return err
	}
	definitions := as[uint32](c.definitions)
	if c.keepLevels {
		keepSlots(as[uint32](c.repetitions), definitions, c.leastLevel)
	}
	kept := keepSlots(definitions, definitions, c.leastLevel)
	dropped := int64(len(definitions) - kept)
	c.definitions, c.end, c.slots = c.definitions[:4*kept], c.end-dropped, c.slots-dropped
	return nil
}

// keepSlots moves to the front the levels of the slots whose definition is at least least, and counts them.
func keepSlots(levels, definitions []uint32, least uint32) (kept int) {
	for i, definition := range definitions {
		levels[kept] = levels[i]
		kept += vector.Bit(definition >= least)
	}
	return kept
}

// cutLevels takes one kind of levels, which go up to most, off the front of data.
func (c *chunk) cutLevels(data []byte, most uint32, e valueEncoding, size int64) (runs encoding.Hybrid, rest []byte, err error) {
	width := bits.Len32(most)
	switch {
	case c.header.kind == dataPageV2:
	case most == 0:
		return runs, data, nil
	case e == encodingBitPacked:
		size = (c.header.count*int64(width) + 7) / 8
		if size <= int64(len(data)) {
			err = runs.Reset(encoding.BitPackedToHybrid(data[:size], width), width)
			return runs, data[size:], err
		}
	case len(data) < 4:
		return runs, nil, errShortPage
	default:
		size, data = int64(binary.LittleEndian.Uint32(data)), data[4:]
	}
	if size > int64(len(data)) {
		return runs, nil, errShortPage
	}
	err = runs.Reset(data[:size], width)
	return runs, data[size:], err
}

func (c *chunk) decodeLevels(dst *buffer, runs encoding.Hybrid, most uint32) error {
	if err := dst.resize(c.account, 4*int(c.header.count)); err != nil {
		return err
	}
	if most == 0 {
		clear(*dst)
		return nil
	}
	greatest, err := runs.Read(as[uint32](*dst), 0)
	if greatest > most {
		return errLevels
	}
	return err
}
