package pgcatalog

// This file shows what has been granted.

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func (r *relation) object() access.Object { return access.Relation(&r.Relation) }

func (m *model) ownerName(o access.Object) types.Value { return str(m.roleName(o.Owner)) }

// concerns reports whether the standard's views show an object to the statement's role.
func (m *model) concerns(o access.Object) bool {
	return m.subject.ActsAs(o.Owner) || m.subject.May(o.Class.All, o)
}

// shows is like concerns, for a relation: a privilege on one column is enough.
func (m *model) shows(r *relation) bool {
	return m.concerns(r.object()) || m.subject.MayAnyColumn(access.Columns.All, &r.Relation)
}

// systemProtection is that of one of the system's tables.
func systemProtection(name string) catalog.Protection {
	if access.HoldsVerifiers(name) {
		return catalog.Protection{}
	}
	return access.Tables.Shared(catalog.FirstSuperuser, catalog.Select)
}

// aclOf returns an array of aclitem, or NULL for what an object starts with.
func (m *model) aclOf(acl catalog.ACL) types.Value {
	if acl == nil {
		return types.Null
	}
	return array(each(acl, m.aclItem)...)
}

var plainRoleName = regexp.MustCompile(`^\w*$`)

// aclName returns a role as an aclitem spells it.
func (m *model) aclName(oid uint32) string {
	name := cmp.Or(m.roles.Name(oid), either(oid == catalog.Public, "", strconv.FormatUint(uint64(oid), 10)))
	return either(plainRoleName.MatchString(name), name, `"`+strings.ReplaceAll(name, `"`, `""`)+`"`)
}

// aclItem returns a grant as "grantee=letters/grantor".
func (m *model) aclItem(g catalog.Grant) types.Value {
	var letters []byte
	for p := range access.Each(g.Privileges) {
		if letters = append(letters, p.Letter); g.Grantable&p.Bit != 0 {
			letters = append(letters, '*')
		}
	}
	return str(m.aclName(g.Grantee) + "=" + string(letters) + "/" + m.aclName(g.Grantor))
}

var aclItemText = regexp.MustCompile(`^(\w*|"(?:[^"]|"")*")=([a-zA-Z*]*)/(\w+|"(?:[^"]|"")*")$`)

// parseACLItem undoes aclItem.
func (m *model) parseACLItem(item string) (g catalog.Grant, err error) {
	parts := aclItemText.FindStringSubmatch(item)
	if parts == nil {
		return g, pgerror.New(pgerror.InvalidTextRepresentation, "invalid input syntax for type aclitem: \"%s\"", item)
	}
	for p := range access.Each(^catalog.Privileges(0)) {
		g.Privileges |= either(strings.Contains(parts[2], string(p.Letter)), p.Bit, 0)
		g.Grantable |= either(strings.Contains(parts[2], string(p.Letter)+"*"), p.Bit, 0)
	}
	oidOf := func(name string) uint32 {
		if name == "" || err != nil {
			return catalog.Public
		}
		if name[0] == '"' {
			name = strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
		}
		var oid uint32
		oid, err = m.findRole(name)
		return oid
	}
	g.Grantee, g.Grantor = oidOf(parts[1]), oidOf(parts[3])
	return g, err
}

func (m *model) defaultPrivilegeRows(add func(row)) {
	// These OIDs keep clear of the other derived ones, since pg_dump looks objects up by OID.
	oid := uint32(firstDerivedOID + firstDerivedOID/2)
	addAll := func(schema uint32, defaults []catalog.DefaultPrivileges) {
		for _, d := range defaults {
			oid++
			add(row{
				"oid": number(oid), "defaclrole": number(d.Role), "defaclnamespace": number(schema),
				"defaclobjtype": str(d.Class), "defaclacl": array(each(d.ACL, m.aclItem)...),
			})
		}
	}
	addAll(0, m.stored.Catalog.Database().Defaults)
	for _, s := range m.schemas {
		addAll(s.OID, s.Defaults)
	}
}

// initialPrivilegeRows tell pg_dump that the grants on the system's objects are not a user's.
func (m *model) initialPrivilegeRows(add func(row)) {
	initial := func(class, oid uint32, acl catalog.ACL) {
		if acl != nil {
			add(row{"objoid": number(oid), "classoid": number(class), "privtype": str("i"), "initprivs": m.aclOf(acl)})
		}
	}
	initial(pgNamespaceOID, pgCatalogOID, m.schemaByOID(pgCatalogOID).ACL)
	for _, r := range m.relations() {
		if r.schema.OID == pgCatalogOID {
			initial(pgClassOID, r.OID, r.ACL)
		}
	}
}

// eachPrivilege visits what the standard's views show of some privileges on
// o, which is r or one of its columns.
func (m *model) eachPrivilege(r *relation, o access.Object, shown catalog.Privileges, withPublic bool, visit func(row)) {
	for _, g := range o.Grants() {
		public := g.Grantee == catalog.Public
		if concerned := m.subject.ActsAs(g.Grantor) || !public && m.subject.ActsAs(g.Grantee); !concerned && (!public || !withPublic) {
			continue
		}
		owns := !public && access.As(m.stored.Catalog, g.Grantee).ActsAs(o.Owner)
		for p := range access.Each(g.Privileges & shown) {
			visit(m.naming(row{
				"grantor": str(m.roleName(g.Grantor)), "grantee": str(either(public, "PUBLIC", m.roleName(g.Grantee))),
				"privilege_type": str(p.Keyword), "is_grantable": yesOrNo(owns || g.Grantable&p.Bit != 0),
			}, either(r.hasRows(), "table", "object"), r.schema, r.Name))
		}
	}
}

func standardTableGrants(withPublic bool) filler {
	return func(m *model, add func(row)) {
		for _, r := range m.relations() {
			m.eachPrivilege(r, r.object(), either(r.hasRows(), access.Tables.All&^catalog.Maintain, 0), withPublic, func(grant row) {
				grant["with_hierarchy"] = yesOrNo(grant["privilege_type"].S == "SELECT")
				add(grant)
			})
		}
	}
}

func standardColumnGrants(withPublic bool) filler {
	return func(m *model, add func(row)) {
		for _, r := range m.relations() {
			for _, c := range either(r.hasRows(), r.Columns, nil) {
				o := access.Column(&r.Relation, &c)
				o.ACL = o.Granting(r.object().Grants()...)
				m.eachPrivilege(r, o, access.Columns.All, withPublic, func(grant row) {
					grant["column_name"] = str(c.Name)
					add(grant)
				})
			}
		}
	}
}

func (m *model) standardUsageGrantRows(add func(row)) {
	m.each(catalog.KindSequence, func(r *relation) {
		m.eachPrivilege(r, r.object(), catalog.Usage, true, func(grant row) {
			grant["object_type"] = str("SEQUENCE")
			add(grant)
		})
	})
}
