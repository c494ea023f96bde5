package network

import (
	"math/big"
	"net/netip"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func arithmeticFuncs() []*function.Func {
	inet, bigint := types.Inet, types.Int8
	return []*function.Func{
		unary("~", inet, inet, func(p netip.Prefix) types.Value {
			return types.NetworkValue(netip.PrefixFrom(inverted(p.Addr()), p.Bits()))
		}, ""),
		{Name: "&", Args: params(inet, inet), Result: inet, Row: bitwise("AND", func(a, b byte) byte { return a & b })},
		{Name: "|", Args: params(inet, inet), Result: inet, Row: bitwise("OR", func(a, b byte) byte { return a | b })},
		{Name: "+", Args: params(inet, bigint), Result: inet, Row: offset(0, (*big.Int).Add)},
		{Name: "+", Args: params(bigint, inet), Result: inet, Row: offset(1, (*big.Int).Add)},
		{Name: "-", Args: params(inet, bigint), Result: inet, Row: offset(0, (*big.Int).Sub)},
		{Name: "-", Args: params(inet, inet), Result: bigint, Row: distance},
	}
}

// combine applies f to each pair of bytes of two addresses of one family.
func combine(a, b netip.Addr, f func(a, b byte) byte) netip.Addr {
	x, y := a.As16(), b.As16()
	for i := range x {
		x[i] = f(x[i], y[i])
	}
	combined, _ := netip.AddrFromSlice(x[16-a.BitLen()/8:])
	return combined
}

func inverted(a netip.Addr) netip.Addr { return combine(a, a, func(a, _ byte) byte { return ^a }) }

func errSizes(verb string) error {
	return pgerror.New(pgerror.InvalidParameterValue, "cannot %s inet values of different sizes", verb)
}

func errOutOfRange() error {
	return pgerror.New(pgerror.NumericValueOutOfRange, "result is out of range")
}

func bitwise(verb string, f func(a, b byte) byte) function.RowFunc {
	return func(_ *function.Call, args []types.Value) (types.Value, error) {
		a, b := args[0].Network(), args[1].Network()
		if !sameFamily(a, b) {
			return types.Null, errSizes(verb)
		}
		return types.NetworkValue(netip.PrefixFrom(combine(a.Addr(), b.Addr(), f), max(a.Bits(), b.Bits()))), nil
	}
}

func numberOf(p netip.Prefix) *big.Int { return new(big.Int).SetBytes(p.Addr().AsSlice()) }

// offset moves the address at a position among the arguments by the other argument.
func offset(position int, move func(z, x, y *big.Int) *big.Int) function.RowFunc {
	return func(_ *function.Call, args []types.Value) (types.Value, error) {
		p := args[position].Network()
		n := numberOf(p)
		move(n, n, big.NewInt(args[1-position].N))
		if n.Sign() < 0 || n.BitLen() > p.Addr().BitLen() {
			return types.Null, errOutOfRange()
		}
		moved, _ := netip.AddrFromSlice(n.FillBytes(make([]byte, p.Addr().BitLen()/8)))
		return types.NetworkValue(netip.PrefixFrom(moved, p.Bits())), nil
	}
}

func distance(_ *function.Call, args []types.Value) (types.Value, error) {
	a, b := args[0].Network(), args[1].Network()
	if !sameFamily(a, b) {
		return types.Null, errSizes("subtract")
	}
	n := numberOf(a)
	if !n.Sub(n, numberOf(b)).IsInt64() {
		return types.Null, errOutOfRange()
	}
	return types.IntValue(n.Int64()), nil
}
