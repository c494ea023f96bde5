package catalog

import (
	"cmp"
	"slices"
	"strconv"
)

// Renumbered returns a copy of r in which each OID that is a key of oids is
// replaced by its value: r's own, and those of all that r refers to.
func (r *Relation) Renumbered(oids map[uint32]uint32) *Relation {
	n := renumbering(oids)
	r = r.withTypesRenumbered(n)
	n.replace(&r.OID, &r.Schema)
	for i := range r.Columns {
		n.replaceIn(&r.Columns[i].Default)
	}
	for i := range r.Constraints {
		c := &r.Constraints[i]
		n.replace(&c.OID, &c.Index)
		n.replaceIn(&c.Expr)
		if c.Foreign != nil {
			c.Foreign = new(*c.Foreign)
			n.replace(&c.Foreign.Table)
		}
	}
	for i := range r.RowSecurity.Policies {
		p := &r.RowSecurity.Policies[i]
		n.replace(&p.OID)
		p.Using, p.Check = n.view(p.Using), n.view(p.Check)
	}
	if r.Function != nil {
		r.Function.renumber(n)
	}
	switch {
	case r.View != nil:
		r.View = n.view(r.View)
	case r.Sequence != nil:
		r.Sequence = new(*r.Sequence)
		n.replace(&r.Sequence.Table)
	case r.Index != nil:
		r.Index = new(*r.Index)
		n.replace(&r.Index.Table)
	}
	return r
}

type renumbering map[uint32]uint32

func (n renumbering) replace(oids ...*uint32) {
	for _, oid := range oids {
		*oid = cmp.Or(n[*oid], *oid)
	}
}

// view returns a renumbered copy of v, which may be nil.
func (n renumbering) view(v *View) *View {
	if v == nil {
		return nil
	}
	v = new(*v)
	v.External = slices.Clone(v.External)
	for i := range v.External {
		n.replace(&v.External[i].OID)
	}
	v.References = slices.Clone(v.References)
	for i := range v.References {
		n.replace(&v.References[i].OID)
	}
	return v
}

// replaceIn renumbers the sequences that the text of an expression names.
func (n renumbering) replaceIn(expr *string) {
	*expr = sequenceLiteral.ReplaceAllStringFunc(*expr, func(literal string) string {
		old, err := strconv.ParseUint(sequenceLiteral.FindStringSubmatch(literal)[1], 10, 32)
		if err != nil || n[uint32(old)] == 0 {
			return literal
		}
		return "val('" + strconv.FormatUint(uint64(n[uint32(old)]), 10) + "'::regclass"
	})
}
