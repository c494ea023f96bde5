package sqlarrow

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/nested"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
)

// ResultField is [Field] for a column of a query's result, in which a nested
// type is a struct, a list or a map. Extensions take one as they take any jsonb.
func ResultField(name string, t types.Type) arrow.Field {
	field := Field(name, t)
	members := make([]arrow.Field, len(t.Members()))
	for i, m := range t.Members() {
		members[i] = ResultField(m.Name, m.Type)
	}
	switch t.Form() {
	case types.FormStruct:
		field.Type = arrow.StructOf(members...)
	case types.FormList:
		members[0].Name = "item"
		field.Type = arrow.ListOfField(members[0])
	case types.FormMap:
		members[0].Nullable = false
		field.Type = arrow.MapOfFields(members[0], members[1])
	}
	return field
}

// memberWriter appends a part of a nested value to a builder.
type memberWriter func(jsonb.Value) error

func memberWriterOf(builder array.Builder, t types.Type, settings *types.Settings) memberWriter {
	if !t.IsNested() {
		write := writerOf(builder, t, settings)
		return func(doc jsonb.Value) error {
			v, err := nested.Decode(t, doc)
			if err != nil {
				return err
			}
			return write(v)
		}
	}
	write := containerWriter(builder, t, settings)
	return func(doc jsonb.Value) error {
		switch {
		case doc.Kind() == rawjson.Null:
			builder.AppendNull()
			return nil
		case !nested.Holds(t, doc):
			return nested.Misfit(t, doc)
		}
		return write(doc)
	}
}

// containerWriter returns the writer of values that are of the kind that a nested type needs.
func containerWriter(builder array.Builder, t types.Type, settings *types.Settings) memberWriter {
	switch t.Form() {
	case types.FormList:
		return elementsWriter(builder.(*array.ListBuilder), t.Members()[0].Type, settings)
	case types.FormMap:
		return entriesWriter(builder.(*array.MapBuilder), t.Members(), settings)
	}
	return fieldsWriter(builder.(*array.StructBuilder), t.Members(), settings)
}

func fieldsWriter(b *array.StructBuilder, fields []types.Field, settings *types.Settings) memberWriter {
	writers := make([]memberWriter, len(fields))
	for i, f := range fields {
		writers[i] = memberWriterOf(b.FieldBuilder(i), f.Type, settings)
	}
	return func(doc jsonb.Value) error {
		b.Append(true)
		for i, write := range writers {
			if err := write(nested.FieldOf(doc, fields[i].Name)); err != nil {
				return err
			}
		}
		return nil
	}
}

func elementsWriter(b *array.ListBuilder, element types.Type, settings *types.Settings) memberWriter {
	write := memberWriterOf(b.ValueBuilder(), element, settings)
	return func(doc jsonb.Value) error {
		b.Append(true)
		for element := range doc.Elements() {
			if err := write(element); err != nil {
				return err
			}
		}
		return nil
	}
}

func entriesWriter(b *array.MapBuilder, members []types.Field, settings *types.Settings) memberWriter {
	writeKey := memberWriterOf(b.KeyBuilder(), members[0].Type, settings)
	writeValue := memberWriterOf(b.ItemBuilder(), members[1].Type, settings)
	return func(doc jsonb.Value) error {
		b.Append(true)
		for key, value := range doc.Members() {
			if err := writeKey(key); err != nil {
				return err
			}
			if err := writeValue(value); err != nil {
				return err
			}
		}
		return nil
	}
}
