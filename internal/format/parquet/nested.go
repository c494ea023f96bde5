package parquet

import (
	"cmp"
	"errors"
	"unsafe"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/format/parquet/internal/variant"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/nested"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// maxNestedSize bounds the memory that one nested value may take while it is
// rebuilt. A few bytes of levels can claim billions of elements.
const maxNestedSize = 256 << 20

// cursor steps through the slots of one leaf of a nested column. After an
// error or the last slot its levels are zero, which ends every list.
type cursor struct {
	flatColumn
	// The levels belong to the slots from the current one to the end of batch.
	definitions, repetitions []uint32
	batch                    *vector.Vector
	next                     int64 // the slot after batch
	size                     int   // about how many bytes the current row has taken
	err                      error
}

// fill reports whether there is a current slot.
func (c *cursor) fill() bool {
	if len(c.definitions) > 0 || c.err != nil || c.next == c.slots {
		return len(c.definitions) > 0
	}
	if err := c.seek(c.next); err != nil {
		// The last pages may turn out to have only slots that are left out.
		if !errors.Is(err, errNoSlot) {
			c.err = err
		}
		return false
	}
	at, n := c.next-c.start, min(c.end-c.next, vector.BatchSize)
	if c.batch, c.err = c.read(c.next, int(n), nil); c.err != nil {
		return false
	}
	c.definitions, c.repetitions = as[uint32](c.chunk.definitions)[at:at+n], as[uint32](c.chunk.repetitions)[at:at+n]
	c.next += n
	return true
}

func (c *cursor) peek() levels {
	if !c.fill() {
		return levels{}
	}
	return levels{c.definitions[0], c.repetitions[0]}
}

// take returns the current slot's value, which lasts until the cursor is next used.
func (c *cursor) take() types.Value {
	if !c.fill() {
		if c.err == nil {
			c.err = errShortColumn
		}
		return types.Null
	}
	v := c.batch.Value(c.batch.Len() - len(c.definitions))
	if c.repetitions[0] == 0 {
		c.size = 0
	}
	c.definitions, c.repetitions = c.definitions[1:], c.repetitions[1:]
	if c.size += int(unsafe.Sizeof(v)) + len(v.S); c.size > maxNestedSize {
		c.definitions, c.err = nil, pgerror.New(pgerror.ProgramLimitExceeded, "a nested value takes more than %d MB", maxNestedSize>>20)
	}
	return v
}

// skip passes over a value, whose slots after the first have a repetition above the given one.
func (c *cursor) skip(repetition uint32) {
	for c.take(); c.peek().repetition > repetition; {
		c.take()
	}
}

// nestedColumn rebuilds a selection from its leaves, a row at a time.
type nestedColumn struct {
	tree *tree
	*selection
	// cursors has one for each leaf of the selection, and perhaps spare ones. So many come
	// before each of the tree's leaves as cursorsBefore says.
	cursors       []*cursor
	cursorsBefore []int
	row           int64 // where the cursors stand

	items    []types.Value
	arrays   types.ItemWriter
	starts   []int32
	json     nested.Encoder
	variants variant.Decoder
	out      vector.Vector
	as       types.Type
	at       int // the row of out that is being read
	err      error
}

// open takes the metadata of the selection's leaves, and the type of its values.
func (c *nestedColumn) open(s *source, t *tree, selected *selection, metas []chunkMeta, as types.Type) error {
	c.tree, c.selection, c.as, c.row, c.err = t, selected, as, 0, nil
	c.cursorsBefore = vector.Sized(c.cursorsBefore, len(t.leaves)+1)
	clear(c.cursorsBefore)
	for i, position := range selected.leaves {
		if i == len(c.cursors) {
			c.cursors = append(c.cursors, new(cursor))
		}
		k, l := c.cursors[i], t.leaves[position]
		k.keepLevels, k.definitions, k.next, k.err = true, nil, 0, nil
		// Only a value that leaves as a fixed numeric must keep to its digits.
		relied := types.Unknown
		if as.IsFixed() {
			relied = l.sqlType
		}
		if err := k.open(s, l, &metas[i], &format.Stats{}, relied); err != nil {
			return err
		}
		k.leastLevel = selected.elements.definition
		c.cursorsBefore[position+1] = 1
	}
	for i := range t.leaves {
		c.cursorsBefore[i+1] += c.cursorsBefore[i]
	}
	return nil
}

func (c *nestedColumn) close() {
	for _, k := range c.cursors {
		k.close()
	}
}

// below returns the cursors of a node's leaves, as far as they are selected.
func (c *nestedColumn) below(n *node) []*cursor {
	return c.cursors[c.cursorsBefore[n.first]:c.cursorsBefore[n.end]]
}

// lead returns the cursor whose levels speak for a node.
func (c *nestedColumn) lead(n *node) *cursor { return c.cursors[c.cursorsBefore[n.first]] }

func (c *nestedColumn) read(first int64, n int, rows []int32) (*vector.Vector, error) {
	if rows == nil {
		rows = vector.AllRows(n)
	}
	c.out.Type = c.as
	c.out.Reset(len(rows))
	for i := 0; i < len(rows); i++ {
		if c.isPlainArray() {
			i = c.readArrays(first, rows, i)
			if i == len(rows) {
				break
			}
		}
		c.skipTo(first + int64(rows[i]))
		c.at = i
		if !c.follow(0, c.elements.repetition) {
			c.out.Set(i, types.Null)
		}
		for _, k := range c.below(c.tree.node) {
			if k.err != nil {
				return nil, k.err
			}
		}
		if c.err != nil {
			return nil, c.err
		}
		c.row++
	}
	return &c.out, nil
}

func (c *nestedColumn) skipTo(row int64) {
	for _, k := range c.below(c.tree.node) {
		for skipped := c.row; skipped < row && k.err == nil; skipped++ {
			k.skip(c.elements.repetition)
		}
	}
	c.row = row
}

// follow passes over the node at some step of the path, which lies at a level of repetition.
// If the rest of the path finds anything, it sets the current row to that, and says so.
func (c *nestedColumn) follow(step int, repetition uint32) (found bool) {
	n := c.nodes[step]
	if step == len(c.path) {
		return c.yield(c.value(n, c.as))
	}
	switch next := &c.path[step]; {
	case next.Op == nested.Document:
		return c.yield(c.document(n))
	case c.skipBelow(n, n.defined):
		return false
	case next.Op == nested.Exists:
		c.skip(n, repetition)
		return c.yield(types.BoolValue(true))
	case n.shape == shapeStruct:
		return c.follow(step+1, repetition)
	}
	return c.followElements(step)
}

// followElements is follow for a list or a map that is not NULL.
func (c *nestedColumn) followElements(step int) (found bool) {
	n, next := c.nodes[step], &c.path[step]
	element, count := n.members()[len(n.members())-1], 0
	for more := c.firstElement(n); more; more = c.nextElement(n) {
		wanted := next.Op == nested.Index && next.Position == count
		if n.shape == shapeMap {
			wanted = c.key(n.members()[0]) == next.Name
		}
		// Of equal keys the last counts, as in jsonb.
		if wanted {
			found = c.follow(step+1, n.repeats)
		} else {
			c.skip(element, n.repeats)
		}
		count++
	}
	if next.Op == nested.Length {
		return c.yield(types.IntValue(count))
	}
	return found
}

func (c *nestedColumn) yield(v types.Value) (found bool) {
	c.out.Set(c.at, v)
	return true
}

// value takes a node's value in its type. It lasts until the column is next used.
func (c *nestedColumn) value(n *node, t types.Type) types.Value {
	switch {
	case n.shape == shapeLeaf:
		v := c.lead(n).take()
		if t.Is(types.KindJSONB) && v.S == string(jsonb.Null) && !c.tree.isArray() {
			return types.Null
		}
		return v
	case c.skipBelow(n, n.defined):
		return types.Null
	case t.IsArray():
		return c.array(n, t.Element())
	}
	// Only a VARIANT can be JSON's null here, which within a nested value is NULL.
	if doc := c.document(n); doc.S != string(jsonb.Null) || n == c.tree.node {
		return doc
	}
	return types.Null
}

func (c *nestedColumn) array(n *node, element types.Type) types.Value {
	c.items = c.items[:0]
	held := c.lead(n).leaf.sqlType
	for more := c.firstElement(n); more; more = c.nextElement(n) {
		v := c.value(n.children[0], element)
		if !v.Null && element.Is(types.KindNumeric) && held.IsFixed() {
			v = types.DecimalValue(types.DecimalOf(held, v))
		} else {
			v = v.Clone()
		}
		c.items = append(c.items, v)
	}
	v, err := types.ArrayValue(c.items)
	c.err = cmp.Or(c.err, err)
	return v
}

func (c *nestedColumn) document(n *node) types.Value {
	c.json.Reset()
	c.appendJSON(n)
	doc, err := c.json.Finish()
	c.err = cmp.Or(c.err, err)
	return types.TextValue(string(doc))
}

func (c *nestedColumn) skip(n *node, repetition uint32) {
	for _, k := range c.below(n) {
		k.skip(repetition)
	}
}

// skipBelow passes over n, and says so, if its definition is below a level.
func (c *nestedColumn) skipBelow(n *node, level uint32) bool {
	if c.lead(n).peek().definition >= level {
		return false
	}
	for _, k := range c.below(n) {
		k.take()
	}
	return true
}

func (c *nestedColumn) firstElement(n *node) bool { return !c.skipBelow(n, n.defined+1) }

func (c *nestedColumn) nextElement(n *node) bool { return c.lead(n).peek().repetition >= n.repeats }

func (c *nestedColumn) appendJSON(n *node) {
	if n.shape == shapeLeaf {
		k := c.lead(n)
		c.json.Add(k.leaf.sqlType, k.take())
		return
	}
	if c.skipBelow(n, n.defined) {
		c.json.Builder.Add(jsonb.Null)
		return
	}
	if c.tree.isVariant(n) {
		c.appendVariant(n)
		return
	}
	switch n.shape {
	case shapeStruct:
		c.json.Open(rawjson.Object)
		for _, child := range n.byKey {
			c.json.AddString(child.name)
			c.appendJSON(child)
		}
	case shapeList:
		c.json.Open(rawjson.Array)
		for more := c.firstElement(n); more; more = c.nextElement(n) {
			c.appendJSON(n.children[0])
		}
	case shapeMap:
		c.json.Open(rawjson.Object)
		for more := c.firstElement(n); more; more = c.nextElement(n) {
			c.json.AddString(c.key(n.members()[0]))
			c.appendJSON(n.members()[1])
		}
	}
	c.json.Close()
}

// key takes a map's key as a string, which is all that JSON allows. It lasts until its leaves are next used.
func (c *nestedColumn) key(n *node) string {
	if n.shape == shapeLeaf {
		k := c.lead(n)
		return nested.Key(k.leaf.sqlType, k.take())
	}
	outer := c.json
	c.json = nested.Encoder{}
	key := c.document(n)
	c.json = outer
	if c.err != nil {
		return ""
	}
	return nested.Key(types.JSONB, key)
}
