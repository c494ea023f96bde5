package substrait_test

var (
	readT = read("t", schema("k i32 {}", "s string {}", "d date {}", "n decimal {precision: 10 scale: 2}"))
	readU = read("u", schema("k i32 {}", "v i64 {}"))
	keyT  = pick(readT, 0)
	keyU  = pick(readU, 0)
	// nested has a list and a struct for each row of u.
	nested = unary("project", readU, emit(2, 3)+each("expressions",
		"nested {list {"+each("values", col(0), i32(7), i32(8))+"}}", "nested {struct {"+each("fields", col(0), col(1))+"}}"))
	// sameKey compares the keys of readT and readU, side by side.
	sameKey = each("expression", fn("equal:any_any", col(0), col(4)))
	threes  = "read {virtual_table {expressions {fields {" + i32(3) + "}} expressions {fields {" + i32(3) + "}}}" + schema("x i32 {}") + "}"
)

const setup = `
	CREATE TABLE t (k int, s text, d date, n numeric(10,2));
	INSERT INTO t VALUES (1, 'apple', '2024-01-31', 1.5), (2, 'Banana', '2023-12-31', 2.25), (2, NULL, NULL, NULL), (3, 'a_b', '2020-02-29', -7), (NULL, '', '2024-06-02', 0);
	CREATE TABLE u (k int, v bigint);
	INSERT INTO u VALUES (2, 20), (3, 30), (3, 31), (4, 40), (NULL, 50)`

