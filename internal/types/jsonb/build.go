package jsonb

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/dfd-sql/dfd/internal/types/rawjson"
	"github.com/dfd-sql/dfd/pgerror"
)

// maxSize is the most bytes that a Value may take, as in PostgreSQL.
const maxSize = 1<<28 - 1

// Builder writes one Value. Within an object, keys and values come in turn, and
// the last of several equal keys wins. The zero Builder is ready to use.
type Builder struct {
	data []byte
	open []container
	ends []int // where each child of the open containers ends
	err  error
}

// container is an array or object that is still being written.
type container struct {
	start    int // in data
	firstEnd int // in ends
	depth    int // of its deepest child
}

// Open begins an array or an object.
func (b *Builder) Open(kind rawjson.Kind) {
	b.open = append(b.open, container{start: len(b.data), firstEnd: len(b.ends)})
	b.data = append(b.data, byte(kind))
}

// Add writes a finished value.
func (b *Builder) Add(v Value) { b.add(rawjson.Kind(v[0]), string(v[1:]), v.depth()) }

// AddChildren writes the elements of an array, or the keys and values of an object.
func (b *Builder) AddChildren(v Value) {
	for i := range v.children() {
		b.Add(v.child(i))
	}
}

// AddString writes a string or a key.
func (b *Builder) AddString(s string) { b.add(rawjson.String, s, 0) }

// AddNumber writes the number that a finite numeric prints as text.
func (b *Builder) AddNumber(text string) { b.add(rawjson.Number, text, 0) }

func (b *Builder) add(kind rawjson.Kind, body string, depth int) {
	if len(b.data)+len(body)+offsetSize*len(b.ends) > maxSize {
		b.err = pgerror.New(pgerror.ProgramLimitExceeded, "a jsonb value cannot be larger than %d bytes", maxSize)
	}
	if b.err == nil {
		b.data = append(append(b.data, byte(kind)), body...)
		b.endChild(depth)
	}
}

func (b *Builder) endChild(depth int) {
	if n := len(b.open); n > 0 {
		b.ends = append(b.ends, len(b.data))
		b.open[n-1].depth = max(b.open[n-1].depth, depth)
	}
}

// Close ends the array or object that was opened last.
func (b *Builder) Close() {
	c := b.open[len(b.open)-1]
	if len(b.open)+c.depth > MaxDepth {
		b.err = pgerror.New(pgerror.StatementTooComplex, "jsonb cannot be nested more than %d levels deep", MaxDepth)
	}
	b.open = b.open[:len(b.open)-1]
	if b.err != nil {
		return
	}
	if rawjson.Kind(b.data[c.start]) == rawjson.Object {
		b.sortMembers(c)
	}
	for _, end := range b.ends[c.firstEnd:] {
		b.data = binary.LittleEndian.AppendUint32(b.data, uint32(end-c.start))
	}
	b.data = binary.LittleEndian.AppendUint32(b.data, uint32(len(b.ends)-c.firstEnd))
	b.data = binary.LittleEndian.AppendUint16(b.data, uint16(c.depth+1))
	b.ends = b.ends[:c.firstEnd]
	b.endChild(c.depth + 1)
}

func (b *Builder) sortMembers(c container) {
	type member struct{ key, value string }
	var small [16]member
	members, sorted := small[:0], true
	text, start := b.text(), c.start+1
	for ends := b.ends[c.firstEnd:]; len(ends) > 0; start, ends = ends[1], ends[2:] {
		m := member{text[start:ends[0]], text[ends[0]:ends[1]]}
		sorted = sorted && (len(members) == 0 || CompareKeys(members[len(members)-1].key, m.key) < 0)
		members = append(members, m)
	}
	if sorted {
		return
	}
	slices.SortStableFunc(members, func(x, y member) int { return CompareKeys(x.key, y.key) })
	// Write the members in order after the old ones, and then move them down.
	end := len(b.data)
	shift := end - c.start - 1
	b.ends = b.ends[:c.firstEnd]
	for i, m := range members {
		if i+1 == len(members) || members[i+1].key != m.key {
			b.data = append(append(b.data, m.key...), m.value...)
			b.ends = append(b.ends, len(b.data)-len(m.value)-shift, len(b.data)-shift)
		}
	}
	b.data = append(b.data[:c.start+1], b.data[end:]...)
}

func (b *Builder) text() string { return unsafe.String(unsafe.SliceData(b.data), len(b.data)) }

// Finish returns the value, or the limit that it broke. The builder is spent.
func (b *Builder) Finish() (Value, error) { return Value(b.text()), b.err }

// Reset starts another value in the memory of the last, which is then no longer valid.
func (b *Builder) Reset() { *b = Builder{data: b.data[:0], open: b.open[:0], ends: b.ends[:0]} }

// ArrayOf returns the array of the given elements.
func ArrayOf(elements ...Value) (Value, error) {
	var b Builder
	b.Open(rawjson.Array)
	for _, e := range elements {
		b.Add(e)
	}
	b.Close()
	return b.Finish()
}
