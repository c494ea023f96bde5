package dfd

import (
	"database/sql/driver"
	"encoding/hex"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector/sqlarrow"
	"github.com/dfd-sql/dfd/pgerror"
)

// Arguments returns a row of a record as the arguments of a statement.
func Arguments(record arrow.RecordBatch, row int) ([]any, error) {
	columns, err := sqlarrow.Columns(record.Schema())
	if err != nil {
		return nil, err
	}
	args := make([]any, len(columns))
	for i, column := range columns {
		value, err := sqlarrow.Value(record.Column(i), row, column.Type)
		if err != nil {
			return nil, err
		}
		if !value.Null {
			args[i] = types.Format(column.Type, value, new(types.Settings))
		}
	}
	return args, nil
}

// argumentText returns PostgreSQL's text for a Go value that is given for a
// parameter of type t. It is nil for NULL.
func argumentText(arg any, t types.Type) ([]byte, error) {
	v, text := reflect.ValueOf(arg), []byte{}
	if arg == nil || (v.Kind() == reflect.Pointer || v.Kind() == reflect.Slice) && v.IsNil() {
		return nil, nil
	}
	switch arg := arg.(type) {
	case driver.Valuer:
		value, err := arg.Value()
		if err != nil {
			return nil, pgerror.New(pgerror.InvalidParameterValue, "%v", err)
		}
		return argumentText(value, t)
	case time.Time:
		return timeText(arg), nil
	case time.Duration:
		if t.Is(types.KindInterval) {
			return fmt.Appendf(text, "%d microseconds", arg.Microseconds()), nil
		}
	}
	switch kind := v.Kind(); {
	case kind == reflect.Pointer:
		return argumentText(v.Elem().Interface(), t)
	case kind == reflect.String:
		return append(text, v.String()...), nil
	case kind == reflect.Bool:
		return strconv.AppendBool(text, v.Bool()), nil
	case v.CanInt():
		return strconv.AppendInt(text, v.Int(), 10), nil
	case v.CanUint():
		return strconv.AppendUint(text, v.Uint(), 10), nil
	case v.CanFloat():
		return strconv.AppendFloat(text, v.Float(), 'f', -1, v.Type().Bits()), nil
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		if t.Is(types.KindBytea) {
			return hex.AppendEncode([]byte(`\x`), v.Bytes()), nil
		}
		return v.Bytes(), nil
	case kind == reflect.Slice:
		return arrayText(v, t.Element())
	}
	return nil, pgerror.New(pgerror.DatatypeMismatch, "a value of the Go type %T cannot be an argument", arg)
}

func timeText(t time.Time) []byte {
	year, era := t.Year(), ""
	if year < 1 {
		year, era = 1-year, " BC"
	}
	return fmt.Appendf(nil, "%04d-%s%s", year, t.Format("01-02 15:04:05.999999-07:00:00"), era)
}

var elementQuoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func arrayText(slice reflect.Value, element types.Type) ([]byte, error) {
	of := slice.Type().Elem()
	nested := of.Kind() == reflect.Slice && of.Elem().Kind() != reflect.Uint8
	items := make([]string, slice.Len())
	for i := range items {
		switch text, err := argumentText(slice.Index(i).Interface(), element); {
		case err != nil:
			return nil, err
		case text == nil:
			items[i] = "NULL"
		case nested:
			items[i] = string(text)
		default:
			items[i] = `"` + elementQuoter.Replace(string(text)) + `"`
		}
	}
	return []byte("{" + strings.Join(items, ",") + "}"), nil
}
