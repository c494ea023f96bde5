package query

import (
	"context"
	"strings"

	"github.com/dfd-sql/dfd/internal/function/regex/are"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/jsonpath"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
)

// unknown is the third truth value, beside jsonb.True and jsonb.False.
const unknown = jsonb.Null

// unknownIfFault turns a fault into the result of a predicate.
func unknownIfFault(err error) (jsonb.Value, error) {
	if IsFault(err) {
		return unknown, nil
	}
	return unknown, err
}

func (s scope) test(n *jsonpath.Node) (jsonb.Value, error) {
	switch n.Op {
	case jsonpath.And, jsonpath.Or:
		decisive := jsonb.Bool(n.Op == jsonpath.Or)
		left, err := s.test(n.Args[0])
		if err != nil || left == decisive {
			return left, err
		}
		right, err := s.test(n.Args[1])
		if right == decisive || right == unknown {
			return right, err
		}
		return left, err
	case jsonpath.Not, jsonpath.IsUnknown:
		result, err := s.test(n.Args[0])
		if n.Op == jsonpath.IsUnknown {
			return jsonb.Bool(result == unknown), err
		} else if result == unknown {
			return unknown, err
		}
		return jsonb.Bool(result == jsonb.False), err
	case jsonpath.Exists:
		items, err := s.collect(n.Args[0])
		if err == nil || len(items) > 0 && !s.Strict {
			return jsonb.Bool(len(items) > 0), nil
		}
		return unknownIfFault(err)
	}
	lefts, err := s.operand(n.Args[0])
	rights := []jsonb.Value{jsonb.Null}
	if err == nil && n.Op == jsonpath.Comparison {
		rights, err = s.operand(n.Args[1])
	} else if err == nil && n.Op == jsonpath.StartsWith {
		rights, err = s.collect(n.Args[1])
	}
	if err != nil {
		return unknownIfFault(err)
	}
	return s.testPairs(n, lefts, rights)
}

// testPairs is true if any pair passes. An unknown pair outweighs a true one
// in strict mode, and only the false ones in lax mode.
func (s scope) testPairs(n *jsonpath.Node, lefts, rights []jsonb.Value) (jsonb.Value, error) {
	decisive, overall := jsonb.True, jsonb.False
	if s.Strict {
		decisive = unknown
	}
	for _, left := range lefts {
		for _, right := range rights {
			result, err := s.testPair(n, left, right)
			if err != nil || result == decisive {
				return result, err
			}
			if result != jsonb.False {
				overall = result
			}
		}
		if s.ctx.Err() != nil {
			return unknown, context.Cause(s.ctx)
		}
	}
	return overall, nil
}

func (s scope) testPair(n *jsonpath.Node, left, right jsonb.Value) (jsonb.Value, error) {
	switch {
	case n.Op == jsonpath.Comparison:
		return s.compare(n.Text, left, right)
	case !isString(left), n.Op == jsonpath.StartsWith && !isString(right):
		return unknown, nil
	case n.Op == jsonpath.StartsWith:
		return jsonb.Bool(strings.HasPrefix(left.Scalar(), right.Scalar())), nil
	}
	re, err := s.regexp(n)
	if err != nil {
		return unknown, err
	}
	return jsonb.Bool(re.Match(left.Scalar())), re.Err()
}

func (q *Query) regexp(n *jsonpath.Node) (*are.Regexp, error) {
	if re := q.regexps[n]; re != nil {
		return re, nil
	}
	has := func(flag string) bool { return strings.Contains(n.Flags, flag) }
	options := are.Options{IgnoreCase: has("i"), NewlineStops: !has("s"), NewlineAnchors: has("m")}
	if has("q") {
		options = are.Options{IgnoreCase: has("i"), Syntax: are.Literal}
	}
	re, err := are.Compile(q.ctx, n.Text, options)
	if err == nil {
		q.regexps[n] = re
	}
	return re, err
}

func (q *Query) compare(op string, left, right jsonb.Value) (jsonb.Value, error) {
	switch {
	case (left == jsonb.Null) != (right == jsonb.Null):
		return jsonb.Bool(op == "!="), nil
	case left.Kind() != right.Kind() || !left.IsScalar() || isMoment(left) != isMoment(right):
		return unknown, nil
	case left.Kind() == rawjson.Number:
		return holds(op, number(left).Compare(number(right))), nil
	case !isMoment(left):
		return holds(op, strings.Compare(left.Scalar(), right.Scalar())), nil
	}
	order, ok, err := q.compareMoments(momentOf(left), momentOf(right))
	if !ok {
		return unknownIfFault(err)
	}
	return holds(op, order), nil
}

// holds reports whether a comparison is true of operands in the given order.
func holds(op string, order int) jsonb.Value {
	switch {
	case order < 0:
		return jsonb.Bool(op == "<" || op == "<=" || op == "!=")
	case order > 0:
		return jsonb.Bool(op == ">" || op == ">=" || op == "!=")
	}
	return jsonb.Bool(op == "==" || op == "<=" || op == ">=")
}
