package regex

import (
	"cmp"
	"iter"
	"strings"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/regex/are"
	"github.com/dfd-sql/dfd/internal/types"
)

func rewriteFuncs() []*function.Func {
	text, integer, noFlags := types.Text, types.Int4, []string{""}
	return []*function.Func{
		scalar(function.Func{Name: "regexp_replace", Args: params(text, text, text, text), Defaults: noFlags, Result: text,
			Doc: "Replaces the first match of a regular expression, the nth, or with the flag g each."}, replaceByFlags),
		scalar(function.Func{Name: "regexp_replace", Args: params(text, text, text, integer), Result: text}, replaceFrom),
		scalar(function.Func{Name: "regexp_replace", Args: params(text, text, text, integer, integer, text),
			Defaults: noFlags, Result: text}, replaceFrom),
		scalar(function.Func{Name: "regexp_split_to_array", Args: params(text, text, text), Defaults: noFlags,
			Result: types.ArrayOf(text), Doc: "Splits a string at each match of a regular expression, into an array."}, splitToArray),
		setReturning(function.Func{Name: "regexp_split_to_table", Args: params(text, text, text), Defaults: noFlags,
			Result: text, Doc: "Splits a string at each match of a regular expression, into rows."}, splitToTable),
	}
}

// everyMatch is the match number that stands for all of them.
const everyMatch = 0

func replaceByFlags(p *patterns, args []types.Value) (types.Value, error) {
	e, err := p.compile(args[1].S, args[3].S)
	if err != nil {
		return types.Null, err
	}
	if e.global {
		return p.replace(e, args[0].S, args[2].S, 0, everyMatch)
	}
	return p.replace(e, args[0].S, args[2].S, 0, 1)
}

func replaceFrom(p *patterns, args []types.Value) (types.Value, error) {
	from, err := startOffset(args[0].S, args[3])
	if err != nil {
		return types.Null, err
	}
	n, flags := 1, ""
	if len(args) > 4 {
		if n, flags = int(args[4].N), args[5].S; n < 0 {
			return types.Null, badParameter("n", args[4])
		}
	}
	e, err := p.compile(args[1].S, flags)
	if err != nil {
		return types.Null, err
	}
	return p.replace(e, args[0].S, args[2].S, from, n)
}

// replace replaces the nth match from offset from on. The result lasts until the next call.
func (p *patterns) replace(e *expression, s, template string, from, n int) (_ types.Value, err error) {
	p.replaced = p.replaced[:0]
	copied, seen := 0, 0
	for match := range e.Matches(s, from, strings.Contains(template, `\`)) {
		if seen++; seen < n {
			continue
		}
		if p.replaced, err = expand(append(p.replaced, s[copied:match[0].Start]...), template, s, match); err != nil {
			return types.Null, err
		}
		if copied = match[0].End; n != everyMatch {
			break
		}
	}
	if e.Err() != nil {
		return types.Null, e.Err()
	}
	p.replaced = append(p.replaced, s[copied:]...)
	return types.BytesValue(p.replaced), types.CheckSize(len(p.replaced))
}

// expand appends template, with \1 to \9 and \& standing for parts of the match.
func expand(dst []byte, template, s string, match []are.Span) ([]byte, error) {
	for {
		plain, rest, found := strings.Cut(template, `\`)
		dst = append(dst, plain...)
		if err := types.CheckSize(len(dst)); err != nil || !found {
			return dst, err
		}
		group := -1
		if rest != "" {
			group = strings.IndexByte("&123456789", rest[0])
		}
		if group < 0 {
			dst, template = append(dst, '\\'), strings.TrimPrefix(rest, `\`)
			continue
		}
		if template = rest[1:]; group < len(match) {
			dst = append(dst, textOf(s, match[group]).S...)
		}
	}
}

// fields yields the text between matches. An empty match does not count at
// either end of s, or straight after another.
func (e *expression) fields(s string) iter.Seq[types.Value] {
	return func(yield func(types.Value) bool) {
		start := 0
		for match := range e.Matches(s, 0, false) {
			if match[0].Start == len(s) || match[0].End == start {
				continue
			}
			if !yield(types.TextValue(s[start:match[0].Start])) {
				return
			}
			start = match[0].End
		}
		yield(types.TextValue(s[start:]))
	}
}

func splitToArray(p *patterns, args []types.Value) (types.Value, error) {
	e, err := p.compileSingle(args[1].S, args[2].S)
	if err != nil {
		return types.Null, err
	}
	fields, err := types.CollectArray(e.fields(args[0].S))
	return fields, cmp.Or(e.Err(), err)
}

func splitToTable(p *patterns, args []types.Value, out function.SetWriter) error {
	e, err := p.compileSingle(args[1].S, args[2].S)
	if err != nil {
		return err
	}
	for field := range e.fields(args[0].S) {
		if err := out.Write(field); err != nil {
			return err
		}
	}
	return e.Err()
}
