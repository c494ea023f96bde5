package roles

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/pgerror"
)

func (e *Editor) dropRoles(st *pg.DropRoleStmt) error {
	if subject := e.subject(); !subject.Superuser && !subject.CreateRole {
		return access.Denied("to drop role").
			WithDetail("Only roles with the CREATEROLE attribute and the ADMIN option " +
				"on the target roles may drop roles.")
	}
	var dropped []*catalog.Role
	for _, spec := range st.Roles {
		r, err := e.droppedRole(spec.GetRoleSpec(), st.MissingOk)
		if err != nil {
			return err
		}
		if r != nil {
			if err := e.dropRole(r); err != nil {
				return err
			}
			dropped = append(dropped, r)
		}
	}
	// One of the roles may have been all that needed another.
	for _, r := range dropped {
		if needs := e.needsOf(r.OID); needs != nil {
			const most = 100
			return pgerror.New(pgerror.DependentObjectsStillExist,
				"role \"%s\" cannot be dropped because some objects depend on it", r.Name).
				WithDetail("%s", strings.Join(needs[:min(len(needs), most)], "\n"))
		}
	}
	return nil
}

// droppedRole returns a role that the statement may drop, or nil if it is missing and that is forgiven.
func (e *Editor) droppedRole(spec *pg.RoleSpec, forgiven bool) (*catalog.Role, error) {
	if spec.Roletype != pg.RoleSpecType_ROLESPEC_CSTRING {
		return nil, pgerror.New(pgerror.InvalidParameterValue, "cannot use special role specifier in DROP ROLE")
	}
	r, err := e.role(spec)
	switch {
	case err != nil && forgiven:
		e.notice("%s, skipping", pgerror.From(err).Message)
		return nil, nil
	case err != nil:
		return nil, err
	case r.OID == e.Role:
		return nil, pgerror.New(pgerror.ObjectInUse, "current user cannot be dropped")
	case r.OID == e.Session || r.OID == e.Login:
		return nil, pgerror.New(pgerror.ObjectInUse, "session user cannot be dropped")
	}
	if err := e.mayManage("drop", r); err != nil {
		return nil, err
	}
	if r.OID < catalog.FirstOID {
		return nil, pgerror.New(pgerror.DependentObjectsStillExist,
			"cannot drop role %s because it is required by the database system", r.Name)
	}
	return r, nil
}

// dropRole removes a role, every membership of it, and its settings in each database.
func (e *Editor) dropRole(r *catalog.Role) error {
	ofIt := func(m catalog.Membership) bool { return m.Of == r.OID }
	for member := range e.Catalog().Roles() {
		if slices.ContainsFunc(member.Memberships, ofIt) {
			member = member.Clone()
			member.Memberships = slices.DeleteFunc(member.Memberships, ofIt)
			if err := e.putRole(member); err != nil {
				return err
			}
		}
	}
	for db := range e.Catalog().Databases() {
		if db.RoleSettings[r.OID] == nil {
			continue
		}
		if err := e.changeDatabase(db, func(db *catalog.Database) { delete(db.RoleSettings, r.OID) }); err != nil {
			return err
		}
	}
	return e.Edit(catalog.Change{OID: r.OID})
}

// needsOf describes what keeps a role from being dropped. Of what is in other
// databases it gives only counts, since the statement's role may have no right to know more.
func (e *Editor) needsOf(role uint32) (needs []string) {
	elsewhere := map[uint32]int{}
	for c := range e.Catalog().Contents() {
		if !slices.Contains(c.Mentions(), role) || c.Relation != nil && c.Relation.Index != nil {
			continue
		}
		if in := e.Catalog().DatabaseOf(c); in != 0 && in != e.Catalog().Database().OID {
			elsewhere[in]++
		} else {
			needs = append(needs, describeNeed(c, role))
		}
	}
	for db := range e.Catalog().Databases() {
		if count := elsewhere[db.OID]; count == 1 {
			needs = append(needs, "1 object in database "+db.Name)
		} else if count > 1 {
			needs = append(needs, strconv.Itoa(count)+" objects in database "+db.Name)
		}
	}
	return needs
}

// describeNeed says how an object mentions a role.
func describeNeed(c catalog.Change, role uint32) string {
	var o access.Object
	switch {
	case c.Role != nil:
		return "privileges for membership of role " + c.Role.Name
	case c.Relation != nil:
		o = access.Relation(c.Relation)
	case c.Schema != nil:
		o = access.Schema(c.Schema)
	default:
		o = access.Database(c.Database)
	}
	involves := func(g catalog.Grant) bool { return g.Grantee == role || g.Grantor == role }
	switch {
	case o.Owner == role:
		return "owner of " + o.Noun + " " + o.Name
	case c.Relation != nil || c.Schema != nil && c.Schema.Provided != nil || slices.ContainsFunc(o.ACL, involves):
		return "privileges for " + o.Noun + " " + o.Name
	}
	return "default privileges in " + o.Noun + " " + o.Name
}
