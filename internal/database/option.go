package database

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/pgerror"
)

// optionSet holds the options of a statement by their names in the tree.
type optionSet map[string]*pg.DefElem

func optionsOf(list []*pg.Node) (optionSet, error) {
	options := optionSet{}
	for _, node := range list {
		option := node.GetDefElem()
		if options[option.Defname] != nil {
			return nil, pgerror.New(pgerror.SyntaxError, "conflicting or redundant options").At(int(option.Location))
		}
		options[option.Defname] = option
	}
	return options, nil
}
