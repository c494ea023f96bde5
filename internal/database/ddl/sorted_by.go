package ddl

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/function/text"
	"github.com/dfd-sql/dfd/pgerror"
)

// setTableOptions gives a relation, which is a copy, the options of WITH or SET or, if reset, takes them away.
// All but sorted_by tune PostgreSQL's storage, and mean nothing here.
func setTableOptions(r *catalog.Relation, list []*pg.Node, reset bool) (err error) {
	seen := false
	for _, node := range list {
		option := node.GetDefElem()
		switch {
		case option.Defname != "sorted_by":
			if r.Managed() && !reset && !isStorageParameter(option.Defname) {
				return invalidOption("unrecognized parameter \"%s\"", option.Defname)
			}
			continue
		case reset:
			r.SortedBy = nil
		case option.Defnamespace != "" || r.Kind != catalog.KindExternalTable && !r.Managed():
			return invalidOption("unrecognized parameter \"sorted_by\"")
		case !r.Managed():
			return pgerror.Unsupported("sorted_by for external table \"%s\"", r.Name)
		case seen:
			return invalidOption("parameter \"sorted_by\" specified more than once")
		default:
			if r.SortedBy, err = sortColumns(r, option); err != nil {
				return err
			}
		}
		seen = true
	}
	return nil
}

// isStorageParameter reports whether PostgreSQL's tables have an option, so that a misspelt one is not ignored.
func isStorageParameter(name string) bool {
	switch name {
	case "fillfactor", "toast_tuple_target", "parallel_workers", "user_catalog_table", "oids",
		"vacuum_index_cleanup", "vacuum_truncate", "log_autovacuum_min_duration":
		return true
	}
	return strings.HasPrefix(name, "autovacuum_")
}

// sortColumns returns the numbers of the columns that the option sorted_by names.
func sortColumns(table *catalog.Relation, option *pg.DefElem) (numbers []int16, err error) {
	names, ok := text.SplitNames(optionWord(option), ',')
	if !ok || len(names) == 0 || option.Arg == nil {
		return nil, pgerror.New(pgerror.InvalidParameterValue,
			"invalid value for parameter \"sorted_by\": \"%s\"", optionWord(option)).
			WithHint("List the names of columns, as in sorted_by = 'day, id'.")
	}
	for _, name := range names {
		c := table.ColumnNamed(name)
		switch {
		case c == nil:
			return nil, pgerror.New(pgerror.UndefinedColumn, "column \"%s\" named in sorted_by does not exist", name)
		case slices.Contains(numbers, c.Number):
			return nil, pgerror.New(pgerror.DuplicateColumn, "column \"%s\" appears twice in sorted_by", name)
		}
		if err := checkSortable(c); err != nil {
			return nil, err
		}
		numbers = append(numbers, c.Number)
	}
	return numbers, nil
}

func checkSortable(c *catalog.Column) error {
	if c.Type.Comparable() {
		return nil
	}
	return pgerror.New(pgerror.UndefinedFunction, "could not identify an ordering operator for type %s", c.Type).
		WithDetail("Column \"%s\" is named in sorted_by.", c.Name)
}
