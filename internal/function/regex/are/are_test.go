package are_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dfd-sql/dfd/internal/function/regex/are"
	"github.com/dfd-sql/dfd/pgerror"
)

// firstMatch returns the match and its groups between slashes, with "-" for no match.
func firstMatch(t *testing.T, pattern, s string) string {
	t.Helper()
	re, err := are.Compile(t.Context(), pattern, are.Options{})
	if err != nil {
		t.Fatalf("%s: %v", pattern, err)
	}
	for match := range re.Matches(s, 0, true) {
		var parts []string
		for _, span := range match {
			if span == are.Unmatched {
				parts = append(parts, "-")
			} else {
				parts = append(parts, s[span.Start:span.End])
			}
		}
		return strings.Join(parts, "/")
	}
	return "-"
}

func TestMatchesAndGroups(t *testing.T) {
	for _, test := range []struct{ pattern, s, want string }{
		{`a|ab|abc`, "xabcd", "abc"},
		{`(a|ab)(c|bcd)?`, "abcd", "abcd/a/bcd"},
		{`(a|ab)(b*)`, "abb", "abb/ab/b"},
		{`x*?([0-9]{1,3})`, "xx123", "xx1/1"},
		{`(?:(.*?)(\d+)(.*)){1,1}`, "ab12cd", "ab12cd/ab/12/cd"},
		{`(a*)+`, "aaa", "aaa/"},
		{`(a*)*`, "aaa", "aaa/aaa"},
		{`(?:(a)|b)*`, "ab", "ab/-"},
		{`(\w+) \1\M`, "is it item it it", "it it/it"},
		{`(?i)(é.)\1{2}`, "éaéAéa", "éaéAéa/éa"},
		{`(a)|b\1`, "b", "-"},
		{`($)|^\1`, "b", "-"},
		{`($)|^\1`, "bc", "/"},
		{`(?<=a+)b(?!c)\w`, "bx abc aabd", "bd"},
		{`(?n)^b.*$`, "a\nbc\nd", "bc"},
		{`(?x) a \  b # comment`, "a b", "a b"},
		{`(?b)\(a*\)\{2\}+`, "aa+", "aa+/"},
		{`***=a.b`, "axb a.b", "a.b"},
		{`[]\d[:upper:]-]+\x41\101`, "x]1B-AA", "]1B-AA"},
	} {
		if got := firstMatch(t, test.pattern, test.s); got != test.want {
			t.Errorf("%s on %q: got %q, want %q", test.pattern, test.s, got, test.want)
		}
	}
}

