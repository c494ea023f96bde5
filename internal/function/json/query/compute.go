package query

import (
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/jsonpath"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
	"github.com/dfd-sql/dfd/pgerror"
)

func number(v jsonb.Value) decimal.Decimal {
	d, _ := decimal.Parse(v.Scalar()) // a jsonb number is a valid numeric
	return d
}

func (s scope) passNumber(n *jsonpath.Node, d decimal.Decimal) error {
	if err := d.Check(); err != nil {
		return err
	}
	return s.pass(n, jsonb.Number(d.String()))
}

func (s scope) sign(n *jsonpath.Node) error {
	items, err := s.operand(n.Args[0])
	for i := 0; i < len(items) && err == nil; i++ {
		switch {
		case items[i].Kind() != rawjson.Number && s.OnlyExistence && !s.Strict && n == s.Root && n.Next == nil:
		case items[i].Kind() != rawjson.Number:
			err = pgerror.New(pgerror.JSONNumberNotFound, "operand of unary jsonpath operator %s is not a numeric value", n.Text)
		case n.Text == "-":
			err = s.passNumber(n.Next, number(items[i]).Neg())
		default:
			err = s.pass(n.Next, items[i])
		}
	}
	return err
}

func (s scope) arithmetic(n *jsonpath.Node) (err error) {
	var operands [2][]jsonb.Value
	for i := range operands {
		if operands[i], err = s.operand(n.Args[i]); err != nil {
			return err
		}
	}
	for _, items := range operands {
		if len(items) != 1 || items[0].Kind() != rawjson.Number {
			return pgerror.New(pgerror.SingletonJSONItemRequired, "operand of jsonpath operator %s is not a single numeric value", n.Text)
		}
	}
	a, b := number(operands[0][0]), number(operands[1][0])
	switch n.Text {
	case "+":
		a = a.Add(b)
	case "-":
		a = a.Sub(b)
	case "*":
		a = a.Mul(b)
	case "/":
		a, err = a.Div(b)
	case "%":
		a, err = a.Mod(b)
	}
	if err != nil {
		return err
	}
	return s.passNumber(n.Next, a)
}

func (s scope) method(n *jsonpath.Node, item jsonb.Value) error {
	switch n.Text {
	case "type":
		if isMoment(item) {
			return s.pass(n.Next, jsonb.String(momentOf(item).t.String()))
		}
		return s.pass(n.Next, jsonb.String(item.Kind().String()))
	case "size":
		if item.Kind() == rawjson.Array {
			return s.pass(n.Next, integer(item.Len()))
		} else if !s.Strict {
			return s.pass(n.Next, integer(1))
		}
		return s.mismatch(pgerror.JSONArrayNotFound, "jsonpath item method .size() can only be applied to an array")
	case "keyvalue":
		return s.keyValue(n, item)
	case "datetime", "date", "time", "time_tz", "timestamp", "timestamp_tz":
		return s.toMoment(n, item)
	}
	result, ok := convert(n.Text, item)
	if ok && len(n.Args) > 0 {
		precision, scale, err := decimalArguments(n.Args)
		if err != nil {
			return err
		}
		d, err := number(result).Fit(precision, scale)
		result, ok = jsonb.Number(d.String()), err == nil
	}
	if !ok {
		return pgerror.New(pgerror.NonNumericJSONItem, "jsonpath item method .%s() cannot be applied to %.100s", n.Text, plain(item).JSON())
	}
	return s.pass(n.Next, result)
}

func decimalArguments(args []*jsonpath.Node) (precision, scale int, err error) {
	var values [2]int
	for i, arg := range args {
		v, err := types.Parse(types.Int4, arg.Value.Scalar(), &types.Settings{})
		if values[i] = int(v.N); err != nil {
			return 0, 0, pgerror.New(pgerror.NonNumericJSONItem, "argument of jsonpath item method .decimal() is out of range for type integer")
		}
	}
	_, err = types.NumericTypmod(values[0], values[1])
	return values[0], values[1], err
}

// convert applies a method that turns one scalar into another.
func convert(method string, item jsonb.Value) (_ jsonb.Value, ok bool) {
	isNumber := item.Kind() == rawjson.Number
	switch {
	case !item.IsScalar() || item == jsonb.Null:
		return "", false
	case method == "string":
		return jsonb.String(plain(item).Scalar()), true
	case method == "boolean" && isNumber:
		v, err := types.Parse(types.Int4, item.Scalar(), &types.Settings{})
		return jsonb.Bool(v.N != 0), err == nil
	case method == "boolean":
		v, err := types.Parse(types.Bool, item.Scalar(), &types.Settings{})
		return jsonb.Bool(v.Bool()), err == nil
	case isNumber && method == "abs":
		return jsonb.Number(number(item).Abs().String()), true
	case isNumber && method == "floor":
		return jsonb.Number(number(item).Floor().String()), true
	case isNumber && method == "ceiling":
		return jsonb.Number(number(item).Ceil().String()), true
	}
	return convertToNumber(method, item)
}

// convertToNumber serves the methods that take a number or a string.
func convertToNumber(method string, item jsonb.Value) (_ jsonb.Value, ok bool) {
	t, text, isNumber := types.Numeric, item.Scalar(), item.Kind() == rawjson.Number
	switch method {
	case "double":
		t = types.Float8
	case "integer":
		t = types.Int4
	case "bigint":
		t = types.Int8
	case "abs", "floor", "ceiling":
		return "", false
	}
	if isNumber && t.IsInteger() {
		text = number(item).Round(0).String()
	}
	v, err := types.Parse(t, text, &types.Settings{})
	if err != nil {
		return "", false
	}
	var d decimal.Decimal
	switch {
	case !t.Is(types.KindFloat8):
		d = types.DecimalOf(t, v)
	case isNumber:
		d = number(item)
	default:
		d = decimal.FromFloat(v.Float(), 64)
	}
	return jsonb.Number(d.String()), d.IsFinite()
}

// keyValue gives each member of an object as an object, with an id that tells
// which it came from. The whole document's is 0.
func (s scope) keyValue(n *jsonpath.Node, item jsonb.Value) error {
	if item.Kind() != rawjson.Object {
		return pgerror.New(pgerror.JSONObjectNotFound, "jsonpath item method .keyvalue() can only be applied to an object")
	}
	id := 0
	if item != s.document {
		s.objects++
		id = s.objects
	}
	for key, value := range item.Members() {
		var b jsonb.Builder
		b.Open(rawjson.Object)
		for _, child := range [...]jsonb.Value{jsonb.String("id"), integer(id), jsonb.String("key"), key, jsonb.String("value"), value} {
			b.Add(child)
		}
		b.Close()
		pair, err := b.Finish()
		if err == nil {
			err = s.pass(n.Next, pair)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
