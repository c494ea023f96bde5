package pgcatalog

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/ddl"
	"github.com/dfd-sql/dfd/internal/function/text"
	"github.com/dfd-sql/dfd/internal/types"
)

// This file shows the SQL functions that users have made. procs.go shows the built-in ones.

const sqlLangOID = 14

// eachFunction visits the SQL functions.
func (m *model) eachFunction(visit func(*catalog.Relation)) {
	for schema := range m.stored.Catalog.Schemas() {
		for f := range m.stored.Catalog.Functions(schema.OID) {
			visit(f)
		}
	}
}

// function returns a SQL function, or nil.
func (m *model) function(oid uint32) *catalog.Relation {
	if r := m.stored.Catalog.Relation(oid); r != nil && r.Function != nil {
		return r
	}
	return nil
}

// isVisibleFunction reports whether a call by its bare name would find a function.
func (s *Stored) isVisibleFunction(f *catalog.Relation) bool {
	found, _ := s.Names.Functions("", f.Name, false)
	first := slices.IndexFunc(found, func(other *catalog.Relation) bool {
		return s.Catalog.FunctionLike(other.Schema, f.Name, f.Function) == other
	})
	return first >= 0 && found[first].OID == f.OID
}

func (m *model) qualifiedFunction(f *catalog.Relation) string {
	return text.QuoteIdent(m.stored.Catalog.Schema(f.Schema).Name) + "." + text.QuoteIdent(f.Name)
}

// functionName returns the shortest name that is sure to find a function.
func (m *model) functionName(f *catalog.Relation) string {
	if m.stored.isVisibleFunction(f) && m.env.Functions.Named(f.Name) == nil {
		return text.QuoteIdent(f.Name)
	}
	return m.qualifiedFunction(f)
}

func (m *model) isVisibleRelation(r *catalog.Relation) bool { return m.stored.visible(r.Name) == r }

func (m *model) declaredName(t catalog.DeclaredType) string {
	return m.stored.showType(t.In(m.stored.Catalog))
}

// functionSignature returns a function as a regprocedure shows it.
func (m *model) functionSignature(f *catalog.Relation) string {
	inputs := each(f.Function.Inputs(), func(p catalog.Parameter) string { return m.declaredName(p.Type) })
	return m.functionName(f) + "(" + strings.Join(inputs, ",") + ")"
}

var modeKeywords = map[catalog.ParameterMode]string{
	catalog.Out: "OUT ", catalog.InOut: "INOUT ", catalog.Variadic: "VARIADIC ",
}

func (m *model) parameterText(p catalog.Parameter) string {
	return modeKeywords[p.Mode] + either(p.Name == "", "", text.QuoteIdent(p.Name)+" ") + m.declaredName(p.Type)
}

func (m *model) parameterDefault(p catalog.Parameter) string {
	return m.defaultOf(catalog.Column{Type: p.Type.In(m.stored.Catalog), Default: p.Default})
}

func argumentDefault(m *model, args []types.Value) (types.Value, error) {
	f, position := m.function(uint32(args[0].N)), int(args[1].N)
	if f == nil || position < 1 || position > len(f.Function.Parameters) {
		return types.Null, nil
	}
	return unlessEmpty(m.parameterDefault(m.spelled(f).Function.Parameters[position-1])), nil
}

// functionArguments returns a function's parameters as CREATE FUNCTION spells them.
func (m *model) functionArguments(f *catalog.Relation, withDefaults bool) string {
	var words []string
	for _, p := range m.spelled(f).Function.Parameters {
		switch {
		case p.Mode == catalog.TableColumn:
		case withDefaults && p.Default != "":
			words = append(words, m.parameterText(p)+" DEFAULT "+m.parameterDefault(p))
		default:
			words = append(words, m.parameterText(p))
		}
	}
	return strings.Join(words, ", ")
}

func (m *model) functionResult(f *catalog.Relation) string {
	if outputs := f.Function.Outputs(); len(outputs) > 0 && outputs[0].Mode == catalog.TableColumn {
		return "TABLE(" + strings.Join(each(outputs, m.parameterText), ", ") + ")"
	}
	return either(f.Function.ReturnsSet, "SETOF ", "") + m.declaredName(f.Function.Result)
}

// standardBody returns a function's RETURN or BEGIN ATOMIC, or "" if its body is a string.
func (m *model) standardBody(f *catalog.Relation) string {
	if f.View == nil {
		return ""
	}
	f = m.spelled(f)
	body, err := ddl.BodyText(m.stored.Catalog, f, m.isVisibleRelation)
	return ddl.WithoutSecrets(f.View, either(err == nil, body, f.View.Query))
}