func TestBadPatterns(t *testing.T) {
	for _, pattern := range []string{
		`(`, `)`, `[a`, `a**`, `^*`, `a{2,1}`, `a{256}`, `\q`, `\`, `\1`, `(a\1)`, `(a)(?=\1)`, `[b-a]`, `[[:nope:]]`, `(?z)`,
		strings.Repeat("(", 100_000), strings.Repeat("a?", 2000), `((((){200}){200}){200}){200}`,
	} {
		if _, err := are.Compile(t.Context(), pattern, are.Options{}); pgerror.CodeOf(err) != pgerror.InvalidRegularExpression {
			t.Errorf("%.30s: got %v", pattern, err)
		}
	}
}

func greedyPattern(t *rapid.T, depth int) string {
	var b strings.Builder
	for range rapid.IntRange(1, 3).Draw(t, "atoms") {
		atom := rapid.SampledFrom([]string{"a", "b", "é", ".", "[^a]", "(^)", "($)", "(", "("}).Draw(t, "atom")
		if atom == "(" && depth > 0 {
			atom += greedyPattern(t, depth-1) + "|" + greedyPattern(t, depth-1) + ")"
		} else if atom == "(" {
			atom = "()"
		}
		b.WriteString(atom + rapid.SampledFrom([]string{"", "*", "+", "?", "{1,2}"}).Draw(t, "quantifier"))
	}
	return b.String()
}

// Where every quantifier is greedy, the whole match is the leftmost-longest one of POSIX.
func TestGreedyPatternsAgreeWithPOSIX(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern, s := greedyPattern(t, 2), rapid.StringMatching(`[abé]{0,10}`).Draw(t, "s")
		re, err := are.Compile(t.Context(), pattern, are.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var got []int
		for match := range re.Matches(s, 0, true) {
			got = []int{match[0].Start, match[0].End}
			break
		}
		if want := regexp.MustCompilePOSIX(pattern).FindStringIndex(s); !slices.Equal(got, want) || re.Match(s) != (want != nil) {
			t.Fatalf("%s on %q: got %v, want %v", pattern, s, got, want)
		}
	})
}

// The automaton of this pattern has a million states, far more than are kept.
func TestMatchSurvivesForgettingStates(t *testing.T) {
	random, text := rand.New(rand.NewPCG(1, 2)), make([]byte, 30_000)
	for i := range text {
		text[i] = "ab"[random.IntN(2)]
	}
	tail := "a" + strings.Repeat("b", 20) + "c"
	if got := firstMatch(t, `^[ab]*(a[ab]{20}c)`, string(text)+tail); got != string(text)+tail+"/"+tail {
		t.Errorf("got a match that ends in %q", got[max(len(got)-30, 0):])
	}
}

func TestBacktrackingStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	re, err := are.Compile(ctx, `^(a*)(a*)(a*)(a*)(a*)b\1\2\3\4\5$`, are.Options{})
	if err != nil {
		t.Fatal(err)
	}
	cancel()
	if re.Match(strings.Repeat("a", 1000) + "b" + strings.Repeat("a", 1001)); !errors.Is(re.Err(), context.Canceled) {
		t.Errorf("got %v", re.Err())
	}
}

func BenchmarkGroups(b *testing.B) {
	re, err := are.Compile(b.Context(), `^https?://(?:www\.)?([^/]+)/.*$`, are.Options{})
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		for range re.Matches("https://www.example.com/a/rather/long/path?with=some&parameters=after&the=path", 0, true) {
			break
		}
	}
}

func allMatches(t rapid.TB, pattern, s string) (spans [][]int) {
	re, err := are.Compile(context.Background(), pattern, are.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for match := range re.Matches(s, 0, false) {
		spans = append(spans, []int{match[0].Start, match[0].End})
	}
	return spans
}

// These patterns make a search guess wrongly where matches start, and read far past their ends.
func TestEveryMatchAgreesWithPOSIX(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		patterns := []string{`a(.*c)?`, `a((..)*c)?`, `é|[ab]+c`, `ab*é`, `b|a.*ca`, `aaab`, `b.*b$`}
		pattern := rapid.SampledFrom(patterns).Draw(t, "pattern")
		s := rapid.StringMatching(`([abé]{0,150}c?){2}`).Draw(t, "s") + strings.Repeat("ab", 100)
		got, want := allMatches(t, pattern, s), regexp.MustCompilePOSIX(pattern).FindAllStringIndex(s, -1)
		if !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("%s on %q: got %v, want %v", pattern, s, got, want)
		}
	})
}

// Reading on to the end from each match would take minutes.
func TestManyMatchesTakeLinearTime(t *testing.T) {
	s := strings.Repeat("a", 300_000)
	for pattern, want := range map[string]int{`a([ab]*c)?`: len(s), `a((aaa)*c)?`: len(s), `a+c`: 0} {
		if got := len(allMatches(t, pattern, s)); got != want {
			t.Errorf("%s matches %d times, want %d", pattern, got, want)
		}
	}
}

func TestLookaroundsThatReadFarTakeLinearTime(t *testing.T) {
	const before, after = 30_000, 20_000
	s := strings.Repeat("aé", before) + "b" + strings.Repeat("aé", after)
	for pattern, want := range map[string]int{
		`a(?=[aé]*b)`: before, `a(?![aé]*b)`: after, `(?<=b[aé]*)a`: after, `(?<!b[aé]*)é`: before,
		`a(?=[aé]*$)`: after, `(?<=^[aé]*)a`: before, `a(?=(?:(?![aé]*b).)*$)`: after, `(?=[aé]*$)`: 2*after + 1,
	} {
		if got := len(allMatches(t, pattern, s)); got != want {
			t.Errorf("%s matches %d times, want %d", pattern, got, want)
		}
	}
}
