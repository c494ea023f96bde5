package text

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func editFuncs() []*function.Func {
	text, integer := types.Text, types.Int4
	funcs := []*function.Func{
		{Name: "replace", Args: params(text, text, text), Result: text, Row: replace, Infallible: true,
			Doc: "Replaces every occurrence of one substring with another."},
		{Name: "translate", Args: params(text, text, text), Result: text, Row: translate, Infallible: true,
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

func replace(_ *function.Call, args []types.Value) (types.Value, error) {
	s, from, to := args[0].S, args[1].S, args[2].S
	if from == "" {
		return args[0], nil
	}
	if len(s)*len(to) > types.MaxValueSize {
		if err := types.CheckSize(len(s) + strings.Count(s, from)*(len(to)-len(from))); err != nil {
			return types.Null, err
		}
	}
	return types.TextValue(strings.ReplaceAll(s, from, to)), nil
}

func translate(_ *function.Call, args []types.Value) (types.Value, error) {
	indexOf, to := runeIndex(args[1].S), []rune(args[2].S)
	b := make([]byte, 0, len(args[0].S))
	for _, r := range args[0].S {
		if i := indexOf(r); i < 0 {
			b = utf8.AppendRune(b, r)
		} else if i < len(to) {
			b = utf8.AppendRune(b, to[i])
		}
	}
	return types.BytesValue(b), types.CheckSize(len(b))
}

// longSet is the size from which searching a set for each character of a string costs more than indexing it.
const longSet = 256

// runeIndex returns what finds the first position of a character in set, or -1.
func runeIndex(set string) func(rune) int {
	runes := []rune(set)
	if len(runes) < longSet {
		return func(r rune) int { return slices.Index(runes, r) }
	}
	after := map[rune]int{}
	for i, r := range slices.Backward(runes) {
		after[r] = i + 1
	}
	return func(r rune) int { return after[r] - 1 }
}

func reverse(_ *function.Call, args []types.Value) (types.Value, error) {
	s := args[0].S
	b := make([]byte, len(s))
	for s != "" {
		_, size := utf8.DecodeRuneInString(s)
		copy(b[len(s)-size:], s[:size])
		s = s[size:]
	}
	return types.BytesValue(b), nil
}

// maxBuiltSize is the longest string that PostgreSQL builds: it counts a header.
const maxBuiltSize = types.MaxValueSize - 4

func tooLong() error {
	return pgerror.New(pgerror.ProgramLimitExceeded, "requested length too large: a value cannot be larger than %d bytes", types.MaxValueSize)
}

func repeat(_ *function.Call, args []types.Value) (types.Value, error) {
	count := max(int(args[1].N), 0)
	if count*len(args[0].S) > maxBuiltSize {
		return types.Null, tooLong()
	}
	return types.TextValue(strings.Repeat(args[0].S, count)), nil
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
	for field := range strings.SplitSeq(s, delimiter) {
		if n--; n == 0 {
			return types.TextValue(field), nil
		}
	}
	return types.TextValue(""), nil
}

func pad(where ends) function.RowFunc {
	return func(_ *function.Call, args []types.Value) (types.Value, error) {
		s, length, fill := args[0].S, max(int(args[1].N), 0), args[2].S
		missing := length - inCharacters.count(bytesOf(s))
		if missing <= 0 || fill == "" {
			return types.TextValue(s[:inCharacters.offset(bytesOf(s), length)]), nil
		}
		if len(s)+missing*min(len(fill), utf8.UTFMax) > maxBuiltSize {
			return types.Null, tooLong()
		}
		width := max(inCharacters.count(bytesOf(fill)), 1)
		padding := strings.Repeat(fill, missing/width) + fill[:inCharacters.offset(bytesOf(fill), missing%width)]
		if where == atStart {
			return types.TextValue(padding + s), nil
		}
		return types.TextValue(s + padding), nil
	}
}

func (u unit) overlay(_ *function.Call, args []types.Value) (types.Value, error) {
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
	return checked(s[:u.offset(bytesOf(s), start-1)] + inserted + s[u.offset(bytesOf(s), max(end-1, 0)):])
}
