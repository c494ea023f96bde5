package substrait

import (
	"math"
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"github.com/dfd-sql/dfd/internal/function/conditional"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// scalar says how to compute a function that has another name or meaning in SQL.
type scalar struct {
	// least and most bound the number of arguments.
	least, most int
	bind        func(c *call, args []plan.Expr) plan.Expr
}

const many = math.MaxInt

func (s scope) scalarFunction(f *pb.Expression_ScalarFunction) plan.Expr {
	c := s.call(f, f.Args)
	def := c.definition()
	if !c.takes(def.least, def.most) {
		return null()
	}
	var e plan.Expr
	if c.asksForASCII() {
		e = c.InASCII(func() plan.Expr { return def.bind(c, c.args) })
	} else {
		e = def.bind(c, c.args)
	}
	c.checkRest()
	return c.result(e)
}

func (c *call) definition() scalar {
	if def, known := dataFusionScalars[c.name]; known && c.dataFusion {
		return def
	}
	for _, table := range []map[string]scalar{scalars, stringScalars} {
		if def, known := table[c.name]; known {
			return def
		}
	}
	return renamed(c.name)
}

// scalars holds the standard's boolean, comparison, arithmetic and datetime
// functions. A name that is in no table is looked up among those of SQL.
var scalars = map[string]scalar{
	"and": {0, many, func(c *call, args []plan.Expr) plan.Expr { return plan.AllOf(c.conditions(args)) }},
	"or":  {0, many, func(c *call, args []plan.Expr) plan.Expr { return anyOf(c.conditions(args)) }},
	"not": {1, 1, func(c *call, args []plan.Expr) plan.Expr { return not(c.conditions(args)[0]) }},
	"xor": {2, 2, func(c *call, args []plan.Expr) plan.Expr {
		args = c.conditions(args)
		return c.Compare(plan.Ne, args[0], args[1])
	}},
	"and_not": {2, 2, func(c *call, args []plan.Expr) plan.Expr {
		args = c.conditions(args)
		return plan.AllOf([]plan.Expr{args[0], not(args[1])})
	}},

	"equal": comparison(plan.Eq), "not_equal": comparison(plan.Ne),
	"lt": comparison(plan.Lt), "lte": comparison(plan.Le), "gt": comparison(plan.Gt), "gte": comparison(plan.Ge),
	"is_distinct_from": comparison(plan.Distinct), "is_not_distinct_from": comparison(plan.NotDistinct),
	"between": reusing(3, 3, func(c *call, args []plan.Expr) plan.Expr {
		return plan.AllOf([]plan.Expr{c.compare(plan.Ge, args[0], args[1]), c.compare(plan.Le, args[0], args[2])})
	}),
	"is_null": {1, 1, isNull}, "is_not_null": negated(scalar{1, 1, isNull}),
	"is_true": is(true), "is_not_true": negated(is(true)), "is_false": is(false), "is_not_false": negated(is(false)),
	"is_nan": magnitude(plan.Eq, math.NaN()), "is_infinite": magnitude(plan.Eq, math.Inf(1)), "is_finite": magnitude(plan.Lt, math.Inf(1)),
	"nullif": {2, 2, func(c *call, args []plan.Expr) plan.Expr { return c.NullIf(args[0], args[1]) }},
	"coalesce": {1, many, func(c *call, args []plan.Expr) plan.Expr {
		args, t := c.Unify("coalesce", args)
		return &plan.Coalesce{Args: args, T: t}
	}},
	"least_skip_null": extreme(conditional.Least), "least": strict(extreme(conditional.Least)),
	"greatest_skip_null": extreme(conditional.Greatest), "greatest": strict(extreme(conditional.Greatest)),

	"add": operator(2, "+"), "add_intervals": operator(2, "+"), "subtract": operator(2, "-"), "negate": operator(1, "-"),
	"multiply": operator(2, "*"), "divide": operator(2, "/"), "modulus": operator(2, "%"),
	"bitwise_not": operator(1, "~"), "bitwise_and": operator(2, "&"), "bitwise_or": operator(2, "|"), "bitwise_xor": operator(2, "#"),
	"shift_left": shift("<<"), "shift_right": shift(">>"),
	"round": {1, 2, round},
	"log2":  {1, 1, func(c *call, args []plan.Expr) plan.Expr { return c.logarithm(args[0], integer(2)) }},
	"logb":  {2, 2, func(c *call, args []plan.Expr) plan.Expr { return c.logarithm(args[0], args[1]) }},

	"extract": {1, 2, extract}, "date_part": {2, 2, extract},
	"assume_timezone": {2, 2, func(c *call, args []plan.Expr) plan.Expr {
		return c.Call("timezone", args[1], c.Cast(args[0], types.Timestamp))
	}},
	"local_timestamp": {2, 2, func(c *call, args []plan.Expr) plan.Expr { return c.Call("timezone", args[1], args[0]) }},
}

func renamed(name string) scalar {
	return scalar{0, many, func(c *call, args []plan.Expr) plan.Expr { return c.sql(name, args...) }}
}

func operator(count int, symbol string) scalar {
	return scalar{count, count, func(c *call, args []plan.Expr) plan.Expr { return c.Operator(symbol, args...) }}
}

func comparison(op plan.CompareOp) scalar {
	return scalar{2, 2, func(c *call, args []plan.Expr) plan.Expr { return c.compare(op, args[0], args[1]) }}
}

func negated(f scalar) scalar {
	return scalar{f.least, f.most, func(c *call, args []plan.Expr) plan.Expr { return not(f.bind(c, args)) }}
}

// reusing returns a function that may use each argument more than once.
func reusing(least, most int, bind func(*call, []plan.Expr) plan.Expr) scalar {
	return scalar{least, most, func(c *call, args []plan.Expr) plan.Expr {
		return c.Reusing(args, func(args []plan.Expr) plan.Expr { return bind(c, args) })
	}}
}

// strict returns f, changed to give NULL if any argument is.
func strict(f scalar) scalar {
	return reusing(f.least, f.most, func(c *call, args []plan.Expr) plan.Expr {
		missing := anyOf(mapSlice(args, func(arg plan.Expr) plan.Expr { return &plan.IsNull{Arg: c.Typed(arg)} }))
		return c.Case([]plan.When{{Cond: missing, Result: null()}}, f.bind(c, args))
	})
}

func (c *call) conditions(args []plan.Expr) []plan.Expr {
	return mapSlice(args, func(arg plan.Expr) plan.Expr { return c.Condition(c.name, arg) })
}

func anyOf(terms []plan.Expr) plan.Expr {
	switch len(terms) {
	case 0:
		return plan.Bool(false)
	case 1:
		return terms[0]
	}
	return &plan.Or{Args: terms}
}

func isNull(c *call, args []plan.Expr) plan.Expr { return &plan.IsNull{Arg: c.Typed(args[0])} }

func is(truth bool) scalar {
	return scalar{1, 1, func(c *call, args []plan.Expr) plan.Expr {
		return c.Compare(plan.NotDistinct, c.conditions(args)[0], plan.Bool(truth))
	}}
}

// magnitude compares the absolute value of a float with bound. NaN equals itself, and is the greatest.
func magnitude(op plan.CompareOp, bound float64) scalar {
	return scalar{1, 1, func(c *call, args []plan.Expr) plan.Expr {
		return c.Compare(op, c.Call("abs", args[0]), &plan.Const{T: types.Float8, Value: types.FloatValue(bound)})
	}}
}

func extreme(name string) scalar {
	return scalar{1, many, func(c *call, args []plan.Expr) plan.Expr { return c.Extreme(name, args) }}
}

func shift(symbol string) scalar {
	return scalar{2, 2, func(c *call, args []plan.Expr) plan.Expr {
		return c.Operator(symbol, args[0], c.Cast(args[1], types.Int4))
	}}
}

// round rounds as a numeric does, since PostgreSQL's floats round only to integers, and ties to even.
func round(c *call, args []plan.Expr) plan.Expr {
	t := c.Typed(args[0]).Type()
	name := "round"
	if c.option("rounding", "TIE_AWAY_FROM_ZERO", "TRUNCATE") == "TRUNCATE" {
		name = "trunc"
	}
	if t.Is(types.KindNumeric) {
		return c.sql(name, args...)
	}
	return c.Cast(c.sql(name, append([]plan.Expr{c.Cast(args[0], types.Numeric)}, args[1:]...)...), t)
}

func (c *call) logarithm(x, base plan.Expr) plan.Expr {
	return c.Cast(c.Call("log", c.Cast(base, types.Numeric), c.Cast(x, types.Numeric)), types.Float8)
}

// component says how to get one of extract's components from a field of PostgreSQL's.
type component struct {
	field string
	// first is the least value of a field that can be counted from 0 or 1, and else -1.
	first int
	// modulus, if not zero, drops the larger units that the field includes.
	modulus int
}

var components = map[string]component{
	"YEAR": {"year", -1, 0}, "ISO_YEAR": {"isoyear", -1, 0}, "QUARTER": {"quarter", 1, 0}, "MONTH": {"month", 1, 0},
	"DAY": {"day", 1, 0}, "DAY_OF_YEAR": {"doy", 1, 0}, "ISO_WEEK": {"week", 1, 0},
	"MONDAY_DAY_OF_WEEK": {"isodow", 1, 0}, "SUNDAY_DAY_OF_WEEK": {"dow", 0, 0},
	"HOUR": {"hour", -1, 0}, "MINUTE": {"minute", -1, 0}, "SECOND": {"second", -1, 0},
	"MILLISECOND": {"milliseconds", -1, 1e3}, "MICROSECOND": {"microseconds", -1, 1e3}, "SUBSECOND": {"microseconds", -1, 1e6},
	"UNIX_TIME": {"epoch", -1, 0},
}

// extract has keywords for the component and for what it is counted from, and
// may have a time zone. Without keywords it is PostgreSQL's.
func extract(c *call, args []plan.Expr) plan.Expr {
	if len(c.enums) == 0 {
		return c.Call("extract", args...)
	}
	part, known := components[c.enums[0]]
	if !known {
		return c.unsupported("function extract of %s", c.enums[0])
	}
	first := 1
	if c.enums = c.enums[1:]; len(c.enums) > 0 && (c.enums[0] == "ONE" || c.enums[0] == "ZERO") {
		first, c.enums = slices.Index([]string{"ZERO", "ONE"}, c.enums[0]), c.enums[1:]
	}
	moment := args[0]
	if len(args) == 2 && part.field != "epoch" {
		moment = c.Call("timezone", args[1], moment)
	}
	e := c.Cast(c.Call("floor", c.Call("extract", untyped(part.field), moment)), types.Int8)
	switch {
	case part.modulus != 0:
		return c.Operator("%", e, integer(part.modulus))
	case part.first >= 0 && part.first != first:
		return c.Operator("+", e, integer(first-part.first))
	}
	return e
}
