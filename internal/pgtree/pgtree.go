// Package pgtree reads the small parts that many statements have in the tree of
// PostgreSQL's parser: lists of names, and options with their values.
package pgtree

import (
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/pgerror"
)

// OptionText returns the value of a statement's option, or "" if it has none.
func OptionText(option *pg.DefElem) string {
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
		return ConstantText(arg.AConst)
	}
	return ""
}

// ConstantText returns a number or a string as it was written.
func ConstantText(c *pg.A_Const) string {
	switch value := c.GetVal().(type) {
	case *pg.A_Const_Ival:
		return strconv.Itoa(int(value.Ival.Ival))
	case *pg.A_Const_Fval:
		return value.Fval.Fval
	}
	return c.GetSval().GetSval()
}

// BoolOption returns an option that is true if it is merely named.
func BoolOption(option *pg.DefElem) (bool, error) {
	switch strings.ToLower(OptionText(option)) {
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

// Options holds the options of a statement by their names in the tree.
type Options map[string]*pg.DefElem

// OptionsOf reads a list of options, of which none may be given twice.
func OptionsOf(list []*pg.Node) (Options, error) {
	options := Options{}
	for _, node := range list {
		option := node.GetDefElem()
		if options[option.Defname] != nil {
			return nil, pgerror.New(pgerror.SyntaxError, "conflicting or redundant options").At(int(option.Location))
		}
		options[option.Defname] = option
	}
	return options, nil
}

// List returns the items of an option whose value is a list, or nil.
func (o Options) List(name string) []*pg.Node { return o[name].GetArg().GetList().GetItems() }

// Strings returns the values of a list of strings, such as the parts of a dotted name.
func Strings(nodes []*pg.Node) (names []string) {
	for _, node := range nodes {
		names = append(names, node.GetString_().GetSval())
	}
	return names
}

// ObjectWords returns what a statement calls a kind of object.
func ObjectWords(object pg.ObjectType) string {
	return strings.ReplaceAll(strings.TrimPrefix(object.String(), "OBJECT_"), "_", " ")
}
