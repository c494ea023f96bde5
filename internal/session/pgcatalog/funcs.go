package pgcatalog

import (
	"slices"
	"strings"
	"sync"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// Funcs returns the functions that read the catalogs. Their statement's
// function.Session must be a [Session].
func Funcs() []*function.Func {
	return slices.Concat(definitionFuncs(), factFuncs(), privilegeFuncs(),
		absentFuncs(), setFuncs(), toolFuncs(), policyFuncs())
}

// body computes a function from the model. None of its arguments is NULL.
type body func(m *model, args []types.Value) (types.Value, error)

// define returns a function for each signature: "name(type, type) type", by
// the types' names in pg_type.
func define(doc string, compute body, signatures ...string) []*function.Func {
	return each(signatures, func(signature string) *function.Func {
		words := strings.FieldsFunc(signature, func(r rune) bool { return strings.ContainsRune("(, )", r) })
		all := each(words[1:], func(name string) types.Type { t, _ := types.ByName(name); return t })
		return &function.Func{
			Name: words[0], Args: all[:len(all)-1], Result: all[len(all)-1], Doc: doc, Volatility: function.Stable, Local: true,
			Row: func(c *function.Call, args []types.Value) (types.Value, error) {
				m, err := c.Env.Session.(Session).Catalog().model()
				if err != nil {
					return types.Null, err
				}
				// A body sees a regclass as the OID that it is.
				if len(args) > 0 && c.Args[0].IsObjectName() {
					args = append([]types.Value{number(args[0].ObjectID())}, args[1:]...)
				}
				return compute(m, args)
			},
		}
	})
}

// ofRelation makes a body that is NULL unless its first argument is a relation's OID.
func ofRelation(f func(m *model, r *relation, rest []types.Value) types.Value) body {
	return func(m *model, args []types.Value) (types.Value, error) {
		if r := m.relation(uint32(args[0].N)); r != nil {
			return f(m, r, args[1:]), nil
		}
		return types.Null, nil
	}
}

// ofProc is ofRelation for a function's OID.
func ofProc(f func(p proc) types.Value) body {
	return func(m *model, args []types.Value) (types.Value, error) {
		if p, ok := m.procByOID(uint32(args[0].N)); ok {
			return f(p), nil
		}
		return types.Null, nil
	}
}

func always(value types.Value) body {
	return func(*model, []types.Value) (types.Value, error) { return value, nil }
}

func definitionFuncs() []*function.Func {
	return slices.Concat(
		define("The text of a stored expression.",
			func(_ *model, args []types.Value) (types.Value, error) { return args[0], nil },
			"pg_get_expr(text, oid) text", "pg_get_expr(text, oid, bool) text"),
		define("The query of a view.",
			ofRelation(func(m *model, r *relation, _ []types.Value) types.Value { return m.viewDefinition(r) }),
			"pg_get_viewdef(oid) text", "pg_get_viewdef(oid, bool) text", "pg_get_viewdef(oid, int4) text"),
		define("", viewDefinitionByName, "pg_get_viewdef(text) text", "pg_get_viewdef(text, bool) text"),
		define("A constraint as CREATE TABLE spells it.", constraintDefinition,
			"pg_get_constraintdef(oid) text", "pg_get_constraintdef(oid, bool) text"),
		define("The statement that makes an index, or one of its keys.", ofRelation(indexDefinition),
			"pg_get_indexdef(oid) text", "pg_get_indexdef(oid, int4, bool) text"),
		define("The name of the sequence that numbers a column of a table.", serialSequence, "pg_get_serial_sequence(text, text) text"),
		define("The parameters of a function.",
			textOfFunction(func(m *model, f *catalog.Relation) string {
				return m.functionArguments(f, true)
			}, proc.arguments),
			"pg_get_function_arguments(oid) text"),
		define("The parameters of a function, without their defaults.",
			textOfFunction(func(m *model, f *catalog.Relation) string {
				return m.functionArguments(f, false)
			}, proc.arguments),
			"pg_get_function_identity_arguments(oid) text"),
		define("The result type of a function.", textOfFunction((*model).functionResult, proc.result),
			"pg_get_function_result(oid) text"),
		define("The body of a function that has RETURN or BEGIN ATOMIC.",
			ofFunction(func(m *model, f *catalog.Relation) types.Value {
				return unlessEmpty(m.standardBody(f))
			}, always(types.Null)),
			"pg_get_function_sqlbody(oid) text"),
		define("The default of a function's parameter.", argumentDefault, "pg_get_function_arg_default(oid, int4) text"),
	)
}

func viewDefinitionByName(m *model, args []types.Value) (types.Value, error) {
	r, err := m.findRelation(args[0].S)
	if err != nil {
		return types.Null, err
	}
	return m.viewDefinition(r), nil
}

func constraintDefinition(m *model, args []types.Value) (types.Value, error) {
	if k := m.constraint(uint32(args[0].N)); k != nil {
		return str(m.definitionOf(k)), nil
	}
	return m.domainConstraintDefinition(uint32(args[0].N)), nil
}

func indexDefinition(m *model, r *relation, rest []types.Value) types.Value {
	var key int64
	var pretty bool
	if len(rest) > 0 {
		key, pretty = rest[0].N, rest[1].Bool()
	}
	switch {
	case r.Index == nil:
		return types.Null
	case key == 0:
		return str(m.indexDefinition(r, either(pretty, m.nameOf(r.table), r.table.qualifiedName())))
	case key < 0 || key > int64(len(r.Columns)):
		return str("")
	}
	return str(r.indexKeys()[key-1])
}

func serialSequence(m *model, args []types.Value) (types.Value, error) {
	table, err := m.findRelation(args[0].S)
	if err != nil {
		return types.Null, err
	}
	i := slices.IndexFunc(table.Columns, func(c catalog.Column) bool { return c.Name == args[1].S })
	if i < 0 {
		return types.Null, pgerror.New(pgerror.UndefinedColumn, "column \"%s\" of relation \"%s\" does not exist", args[1].S, table.Name)
	}
	if r := m.sequenceOf(table, table.Columns[i].Number); r != nil {
		return str(r.qualifiedName()), nil
	}
	return types.Null, nil
}

func factFuncs() []*function.Func {
	return slices.Concat(
		define("Whether a relation's bare name finds it.",
			ofRelation(func(m *model, r *relation, _ []types.Value) types.Value { return truth(m.visible(r.Name) == r) }),
			"pg_table_is_visible(oid) bool"),
		define("Whether a type's bare name finds it.", typeIsVisible, "pg_type_is_visible(oid) bool"),
		define("True, since all such objects are in pg_catalog.", always(yes),
			"pg_collation_is_visible(oid) bool",
			"pg_operator_is_visible(oid) bool", "pg_opclass_is_visible(oid) bool", "pg_conversion_is_visible(oid) bool"),
		define("Whether a function's bare name finds it.",
			ofFunction(func(m *model, f *catalog.Relation) types.Value {
				return truth(m.stored.isVisibleFunction(f))
			}, always(yes)),
			"pg_function_is_visible(oid) bool"),
		define("The name of a role.", func(m *model, args []types.Value) (types.Value, error) {
			return str(m.roleName(uint32(args[0].N))), nil
		}, "pg_get_userbyid(oid) name"),
		define("The comment on an object of the named catalog.", objectComment,
			"obj_description(oid, name) text", "obj_description(oid) text"),
		define("The comment on a role or a database.", func(m *model, args []types.Value) (types.Value, error) {
			return unlessEmpty(m.sharedComment(uint32(args[0].N), args[1].S)), nil
		}, "shobj_description(oid, name) text"),
		define("The comment on a column of a relation.", ofRelation(func(_ *model, r *relation, rest []types.Value) types.Value {
			r = r.withComments()
			if c := r.Column(int16(rest[0].N)); c != nil {
				return unlessEmpty(c.Comment)
			}
			return unlessEmpty(either(rest[0].N == 0, r.Comment, ""))
		}), "col_description(oid, int4) text"),
		define("The bytes that a managed table takes in the warehouse.",
			ofRelation(func(_ *model, r *relation, _ []types.Value) types.Value { return number(r.bytes) }),
			"pg_relation_size(regclass) int8", "pg_table_size(regclass) int8", "pg_total_relation_size(regclass) int8"),
		define("Zero, since an index stores nothing.", always(number(0)), "pg_indexes_size(regclass) int8"),
		define("The bytes that a database's managed tables take.", databaseSizeByName, "pg_database_size(name) int8"),
		define("", databaseSizeByOID, "pg_database_size(oid) int8"),
		define("The number of the latest commit that the statement sees.",
			func(m *model, _ []types.Value) (types.Value, error) { return number(m.version), nil }, "txid_current() int8"),
		define("", func(m *model, args []types.Value) (types.Value, error) {
			return number(either(args[0].N < firstTransactionID, 1<<31-1, int32(m.version-uint32(args[0].N)))), nil
		}, "age(xid) int4"),
	)
}

func objectComment(m *model, args []types.Value) (types.Value, error) {
	oid := uint32(args[0].N)
	in := func(catalog string) bool { return len(args) == 1 || args[1].S == catalog }
	if r := m.relation(oid); r != nil && in("pg_class") {
		return unlessEmpty(r.withComments().Comment), nil
	}
	if s := m.schemaByOID(oid); s != nil && in("pg_namespace") {
		return unlessEmpty(s.Comment), nil
	}
	if k := m.constraint(oid); k != nil && in("pg_constraint") {
		return unlessEmpty(k.Comment), nil
	}
	if f := m.function(oid); f != nil && in("pg_proc") {
		return unlessEmpty(f.Comment), nil
	}
	if p, ok := m.procByOID(oid); ok && in("pg_proc") {
		return unlessEmpty(p.Doc), nil
	}
	return m.typeComment(oid, args[len(args)-1].S), nil
}

// absentFuncs describe kinds of object of which dfd has none.
func absentFuncs() []*function.Func {
	return slices.Concat(
		define("NULL, since there is no such object.", always(types.Null),
			"pg_get_ruledef(oid) text", "pg_get_ruledef(oid, bool) text", "pg_get_triggerdef(oid) text", "pg_get_triggerdef(oid, bool) text",
			"pg_get_partkeydef(oid) text", "pg_get_partition_constraintdef(oid) text",
			"pg_get_statisticsobjdef(oid) text", "pg_get_statisticsobjdef_columns(oid) text"),
		define("False, since there is no replication.", always(no), "pg_relation_is_publishable(regclass) bool"),
		define("The empty string, as for any default tablespace.", always(str("")), "pg_tablespace_location(oid) text"),
	)
}

func setFuncs() []*function.Func {
	field := func(name string) types.Field { return types.Field{Name: name, Type: types.Text} }
	keywords := sync.OnceValues(sql.Keywords)
	return []*function.Func{
		{
			Name: "pg_get_keywords", Doc: "The keywords of the grammar.", Volatility: function.Stable,
			Result: types.RecordOf(field("word"), types.Field{Name: "catcode", Type: types.Char},
				types.Field{Name: "barelabel", Type: types.Bool}, field("catdesc"), field("baredesc")),
			Set: func(_ *function.Call, _ []types.Value, out function.SetWriter) error {
				all, err := keywords()
				for i := 0; err == nil && i < len(all); i++ {
					err = out.Write(keywordRow(all[i])...)
				}
				return err
			},
		},
		{
			Name: "pg_partition_ancestors", Doc: "No rows, since no table is partitioned.", Volatility: function.Stable,
			Args: []types.Type{types.RegClass}, Result: types.RecordOf(types.Field{Name: "relid", Type: types.RegClass}),
			Set: func(*function.Call, []types.Value, function.SetWriter) error { return nil },
		},
		{
			Name: "pg_options_to_table", Doc: "The names and values in an array of name=value.", Args: []types.Type{types.ArrayOf(types.Text)},
			Result: types.RecordOf(field("option_name"), field("option_value")),
			Set: func(_ *function.Call, args []types.Value, out function.SetWriter) error {
				for _, option := range args[0].Elements().All() {
					name, value, found := strings.Cut(option.S, "=")
					if err := out.Write(str(name), either(found, str(value), types.Null)); err != nil {
						return err
					}
				}
				return nil
			},
		},
		{
			Name: "_pg_expandarray", Doc: "The elements of an array, with their positions from 1.", Args: []types.Type{types.AnyArray},
			Result: expandedRow(types.AnyElement),
			Resolve: func(args []types.Type) ([]types.Type, types.Type, error) {
				return args, expandedRow(args[0].Element()), nil
			},
			Set: func(_ *function.Call, args []types.Value, out function.SetWriter) error {
				for i, element := range args[0].Elements().All() {
					if err := out.Write(element, number(i+1)); err != nil {
						return err
					}
				}
				return nil
			},
		},
	}
}

func expandedRow(element types.Type) types.Type {
	return types.RecordOf(types.Field{Name: "x", Type: element}, types.Field{Name: "n", Type: types.Int4})
}

func keywordRow(k sql.Keyword) []types.Value {
	category := map[pg.KeywordKind][2]string{
		pg.KeywordKind_UNRESERVED_KEYWORD:     {"U", "unreserved"},
		pg.KeywordKind_COL_NAME_KEYWORD:       {"C", "unreserved (cannot be function or type name)"},
		pg.KeywordKind_TYPE_FUNC_NAME_KEYWORD: {"T", "reserved (can be function or type name)"},
		pg.KeywordKind_RESERVED_KEYWORD:       {"R", "reserved"},
	}[k.Kind]
	return []types.Value{
		str(k.Word), str(category[0]), truth(k.BareLabel), str(category[1]), str(either(k.BareLabel, "can be bare label", "requires AS")),
	}
}
