package pgcatalog

// This file implements [types.UserTypes]. It needs no model, since the binder asks for every cast to a user's type.

import (
	"context"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/eval"
	"github.com/dfd-sql/dfd/internal/function/text"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

const unsafeNewEnumValue pgerror.Code = "55P04"

// snapshot returns the statement's catalog. It is empty if the warehouse is out of reach, which other lookups report.
func (c *Catalog) snapshot() catalog.Snapshot {
	stored, _ := c.session.Stored()
	return stored.Catalog
}

// LookupType implements [types.UserTypes].
func (c *Catalog) LookupType(schema, name string) (types.Type, bool, error) {
	stored, err := c.session.Stored()
	if err != nil {
		return types.Type{}, false, err
	}
	return stored.Names.FindType(schema, name)
}

// TypeWithOID implements [types.UserTypes].
func (c *Catalog) TypeWithOID(oid uint32) (types.Type, bool) {
	if oid < catalog.FirstOID {
		return types.Type{}, false
	}
	return c.snapshot().Type(oid)
}

// DomainRules implements [types.UserTypes].
func (c *Catalog) DomainRules(oid uint32) types.DomainRules { return c.snapshot().DomainRules(oid) }

// FindExtension implements [types.UserTypes].
func (c *Catalog) FindExtension(schema, name string) uint32 {
	if stored, err := c.session.Stored(); err == nil {
		if r := stored.Names.FindExtension(schema, name); r != nil {
			return r.OID
		}
	}
	return 0
}

// ShowType implements [types.UserTypes].
func (c *Catalog) ShowType(t types.Type) string {
	stored, _ := c.session.Stored()
	return stored.showType(t)
}

// CheckLabel implements [types.UserTypes].
func (c *Catalog) CheckLabel(enum types.Type, label string) error {
	stored, err := c.session.Stored()
	rank, found := enum.Rank(label)
	committed := stored.Committed.Relation(enum.Definition().OID)
	isIt := func(old catalog.Label) bool { return old.OID == enum.Definition().Numbers[rank] }
	if err != nil || !found || committed == nil || slices.ContainsFunc(committed.Labels, isIt) {
		return err
	}
	return pgerror.New(unsafeNewEnumValue, "unsafe use of new value \"%s\" of enum type %s", label, enum).
		WithHint("New enum values must be committed before they can be used.")
}

// CheckDomains implements [types.UserTypes].
func (c *Catalog) CheckDomains(t types.Type, v types.Value) error {
	ctx, ids := context.Background(), &plan.IDs{}
	input := ids.Column("input", t.Unchecked())
	name := pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode(input.Name)}, -1)
	req := sql.ExprRequest{Expr: name, Columns: []plan.Column{input}, IDs: ids, Type: t}
	stored, _ := c.session.Stored()
	checked, err := sql.BindExpr(ctx, req, sql.Scope{Env: c.env, Routines: stored.Routines})
	if err != nil {
		return err
	}
	given := map[plan.ColumnID]plan.Expr{input.ID: &plan.Const{T: input.T, Value: v}}
	_, err = eval.Constant(ctx, c.env, plan.Substitute(checked, given))
	return err
}

// showType returns the shortest name that finds a type.
func (s *Stored) showType(t types.Type) string {
	r := s.Catalog.Relation(t.UserOID())
	if r == nil {
		return types.FormatType(t)
	}
	name := text.QuoteIdent(r.Name) + either(t.OID() == r.OID, "", "[]")
	if s.typeIsVisible(r) {
		return name
	}
	return text.QuoteIdent(s.Catalog.Schema(r.Schema).Name) + "." + name
}

func (s *Stored) typeIsVisible(r *catalog.Relation) bool {
	_, hidden := types.ByName(r.Name)
	found, _, _ := s.Names.FindType("", r.Name)
	return !hidden && found.OID() == r.OID
}

// spelled returns r, or a copy whose SQL has today's names for the types, functions and extensions that it pins.
func (m *model) spelled(r *catalog.Relation) *catalog.Relation {
	if !slices.ContainsFunc(r.Texts(), func(text *string) bool { return catalog.PinsIn(*text) != nil }) {
		return r
	}
	r = r.CloneTexts()
	for _, text := range r.Texts() {
		*text = catalog.ReplacePins(*text, func(oid uint32, name string) string {
			if f := m.function(oid); f != nil {
				return m.functionName(f)
			}
			return m.stored.spellPin(oid, name)
		})
	}
	return r
}

func (s *Stored) spellPin(oid uint32, name string) string {
	r := s.Catalog.Relation(oid)
	switch {
	case r == nil, r.Kind == catalog.KindExtension && s.Names.FindExtension("", r.ExtensionName()) != nil:
		return name
	case r.Kind == catalog.KindExtension:
		return text.QuoteIdent(s.Catalog.Schema(r.Schema).Name) + "." + name
	}
	return s.showType(r.AsType())
}
