package ddl

import (
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// withViewOptions returns a copy of a view with the options of WITH or SET or, if reset, without them.
func withViewOptions(view catalog.View, list []*pg.Node, reset bool) (*catalog.View, error) {
	for _, node := range list {
		option := node.GetDefElem()
		flag := map[string]*bool{"security_invoker": &view.Invoker, "security_barrier": &view.Barrier}[option.Defname]
		switch {
		case flag != nil:
			value, err := types.Parse(types.Bool, optionWord(option), &types.Settings{})
			if err != nil {
				return nil, invalidOption("invalid value for boolean option \"%s\": %s", option.Defname, optionWord(option))
			}
			*flag = value.Bool() && !reset
		case reset:
		case option.Defname == "check_option":
			return nil, pgerror.Unsupported("WITH CHECK OPTION")
		default:
			return nil, invalidOption("unrecognized parameter \"%s\"", option.Defname)
		}
	}
	return &view, nil
}

// optionWord returns the value of an option, which is true if it is merely named.
func optionWord(option *pg.DefElem) string {
	switch arg := option.Arg.GetNode().(type) {
	case nil:
		return "true"
	case *pg.Node_Integer:
		return strconv.Itoa(int(arg.Integer.Ival))
	case *pg.Node_TypeName: // a bare word
		return arg.TypeName.Names[0].GetString_().GetSval()
	}
	return option.Arg.GetString_().GetSval()
}
