package parse

import (
	"errors"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/dfd-sql/dfd/pgerror"
)

// Generated is [Statements] for text that the client did not write. Neither
// the trees nor the error have positions, since those would point at nothing.
func Generated(text string) ([]Statement, error) {
	statements, err := Statements(text)
	if failure, ok := errors.AsType[*pgerror.Error](err); ok {
		unplaced := *failure
		unplaced.Offset = 0
		return nil, &unplaced
	}
	for _, statement := range statements {
		node := statement.Node
		if describe, ok := statement.Command.(*Describe); ok {
			node = describe.Query
		}
		if node != nil {
			dropLocations(node.ProtoReflect())
		}
	}
	return statements, err
}

func dropLocations(m protoreflect.Message) {
	if field := m.Descriptor().Fields().ByName("location"); field != nil && field.Kind() == protoreflect.Int32Kind {
		m.Set(field, protoreflect.ValueOfInt32(-1))
	}
	eachChild(m, dropLocations)
}
