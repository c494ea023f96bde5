package script

import (
	"crypto/md5"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	float4Tolerance = 1e-5
	float8Tolerance = 1e-9
	nearZero        = 1e-12
)

var (
	number = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)
	hash   = regexp.MustCompile(`^\d+ values hashing to [0-9a-f]{32}$`)
)

// Render returns a value as a script spells it in a column of the given
// letter. The value is in the server's text form, and nil is NULL.
func Render(letter byte, value []byte) string {
	switch {
	case value == nil:
		return "NULL"
	case len(value) == 0:
		return "(empty)"
	case letter == 'I' && number.Match(value):
		return truncate(string(value))
	case letter == 'R' && number.Match(value):
		return strconv.FormatFloat(parseNumber(string(value)), 'f', 3, 64)
	}
	text := slices.Clone(value)
	for i, c := range text {
		if c < ' ' || c == 0x7f {
			text[i] = '@'
		}
	}
	return string(text)
}

// parseNumber converts text that matches number. The only possible error is
// one of range, for which the infinity that comes with it is the right answer.
func parseNumber(s string) float64 {
	f, _ := strconv.ParseFloat(s, 64)
	return f
}

// truncate rounds a number toward zero, exactly unless it has an exponent.
func truncate(s string) string {
	if strings.ContainsAny(s, "eE") {
		s = strconv.FormatFloat(math.Trunc(parseNumber(s)), 'f', 0, 64)
	}
	whole, fraction, _ := strings.Cut(s, ".")
	if n, ok := new(big.Int).SetString(whole, 10); ok {
		return n.String()
	}
	if fraction != "" {
		return "0" // such as "-.5"
	}
	return s // an infinity
}

// Check compares the rendered rows of the query r with what it expects, and
// describes the first difference. Each row has one value per column letter.
func (r Record) Check(rows [][]string) error {
	got := r.arrange(rows)
	if r.hashed() {
		if line := hashLine(got); line != r.Expected[0] {
			return fmt.Errorf("got %s, want %s", line, r.Expected[0])
		}
		return nil
	}
	if len(got) != len(r.Expected) {
		return fmt.Errorf("got %d values %s, want %d %s", len(got), excerpt(got), len(r.Expected), excerpt(r.Expected))
	}
	if r.Sort == ValueSort {
		for i, want := range r.Expected {
			if got[i] != want {
				return fmt.Errorf("value %d is %q, want %q", i+1, got[i], want)
			}
		}
		return nil
	}
	return r.checkRows(slices.Collect(slices.Chunk(got, len(r.Types))))
}

func (r Record) checkRows(got [][]string) error {
	// Close floats can sort differently, so their rows may match out of order.
	anyOrder := r.Sort == RowSort && strings.ContainsAny(r.Types, "FD")
	n := 0
	for want := range slices.Chunk(r.Expected, len(r.Types)) {
		n++
		candidates := got[:1]
		if anyOrder {
			candidates = got
		}
		match := slices.IndexFunc(candidates, func(row []string) bool { return r.sameRow(row, want) })
		if match < 0 {
			return fmt.Errorf("row %d is %q, want %q", n, got[0], want)
		}
		copy(got[1:], got[:match]) // take the match out, and keep the order of the rest
		got = got[1:]
	}
	return nil
}

func (r Record) sameRow(got, want []string) bool {
	for i := range want {
		if !sameValue(r.Types[i], got[i], want[i]) {
			return false
		}
	}
	return true
}

func sameValue(letter byte, got, want string) bool {
	if got == want {
		return true
	}
	if letter != 'F' && letter != 'D' || !number.MatchString(got) || !number.MatchString(want) {
		return false
	}
	tolerance := float8Tolerance
	if letter == 'F' {
		tolerance = float4Tolerance
	}
	a, b := parseNumber(got), parseNumber(want)
	if b == 0 {
		return math.Abs(a) < nearZero
	}
	return math.Abs(a-b) <= tolerance*max(math.Abs(a), math.Abs(b))
}

// arrange sorts rows as the record asks, and flattens them.
func (r Record) arrange(rows [][]string) []string {
	if r.Sort == RowSort {
		rows = slices.SortedFunc(slices.Values(rows), slices.Compare)
	}
	values := slices.Concat(rows...)
	if r.Sort == ValueSort {
		slices.Sort(values)
	}
	return values
}

func (r Record) hashed() bool { return len(r.Expected) == 1 && hash.MatchString(r.Expected[0]) }

func hashLine(values []string) string {
	h := md5.New()
	for _, v := range values {
		fmt.Fprintln(h, v)
	}
	return fmt.Sprintf("%d values hashing to %x", len(values), h.Sum(nil))
}

func excerpt(values []string) string {
	const limit = 12
	if len(values) > limit {
		return fmt.Sprintf("%q...", values[:limit])
	}
	return fmt.Sprintf("%q", values)
}
