package roles

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/pgerror"
)

// MayGiveTo says why the statement cannot make a role the owner of something.
func (e *Editor) MayGiveTo(owner uint32) error {
	if e.subject().MayBecome(owner) {
		return nil
	}
	return pgerror.New(pgerror.InsufficientPrivilege, "must be able to SET ROLE \"%s\"", e.nameOf(owner))
}

// MayCreateDatabases reports whether the statement's role has CREATEDB.
func (e *Editor) MayCreateDatabases() bool {
	subject := e.subject()
	return subject.Superuser || subject.CreateDB
}

// AlterOwner is ALTER SCHEMA and ALTER DATABASE with OWNER TO.
func (e *Editor) AlterOwner(st *pg.AlterOwnerStmt) error {
	owner, err := e.Holder(st.Newowner)
	if err != nil {
		return err
	}
	name := st.Object.GetString_().GetSval()
	if st.ObjectType == pg.ObjectType_OBJECT_DATABASE {
		db, err := e.directory().FindDatabase(name)
		if err != nil {
			return err
		}
		return e.giveDatabase(db, owner)
	}
	s, err := e.FindSchema(name)
	if err != nil {
		return err
	}
	if err := e.subject().DemandOwner(access.Schema(s)); err != nil {
		return err
	}
	return e.giveSchema(s, owner)
}

func (e *Editor) giveDatabase(db *catalog.Database, owner uint32) error {
	o := access.Database(db)
	if owner == o.Owner {
		return nil
	}
	if err := cmp.Or(e.subject().DemandOwner(o), e.MayGiveTo(owner)); err != nil {
		return err
	}
	if !e.MayCreateDatabases() {
		return access.Denied("to change owner of database")
	}
	return e.changeDatabase(db, func(db *catalog.Database) { db.Protection = o.GivenTo(owner) })
}

func (e *Editor) giveSchema(s *catalog.Schema, owner uint32) error {
	o := access.Schema(s)
	if owner == o.Owner {
		return nil
	}
	if err := e.MayGiveTo(owner); err != nil {
		return err
	}
	if err := e.subject().Demand(catalog.Create, access.Database(e.Catalog().Database())); err != nil {
		return err
	}
	return e.changeSchema(s, func(given *catalog.Schema) {
		given.Protection = o.GivenTo(owner)
		if s.External != nil {
			for name := range s.Provided {
				access.SetProvided(given, name, access.ProvidedTable(s, name).GivenTo(owner).ACL)
			}
		}
	})
}

// AlterRelationOwner is ALTER TABLE with OWNER TO.
func (e *Editor) AlterRelationOwner(r *catalog.Relation, to *pg.RoleSpec) error {
	switch owner, err := e.Holder(to); {
	case err != nil || owner == access.Relation(r).Owner:
		return err
	case r.Index != nil:
		e.Warn(pgerror.New(pgerror.WrongObjectType, "cannot change owner of index \"%s\"", r.Name).
			WithHint("Change the ownership of the index's table instead."))
		return nil
	case r.PartOf() != 0:
		return pgerror.New(pgerror.FeatureNotSupported, "cannot change owner of sequence \"%s\"", r.Name).
			WithDetail("Sequence \"%s\" is linked to table \"%s\".", r.Name, e.Catalog().Relation(r.PartOf()).Name)
	default:
		return e.giveRelation(r, owner)
	}
}

// giveRelation changes the owner of a relation, with its indexes and sequences.
func (e *Editor) giveRelation(r *catalog.Relation, owner uint32) error {
	if err := e.MayGiveTo(owner); err != nil {
		return err
	}
	if !e.subject().Superuser && !r.Temporary() {
		home := access.Schema(e.Catalog().Schema(r.Schema))
		if err := access.As(e.Catalog(), owner).Demand(catalog.Create, home); err != nil {
			return err
		}
	}
	for _, given := range append(e.Catalog().Parts(r), r) {
		given = given.Clone()
		access.ChangeColumns(given, func(o access.Object) catalog.ACL { return o.GivenTo(owner).ACL })
		given.Protection = access.Relation(given).GivenTo(owner)
		if err := e.put(given); err != nil {
			return err
		}
	}
	return nil
}

// FormerOwners returns the roles of REASSIGN OWNED or DROP OWNED.
func (e *Editor) FormerOwners(verb string, specs []*pg.Node) (oids []uint32, err error) {
	for _, spec := range specs {
		switch r, err := e.role(spec.GetRoleSpec()); {
		case err != nil:
			return nil, err
		case !e.subject().ActsAs(r.OID):
			return nil, access.Denied("to %s objects", verb).
				WithDetail("Only roles with privileges of role \"%s\" may %s objects owned by it.",
					e.nameOf(r.OID), verb)
		case r.OID < catalog.FirstOID:
			return nil, pgerror.New(pgerror.DependentObjectsStillExist,
				"cannot %s objects owned by role %s because they are required by the database system",
				verb, e.nameOf(r.OID))
		default:
			oids = append(oids, r.OID)
		}
	}
	return oids, nil
}

func (e *Editor) reassignOwned(st *pg.ReassignOwnedStmt) error {
	from, err := e.FormerOwners("reassign", st.Roles)
	if err != nil {
		return err
	}
	to, err := e.Holder(st.Newrole)
	if err != nil {
		return err
	}
	if !e.subject().ActsAs(to) {
		return access.Denied("to reassign objects").
			WithDetail("Only roles with privileges of role \"%s\" may reassign objects to it.", e.nameOf(to))
	}
	// Schemas have lesser OIDs than most of what is in them, so the new owner may then create there.
	for c := range e.Catalog().Visible() {
		switch {
		case c.Database != nil && slices.Contains(from, c.Database.Owner):
			err = e.giveDatabase(c.Database, to)
		case c.Schema != nil && slices.Contains(from, c.Schema.Owner):
			err = e.giveSchema(c.Schema, to)
		case c.Relation != nil && slices.Contains(from, c.Relation.Owner) && c.Relation.PartOf() == 0:
			err = e.giveRelation(c.Relation, to)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Strip takes away a role's privileges and default privileges in this database, its
// privileges on all databases, and the memberships that it granted.
func (e *Editor) Strip(role uint32) (err error) {
	for c := range e.Catalog().Visible() {
		switch {
		case !slices.Contains(c.Mentions(), role):
		case c.Relation != nil:
			r := c.Relation.Clone()
			r.ACL = access.Relation(r).Without(role)
			r.RowSecurity.Policies = policiesWithout(r.RowSecurity.Policies, role)
			access.ChangeColumns(r, func(o access.Object) catalog.ACL { return o.Without(role) })
			err = e.put(r)
		case c.Schema != nil:
			err = e.changeSchema(c.Schema, func(s *catalog.Schema) {
				s.ACL = access.Schema(s).Without(role)
				s.Defaults = defaultsWithout(s.Defaults, role, true)
				for name := range s.Provided {
					access.SetProvided(s, name, access.ProvidedTable(s, name).Without(role))
				}
			})
		case c.Database != nil:
			err = e.changeDatabase(c.Database, func(db *catalog.Database) {
				db.ACL = access.Database(db).Without(role)
				if db.OID == e.Catalog().Database().OID {
					db.Defaults = defaultsWithout(db.Defaults, role, false)
				}
			})
		default:
			grantedByIt := func(m catalog.Membership) bool { return m.Grantor == role }
			err = e.dropMemberships(c.OID, pg.DropBehavior_DROP_CASCADE, grantedByIt)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
