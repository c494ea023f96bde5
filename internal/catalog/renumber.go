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
	switch {
	case r.View != nil:
		r.View = new(*r.View)
		r.View.External = slices.Clone(r.View.External)
		for i := range r.View.External {
			n.replace(&r.View.External[i].OID)
		}
		r.View.References = slices.Clone(r.View.References)
		for i := range r.View.References {
			n.replace(&r.View.References[i].OID)
		}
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
