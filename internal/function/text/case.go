package text

import (
	"encoding/binary"
	"unicode/utf8"

	"github.com/dfd-sql/dfd/internal/collation"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

func caseFuncs() []*function.Func {
	text := params(types.Text)
	return []*function.Func{
		{Name: "upper", Args: text, Result: types.Text, Compile: toUpper.compile, Infallible: true, UsesCtype: true,
			Doc: "Converts letters to upper case."},
		{Name: "lower", Args: text, Result: types.Text, Compile: toLower.compile, Infallible: true, UsesCtype: true,
			Doc: "Converts letters to lower case."},
		{Name: "initcap", Args: text, Result: types.Text, Row: initcap, Infallible: true, UsesCtype: true,
			Doc: "Converts the first letter of each word to upper case, and the rest to lower case."},
	}
}

const (
	caseBit = 'a' ^ 'A'
	letters = 26
)

// caseMapping is a change of case. Its value is the first ASCII letter that it changes.
type caseMapping byte

const (
	toUpper caseMapping = 'a'
	toLower caseMapping = 'A'
)

// word maps the ASCII letters among eight bytes.
func (m caseMapping) word(word uint64) uint64 {
	const ones = highBits >> 7
	low := word &^ highBits
	fromFirst, pastLast := low+ones*uint64(0x80-m), low+ones*uint64(0x80-m-letters)
	return word ^ (fromFirst&^pastLast&^word&highBits)>>2
}

func (m caseMapping) char(c rune, ctype collation.Ctype) rune {
	if m == toUpper {
		return ctype.ToUpper(c)
	}
	return ctype.ToLower(c)
}

// append appends s with its letters mapped. It takes s for ASCII, which is the
// usual case and by far the fastest, and starts again if it was not.
func (m caseMapping) append(dst, s []byte, ctype collation.Ctype) []byte {
	start, rest := len(dst), s
	var seen uint64
	for ; len(rest) >= 8; rest = rest[8:] {
		word := binary.LittleEndian.Uint64(rest)
		seen |= word
		dst = binary.LittleEndian.AppendUint64(dst, m.word(word))
	}
	for _, c := range rest {
		seen |= uint64(c)
		dst = append(dst, c^caseBit*byte(vector.Bit(c-byte(m) < letters)))
	}
	if seen&highBits == 0 || ctype == collation.ASCII {
		return dst
	}
	dst = dst[:start]
	for _, c := range string(s) {
		dst = utf8.AppendRune(dst, m.char(c, ctype))
	}
	return dst
}

func (m caseMapping) compile(c *function.Call) (function.Kernel, error) {
	var mapped []byte
	return func(args []*vector.Vector, out *vector.Vector) error {
		views, results := args[0].Views(), out.Views()
		for i := range results {
			w := &views[i]
			if w.Len() <= vector.MaxInline && (w.Head|w.Tail)&highBits == 0 {
				// The length is too small to be a letter, so the whole view can go through.
				results[i] = vector.View{Head: m.word(w.Head), Tail: m.word(w.Tail)}
				continue
			}
			// A letter can take more bytes in its other case.
			mapped = m.append(mapped[:0], w.Bytes(args[0].Buffers), c.Ctype)
			if err := types.CheckSize(len(mapped)); err != nil {
				return err
			}
			out.SetBytes(i, mapped)
		}
		return nil
	}, nil
}

func isLetter(c byte) bool { return (c|caseBit)-'a' < letters }
func isDigit(c byte) bool  { return c-'0' < 10 }

func initcap(call *function.Call, args []types.Value) (types.Value, error) {
	result := call.Buffer()
	next := toUpper
	for _, c := range args[0].S {
		inWord := false
		if c < utf8.RuneSelf {
			inWord = isLetter(byte(c)) || isDigit(byte(c))
			result = append(result, byte(next.word(uint64(c))))
		} else {
			inWord = call.Ctype.IsAlnum(c)
			result = utf8.AppendRune(result, next.char(c, call.Ctype))
		}
		next = toUpper
		if inWord {
			next = toLower
		}
	}
	return call.Built(result)
}
