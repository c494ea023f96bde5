package metrics

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/internal/vector/sqlarrow"
)

// encodedText is how text is exported. Names and tags repeat, and the engine
// filters and groups a dictionary's codes far faster than strings.
var encodedText = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}

func exportedField(c types.Field) arrow.Field {
	f := sqlarrow.Field(c.Name, c.Type)
	if c.Type.Is(types.KindText) {
		f.Type = encodedText
	}
	return f
}

// exporter turns one column's vectors into arrays. Those of numbers and text
// borrow their memory, and are valid until the next.
type exporter struct {
	// entries are those of the dictionary with this ID.
	id      uint64
	entries arrow.Array

	encoded  vector.Vector
	validity []byte
}

func (e *exporter) export(dt arrow.DataType, v *vector.Vector) (_ arrow.Array, err error) {
	switch dt.ID() {
	case arrow.INT32, arrow.INT64, arrow.FLOAT64:
		return array.MakeFromData(e.borrow(dt, v)), nil
	case arrow.DICTIONARY:
		if v.Dict == nil {
			v = e.encode(v)
		}
		if e.id != v.Dict.ID {
			if e.entries, err = sqlarrow.Array(encodedText.ValueType, v.Dict.Values, new(types.Settings)); err != nil {
				return nil, err
			}
			e.id = v.Dict.ID
		}
		return array.NewDictionaryArray(dt, array.NewInt32Data(e.borrow(encodedText.IndexType, v)), e.entries), nil
	}
	return sqlarrow.Array(dt, v, new(types.Settings))
}

func (e *exporter) borrow(dt arrow.DataType, v *vector.Vector) arrow.ArrayData {
	buffers, nulls := []*memory.Buffer{nil, memory.NewBufferBytes(v.Raw())}, 0
	if v.Nulls != nil {
		e.validity = vector.Sized(e.validity, int(bitutil.BytesForBits(int64(v.Len()))))
		clear(e.validity)
		for i, null := range v.Nulls {
			e.validity[i/8] |= byte(vector.Bit(!null)) << (i % 8)
			nulls += vector.Bit(null)
		}
		buffers[0] = memory.NewBufferBytes(e.validity)
	}
	return array.NewData(dt, v.Len(), buffers, nil, nulls, 0)
}

// encode returns flat text as codes into a new dictionary.
func (e *exporter) encode(v *vector.Vector) *vector.Vector {
	e.encoded.Type = v.Type
	e.encoded.ResetCodes(v.Len(), vector.NewDictionary(vector.New(v.Type)))
	e.encoded.Nulls = v.Nulls
	// A dictionary may not be empty.
	codes, entries, known := e.encoded.Codes(), []types.Value{types.TextValue("")}, map[string]int32{"": 0}
	for i := range codes {
		if codes[i] = 0; v.IsNull(i) {
			continue
		}
		code, ok := known[v.String(i)]
		if !ok {
			code = int32(len(entries))
			known[v.String(i)], entries = code, append(entries, v.Value(i))
		}
		codes[i] = code
	}
	e.encoded.Dict.Values = vector.Of(v.Type, entries...)
	return &e.encoded
}
