package substrait_test

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"
	"testing"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
)

// These write the parts of a plan in protobuf's text form.

func each(field string, values ...string) (text string) {
	for _, value := range values {
		text += fmt.Sprintf(" %s {%s}", field, value)
	}
	return text
}

func ref(i int) string { return fmt.Sprintf("direct_reference {struct_field {field: %d}}", i) }
func col(i int) string { return "selection {" + ref(i) + " root_reference {}}" }
func outer(i int) string {
	return "selection {" + ref(i) + " outer_reference {steps_out: 1}}"
}
func lit(value string) string { return "literal {" + value + "}" }
func i32(n int) string        { return lit(fmt.Sprint("i32: ", n)) }
func i64(n int) string        { return lit(fmt.Sprint("i64: ", n)) }
func str(s string) string     { return lit(fmt.Sprintf("string: %q", s)) }

// call writes what all calls share. An argument that starts with + is a field of the call itself.
func call(name string, args ...string) string {
	text := "function_reference: <" + name + ">"
	for _, arg := range args {
		if field, ok := strings.CutPrefix(arg, "+"); ok {
			text += " " + field
		} else {
			text += " arguments {value {" + arg + "}}"
		}
	}
	return text
}

func fn(name string, args ...string) string { return "scalar_function {" + call(name, args...) + "}" }
func over(name string, args ...string) string {
	return "window_function {" + call(name, args...) + "}"
}
func measure(name string, args ...string) string {
	return " measures {measure {" + call(name, args...) + "}}"
}
func enum(value string) string   { return fmt.Sprintf("+arguments {enum: %q}", value) }
func returns(kind string) string { return "+output_type {" + kind + "}" }
func by(e, direction string) string {
	return " sorts {expr {" + e + "} direction: SORT_DIRECTION_" + direction + "}"
}
func option(name string, values ...string) string {
	return fmt.Sprintf(`+options {name: %q preference: ["%s"]}`, name, strings.Join(values, `", "`))
}

// schema takes columns such as "a i32 {}".
func schema(columns ...string) string {
	var names, kinds string
	for _, column := range columns {
		name, kind, _ := strings.Cut(column, " ")
		names, kinds = names+fmt.Sprintf(" names: %q", name), kinds+each("types", kind)
	}
	return " base_schema {" + names + " struct {" + kinds + "}}"
}

func read(table string, rest string) string {
	return fmt.Sprintf("read {named_table {names: %q} %s}", table, rest)
}

func unary(kind, input, rest string) string { return kind + " {input {" + input + "} " + rest + "}" }
func filter(input, cond string) string      { return unary("filter", input, each("condition", cond)) }
func emit(columns ...int) string {
	return " common {emit {output_mapping: " + strings.ReplaceAll(fmt.Sprint(columns), " ", ", ") + "}}"
}
func project(input string, exprs ...string) string {
	return unary("project", input, each("expressions", exprs...))
}
func pick(input string, columns ...int) string { return unary("project", input, emit(columns...)) }
func join(kind, left, right, rest string) string {
	return kind + " {" + each("left", left) + each("right", right) + " " + rest + "}"
}
func set(op string, inputs ...string) string {
	return "set {op: SET_OP_" + op + each("inputs", inputs...) + "}"
}

// root writes a plan with one relation.
func root(rel string) string { return "relations {root {input {" + rel + "}}}" }

var functionName = regexp.MustCompile(`<[\w:]+>`)

// parse declares the functions that text names in angle brackets.
func parse(t testing.TB, text string) *pb.Plan {
	t.Helper()
	declarations := ` extension_urns {extension_urn_anchor: 1 urn: "extension:io.substrait:functions_arithmetic"}`
	text = functionName.ReplaceAllStringFunc(text, func(name string) string {
		anchor := crc32.ChecksumIEEE([]byte(name))
		if strings.Contains(declarations, fmt.Sprint(anchor)) {
			return fmt.Sprint(anchor)
		}
		declarations += fmt.Sprintf(" extensions {extension_function {extension_urn_reference: 1 function_anchor: %d name: %q}}", anchor, strings.Trim(name, "<>"))
		return fmt.Sprint(anchor)
	})
	var plan pb.Plan
	if err := prototext.Unmarshal([]byte(text+declarations), &plan); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return &plan
}

func encode(t testing.TB, plan *pb.Plan) []byte {
	t.Helper()
	encoded, err := proto.Marshal(plan)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}
