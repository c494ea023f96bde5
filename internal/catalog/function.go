package catalog

import (
	"encoding/binary"
	"iter"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/types"
)

// Function is a SQL function. Its [Relation] has its name, owner and grants. If it has
// a standard body, that relation's View says what the names in the body meant.
type Function struct {
	Parameters []Parameter `json:"parameters,omitempty"`
	// Result is record if there are several output parameters.
	Result     DeclaredType `json:"result"`
	ReturnsSet bool         `json:"returnsSet,omitempty"`
	// Source is a body that was given as a string. Its names are looked up at each call.
	Source string `json:"source,omitempty"`
	// Returns says that a standard body was written as RETURN, and not as BEGIN ATOMIC.
	Returns bool `json:"returns,omitempty"`

	// Volatility and Parallel are the letters of pg_proc's provolatile and proparallel.
	Volatility string `json:"volatility"`
	Parallel   string `json:"parallel"`
	Strict     bool   `json:"strict,omitempty"`
	// Definer says that the body has its owner's rights, and not its caller's.
	Definer  bool      `json:"definer,omitempty"`
	Settings []Setting `json:"settings,omitempty"`
	// These are only recorded, since the planner sees the body itself.
	Leakproof bool    `json:"leakproof,omitempty"`
	Cost      float64 `json:"cost"`
	Rows      float64 `json:"rows,omitempty"`
}

// The volatilities of a function.
const (
	Immutable = "i"
	Stable    = "s"
	Volatile  = "v"
)

// Parameter is an input or an output of a function.
type Parameter struct {
	Name string        `json:"name,omitempty"`
	Mode ParameterMode `json:"mode"`
	Type DeclaredType  `json:"type"`
	// Default is the text of an expression, as in a [Column].
	Default string `json:"default,omitempty"`
}

// ParameterMode is an element of pg_proc's proargmodes.
type ParameterMode string

// The modes.
const (
	In       ParameterMode = "i"
	Out      ParameterMode = "o"
	InOut    ParameterMode = "b"
	Variadic ParameterMode = "v"
	// TableColumn is that of a column of RETURNS TABLE.
	TableColumn ParameterMode = "t"
)

// IsInput reports whether a call gives the parameter a value.
func (p Parameter) IsInput() bool { return p.Mode == In || p.Mode == InOut || p.Mode == Variadic }

// IsOutput reports whether the parameter is a column of the result.
func (p Parameter) IsOutput() bool { return p.Mode == Out || p.Mode == InOut || p.Mode == TableColumn }

// Inputs returns the parameters that a call gives values.
func (f *Function) Inputs() []Parameter {
	return slices.DeleteFunc(slices.Clone(f.Parameters), func(p Parameter) bool { return !p.IsInput() })
}

// Outputs returns the parameters that are columns of the result.
func (f *Function) Outputs() []Parameter {
	return slices.DeleteFunc(slices.Clone(f.Parameters), func(p Parameter) bool { return !p.IsOutput() })
}

// DeclaredType is the OID of the type of a parameter or a result.
// So it has no modifier, and follows changes of the type.
type DeclaredType uint32

// In returns the type as it is in a snapshot, or unknown if it is gone.
func (t DeclaredType) In(s Snapshot) types.Type {
	found, ok := types.ByOID(uint32(t))
	if !ok {
		found, _ = s.Type(uint32(t))
	}
	return found
}

// Polymorphic reports whether t stands for whatever type a call supplies.
func (t DeclaredType) Polymorphic() bool {
	builtin, ok := types.ByOID(uint32(t))
	return ok && builtin.Polymorphic()
}

// userOID returns the relation that defines t or its elements, or 0 for a built-in type.
func (t DeclaredType) userOID() uint32 {
	if uint32(t) < FirstOID {
		return 0
	}
	return uint32(t) &^ types.ArrayBit
}

// declaredTypes returns where f names a type.
func (f *Function) declaredTypes() []*DeclaredType {
	all := []*DeclaredType{&f.Result}
	for i := range f.Parameters {
		all = append(all, &f.Parameters[i].Type)
	}
	return all
}

// typesNeeded returns the users' types in the signature of f, which may be nil.
func (f *Function) typesNeeded() (oids []uint32) {
	if f == nil {
		return nil
	}
	for _, t := range f.declaredTypes() {
		if oid := t.userOID(); oid != 0 {
			oids = append(oids, oid)
		}
	}
	return oids
}

// renumber changes a function from [Relation.CloneTexts].
func (f *Function) renumber(n renumbering) {
	for _, t := range f.declaredTypes() {
		if oid := n[t.userOID()]; oid != 0 {
			*t = DeclaredType(oid) | *t&DeclaredType(types.ArrayBit)
		}
	}
	for i := range f.Parameters {
		n.replaceIn(&f.Parameters[i].Default)
	}
}

// IsOrphan reports whether a function has a type of another session's, or of one that has ended. It counts as dropped.
func (s Snapshot) IsOrphan(function *Relation) bool {
	return slices.ContainsFunc(function.Function.typesNeeded(), func(oid uint32) bool { return s.Relation(oid) == nil })
}

// A function shares its name with its overloads, and perhaps with a table. So within its
// schema it is known by functionMark, which no name holds, its name, and the types of its inputs.
const functionMark = "\x00"

func functionKey(name string, f *Function) string {
	key := []byte(functionMark + name + functionMark)
	for _, p := range f.Inputs() {
		key = binary.BigEndian.AppendUint32(key, uint32(p.Type))
	}
	return string(key)
}

// Functions yields the functions of a schema in the order of their names.
func (s Snapshot) Functions(schema uint32) iter.Seq[*Relation] {
	return s.withoutOrphans(s.withPrefix(schema, functionMark))
}

// FunctionsNamed yields the overloads of a name in a schema.
func (s Snapshot) FunctionsNamed(schema uint32, name string) iter.Seq[*Relation] {
	return s.withoutOrphans(s.withPrefix(schema, functionMark+name+functionMark))
}

func (s Snapshot) withoutOrphans(functions iter.Seq[*Relation]) iter.Seq[*Relation] {
	return slices.Values(slices.DeleteFunc(slices.Collect(functions), s.IsOrphan))
}

// FunctionLike returns the function of a schema that has a name and the inputs of f, or nil.
func (s Snapshot) FunctionLike(schema uint32, name string, f *Function) *Relation {
	return s.RelationNamed(schema, functionKey(name, f))
}

// Members yields the functions of a schema, and then its relations.
func (s Snapshot) Members(schema uint32) iter.Seq[*Relation] { return s.withPrefix(schema, "") }

func (s Snapshot) withPrefix(schema uint32, prefix string) iter.Seq[*Relation] {
	return func(yield func(*Relation) bool) {
		prefix := nameKey(schema, prefix)
		for key, oid := range s.names.From(prefix) {
			if r := s.Relation(oid); !strings.HasPrefix(key, prefix) || r == nil || !yield(r) {
				return
			}
		}
	}
}
