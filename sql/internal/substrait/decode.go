package substrait

import (
	"strings"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"
	"github.com/substrait-io/substrait-protobuf/go/substraitpb/extensions"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/dfd-sql/dfd/pgerror"
)

// maxNesting bounds the depth of messages. A call within a call takes three.
const maxNesting = 6000

// Plan is a decoded plan. It is never changed, so it can be bound again.
type Plan struct {
	message *pb.Plan
	// result is the relation whose rows are wanted.
	result *pb.PlanRel
	// functions has the name of each function, by its anchor.
	functions map[uint32]string
	// dataFusion says that the plan has the habits of that producer.
	dataFusion bool
}

// Decode reads a plan from its protobuf form.
func Decode(encoded []byte) (*Plan, error) {
	p := &Plan{message: &pb.Plan{}, functions: map[uint32]string{}}
	if err := (proto.UnmarshalOptions{RecursionLimit: maxNesting}).Unmarshal(encoded, p.message); err != nil {
		// The library has no error value for this.
		if strings.Contains(err.Error(), "recursion depth") {
			return nil, pgerror.New(pgerror.StatementTooComplex, "Substrait plan is nested too deeply")
		}
		return nil, errMalformed("it is not a substrait.Plan in protobuf's binary form")
	}
	if err := checkUnderstood(p.message.ProtoReflect()); err != nil {
		return nil, err
	}
	for _, declaration := range p.message.Extensions {
		if f := declaration.GetExtensionFunction(); f != nil {
			if other, taken := p.functions[f.FunctionAnchor]; taken && other != f.Name {
				return nil, errMalformed("functions %s and %s have the same anchor", other, f.Name)
			}
			p.functions[f.FunctionAnchor] = f.Name
		}
	}
	p.dataFusion = strings.EqualFold(p.message.Version.GetProducer(), "datafusion")
	for _, relation := range p.message.Relations {
		if p.result.GetRoot() == nil {
			p.result = relation
		} else if relation.GetRoot() != nil {
			return nil, errUnsupported("plan with more than one root")
		}
	}
	if p.result == nil {
		return nil, errMalformed("it has no relation")
	}
	return p, nil
}

// checkUnderstood refuses what could change a plan's meaning unseen: an
// enhancement, or a field from a later version of Substrait.
func checkUnderstood(m protoreflect.Message) (err error) {
	switch message := m.Interface().(type) {
	case *extensions.AdvancedExtension:
		if message.Enhancement != nil {
			return errUnsupported("enhancement %s", message.Enhancement.TypeUrl)
		}
		return nil
	case *extensions.SimpleExtensionDeclaration, *pb.Version, *pb.RelCommon_Hint:
		return nil
	case *pb.Plan, *pb.RelCommon:
		// Theirs are the URIs of extensions, and labels that only other new fields refer to.
	default:
		if unknown := m.GetUnknown(); len(unknown) > 0 {
			number, _, _ := protowire.ConsumeTag(unknown)
			return errUnsupported("field %d of %s", number, m.Descriptor().Name()).WithHint("dfd knows the fields of Substrait 0.85.")
		}
	}
	m.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.Message() == nil || field.IsMap():
		case field.IsList():
			for i := 0; i < value.List().Len() && err == nil; i++ {
				err = checkUnderstood(value.List().Get(i).Message())
			}
		default:
			err = checkUnderstood(value.Message())
		}
		return err == nil
	})
	return err
}

// errUnhandled returns the error for a message whose first oneof holds a choice
// that the binder has no case for, or none. what is the message's name for people.
func errUnhandled(what string, message proto.Message) error {
	m := message.ProtoReflect()
	if choice := m.WhichOneof(m.Descriptor().Oneofs().Get(0)); choice != nil {
		return errUnsupported("%s \"%s\"", what, choice.Name())
	}
	return errMalformed("a required %s is missing", what)
}
