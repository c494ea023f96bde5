package iceberg

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"unicode/utf8"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/nested"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
)

// This file reads single values: bounds and partition values from bytes, and defaults from JSON.

// scalar is a primitive type, with the SQL type that holds it.
type scalar struct {
	types.Type
	nanos bool
}

// decode reads a value that may have been written before its type was promoted.
func (t scalar) decode(data string) (v types.Value, ok bool) {
	n, isInteger := decodeInteger(data)
	switch t.Kind {
	case types.KindBool:
		return types.BoolValue(data != "\x00"), len(data) == 1
	case types.KindInt4:
		return types.IntValue(n), isInteger && n == int64(int32(n))
	case types.KindInt8:
		return types.IntValue(n), isInteger
	case types.KindDate:
		return types.IntValue(n), isInteger && datetime.ValidDate(n)
	case types.KindTime:
		return types.IntValue(n), isInteger && n >= 0 && n <= datetime.Day
	case types.KindTimestamp, types.KindTimestampTZ:
		if len(data) == 4 {
			n, isInteger = datetime.Join(n, 0)
		} else if t.nanos {
			n = datetime.FloorDiv(n, 1000)
		}
		return types.IntValue(n), isInteger && datetime.ValidTimestamp(n)
	case types.KindFloat4, types.KindFloat8:
		if len(data) == 4 {
			return types.FloatValue(float64(math.Float32frombits(uint32(n)))), true
		}
		return types.FloatValue(math.Float64frombits(uint64(n))), isInteger
	case types.KindNumeric:
		v, err := types.NumericValue(t.Type, decimal.FromBig(decodeBig(data), int(t.Scale)))
		return v, err == nil && data != ""
	case types.KindUUID:
		if len(data) == 16 {
			return types.TextValue(data), true
		}
		v, err := types.Parse(t.Type, data, &types.Settings{})
		return v, err == nil
	case types.KindText:
		return types.TextValue(data), utf8.ValidString(data)
	}
	return types.TextValue(data), t.Is(types.KindBytea)
}

func decodeInteger(data string) (int64, bool) {
	switch len(data) {
	case 4:
		return int64(int32(binary.LittleEndian.Uint32([]byte(data)))), true
	case 8:
		return int64(binary.LittleEndian.Uint64([]byte(data))), true
	}
	return 0, false
}

// decodeBig reads two's complement, with the highest byte first.
func decodeBig(data string) *big.Int {
	n := new(big.Int).SetBytes([]byte(data))
	if data != "" && data[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	return n
}

// dynamic returns v in the form that a default or a partition's value has.
func dynamic(t types.Type, v types.Value) types.Value {
	if v.Null || !t.IsFixed() {
		return v
	}
	return types.DecimalValue(types.DecimalOf(t, v))
}

func isNull(raw json.RawMessage) bool { return len(raw) == 0 || string(raw) == "null" }

// nanoDigits matches the part of a second that a timestamp does not hold.
var nanoDigits = regexp.MustCompile(`(\.\d{6})\d+`)

// parseJSON returns a default in the type's SQL type.
func (t *dataType) parseJSON(raw json.RawMessage) (types.Value, error) {
	as, err := t.sqlType()
	if err != nil || isNull(raw) {
		return types.Null, err
	}
	if t.members() != nil {
		var e nested.Encoder
		if err := t.addJSON(&e, raw); err != nil {
			return types.Null, err
		}
		doc, err := e.Finish()
		if err != nil {
			return types.Null, err
		}
		return nested.Decode(as, doc)
	}
	text := string(raw)
	if raw[0] == '"' {
		if err := json.Unmarshal(raw, &text); err != nil {
			return types.Null, err
		}
	}
	if as.Is(types.KindBytea) {
		text = `\x` + text
	} else if t.inNanos() {
		text = nanoDigits.ReplaceAllString(text, "$1")
	}
	if err := types.CheckText(text); err != nil {
		return types.Null, err
	}
	return types.Parse(as, text, &types.Settings{})
}

// addJSON writes a default as a part of a nested value.
func (t *dataType) addJSON(e *nested.Encoder, raw json.RawMessage) error {
	switch {
	case isNull(raw):
		e.Builder.Add(jsonb.Null)
		return nil
	case t.Name == "struct":
		return t.addStruct(e, raw)
	case t.Name == "list":
		return t.addList(e, raw)
	case t.Name == "map":
		return t.addMap(e, raw)
	}
	v, err := t.parseJSON(raw)
	if err != nil {
		return err
	}
	as, err := t.sqlType()
	e.Add(as, v)
	return err
}

// addStruct takes values by field ID. A field that has none has its own default.
func (t *dataType) addStruct(e *nested.Encoder, raw json.RawMessage) error {
	var values map[string]json.RawMessage
	if err := json.Unmarshal(raw, &values); err != nil {
		return err
	}
	e.Open(rawjson.Object)
	for _, f := range t.Fields {
		value, given := values[strconv.Itoa(int(f.ID))]
		if !given {
			value = f.Default
		}
		e.AddString(f.Name)
		if err := f.Type.addJSON(e, value); err != nil {
			return err
		}
	}
	e.Close()
	return nil
}

func (t *dataType) addList(e *nested.Encoder, raw json.RawMessage) error {
	var elements []json.RawMessage
	if err := json.Unmarshal(raw, &elements); err != nil {
		return err
	}
	e.Open(rawjson.Array)
	for _, element := range elements {
		if err := t.Element.addJSON(e, element); err != nil {
			return err
		}
	}
	e.Close()
	return nil
}

func (t *dataType) addMap(e *nested.Encoder, raw json.RawMessage) error {
	var entries struct{ Keys, Values []json.RawMessage }
	if err := json.Unmarshal(raw, &entries); err != nil {
		return err
	}
	if len(entries.Keys) != len(entries.Values) {
		return errors.New("a map has not as many keys as values")
	}
	keyType, err := t.Key.sqlType()
	if err != nil {
		return err
	}
	e.Open(rawjson.Object)
	for i := range entries.Keys {
		key, err := t.Key.parseJSON(entries.Keys[i])
		if err != nil {
			return err
		}
		e.AddString(nested.Key(keyType, key))
		if err := t.Value.addJSON(e, entries.Values[i]); err != nil {
			return err
		}
	}
	e.Close()
	return nil
}
