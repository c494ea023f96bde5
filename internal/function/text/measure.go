package text

import (
	"bytes"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

func measureFuncs() []*function.Func {
	text, bpchar, bytea := types.Text, types.Bpchar, types.Bytea
	var funcs []*function.Func
	add := func(name, doc string, kernel function.Kernel, args ...types.Type) {
		funcs = append(funcs, &function.Func{Name: name, Args: args, Result: types.Int4,
			Compile: stateless(kernel), Infallible: true, Doc: doc})
	}
	for _, name := range []string{"length", "char_length", "character_length"} {
		add(name, "Returns the number of characters in a string.", characterLength, text)
		add(name, "", unpaddedLength, bpchar)
	}
	add("length", "", octetLength, bytea)
	for _, t := range params(text, bpchar, bytea) {
		add("octet_length", "Returns the number of bytes in a string.", octetLength, t)
	}
	const findDoc = "Returns the position at which a substring first occurs, or 0."
	add("strpos", findDoc, inCharacters.position, text, text)
	for _, t := range params(text, bytea) {
		add("position", findDoc, unitOf(t).position, t, t)
		funcs = append(funcs, &function.Func{Name: "bit_length", Args: params(t), Result: types.Int4, Row: bitLength,
			Doc: "Returns the number of bits in a string."})
	}
	return funcs
}

func characterLength(args []*vector.Vector, out *vector.Vector) error {
	views, buffers, results := args[0].Views(), args[0].Buffers, out.Int32s()
	for i := range results {
		if w := &views[i]; w.Len() <= vector.MaxInline && (w.Head|w.Tail)&highBits == 0 {
			results[i] = int32(w.Len())
		} else {
			results[i] = int32(inCharacters.count(w.Bytes(buffers)))
		}
	}
	return nil
}

func unpaddedLength(args []*vector.Vector, out *vector.Vector) error {
	views, buffers, results := args[0].Views(), args[0].Buffers, out.Int32s()
	for i := range results {
		results[i] = int32(inCharacters.count(trimPadding(views[i].Bytes(buffers))))
	}
	return nil
}

func octetLength(args []*vector.Vector, out *vector.Vector) error {
	views, results := args[0].Views(), out.Int32s()
	for i := range results {
		results[i] = int32(views[i].Len())
	}
	return nil
}

func bitLength(_ *function.Call, args []types.Value) (types.Value, error) {
	n := 8 * len(args[0].S)
	if n != int(int32(n)) {
		return types.Null, integerOutOfRange()
	}
	return types.IntValue(n), nil
}

func integerOutOfRange() error {
	return pgerror.New(pgerror.NumericValueOutOfRange, "integer out of range")
}

func (u unit) position(args []*vector.Vector, out *vector.Vector) error {
	views, sought, results := args[0].Views(), args[1].Views(), out.Int32s()
	for i := range results {
		s := views[i].Bytes(args[0].Buffers)
		at := bytes.Index(s, sought[i].Bytes(args[1].Buffers))
		if at > 0 {
			at = u.count(s[:at])
		}
		results[i] = int32(at + 1)
	}
	return nil
}
