package contrib

import (
	"strings"
	"unicode"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

// Trigrams is the extension whose operator classes end in _trgm_ops.
const Trigrams = "pg_trgm"

func trigramFuncs() []*function.Func {
	return []*function.Func{
		{Name: "similarity", Args: params(types.Text, types.Text), Result: types.Float4, Row: similarity},
	}
}

// similarity returns the share of two strings' trigrams that both have.
func similarity(_ *function.Call, args []types.Value) (types.Value, error) {
	left, right := trigramsOf(args[0].S), trigramsOf(args[1].S)
	shared := 0
	for trigram := range left {
		if right[trigram] {
			shared++
		}
	}
	all := max(len(left)+len(right)-shared, 1)
	return types.FloatValue(float64(float32(shared) / float32(all))), nil
}

// trigramsOf returns each three characters in a row, where a word has two spaces before it and one after it.
func trigramsOf(s string) map[[3]rune]bool {
	trigrams := map[[3]rune]bool{}
	separates := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for word := range strings.FieldsFuncSeq(s, separates) {
		trigram := [3]rune{' ', ' ', ' '}
		for _, r := range word + " " {
			trigram = [3]rune{trigram[1], trigram[2], unicode.ToLower(r)}
			trigrams[trigram] = true
		}
	}
	return trigrams
}
