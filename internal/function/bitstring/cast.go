package bitstring

import (
	"encoding/binary"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// Casts returns the casts to and from bit strings.
func Casts() []function.Cast {
	var casts []function.Cast
	add := func(context function.CastContext, from, to types.Type, f function.Func) {
		f.Name, f.Args, f.Result = function.CastName, params(from), to
		casts = append(casts, function.Cast{Context: context, Func: &f})
	}
	for _, to := range params(types.Bit, types.Varbit) {
		for _, from := range params(types.Bit, types.Varbit) {
			add(function.Implicit, from, to, function.Func{Compile: compileToBits})
		}
		for _, from := range params(types.Text, types.Varchar) {
			add(function.Explicit, from, to, function.Func{Compile: compileToBits})
		}
	}
	for _, integer := range params(types.Int4, types.Int8) {
		add(function.Explicit, integer, types.Bit, function.Func{Row: fromInteger, Infallible: true})
		add(function.Explicit, types.Bit, integer, function.Func{Compile: compileToInteger})
	}
	return casts
}

// compileToBits reads text or another bit string. An explicit cast cuts it to length, and pads a bit(n).
func compileToBits(c *function.Call) (function.Kernel, error) {
	limit, least := types.MaxValueSize, 0
	fits := c.Explicit && c.Result.Typmod() >= 0
	if fits {
		limit = int(c.Result.Typmod())
	}
	if fits && c.Result.Is(types.KindBit) {
		least = limit
	}
	var bits []byte
	return func(args []*vector.Vector, out *vector.Vector) (err error) {
		for i := range out.Len() {
			if out.IsNull(i) {
				continue
			}
			var length int
			bits, length, err = types.AppendBits(bits[:0], types.BytesValue(args[0].Bytes(i)).S, limit)
			if err == nil && !fits {
				err = types.CheckBitLength(c.Result, length)
			}
			if err == nil {
				err = c.Yields(max(len(bits), least))
			}
			if err != nil {
				return err
			}
			for len(bits) < least {
				bits = append(bits, '0')
			}
			out.SetBytes(i, bits)
		}
		return nil
	}, nil
}

// fromInteger takes the lowest bits, and repeats the sign where there are too few.
func fromInteger(c *function.Call, args []types.Value) (types.Value, error) {
	bits := make([]byte, max(c.Result.Typmod(), 1))
	for i := range bits {
		bits[i] = '0' | byte(args[0].N>>(len(bits)-1-i))&1
	}
	return types.BytesValue(bits), nil
}

func compileToInteger(c *function.Call) (function.Kernel, error) {
	width := 8 * int(c.Result.Length())
	return func(args []*vector.Vector, out *vector.Vector) error {
		for i := range out.Len() {
			if out.IsNull(i) {
				continue
			}
			switch bits := args[0].Bytes(i); {
			case len(bits) > width:
				return pgerror.New(pgerror.NumericValueOutOfRange, "%s out of range", c.Result)
			case width == 32:
				out.Int32s()[i] = int32(pack(bits))
			default:
				out.Int64s()[i] = int64(pack(bits))
			}
		}
		return nil
	}, nil
}

// pack returns the number that up to 64 bits spell. One multiplication gathers eight of them in its top byte.
func pack(bits []byte) (n uint64) {
	const lowBits, gather = 0x0101010101010101, 0x8040201008040201
	for ; len(bits) >= 8; bits = bits[8:] {
		n = n<<8 | (binary.LittleEndian.Uint64(bits)&lowBits)*gather>>56
	}
	for _, bit := range bits {
		n = n<<1 | uint64(bit&1)
	}
	return n
}
