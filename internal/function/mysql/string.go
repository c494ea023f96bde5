package mysql

import (
	"encoding/hex"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

func stringFuncs() []*function.Func {
	text, integer := types.Text, types.Int4
	hexOfInteger := func(args []types.Value) types.Value {
		return types.TextValue(strings.ToUpper(strconv.FormatUint(uint64(args[0].N), 16)))
	}
	return []*function.Func{
		total("substring", "SUBSTRING, whose position may count from the end", text, params(text, integer, integer), substring),
		total("substring_index", "SUBSTRING_INDEX", text, params(text, text, integer), substringIndex),
		total("locate", "LOCATE from a position", integer, params(text, text, integer), locate),
		total("trim", "TRIM of a whole string, from the start or the end or both", text, params(text, text, types.Bool, types.Bool), trim),
		total("format", "FORMAT, a number with commas between its thousands", text, params(types.Numeric, integer), format),
		total("json_unquote", "JSON_UNQUOTE", text, params(text), unquote),
		total("hex", "HEX", text, params(types.Int8), hexOfInteger),
		total("hex", "", text, params(text), func(args []types.Value) types.Value {
			return types.TextValue(strings.ToUpper(hex.EncodeToString([]byte(args[0].S))))
		}),
	}
}

// skip returns s without its first n characters.
func skip(s string, n int64) string {
	for offset := range s {
		if n--; n < 0 {
			return s[offset:]
		}
	}
	return ""
}

func substring(args []types.Value) types.Value {
	s, position, length := args[0].S, args[1].N, args[2].N
	if position < 0 {
		position += int64(utf8.RuneCountInString(s)) + 1
	}
	if position < 1 {
		return types.TextValue("")
	}
	s = skip(s, position-1)
	return types.TextValue(s[:len(s)-len(skip(s, length))])
}

func substringIndex(args []types.Value) types.Value {
	s, delimiter, count := args[0].S, args[1].S, args[2].N
	if delimiter == "" || count == 0 {
		return types.TextValue("")
	}
	rest, found := s, true
	for n := count; n > 0 && found; n-- {
		_, rest, found = strings.Cut(rest, delimiter)
	}
	for n := count; n < 0 && found; n++ {
		at := strings.LastIndex(rest, delimiter)
		rest, found = rest[:max(at, 0)], at >= 0
	}
	switch {
	case !found:
		return args[0]
	case count > 0:
		return types.TextValue(s[:len(s)-len(rest)-len(delimiter)])
	}
	return types.TextValue(s[len(rest)+len(delimiter):])
}

func locate(args []types.Value) types.Value {
	part, s, from := args[0].S, args[1].S, args[2].N
	before, _, found := strings.Cut(skip(s, from-1), part)
	if !found || from < 1 || from > int64(utf8.RuneCountInString(s))+1 {
		return types.IntValue(0)
	}
	return types.IntValue(from + int64(utf8.RuneCountInString(before)))
}

func trim(args []types.Value) types.Value {
	s, part := args[0].S, args[1].S
	for more := args[2].Bool() && part != ""; more; {
		s, more = strings.CutPrefix(s, part)
	}
	for more := args[3].Bool() && part != ""; more; {
		s, more = strings.CutSuffix(s, part)
	}
	return types.TextValue(s)
}

// maxDecimals is the most digits that MySQL has after the point.
const maxDecimals = 30

func format(args []types.Value) types.Value {
	rounded := types.DecimalOf(types.Numeric, args[0]).Round(int(min(max(args[1].N, 0), maxDecimals))).String()
	end := len(rounded)
	if point := strings.IndexByte(rounded, '.'); point >= 0 {
		end = point
	}
	var grouped strings.Builder
	for i, c := range rounded {
		if 0 < i && i < end && (end-i)%3 == 0 && isDigit(rounded[i-1]) {
			grouped.WriteByte(',')
		}
		grouped.WriteRune(c)
	}
	return types.TextValue(grouped.String())
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func unquote(args []types.Value) types.Value {
	var s string
	if !strings.HasPrefix(args[0].S, `"`) || json.Unmarshal([]byte(args[0].S), &s) != nil || types.CheckText(s) != nil {
		return args[0]
	}
	return types.TextValue(s)
}
