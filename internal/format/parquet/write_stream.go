package parquet

import (
	"fmt"
	"math"
	"slices"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// A row group is held in memory until it has so many rows, or so many bytes before any encoding.
const (
	groupRows  = 60 * vector.BatchSize
	groupBytes = 32 << 20
	// The groups of a sorted file are smaller, since a query can skip nearly all of them.
	sortedGroupRows = 16 * vector.BatchSize
	// A lack of memory ends a group early, but not before it holds this much, since the file outlasts the lack.
	leastGroupBytes = 2 << 20
)

// Stream turns rows into row groups of its file, in order. Several can work at once.
type Stream struct {
	file    *Writer
	columns []storedColumn
	// chunks has one for each leaf, and next is that of the leaf in hand.
	chunks []*chunkWriter
	next   int
	rows   int
	// reserved is what the file's account has granted. The buffers outlast a row group, and so does this.
	reserved int

	kept, elements, stored vector.Vector
	present                []int32
	slots                  slotLevels
	items                  []types.Value
	text                   []byte
}

// slotLevels has the levels of some slots of a leaf. It has no definitions if all
// have a value, and no repetitions if the leaf is in no list.
type slotLevels struct{ definitions, repetitions []uint16 }

func (l *slotLevels) reset() { l.definitions, l.repetitions = l.definitions[:0], l.repetitions[:0] }

func (l *slotLevels) add(definition, repetition uint16) {
	l.definitions, l.repetitions = append(l.definitions, definition), append(l.repetitions, repetition)
}

// NewStream returns a stream for another goroutine, which must flush it before the file is closed.
func (w *Writer) NewStream() *Stream {
	s := &Stream{file: w, columns: make([]storedColumn, len(w.fields))}
	pages := &pageEncoder{codec: w.codec}
	for i, f := range w.fields {
		c := &s.columns[i]
		*c = w.store(f)
		if f.Type.IsNested() {
			c.shredder = newShredder([]string{f.Name}, f, 0, 0, w.store)
		}
		for _, l := range c.leaves() {
			s.chunks = append(s.chunks, newChunkWriter(l, pages, w.mostRows))
		}
	}
	return s
}

// Write adds rows, whose columns must be interchangeable with the fields' types.
func (s *Stream) Write(b *vector.Batch) error {
	if b.Rows > 1 && stringBytes(b) > groupBytes {
		return s.writeHalves(b)
	}
	if b.Rows == 0 {
		return nil
	}
	s.next = 0
	for i, v := range b.Columns {
		if err := s.writeField(&s.columns[i], v); err != nil {
			return err
		}
	}
	s.rows += b.Rows
	size, held := 0, 0
	for _, c := range s.chunks {
		size += c.plainSize + c.dictionary.overhead()
		held += c.held()
	}
	isCramped := !s.reserve(held) && held >= leastGroupBytes
	if isCramped || s.rows >= s.file.mostRows || size >= groupBytes {
		return s.Flush()
	}
	return nil
}

// reserve counts the bytes that the stream holds against the file's account, and reports whether that has room.
func (s *Stream) reserve(held int) bool {
	account, more := s.file.account, int64(held-s.reserved)
	if account == nil || more <= 0 {
		return true
	}
	if held > account.Comfortable() || account.Reserve(more) != nil {
		return false
	}
	s.reserved = held
	s.file.reserved.Add(more)
	return true
}

// stringBytes returns the size of the long strings in b, and perhaps of some short ones.
func stringBytes(b *vector.Batch) (size int) {
	for _, v := range b.Columns {
		switch {
		case v.Dict != nil && len(v.Dict.Values.Buffers) > 0:
			entries := v.Dict.Values.Views()
			for _, code := range v.Codes() {
				size += entries[code].Len()
			}
		case v.Dict == nil && len(v.Buffers) > 0:
			for _, w := range v.Views() {
				size += w.Len()
			}
		}
	}
	return size
}

// writeHalves keeps wide rows from making a page or a row group of any size.
func (s *Stream) writeHalves(b *vector.Batch) error {
	half := b.Like()
	half.Slice(b, 0, b.Rows/2)
	if err := s.Write(half); err != nil {
		return err
	}
	half.Slice(b, b.Rows/2, b.Rows)
	return s.Write(half)
}

// Flush ends the current row group, if there is one.
func (s *Stream) Flush() error {
	if s.rows == 0 {
		return nil
	}
	for _, c := range s.chunks {
		if err := c.finish(); err != nil {
			return err
		}
	}
	err := s.file.addGroup(s.rows, s.chunks)
	s.rows = 0
	for _, c := range s.chunks {
		c.reset()
	}
	return err
}

func (s *Stream) writeField(c *storedColumn, v *vector.Vector) error {
	switch {
	case !v.Type.Interchangeable(c.Type):
		return pgerror.Internal("column \"%s\" is written in another form than its type's", c.Name)
	case c.shredder != nil:
		return s.writeNested(c, v)
	case !c.isList:
		return s.writeLeaf(c, s.dropNulls(v), &s.slots)
	}
	elements, err := s.shredLists(c, v)
	if err != nil {
		return err
	}
	return s.writeLeaf(c, elements, &s.slots)
}

func (s *Stream) writeNested(c *storedColumn, v *vector.Vector) error {
	c.shredder.reset()
	for row := range v.Len() {
		doc := jsonb.Null
		if !v.IsNull(row) {
			doc = jsonb.Value(v.Value(row).S)
		}
		if err := c.shredder.add(doc, 0); err != nil {
			return fmt.Errorf("column \"%s\": %w", c.Name, err)
		}
	}
	for _, l := range c.shredder.leaves {
		if err := s.writeLeaf(&l.storedColumn, s.vectorOf(l.Type, l.values), &l.slots); err != nil {
			return err
		}
	}
	return nil
}

// writeLeaf writes some slots of the next leaf, given the values of those that have one.
func (s *Stream) writeLeaf(c *storedColumn, values *vector.Vector, slots *slotLevels) error {
	values, err := s.convert(c, values)
	if err != nil {
		return err
	}
	s.next++
	return s.chunks[s.next-1].add(values, slots)
}

// The definition levels of a list.
const (
	nullList uint16 = iota
	emptyList
	nullElement
	presentElement
)

func (s *Stream) shredLists(c *storedColumn, v *vector.Vector) (*vector.Vector, error) {
	s.slots.reset()
	s.items = s.items[:0]
	for row := range v.Len() {
		array := v.Value(row)
		switch {
		case array.Null:
			s.slots.add(nullList, 0)
		case array.NumDims() == 0:
			s.slots.add(emptyList, 0)
		case array.NumDims() > 1 || array.Dim(0).Lower != 1:
			return nil, c.errShape()
		}
		for i, element := range array.Elements().All() {
			if element.Null {
				s.slots.add(nullElement, uint16(min(i, 1)))
				continue
			}
			s.slots.add(presentElement, uint16(min(i, 1)))
			s.items = append(s.items, element)
		}
	}
	return s.vectorOf(c.Type.Element(), s.items), nil
}

func (s *Stream) vectorOf(t types.Type, values []types.Value) *vector.Vector {
	s.elements.Type = t
	s.elements.Reset(len(values))
	for i, v := range values {
		s.elements.Set(i, v)
	}
	return &s.elements
}

// dropNulls sets the levels of a flat column, and returns the values that are not NULL.
func (s *Stream) dropNulls(v *vector.Vector) *vector.Vector {
	s.slots.reset()
	if v.Nulls == nil {
		return v
	}
	s.slots.definitions = vector.Sized(s.slots.definitions, v.Len())
	for i, null := range v.Nulls {
		s.slots.definitions[i] = uint16(vector.Bit(!null))
	}
	s.present = vector.Select(s.present, v.Nulls, false)
	s.kept.Type = v.Type
	s.kept.Gather(v, s.present)
	return &s.kept
}

// convert returns values, none of them NULL, with the bytes that the file has for them.
func (s *Stream) convert(c *storedColumn, v *vector.Vector) (*vector.Vector, error) {
	switch t := c.value; {
	case t.Layout() == types.LayoutInt64 && t.IsFixed() && v.Type.Interchangeable(t):
	case t.IsFixed():
		return &s.stored, c.storeDecimals(&s.stored, v)
	case t.Is(types.KindDate):
		return mirrorInfinity[int32](&s.stored, v, datetime.DateNegInfinity), nil
	case t.Is(types.KindTimestamp), t.Is(types.KindTimestampTZ):
		return mirrorInfinity[int64](&s.stored, v, datetime.NegInfinity), nil
	case t.Is(types.KindFloat4):
		s.stored.Type = types.Int4
		s.stored.Reset(v.Len())
		for i, f := range v.Float64s() {
			s.stored.Int32s()[i] = int32(math.Float32bits(float32(f)))
		}
		return &s.stored, nil
	case storedAsText(t) && !isPlainText(t):
		return s.print(v), nil
	}
	return v, nil
}

func (s *Stream) print(v *vector.Vector) *vector.Vector {
	printer := vector.NewPrinter(v, v.Type, &types.Settings{})
	s.stored.Type = types.Text
	s.stored.Reset(v.Len())
	for i := range v.Len() {
		s.text = printer.Append(s.text[:0], i)
		s.stored.SetBytes(i, s.text)
	}
	return &s.stored
}

// mirrorInfinity returns the values with minus infinity, which is the least integer,
// as the negation of the greatest. That is the one that DuckDB knows.
func mirrorInfinity[T int32 | int64](scratch, v *vector.Vector, least T) *vector.Vector {
	values := vector.Values[T](v)
	if !slices.Contains(values, least) {
		return v
	}
	scratch.Type = v.Type
	scratch.Reset(len(values))
	for i, n := range values {
		vector.Values[T](scratch)[i] = max(n, least+1)
	}
	return scratch
}
