// Package query evaluates SQL/JSON paths over jsonb values.
//
// In the default, lax mode an accessor adapts to what it meets: it looks inside
// an array when it wants something else, takes anything else as an array of
// one, and gives nothing where a key or an index is missing. In strict mode
// each of these is a fault. Within a predicate, a fault means "unknown".
package query

import (
	"context"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/function/regex/are"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/jsonpath"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
	"github.com/dfd-sql/dfd/pgerror"
)

// maxItems bounds the memory that a sequence takes.
const maxItems = 1 << 24

// Query is a path that one goroutine can run many times.
type Query struct {
	jsonpath.Path
	// Text is what the path was compiled from.
	Text string
	// UseZone lets the time zone of Settings convert between the date and time
	// types that have a zone and those that have none.
	UseZone  bool
	Settings types.Settings
	// OnlyExistence says that the caller asks only whether there is an item.
	OnlyExistence bool

	ctx                 context.Context
	regexps             map[*jsonpath.Node]*are.Regexp
	document, variables jsonb.Value
	objects             int // those that keyvalue has numbered
}

// Compile parses a path. Running it stops early once ctx has ended.
func Compile(ctx context.Context, text string) (*Query, error) {
	path, err := jsonpath.Parse(text)
	return &Query{Path: path, Text: text, ctx: ctx, regexps: map[*jsonpath.Node]*are.Regexp{}}, err
}

// Run returns the items that the path gives. With an error, it returns those
// that came before it.
func (q *Query) Run(document, variables jsonb.Value) ([]jsonb.Value, error) {
	q.document, q.variables, q.objects = document, variables, 0
	items, err := scope{Query: q, lenient: !q.Strict}.collect(q.Root)
	for i, item := range items {
		items[i] = plain(item)
	}
	return items, err
}

// IsFault reports whether err says that a document does not suit a path, as
// opposed to the path or the query having failed.
func IsFault(err error) bool {
	code := pgerror.CodeOf(err)
	return strings.HasPrefix(string(code), "22") && code != pgerror.InvalidParameterValue && code != pgerror.InvalidRegularExpression
}

// scope is what a node is evaluated within.
type scope struct {
	*Query
	out *[]jsonb.Value
	// current is @, and lastIndex is "last".
	current   jsonb.Value
	lastIndex int
	// lenient says that a missing key or index is no fault.
	lenient bool
}

func (s scope) collect(n *jsonpath.Node) (items []jsonb.Value, err error) {
	s.out = &items
	err = s.pass(n, "")
	return items, err
}

// operand is collect, with arrays replaced by their elements in lax mode.
func (s scope) operand(n *jsonpath.Node) ([]jsonb.Value, error) {
	items, err := s.collect(n)
	if s.Strict {
		return items, err
	}
	var flat []jsonb.Value
	for _, item := range items {
		if item.Kind() != rawjson.Array {
			flat = append(flat, item)
		} else if len(flat) <= maxItems {
			flat = slices.AppendSeq(flat, item.Elements())
		}
	}
	if len(flat) > maxItems {
		return nil, tooManyItems()
	}
	return flat, err
}

func tooManyItems() error {
	return pgerror.New(pgerror.ProgramLimitExceeded, "a JSON path cannot give more than %d items", maxItems)
}

// pass gives item to the node n or, at the end of a chain, to the output.
func (s scope) pass(n *jsonpath.Node, item jsonb.Value) error {
	switch {
	case s.ctx.Err() != nil:
		return context.Cause(s.ctx)
	case n == nil && len(*s.out) == maxItems:
		return tooManyItems()
	case n == nil:
		*s.out = append(*s.out, item)
		return nil
	case s.Strict || !looksInsideArrays(n) || item.Kind() != rawjson.Array:
		return s.apply(n, item)
	}
	for element := range item.Elements() {
		if err := s.apply(n, element); err != nil {
			return err
		}
	}
	return nil
}

func looksInsideArrays(n *jsonpath.Node) bool {
	return n.Op == jsonpath.Key || n.Op == jsonpath.AnyKey || n.Op == jsonpath.Filter ||
		n.Op == jsonpath.Method && n.Text != "type" && n.Text != "size"
}

// mismatch reports a document that lacks the structure that an accessor expects.
func (s scope) mismatch(code pgerror.Code, format string, args ...any) error {
	if s.lenient {
		return nil
	}
	return pgerror.New(code, format, args...)
}

func integer(n int) jsonb.Value { return jsonb.Number(strconv.Itoa(n)) }

