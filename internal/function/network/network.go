// Package network holds the functions, operators and casts of inet and cidr.
package network

import (
	"fmt"
	"math/bits"
	"net/netip"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func params(all ...types.Type) []types.Type { return all }

// Funcs returns the family's functions.
func Funcs() []*function.Func {
	inet, cidr, text := types.Inet, types.CIDR, types.Text
	return append(arithmeticFuncs(),
		unary("host", inet, text, host, "The address as text, without its mask."),
		unary("abbrev", inet, text, abbreviateInet, "An address or a network in its shortest text form."),
		unary("abbrev", cidr, text, abbreviateCIDR, ""),
		unary("family", inet, types.Int4, family, "4 for an IPv4 address, and 6 for an IPv6 one."),
		unary("masklen", inet, types.Int4, maskLength, "The length of the mask in bits."),
		unary("network", inet, cidr, network, "The network part of an address."),
		unary("broadcast", inet, inet, broadcast, "The last address of the network."),
		unary("netmask", inet, inet, netmask, "The mask of the network, as an address."),
		unary("hostmask", inet, inet, hostmask, "The mask of the host part, as an address."),
		&function.Func{Name: "set_masklen", Args: params(inet, types.Int4), Result: inet, Row: setMaskLength,
			Doc: "Changes the length of the mask."},
		&function.Func{Name: "set_masklen", Args: params(cidr, types.Int4), Result: cidr, Row: setMaskLength},
		&function.Func{Name: "inet_merge", Args: params(inet, inet), Result: cidr, Row: merge,
			Doc: "The smallest network that holds both."},
		test("inet_same_family", "Whether two addresses are both IPv4, or both IPv6.", sameFamily),
		test("<<", "", func(a, b netip.Prefix) bool { return a.Bits() > b.Bits() && overlap(a, b) }),
		test("<<=", "Whether a network is within another, or the same.",
			func(a, b netip.Prefix) bool { return a.Bits() >= b.Bits() && overlap(a, b) }),
		test(">>", "", func(a, b netip.Prefix) bool { return a.Bits() < b.Bits() && overlap(a, b) }),
		test(">>=", "Whether a network holds another, or is the same.",
			func(a, b netip.Prefix) bool { return a.Bits() <= b.Bits() && overlap(a, b) }),
		test("&&", "", overlap),
	)
}

// Casts returns the casts from inet and cidr.
func Casts() []function.Cast {
	casts := []function.Cast{
		{Context: function.Implicit, Func: unary(function.CastName, types.CIDR, types.Inet, types.NetworkValue, "")},
		{Context: function.Assignment, Func: unary(function.CastName, types.Inet, types.CIDR, network, "")},
	}
	for _, to := range params(types.Text, types.Varchar, types.Bpchar) {
		f := &function.Func{Name: function.CastName, Args: params(types.Inet), Result: to, Row: withMask}
		casts = append(casts, function.Cast{Context: function.Assignment, Func: f})
	}
	return casts
}

func unary(name string, arg, result types.Type, f func(netip.Prefix) types.Value, doc string) *function.Func {
	return &function.Func{
		Name: name, Args: params(arg), Result: result, Infallible: true, Doc: doc,
		Row: func(_ *function.Call, args []types.Value) (types.Value, error) { return f(args[0].Network()), nil },
	}
}

func test(name, doc string, holds func(a, b netip.Prefix) bool) *function.Func {
	return &function.Func{
		Name: name, Args: params(types.Inet, types.Inet), Result: types.Bool, Infallible: true, Doc: doc,
		Row: func(_ *function.Call, args []types.Value) (types.Value, error) {
			return types.BoolValue(holds(args[0].Network(), args[1].Network())), nil
		},
	}
}

// withMask is the cast to a string, which shows even the mask of a single address.
func withMask(c *function.Call, args []types.Value) (types.Value, error) {
	s, err := types.FitString(c.Result, types.Format(types.CIDR, args[0], nil), c.Explicit)
	return types.TextValue(s), err
}

func host(p netip.Prefix) types.Value { return types.BytesValue(types.AppendAddress(nil, p.Addr())) }

func maskLength(p netip.Prefix) types.Value { return types.IntValue(p.Bits()) }

func network(p netip.Prefix) types.Value { return types.NetworkValue(p.Masked()) }

func family(p netip.Prefix) types.Value {
	if p.Addr().Is4() {
		return types.IntValue(4)
	}
	return types.IntValue(6)
}

func single(a netip.Addr) types.Value { return types.NetworkValue(netip.PrefixFrom(a, a.BitLen())) }

func maskOf(p netip.Prefix) netip.Addr {
	ones := combine(p.Addr(), p.Addr(), func(byte, byte) byte { return 0xFF })
	return netip.PrefixFrom(ones, p.Bits()).Masked().Addr()
}

func netmask(p netip.Prefix) types.Value { return single(maskOf(p)) }

func hostmask(p netip.Prefix) types.Value { return single(inverted(maskOf(p))) }

func broadcast(p netip.Prefix) types.Value {
	last := combine(p.Addr(), maskOf(p), func(address, mask byte) byte { return address | ^mask })
	return types.NetworkValue(netip.PrefixFrom(last, p.Bits()))
}

func setMaskLength(c *function.Call, args []types.Value) (types.Value, error) {
	address, length := args[0].Network().Addr(), int(args[1].N)
	if length == -1 {
		length = address.BitLen()
	}
	p := netip.PrefixFrom(address, length)
	if !p.IsValid() {
		return types.Null, pgerror.New(pgerror.InvalidParameterValue, "invalid mask length: %d", length)
	}
	if c.Result.Is(types.KindCIDR) {
		p = p.Masked()
	}
	return types.NetworkValue(p), nil
}

func sameFamily(a, b netip.Prefix) bool { return a.Addr().Is4() == b.Addr().Is4() }

// commonBits counts the leading bits that two networks of one family share.
func commonBits(a, b netip.Prefix) int {
	x, y := a.Addr().As16(), b.Addr().As16()
	common := a.Addr().BitLen() - 128
	for i := range x {
		common += bits.LeadingZeros8(x[i] ^ y[i])
		if x[i] != y[i] {
			break
		}
	}
	return min(common, a.Bits(), b.Bits())
}

func overlap(a, b netip.Prefix) bool {
	return sameFamily(a, b) && commonBits(a, b) == min(a.Bits(), b.Bits())
}

func merge(_ *function.Call, args []types.Value) (types.Value, error) {
	a, b := args[0].Network(), args[1].Network()
	if !sameFamily(a, b) {
		return types.Null, pgerror.New(pgerror.InvalidParameterValue, "cannot merge addresses from different families")
	}
	return network(netip.PrefixFrom(a.Addr(), commonBits(a, b))), nil
}

func abbreviateInet(p netip.Prefix) types.Value {
	return types.TextValue(types.Format(types.Inet, types.NetworkValue(p), nil))
}

// abbreviateCIDR leaves out the parts of the address that the mask does not reach.
func abbreviateCIDR(p netip.Prefix) types.Value {
	address := p.Addr().String()
	if p.Addr().Is4() {
		address = strings.Join(strings.Split(address, ".")[:max((p.Bits()+7)/8, 1)], ".")
	} else if p.Bits() > 0 {
		address = abbreviateWords(p)
	}
	return types.TextValue(address + "/" + strconv.Itoa(p.Bits()))
}

// abbreviateWords shortens the longest run of zeros, even if that is one word.
func abbreviateWords(p netip.Prefix) string {
	b := p.Addr().As16()
	words := make([]string, max((p.Bits()+15)/16, 2))
	start, longest, run := 0, 0, 0
	for i := range words {
		words[i] = fmt.Sprintf("%x", int(b[2*i])<<8|int(b[2*i+1]))
		run++
		if words[i] != "0" {
			run = 0
		} else if run > longest {
			start, longest = i+1-run, run
		}
	}
	switch {
	case longest == 0:
		return strings.Join(words, ":")
	case start == 0 && len(words) > 6 && (longest == 6 || p.Addr().Is4In6()):
		dotted := string(types.AppendAddress(nil, p.Addr()))
		return strings.Join(strings.Split(dotted, ".")[:max((p.Bits()-89)/8, 2)], ".")
	}
	return strings.Join(words[:start], ":") + "::" + strings.Join(words[start+longest:], ":")
}
