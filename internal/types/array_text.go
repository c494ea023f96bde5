package types

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/pgerror"
)

// itemSpace is the white space that may surround the items of a literal.
const itemSpace = " \t\n\r\v\f"

func (arrayCodec) appendText(dst []byte, t Type, v Value, s *Settings) []byte {
	dims := v.Dims()
	if len(dims) == 0 {
		return append(dst, "{}"...)
	}
	if slices.ContainsFunc(dims, func(d Dim) bool { return d.Lower != 1 }) {
		for _, d := range dims {
			dst = fmt.Appendf(dst, "[%d:%d]", d.Lower, d.Upper())
		}
		dst = append(dst, '=')
	}
	return appendSubarray(dst, t.Element(), v.Elements(), dims, 0, s)
}

// appendSubarray appends the index'th of the subarrays that have the given dimensions.
func appendSubarray(dst []byte, t Type, elements Items, dims []Dim, index int, s *Settings) []byte {
	dst = append(dst, '{')
	for i := range dims[0].Length {
		if i > 0 {
			dst = append(dst, ',')
		}
		if at := index*dims[0].Length + i; len(dims) > 1 {
			dst = appendSubarray(dst, t, elements, dims[1:], at, s)
		} else {
			dst = appendElement(dst, t, elements.At(at), s)
		}
	}
	return append(dst, '}')
}

