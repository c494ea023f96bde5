package ddl

import (
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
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
		case option.Defname == "check_option" && reset:
			view.CheckOption = ""
		case option.Defname == "check_option":
			view.CheckOption = strings.ToLower(optionWord(option))
			if view.CheckOption != "local" && view.CheckOption != "cascaded" {
				return nil, invalidOption("invalid value for enum option \"check_option\": %s", optionWord(option))
			}
		case reset:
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

// checkCheckOption refuses CHECK OPTION on a view that cannot be written.
func (d *definer) checkCheckOption(view *catalog.View) error {
	if view.CheckOption == "" {
		return nil
	}
	statements, err := sql.Parse(StoredQuery(view))
	if err != nil {
		return err
	}
	if reason := sql.NotUpdatable(statements[0].Node.GetSelectStmt(), d.req.Scope.Env.Functions); reason != "" {
		return pgerror.New(pgerror.FeatureNotSupported,
			"WITH CHECK OPTION is supported only on automatically updatable views").
			WithHint("%s", reason)
	}
	return nil
}
