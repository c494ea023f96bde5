package group

import (
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// runFinder spares the hash table the rows that repeat the row before them, as
// most do where data is in the order of its keys, or of time.
type runFinder struct {
	// rest is the number of batches to wait before trying again.
	rest int

	differs        []bool
	starts, groups []int32
	firstKeys      *vector.Batch
}

// assignRuns is Assign, but returns nil unless the keys have long runs.
func (t *Table) assignRuns(keys *vector.Batch) ([]int32, error) {
	const leastMeanLength = 3
	r := &t.runs
	if r.rest > 0 {
		r.rest--
		return nil, nil
	}
	if !r.find(keys) || len(r.starts)*leastMeanLength > keys.Rows {
		r.rest = batchesToRest
		return nil, nil
	}
	if r.firstKeys == nil {
		r.firstKeys = keys.Like()
	}
	r.firstKeys.Gather(keys, r.starts)
	ofRuns, err := t.assignByHash(r.firstKeys)
	if err != nil {
		return nil, err
	}
	r.groups = vector.Sized(r.groups, keys.Rows)
	groups, run := r.groups[:len(r.differs)], -1
	for i, differs := range r.differs {
		run += vector.Bit(differs)
		groups[i] = ofRuns[run]
	}
	return groups, nil
}

// find lists the rows that start a run. Rows whose bits differ count as
// different, which at worst cuts a run short.
func (r *runFinder) find(keys *vector.Batch) bool {
	if keys.Rows == 0 {
		return false
	}
	r.differs = vector.Sized(r.differs, keys.Rows)
	clear(r.differs)
	r.differs[0] = true
	for _, key := range keys.Columns {
		switch layout := key.Type.Layout(); {
		case key.Dict != nil || layout == types.LayoutInt32:
			markChanges(r.differs, key.Int32s())
		case layout == types.LayoutInt64 || layout == types.LayoutFloat64:
			markChanges(r.differs, key.Int64s())
		case layout == types.LayoutBool:
			markChanges(r.differs, key.Bools())
		default:
			markChanges(r.differs, key.Int128s())
		}
		if key.Nulls != nil {
			markChanges(r.differs, key.Nulls)
		}
	}
	r.starts = vector.Select(r.starts, r.differs, true)
	return true
}

func markChanges[T comparable](differs []bool, values []T) {
	values = values[:len(differs)]
	for i := 1; i < len(differs); i++ {
		differs[i] = vector.Bit(differs[i])|vector.Bit(values[i] != values[i-1]) != 0
	}
}
