package text

import (
	"math/bits"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func binaryFuncs() []*function.Func {
	bytea, integer, bigint := types.Bytea, types.Int4, types.Int8
	return []*function.Func{
		{Name: "get_byte", Args: params(bytea, integer), Result: integer, Row: getBits(8), Doc: "Returns one byte, counted from zero."},
		{Name: "set_byte", Args: params(bytea, integer, integer), Result: bytea, Row: setBits(8), Doc: "Changes one byte, counted from zero."},
		{Name: "get_bit", Args: params(bytea, bigint), Result: integer, Row: getBits(1),
			Doc: "Returns one bit, counted from the lowest of the first byte."},
		{Name: "set_bit", Args: params(bytea, bigint, integer), Result: bytea, Row: setBits(1),
			Doc: "Changes one bit, counted from the lowest of the first byte."},
		{Name: "bit_count", Args: params(bytea), Result: bigint, Row: bitCount, Infallible: true, Doc: "Counts the bits that are set."},
	}
}

// findBits locates the field of width bits that has the given index.
func findBits(s string, index, width int64) (at, shift int64, mask byte, err error) {
	if count := 8 * int64(len(s)) / width; index < 0 || index >= count {
		return 0, 0, 0, pgerror.New(pgerror.ArraySubscriptError, "index %d out of valid range, 0..%d", index, count-1)
	}
	return index * width / 8, index * width % 8, byte(1<<width - 1), nil
}

func getBits(width int64) function.RowFunc {
	return func(_ *function.Call, args []types.Value) (types.Value, error) {
		at, shift, mask, err := findBits(args[0].S, args[1].N, width)
		if err != nil {
			return types.Null, err
		}
		return types.IntValue(int(args[0].S[at] >> shift & mask)), nil
	}
}

func setBits(width int64) function.RowFunc {
	return func(_ *function.Call, args []types.Value) (types.Value, error) {
		at, shift, mask, err := findBits(args[0].S, args[1].N, width)
		if err != nil {
			return types.Null, err
		}
		if width == 1 && args[2].N&^1 != 0 {
			return types.Null, badParameter("new bit must be 0 or 1")
		}
		b := []byte(args[0].S)
		b[at] = b[at]&^(mask<<shift) | byte(args[2].N)<<shift
		return types.BytesValue(b), nil
	}
}

func bitCount(_ *function.Call, args []types.Value) (types.Value, error) {
	n := 0
	for _, c := range bytesOf(args[0].S) {
		n += bits.OnesCount8(c)
	}
	return types.IntValue(n), nil
}
