package text

import (
	"bytes"
	"context"
	"strings"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// likeOperator is one of the four forms of LIKE.
type likeOperator struct {
	symbol, name     string
	negate, foldCase bool
}

func likeFuncs() []*function.Func {
	text, bytea := types.Text, types.Bytea
	funcs := []*function.Func{
		{Name: "like_escape", Args: params(text, text), Result: text, Row: likeEscape,
			Doc: "Rewrites a LIKE pattern that has another escape character to use the backslash."},
		{Name: "like_escape", Args: params(bytea, bytea), Result: bytea, Row: likeEscape},
		// Without this overload, untyped operands would be taken for jsonb and a path.
		{Name: "@@", Args: params(text, text), Result: types.Bool, Compile: refuseTextSearch,
			Doc: "Between strings it is text search, which is not supported."},
		{Name: "starts_with", Args: params(text, text), Result: types.Bool, Compile: stateless(startsWith), Infallible: true,
			Doc: "Tests whether a string starts with a prefix."},
		{Name: "^@", Args: params(text, text), Result: types.Bool, Compile: stateless(startsWith), Infallible: true,
			Doc: "Tests whether a string starts with a prefix."},
	}
	for _, op := range []likeOperator{
		{"~~", "LIKE", false, false}, {"!~~", "NOT LIKE", true, false},
		{"~~*", "ILIKE", false, true}, {"!~~*", "NOT ILIKE", true, true},
	} {
		// A character(n) keeps its padding here, so it needs its own overload.
		overloads := [][]types.Type{{text, text}, {types.Bpchar, text}, {types.Name, text}}
		if !op.foldCase {
			overloads = append(overloads, params(bytea, bytea))
		}
		for _, args := range overloads {
			funcs = append(funcs, &function.Func{Name: op.symbol, Args: args, Result: types.Bool,
				Compile: op.compile, Infallible: true, UsesCtype: op.foldCase,
				Doc: "Is the operator form of " + op.name + "."})
		}
	}
	return funcs
}

func refuseTextSearch(*function.Call) (function.Kernel, error) {
	return nil, pgerror.Unsupported("text search")
}

// likeKernel keeps the last pattern that it parsed.
type likeKernel struct {
	likeOperator
	call    *function.Call
	source  []byte
	pattern *likePattern
	folded  []byte
}

func (op likeOperator) compile(c *function.Call) (function.Kernel, error) {
	return (&likeKernel{likeOperator: op, call: c}).run, nil
}

func (k *likeKernel) use(source []byte) {
	if k.pattern == nil || !bytes.Equal(source, k.source) {
		k.source = append(k.source[:0], source...)
		k.pattern = parseLike(k.call.Context, k.fold(source), unitOf(k.call.Args[0]))
	}
}

func (k *likeKernel) fold(s []byte) []byte {
	if !k.foldCase {
		return s
	}
	k.folded = toLower.append(k.folded[:0], s, k.call.Ctype)
	return k.folded
}

func (k *likeKernel) run(args []*vector.Vector, out *vector.Vector) error {
	in, patterns, results := args[0], args[1], out.Bools()
	if len(results) == 0 {
		return nil
	}
	if k.use(patterns.Bytes(0)); patterns.Const && !k.foldCase && !k.pattern.endsInEscape {
		k.pattern.matchAll(in, results)
	} else if err := k.runByRow(in, patterns, out); err != nil {
		return err
	}
	if k.negate {
		for i, matched := range results {
			results[i] = !matched
		}
	}
	return context.Cause(k.call.Context)
}

func (k *likeKernel) runByRow(in, patterns, out *vector.Vector) error {
	results := out.Bools()
	for i := range results {
		if !patterns.Const {
			k.use(patterns.Bytes(i))
		}
		results[i] = !out.IsNull(i) && k.pattern.match(k.fold(in.Bytes(i)))
		if results[i] && k.pattern.endsInEscape {
			return pgerror.New(pgerror.InvalidEscapeSequence, "LIKE pattern must not end with escape character")
		}
	}
	return nil
}

func startsWith(args []*vector.Vector, out *vector.Vector) error {
	in, prefixes, results := args[0], args[1], out.Bools()
	if prefixes.Const && len(results) > 0 {
		matchPrefix(in, prefixes.Bytes(0), results)
		return nil
	}
	for i := range results {
		results[i] = bytes.HasPrefix(in.Bytes(i), prefixes.Bytes(i))
	}
	return nil
}

func likeEscape(c *function.Call, args []types.Value) (types.Value, error) {
	pattern, escape := args[0].S, args[1].S
	if unitOf(c.Args[0]).count(bytesOf(escape)) > 1 {
		return types.Null, pgerror.New(pgerror.InvalidEscapeSequence, "invalid escape string").
			WithHint("Escape string must be empty or one character.")
	}
	var b []byte
	for escaped := false; pattern != ""; {
		if !escaped && escape != "" && strings.HasPrefix(pattern, escape) {
			b, pattern, escaped = append(b, '\\'), pattern[len(escape):], true
			continue
		}
		if pattern[0] == '\\' && !escaped {
			b = append(b, '\\')
		}
		b, pattern, escaped = append(b, pattern[0]), pattern[1:], false
	}
	return types.BytesValue(b), types.CheckSize(len(b))
}
