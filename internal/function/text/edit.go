package text

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

func editFuncs() []*function.Func {
	text, integer := types.Text, types.Int4
	funcs := []*function.Func{
		{Name: "replace", Args: params(text, text, text), Result: text, Row: replace, Infallible: true,
			Doc: "Replaces every occurrence of one substring with another."},
		{Name: "translate", Args: params(text, text, text), Result: text, Compile: compileTranslate, Infallible: true,
			Doc: "Replaces each character of one set with the matching one of another, or drops it if that is shorter."},
		{Name: "reverse", Args: params(text), Result: text, Row: reverse, Infallible: true,
			Doc: "Reverses the characters of a string."},
		{Name: "repeat", Args: params(text, integer), Result: text, Row: repeat, Doc: "Repeats a string."},
		{Name: "split_part", Args: params(text, text, integer), Result: text, Row: splitPart,
			Doc: "Splits a string at a delimiter and returns the nth field, counting from the end if n is negative."},
		{Name: "lpad", Args: params(text, integer, text), Defaults: []string{" "}, Result: text, Row: pad(atStart),
			Doc: "Brings a string to a length, by filling on the left or cutting on the right."},
		{Name: "rpad", Args: params(text, integer, text), Defaults: []string{" "}, Result: text, Row: pad(atEnd),
			Doc: "Brings a string to a length, by filling or cutting on the right."},
	}
	for _, t := range params(text, types.Bytea) {
		funcs = append(funcs,
			&function.Func{Name: "overlay", Args: params(t, t, integer), Result: t, Row: unitOf(t).overlay,
				Doc: "Replaces the part of a string that starts at a position and has the given length."},
			&function.Func{Name: "overlay", Args: params(t, t, integer, integer), Result: t, Row: unitOf(t).overlay})
	}
	return funcs
}

func replace(c *function.Call, args []types.Value) (types.Value, error) {
	s, from, to := args[0].S, args[1].S, args[2].S
	at := strings.Index(s, from)
	if from == "" || at < 0 {
		return args[0], nil
	}
	if len(s)*len(to) > types.MaxValueSize {
		if err := types.CheckSize(len(s) + strings.Count(s, from)*(len(to)-len(from))); err != nil {
			return types.Null, err
		}
	}
	b := c.Buffer()
	for ; at >= 0; at = strings.Index(s, from) {
		b = append(append(b, s[:at]...), to...)
		s = s[at+len(from):]
	}
	return c.Built(append(b, s...))
}

// translation maps each character of a set to another, or to none.
type translation struct {
	from, to string
	ascii    [utf8.RuneSelf]rune
	others   map[rune]rune
}

// dropped stands for a character that has no replacement.
const dropped = -1

func (t *translation) reset(from, to string) {
	t.from, t.to = strings.Clone(from), strings.Clone(to)
	for r := range t.ascii {
		t.ascii[r] = rune(r)
	}
	clear(t.others)
	replacements := []rune(to)
	// The first mention of a character counts.
	for i, r := range slices.Backward([]rune(from)) {
		replacement := rune(dropped)
		if i < len(replacements) {
			replacement = replacements[i]
		}
		if r < utf8.RuneSelf {
			t.ascii[r] = replacement
		} else {
			t.others[r] = replacement
		}
	}
}

func compileTranslate(c *function.Call) (function.Kernel, error) {
	t := &translation{others: map[rune]rune{}}
	t.reset("", "")
	return function.RowKernel(c, t.apply), nil
}

func (t *translation) apply(c *function.Call, args []types.Value) (types.Value, error) {
	if args[1].S != t.from || args[2].S != t.to {
		t.reset(args[1].S, args[2].S)
	}
	b := c.Buffer()
	for _, r := range args[0].S {
		if r < utf8.RuneSelf {
			r = t.ascii[r]
		} else if replacement, found := t.others[r]; found {
			r = replacement
		}
		if r != dropped {
			b = utf8.AppendRune(b, r)
		}
	}
	return c.Built(b)
}

