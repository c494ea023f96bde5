package types

import (
	"encoding/hex"
	"net/netip"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/pgerror"
)

// An inet or a cidr is held as the size of its address, its network, the length of its
// mask and its address. PostgreSQL orders by just those, so the bytes are their own key.

// NetworkValue returns an inet or a cidr. The prefix keeps the bits of the host.
func NetworkValue(p netip.Prefix) Value {
	size := p.Addr().BitLen() / 8
	network, address := p.Masked().Addr().As16(), p.Addr().As16()
	b := append(make([]byte, 0, 2+2*size), byte(size))
	b = append(b, network[16-size:]...)
	b = append(b, byte(p.Bits()))
	return BytesValue(append(b, address[16-size:]...))
}

// Network returns an inet or a cidr.
func (v Value) Network() netip.Prefix {
	size := int(v.S[0])
	address, _ := netip.AddrFromSlice([]byte(v.S[size+2:]))
	return netip.PrefixFrom(address, int(v.S[size+1]))
}

// AppendAddress appends an address without a mask.
func AppendAddress(dst []byte, a netip.Addr) []byte {
	// PostgreSQL also shows the obsolete IPv4-compatible addresses with dots.
	if b := a.As16(); a.Is6() && [12]byte(b[:12]) == [12]byte{} && b[12]|b[13] != 0 {
		return netip.AddrFrom4([4]byte(b[12:])).AppendTo(append(dst, "::"...))
	}
	return a.AppendTo(dst)
}

type networkCodec struct{}

func (networkCodec) parse(t Type, text string, _ *Settings) (Value, error) {
	p, ok := parsePrefix(text, t.Is(KindCIDR))
	if !ok {
		return Null, invalidText(t.Base(), text)
	}
	if t.Is(KindCIDR) && p != p.Masked() {
		return Null, pgerror.New(pgerror.InvalidTextRepresentation, "invalid cidr value: \"%s\"", text).
			WithDetail("Value has bits set to right of mask.")
	}
	return NetworkValue(p), nil
}

func parsePrefix(text string, isNetwork bool) (p netip.Prefix, ok bool) {
	address, mask, masked := strings.Cut(text, "/")
	bits, err := strconv.ParseUint(mask, 10, 8)
	if masked && err != nil {
		return p, false
	}
	if strings.Contains(address, ":") {
		a, err := netip.ParseAddr(address)
		if !masked {
			bits = 128
		}
		p = netip.PrefixFrom(a, int(bits))
		return p, err == nil && a.Zone() == "" && p.IsValid()
	}
	octets, count := parseOctets(address, isNetwork)
	switch {
	case count == 0, !isNetwork && !masked && count < 4, !isNetwork && int(bits)/8 > count:
		return p, false
	case !masked && isNetwork:
		bits = classfulBits(octets[0], count)
	case !masked:
		bits = 32
	}
	p = netip.PrefixFrom(netip.AddrFrom4(octets), int(bits))
	return p, p.IsValid()
}

// parseOctets reads the start of an IPv4 address. It counts no octets if the text is wrong.
func parseOctets(text string, allowHex bool) (octets [4]byte, count int) {
	if allowHex && len(text) > 2 && len(text) <= 10 && strings.EqualFold(text[:2], "0x") {
		count, err := hex.Decode(octets[:], []byte(text[2:]+"0"[:len(text)%2]))
		if err != nil {
			return octets, 0
		}
		return octets, count
	}
	for part := range strings.SplitSeq(text, ".") {
		n, err := strconv.ParseUint(part, 10, 8)
		if err != nil || count == len(octets) {
			return octets, 0
		}
		octets[count] = byte(n)
		count++
	}
	return octets, count
}

// classfulBits returns the mask of a network that gives none: that of its class, widened to the octets written.
func classfulBits(first byte, octets int) uint64 {
	bits := 8
	switch {
	case first >= 240:
		bits = 32
	case first == 224 && octets == 1:
		return 4
	case first >= 224:
	case first >= 192:
		bits = 24
	case first >= 128:
		bits = 16
	}
	return uint64(max(bits, 8*octets))
}

func (networkCodec) appendText(dst []byte, t Type, v Value, _ *Settings) []byte {
	p := v.Network()
	dst = AppendAddress(dst, p.Addr())
	if t.Is(KindInet) && p.IsSingleIP() {
		return dst
	}
	return strconv.AppendInt(append(dst, '/'), int64(p.Bits()), 10)
}

// wireFamily returns the protocol's number for the family of an address.
func wireFamily(a netip.Addr) byte {
	if a.Is4() {
		return 2
	}
	return 3
}

func (networkCodec) appendBinary(dst []byte, t Type, v Value) []byte {
	p := v.Network()
	isNetwork := byte(BoolValue(t.Is(KindCIDR)).N)
	dst = append(dst, wireFamily(p.Addr()), byte(p.Bits()), isNetwork, v.S[0])
	return append(dst, p.Addr().AsSlice()...)
}

func (networkCodec) parseBinary(t Type, data []byte) (Value, error) {
	const headerSize = 4
	if len(data) < headerSize || int(data[3]) != len(data)-headerSize {
		return Null, invalidBinary(t)
	}
	address, _ := netip.AddrFromSlice(data[headerSize:])
	p := netip.PrefixFrom(address, int(data[1]))
	if !p.IsValid() || data[0] != wireFamily(address) || t.Is(KindCIDR) && p != p.Masked() {
		return Null, invalidBinary(t)
	}
	return NetworkValue(p), nil
}
