package regex

import (
	"unicode/utf8"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/regex/are"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

func operatorFuncs() []*function.Func {
	var funcs []*function.Func
	for _, op := range []struct{ symbol, flags, doc string }{
		{"~", "", "Tests whether a string matches a regular expression."},
		{"~*", "i", "Tests whether a string matches a regular expression, in any case."},
		{"!~", "", "Tests whether a string does not match a regular expression."},
		{"!~*", "i", "Tests whether a string does not match a regular expression, in any case."},
	} {
		// A character(n) keeps its padding here, so it needs its own overload.
		for _, t := range params(types.Text, types.Bpchar, types.Name) {
			funcs = append(funcs, &function.Func{Name: op.symbol, Args: params(t, types.Text), Result: types.Bool,
				Compile: compileOperator(op.flags, op.symbol[0] == '!'), UsesCtype: true, Doc: op.doc})
		}
	}
	return funcs
}

func compileOperator(flags string, negate bool) func(*function.Call) (function.Kernel, error) {
	return func(c *function.Call) (function.Kernel, error) {
		p := &patterns{ctx: c.Context, ctype: c.Ctype}
		return func(args []*vector.Vector, out *vector.Vector) (err error) {
			var e *expression
			results := out.Bools()
			for i := range results {
				if results[i] = false; out.IsNull(i) {
					continue
				}
				if e == nil || !args[1].Const {
					if e, err = p.compile(args[1].String(i), flags); err != nil {
						return err
					}
				}
				if results[i] = e.Match(args[0].String(i)) != negate; e.Err() != nil {
					return e.Err()
				}
			}
			return nil
		}, nil
	}
}

func searchFuncs() []*function.Func {
	text, integer, texts := types.Text, types.Int4, types.ArrayOf(types.Text)
	withFlags, noFlags := params(text, text, text), []string{""}
	return []*function.Func{
		scalar(function.Func{Name: "regexp_like", Args: withFlags, Defaults: noFlags, Result: types.Bool,
			Doc: "Tests whether a string matches a regular expression."}, like),
		scalar(function.Func{Name: "regexp_count", Args: params(text, text, integer, text), Defaults: []string{"1", ""},
			Result: integer, Doc: "Counts the matches of a regular expression."}, count),
		scalar(function.Func{Name: "regexp_instr", Args: params(text, text, integer, integer, integer, text, integer),
			Defaults: []string{"1", "1", "0", "", "0"}, Result: integer,
			Doc: "Returns the position of the nth match of a regular expression, or 0."}, instr),
		scalar(function.Func{Name: "regexp_substr", Args: params(text, text, integer, integer, text, integer),
			Defaults: []string{"1", "1", "", "0"}, Result: text,
			Doc: "Returns the text of the nth match of a regular expression."}, substr),
		scalar(function.Func{Name: "regexp_match", Args: withFlags, Defaults: noFlags, Result: texts,
			Doc: "Returns the groups of the first match of a regular expression."}, firstMatch),
		setReturning(function.Func{Name: "regexp_matches", Args: withFlags, Defaults: noFlags, Result: texts,
			Doc: "Lists the groups of the first match of a regular expression or, with the flag g, of each."}, allMatches),
		scalar(function.Func{Name: "substring", Args: params(text, text), Result: text}, substring),
	}
}

func like(p *patterns, args []types.Value) (types.Value, error) {
	e, err := p.compileSingle(args[1].S, args[2].S)
	if err != nil {
		return types.Null, err
	}
	return types.BoolValue(e.Match(args[0].S)), e.Err()
}

func count(p *patterns, args []types.Value) (types.Value, error) {
	from, err := startOffset(args[0].S, args[2])
	if err != nil {
		return types.Null, err
	}
	e, err := p.compileSingle(args[1].S, args[3].S)
	if err != nil {
		return types.Null, err
	}
	n := 0
	for range e.Matches(args[0].S, from, false) {
		n++
	}
	return types.IntValue(n), e.Err()
}

// locate finds one group of one match. args start with the string, the pattern,
// the position to search from and the number of the match.
func locate(p *patterns, args []types.Value, flags string, group types.Value) (are.Span, error) {
	from, err := startOffset(args[0].S, args[2])
	switch {
	case err != nil:
		return are.Unmatched, err
	case args[3].N < 1:
		return are.Unmatched, badParameter("n", args[3])
	case group.N < 0:
		return are.Unmatched, badParameter("subexpr", group)
	}
	e, err := p.compileSingle(args[1].S, flags)
	if err != nil {
		return are.Unmatched, err
	}
	match := e.nth(args[0].S, from, int(args[3].N), group.N > 0)
	if match == nil || int(group.N) > max(e.Groups(), 1) {
		return are.Unmatched, e.Err()
	}
	// In a pattern with no groups, the whole match serves as the first.
	return match[min(int(group.N), e.Groups())], e.Err()
}

func instr(p *patterns, args []types.Value) (types.Value, error) {
	if args[4].N != 0 && args[4].N != 1 {
		return types.Null, badParameter("endoption", args[4])
	}
	span, err := locate(p, args, args[5].S, args[6])
	if span == are.Unmatched {
		return types.IntValue(0), err
	}
	if args[4].N == 1 {
		span.Start = span.End
	}
	return types.IntValue(utf8.RuneCountInString(args[0].S[:span.Start]) + 1), err
}

func substr(p *patterns, args []types.Value) (types.Value, error) {
	span, err := locate(p, args, args[4].S, args[5])
	return textOf(args[0].S, span), err
}

// substring returns the first group of the first match.
func substring(p *patterns, args []types.Value) (types.Value, error) {
	one := types.IntValue(1)
	span, err := locate(p, []types.Value{args[0], args[1], one, one}, "", one)
	return textOf(args[0].S, span), err
}

// groupArray returns the groups of a match or, if it has none, the whole.
func groupArray(s string, match []are.Span) (types.Value, error) {
	if len(match) > 1 {
		match = match[1:]
	}
	return types.GenerateArray([]types.Dim{{Lower: 1, Length: len(match)}}, func(i int) types.Value { return textOf(s, match[i]) })
}

func firstMatch(p *patterns, args []types.Value) (types.Value, error) {
	e, err := p.compileSingle(args[1].S, args[2].S)
	if err != nil {
		return types.Null, err
	}
	match := e.nth(args[0].S, 0, 1, true)
	if match == nil || e.Err() != nil {
		return types.Null, e.Err()
	}
	return groupArray(args[0].S, match)
}

func allMatches(p *patterns, args []types.Value, out function.SetWriter) error {
	e, err := p.compile(args[1].S, args[2].S)
	if err != nil {
		return err
	}
	for match := range e.Matches(args[0].S, 0, true) {
		groups, err := groupArray(args[0].S, match)
		if err != nil {
			return err
		}
		if err := out.Write(groups); err != nil || !e.global {
			return err
		}
	}
	return e.Err()
}
