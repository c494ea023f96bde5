// Package bitstring holds the functions, operators and casts of bit and bit varying.
//
// A value is held as the characters 0 and 1, whose lowest bits are the value's own.
package bitstring

import (
	"strings"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/aggregate"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func params(all ...types.Type) []types.Type { return all }

// Funcs returns the family's functions.
func Funcs() []*function.Func {
	bit, integer := types.Bit, types.Int4
	funcs := []*function.Func{
		{Name: "||", Args: params(types.Varbit, types.Varbit), Result: types.Varbit, Row: concat, Infallible: true},
		{Name: "~", Args: params(bit), Result: bit, Row: invert, Infallible: true},
		{Name: "<<", Args: params(bit, integer), Result: bit, Row: shift(1), Infallible: true},
		{Name: ">>", Args: params(bit, integer), Result: bit, Row: shift(-1), Infallible: true},
		{Name: "length", Args: params(bit), Result: integer, Row: length(1), Infallible: true},
		{Name: "bit_length", Args: params(bit), Result: integer, Row: length(1), Infallible: true},
		{Name: "octet_length", Args: params(bit), Result: integer, Row: length(8), Infallible: true},
		{Name: "bit_count", Args: params(bit), Result: types.Int8, Row: count, Infallible: true},
		{Name: "position", Args: params(bit, bit), Result: integer, Row: position, Infallible: true},
		{Name: "substring", Args: params(bit, integer), Result: bit, Row: substring, Infallible: true},
		{Name: "substring", Args: params(bit, integer, integer), Result: bit, Row: substring},
		{Name: "overlay", Args: params(bit, bit, integer), Result: bit, Row: overlay},
		{Name: "overlay", Args: params(bit, bit, integer, integer), Result: bit, Row: overlay},
		{Name: "get_bit", Args: params(bit, integer), Result: integer, Row: getBit},
		{Name: "set_bit", Args: params(bit, integer, integer), Result: bit, Row: setBit},
	}
	for _, op := range []bitwise{
		{"&", "AND", func(a, b byte) byte { return a & b }},
		{"|", "OR", func(a, b byte) byte { return a | b }},
		{"#", "XOR", func(a, b byte) byte { return a ^ b | '0' }},
	} {
		funcs = append(funcs,
			&function.Func{Name: op.symbol, Args: params(bit, bit), Result: bit, Row: op.apply},
			&function.Func{Name: "bit_" + strings.ToLower(op.word), Args: params(bit), Result: bit,
				Aggregate: aggregate.Reduce(op.apply)})
	}
	return funcs
}

type bitwise struct {
	symbol, word string
	combine      func(a, b byte) byte
}

func (op bitwise) apply(_ *function.Call, args []types.Value) (types.Value, error) {
	if len(args[0].S) != len(args[1].S) {
		return types.Null, pgerror.New(pgerror.StringDataLengthMismatch,
			"cannot %s bit strings of different sizes", op.word)
	}
	bits := []byte(args[0].S)
	for i := range bits {
		bits[i] = op.combine(bits[i], args[1].S[i])
	}
	return types.BytesValue(bits), nil
}

func concat(_ *function.Call, args []types.Value) (types.Value, error) {
	return joined(args[0].S, args[1].S, "")
}

func joined(a, b, c string) (types.Value, error) {
	if err := types.CheckSize(len(a) + len(b) + len(c)); err != nil {
		return types.Null, err
	}
	return types.TextValue(a + b + c), nil
}

func invert(_ *function.Call, args []types.Value) (types.Value, error) {
	bits := []byte(args[0].S)
	for i := range bits {
		bits[i] ^= 1
	}
	return types.BytesValue(bits), nil
}

// shift moves the bits to the left by its second argument times direction, and keeps the length.
func shift(direction int64) function.RowFunc {
	return func(_ *function.Call, args []types.Value) (types.Value, error) {
		bits, left := args[0].S, args[1].N*direction
		n := int(min(max(left, -left), int64(len(bits))))
		if left < 0 {
			return types.TextValue(strings.Repeat("0", n) + bits[:len(bits)-n]), nil
		}
		return types.TextValue(bits[n:] + strings.Repeat("0", n)), nil
	}
}

// length counts in units of so many bits.
func length(unit int) function.RowFunc {
	return func(_ *function.Call, args []types.Value) (types.Value, error) {
		return types.IntValue((len(args[0].S) + unit - 1) / unit), nil
	}
}

func count(_ *function.Call, args []types.Value) (types.Value, error) {
	return types.IntValue(strings.Count(args[0].S, "1")), nil
}

func position(_ *function.Call, args []types.Value) (types.Value, error) {
	if args[0].S == "" {
		return types.IntValue(0), nil
	}
	return types.IntValue(strings.Index(args[0].S, args[1].S) + 1), nil
}

// between returns the bits from one position up to another, both counted from 1.
func between(bits string, from, to int64) string {
	clamp := func(position int64) int64 { return min(max(position-1, 0), int64(len(bits))) }
	return bits[clamp(from):clamp(max(from, to))]
}

func errNegativeLength() error {
	return pgerror.New(pgerror.SubstringError, "negative substring length not allowed")
}

func substring(_ *function.Call, args []types.Value) (types.Value, error) {
	end := int64(types.MaxValueSize + 1)
	if len(args) > 2 {
		if args[2].N < 0 {
			return types.Null, errNegativeLength()
		}
		end = args[1].N + args[2].N
	}
	return types.TextValue(between(args[0].S, args[1].N, end)), nil
}

func overlay(_ *function.Call, args []types.Value) (types.Value, error) {
	bits, start, replaced := args[0].S, args[2].N, int64(len(args[1].S))
	if len(args) > 3 {
		replaced = args[3].N
	}
	if start <= 0 {
		return types.Null, errNegativeLength()
	}
	return joined(between(bits, 1, start), args[1].S, between(bits, start+replaced, types.MaxValueSize+1))
}

func checkIndex(bits string, index int64) error {
	if index < 0 || index >= int64(len(bits)) {
		return pgerror.New(pgerror.ArraySubscriptError, "bit index %d out of valid range (0..%d)", index, len(bits)-1)
	}
	return nil
}

func getBit(_ *function.Call, args []types.Value) (types.Value, error) {
	if err := checkIndex(args[0].S, args[1].N); err != nil {
		return types.Null, err
	}
	return types.IntValue(int(args[0].S[args[1].N] & 1)), nil
}

func setBit(_ *function.Call, args []types.Value) (types.Value, error) {
	if err := checkIndex(args[0].S, args[1].N); err != nil {
		return types.Null, err
	}
	if args[2].N&^1 != 0 {
		return types.Null, pgerror.New(pgerror.InvalidParameterValue, "new bit must be 0 or 1")
	}
	bits := []byte(args[0].S)
	bits[args[1].N] = '0' | byte(args[2].N)
	return types.BytesValue(bits), nil
}
