package aggregate

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

func approxCountDistinct() *function.Func {
	return &function.Func{
		Name: "approx_count_distinct", Args: []types.Type{types.Any}, Result: types.Int8, Infallible: true,
		Resolve: func(args []types.Type) ([]types.Type, types.Type, error) {
			return ownForms(args), types.Int8, checkComparable(args[0])
		},
		Doc: "About how many distinct values there are: exact up to 512, and beyond that with a standard error of 0.8%, so within 2.5% in 997 cases of 1,000.",
		Aggregate: &function.Aggregate{
			State: stateOf(types.Bytea),
			New:   func(c *function.Call) function.Accumulator { return &distinctSketch{lists: newLists[uint64](c.Memory)} },
		},
	}
}

const (
	maxExactHashes = 512
	indexBits      = 14
	registerCount  = 1 << indexBits
	registerWords  = registerCount / 8
	maxRank        = 64 - indexBits + 1
)

// distinctSketch keeps, for each group, the sorted hashes of its values while
// they are few, and then the byte-sized registers of a HyperLogLog. The length
// of the list tells which.
type distinctSketch struct {
	lists[uint64]
	key []byte
}

func (s *distinctSketch) Update(groups []int32, args []*vector.Vector) error {
	v := args[0]
	keyed := v.Type.NeedsKey() || v.Type.Layout() == types.LayoutFloat64
	for i, g := range groups {
		if v.IsNull(i) {
			continue
		}
		value := rowBytes(v, i)
		if keyed {
			s.key = types.AppendKey(s.key[:0], v.Type, v.Value(i))
			value = s.key
		}
		if err := s.add(int(g), xxh3.Hash(value)); err != nil {
			return err
		}
	}
	return nil
}

func (s *distinctSketch) add(group int, hash uint64) error {
	list := s.get(group)
	if len(list) == registerWords {
		raiseRegister(bytesOf(list), hash)
		return nil
	}
	at, found := slices.BinarySearch(list, hash)
	switch {
	case found:
		return nil
	case len(list) == maxExactHashes:
		registers, err := s.registers(group)
		if err == nil {
			raiseRegister(registers, hash)
		}
		return err
	}
	list, err := s.resize(group, len(list)+1)
	if err == nil {
		copy(list[at+1:], list[at:])
		list[at] = hash
	}
	return err
}

// raiseRegister lets the top bits of hash pick a register, which keeps the
// longest run of zeros, plus one, that it has seen in the rest.
func raiseRegister(registers []byte, hash uint64) {
	register := &registers[hash>>(64-indexBits)]
	*register = max(*register, byte(min(bits.LeadingZeros64(hash<<indexBits)+1, maxRank)))
}

// registers returns a group's registers, first making them from its hashes if need be.
func (s *distinctSketch) registers(group int) ([]byte, error) {
	if list := s.get(group); len(list) == registerWords {
		return bytesOf(list), nil
	}
	hashes := slices.Clone(s.get(group))
	list, err := s.resize(group, registerWords)
	if err != nil {
		return nil, err
	}
	clear(list)
	for _, hash := range hashes {
		raiseRegister(bytesOf(list), hash)
	}
	return bytesOf(list), nil
}

func (s *distinctSketch) Result(first int, out *vector.Vector) error {
	counts := out.Int64s()
	for i := range counts {
		list := s.get(first + i)
		if counts[i] = int64(len(list)); len(list) == registerWords {
			counts[i] = estimateDistinct(bytesOf(list))
		}
	}
	return nil
}

// estimateDistinct is the estimator of Ertl's "New cardinality estimation
// algorithms for HyperLogLog sketches", which needs no table of biases. Its
// correction for saturated registers is left out: they take 2^64 values to fill.
func estimateDistinct(registers []byte) int64 {
	var sum, empty float64
	for _, rank := range registers {
		if rank == 0 {
			empty++
		} else {
			sum += 1 / float64(uint64(1)<<rank)
		}
	}
	power := empty / registerCount
	correction := power
	for weight := 1.0; power > 1e-30 && power < 1; weight *= 2 {
		power *= power
		correction += power * weight
	}
	return int64(math.Round(registerCount * registerCount / (2 * math.Ln2) / (sum + registerCount*correction)))
}

func (s *distinctSketch) State(first int, out []*vector.Vector) error {
	for i := range out[0].Len() {
		out[0].SetBytes(i, bytesOf(s.get(first+i)))
	}
	return nil
}

func (s *distinctSketch) Merge(groups []int32, states []*vector.Vector) error {
	for i, g := range groups {
		if err := s.merge(int(g), states[0].Bytes(i)); err != nil {
			return err
		}
	}
	return nil
}

func (s *distinctSketch) merge(group int, state []byte) error {
	if len(state) == registerCount {
		registers, err := s.registers(group)
		for i := range registers {
			registers[i] = max(registers[i], state[i])
		}
		return err
	}
	for hash := range slices.Chunk(state, 8) {
		if err := s.add(group, binary.NativeEndian.Uint64(hash)); err != nil {
			return err
		}
	}
	return nil
}
