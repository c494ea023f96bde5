package text

import (
	"context"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// runner returns a function that runs the named kernel over args.
func runner(t rapid.TB, name string, args ...*vector.Vector) func() *vector.Vector {
	c := &function.Call{Context: context.Background(), Env: &function.Env{}}
	for _, arg := range args {
		c.Args = append(c.Args, arg.Type)
	}
	funcs := Funcs()
	f := funcs[slices.IndexFunc(funcs, func(f *function.Func) bool {
		return f.Name == name && slices.EqualFunc(f.Args, c.Args, types.Type.Equal)
	})]
	c.Result = f.Result
	kernel, err := f.Kernel(c)
	if err != nil {
		t.Fatal(err)
	}
	out := vector.New(c.Result)
	return func() *vector.Vector {
		out.Reset(args[0].Len())
		if err := kernel(args, out); err != nil {
			t.Fatal(err)
		}
		return out
	}
}

func column(rows []string) *vector.Vector {
	v := vector.New(types.Text)
	v.Reset(len(rows))
	for i, s := range rows {
		v.SetString(i, s)
	}
	return v
}

func constant(t types.Type, value types.Value, n int) *vector.Vector {
	v := vector.New(t)
	v.Fill(value, n)
	return v
}

// someRows are on both sides of the length at which a string leaves its view.
var someRows = rapid.SliceOfN(rapid.StringMatching("(a|b|ab|aaaaaaaa|[AZz@`{% é€]){0,14}"), 1, 20)

func TestLikeAgreesWithRegexp(t *testing.T) {
	translation := strings.NewReplacer(`\%`, "%", "%", ".*", "_", ".")
	rapid.Check(t, func(t *rapid.T) {
		rows, pattern := someRows.Draw(t, "rows"), rapid.StringMatching(`%?(a|b|ab|aaaaa|é|%|_|\\%){0,4}%?`).Draw(t, "pattern")
		patterns := constant(types.Text, types.TextValue(pattern), len(rows))
		patterns.Const = rapid.Bool().Draw(t, "const")
		for name, flags := range map[string]string{"~~": "", "!~~": "", "~~*": "(?i)"} {
			re := regexp.MustCompile(flags + "^" + translation.Replace(pattern) + "$")
			for i, got := range runner(t, name, column(rows), patterns)().Bools() {
				if got != (re.MatchString(rows[i]) != (name == "!~~")) {
					t.Fatalf("%q %s %q is %v", rows[i], name, pattern, got)
				}
			}
		}
	})
}

func TestMarkContainingAnyViews(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOfN(rapid.StringMatching(`[abc]{0,40}`), 1, 30).Draw(t, "rows")
		order := rapid.SliceOf(rapid.Int32Range(0, int32(len(rows)-1))).Draw(t, "order")
		if rapid.Bool().Draw(t, "ascending") {
			slices.Sort(order)
		}
		in, sought := vector.New(types.Text), rapid.StringMatching(`[abc]{1,5}|[ab]{14}`).Draw(t, "sought")
		in.Gather(column(rows), order)
		results := make([]bool, len(order))
		markContaining(in, []byte(sought), results)
		for i, got := range results {
			if got != strings.Contains(in.String(i), sought) {
				t.Fatalf("row %d is %v", i, got)
			}
		}
	})
}

func TestLikeIsNotExponential(t *testing.T) {
	pattern := constant(types.Text, types.TextValue(strings.Repeat("%a_", 500)+"%b"), 1)
	if runner(t, "~~", column([]string{strings.Repeat("a", 10_000)}), pattern)().Bools()[0] {
		t.Error("matched")
	}
}

func TestKernelsAgreeWithRunes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows, n, length := someRows.Draw(t, "rows"), rapid.IntRange(-20, 20).Draw(t, "n"), rapid.IntRange(0, 30).Draw(t, "length")
		in, ns := column(rows), constant(types.Int4, types.IntValue(n), len(rows))
		check := func(want func(s []rune) string, name string, args ...*vector.Vector) {
			out := runner(t, name, args...)()
			for i, s := range rows {
				// Comparing views also checks the padding that equality relies on.
				w := column([]string{want([]rune(s))})
				if !vector.EqualViews(&out.Views()[i], out.Buffers, &w.Views()[0], w.Buffers) {
					t.Fatalf("%s of %q is %q, want %q", name, s, out.String(i), w.String(0))
				}
			}
		}
		part := func(s []rune, from, to int) string {
			return string(s[min(max(from, 0), len(s)):min(max(to, 0), len(s))])
		}
		check(func(s []rune) string { return part(s, n-1, n-1+length) },
			"substr", in, ns, constant(types.Int4, types.IntValue(length), len(rows)))
		check(func(s []rune) string { return part(s, 0, n+len(s)*vector.Bit(n < 0)) }, "left", in, ns)
		check(func(s []rune) string { return part(s, len(s)*vector.Bit(n >= 0)-n, len(s)) }, "right", in, ns)
		check(func(s []rune) string { return strings.ToUpper(string(s)) }, "upper", in)
		check(func(s []rune) string { return strings.ToLower(string(s)) }, "lower", in)
		check(func(s []rune) string { return string(s) + string(s) }, "||", in, in)
		for i, got := range runner(t, "length", in)().Int32s() {
			if int(got) != len([]rune(rows[i])) {
				t.Fatalf("length of %q is %d", rows[i], got)
			}
		}
	})
}

func sentences() *vector.Vector {
	words := strings.Fields("the quick brown fox jumps over a lazy dog and sleeps soundly beside several small stones")
	random, rows := rand.New(rand.NewPCG(1, 2)), make([]string, vector.BatchSize)
	for i := range rows {
		for range 4 + random.IntN(10) {
			rows[i] += words[random.IntN(len(words))] + " "
		}
	}
	return column(rows)
}

func TestHotKernelsDoNotAllocate(t *testing.T) {
	in := sentences()
	two, pattern := constant(types.Int4, types.IntValue(2), in.Len()), constant(types.Text, types.TextValue("%fox%d_g%"), in.Len())
	for name, args := range map[string][]*vector.Vector{
		"~~": {in, pattern}, "~~*": {in, pattern}, "substr": {in, two, two}, "||": {in, in}, "upper": {in}, "btrim": {in, pattern},
	} {
		run := runner(t, name, args...)
		for range 10 {
			run() // until the buffers are large enough
		}
		if n := testing.AllocsPerRun(5, func() { run() }); n > 0 {
			t.Errorf("%s allocates %v times per batch", name, n)
		}
	}
}

func BenchmarkLike(b *testing.B) {
	in := sentences()
	for _, pattern := range []string{"the%", "%dog ", "%stones%", "%several%stones%", "%f_x%", "%spiral%"} {
		b.Run(pattern, func(b *testing.B) {
			run := runner(b, "~~", in, constant(types.Text, types.TextValue(pattern), in.Len()))
			for b.Loop() {
				run()
			}
		})
	}
}
