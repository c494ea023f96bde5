package ddl

import (
	"maps"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/pgerror"
)

// alterExternalOptions is ALTER TABLE ... OPTIONS on r, which is a copy. The
// options decide how the files are read, so it refreshes the table too.
func (d *definer) alterExternalOptions(r *catalog.Relation, changes []*pg.Node) error {
	if r.External == nil {
		return pgerror.New(pgerror.WrongObjectType, "\"%s\" is not an external table", r.Name)
	}
	// An option can lead to other data, as a location does.
	if err := d.subject().DemandFiles(); err != nil {
		return err
	}
	options := map[string]string{}
	maps.Copy(options, r.External.Options)
	for _, node := range changes {
		change := node.GetDefElem()
		name := strings.ToLower(change.Defname)
		_, present := options[name]
		switch action := change.Defaction; {
		case r.External.Path != "" && table.IsStoreOption(name):
			// Such a table is opened with the server's rights, and not within --allow-path.
			return pgerror.New(pgerror.InsufficientPrivilege,
				"option \"%s\" cannot be changed, since table \"%s\" comes from the server's PATH", name, r.Name)
		case action == pg.DefElemAction_DEFELEM_DROP && !present:
			return pgerror.New(pgerror.UndefinedObject, "option \"%s\" not found", name)
		case action == pg.DefElemAction_DEFELEM_DROP:
			delete(options, name)
		case action != pg.DefElemAction_DEFELEM_SET && present:
			return pgerror.New(pgerror.DuplicateObject, "option \"%s\" provided more than once", name)
		default: // unlike PostgreSQL's, SET also adds an option
			options[name] = change.Arg.GetString_().GetSval()
		}
	}
	if len(options) == 0 {
		options = nil
	}
	r.External = new(*r.External)
	r.External.Options = options
	return d.putExternal(r)
}
