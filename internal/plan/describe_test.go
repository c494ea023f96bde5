package plan

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/dfd-sql/dfd/internal/function"
)

// filler sets every input, expression, column and function in a value to a new one, by
// reflection, and remembers where it put each.
type filler struct {
	ids IDs
	// paths has the place of each Node, Expr, ColumnID and *function.Func.
	paths    map[any]string
	payloads int
}

// undescribed are the fields that a description leaves out on purpose.
var undescribed = []string{
	"Scan.Taken",      // only EXPLAIN reads it
	"Scan.Table",      // stays on the coordinator
	"Custom.Operator", // travels as Encoded
}

func fill[T any](empty T) (T, *filler) {
	f := &filler{paths: map[any]string{}}
	value := reflect.New(reflect.TypeOf(empty).Elem())
	f.fill(value.Elem(), value.Elem().Type().Name())
	return value.Interface().(T), f
}

func (f *filler) fill(v reflect.Value, path string) {
	put := func(part any) {
		v.Set(reflect.ValueOf(part))
		f.paths[part] = path
	}
	switch t := v.Type(); {
	case slices.Contains(undescribed, path):
	case t == reflect.TypeFor[Node]():
		put(&Values{Info: Info{ID: f.ids.Next()}})
	case t == reflect.TypeFor[Expr]():
		put(Int8(int64(f.ids.Next())))
	case t == reflect.TypeFor[ColumnID]():
		put(ColumnID(f.ids.Next()))
	case t == reflect.TypeFor[*function.Func]():
		put(&function.Func{Aggregate: &function.Aggregate{}})
	case t.Kind() == reflect.Interface:
		f.payloads++
	case t.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(t, 2, 2))
		for i := range 2 {
			f.fill(v.Index(i), fmt.Sprintf("%s[%d]", path, i))
		}
	case t.Kind() == reflect.Pointer && isOfThisPackage(t.Elem()):
		v.Set(reflect.New(t.Elem()))
		f.fill(v.Elem(), path)
	case t.Kind() == reflect.Struct && isOfThisPackage(t):
		for i := range t.NumField() {
			f.fill(v.Field(i), path+"."+t.Field(i).Name)
		}
	case t.Kind() == reflect.Map:
		panic(path + " is a map, which a description cannot point into")
	}
}

func isOfThisPackage(t reflect.Type) bool { return t.PkgPath() == reflect.TypeFor[Info]().PkgPath() }

// variants returns n in each of the forms that it describes differently.
func variants(n Node) []Node {
	switch n := n.(type) {
	case *Aggregate:
		partial, final := *n, *n
		partial.Phase, final.Phase = Partial, Final
		return []Node{n, &partial, &final}
	case *Join:
		mark := *n
		mark.Kind = MarkJoin
		return []Node{n, &mark}
	}
	return []Node{n}
}

func TestDescriptionsCoverEveryField(t *testing.T) {
	for _, empty := range NodeTypes() {
		filled, f := fill(empty)
		missed := maps.Clone(f.paths)
		for _, n := range variants(filled) {
			d := partsOf(n, ^part(0))
			var named []any
			for _, slot := range d.inputSlots {
				named = append(named, *slot)
			}
			for _, slot := range d.exprSlots {
				named = append(named, *slot)
			}
			for _, slot := range d.columnSlots {
				named = append(named, slot.ID)
			}
			for _, called := range d.funcs {
				named = append(named, called)
			}
			for i, part := range named {
				if slices.Index(named, part) < i {
					t.Errorf("%s is described twice", f.paths[part])
				}
				delete(missed, part)
			}
			if len(d.payloads) != f.payloads {
				t.Errorf("%T carries %d values of other packages, and describes %d", n, f.payloads, len(d.payloads))
			}
		}
		for _, path := range missed {
			t.Errorf("%s is not described", path)
		}
	}
}

