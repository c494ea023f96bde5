// Package json holds the functions, operators and casts of json and jsonb.
//
// Most exist for both types, and are written once. Those that read are generic
// over a [document], which both encodings are. Those that build write JSON
// text, which a [flavour] then keeps or encodes.
package json

import (
	"iter"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
	"github.com/dfd-sql/dfd/pgerror"
)

// Funcs returns the functions of json and jsonb.
func Funcs() []*function.Func {
	return slices.Concat(
		readFuncs[rawjson.Value](textual), readFuncs[jsonb.Value](binary),
		recordFuncs[rawjson.Value](textual), recordFuncs[jsonb.Value](binary),
		textual.buildFuncs(), binary.buildFuncs(), textOnlyFuncs(),
		textual.aggregateFuncs(), binary.aggregateFuncs(),
		containFuncs(), modifyFuncs(), pathFuncs(), standardFuncs(), nestedFuncs(),
	)
}

// document is a value of json or of jsonb.
type document[D any] interface {
	rawjson.Value | jsonb.Value
	Kind() rawjson.Kind
	Len() int
	Index(i int) (D, bool)
	Field(name string) (D, bool)
	Elements() iter.Seq[D]
	Members() iter.Seq2[D, D]
	Text() (string, error)
	JSON() string
}

// flavour is json or jsonb. It is also the prefix of that type's functions.
type flavour string

const (
	textual flavour = "json"
	binary  flavour = "jsonb"
)

func (f flavour) name(suffix string) string { return string(f) + "_" + suffix }

func (f flavour) sqlType() types.Type {
	if f == binary {
		return types.JSONB
	}
	return types.JSON
}

// value converts JSON text that is known to be valid, unless err is set.
func (f flavour) value(text []byte, err error) (types.Value, error) {
	if err == nil {
		err = types.CheckSize(len(text))
	}
	if err != nil || f == textual {
		return types.BytesValue(text), err
	}
	return binaryValue(jsonb.From(rawjson.Value(types.BytesValue(text).S)))
}

func binaryValue(v jsonb.Value, err error) (types.Value, error) {
	return types.TextValue(string(v)), err
}

func params(args ...types.Type) []types.Type { return args }

func badParameter(format string, args ...any) *pgerror.Error {
	return pgerror.New(pgerror.InvalidParameterValue, format, args...)
}

func isDataException(err error) bool { return strings.HasPrefix(string(pgerror.CodeOf(err)), "22") }

// expect refuses a document that is not of the kind that a function works on.
func expect[D document[D]](d D, kind rawjson.Kind, name string) error {
	if d.Kind() != kind {
		return badParameter("cannot call %s on a JSON %s: it needs an %s", name, d.Kind(), kind)
	}
	return nil
}
