package roles

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/pgerror"
)

var classesByCode = map[string]*access.Class{
	access.Tables.Code: access.Tables, access.Sequences.Code: access.Sequences, access.Schemas.Code: access.Schemas,
	access.Functions.Code: access.Functions, access.Types.Code: access.Types,
}

func (e *Editor) alterDefaultPrivileges(st *pg.AlterDefaultPrivilegesStmt) error {
	options, err := pgtree.OptionsOf(st.Options)
	if err != nil {
		return err
	}
	class := classes[st.Action.Objtype]
	g, err := e.newGrant(st.Action, class, class.All)
	if err != nil {
		return err
	}
	if g.onColumns != nil {
		return pgerror.New(pgerror.InvalidGrantOperation, "default privileges cannot be set for columns")
	}
	schemas := pgtree.Strings(options.List("schemas"))
	if schemas != nil && class == access.Schemas {
		return pgerror.New(pgerror.InvalidGrantOperation,
			"cannot use IN SCHEMA clause when using GRANT/REVOKE ON SCHEMAS")
	}
	specs := options.List("roles")
	if specs == nil {
		return g.changeDefaults(e.Role, class, schemas)
	}
	for _, spec := range specs {
		creator, err := e.Holder(spec.GetRoleSpec())
		if err != nil {
			return err
		}
		if !e.subject().ActsAs(creator) {
			return access.Denied("to change default privileges")
		}
		if err := g.changeDefaults(creator, class, schemas); err != nil {
			return err
		}
	}
	return nil
}

// changeDefaults applies the statement to what creator will make in some schemas or, if there are none, anywhere.
func (g *grant) changeDefaults(creator uint32, class *access.Class, schemas []string) error {
	if schemas == nil {
		defaults, err := g.changedDefaults(g.Catalog().Database().Defaults, creator, class, false)
		if err != nil {
			return err
		}
		return g.changeDatabase(g.Catalog().Database(), func(db *catalog.Database) { db.Defaults = defaults })
	}
	for _, name := range schemas {
		s, err := g.FindSchema(name)
		if err != nil {
			return err
		}
		defaults, err := g.changedDefaults(s.Defaults, creator, class, true)
		if err != nil {
			return err
		}
		if err := g.changeSchema(s, func(s *catalog.Schema) { s.Defaults = defaults }); err != nil {
			return err
		}
	}
	return nil
}

func (g *grant) changedDefaults(
	list []catalog.DefaultPrivileges, creator uint32, class *access.Class, inSchema bool,
) ([]catalog.DefaultPrivileges, error) {
	before := class.DefaultsIn(list, creator)
	if before == nil {
		before = usualDefaults(class, creator, inSchema)
	}
	acl, err := g.change(class.Object("", catalog.Protection{Owner: creator, ACL: before}), creator, g.wanted(class))
	isOld := func(d catalog.DefaultPrivileges) bool { return d.Role == creator && d.Class == class.Code }
	changed := catalog.DefaultPrivileges{Role: creator, Class: class.Code, ACL: access.Sorted(acl)}
	return appendUnusual(slices.DeleteFunc(slices.Clone(list), isOld), changed, inSchema), err
}

// usualDefaults returns the default privileges that hold when none are stored.
func usualDefaults(class *access.Class, creator uint32, inSchema bool) catalog.ACL {
	if inSchema {
		return catalog.ACL{}
	}
	return class.Object("", catalog.Protection{Owner: creator}).Grants()
}

// appendUnusual leaves out an entry that changes nothing, and would only keep its role from being dropped.
func appendUnusual(
	list []catalog.DefaultPrivileges, d catalog.DefaultPrivileges, inSchema bool,
) []catalog.DefaultPrivileges {
	if slices.Equal(d.ACL, usualDefaults(classesByCode[d.Class], d.Role, inSchema)) {
		return list
	}
	return append(list, d)
}

// defaultsWithout returns a list that makes no mention of a role.
func defaultsWithout(list []catalog.DefaultPrivileges, role uint32, inSchema bool) (kept []catalog.DefaultPrivileges) {
	for _, d := range list {
		if d.Role != role {
			d.ACL = slices.DeleteFunc(slices.Clone(d.ACL), func(g catalog.Grant) bool { return g.Grantee == role })
			kept = appendUnusual(kept, d, inSchema)
		}
	}
	return kept
}
