package session

import (
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/pgerror"
)

// optionText returns the value of a statement's option, or "" if it has none.
func optionText(option *pg.DefElem) string {
	switch arg := option.Arg.GetNode().(type) {
	case *pg.Node_String_:
		return arg.String_.Sval
	case *pg.Node_Integer:
		return strconv.Itoa(int(arg.Integer.Ival))
	case *pg.Node_Float:
		return arg.Float.Fval
	case *pg.Node_Boolean:
		return strconv.FormatBool(arg.Boolean.Boolval)
	case *pg.Node_AConst:
		return constantText(arg.AConst)
	}
	return ""
}

func constantText(c *pg.A_Const) string {
	switch value := c.GetVal().(type) {
	case *pg.A_Const_Ival:
		return strconv.Itoa(int(value.Ival.Ival))
	case *pg.A_Const_Fval:
		return value.Fval.Fval
	}
	return c.GetSval().GetSval()
}

// boolOption returns an option that is true if it is merely named.
func boolOption(option *pg.DefElem) (bool, error) {
	switch strings.ToLower(optionText(option)) {
	case "true", "on", "1":
		return true, nil
	case "false", "off", "0":
		return false, nil
	}
	if option.Arg == nil {
		return true, nil
	}
	return false, pgerror.New(pgerror.SyntaxError, "%s requires a Boolean value", option.Defname)
}