func reverse(c *function.Call, args []types.Value) (types.Value, error) {
	s := args[0].S
	b := vector.Sized(c.Buffer(), len(s))
	for s != "" {
		if s[0] < utf8.RuneSelf {
			b[len(s)-1], s = s[0], s[1:]
			continue
		}
		_, size := utf8.DecodeRuneInString(s)
		copy(b[len(s)-size:], s[:size])
		s = s[size:]
	}
	return c.Built(b)
}

// maxBuiltSize is the longest string that PostgreSQL builds: it counts a header.
const maxBuiltSize = types.MaxValueSize - 4

func tooLong() error {
	return pgerror.New(pgerror.ProgramLimitExceeded, "requested length too large: a value cannot be larger than %d bytes", types.MaxValueSize)
}

func repeat(c *function.Call, args []types.Value) (types.Value, error) {
	count := max(int(args[1].N), 0)
	if count*len(args[0].S) > maxBuiltSize {
		return types.Null, tooLong()
	}
	return c.Built(appendRepeated(c.Buffer(), args[0].S, count))
}

// appendRepeated appends count copies of s, doubling what it has.
func appendRepeated(dst []byte, s string, count int) []byte {
	start, size := len(dst), count*len(s)
	dst = slices.Grow(dst, size)[:start+size]
	copies := dst[start:]
	for done := copy(copies, s); done < size; {
		done += copy(copies[done:], copies[:done])
	}
	return dst
}

func splitPart(_ *function.Call, args []types.Value) (types.Value, error) {
	s, delimiter, n := args[0].S, args[1].S, int(args[2].N)
	switch {
	case n == 0:
		return types.Null, pgerror.New(pgerror.InvalidParameterValue, "field position must not be zero")
	case delimiter == "" && (n == 1 || n == -1):
		return args[0], nil
	case delimiter == "":
		return types.TextValue(""), nil
	case n < 0:
		n += strings.Count(s, delimiter) + 2
	}
	for ; n > 0; n-- {
		field, rest, found := strings.Cut(s, delimiter)
		if n == 1 {
			return types.TextValue(field), nil
		}
		if !found {
			break
		}
		s = rest
	}
	return types.TextValue(""), nil
}

func pad(where ends) function.RowFunc {
	return func(c *function.Call, args []types.Value) (types.Value, error) {
		s, length, fill := args[0].S, max(int(args[1].N), 0), args[2].S
		missing := length - inCharacters.count(bytesOf(s))
		if missing <= 0 || fill == "" {
			return types.TextValue(s[:inCharacters.offset(bytesOf(s), length)]), nil
		}
		if len(s)+missing*min(len(fill), utf8.UTFMax) > maxBuiltSize {
			return types.Null, tooLong()
		}
		width := max(inCharacters.count(bytesOf(fill)), 1)
		before, after := s, ""
		if where == atStart {
			before, after = "", s
		}
		b := appendRepeated(append(c.Buffer(), before...), fill, missing/width)
		b = append(b, fill[:inCharacters.offset(bytesOf(fill), missing%width)]...)
		return c.Built(append(b, after...))
	}
}

func (u unit) overlay(c *function.Call, args []types.Value) (types.Value, error) {
	s, inserted, start := args[0].S, args[1].S, int(args[2].N)
	end := start + u.count(bytesOf(inserted))
	if len(args) > 3 {
		end = start + int(args[3].N)
	}
	switch {
	case start < 1:
		return types.Null, negativeLength()
	case end > math.MaxInt32:
		return types.Null, integerOutOfRange()
	}
	b := append(append(c.Buffer(), s[:u.offset(bytesOf(s), start-1)]...), inserted...)
	return c.Built(append(b, s[u.offset(bytesOf(s), max(end-1, 0)):]...))
}
