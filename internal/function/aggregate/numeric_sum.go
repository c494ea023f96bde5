package aggregate

import (
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/internal/vector"
)

type numericTotal struct {
	coefficient types.Int128
	scale       int32
	seen        bool
	// large says that the total is in numericSum.large instead.
	large bool
}

// add reports false, and changes nothing, unless one machine addition does the job.
func (t *numericTotal) add(coefficient types.Int128, scale int32) bool {
	sum, ok := t.coefficient.AddChecked(coefficient)
	// The zero of "CASE ... ELSE 0" is common, and needs no rescaling.
	aligned := t.scale == scale || t.scale > scale && coefficient == types.Int128{}
	if ok = ok && aligned && !t.large; ok {
		t.coefficient, t.seen = sum, true
	}
	return ok
}

// numericSum adds up dynamic numerics, and fixed ones of 128 bits.
type numericSum struct {
	perGroup[numericTotal]
	large   lists[byte] // encoded totals; it grows only when one is needed
	encoded []byte
}

func (s *numericSum) Update(groups []int32, args []*vector.Vector) error {
	v := args[0]
	var fixed []types.Int128
	if v.Type.Layout() == types.LayoutInt128 {
		fixed = v.Int128s()
	}
	for i := 0; i < len(groups); i++ {
		if !v.Type.IsFixed() {
			i = s.addPacked(groups, v, i)
			if i == len(groups) {
				break
			}
		}
		g := groups[i]
		if v.IsNull(i) || fixed != nil && s.states[g].add(fixed[i], int32(v.Type.Scale)) {
			continue
		}
		d := v.Decimal(i)
		if coefficient, ok := d.Coefficient(); ok && s.states[g].add(coefficient, int32(d.Scale())) {
			continue
		}
		if err := s.setTotal(int(g), s.total(int(g)).Add(d)); err != nil {
			return err
		}
	}
	return nil
}

// addPacked adds dynamic numerics from row i on, for as long as machine arithmetic does the
// job, and returns the row at which it stops. Quotients differ in scale, so it aligns them.
func (s *numericSum) addPacked(groups []int32, v *vector.Vector, i int) int {
	const mostGap = 11 // the digits that a packed number has room for
	for views := v.Views()[:len(groups)]; i < len(groups); i++ {
		if v.IsNull(i) {
			continue
		}
		t := &s.states[groups[i]]
		n, scale, ok := views[i].Packed().Unpack()
		gap := uint32(t.scale - scale)
		if !ok || views[i].Len() > vector.MaxInline || gap > mostGap || t.large {
			break
		}
		sum, ok := t.coefficient.AddChecked(n.Mul(decimal.Pow10(int(gap))))
		if !ok {
			break
		}
		t.coefficient, t.seen = sum, true
	}
	return i
}

func (s *numericSum) total(group int) decimal.Decimal {
	t := &s.states[group]
	if t.large {
		return decimal.Decode(string(s.large.get(group)))
	}
	return decimal.New(t.coefficient, int(t.scale))
}

func (s *numericSum) setTotal(group int, d decimal.Decimal) error {
	coefficient, small := d.Coefficient()
	s.states[group] = numericTotal{coefficient: coefficient, scale: int32(d.Scale()), seen: true, large: !small}
	if small {
		return nil
	}
	if err := d.Check(); err != nil {
		return err
	}
	if err := s.large.Grow(len(s.states)); err != nil {
		return err
	}
	s.encoded = d.Encode(s.encoded[:0])
	return s.large.set(group, s.encoded)
}

func (s *numericSum) Result(first int, out *vector.Vector) error {
	for i, t := range s.wanted(first, out) {
		if t.seen {
			out.SetDecimal(i, s.total(first+i))
		} else {
			out.MakeNulls()[i] = true
		}
	}
	return nil
}

func (s *numericSum) State(first int, out []*vector.Vector) error { return s.Result(first, out[0]) }

func (s *numericSum) Merge(groups []int32, states []*vector.Vector) error {
	return s.Update(groups, states)
}

func (s *numericSum) Clear() {
	s.perGroup.Clear()
	s.large.Clear()
}
