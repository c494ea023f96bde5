package pgcatalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/charset"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

// toolFuncs are those that administration tools and psql's rarer commands call.
func toolFuncs() []*function.Func {
	return slices.Concat(
		define("", always(yes),
			"pg_opfamily_is_visible(oid) bool", "pg_statistics_obj_is_visible(oid) bool", "pg_ts_config_is_visible(oid) bool",
			"pg_ts_dict_is_visible(oid) bool", "pg_ts_parser_is_visible(oid) bool", "pg_ts_template_is_visible(oid) bool"),
		define("False, since dfd has no such thing.", always(no),
			"pg_is_other_temp_schema(oid) bool", "pg_jit_available() bool", "pg_is_wal_replay_paused() bool"),
		define("NULL, since dfd has no such thing.", always(types.Null),
			"pg_partition_root(regclass) regclass", "pg_relation_filepath(regclass) text", "pg_relation_filenode(regclass) oid",
			"pg_get_statisticsobjdef_expressions(oid) _text"),
		[]*function.Func{blockingPIDs, exportSnapshot, showAllSettings()},
		define("The schema of temporary tables, or 0 before there is one.", func(m *model, _ []types.Value) (types.Value, error) {
			return number(either(m.schemaByOID(catalog.TemporarySchema) != nil, catalog.TemporarySchema, 0)), nil
		}, "pg_my_temp_schema() oid"),
		define("The number of an encoding, or -1 if the server lacks it.", encodingNumber, "pg_char_to_encoding(name) int4"),
		define("The bytes that all managed tables take.", tablespaceSize, "pg_tablespace_size(name) int8", "pg_tablespace_size(oid) int8"),
		define("", ofRelation(func(_ *model, r *relation, fork []types.Value) types.Value {
			return number(either(fork[0].S == "main", r.bytes, 0))
		}), "pg_relation_size(regclass, text) int8"),
		define("The rows of a managed table.", ofRelation(func(_ *model, r *relation, _ []types.Value) types.Value { return r.liveRows() }),
			"pg_stat_get_live_tuples(oid) int8"),
		define("A bit for each of UPDATE, INSERT and DELETE that a relation allows.",
			ofRelation(func(m *model, r *relation, _ []types.Value) types.Value {
				return number(m.updatabilityOf(r).events())
			}),
			"pg_relation_is_updatable(regclass, bool) int4"),
		define("Whether a column can be written.",
			ofRelation(func(m *model, r *relation, rest []types.Value) types.Value {
				return truth(slices.Contains(m.updatabilityOf(r).columns, int16(rest[0].N)))
			}),
			"pg_column_is_updatable(regclass, int2, bool) bool"),
		define("How a key of an index is ordered.", ofRelation(keyProperty), "pg_index_column_has_property(regclass, int4, text) bool"),
		define("A function as CREATE FUNCTION would declare it.",
			textOfFunction((*model).functionDefinition, procDefinition),
			"pg_get_functiondef(oid) text"),
		define("The names of the types in a list.", typeList, "oidvectortypes(oidvector) text"),
		precisionFuncs(),
	)
}

func encodingNumber(_ *model, args []types.Value) (types.Value, error) {
	if c, err := charset.Named(args[0].S); err == nil {
		return number(c.Number), nil
	}
	return number(-1), nil
}

func keyProperty(_ *model, r *relation, rest []types.Value) types.Value {
	if r.Index == nil || rest[0].N < 1 || rest[0].N > int64(len(r.Index.Keys)) {
		return types.Null
	}
	key, ordered := r.Index.Keys[rest[0].N-1], r.Index.Method == "btree"
	holds, known := map[string]bool{
		"orderable": true, "asc": !key.Descending, "desc": key.Descending, "nulls_first": key.NullsFirst, "nulls_last": !key.NullsFirst,
	}[strings.ToLower(rest[1].S)]
	return either(known, truth(ordered && holds), types.Null)
}

func procDefinition(p proc) string {
	return fmt.Sprintf("CREATE OR REPLACE FUNCTION pg_catalog.%s(%s)\n RETURNS %s\n"+
		" LANGUAGE internal\nAS $function$%[1]s$function$\n",
		p.Name, p.arguments(), p.result())
}

func typeList(m *model, args []types.Value) (types.Value, error) {
	var names []string
	for _, oid := range args[0].Elements().All() {
		t, known := m.env.Settings.TypeWithOID(uint32(oid.N))
		names = append(names, either(known, t.String(), "???"))
	}
	return str(strings.Join(names, ", ")), nil
}

// precisionFuncs compute the columns of information_schema.columns from a type and its modifier.
func precisionFuncs() (funcs []*function.Func) {
	for _, pair := range [][2]string{
		{"_pg_char_max_length", "character_maximum_length"}, {"_pg_char_octet_length", "character_octet_length"},
		{"_pg_numeric_precision", "numeric_precision"}, {"_pg_numeric_precision_radix", "numeric_precision_radix"},
		{"_pg_numeric_scale", "numeric_scale"}, {"_pg_datetime_precision", "datetime_precision"},
	} {
		funcs = append(funcs, define("", func(_ *model, args []types.Value) (types.Value, error) {
			t, _ := types.ByOID(uint32(args[0].N))
			value, applies := precisionOf(t.WithTypmod(max(int32(args[1].N), -1)))[pair[1]]
			return either(applies, value, types.Null), nil
		}, pair[0]+"(oid, int4) int4")...)
	}
	return funcs
}

var exportSnapshot = &function.Func{
	Name: "pg_export_snapshot", Result: types.Text, Volatility: function.Volatile, Local: true,
	Doc: "A name by which other sessions can take the transaction's snapshot, for as long as it runs.",
	Row: func(c *function.Call, _ []types.Value) (types.Value, error) {
		id, err := c.Env.Session.(Session).ExportSnapshot(c.Context)
		return str(id), err
	},
}

func showAllSettings() *function.Func {
	table := systemTables()[[2]string{"pg_catalog", "pg_settings"}]
	return &function.Func{
		Name: "pg_show_all_settings", Doc: "The rows of pg_settings.", Volatility: function.Stable, Local: true,
		Result: types.RecordOf(table.fields...),
		Set: func(c *function.Call, _ []types.Value, out function.SetWriter) (err error) {
			settingRows(c.Env.Session.(Session).Settings())(nil, func(r row) {
				values, incomplete := table.complete(r, 0)
				if err = cmp.Or(err, incomplete); err == nil {
					err = out.Write(values...)
				}
			})
			return err
		},
	}
}
