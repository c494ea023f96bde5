// Package regex holds the SQL functions and operators that match regular
// expressions, SIMILAR TO among them. Package are does the matching.
package regex

import (
	"context"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/collation"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/regex/are"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// Funcs returns the functions of regular expressions.
func Funcs() []*function.Func {
	return slices.Concat(operatorFuncs(), searchFuncs(), rewriteFuncs(), similarFuncs())
}

func params(args ...types.Type) []types.Type { return args }

// patterns keeps the expressions that one call has compiled.
type patterns struct {
	ctx   context.Context
	ctype collation.Ctype
	// name is the function's, for messages.
	name  string
	known []*expression // the latest first
	// replaced is the memory of the last result of regexp_replace.
	replaced []byte
}

// expression is a compiled pattern and its flags.
type expression struct {
	*are.Regexp
	pattern, flags string
	// global is the flag g, which asks for every match.
	global bool
}

// patternFunc is a function that gets its expressions from p.
type patternFunc func(p *patterns, args []types.Value) (types.Value, error)

// scalar completes f to run compute on each row.
func scalar(f function.Func, compute patternFunc) *function.Func {
	f.UsesCtype = true
	f.Compile = func(c *function.Call) (function.Kernel, error) {
		p := &patterns{ctx: c.Context, ctype: c.Ctype, name: f.Name}
		return function.RowKernel(c, func(_ *function.Call, args []types.Value) (types.Value, error) {
			return compute(p, args)
		}), nil
	}
	return &f
}

// setReturning completes f to run list on each row.
func setReturning(f function.Func, list func(*patterns, []types.Value, function.SetWriter) error) *function.Func {
	f.UsesCtype = true
	f.Set = func(c *function.Call, args []types.Value, out function.SetWriter) error {
		p, ok := c.State.(*patterns)
		if !ok {
			p = &patterns{ctx: c.Context, ctype: c.Ctype, name: f.Name}
			c.State = p
		}
		return list(p, args, out)
	}
	return &f
}

func (p *patterns) compile(pattern, flags string) (*expression, error) {
	const mostKnown = 16
	for _, e := range p.known {
		if e.pattern == pattern && e.flags == flags {
			return e, nil
		}
	}
	e := &expression{pattern: strings.Clone(pattern), flags: strings.Clone(flags)}
	options := are.Options{Ctype: p.ctype}
	for _, letter := range flags {
		if letter == 'e' {
			letter = 'b' // as PostgreSQL does, whatever its manual says
		}
		if letter == 'g' {
			e.global = true
		} else if !options.Set(letter) {
			return nil, pgerror.New(pgerror.InvalidParameterValue, "invalid regular expression option: \"%c\"", letter)
		}
	}
	var err error
	if e.Regexp, err = are.Compile(p.ctx, e.pattern, options); err != nil {
		return nil, err
	}
	p.known = slices.Insert(p.known[:min(len(p.known), mostKnown-1)], 0, e)
	return e, context.Cause(p.ctx)
}

// compileSingle is compile for a function that has no use for the flag g.
func (p *patterns) compileSingle(pattern, flags string) (*expression, error) {
	if strings.Contains(flags, "g") {
		return nil, pgerror.New(pgerror.InvalidParameterValue, "%s() does not support the \"global\" option", p.name)
	}
	return p.compile(pattern, flags)
}

// nth returns the nth match, counted from 1, that starts at offset from or later.
func (e *expression) nth(s string, from, n int, withGroups bool) []are.Span {
	for match := range e.Matches(s, from, withGroups) {
		if n--; n == 0 {
			return match
		}
	}
	return nil
}

// textOf returns what a group matched, or NULL if it took no part.
func textOf(s string, span are.Span) types.Value {
	if span == are.Unmatched {
		return types.Null
	}
	return types.TextValue(s[span.Start:span.End])
}

// startOffset returns the offset of a character position, counted from 1. It
// is beyond len(s) if the position is beyond the end.
func startOffset(s string, position types.Value) (int, error) {
	n := position.N
	if n < 1 {
		return 0, badParameter("start", position)
	}
	for i := range s {
		if n--; n == 0 {
			return i, nil
		}
	}
	return len(s) + int(n) - 1, nil
}

func badParameter(name string, v types.Value) error {
	return pgerror.New(pgerror.InvalidParameterValue, "invalid value for parameter \"%s\": %d", name, v.N)
}
