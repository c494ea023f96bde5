package types_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

var (
	textArray = types.ArrayOf(types.Text)
	intArray  = types.ArrayOf(types.Int8)
	pairType  = types.RecordOf(types.Field{Name: "n", Type: types.Int4}, types.Field{Name: "s", Type: types.Text})
)

func ofLength(t types.Type, n int32) types.Type { return t.WithTypmod(n + 4) }

func TestStringTypesReadAndWrite(t *testing.T) {
	for _, test := range []struct {
		t           types.Type
		input, want string
	}{
		{ofLength(types.Bpchar, 3), "é", "é  "},
		{ofLength(types.Varchar, 2), "ab   ", "ab"},
		{types.Name, strings.Repeat("é", 40), strings.Repeat("é", 31)},
		{types.Char, "é", `\303`},
		{types.Char, `\000`, ""},
		{types.Bytea, `a\\\001`, `\x615c01`},
		{types.Bytea, `\xDE ad`, `\xdead`},
		{types.UUID, "{A0EEBC999C0B-4ef8-bb6d6bb9-bd380a11}", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
		{textArray, ` { a b , "" , null, "null", \"x\  } `, `{"a b","",NULL,"null","\"x "}`},
		{textArray, "{{},{}}", "{}"},
		{intArray, "[0:1][2]={{0,-1},{NULL,5000000000}}", "[0:1][1:2]={{0,-1},{NULL,5000000000}}"},
		{types.ArrayOf(ofLength(types.Bpchar, 2)), "{a}", `{"a "}`},
		{pairType, `(,"a""b"\,)`, `(,"a""b,")`},
		{types.ArrayOf(pairType), `{"(1,\"\")",NULL}`, `{"(1,\"\")",NULL}`},
		{types.JSON, ` {"a":1, "a":"\u0000"} `, ` {"a":1, "a":"\u0000"} `},
		{types.JSONB, `{"bb":[],"a":1,"c":{"x":"\ud83d\ude00\n"},"a":2}`, `{"a": 2, "c": {"x": "😀\n"}, "bb": []}`},
		{types.JSONB, `[1.50e1, -0.0, 12e-3, 1E2]`, `[15.0, 0.0, 0.012, 100]`},
		{types.JSONPath, `strict $.a[last-1 to 0x2]?(@>1&&!(@.b==$x)).size()`,
			`strict $."a"[last - 1 to 2]?(@ > 1 && !(@."b" == $"x")).size()`},
		{types.JSONPath, `(1*2).abs() + - -3`, `((1 * 2).abs() + 3)`},
	} {
		v, err := types.Parse(test.t, test.input, &types.Settings{})
		if err != nil {
			t.Errorf("%s %q: %v", test.t, test.input, err)
			continue
		}
		if got := types.Format(test.t, v, &types.Settings{}); got != test.want {
			t.Errorf("%s %q prints as %q, want %q", test.t, test.input, got, test.want)
		}
		if back, err := types.ParseBinary(test.t, types.AppendBinary(nil, test.t, v)); back != v || err != nil {
			t.Errorf("%s %q comes back from its binary form as %q, %v", test.t, test.input, back.S, err)
		}
	}
}

func TestStringTypesRefuseBadInput(t *testing.T) {
	for _, test := range []struct {
		t     types.Type
		input string
		want  pgerror.Code
	}{
		{types.Text, "a\xff", "22021"},
		{types.Text, "a\x00", "22021"},
		{ofLength(types.Varchar, 2), "abc", "22001"},
		{types.Bytea, `\x1`, "22023"},
		{types.Bytea, `\400`, "22P02"},
		{types.UUID, "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11-", "22P02"},
		{textArray, "{{a},b}", "22P02"},
		{textArray, "{a,}", "22P02"},
		{textArray, "[1:2]={a}", "22P02"},
		{textArray, "[2:1]={}", "2202E"},
		{textArray, "{{{{{{{a}}}}}}}", "54000"},
		{pairType, "(1)", "22P02"},
		{pairType, "(1,a,)", "22P02"},
		{types.Record, "(1)", "0A000"},
		{types.JSON, "[1,]", "22P02"},
		{types.JSON, strings.Repeat("[", 100_000), "54001"},
		{types.JSONB, strings.Repeat("[", 5000) + strings.Repeat("]", 5000), "54001"},
		{types.JSONB, `"\u0000"`, "22P05"},
		{types.JSONB, `"\ud83d"`, "22P02"},
		{types.JSONB, "1e1000000", "22003"},
		{types.JSONPath, "@.a", "42601"},
		{types.JSONPath, strings.Repeat("(", 100_000), "54001"},
	} {
		if _, err := types.Parse(test.t, test.input, &types.Settings{}); pgerror.CodeOf(err) != test.want {
			t.Errorf("%s %.40q: got %v, want %s", test.t, test.input, err, test.want)
		}
	}
}

func TestStringTypeKeysAscend(t *testing.T) {
	for _, test := range []struct {
		t types.Type
		// ascending has values in order. Those that "=" joins are equal.
		ascending []string
	}{
		{types.Bpchar, []string{"=  ", "a=a  ", "a\t", "ab"}},
		{intArray, []string{"{}", "{-1}", "{1}", "{1,2}", "{{1,2}}", "{{1},{2}}", "{1,NULL}", "{NULL}"}},
		{pairType, []string{"(1,a)", "(1,)", "(2,a)", "(,a)"}},
		{types.JSONB, []string{"[]", "null", `""`, `"a"`, "-10", "-1.5", "-1=-1.0",
			"0=0.00", "0.05", "2", "10=1e1", "false", "true",
			"[null]", "[[]]", "[1,2]", "{}", `{"b":1}`, `{"aa":1,"b":1}`}},
	} {
		var last string
		for _, equals := range test.ascending {
			for i, text := range strings.Split(equals, "=") {
				v, err := types.Parse(test.t, text, &types.Settings{})
				if err != nil {
					t.Fatal(err)
				}
				key := string(types.AppendKey(nil, test.t, v))
				if key < last || (key == last) != (i > 0) {
					t.Errorf("%s %q is out of order", test.t, text)
				}
				last = key
			}
		}
	}
}

func TestNestedValuesSurviveText(t *testing.T) {
	item := rapid.OneOf(rapid.Just(types.Null),
		rapid.Map(rapid.StringMatching(`([a "\\{}(),\n]|NULL){0,4}`), types.TextValue))
	rapid.Check(t, func(t *rapid.T) {
		items := rapid.SliceOf(item).Draw(t, "items")
		array, _ := types.ArrayValue(items)
		if got := array.Elements().Values(); !slices.Equal(got, items) {
			t.Fatalf("elements are %v", got)
		}
		record, _ := types.RecordValue([]types.Value{item.Draw(t, "field"), array})
		nested := types.RecordOf(types.Field{Type: types.Text}, types.Field{Type: textArray})
		text := types.Format(nested, record, &types.Settings{})
		if back, err := types.Parse(nested, text, &types.Settings{}); back != record || err != nil {
			t.Fatalf("%s comes back as %q, %v", text, back.S, err)
		}
	})
}

func TestTruncatedBinaryFormsAreRefused(t *testing.T) {
	nested := types.ArrayOf(pairType)
	v, err := types.Parse(nested, `{"(1,a)","(2,b)"}`, &types.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	data := types.AppendBinary(nil, nested, v)
	for n := range data {
		if _, err := types.ParseBinary(nested, data[:n]); pgerror.CodeOf(err) != pgerror.InvalidBinaryRepresentation {
			t.Errorf("%d of %d bytes: got %v", n, len(data), err)
		}
	}
}

func TestFormatType(t *testing.T) {
	for want, typ := range map[string]types.Type{
		"bpchar":                      types.Bpchar,
		"character varying(7)[]":      types.ArrayOf(ofLength(types.Varchar, 7)),
		"numeric(5,-2)":               types.Numeric.WithTypmod(5<<16 | -2&0x7FF + 4),
		"timestamp(3) with time zone": types.TimestampTZ.WithTypmod(3),
		"interval day to second(2)":   types.Interval.WithTypmod((1<<3|1<<10|1<<11|1<<12)<<16 | 2),
		"interval year":               types.Interval.WithTypmod(1<<2<<16 | 0xFFFF),
	} {
		if got := types.FormatType(typ); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
