package copier

import (
	"context"
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/table/files/listing"
	"github.com/dfd-sql/dfd/objstore"
)

// location is the file or folder that a COPY names.
type location struct {
	store objstore.Store
	// path is safe to show.
	path string
	// options are what another node needs to reach the same store.
	options map[string]string
}

// locate finds the store of a COPY, which takes the options for that as a table does.
func (c *Copier) locate(ctx context.Context, st *pg.CopyStmt) (l location, err error) {
	name, secret := objstore.CutSecret(st.Filename)
	if l.path, err = objstore.Absolute(name); err != nil {
		return l, err
	}
	l.options = map[string]string{}
	for _, node := range st.Options {
		option := node.GetDefElem()
		if err := listing.CheckOptionName(option.Defname, l.path); err != nil {
			return l, err
		}
		if table.IsStoreOption(option.Defname) {
			if l.options[option.Defname], err = storeOptionText(option); err != nil {
				return l, err
			}
		}
	}
	if secret != "" {
		l.options[objstore.SecretOption] = secret
	}
	l.store, err = c.Stores.Resolve(ctx, objstore.ResolveRequest{Location: l.path, Options: l.options})
	return l, err
}

// storeOptionText lets a boolean be spelled as COPY's others are: as on or off, or with no value.
func storeOptionText(option *pg.DefElem) (string, error) {
	if option.Defname != "anonymous" && option.Defname != "requester_pays" {
		return pgtree.OptionText(option), nil
	}
	on, err := pgtree.BoolOption(option)
	return strconv.FormatBool(on), err
}
