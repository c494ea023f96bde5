package ddl

import (
	"cmp"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/internal/function/contrib"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/pgerror"
)

// isAlwaysThere reports whether a name is that of the extension that every database has.
func isAlwaysThere(name *pg.Node) bool { return name.GetString_().GetSval() == contrib.PLpgSQL }

func (d *definer) createExtension(st *pg.CreateExtensionStmt) error {
	e, known := contrib.Named(st.Extname)
	switch {
	case !known:
		return pgerror.New(pgerror.FeatureNotSupported, "extension \"%s\" is not available", st.Extname).
			WithHint("The view pg_available_extensions lists those that are.")
	case e.Name == contrib.PLpgSQL || d.catalog().Extension(e.Name) != nil:
		return d.skipping(st.IfNotExists,
			pgerror.New(pgerror.DuplicateObject, "extension \"%s\" already exists", e.Name))
	}
	options, err := pgtree.OptionsOf(st.Options)
	if err != nil {
		return err
	}
	if err := cmp.Or(checkVersion(e, options), d.subject().Demand(catalog.Create, d.database())); err != nil {
		return err
	}
	name := d.firstOnPath()
	if option := options["schema"]; option != nil {
		name = pgtree.OptionText(option)
	}
	if name == "" {
		return pgerror.New(pgerror.InvalidSchemaName, "no schema has been selected to create in")
	}
	if namespace.IsSystem(name) || name == namespace.Temporary {
		return pgerror.Unsupported("creating an extension in schema \"%s\"", name)
	}
	schema, err := d.anySchema(name, false)
	if err != nil {
		return err
	}
	r, err := d.newRelationIn(schema.OID, catalog.ExtensionKey(e.Name), catalog.KindExtension, d.req.Role)
	if err != nil {
		return err
	}
	r.Comment, r.ACL = e.Comment, nil
	return d.put(r)
}

func checkVersion(e contrib.Extension, options pgtree.Options) error {
	if option := options["new_version"]; option != nil && pgtree.OptionText(option) != e.Version {
		return pgerror.New(pgerror.InvalidParameterValue, "extension \"%s\" has only version \"%s\"", e.Name, e.Version)
	}
	return nil
}

func (d *definer) findExtension(name string) (*catalog.Relation, error) {
	if name == contrib.PLpgSQL {
		return nil, pgerror.Unsupported("changing extension \"%s\"", name)
	}
	if r := d.catalog().Extension(name); r != nil {
		return r, nil
	}
	return nil, pgerror.New(pgerror.UndefinedObject, "extension \"%s\" does not exist", name)
}

// updateExtension is ALTER EXTENSION ... UPDATE, which finds each at its only version.
func (d *definer) updateExtension(st *pg.AlterExtensionStmt) error {
	if _, err := d.alteredType(pg.MakeStrNode(st.Extname), pg.ObjectType_OBJECT_EXTENSION); err != nil {
		return err
	}
	options, err := pgtree.OptionsOf(st.Options)
	if err != nil {
		return err
	}
	e, _ := contrib.Named(st.Extname)
	if err := checkVersion(e, options); err != nil {
		return err
	}
	d.notice("version \"%s\" of extension \"%s\" is already installed", e.Version, e.Name)
	return nil
}
