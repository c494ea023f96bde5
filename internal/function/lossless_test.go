package function

import (
	"testing"

	"github.com/dfd-sql/dfd/internal/types"
)

func TestCastIsLossless(t *testing.T) {
	for i, test := range []struct {
		from, to types.Type
		want     bool
	}{
		{types.Int4, types.Int8, true},
		{types.Int8, types.Int4, false},
		{types.Int4, types.Float8, true},
		{types.Int8, types.Float8, false},
		{types.Int4, types.Float4, false},
		{types.Int4, types.OID, false},
		{types.Int4, types.Text, false},
		{types.Int4, types.Fixed(12, 2), true},
		{types.Int4, types.Fixed(11, 2), false},
		{types.Fixed(5, 2), types.Fixed(9, 1), false},
		{types.Fixed(5, 2), types.Numeric, true},
		{types.Fixed(5, 0), types.Int8, false},
		{types.Numeric, types.Fixed(38, 2), false},
		{types.Numeric, types.Float8, false},
		{types.Varchar.WithTypmod(9), types.Text, true},
		{types.Text, types.Varchar.WithTypmod(9), false},
		{types.Bpchar, types.Text, false},
		{types.Date, types.Timestamp, true},
		{types.Timestamp, types.TimestampTZ, false},
		{types.ArrayOf(types.Int2), types.ArrayOf(types.Int8), true},
	} {
		if got := CastIsLossless(test.from, test.to); got != test.want {
			t.Errorf("case %d, %s to %s: got %t", i, test.from, test.to, got)
		}
	}
}
