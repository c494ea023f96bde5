package substrait

import (
	"cmp"
	"slices"
	"strings"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// callMessage is what the calls of scalar, aggregate and window functions have in common.
type callMessage interface {
	GetFunctionReference() uint32
	GetArguments() []*pb.FunctionArgument
	GetOptions() []*pb.FunctionOption
	GetOutputType() *pb.Type
}

// call is a call whose arguments are bound.
type call struct {
	*binder
	// name is the standard's, if it has the function.
	name string
	args []plan.Expr
	// enums are the arguments that are keywords, in upper case.
	enums []string
	// options are those that nothing has acted on yet.
	options []*pb.FunctionOption
	// declared is the type of the result, or nil if the plan leaves it open.
	declared *pb.Type
}

// call binds the arguments of a call. Early plans list them in old instead.
func (s scope) call(m callMessage, old []*pb.Expression) *call {
	compound, declared := s.functions[m.GetFunctionReference()]
	if !declared {
		s.malformed("no function has the anchor %d", m.GetFunctionReference())
	}
	c := &call{binder: s.binder, name: baseName(compound), options: slices.Clone(m.GetOptions()), declared: m.GetOutputType()}
	if s.dataFusion {
		c.name = cmp.Or(dataFusionNames[c.name], c.name)
	}
	if len(m.GetArguments()) == 0 {
		c.args = s.exprs(old)
	}
	for _, arg := range m.GetArguments() {
		switch a := arg.ArgType.(type) {
		case *pb.FunctionArgument_Value:
			c.args = append(c.args, s.expr(a.Value))
		case *pb.FunctionArgument_Enum:
			c.enums = append(c.enums, strings.ToUpper(a.Enum))
		default:
			s.Fail(errUnhandled("argument", arg))
		}
	}
	return c
}

// takes reports whether the call has between least and most arguments, and fails if not.
func (c *call) takes(least, most int) bool {
	if len(c.args) < least || len(c.args) > most {
		c.Fail(pgerror.New(pgerror.UndefinedFunction, "Substrait function %s does not take %d arguments", c.name, len(c.args)))
	}
	return !c.Failed()
}

// option returns the first value of an option that the plan will accept and
// that is among supported. The first of those is the default.
func (c *call) option(name string, supported ...string) string {
	i := slices.IndexFunc(c.options, func(o *pb.FunctionOption) bool { return strings.EqualFold(o.Name, name) })
	if i < 0 {
		return supported[0]
	}
	wanted := c.options[i].Preference
	c.options = slices.Delete(c.options, i, i+1)
	for _, value := range wanted {
		if value = strings.ToUpper(value); slices.Contains(supported, value) {
			return value
		}
	}
	c.unsupported("function %s with %s = %s", c.name, name, strings.Join(wanted, " or "))
	return supported[0]
}

// usualOptions gives the value that holds for every function that does not ask for the option.
var usualOptions = map[string]string{
	"overflow": "ERROR", "on_domain_error": "ERROR", "on_division_by_zero": "ERROR", "on_log_zero": "ERROR",
	"rounding": "TIE_TO_EVEN", "division_type": "TRUNCATE", "case_sensitivity": "CASE_SENSITIVE",
	"negative_start": "LEFT_OF_BEGINNING", "spaces_only": "TRUE",
}

// checkRest refuses the options and keywords that nothing has acted on.
func (c *call) checkRest() {
	for len(c.options) > 0 {
		name := c.options[0].Name
		c.option(name, usualOptions[strings.ToLower(name)])
	}
	if len(c.enums) > 0 {
		c.unsupported("function %s with the argument %s", c.name, c.enums[0])
	}
}

// result gives e the type that the plan declares for the call, where that changes any value.
func (c *call) result(e plan.Expr) plan.Expr {
	if c.declared.GetKind() == nil || c.Failed() {
		return e
	}
	from, to := e.Type(), c.typeOf(c.declared)
	_, scale, _ := types.NumericPrecision(to.Typmod())
	switch {
	case from.Is(types.KindNumeric) && to.Is(types.KindNumeric) && (!from.IsFixed() || int(from.Scale) != scale):
	case from.SameKind(to), isString(from) && isString(to):
		return e
	case to.IsInteger() && (from.Is(types.KindNumeric) || isFloat(from)) && c.name != "sum":
		// Such a function, the average of integers for one, drops the fraction.
		e = c.Call("trunc", e)
	}
	return c.Cast(e, to)
}

// sqlArgs returns args as the SQL function of the given name takes them.
// Producers count in 64 bits where PostgreSQL does in 32.
func (c *call) sqlArgs(name string, args []plan.Expr) []plan.Expr {
	if !c.Knows(name) {
		c.unsupported("function %s", c.name)
	}
	args = slices.Clone(args)
	for i := len(args) - 1; i >= 0 && !c.Failed() && !c.Accepts(name, args); i-- {
		if args[i].Type().Is(types.KindInt8) {
			args[i] = c.Cast(args[i], types.Int4)
		}
	}
	return args
}

// sql calls a scalar function of SQL.
func (c *call) sql(name string, args ...plan.Expr) plan.Expr {
	return c.Call(name, c.sqlArgs(name, args)...)
}
