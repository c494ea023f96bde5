package rawjson

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/dfd-sql/dfd/pgerror"
)

// maxDepth is that of package json, which explains the faults that are found here.
const maxDepth = 10000

// Check returns an error unless text is one JSON value.
func Check(text string) error {
	if end := checkValue(text, 0, 0); end >= 0 && spaceEnd(text, end) == len(text) {
		return nil
	}
	detail := fmt.Sprint(json.Unmarshal([]byte(text), new(json.RawMessage)))
	if strings.Contains(detail, "max depth") {
		return pgerror.New(pgerror.StatementTooComplex, "JSON is nested too deeply: the limit is %d levels", maxDepth)
	}
	return invalid(detail)
}

// fault is what the checks return in place of the offset after something valid.
const fault = -1

// at returns the byte at an offset, or zero beyond the text.
func at(s string, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

func spaceEnd(s string, i int) int {
	const spaces uint64 = 1<<' ' | 1<<'\t' | 1<<'\n' | 1<<'\r'
	for uint(i) < uint(len(s)) && s[i] <= ' ' && spaces>>(s[i]&63)&1 != 0 {
		i++
	}
	return i
}

// checkValue takes the number of containers around the value.
func checkValue(s string, i, depth int) int {
	i = spaceEnd(s, i)
	switch at(s, i) {
	case '"':
		return checkString(s, i)
	case '{':
		return checkContainer(s, i, '}', depth+1)
	case '[':
		return checkContainer(s, i, ']', depth+1)
	case 't':
		return checkWord(s, i, "true")
	case 'f':
		return checkWord(s, i, "false")
	case 'n':
		return checkWord(s, i, "null")
	}
	return checkNumber(s, i)
}

func checkContainer(s string, i int, closer byte, depth int) int {
	if depth > maxDepth {
		return fault
	}
	i = spaceEnd(s, i+1)
	if at(s, i) == closer {
		return i + 1
	}
	for {
		if closer == '}' {
			if at(s, i) != '"' {
				return fault
			}
			i = spaceEnd(s, checkString(s, i))
			if at(s, i) != ':' {
				return fault
			}
			i++
		}
		i = spaceEnd(s, checkValue(s, i, depth))
		switch at(s, i) {
		case closer:
			return i + 1
		case ',':
			i = spaceEnd(s, i+1)
		default:
			return fault
		}
	}
}

func checkString(s string, i int) int {
	for {
		i = plainEnd(s, i+1)
		switch {
		case at(s, i) == '"':
			return i + 1
		case at(s, i) != '\\':
			return fault
		case strings.IndexByte(escapeLetters, at(s, i+1)) >= 0:
			i++
		case at(s, i+1) == 'u' && i+6 <= len(s) && strings.Trim(s[i+2:i+6], "0123456789abcdefABCDEF") == "":
			i += 5
		default:
			return fault
		}
	}
}

func checkWord(s string, i int, word string) int {
	if !strings.HasPrefix(s[i:], word) {
		return fault
	}
	return i + len(word)
}

func checkNumber(s string, i int) int {
	if at(s, i) == '-' {
		i++
	}
	if at(s, i) == '0' {
		i++
	} else {
		i = checkDigits(s, i)
	}
	if at(s, i) == '.' {
		i = checkDigits(s, i+1)
	}
	if at(s, i)|' ' != 'e' {
		return i
	}
	if sign := at(s, i+1); sign == '+' || sign == '-' {
		i++
	}
	return checkDigits(s, i+1)
}

func checkDigits(s string, start int) int {
	i := start
	for at(s, i)-'0' <= 9 {
		i++
	}
	if i == start {
		return fault
	}
	return i
}
