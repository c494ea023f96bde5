package pgcatalog

import (
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/text"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// routineTypes are those of kinds of function that dfd lacks. Clients name them
// to leave such functions out of their lists.
var routineTypes = map[uint32]string{2275: "cstring", 2279: "trigger", 2281: "internal", 3838: "event_trigger"}

// NameObject implements [types.ObjectNames].
func (c *Catalog) NameObject(kind types.Kind, oid uint32) (string, error) {
	if kind == types.KindRegType {
		t, ok := c.env.Settings.TypeWithOID(oid)
		if t.UserOID() != 0 {
			return c.ShowType(t), nil
		}
		return either(ok, t.String(), routineTypes[oid]), nil
	}
	m, err := c.model()
	if err != nil {
		return "", err
	}
	switch kind {
	case types.KindRegClass:
		if r := m.relation(oid); r != nil {
			return m.nameOf(r), nil
		}
	case types.KindRegNamespace:
		if s := m.schemaByOID(oid); s != nil {
			return text.QuoteIdent(s.Name), nil
		}
	case types.KindRegRole:
		if name := m.roles.Name(oid); name != "" {
			return text.QuoteIdent(name), nil
		}
	case types.KindRegProc, types.KindRegProcedure:
		if f := m.function(oid); f != nil {
			return either(kind == types.KindRegProc, m.functionName(f), m.functionSignature(f)), nil
		}
		if p, ok := m.procByOID(oid); ok {
			return either(kind == types.KindRegProc, p.Name, p.signature()), nil
		}
	}
	return "", nil
}

// FindType implements [types.ObjectNames].
func (c *Catalog) FindType(name string) (types.Type, error) { return parseType(c.env, name) }

// FindObject implements [types.ObjectNames].
func (c *Catalog) FindObject(kind types.Kind, name string) (uint32, error) {
	if kind == types.KindRegType {
		for oid, known := range routineTypes {
			if strings.TrimPrefix(name, "pg_catalog.") == known {
				return oid, nil
			}
		}
		t, err := parseType(c.env, name)
		return t.OID(), err
	}
	m, err := c.model()
	if err != nil {
		return 0, err
	}
	switch kind {
	case types.KindRegClass:
		r, err := m.findRelation(name)
		if err != nil {
			return 0, err
		}
		return r.OID, nil
	case types.KindRegProc, types.KindRegProcedure:
		return m.findProc(name, kind == types.KindRegProcedure)
	case types.KindRegOper, types.KindRegOperator:
		return 0, pgerror.Unsupported("finding an operator by name")
	}
	parts, ok := text.SplitNames(name, '.')
	switch {
	case !ok || len(parts) != 1:
		return 0, errInvalidName
	case kind == types.KindRegRole:
		return m.findRole(parts[0])
	}
	return m.findSchema(parts[0])
}

var errInvalidName = pgerror.New(pgerror.InvalidName, "invalid name syntax")

func (m *model) findRole(name string) (uint32, error) {
	r, err := m.roles.Find(name)
	if err != nil {
		return 0, err
	}
	return r.OID, nil
}

func (m *model) findSchema(name string) (uint32, error) {
	if s := m.schemaNamed(name); s != nil {
		return s.OID, nil
	}
	return 0, pgerror.New(pgerror.InvalidSchemaName, "schema \"%s\" does not exist", name)
}

// splitName reads a name that a schema and a database may qualify.
func splitName(env *function.Env, qualified string) (schema, name string, err error) {
	parts, ok := text.SplitNames(qualified, '.')
	if !ok || len(parts) == 0 || len(parts) > 3 {
		return "", "", errInvalidName
	}
	if len(parts) == 3 && !env.Session.(Session).IsDatabase(parts[0]) {
		return "", "", sql.CrossDatabase(strings.Join(parts, "."))
	}
	parts = append([]string{""}, parts...)
	return parts[len(parts)-2], parts[len(parts)-1], nil
}

func (m *model) findRelation(qualified string) (*relation, error) {
	schema, name, err := splitName(m.env, qualified)
	if err != nil {
		return nil, err
	}
	r := m.visible(name)
	if schema != "" {
		if _, err := m.findSchema(schema); err != nil {
			return nil, err
		}
		r, name = m.relationNamed(m.schemaNamed(schema), name), schema+"."+name
	}
	if r == nil {
		return nil, pgerror.New(pgerror.UndefinedTable, "relation \"%s\" does not exist", name)
	}
	return r, nil
}

func (m *model) findProc(spelled string, withArgs bool) (uint32, error) {
	qualified, list, hasArgs := strings.Cut(spelled, "(")
	schema, name, err := splitName(m.env, qualified)
	if err != nil || hasArgs != withArgs {
		return 0, errInvalidName
	}
	own := m.findFunctions(schema, name, either(withArgs, &list, nil))
	if len(own) == 1 && (withArgs || len(m.procsNamed(name)) == 0 || schema != "") {
		return own[0], nil
	}
	found := slices.Clone(either(schema == "" || schema == "pg_catalog", m.procsNamed(name), nil))
	if withArgs {
		var args []uint32
		for word := range strings.FieldsFuncSeq(strings.TrimRight(list, ") "), func(r rune) bool { return r == ',' }) {
			t, err := parseType(m.env, word)
			if err != nil {
				return 0, err
			}
			args = append(args, t.OID())
		}
		found = slices.DeleteFunc(found, func(p proc) bool { return !slices.Equal(each(p.Args, types.Type.OID), args) })
	}
	switch len(found) + len(own) {
	case 0:
		return 0, pgerror.New(pgerror.UndefinedFunction, "function \"%s\" does not exist", spelled)
	case 1:
		return found[0].oid, nil
	}
	return 0, pgerror.New(pgerror.AmbiguousFunction, "more than one function named \"%s\"", spelled)
}

// parseType reads any of SQL's spellings of a type.
func parseType(env *function.Env, name string) (types.Type, error) {
	node, err := sql.ParseExpr("NULL::" + name)
	if err != nil || node.GetTypeCast().GetArg().GetAConst() == nil {
		return types.Type{}, pgerror.New(pgerror.SyntaxError, "invalid type name \"%s\"", name)
	}
	t, err := sql.ResolveType(node.GetTypeCast().TypeName, &env.Settings)
	if err != nil {
		// The position is in text that the client never sent.
		e := pgerror.From(err)
		e.Offset = 0
		return t, e
	}
	return t, nil
}

// visible returns the relation that a bare name finds, or nil if that is none of the users'.
func (s *Stored) visible(name string) *catalog.Relation {
	for _, schema := range s.Path {
		if systemTables()[[2]string{schema, name}] != nil {
			return nil
		}
		if in := s.Catalog.SchemaNamed(schema); in != nil {
			if r := s.Catalog.RelationNamed(in.OID, name); r != nil && r.InClass() {
				return r
			}
		}
		if s.Names.Outside(s.Names.Schema(schema)) != nil { // only the model knows its tables
			return nil
		}
	}
	return nil
}