func appendElement(dst []byte, t Type, v Value, s *Settings) []byte {
	if v.Null {
		return append(dst, "NULL"...)
	}
	start := len(dst)
	dst = AppendText(dst, t, v, s)
	text := dst[start:]
	if len(text) > 0 && !bytes.ContainsAny(text, `{},"\`+itemSpace) && !bytes.EqualFold(text, []byte("NULL")) {
		return dst
	}
	return appendQuotedItem(dst[:start], string(text), '\\')
}

// appendQuotedItem quotes text, with a backslash doubled and a quote preceded
// by quoteEscape.
func appendQuotedItem(dst []byte, text string, quoteEscape byte) []byte {
	dst = append(dst, '"')
	for i := range len(text) {
		switch text[i] {
		case '"':
			dst = append(dst, quoteEscape)
		case '\\':
			dst = append(dst, '\\')
		}
		dst = append(dst, text[i])
	}
	return append(dst, '"')
}

// arrayParser reads a literal such as [0:1]={a,"b c"}.
type arrayParser struct {
	text, rest string
	element    Type
	settings   *Settings
	lengths    [MaxDims]int // of each dimension, plus one; zero until it is known
	numDims    int          // the depth at which elements lie; zero until it is known
	elements   []Value
}

func (arrayCodec) parse(t Type, text string, s *Settings) (Value, error) {
	p := arrayParser{text: text, rest: text, element: t.Element(), settings: s}
	declared, err := p.bounds()
	if err != nil {
		return Null, err
	}
	if declared != nil && !p.accept('=') {
		return Null, p.malformed(`Missing "=" after array dimensions.`)
	}
	if !p.accept('{') {
		return Null, p.malformed(`Array value must start with "{" or dimension information.`)
	}
	if err := p.subarray(0); err != nil {
		return Null, err
	}
	if strings.TrimLeft(p.rest, itemSpace) != "" {
		return Null, p.malformed("Junk after closing right brace.")
	}
	dims := make([]Dim, p.numDims)
	for i := range dims {
		dims[i] = Dim{1, p.lengths[i] - 1}
	}
	if declared == nil {
		return ShapedArrayValue(dims, p.elements)
	}
	if !slices.EqualFunc(declared, dims, func(a, b Dim) bool { return a.Length == b.Length }) {
		return Null, p.malformed("Specified array dimensions do not match array contents.")
	}
	return ShapedArrayValue(declared, p.elements)
}

func (p *arrayParser) malformed(detail string) error {
	return pgerror.New(pgerror.InvalidTextRepresentation,
		"malformed array literal: \"%s\"", p.text).WithDetail("%s", detail)
}

// accept skips white space, and then c if it comes next.
func (p *arrayParser) accept(c byte) bool {
	p.rest = strings.TrimLeft(p.rest, itemSpace)
	if p.rest == "" || p.rest[0] != c {
		return false
	}
	p.rest = p.rest[1:]
	return true
}

func (p *arrayParser) bounds() (dims []Dim, err error) {
	for p.accept('[') {
		if len(dims) == MaxDims {
			return nil, tooManyDims(MaxDims + 1)
		}
		inside, rest, closed := strings.Cut(p.rest, "]")
		p.rest = rest
		if !closed {
			return nil, p.malformed(`Missing "]" after array dimensions.`)
		}
		bounds := [2]string{"1", inside}
		if lower, upper, ok := strings.Cut(inside, ":"); ok {
			bounds = [2]string{lower, upper}
		}
		var n [2]int64
		for i, bound := range bounds {
			n[i], err = strconv.ParseInt(bound, 10, 32)
			if err != nil && n[i] == 0 {
				return nil, p.malformed("Missing array dimension value.")
			} else if err != nil {
				return nil, pgerror.New(pgerror.ProgramLimitExceeded, "array bound is out of integer range")
			}
		}
		switch {
		case n[1] < n[0]:
			return nil, pgerror.New(pgerror.ArraySubscriptError, "upper bound cannot be less than lower bound")
		case n[1] == math.MaxInt32 || n[1]-n[0] >= math.MaxInt32:
			return nil, pgerror.New(pgerror.ProgramLimitExceeded, "array upper bound is too large: %d", n[1])
		}
		dims = append(dims, Dim{int(n[0]), int(n[1] - n[0] + 1)})
	}
	return dims, nil
}

const raggedArray = "Multidimensional arrays must have sub-arrays with matching dimensions."

// subarray reads what follows an opening brace, up to its closing one.
func (p *arrayParser) subarray(depth int) error {
	if depth == MaxDims {
		return tooManyDims(MaxDims + 1)
	}
	length := 0
	for ; !p.accept('}'); length++ {
		if length > 0 && !p.accept(',') {
			return p.malformed(`Expected "," or "}" after an array element.`)
		}
		var err error
		switch {
		case p.accept('{'):
			err = p.subarray(depth + 1)
		case p.numDims != 0 && p.numDims != depth+1:
			err = p.malformed(raggedArray)
		default:
			p.numDims, err = depth+1, p.readElement()
		}
		if err != nil {
			return err
		}
	}
	if length == 0 && p.numDims == 0 {
		p.numDims = depth + 1
	}
	if depth >= p.numDims || p.lengths[depth] != 0 && p.lengths[depth] != length+1 {
		return p.malformed(raggedArray)
	}
	p.lengths[depth] = length + 1
	return nil
}

func (p *arrayParser) readElement() error {
	quoted := p.accept('"')
	var text []byte
	escaped, kept := false, 0 // kept leaves out trailing white space
	for {
		if p.rest == "" || p.rest == `\` {
			return p.malformed("Unexpected end of input.")
		}
		c := p.rest[0]
		if !quoted && (c == ',' || c == '}') && kept > 0 {
			break
		}
		if !quoted && strings.IndexByte(`{},"`, c) >= 0 {
			return p.malformed(fmt.Sprintf("Unexpected \"%c\" character.", c))
		}
		p.rest = p.rest[1:]
		if c == '"' {
			break
		}
		if c == '\\' {
			text, p.rest, escaped = append(text, p.rest[0]), p.rest[1:], true
		} else {
			text = append(text, c)
		}
		if quoted || strings.IndexByte(itemSpace, c) < 0 {
			kept = len(text)
		}
	}
	if !quoted && !escaped && bytes.EqualFold(text[:kept], []byte("NULL")) {
		p.elements = append(p.elements, Null)
		return nil
	}
	v, err := Parse(p.element, BytesValue(text[:kept]).S, p.settings)
	p.elements = append(p.elements, v)
	return err
}
