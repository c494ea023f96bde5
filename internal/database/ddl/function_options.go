package ddl

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// functionOptionsOf reads the options of a function but for SET, which alone may be repeated.
func functionOptionsOf(list []*pg.Node) (pgtree.Options, error) {
	return pgtree.OptionsOf(slices.DeleteFunc(slices.Clone(list), func(n *pg.Node) bool {
		return n.GetDefElem().Defname == "set"
	}))
}

// applyFunctionOptions changes f, which is new or a copy, by the options that CREATE and ALTER share.
func (d *definer) applyFunctionOptions(f *catalog.Function, list []*pg.Node) (err error) {
	for _, node := range list {
		option := node.GetDefElem()
		switch value := pgtree.OptionText(option); option.Defname {
		case "volatility":
			f.Volatility = value[:1]
		case "strict":
			f.Strict = IsOn(value)
		case "security":
			f.Definer = IsOn(value)
		case "leakproof":
			if f.Leakproof = IsOn(value); f.Leakproof && !d.subject().Superuser {
				err = pgerror.New(pgerror.InsufficientPrivilege, "only superuser can define a leakproof function")
			}
		case "parallel":
			if !slices.Contains([]string{"safe", "restricted", "unsafe"}, value) {
				return pgerror.New(pgerror.SyntaxError, "parameter \"parallel\" must be SAFE, RESTRICTED, or UNSAFE")
			}
			f.Parallel = value[:1]
		case "cost":
			f.Cost, err = positive("COST", value)
		case "rows":
			if f.Rows, err = positive("ROWS", value); err == nil && !f.ReturnsSet {
				err = invalidOption("ROWS is not applicable when function does not return a set")
			}
		case "set":
			err = d.setInFunction(f, option.Arg.GetVariableSetStmt())
		case "support", "transform":
			err = pgerror.Unsupported("%s for a function", strings.ToUpper(option.Defname))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// IsOn reads a Boolean that has been checked.
func IsOn(value string) bool {
	parsed, _ := types.Parse(types.Bool, value, &types.Settings{})
	return parsed.Bool()
}

func positive(option, value string) (float64, error) {
	n, err := strconv.ParseFloat(value, 32)
	if err != nil || n <= 0 {
		return 0, invalidOption("%s must be positive", option)
	}
	return n, nil
}

func (d *definer) setInFunction(f *catalog.Function, set *pg.VariableSetStmt) error {
	f.Settings = slices.DeleteFunc(slices.Clone(f.Settings), func(s catalog.Setting) bool {
		return set.Kind == pg.VariableSetKind_VAR_RESET_ALL || strings.EqualFold(s.Name, set.Name)
	})
	if set.Kind != pg.VariableSetKind_VAR_SET_VALUE && set.Kind != pg.VariableSetKind_VAR_SET_CURRENT {
		return nil
	}
	setting, err := d.Setting(set)
	if err != nil {
		return err
	}
	if !suitsInlining(setting.Name) {
		return pgerror.Unsupported("SET %s for a function", setting.Name).
			WithDetail("A function becomes part of the query that calls it, and shares that query's settings.")
	}
	f.Settings = append(f.Settings, setting)
	return nil
}

// suitsInlining reports whether a setting counts only while a body is bound, or changes no result.
func suitsInlining(name string) bool {
	switch name {
	case "search_path", "row_security", "work_mem", "jit", "plan_cache_mode", "client_min_messages":
		return true
	case "statement_timeout": // The statement's timer is running by the time of the call.
		return true
	}
	return strings.HasPrefix(name, "enable_") || strings.HasPrefix(name, "max_parallel_") ||
		strings.HasSuffix(name, "_cost") || strings.HasSuffix(name, "_collapse_limit")
}