func TestNodesDefineTheirNewColumns(t *testing.T) {
	for _, empty := range NodeTypes() {
		filled, _ := fill(empty)
		for _, n := range variants(filled) {
			var defined []Column
			EachDefined(n, func(c Column) { defined = append(defined, c) })
			// The inputs have no columns here, so the rest of the output must be operands.
			want := SetOf(n.Columns()...).Minus(Operands(n)).Pick(n.Columns())
			if !reflect.DeepEqual(defined, want) {
				t.Errorf("%T defines %v, but its new columns are %v", n, defined, want)
			}
		}
	}
}

func TestRewritesLeaveTheOriginalAlone(t *testing.T) {
	shift := func(c Column) Column { c.ID += 1000; return c }
	for _, empty := range NodeTypes() {
		filled, _ := fill(empty)
		twin, _ := fill(empty)
		for _, n := range variants(filled) {
			MapOperands(n, shift)
			MapInputs(n, func(Node) Node { return OneRow() })
			MapExprs(n, func(Expr) Expr { return Bool(true) })
			renamed := Rename(n, shift)
			restored := Rename(renamed, func(c Column) Column { c.ID -= 1000; return c })
			if !reflect.DeepEqual(restored, n) {
				t.Errorf("%T differs after being renamed there and back", n)
			}
			if SetOf(renamed.Columns()...).Intersects(SetOf(n.Columns()...)) ||
				Operands(renamed).Intersects(Operands(n)) {
				t.Errorf("%T keeps a column that was renamed", n)
			}
			if MapInputs(n, func(n Node) Node { return n }) != n || MapExprs(n, func(e Expr) Expr { return e }) != n {
				t.Errorf("%T was copied though nothing changed", n)
			}
		}
		if !reflect.DeepEqual(filled, twin) {
			t.Errorf("a rewrite changed the original %T", filled)
		}
	}
}

func TestTraitsAreConsistent(t *testing.T) {
	for _, empty := range NodeTypes() {
		filled, _ := fill(empty)
		for _, n := range variants(filled) {
			traits, inputs := n.Traits(), Inputs(n)
			if (traits.RowWise || traits.AddsNoRows || traits.DropsNoRows || traits.AnyShare) && len(inputs) != 1 {
				t.Errorf("%T has %d inputs, but a trait that needs one", n, len(inputs))
			}
			if traits.OrderFrom != nil && !slices.Contains(inputs, traits.OrderFrom) {
				t.Errorf("%T takes its order from what is not its input", n)
			}
			if traits.AnyShare && traits.Division != Stateless {
				t.Errorf("%T takes any share, but is not stateless", n)
			}
		}
	}
}

func TestMapArgsCoversEveryOperand(t *testing.T) {
	for _, empty := range ExprTypes() {
		e, f := fill(empty)
		twin, _ := fill(empty)
		mapped := MapArgs(e, func(arg Expr) Expr {
			delete(f.paths, arg)
			return new(*arg.(*Const))
		})
		for part, path := range f.paths {
			if _, isExpr := part.(Expr); isExpr {
				t.Errorf("MapArgs passes over %s", path)
			}
		}
		if !reflect.DeepEqual(mapped, twin) || !Equal(e, mapped) {
			t.Errorf("%T differs after its operands were replaced by equal ones", e)
		}
	}
}

func TestEveryTypeIsListed(t *testing.T) {
	listed := map[string]bool{}
	for _, n := range NodeTypes() {
		listed[reflect.TypeOf(n).Elem().Name()] = true
	}
	for _, e := range ExprTypes() {
		listed[reflect.TypeOf(e).Elem().Name()] = true
	}
	paths, _ := filepath.Glob("*.go")
	found := 0
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			method, ok := declaration.(*ast.FuncDecl)
			if !ok || method.Recv == nil || method.Name.Name != "Traits" && method.Name.Name != "Type" {
				continue
			}
			if pointer, ok := method.Recv.List[0].Type.(*ast.StarExpr); ok {
				found++
				if name := fmt.Sprint(pointer.X); !listed[name] {
					t.Errorf("%s is in neither NodeTypes nor ExprTypes", name)
				}
			}
		}
	}
	if found != len(listed) {
		t.Errorf("the source has %d nodes and expressions, and the lists have %d", found, len(listed))
	}
}
