package eval

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// dictionaryNode runs an expression of one string column on that column's
// dictionary, and then looks each row's result up by its code.
type dictionaryNode struct {
	position int
	// byRow serves a column that has no dictionary. It shares its parts with the other expressions
	// of the column, whose first has their compiler as leads, to make them forget the last batch.
	byRow node
	leads *compiler
	runs  runs
	// byEntry is made by compileByEntry when it is first needed.
	byEntry        node
	compileByEntry func() (node, error)

	single  vector.Batch
	entries *vector.Vector

	id   uint64
	seen int // rows met with this dictionary
	// results has the value for each entry, and then that for NULL. It is empty
	// until enough rows have been seen to pay for it.
	results *vector.Vector
	// failed says that an entry raised an error, which only a row may do.
	failed bool
	// someNull says that an entry's result is NULL.
	someNull bool
	// recoded is results as a dictionary, if they are strings and none is NULL.
	recoded *vector.Dictionary

	rows []int32
	out  *vector.Vector
}

// dictionaryColumn returns the only column that e reads, if it may have a
// dictionary and e is a pure function of it.
func (c *compiler) dictionaryColumn(e plan.Expr) (only plan.Column, ok bool) {
	if _, trivial := e.(*plan.IsNull); trivial || c.inDictionary || !isSmall(e) {
		return only, false
	}
	ok = true
	plan.EachRef(e, func(column plan.Column) {
		ok = ok && (only.ID == 0 || only.ID == column.ID)
		only = column
	})
	return only, ok && only.ID != 0 && only.T.Layout() == types.LayoutBytes && !plan.IsVolatile(e)
}

func (c *compiler) compileOverDictionary(e plan.Expr, column plan.Column) (node, error) {
	position, err := c.position(column)
	if err != nil {
		return nil, err
	}
	n := &dictionaryNode{
		position:       position,
		compileByEntry: func() (node, error) { return c.overAlone(column).compile(e) },
		single:         vector.Batch{Columns: make([]*vector.Vector, 1)},
		entries:        vector.New(column.T),
		results:        vector.New(e.Type()),
		out:            vector.New(e.Type()),
	}
	if c.overRows == nil {
		c.overRows = map[plan.ColumnID]*compiler{}
	}
	if c.overRows[column.ID] == nil {
		n.leads = c.overAlone(column)
		n.leads.lazy = true
		c.overRows[column.ID] = n.leads
	}
	n.byRow, err = c.overRows[column.ID].compile(e)
	return n, err
}

func (c *compiler) overAlone(column plan.Column) *compiler {
	inner := c.over([]plan.Column{column})
	inner.inDictionary = true
	return inner
}

func (n *dictionaryNode) evalOver(inner node, v *vector.Vector) (*vector.Vector, error) {
	n.single.Rows, n.single.Columns[0] = v.Len(), v
	return inner.eval(&n.single)
}

// evalRows runs the expression on each row, or once for each run of one long value.
func (n *dictionaryNode) evalRows(v *vector.Vector) (*vector.Vector, error) {
	if !n.runs.find(v) {
		return n.evalOver(n.byRow, v)
	}
	results, err := n.evalOver(n.byRow, &n.runs.values)
	if err != nil {
		return nil, err
	}
	n.out.Gather(results, n.runs.ofRow)
	return n.out, nil
}

func (n *dictionaryNode) eval(b *vector.Batch) (*vector.Vector, error) {
	if n.leads != nil {
		for _, shared := range n.leads.shared {
			shared.last = nil
		}
	}
	v := b.Columns[n.position]
	if v.Dict == nil || !n.prepare(v) {
		return n.evalRows(v)
	}
	if n.recoded != nil && v.Nulls == nil {
		n.out.ResetCodes(b.Rows, n.recoded)
		copy(n.out.Codes(), v.Codes())
		return n.out, nil
	}
	codes := v.Codes()
	if v.Nulls != nil {
		n.rows = append(n.rows[:0], codes...)
		codes = n.rows
		for i, null := range v.Nulls {
			if null {
				codes[i] = int32(v.Dict.Values.Len())
			}
		}
	}
	n.out.Gather(n.results, codes)
	if v.Nulls == nil && !n.someNull {
		n.out.Nulls = nil
	}
	return n.out, nil
}

// prepare reports whether results are ready for the dictionary of v.
func (n *dictionaryNode) prepare(v *vector.Vector) bool {
	if n.id != v.Dict.ID {
		n.id, n.seen, n.failed, n.recoded = v.Dict.ID, 0, false, nil
		n.results.Reset(0)
	}
	n.seen += v.Len()
	if n.results.Len() == 0 && !n.failed && n.seen*4 >= v.Dict.Values.Len() {
		n.failed = n.computeResults(v.Dict.Values) != nil
	}
	return n.results.Len() > 0 && !n.failed
}

func (n *dictionaryNode) computeResults(values *vector.Vector) error {
	if n.byEntry == nil {
		inner, err := n.compileByEntry()
		if err != nil {
			return err
		}
		n.byEntry = inner
	}
	size := values.Len()
	n.results.Reset(size + 1)
	for from := 0; from < size; from += vector.BatchSize {
		n.entries.Slice(values, from, min(from+vector.BatchSize, size))
		if err := n.storeResults(from); err != nil {
			return err
		}
	}
	n.someNull = slices.Contains(n.results.Nulls, true)
	n.entries.Fill(types.Null, 1)
	if err := n.storeResults(size); err != nil {
		return err
	}
	if !n.someNull && n.results.Type.Layout() == types.LayoutBytes {
		entries := vector.New(n.results.Type)
		entries.Slice(n.results, 0, size)
		entries.Nulls = nil
		n.recoded = vector.NewDictionary(entries)
	}
	return nil
}

// storeResults evaluates entries into results, from index first on.
func (n *dictionaryNode) storeResults(first int) error {
	v, err := n.evalOver(n.byEntry, n.entries)
	if err != nil {
		return err
	}
	n.rows = vector.Sized(n.rows, v.Len())
	for i := range n.rows {
		n.rows[i] = int32(first + i)
	}
	n.results.Scatter(v, n.rows)
	return nil
}