// equivalents pairs plans with queries that give the same rows, in the same order if they say ORDER BY.
var equivalents = []struct{ name, plan, sql string }{
	{"read", root(readT), "TABLE t"},
	{"read without a schema", root(read("u", "")), "TABLE u"},
	{"read of other names and types", root(read("U", schema("V fp64 {}", "K i64 {}"))), "SELECT v, k FROM u"},
	{"read with a filter and a projection",
		root(read("u", schema("k i32 {}", "v i64 {}")+each("filter", fn("gt", col(0), i32(2)))+" projection {select {struct_items {field: 1}}}")),
		"SELECT v FROM u WHERE k > 2"},
	{"read of no columns", root(unary("aggregate", read("u", schema("k i32 {}")+" projection {select {}}"), measure("count:"))), "SELECT 5"},
	{"virtual table", root(threes), "VALUES (3), (3)"},
	{"virtual table of literals", root(`read {virtual_table {values {fields {string: "a"} fields {null {date {}}}}}` + schema("s varchar {length: 3}", "d date {}") + "}"), "SELECT 'a', NULL"},
	{"empty virtual table", root("read {virtual_table {}" + schema("x i32 {}") + "}"), "SELECT 1 WHERE false"},
	{"column emitted twice", root(pick(readU, 1, 0, 1)), "SELECT v, k, v FROM u"},
	{"sort and fetch", root(unary("fetch", unary("sort", readU, by(col(0), "DESC_NULLS_LAST")+by(fn("negate", col(1)), "ASC_NULLS_FIRST")), "offset: 1 count: 3")),
		"SELECT * FROM u ORDER BY k DESC NULLS LAST, -v LIMIT 3 OFFSET 1"},
	{"fetch of all", root(unary("fetch", readU, "count: -1")), "TABLE u"},
	{"fetch of none", root(unary("fetch", readU, each("count_expr", i64(0)))), "TABLE u LIMIT 0"},

	{"cross", root(join("cross", keyT, keyU, "")), "SELECT t.k, u.k FROM t, u"},
	{"inner join", root(join("join", readT, readU, "type: JOIN_TYPE_INNER"+sameKey)), "SELECT * FROM t JOIN u ON t.k = u.k"},
	{"left join", root(join("join", readT, readU, "type: JOIN_TYPE_LEFT"+sameKey+each("post_join_filter", fn("is_null", col(5))))),
		"SELECT * FROM t LEFT JOIN u ON t.k = u.k WHERE v IS NULL"},
	{"right join", root(join("join", readT, readU, "type: JOIN_TYPE_RIGHT"+sameKey)), "SELECT * FROM t RIGHT JOIN u ON t.k = u.k"},
	{"outer join", root(join("nested_loop_join", readT, readU, "type: JOIN_TYPE_OUTER"+sameKey)), "SELECT * FROM t FULL JOIN u ON t.k = u.k"},
	{"semi join", root(join("join", readT, readU, "type: JOIN_TYPE_LEFT_SEMI"+sameKey)), "SELECT * FROM t WHERE k IN (SELECT k FROM u)"},
	{"anti join", root(join("join", readT, readU, "type: JOIN_TYPE_RIGHT_ANTI"+sameKey)), "SELECT * FROM u WHERE NOT EXISTS (SELECT FROM t WHERE k = u.k)"},
	{"mark join", root(join("join", readT, readU, "type: JOIN_TYPE_LEFT_MARK"+sameKey)), "SELECT *, k IN (SELECT k FROM u) FROM t"},
	{"single join", root(join("join", readT, filter(readU, fn("not_equal", col(1), i64(31))), "type: JOIN_TYPE_LEFT_SINGLE"+sameKey)),
		"SELECT * FROM t LEFT JOIN u ON t.k = u.k AND v <> 31"},
	{"hash join", root(join("hash_join", keyT, keyU, "type: JOIN_TYPE_RIGHT_SEMI keys {"+each("left", ref(0))+each("right", ref(0))+" comparison {simple: SIMPLE_COMPARISON_TYPE_IS_NOT_DISTINCT_FROM}}")),
		"VALUES (2), (3), (3), (NULL)"},
	{"merge join", root(join("merge_join", keyT, keyU, "type: JOIN_TYPE_LEFT_ANTI"+each("left_keys", ref(0))+each("right_keys", ref(0)))), "VALUES (1), (NULL)"},

	{"union all", root(set("UNION_ALL", keyT, pick(readU, 1), threes)), "SELECT k FROM t UNION ALL SELECT v FROM u UNION ALL VALUES (3), (3)"},
	{"union", root(set("UNION_DISTINCT", keyT, keyU)), "SELECT k FROM t UNION SELECT k FROM u"},
	{"minus", root(set("MINUS_PRIMARY", keyT, threes, keyU)), "SELECT 1"},
	{"minus all", root(set("MINUS_PRIMARY_ALL", keyT, keyU)), "VALUES (1), (2)"},
	{"minus what all have", root(set("MINUS_MULTISET", keyT, keyU, threes)), "VALUES (1), (2), (NULL)"},
	{"intersection with any", root(set("INTERSECTION_PRIMARY", keyT, threes, keyU)), "VALUES (2), (3), (NULL)"},
	{"intersection", root(set("INTERSECTION_MULTISET", keyT, keyU, threes)), "SELECT 3"},
	{"intersection all", root(set("INTERSECTION_MULTISET_ALL", keyU, threes)), "VALUES (3), (3)"},
	{"reference", "relations {rel {" + pick(readU, 0, 0) + "}}" + root(set("UNION_ALL", "reference {}", filter("reference {}", fn("lt", col(1), i32(3))))),
		"SELECT k, k FROM u UNION ALL SELECT 2, 2"},

	{"aggregate", root(unary("aggregate", readU, each("grouping_expressions", fn("modulus", col(0), i32(2)))+" groupings {expression_references: 0}"+
		measure("sum:i64", col(1), returns("i64 {}"))+measure("avg:i64", col(1), returns("i64 {}"))+
		measure("count:any", col(0), "+invocation: AGGREGATION_INVOCATION_DISTINCT")+
		measure("variance:fp64", col(1), option("distribution", "POPULATION"), returns("fp64 {}"))+measure("mode", col(0))+
		" measures {measure {"+call("sum0", col(1))+"}"+each("filter", fn("gt", col(1), i64(45)))+"}")),
		"SELECT k % 2, sum(v), trunc(avg(v)), count(DISTINCT k), var_pop(v)::float8, min(k), coalesce(sum(v) FILTER (WHERE v > 45), 0) FROM u GROUP BY 1"},
	{"ordered aggregate", root(unary("aggregate", readT, measure("string_agg", col(1), str("/"), "+"+by(col(2), "ASC_NULLS_LAST")))), "SELECT string_agg(s, '/' ORDER BY d) FROM t"},
	{"declared scale", root(unary("aggregate", readT, measure("avg:dec", col(3), returns("decimal {precision: 10 scale: 2}")))), "SELECT -0.81"},
	{"grouping sets", root(unary("aggregate", readU, " groupings {}"+each("groupings", each("grouping_expressions", col(0)))+measure("max", col(1)))),
		"SELECT k, max(v), 1 - grouping(k) FROM u GROUP BY ROLLUP (k)"},
	{"DataFusion's grouping sets", `version {producer: "datafusion"}` + root(unary("aggregate", readU, " groupings {}"+each("groupings", each("grouping_expressions", col(0)))+measure("max", col(1)))),
		"SELECT k, grouping(k), max(v) FROM u GROUP BY ROLLUP (k)"},

	{"window functions", root(project(readU,
		fn("add", i32(1), over("rank", "+"+by(col(0), "ASC_NULLS_FIRST"))),
		over("lag", col(1), i64(2), "+"+by(col(1), "ASC_NULLS_LAST")),
		over("sum", col(1), "+"+each("partitions", col(0))),
		over("count", "+bounds_type: BOUNDS_TYPE_RANGE lower_bound {preceding {offset: 10}} upper_bound {current_row {}}"+by(col(1), "ASC_NULLS_LAST")))),
		"SELECT *, 1 + rank() OVER (ORDER BY k NULLS FIRST), lag(v, 2) OVER (ORDER BY v), sum(v) OVER (PARTITION BY k), count(*) OVER (ORDER BY v RANGE 10 PRECEDING) FROM u"},
	{"window relation", root(unary("window", readU, by(col(1), "DESC_NULLS_LAST")+
		each("window_functions", call("row_number"), call("sum", col(0), "+bounds_type: BOUNDS_TYPE_ROWS lower_bound {current_row {}} upper_bound {following {offset: 1}}")))),
		"SELECT *, row_number() OVER w, sum(k) OVER (w ROWS BETWEEN CURRENT ROW AND 1 FOLLOWING) FROM u WINDOW w AS (ORDER BY v DESC)"},

	{"subqueries", root(project(keyT,
		"subquery {scalar {input {"+unary("aggregate", filter(readU, fn("equal", col(0), outer(0))), measure("sum", col(1)))+"}}}",
		"subquery {set_predicate {predicate_op: PREDICATE_OP_EXISTS tuples {"+filter(readU, fn("lt", col(0), outer(0)))+"}}}",
		"subquery {in_predicate {"+each("needles", col(0))+each("haystack", keyU)+"}}",
		"subquery {set_comparison {reduction_op: REDUCTION_OP_ALL comparison_op: COMPARISON_OP_LT"+each("left", col(0))+each("right", threes)+"}}")),
		"SELECT k, (SELECT sum(v) FROM u WHERE k = t.k), EXISTS (SELECT FROM u WHERE k < t.k), k IN (SELECT k FROM u), k < 3 FROM t"},
	{"conditionals", root(project(keyT,
		"if_then {ifs {"+each("if", fn("between", col(0), i32(2), i32(3)))+each("then", str("in"))+"}}",
		"if_then {ifs {"+each("if", col(0))+"} ifs {"+each("if", i32(1))+each("then", i32(10))+"}"+each("else", i64(0))+"}",
		"switch_expression {"+each("match", col(0))+" ifs {if {i32: 2}"+each("then", str("two"))+"}}",
		"singular_or_list {"+each("value", col(0))+each("options", i32(1), i64(3))+"}",
		"multi_or_list {"+each("value", col(0), i32(1))+each("options", each("fields", i32(2), i32(1)), each("fields", i32(3), i32(0)))+"}",
		fn("least", col(0), i32(2)), fn("least_skip_null", col(0), i32(2)), fn("nullif", col(0), i32(2)), fn("coalesce", col(0), i64(9)),
		fn("is_not_true", fn("xor", fn("gt", col(0), i32(1)), fn("lt", col(0), i32(3)))), fn("and"), fn("or"))),
		`SELECT k, CASE WHEN k IN (2, 3) THEN 'in' END, CASE k WHEN 1 THEN 10 ELSE 0 END, CASE k WHEN 2 THEN 'two' END, k IN (1, 3), k = 2,
			least(k, 2) + 0 * k, least(k, 2), nullif(k, 2), coalesce(k, 9), coalesce(k = 2, true), true, false FROM t`},
	{"strings", root(project(pick(readT, 1),
		fn("concat:str", col(0), str("!")), fn("concat:str", col(0), str("!"), option("null_handling", "IGNORE_NULLS")),
		fn("like", col(0), str("a#_%"), str("#")), fn("substring", col(0), i64(2), i64(3)), fn("ends_with", col(0), str("na")),
		fn("contains", col(0), str("b"), option("case_sensitivity", "CASE_INSENSITIVE", "CASE_INSENSITIVE_ASCII")),
		fn("count_substring", col(0), str("a")), fn("regexp_replace", col(0), str("a"), str("o"), i64(1), i64(0)),
		fn("regexp_match_substring", col(0), str("(a)(.)"), i64(1), i64(1), i64(2)), fn("upper", col(0)),
		"cast {type {i32 {}} failure_behavior: FAILURE_BEHAVIOR_RETURN_NULL"+each("input", col(0))+"}")),
		`SELECT s, s || '!', concat(s, '!'), s = 'a_b', substr(s, 2, 3), s LIKE '%na', s ILIKE '%b%', regexp_count(s, 'a'), replace(s, 'a', 'o'),
			substring(s FROM 'a(.)'), upper(s), NULL FROM t`},
	{"letters beyond ASCII", root(project(pick(readU, 0),
		fn("upper", str("éa")), fn("upper", str("éa"), option("char_set", "ASCII_ONLY")),
		fn("upper", fn("lower", str("éA"), option("char_set", "ASCII_ONLY"))),
		fn("contains", str("É"), str("é"), option("case_sensitivity", "CASE_INSENSITIVE")),
		fn("contains", str("É"), str("é"), option("case_sensitivity", "CASE_INSENSITIVE_ASCII")))),
		"SELECT k, 'ÉA', 'éA', 'ÉA', true, false FROM u"},
	{"padded strings", root(project(read("t", schema("s fixed_char {length: 7}")),
		fn("equal:any_any", col(0), lit(`fixed_char: "apple  "`)), fn("concat:str", lit(`fixed_char: "an "`), col(0)),
		"singular_or_list {"+each("value", col(0))+each("options", lit(`fixed_char: "a_b    "`), lit(`fixed_char: "Banana "`))+"}")),
		"SELECT s, s = 'apple', 'an ' || s, s IN ('a_b', 'Banana') FROM t"},
	{"dates", root(project(pick(readT, 2),
		fn("extract:req_date", enum("YEAR"), col(0), returns("i64 {}")), fn("extract:req_req_date", enum("MONTH"), enum("ZERO"), col(0)),
		fn("extract", enum("SUNDAY_DAY_OF_WEEK"), enum("ONE"), col(0)), fn("date_part", str("doy"), col(0)),
		fn("add:date_iyear", col(0), lit("interval_year_to_month {months: 1}"), returns("date {}")),
		fn("subtract", col(0), lit("interval_day_to_second {days: 1 seconds: 1 precision: 3 subseconds: 500}")))),
		`SELECT d, extract(year FROM d), extract(month FROM d) - 1, extract(dow FROM d) + 1, extract(doy FROM d), (d + interval '1 month')::date,
			d - interval '1 day 1.5 seconds' FROM t`},
	{"numbers", root(project(pick(readT, 3), fn("round:dec_i32", col(0), i32(1)), fn("round", lit("fp64: 2.5"), i32(0)), fn("logb", lit("fp64: 8"), lit("fp64: 2")),
		fn("divide:i32_i32", i32(7), i32(2), option("overflow", "SILENT", "ERROR")), fn("is_nan", lit("fp64: nan")), fn("shift_left", i64(1), i64(40)))),
		"SELECT n, round(n, 1), 3, 3, 3, true, 1::bigint << 40 FROM t"},
	{"literals", root(project(threes, lit(`decimal {value: "\x85\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff" precision: 5 scale: 2}`),
		lit("precision_timestamp {precision: 9 value: 1500}"), lit("precision_timestamp_tz {value: 86400}"), lit("time: 1000000"), lit("date: -1"),
		lit(`binary: "\x01"`), lit(`uuid: "0123456789abcdef"`), lit("list {values {i8: 1} values {i8: -2}}"), lit(`struct {fields {i16: 1} fields {fixed_char: "x"}}`))),
		`SELECT 3, -1.23, '1970-01-01 00:00:00.000002', '1970-01-02 00:00:00+00', '00:00:01', '1969-12-31', '\x01', '30313233-3435-3637-3839-616263646566',
			'{1,-2}', '(1,x)' FROM generate_series(1, 2)`},
	{"nested values", root(unary("project", nested,
		emit(2, 3, 4)+each("expressions",
			"selection {direct_reference {struct_field {child {list_element {}}}}}",
			"selection {direct_reference {struct_field {child {list_element {offset: -1}}}}}",
			"selection {direct_reference {struct_field {field: 1 child {struct_field {field: 1}}}}}"))),
		"SELECT k, 8, v FROM u"},
	{"bound parameter", "parameter_bindings {parameter_anchor: 4 value {i32: 2}}" + root(filter(readU, fn("equal", col(0), "dynamic_parameter {parameter_reference: 4 type {i32 {}}}"))),
		"SELECT 2, 20"},
}
