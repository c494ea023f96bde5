package database

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/pgerror"
)

// mayGiveTo says why the statement cannot make a role the owner of something.
func (d *definer) mayGiveTo(owner uint32) error {
	if d.subject().MayBecome(owner) {
		return nil
	}
	return pgerror.New(pgerror.InsufficientPrivilege, "must be able to SET ROLE \"%s\"", d.nameOf(owner))
}

// alterOwner is ALTER SCHEMA and ALTER DATABASE with OWNER TO.
func (d *definer) alterOwner(st *pg.AlterOwnerStmt) error {
	owner, err := d.holder(st.Newowner)
	if err != nil {
		return err
	}
	if st.ObjectType == pg.ObjectType_OBJECT_DATABASE {
		db, err := d.directory().FindDatabase(st.Object.GetString_().GetSval())
		if err != nil {
			return err
		}
		return d.giveDatabase(db, owner)
	}
	s, err := d.ownedSchema(st.Object.GetString_().GetSval(), false)
	if err != nil {
		return err
	}
	return d.giveSchema(s, owner)
}

func (d *definer) giveSchema(s *catalog.Schema, owner uint32) error {
	o := access.Schema(s)
	if owner == o.Owner {
		return nil
	}
	if err := d.mayGiveTo(owner); err != nil {
		return err
	}
	if err := d.subject().Demand(catalog.Create, d.database()); err != nil {
		return err
	}
	return d.changeSchema(s, func(s *catalog.Schema) { s.Protection = o.GivenTo(owner) })
}

// alterRelationOwner is ALTER TABLE with OWNER TO.
func (d *definer) alterRelationOwner(r *catalog.Relation, to *pg.RoleSpec) error {
	switch owner, err := d.holder(to); {
	case err != nil || owner == access.Relation(r).Owner:
		return err
	case r.Index != nil:
		d.req.Warn(pgerror.New(pgerror.WrongObjectType, "cannot change owner of index \"%s\"", r.Name).
			WithHint("Change the ownership of the index's table instead."))
		return nil
	case partOf(r) != 0:
		return pgerror.New(pgerror.FeatureNotSupported, "cannot change owner of sequence \"%s\"", r.Name).
			WithDetail("Sequence \"%s\" is linked to table \"%s\".", r.Name, d.catalog().Relation(partOf(r)).Name)
	default:
		return d.giveRelation(r, owner)
	}
}

// giveRelation changes the owner of a relation, with its indexes and sequences.
func (d *definer) giveRelation(r *catalog.Relation, owner uint32) error {
	if err := d.mayGiveTo(owner); err != nil {
		return err
	}
	if !d.subject().Superuser && !r.Temporary() {
		if err := access.As(d.catalog(), owner).Demand(catalog.Create, access.Schema(d.catalog().Schema(r.Schema))); err != nil {
			return err
		}
	}
	for _, given := range append(d.partsOf(r), r) {
		given = given.Clone()
		access.ChangeColumns(given, func(o access.Object) catalog.ACL { return o.GivenTo(owner).ACL })
		given.Protection = access.Relation(given).GivenTo(owner)
		if err := d.put(given); err != nil {
			return err
		}
	}
	return nil
}

// formerOwners returns the roles of REASSIGN OWNED or DROP OWNED.
func (d *definer) formerOwners(verb string, specs []*pg.Node) (oids []uint32, err error) {
	for _, spec := range specs {
		switch r, err := d.role(spec.GetRoleSpec()); {
		case err != nil:
			return nil, err
		case !d.subject().ActsAs(r.OID):
			return nil, access.Denied("to %s objects", verb).
				WithDetail("Only roles with privileges of role \"%s\" may %s objects owned by it.", d.nameOf(r.OID), verb)
		case r.OID < catalog.FirstOID:
			return nil, pgerror.New(pgerror.DependentObjectsStillExist,
				"cannot %s objects owned by role %s because they are required by the database system", verb, d.nameOf(r.OID))
		default:
			oids = append(oids, r.OID)
		}
	}
	return oids, nil
}

func (d *definer) reassignOwned(st *pg.ReassignOwnedStmt) error {
	from, err := d.formerOwners("reassign", st.Roles)
	if err != nil {
		return err
	}
	to, err := d.holder(st.Newrole)
	if err != nil {
		return err
	}
	if !d.subject().ActsAs(to) {
		return access.Denied("to reassign objects").WithDetail("Only roles with privileges of role \"%s\" may reassign objects to it.", d.nameOf(to))
	}
	// Schemas have lesser OIDs than most of what is in them, so the new owner may then create there.
	for c := range d.catalog().Visible() {
		switch {
		case c.Database != nil && slices.Contains(from, c.Database.Owner):
			err = d.giveDatabase(c.Database, to)
		case c.Schema != nil && slices.Contains(from, c.Schema.Owner):
			err = d.giveSchema(c.Schema, to)
		case c.Relation != nil && slices.Contains(from, c.Relation.Owner) && partOf(c.Relation) == 0:
			err = d.giveRelation(c.Relation, to)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *definer) dropOwned(st *pg.DropOwnedStmt) error {
	roles, err := d.formerOwners("drop", st.Roles)
	if err != nil {
		return err
	}
	drop := d.newDrop()
	for c := range d.catalog().Visible() {
		if c.Relation != nil && slices.Contains(roles, c.Relation.Owner) && partOf(c.Relation) == 0 {
			drop.mark(c.Relation)
		}
	}
	for s := range d.catalog().Schemas() {
		if slices.Contains(roles, s.Owner) {
			drop.wholeSchema(s)
		}
	}
	if err := drop.finish(st.Behavior, "desired object(s)"); err != nil {
		return err
	}
	for _, role := range roles {
		if err := d.strip(role); err != nil {
			return err
		}
	}
	return nil
}

// strip takes away a role's privileges and default privileges in this database, its
// privileges on all databases, and the memberships that it granted.
func (d *definer) strip(role uint32) (err error) {
	for c := range d.catalog().Visible() {
		switch {
		case !slices.Contains(c.Mentions(), role):
		case c.Relation != nil:
			r := c.Relation.Clone()
			r.ACL = access.Relation(r).Without(role)
			access.ChangeColumns(r, func(o access.Object) catalog.ACL { return o.Without(role) })
			err = d.put(r)
		case c.Schema != nil:
			err = d.changeSchema(c.Schema, func(s *catalog.Schema) {
				s.ACL, s.Defaults = access.Schema(s).Without(role), defaultsWithout(s.Defaults, role, true)
			})
		case c.Database != nil:
			err = d.changeDatabase(c.Database, func(db *catalog.Database) {
				db.ACL = access.Database(db).Without(role)
				if db.OID == d.conn.database {
					db.Defaults = defaultsWithout(db.Defaults, role, false)
				}
			})
		default:
			err = d.dropMemberships(c.OID, pg.DropBehavior_DROP_CASCADE, func(m catalog.Membership) bool { return m.Grantor == role })
		}
		if err != nil {
			return err
		}
	}
	return nil
}