func (s scope) apply(n *jsonpath.Node, item jsonb.Value) error {
	switch n.Op {
	case jsonpath.Literal:
		return s.pass(n.Next, n.Value)
	case jsonpath.Document:
		return s.pass(n.Next, s.document)
	case jsonpath.Current:
		return s.pass(n.Next, s.current)
	case jsonpath.Last:
		return s.pass(n.Next, integer(s.lastIndex))
	case jsonpath.Variable:
		if v, ok := s.variables.Field(n.Text); ok {
			return s.pass(n.Next, v)
		}
		return pgerror.New(pgerror.UndefinedObject, "could not find jsonpath variable \"%s\"", n.Text)
	case jsonpath.Key, jsonpath.AnyKey:
		return s.members(n, item)
	case jsonpath.AnyElement, jsonpath.Subscripts:
		return s.elements(n, item)
	case jsonpath.Descendants:
		s.lenient = true
		return s.descend(n, item, 0)
	case jsonpath.Filter:
		inner := s
		inner.current = item
		if result, err := inner.test(n.Args[0]); result != jsonb.True || err != nil {
			return err
		}
		return s.pass(n.Next, item)
	case jsonpath.Method:
		return s.method(n, item)
	case jsonpath.Sign:
		return s.sign(n)
	case jsonpath.Arithmetic:
		return s.arithmetic(n)
	}
	result, err := s.test(n)
	if err != nil {
		return err
	}
	return s.pass(n.Next, result)
}

// children yields the elements of an array, or the values of an object.
func children(v jsonb.Value) iter.Seq[jsonb.Value] {
	return func(yield func(jsonb.Value) bool) {
		switch v.Kind() {
		case rawjson.Array:
			v.Elements()(yield)
		case rawjson.Object:
			v.Members()(func(_, value jsonb.Value) bool { return yield(value) })
		}
	}
}

func (s scope) passChildren(n *jsonpath.Node, item jsonb.Value) error {
	for child := range children(item) {
		if err := s.pass(n, child); err != nil {
			return err
		}
	}
	return nil
}

func (s scope) members(n *jsonpath.Node, item jsonb.Value) error {
	switch isObject := item.Kind() == rawjson.Object; {
	case n.Op == jsonpath.AnyKey && isObject:
		return s.passChildren(n.Next, item)
	case n.Op == jsonpath.AnyKey:
		return s.mismatch(pgerror.JSONObjectNotFound, "jsonpath wildcard member accessor can only be applied to an object")
	case !isObject:
		return s.mismatch(pgerror.JSONMemberNotFound, "jsonpath member accessor can only be applied to an object")
	}
	if v, ok := item.Field(n.Text); ok {
		return s.pass(n.Next, v)
	}
	return s.mismatch(pgerror.JSONMemberNotFound, "JSON object does not contain key \"%s\"", n.Text)
}

func (s scope) elements(n *jsonpath.Node, item jsonb.Value) (err error) {
	if item.Kind() != rawjson.Array {
		if s.Strict {
			return s.mismatch(pgerror.JSONArrayNotFound, "jsonpath array accessor can only be applied to an array")
		}
		if item, err = jsonb.ArrayOf(item); err != nil {
			return err
		}
	}
	if n.Op == jsonpath.AnyElement {
		return s.passChildren(n.Next, item)
	}
	s.lastIndex = item.Len() - 1
	for bounds := range slices.Chunk(n.Args, 2) {
		from, err := s.index(bounds[0])
		to := from
		if err == nil && bounds[1] != nil {
			to, err = s.index(bounds[1])
		}
		if err == nil && (from < 0 || from > to || to > s.lastIndex) {
			err = s.mismatch(pgerror.InvalidJSONSubscript, "jsonpath array subscript is out of bounds")
		}
		for i := max(from, 0); err == nil && i <= min(to, s.lastIndex); i++ {
			element, _ := item.Index(i)
			err = s.pass(n.Next, element)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s scope) index(n *jsonpath.Node) (int, error) {
	items, err := s.collect(n)
	if err != nil {
		return 0, err
	}
	if len(items) == 1 && items[0].Kind() == rawjson.Number {
		if i, ok := number(items[0]).Trunc(0).Int64(); ok && i >= math.MinInt32 && i <= math.MaxInt32 {
			return int(i), nil
		}
	}
	return 0, pgerror.New(pgerror.InvalidJSONSubscript, "jsonpath array subscript is not a single number in the range of integer")
}

func (s scope) descend(n *jsonpath.Node, item jsonb.Value, level int) error {
	onlyLeaves := n.From == jsonpath.LastLevel && n.To == jsonpath.LastLevel
	if level >= n.From || onlyLeaves && level > 0 && item.IsScalar() {
		if err := s.pass(n.Next, item); err != nil {
			return err
		}
	}
	if level == n.To {
		return nil
	}
	for child := range children(item) {
		if err := s.descend(n, child, level+1); err != nil {
			return err
		}
	}
	return nil
}
