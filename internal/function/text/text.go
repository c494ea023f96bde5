// Package text holds the functions and operators of character strings, binary
// strings and UUIDs, and the casts among the string types.
//
// Text is UTF-8: positions count characters, and the collation says which of
// them have a case. A function that also takes bytea shares its code,
// with a [unit] that says whether to count characters or bytes.
//
// Functions that run on every row of large tables are kernels over string
// views. Those that return a part of their argument copy nothing: the result's
// views point into the argument's buffers.
package text

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"
	"unsafe"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

// Funcs returns the functions of strings.
func Funcs() []*function.Func {
	return slices.Concat(likeFuncs(), substringFuncs(), measureFuncs(), concatFuncs(), caseFuncs(), languageFuncs(), quoteFuncs(),
		editFuncs(), trimFuncs(), formatFuncs(), unicodeFuncs(), encodeFuncs(), charsetFuncs(), binaryFuncs(), uuidFuncs(), inputFuncs())
}

func params(args ...types.Type) []types.Type { return args }

// stateless adapts a kernel that needs nothing from its call.
func stateless(k function.Kernel) func(*function.Call) (function.Kernel, error) {
	return func(*function.Call) (function.Kernel, error) { return k, nil }
}

// bytesOf returns s as bytes, which must not be changed.
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// unit is what positions and lengths count.
type unit bool

const (
	inCharacters unit = false
	inBytes      unit = true
)

func unitOf(t types.Type) unit { return unit(t.Is(types.KindBytea)) }

// highBits has the top bit of each of eight bytes, which is clear in ASCII.
const highBits = 0x8080808080808080

// count returns the length of s.
func (u unit) count(s []byte) int {
	n := len(s)
	if u == inBytes {
		return n
	}
	// Take away the bytes that continue a character, which start with bits 10.
	for ; len(s) >= 8; s = s[8:] {
		word := binary.LittleEndian.Uint64(s)
		n -= bits.OnesCount64(word &^ (word << 1) & highBits)
	}
	for _, c := range s {
		n -= int(c &^ (c << 1) >> 7)
	}
	return n
}

// offset returns the bytes that the first n units of s take, or len(s) if it
// has fewer. n must not be negative.
func (u unit) offset(s []byte, n int) int {
	if n >= len(s) || u == inBytes {
		return min(n, len(s))
	}
	i := 0
	for ; n >= 8 && binary.LittleEndian.Uint64(s[i:])&highBits == 0; n -= 8 {
		i += 8
	}
	for ; i < len(s); i++ {
		if utf8.RuneStart(s[i]) {
			if n == 0 {
				break
			}
			n--
		}
	}
	return i
}

// offsetFromEnd returns where the last n units of s start, or -1 if it has fewer.
func (u unit) offsetFromEnd(s []byte, n int) int {
	if u == inBytes {
		return max(len(s)-n, -1)
	}
	i := len(s)
	for n > 0 {
		if i--; i < 0 {
			return -1
		}
		if utf8.RuneStart(s[i]) {
			n--
		}
	}
	return i
}
