package pgcatalog

import (
	_ "embed" // for the tables' columns
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

//go:embed tables.txt
var tablesText string

// systemTable is a paragraph of tables.txt.
type systemTable struct {
	oid          uint32
	schema, name string
	kind         catalog.Kind
	// declared ends with the hidden columns, and fields match it.
	declared []sql.Column
	fields   []types.Field
	blank    []types.Value
	position map[string]int
}

// systemTables holds the tables by schema and name. A test shows the text sound.
var systemTables = sync.OnceValue(func() map[[2]string]*systemTable {
	tables := map[[2]string]*systemTable{}
	for _, paragraph := range strings.Split(tablesText, "\n\n")[1:] {
		words := strings.Fields(paragraph)
		oid, _ := strconv.ParseUint(words[1], 10, 32)
		t := &systemTable{oid: uint32(oid), kind: catalog.Kind(words[2]), position: map[string]int{}}
		t.schema, t.name, _ = strings.Cut(words[0], ".")
		for _, word := range words[3:] {
			word, notNull := strings.CutSuffix(word, "!")
			name, typeName, _ := strings.Cut(word, ":")
			typ, _ := types.ByName(typeName)
			t.add(sql.Column{Name: name, Type: typ, NotNull: notNull})
		}
		if t.kind == catalog.KindTable {
			t.add(sql.Column{Name: "tableoid", Type: types.OID, Hidden: true})
			t.add(sql.Column{Name: "xmin", Type: types.XID, Hidden: true})
		}
		if t.name == "pg_database" { // \l asks for it in psql 15 and 16, which many systems still have
			t.add(sql.Column{Name: "daticulocale", Type: types.Text, Hidden: true})
		}
		tables[[2]string{t.schema, t.name}] = t
	}
	return tables
})

func (t *systemTable) add(c sql.Column) {
	blank := types.Value{Null: !c.NotNull}
	switch {
	case c.NotNull && c.Type.IsArray():
		blank = array()
	case c.NotNull && c.Type.IsObjectName():
		blank = types.ObjectValue(0, "")
	}
	t.position[c.Name] = len(t.fields)
	t.declared, t.fields, t.blank = append(t.declared, c), append(t.fields, types.Field{Name: c.Name, Type: c.Type}), append(t.blank, blank)
}

// complete returns a value for every field. Every row counts as written by the
// catalog's latest change, so a client that watches xmin misses none.
func (t *systemTable) complete(r row, version uint32) ([]types.Value, error) {
	values := slices.Clone(t.blank)
	if t.kind == catalog.KindTable {
		values[t.position["tableoid"]], values[t.position["xmin"]] = number(t.oid), number(version)
	}
	for name, value := range r {
		i, ok := t.position[name]
		if !ok {
			return nil, pgerror.Internal("%s has no column %s", t.name, name)
		}
		values[i] = value
	}
	return values, nil
}

// What follows makes the values of rows.

var yes, no = types.BoolValue(true), types.BoolValue(false)

func number[T ~int | ~int16 | ~int32 | ~int64 | ~uint32](n T) types.Value { return types.IntValue(n) }

func str[T ~string](s T) types.Value { return types.TextValue(string(s)) }

func truth(b bool) types.Value { return types.BoolValue(b) }

func either[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

func unlessEmpty(s string) types.Value { return types.Value{S: s, Null: s == ""} }

func instant(t time.Time) types.Value { return types.Value{N: t.UnixMicro(), Null: t.IsZero()} }

// array and vector cannot fail, since the catalog's lists are far below the limits on arrays.
func array(elements ...types.Value) types.Value {
	v, _ := types.ArrayValue(elements)
	return v
}

func vector(elements ...types.Value) types.Value {
	v, _ := types.VectorValue(elements)
	return v
}

func each[T, U any](list []T, f func(T) U) []U {
	mapped := make([]U, len(list))
	for i, element := range list {
		mapped[i] = f(element)
	}
	return mapped
}

// arrayOrNull returns NULL for an empty list.
func arrayOrNull[T any](list []T, f func(T) types.Value) types.Value {
	if len(list) == 0 {
		return types.Null
	}
	return array(each(list, f)...)
}
