package parquet

import (
	"errors"
	"math"
	"unsafe"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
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
	if c.err = c.seek(c.next); c.err != nil {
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
			c.err = errors.New("a nested column ends before its last row")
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

// nestedColumn rebuilds a list, a struct or a map from its leaves, a row at a time.
type nestedColumn struct {
	tree    *tree
	cursors []*cursor
	row     int64 // where the cursors stand

	elements []types.Value
	json     jsonb.Builder
	settings types.Settings
	out      vector.Vector
}

func (c *nestedColumn) open(s *source, t *tree, metas []chunkMeta) error {
	c.tree, c.row = t, 0
	c.settings.DateStyle.Output = datetime.OutputXSD
	for i, l := range t.leaves {
		if i == len(c.cursors) {
			c.cursors = append(c.cursors, new(cursor))
		}
		k := c.cursors[i]
		k.keepLevels, k.definitions, k.next, k.err = true, nil, 0, nil
		if err := k.open(s, l, &metas[i], &format.Stats{}, types.Unknown); err != nil {
			return err
		}
	}
	return nil
}

func (c *nestedColumn) close() {
	for _, k := range c.cursors {
		k.close()
	}
}

func (c *nestedColumn) read(first int64, n int, rows []int32) (*vector.Vector, error) {
	if rows == nil {
		rows = vector.AllRows(n)
	}
	c.out.Type = c.tree.sqlType()
	c.out.Reset(len(rows))
	for i, row := range rows {
		c.skipTo(first + int64(row))
		v, err := c.assemble()
		for _, k := range c.cursors[:c.tree.end] {
			if k.err != nil {
				return nil, k.err
			}
		}
		if err != nil {
			return nil, err
		}
		c.out.Set(i, v)
		c.row++
	}
	return &c.out, nil
}

func (c *nestedColumn) skipTo(row int64) {
	for _, k := range c.cursors[:c.tree.end] {
		for skipped := c.row; skipped < row && k.err == nil; skipped++ {
			for k.take(); k.peek().repetition > 0; {
				k.take()
			}
		}
	}
	c.row = row
}

func (c *nestedColumn) assemble() (types.Value, error) {
	root := c.tree.node
	if c.skipBelow(root, root.defined) {
		return types.Null, nil
	}
	if c.tree.isArray() {
		c.elements = c.elements[:0]
		for more := c.firstElement(root); more; more = c.nextElement(root) {
			c.elements = append(c.elements, c.arrayElement())
		}
		return types.ArrayValue(c.elements)
	}
	c.json = jsonb.Builder{}
	c.appendJSON(root)
	v, err := c.json.Finish()
	return types.TextValue(string(v)), err
}

func (c *nestedColumn) arrayElement() types.Value {
	k := c.cursors[0]
	v := k.take()
	if !v.Null && k.leaf.sqlType.IsFixed() {
		return types.DecimalValue(types.DecimalOf(k.leaf.sqlType, v))
	}
	return v.Clone()
}

// skipBelow passes over n, and says so, if its definition is below a level.
func (c *nestedColumn) skipBelow(n *node, level uint32) bool {
	if c.cursors[n.first].peek().definition >= level {
		return false
	}
	for _, k := range c.cursors[n.first:n.end] {
		k.take()
	}
	return true
}

func (c *nestedColumn) firstElement(n *node) bool { return !c.skipBelow(n, n.defined+1) }

func (c *nestedColumn) nextElement(n *node) bool {
	return c.cursors[n.first].peek().repetition >= n.repeats
}

func (c *nestedColumn) appendJSON(n *node) {
	if c.skipBelow(n, n.defined) {
		c.json.Add(jsonb.Null)
		return
	}
	switch n.shape {
	case shapeLeaf:
		c.json.Add(c.scalar(n))
		return
	case shapeStruct:
		c.json.Open(rawjson.Object)
		for _, child := range n.children {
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
			c.json.AddString(c.key(n.children[0].children[0]))
			c.appendJSON(n.children[0].children[1])
		}
	}
	c.json.Close()
}

// key returns a map's key as a string, which is all that JSON allows.
func (c *nestedColumn) key(n *node) string {
	var key jsonb.Value
	if n.shape == shapeLeaf {
		key = c.scalar(n)
	} else {
		outer := c.json
		c.json = jsonb.Builder{}
		c.appendJSON(n)
		var err error
		if key, err = c.json.Finish(); err != nil {
			key, c.cursors[n.first].err = jsonb.Null, err
		}
		c.json = outer
	}
	if key.Kind() == rawjson.String {
		return key.Scalar()
	}
	return key.JSON()
}

// scalar takes a leaf's value, and returns it as to_jsonb would.
func (c *nestedColumn) scalar(n *node) jsonb.Value {
	k := c.cursors[n.first]
	switch t, v := k.leaf.sqlType, k.take(); {
	case v.Null:
		return jsonb.Null
	case t.Is(types.KindBool):
		return jsonb.Bool(v.Bool())
	case t.Is(types.KindJSONB):
		return jsonb.Value(v.S)
	case t.Layout() == types.LayoutFloat64 && (math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)), t.Category() != types.CategoryNumeric:
		return jsonb.String(types.Format(t, v, &c.settings))
	case t.Layout() == types.LayoutFloat64:
		// A float may print with an exponent, which a jsonb number has not.
		number, _ := jsonb.Parse(types.Format(t, v, &c.settings))
		return number
	default:
		return jsonb.Number(types.Format(t, v, &c.settings))
	}
}