// functionDefinition returns the statement that makes a function.
func (m *model) functionDefinition(r *catalog.Relation) string {
	f := r.Function
	definition := fmt.Sprintf("CREATE OR REPLACE FUNCTION %s(%s)\n RETURNS %s\n LANGUAGE sql\n",
		m.qualifiedFunction(r), m.functionArguments(r, true), m.functionResult(r))
	const defaultCost, defaultRows = 100, 1000
	options := map[string]string{catalog.Immutable: " IMMUTABLE", catalog.Stable: " STABLE"}[f.Volatility] +
		map[string]string{"s": " PARALLEL SAFE", "r": " PARALLEL RESTRICTED"}[f.Parallel] +
		either(f.Strict, " STRICT", "") + either(f.Definer, " SECURITY DEFINER", "") +
		either(f.Leakproof, " LEAKPROOF", "") +
		either(f.Cost != defaultCost, fmt.Sprintf(" COST %g", f.Cost), "") +
		either(f.ReturnsSet && f.Rows != defaultRows, fmt.Sprintf(" ROWS %g", f.Rows), "")
	if options != "" {
		definition += options + "\n"
	}
	for _, s := range f.Settings {
		values := []string{s.Value}
		if names, ok := text.SplitNames(s.Value, ','); ok && len(names) > 0 && s.Name == "search_path" {
			values = names
		}
		quoted := each(values, func(value string) string { return "'" + strings.ReplaceAll(value, "'", "''") + "'" })
		definition += " SET " + s.Name + " TO " + strings.Join(quoted, ", ") + "\n"
	}
	if r.View != nil {
		return definition + m.standardBody(r) + "\n"
	}
	tag := "$function"
	for strings.Contains(f.Source, tag) {
		tag += "x"
	}
	return definition + "AS " + tag + "$" + f.Source + tag + "$\n"
}

func (m *model) functionRows(add func(row)) {
	typeOID := func(p catalog.Parameter) types.Value { return number(uint32(p.Type)) }
	m.eachFunction(func(stored *catalog.Relation) {
		f := m.spelled(stored).Function
		inputs := f.Inputs()
		defaults := slices.DeleteFunc(each(inputs, m.parameterDefault), func(text string) bool { return text == "" })
		r := row{
			"oid": number(stored.OID), "proname": str(stored.Name), "pronamespace": number(stored.Schema),
			"proowner": number(access.Relation(stored).Owner), "proacl": m.aclOf(stored.ACL),
			"prolang": number(sqlLangOID), "prokind": str("f"), "prosrc": str(f.Source),
			"prosqlbody": unlessEmpty(m.standardBody(stored)), "proconfig": settingList(f.Settings),
			"procost": types.FloatValue(f.Cost), "prorows": types.FloatValue(f.Rows),
			"prosecdef": truth(f.Definer), "proleakproof": truth(f.Leakproof), "proisstrict": truth(f.Strict),
			"provolatile": str(f.Volatility), "proparallel": str(f.Parallel),
			"proretset": truth(f.ReturnsSet), "prorettype": number(uint32(f.Result)),
			"pronargs": number(len(inputs)), "proargtypes": vector(each(inputs, typeOID)...),
			"pronargdefaults": number(len(defaults)), "proargdefaults": unlessEmpty(strings.Join(defaults, ", ")),
		}
		for _, p := range f.Parameters {
			if p.Name != "" {
				r["proargnames"] = arrayOrNull(f.Parameters, func(p catalog.Parameter) types.Value {
					return str(p.Name)
				})
			}
			if p.Mode != catalog.In {
				r["proallargtypes"] = arrayOrNull(f.Parameters, typeOID)
				r["proargmodes"] = arrayOrNull(f.Parameters, func(p catalog.Parameter) types.Value {
					return str(p.Mode)
				})
			}
			if p.Mode == catalog.Variadic {
				r["provariadic"] = number(p.Type.In(m.stored.Catalog).Element().OID())
			}
		}
		add(r)
	})
}

// ofFunction makes a body that asks f about a SQL function, and leaves any other OID to otherwise.
func ofFunction(f func(*model, *catalog.Relation) types.Value, otherwise body) body {
	return func(m *model, args []types.Value) (types.Value, error) {
		if found := m.function(uint32(args[0].N)); found != nil {
			return f(m, found), nil
		}
		return otherwise(m, args)
	}
}

// textOfFunction is ofFunction for a text that built-in functions have too.
func textOfFunction(f func(*model, *catalog.Relation) string, builtin func(proc) string) body {
	return ofFunction(func(m *model, r *catalog.Relation) types.Value { return str(f(m, r)) },
		ofProc(func(p proc) types.Value { return str(builtin(p)) }))
}

// findFunctions returns the SQL functions that a regproc, or a regprocedure with its list of types, may mean.
func (m *model) findFunctions(schema, name string, list *string) (oids []uint32) {
	found, _ := m.stored.Names.Functions(schema, name, true)
	for _, f := range found {
		if (schema != "" || m.stored.isVisibleFunction(f)) && (list == nil || m.takes(f, *list)) {
			oids = append(oids, f.OID)
		}
	}
	return oids
}

// takes reports whether a function's inputs have the types that a list spells.
func (m *model) takes(f *catalog.Relation, list string) bool {
	words := strings.FieldsFunc(strings.TrimRight(list, ") "), func(r rune) bool { return r == ',' })
	return slices.EqualFunc(f.Function.Inputs(), words, func(p catalog.Parameter, word string) bool {
		t, err := parseType(m.env, word)
		return err == nil && t.OID() == uint32(p.Type)
	})
}

