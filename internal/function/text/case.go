package text

import (
	"encoding/binary"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

func caseFuncs() []*function.Func {
	text := params(types.Text)
	return []*function.Func{
		{Name: "upper", Args: text, Result: types.Text, Compile: recase('a'), Infallible: true,
			Doc: "Converts ASCII letters to upper case."},
		{Name: "lower", Args: text, Result: types.Text, Compile: recase('A'), Infallible: true,
			Doc: "Converts ASCII letters to lower case."},
		{Name: "initcap", Args: text, Result: types.Text, Row: initcap, Infallible: true,
			Doc: "Converts the first letter of each word to upper case, and the rest to lower case."},
	}
}

const (
	caseBit = 'a' ^ 'A'
	letters = 26
)

// recaseWord switches the case of those among eight bytes that lie in the
// alphabet that starts at first.
func recaseWord(word uint64, first byte) uint64 {
	const ones = highBits >> 7
	low := word &^ highBits
	fromFirst, pastLast := low+ones*uint64(0x80-first), low+ones*uint64(0x80-first-letters)
	return word ^ (fromFirst&^pastLast&^word&highBits)>>2
}

// appendRecased appends s, with the case of the alphabet from first switched.
func appendRecased(dst, s []byte, first byte) []byte {
	for ; len(s) >= 8; s = s[8:] {
		dst = binary.LittleEndian.AppendUint64(dst, recaseWord(binary.LittleEndian.Uint64(s), first))
	}
	for _, c := range s {
		dst = append(dst, c^caseBit*byte(vector.Bit(c-first < letters)))
	}
	return dst
}

func recase(first byte) func(*function.Call) (function.Kernel, error) {
	return func(*function.Call) (function.Kernel, error) {
		var long []byte
		return func(args []*vector.Vector, out *vector.Vector) error {
			views, results := args[0].Views(), out.Views()
			for i := range results {
				w := &views[i]
				if w.Len() <= vector.MaxInline {
					// The length is too small to be a letter, so the whole view can go through.
					results[i] = vector.View{Head: recaseWord(w.Head, first), Tail: recaseWord(w.Tail, first)}
					continue
				}
				long = appendRecased(long[:0], w.Bytes(args[0].Buffers), first)
				out.SetBytes(i, long)
			}
			return nil
		}, nil
	}
}

func isLetter(c byte) bool { return (c|caseBit)-'a' < letters }
func isDigit(c byte) bool  { return c-'0' < 10 }

func initcap(_ *function.Call, args []types.Value) (types.Value, error) {
	b := appendRecased(nil, bytesOf(args[0].S), 'A')
	inWord := false
	for i, c := range b {
		if isLetter(c) && !inWord {
			b[i] ^= caseBit
		}
		inWord = isLetter(c) || isDigit(c)
	}
	return types.BytesValue(b), nil
}
