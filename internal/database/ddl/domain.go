package ddl

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

func (d *definer) createDomain(st *pg.CreateDomainStmt) error {
	r, err := d.newType(st.Domainname, catalog.KindDomain)
	if err != nil {
		return err
	}
	base := &pg.ColumnDef{Colname: catalog.DomainValue, TypeName: st.TypeName, CollClause: st.CollClause}
	err = d.addAttribute(r, base)
	if pgerror.CodeOf(err) == pgerror.InvalidTableDefinition {
		return pgerror.New(pgerror.DatatypeMismatch, "a pseudo-type is not a valid base type for a domain")
	} else if err != nil {
		return err
	}
	value := &r.Columns[0]
	value.Default = d.catalog().DomainRules(value.Type.OID()).Default
	seen := map[pg.ConstrType]bool{}
	for _, node := range st.Constraints {
		c := node.GetConstraint()
		again := seen[c.Contype]
		seen[c.Contype] = true
		switch {
		case seen[pg.ConstrType_CONSTR_NULL] && seen[pg.ConstrType_CONSTR_NOTNULL]:
			err = pgerror.New(pgerror.SyntaxError, "conflicting NULL/NOT NULL constraints")
		case c.Contype == pg.ConstrType_CONSTR_DEFAULT && again:
			err = pgerror.New(pgerror.SyntaxError, "multiple default expressions")
		case c.Contype == pg.ConstrType_CONSTR_DEFAULT:
			value.Default, err = d.defaultText(r, value, c.RawExpr)
		case c.Contype != pg.ConstrType_CONSTR_NULL:
			err = d.constrainDomain(r, c)
		}
		if err != nil {
			return err
		}
	}
	return d.put(r)
}

func errNoDomainConstraint(domain *catalog.Relation, name string) *pgerror.Error {
	return pgerror.New(pgerror.UndefinedObject, "constraint \"%s\" of domain \"%s\" does not exist", name, domain.Name)
}

// constrainDomain adds a constraint to a domain, which is a copy, if the values that tables have allow.
func (d *definer) constrainDomain(domain *catalog.Relation, declared *pg.Constraint) (err error) {
	c := catalog.Constraint{Name: declared.Conname, NotValid: declared.SkipValidation}
	switch declared.Contype {
	case pg.ConstrType_CONSTR_NOTNULL:
		if domain.Columns[0].NotNull {
			return nil
		}
		domain.Columns[0].NotNull = true
		c.Kind, c.Name = catalog.NotNull, cmp.Or(c.Name, d.chooseName(domain, nil, "not_null"))
	case pg.ConstrType_CONSTR_CHECK:
		if declared.IsNoInherit {
			return pgerror.New(pgerror.InvalidObjectDefinition,
				"check constraints for domains cannot be marked NO INHERIT")
		}
		c.Kind, c.Name = catalog.Check, cmp.Or(c.Name, d.chooseName(domain, nil, "check"))
		if c.Expr, err = d.condition(domain, declared.RawExpr, inCheck, "CHECK"); err != nil {
			return err
		}
	case pg.ConstrType_CONSTR_UNIQUE, pg.ConstrType_CONSTR_PRIMARY, pg.ConstrType_CONSTR_FOREIGN,
		pg.ConstrType_CONSTR_EXCLUSION:
		return pgerror.New(pgerror.SyntaxError, "keys are not possible for domains").At(int(declared.Location))
	default:
		return pgerror.Unsupported("this constraint on a domain").At(int(declared.Location))
	}
	if domain.ConstraintNamed(c.Name) != nil {
		return pgerror.New(pgerror.DuplicateObject,
			"constraint \"%s\" for domain \"%s\" already exists", c.Name, domain.Name)
	}
	if c.OID, err = d.newOID(); err != nil {
		return err
	}
	domain.Constraints = append(domain.Constraints, c)
	if c.NotValid {
		return nil
	}
	return d.verifyDomain(domain, &c)
}