func (q inquiry) aboutFunction() (_ types.Value, err error) {
	oid := uint32(q.object.N)
	if q.byName {
		if oid, err = q.findProc(q.object.S, true); err != nil {
			return types.Null, err
		}
	}
	if f := q.function(oid); f != nil {
		return q.about(access.Relation(f), access.Functions.All)
	}
	return q.about(access.Functions.Object("", catalog.Protection{}), access.Functions.All)
}

// specificFunction adds to r the name that tells a function from its overloads.
func (m *model) specificFunction(r row, f *catalog.Relation) row {
	return m.naming(r, "specific", m.stored.Catalog.Schema(f.Schema), f.Name+"_"+strconv.Itoa(int(f.OID)))
}

func (m *model) standardFunctionRows(add func(row)) {
	m.eachFunction(func(f *catalog.Relation) {
		if !m.concerns(access.Relation(f)) {
			return
		}
		r := row{
			"routine_type": str("FUNCTION"), "routine_body": str("SQL"), "external_language": str("SQL"),
			"is_deterministic": yesOrNo(f.Function.Volatility == catalog.Immutable),
			"is_null_call":     yesOrNo(f.Function.Strict),
			"security_type":    str(either(f.Function.Definer, "DEFINER", "INVOKER")),
		}
		if m.subject.Owns(access.Relation(f)) {
			r["routine_definition"] = str(f.Function.Source)
		}
		r = m.specificFunction(m.typed(r, "type_udt", f.Function.Result.In(m.stored.Catalog)), f)
		add(m.naming(r, "routine", m.stored.Catalog.Schema(f.Schema), f.Name))
	})
}

func (m *model) standardFunctionParameterRows(add func(row)) {
	modes := map[catalog.ParameterMode]string{catalog.Out: "OUT", catalog.TableColumn: "OUT", catalog.InOut: "INOUT"}
	m.eachFunction(func(f *catalog.Relation) {
		for i, p := range either(m.concerns(access.Relation(f)), m.spelled(f).Function.Parameters, nil) {
			r := row{
				"ordinal_position": number(i + 1), "parameter_mode": str(cmp.Or(modes[p.Mode], "IN")),
				"is_result":      str("NO"),
				"parameter_name": unlessEmpty(p.Name), "parameter_default": unlessEmpty(m.parameterDefault(p)),
			}
			add(m.specificFunction(m.typed(r, "udt", p.Type.In(m.stored.Catalog)), f))
		}
	})
}

// classOf returns the catalog table that lists an object.
func (m *model) classOf(oid uint32) uint32 {
	switch r := m.stored.Catalog.Relation(oid); {
	case r == nil:
	case r.Function != nil:
		return pgProcOID
	case r.IsType():
		return pgTypeOID
	case r.Kind == catalog.KindExtension:
		return pgExtensionOID
	}
	return pgClassOID
}

// functionDependRows says what functions and policies need, and what needs a function.
func (m *model) functionDependRows(add func(row)) {
	depend := func(class, oid uint32, needed []uint32) {
		for _, on := range slices.Compact(slices.Sorted(slices.Values(needed))) {
			add(row{
				"classid": number(class), "objid": number(oid), "deptype": str("n"), "refobjid": number(on),
				"refclassid": number(m.classOf(on)),
			})
		}
	}
	m.eachFunction(func(f *catalog.Relation) {
		add(row{
			"classid": number(pgProcOID), "objid": number(f.OID), "deptype": str("n"),
			"refclassid": number(pgNamespaceOID), "refobjid": number(f.Schema),
		})
		depend(pgProcOID, f.OID, f.Dependencies())
		for r := range m.stored.Catalog.Dependents(f.OID) {
			calls := func(text string) bool { return slices.Contains(catalog.PinsIn(text), f.OID) }
			switch {
			case r.Function == nil && r.View != nil && calls(r.View.Query):
				depend(pgRewriteOID, (&relation{Relation: *r}).ruleOID(), []uint32{f.OID})
			case r.Index != nil:
				depend(pgClassOID, r.OID, []uint32{f.OID})
			}
			for _, k := range r.Constraints {
				depend(pgConstraintOID, k.OID, either(calls(k.Expr), []uint32{f.OID}, nil))
			}
		}
	})
	m.eachDefault(func(oid uint32, r *relation, c catalog.Column) {
		if stored := m.stored.Catalog.Relation(r.OID); stored != nil && stored.Column(c.Number) != nil {
			isType := func(pinned uint32) bool { return m.function(pinned) == nil }
			depend(pgAttrdefOID, oid, slices.DeleteFunc(catalog.PinsIn(stored.Column(c.Number).Default), isType))
		}
	})
	m.eachPolicy(func(table *relation, p catalog.Policy) {
		add(row{
			"classid": number(pgPolicyOID), "objid": number(p.OID), "deptype": str("a"),
			"refclassid": number(pgClassOID), "refobjid": number(table.OID),
		})
		depend(pgPolicyOID, p.OID, m.stored.Catalog.Relation(table.OID).PolicyNamed(p.Name).Dependencies())
	})
}
