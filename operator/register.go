package operator

import (
	"context"
	"encoding/json"
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
)

// Range is the partitions from First up to, but not including, End.
type Range struct{ First, End int }

// Restriction says how a node is divided among tasks. The zero value says nothing.
type Restriction struct {
	// Stateless says that the node's partitions differ only in their inputs. With
	// no input, or only whole ones, it has a single partition.
	Stateless bool
	// Restrict returns a node whose partitions, from zero, are exactly the given
	// ones of node, of which there is at least one. It may be of any type.
	Restrict func(node Node, partitions Range) (Node, error)
}

// Restrictable is a [Node] that is its own [Restriction.Restrict].
type Restrictable interface {
	Restrict(partitions Range) (Node, error)
}

// Resolver returns the restriction of a node whose type is somebody else's, or
// the zero value if it does not know the node. Resolvers are asked in the order of
// their extensions, and only if neither the node nor its registration says anything.
type Resolver func(node Node) Restriction

// Codec turns nodes of one type into bytes and back.
type Codec[N Node] struct {
	Encode func(node N) ([]byte, error)
	Decode func(data []byte) (N, error)
}

// JSON returns the codec of a type that encoding/json can write and read.
func JSON[N Node]() Codec[N] {
	return Codec[N]{
		Encode: func(node N) ([]byte, error) { return json.Marshal(node) },
		Decode: func(data []byte) (node N, err error) {
			err = json.Unmarshal(data, &node)
			return node, err
		},
	}
}

// Registration makes a type of node known to an engine. [Register] makes one.
type Registration struct {
	// Name is what plans, EXPLAIN and errors call the type.
	Name        string
	Type        reflect.Type
	Codec       Codec[Node]
	Restriction Restriction
}

// Register returns the registration of the concrete type N. A node whose type
// has none is whole.
func Register[N Node](name string, codec Codec[N], restriction Restriction) Registration {
	r := Registration{Name: name, Type: reflect.TypeFor[N](), Restriction: restriction}
	if codec.Encode != nil && codec.Decode != nil {
		r.Codec.Encode = func(node Node) ([]byte, error) { return codec.Encode(node.(N)) }
		r.Codec.Decode = func(data []byte) (Node, error) { return codec.Decode(data) }
	}
	return r
}

// Relation makes the node that a Substrait extension relation stands for.
type Relation func(ctx context.Context, req RelationRequest) (Node, error)

// RelationRequest describes a leaf, single or multiple extension relation.
type RelationRequest struct {
	// Detail is the encoded message, whose type the relation was registered for.
	Detail []byte
	Inputs []*arrow.Schema
}
