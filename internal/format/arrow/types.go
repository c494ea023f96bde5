package arrow

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dfd-sql/dfd/internal/format/internal/rowwise"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector/sqlarrow"
)

// extensionKey names, in a field's metadata, an extension type that the program has not registered.
const extensionKey = "ARROW:extension:name"

// unwrap returns a field with the type of its values, whatever encodes them, and
// the name of its extension type, if it has one.
func unwrap(f arrow.Field) (_ arrow.Field, extension string) {
	extension, _ = f.Metadata.GetValue(extensionKey)
	for {
		switch dt := f.Type.(type) {
		case arrow.ExtensionType:
			f.Type, extension = dt.StorageType(), dt.ExtensionName()
		case *arrow.DictionaryType:
			f.Type = dt.ValueType
		case *arrow.RunEndEncodedType:
			f.Type = dt.Encoded()
		default:
			return f, extension
		}
	}
}

// typeOf returns the SQL type of a column, or of a member of one.
func typeOf(f arrow.Field) (types.Type, error) {
	f, extension := unwrap(f)
	switch dt := f.Type.(type) {
	case *arrow.NullType:
		return types.Unknown, nil
	case *arrow.MonthIntervalType, *arrow.DayTimeIntervalType:
		return types.Interval, nil
	case *arrow.MapType:
		members, err := membersOf([]arrow.Field{dt.KeyField(), dt.ItemField()})
		return rowwise.MapOf(members[0].Type, members[1].Type), err
	case arrow.ListLikeType:
		element, err := typeOf(dt.ElemField())
		return rowwise.ListOf(element), err
	case *arrow.StructType:
		members, err := membersOf(dt.Fields())
		return rowwise.StructOf(members), err
	case arrow.UnionType:
		_, err := membersOf(dt.Fields())
		return types.JSONB, err
	}
	return scalarType(f, extension)
}

func membersOf(fields []arrow.Field) (members []types.Field, err error) {
	members = make([]types.Field, len(fields))
	for i := 0; i < len(fields) && err == nil; i++ {
		members[i].Name = rowwise.Name(fields[i].Name)
		members[i].Type, err = typeOf(fields[i])
	}
	return members, err
}

func scalarType(f arrow.Field, extension string) (types.Type, error) {
	const uuidSize = 16
	stored, err := sqlarrow.TypeOf(arrow.Field{Name: f.Name, Type: f.Type})
	switch {
	case err != nil:
		return stored, err
	case extension == "arrow.uuid" && arrow.TypeEqual(f.Type, &arrow.FixedSizeBinaryType{ByteWidth: uuidSize}):
		return types.UUID, nil
	case extension == "arrow.bool8" && f.Type.ID() == arrow.INT8:
		return types.Bool, nil
	case extension == "arrow.json" && stored.Is(types.KindText):
		return types.JSONB, nil
	}
	// A result that a client has saved names the types that Arrow lacks.
	if named, err := sqlarrow.TypeOf(f); err == nil && keptAsText[named.Kind] {
		return named, nil
	}
	return stored, nil
}

var keptAsText = map[types.Kind]bool{types.KindNumeric: true, types.KindUUID: true, types.KindJSONB: true}

func isListOfNulls(dt arrow.DataType) bool {
	list, ok := dt.(arrow.ListLikeType)
	return ok && list.Elem().ID() == arrow.NULL
}
