package conditional

import (
	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/zeebo/xxh3"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// The functions behind unique keys.
const (
	// KeyHash gives the values of a key a bigint, which is the same for equal
	// values on every node. Locks on keys are taken on it.
	KeyHash = "dfd_key_hash"
	// FirstClaim takes a number, or NULL, for each of a row's keys. It is true if no
	// earlier row for which it was true had any of them, so one thread must see the rows in order.
	FirstClaim = "FIRST CLAIM"
)

func keyFuncs() []*function.Func {
	return []*function.Func{
		{
			Name: KeyHash, Args: []types.Type{types.Any}, Variadic: true, Result: types.Int8,
			CalledOnNull: true, Infallible: true, Compile: compileKeyHash,
			Doc: "The number by which the values of a key are locked, which is the same for equal values.",
		},
		{
			Name: FirstClaim, Args: []types.Type{types.Int8}, Variadic: true, Result: types.Bool,
			CalledOnNull: true, Volatility: function.Volatile, Local: true, Compile: compileFirstClaim,
		},
	}
}

func compileKeyHash(c *function.Call) (function.Kernel, error) {
	if len(c.Args) == 1 && c.Args[0].IsInteger() {
		return hashInteger, nil
	}
	if len(c.Args) == 1 && c.Args[0].Layout() == types.LayoutBytes && !c.Args[0].NeedsKey() {
		return hashBytes, nil
	}
	var key []byte
	return func(args []*vector.Vector, out *vector.Vector) error {
		hashes := out.Int64s()
		for i := range hashes {
			key = key[:0]
			for _, arg := range args {
				if arg.IsNull(i) {
					key = append(key, 0)
				} else {
					key = types.AppendKey(append(key, 1), arg.Type, arg.Value(i))
				}
			}
			hashes[i] = int64(xxh3.Hash(key))
		}
		return nil
	}, nil
}

// hashInteger lets an integer stand for itself, since a run of them sorts and packs far better than their hashes.
func hashInteger(args []*vector.Vector, out *vector.Vector) error {
	hashes, arg := out.Int64s(), args[0]
	if arg.Type.Layout() == types.LayoutInt64 {
		copy(hashes, arg.Int64s())
	} else {
		for i, n := range arg.Int32s() {
			hashes[i] = int64(n)
		}
	}
	for i, null := range arg.Nulls {
		if null {
			hashes[i] = 0
		}
	}
	return nil
}

func hashBytes(args []*vector.Vector, out *vector.Vector) error {
	hashes, arg := out.Int64s(), args[0]
	for i := range hashes {
		if arg.IsNull(i) {
			hashes[i] = 0
		} else {
			hashes[i] = int64(xxh3.Hash(arg.Bytes(i)))
		}
	}
	return nil
}

func compileFirstClaim(c *function.Call) (function.Kernel, error) {
	claimed := make([]roaring64.Bitmap, len(c.Args))
	return func(args []*vector.Vector, out *vector.Vector) error {
		for i := range out.Bools() {
			free := true
			for key, arg := range args {
				free = free && (arg.IsNull(i) || !claimed[key].Contains(uint64(arg.Int64s()[i])))
			}
			for key, arg := range args {
				if free && !arg.IsNull(i) {
					claimed[key].Add(uint64(arg.Int64s()[i]))
				}
			}
			out.Bools()[i] = free
		}
		return nil
	}, nil
}
