package nested

import (
	"bytes"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
)

// settings are those in which scalars are written and read, whatever the session's are.
var settings = &types.Settings{DateStyle: datetime.DateStyle{Output: datetime.OutputXSD}}

// Encoder builds nested values, one after another. Its zero value is ready to use.
type Encoder struct {
	jsonb.Builder
	text []byte
}

// Encode returns a value of any type as jsonb. The result lasts until the encoder is next used.
func (e *Encoder) Encode(t types.Type, v types.Value) (jsonb.Value, error) {
	if t.Is(types.KindJSONB) && !v.Null {
		return jsonb.Value(v.S), nil
	}
	e.Reset()
	e.Add(t, v)
	return e.Finish()
}

// Add writes a member. An array must have at most one dimension.
func (e *Encoder) Add(t types.Type, v types.Value) {
	switch {
	case v.Null:
		e.Builder.Add(jsonb.Null)
	case t.Is(types.KindText):
		e.AddString(v.S)
	case t.Is(types.KindBool):
		e.Builder.Add(jsonb.Bool(v.Bool()))
	case t.Is(types.KindJSONB):
		e.Builder.Add(jsonb.Value(v.S))
	case t.IsArray():
		e.Open(rawjson.Array)
		for _, element := range v.Elements().All() {
			e.Add(t.Element(), element)
		}
		e.Close()
	default:
		e.addText(t, v)
	}
}

func (e *Encoder) addText(t types.Type, v types.Value) {
	e.text = types.AppendText(e.text[:0], t, v, settings)
	switch text := types.BytesValue(e.text).S; {
	case !isNumber(t) || !isFinite(text):
		e.AddString(text)
	case text == "-0":
		e.Builder.Add(jsonb.NegativeZero)
	case bytes.IndexByte(e.text, 'e') >= 0:
		// A jsonb number has no exponent, and no float is too large for one.
		number, _ := jsonb.Parse(text)
		e.Builder.Add(number)
	default:
		e.AddNumber(text)
	}
}

// Key returns the string under which a map holds a key. It may share v.
func Key(t types.Type, v types.Value) string {
	if t.Is(types.KindText) && !v.Null {
		return v.S
	}
	// Writing a scalar cannot fail, and neither can reading what was written.
	key, _ := new(Encoder).Encode(t, v)
	text, _ := key.Text()
	return text
}

func isNumber(t types.Type) bool { return t.Category() == types.CategoryNumeric }

// isFinite tells numbers from NaN and the infinities, which end in a letter.
func isFinite(number string) bool { return number != "" && number[len(number)-1] <= '9' }