func (d *definer) alterDomain(st *pg.AlterDomainStmt) error {
	r, err := d.alteredType(pg.MakeListNode(st.TypeName), pg.ObjectType_OBJECT_DOMAIN)
	if err != nil {
		return err
	}
	value, named := &r.Columns[0], r.ConstraintNamed(st.Name)
	// These are the letters of PostgreSQL's parser.
	const setDefault, setNotNull, dropNotNull, addConstraint, dropConstraint = "T", "O", "N", "C", "X"
	switch {
	case st.Subtype == setDefault && st.Def == nil:
		value.Default = ""
	case st.Subtype == setDefault:
		value.Default, err = d.defaultText(r, value, st.Def)
	case st.Subtype == setNotNull:
		err = d.constrainDomain(r, &pg.Constraint{Contype: pg.ConstrType_CONSTR_NOTNULL})
	case st.Subtype == addConstraint:
		err = d.constrainDomain(r, st.Def.GetConstraint())
	case st.Subtype == dropNotNull, st.Subtype == dropConstraint && named != nil && named.Kind == catalog.NotNull:
		value.NotNull = false
		isNotNull := func(c catalog.Constraint) bool { return c.Kind == catalog.NotNull }
		r.Constraints = slices.DeleteFunc(r.Constraints, isNotNull)
	case named == nil:
		return d.skipping(st.MissingOk, errNoDomainConstraint(r, st.Name))
	case st.Subtype == dropConstraint:
		r.Constraints = slices.DeleteFunc(r.Constraints, func(c catalog.Constraint) bool { return c.Name == st.Name })
	case named.Kind != catalog.Check:
		return pgerror.New(pgerror.WrongObjectType,
			"constraint \"%s\" of domain \"%s\" is not a check constraint", st.Name, r.Name)
	default:
		named.NotValid = false
		err = d.verifyDomain(r, named)
	}
	if err != nil {
		return err
	}
	return d.reshape(r)
}

// isBuiltOn reports whether t is a domain, or another that is built on it.
func (d *definer) isBuiltOn(t types.Type, domain uint32) bool {
	for t.Domain() != nil && t.OID() != domain {
		t = d.catalog().Relation(t.OID()).Columns[0].Type
	}
	return t.OID() == domain
}

// verifyDomain checks every stored value of a domain against one of its constraints.
func (d *definer) verifyDomain(domain *catalog.Relation, c *catalog.Constraint) error {
	inDomain := func(t types.Type) bool { return d.isBuiltOn(t, domain.OID) }
	for _, table := range d.usersOf(domain) {
		for i, column := range table.Columns {
			switch {
			case !table.Managed() || !column.Type.Contains(inDomain):
				continue
			case !inDomain(column.Type):
				return errStoredWithin(domain, table, &column)
			}
			if err := d.verifyDomainIn(domain, c, table, i); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *definer) verifyDomainIn(
	domain *catalog.Relation, c *catalog.Constraint, table *catalog.Relation, i int,
) error {
	if err := d.lock(table, lock.AccessExclusive); err != nil {
		return err
	}
	violation := pgerror.New(pgerror.CheckViolation,
		"column \"%s\" of table \"%s\" contains values that violate the new constraint",
		table.Columns[i].Name, table.Name)
	if c.Kind == catalog.NotNull {
		violation = pgerror.New(pgerror.NotNullViolation,
			"column \"%s\" of table \"%s\" contains null values", table.Columns[i].Name, table.Name)
	}
	err := d.forbid(table, violation, func(q *plan.Query) (plan.Expr, error) {
		value := q.Root.Columns()[i]
		if c.Kind == catalog.NotNull {
			return &plan.IsNull{Arg: value.Ref()}, nil
		}
		expr, err := sql.ParseExpr(c.Expr)
		if err != nil {
			return nil, err
		}
		value.Name = catalog.DomainValue
		req := sql.ExprRequest{Expr: expr, Clause: inCheck, Type: types.Bool}
		req.Columns, req.IDs = []plan.Column{value}, &q.IDs
		holds, err := d.bind(req, domain)
		return &plan.Not{Arg: holds}, err
	})
	if err != nil {
		return err
	}
	// A writer that was bound without the constraint must not commit.
	return d.reshape(d.catalog().Relation(table.OID).Clone())
}
