package aggregate

import (
	"bytes"
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// earliest is the direction of a picker that no later row can win.
const earliest = 0

func pickFuncs() []*function.Func {
	pick := func(name, doc string, direction int, args ...types.Type) *function.Func {
		f := &function.Func{
			Name: name, Args: args, Result: types.AnyElement, Resolve: resolveComparable, Infallible: true, Doc: doc,
			Aggregate: &function.Aggregate{
				New:   func(c *function.Call) function.Accumulator { return newPicker(c, direction) },
				State: slices.Clone[[]types.Type],
			},
		}
		if direction == earliest {
			f.Resolve = resolveToFirst
		}
		return f
	}
	return []*function.Func{
		pick("any_value", "One of the values that are not NULL.", earliest, types.AnyElement),
		pick("arg_min", "The first argument in a row where the second is least. Rows with a NULL do not count.",
			least, types.AnyElement, types.Any),
		pick("arg_max", "The first argument in a row where the second is greatest. Rows with a NULL do not count.",
			greatest, types.AnyElement, types.Any),
	}
}

// resolveComparable is resolveToFirst for an aggregate that orders by its last argument.
func resolveComparable(args []types.Type) ([]types.Type, types.Type, error) {
	if err := checkComparable(args[len(args)-1]); err != nil {
		return nil, types.Type{}, err
	}
	return resolveToFirst(args)
}

func checkComparable(t types.Type) error {
	if t.Comparable() {
		return nil
	}
	return pgerror.New(pgerror.UndefinedFunction, "could not identify a comparison function for type %s", t.Element())
}

// picker keeps one row of its arguments per group: the one whose last argument
// is furthest in a direction. That row is also its State.
type picker struct {
	perGroup[bool] // whether the group has a row
	direction      int
	// held has each argument as its vector held it and then, if keyed, the key
	// of the last. Strings and dynamic numerics are compared without one.
	held  []lists[byte]
	keyed bool
	// laterWins settles ties between values that are equal but look different, as PostgreSQL does.
	laterWins bool
	key       []byte
	// leaders takes the place of a key where the last argument is an integer.
	leaders *perGroup[leader]
	winners []int32
}

// leader is the best that a group has seen of an integer.
type leader struct {
	// word is less for a better value.
	word int64
	// row is one more than the row of the current batch that has it, or zero.
	row  int32
	seen bool
}

func newPicker(c *function.Call, direction int) *picker {
	p := &picker{perGroup: perGroup[bool]{account: c.Memory}, direction: direction}
	for range c.Args {
		p.held = append(p.held, newLists[byte](c.Memory))
	}
	by := c.Args[len(c.Args)-1]
	if layout := by.Layout(); direction != earliest && (layout == types.LayoutInt32 || layout == types.LayoutInt64) {
		p.leaders = &perGroup[leader]{account: c.Memory}
		return p
	}
	p.laterWins = len(c.Args) == 1 && by.NeedsKey() && !by.Is(types.KindBpchar)
	p.keyed = direction != earliest && (by.Layout() != types.LayoutBytes || by.NeedsKey() && !by.Is(types.KindNumeric))
	if p.keyed {
		p.held = append(p.held, newLists[byte](c.Memory))
	}
	return p
}

func (p *picker) Grow(n int) error {
	for i := range p.held {
		if err := p.held[i].Grow(n); err != nil {
			return err
		}
	}
	if p.leaders != nil {
		if err := p.leaders.Grow(n); err != nil {
			return err
		}
	}
	return p.perGroup.Grow(n)
}

func (p *picker) Update(groups []int32, args []*vector.Vector) error {
	if p.leaders != nil {
		return p.updateLeaders(groups, args)
	}
	by := args[len(args)-1]
	for i, group := range groups {
		g := int(group)
		if args[0].IsNull(i) || by.IsNull(i) {
			continue
		}
		if p.keyed {
			p.key = types.AppendKey(p.key[:0], by.Type, by.Value(i))
		}
		if !p.states[g] || p.direction != earliest && p.beats(by, i, p.held[len(p.held)-1].get(g)) {
			if err := p.hold(g, args, i); err != nil {
				return err
			}
		}
	}
	return nil
}

// updateLeaders finds each group's best row of a batch first, and copies only that.
func (p *picker) updateLeaders(groups []int32, args []*vector.Vector) error {
	leaders, invert := p.leaders.states, -int64(vector.Bit(p.direction == greatest))
	if by := args[len(args)-1]; by.Type.Layout() == types.LayoutInt32 {
		findLeaders(leaders, groups, by.Int32s(), invert, args[0], by)
	} else {
		findLeaders(leaders, groups, by.Int64s(), invert, args[0], by)
	}
	p.winners = p.winners[:0]
	for i, g := range groups {
		if leaders[g].row == int32(i+1) {
			leaders[g].row, p.states[g] = 0, true
			p.winners = append(p.winners, int32(i))
		}
	}
	for j, arg := range args {
		p.held[j].touch(groups, p.winners)
		for _, row := range p.winners {
			if err := p.held[j].set(int(groups[row]), rowBytes(arg, int(row))); err != nil {
				return err
			}
		}
	}
	return nil
}

func findLeaders[T int32 | int64](leaders []leader, groups []int32, values []T, invert int64, first, by *vector.Vector) {
	for i, g := range groups {
		l, word := &leaders[g], int64(values[i])^invert
		if (word < l.word || !l.seen) && !first.IsNull(i) && !by.IsNull(i) {
			*l = leader{word: word, row: int32(i + 1), seen: true}
		}
	}
}

// beats reports whether a row wins against the last thing that its group holds.
func (p *picker) beats(by *vector.Vector, row int, held []byte) bool {
	var order int
	switch {
	case p.keyed:
		order = bytes.Compare(p.key, held)
	case by.Type.Kind == types.KindNumeric:
		order = by.Decimal(row).Compare(decimal.Decode(types.BytesValue(held).S))
	default:
		order = bytes.Compare(by.Bytes(row), held)
	}
	return order == p.direction || order == 0 && p.laterWins
}

func (p *picker) hold(group int, args []*vector.Vector, row int) error {
	for j := range p.held {
		value := p.key
		if j < len(args) {
			value = rowBytes(args[j], row)
		}
		if err := p.held[j].set(group, value); err != nil {
			return err
		}
	}
	p.states[group] = true
	return nil
}

// rowBytes returns the memory of one value.
func rowBytes(v *vector.Vector, row int) []byte {
	layout := v.Type.Layout()
	if layout == types.LayoutBytes {
		return v.Bytes(row)
	}
	return v.Raw()[row*layout.Size():][:layout.Size()]
}

func (p *picker) write(held *lists[byte], first int, out *vector.Vector) {
	variable := out.Type.Layout() == types.LayoutBytes
	for i, seen := range p.wanted(first, out) {
		switch {
		case !seen:
			out.Set(i, types.Null)
		case variable:
			out.SetBytes(i, held.get(first+i))
		default:
			copy(rowBytes(out, i), held.get(first+i))
		}
	}
}

func (p *picker) Result(first int, out *vector.Vector) error {
	p.write(&p.held[0], first, out)
	return nil
}

func (p *picker) State(first int, out []*vector.Vector) error {
	for j, v := range out {
		p.write(&p.held[j], first, v)
	}
	return nil
}

func (p *picker) Merge(groups []int32, states []*vector.Vector) error {
	return p.Update(groups, states)
}

func (p *picker) Clear() {
	p.perGroup.Clear()
	if p.leaders != nil {
		p.leaders.Clear()
	}
	for i := range p.held {
		p.held[i].Clear()
	}
}
