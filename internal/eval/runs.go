package eval

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/vector"
)

// runs finds the neighbouring rows that hold one long string, as a join or a
// set-returning function leaves them. Work on it is then done only once.
type runs struct {
	// values has a row for each run, and ofRow the run of each row.
	values        vector.Vector
	ofRow, firsts []int32
}

// find reports false if a glance at v shows no such run.
func (r *runs) find(v *vector.Vector) bool {
	const long = 256
	if v.Dict != nil || v.Const || v.Len() < 2 {
		return false
	}
	views := v.Views()
	repeats := func(i int) bool { return views[i] == views[i-1] && v.IsNull(i) == v.IsNull(i-1) }
	probes := [...]int{1, len(views) / 2, len(views) - 1}
	if !slices.ContainsFunc(probes[:], func(i int) bool { return views[i].Len() >= long && repeats(i) }) {
		return false
	}
	r.ofRow, r.firsts = vector.Sized(r.ofRow, len(views)), r.firsts[:0]
	for i := range views {
		if i == 0 || !repeats(i) {
			r.firsts = append(r.firsts, int32(i))
		}
		r.ofRow[i] = int32(len(r.firsts) - 1)
	}
	r.values.Type = v.Type
	r.values.Gather(v, r.firsts)
	return true
}
