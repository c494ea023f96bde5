package types

import (
	"testing"

	"github.com/dfd-sql/dfd/pgerror"
)

func numericWith(t *testing.T, precision, scale int) Type {
	t.Helper()
	typmod, err := NumericTypmod(precision, scale)
	if err != nil {
		t.Fatal(err)
	}
	return NumericFor(typmod)
}

// Each case is an input, and the output or the SQLSTATE that it gives.
func TestNumberText(t *testing.T) {
	for _, test := range []struct {
		t     Type
		cases map[string]string
	}{
		{Bool, map[string]string{
			"TRu": "t", "of": "f", "on": "t", "n": "f", "1": "t", "o": "22P02", "": "22P02", "truer": "22P02",
		}},
		{Int2, map[string]string{"-32768": "-32768", "32768": "22003", "1.0": "22P02"}},
		{Int4, map[string]string{
			" +12 ": "12", "1_000": "1000", "0x_7f": "127", "-0b11": "-3", "0o17": "15", "010": "10",
			"_1": "22P02", "1_": "22P02", "1__0": "22P02", "0x": "22P02",
			"- 1": "22P02", "0b2": "22P02", "99999999999x": "22003",
		}},
		{Int8, map[string]string{
			"-9223372036854775808": "-9223372036854775808",
			"9223372036854775808":  "22003", "18446744073709551617": "22003",
		}},
		{OID, map[string]string{"-1": "4294967295", "010": "8", "4294967296": "22003"}},
		{Float4, map[string]string{"0.1": "0.1", "1000000": "1e+06", "0.0001": "0.0001",
			"33554450": "3.3554448e+07", "1e39": "22003", "1e-46": "22003"}},
		{Float8, map[string]string{
			"1e14": "100000000000000", "1e15": "1e+15", "0.00001": "1e-05",
			"-0": "-0", "0e999": "0", "5e-324": "5e-324", "0x10": "16",
			"1e23": "9.999999999999999e+22", "-NaN": "NaN", "-inf": "-Infinity",
			"1e400": "22003", "1e-400": "22003", "1_0": "22P02", "": "22P02",
		}},
		{numericWith(t, 5, 2), map[string]string{
			"1.005": "1.01", "-999.994": "-999.99", "999.995": "22003", "inf": "22003", "nan": "0A000",
		}},
		{numericWith(t, 38, 2), map[string]string{"-1e35": "-100000000000000000000000000000000000.00"}},
		{numericWith(t, 2, -3), map[string]string{"12500": "13000", "99500": "22003", "nan": "NaN"}},
		{numericWith(t, 2, 4), map[string]string{"0.00994": "0.0099", "0.01": "22003"}},
	} {
		for text, want := range test.cases {
			v, err := Parse(test.t, text, &Settings{})
			if err == nil {
				v, err = ParseBinary(test.t, AppendBinary(nil, test.t, v))
			}
			got := string(pgerror.CodeOf(err))
			if err == nil {
				got = Format(test.t, v, &Settings{})
			}
			if got != want {
				t.Errorf("%q as %s = %s, want %s", text, test.t, got, want)
			}
		}
	}
}

func TestNumericForms(t *testing.T) {
	literal := func(text string) Type {
		form, _, err := NumericLiteral(text)
		if err != nil {
			t.Fatal(err)
		}
		return form
	}
	for i, test := range []struct{ got, want Type }{
		{literal("0.05"), Fixed(2, 2)},
		{literal("120.50"), Fixed(5, 2)},
		{literal("1e38"), Numeric},
		{ComparableNumeric(Int4, Fixed(4, 3)), Fixed(13, 3)},
		{ComparableNumeric(Fixed(38, 0), Fixed(2, 1)), Numeric},
		{CommonNumeric(Fixed(5, 2), Fixed(9, 2)), Fixed(9, 2)},
		{CommonNumeric(Int4, Fixed(9, 2)), Numeric},
		{NumericCast(Int2, -1), Fixed(5, 0)},
		{NumericCast(Float8, numericWith(t, 5, 2).Typmod()), numericWith(t, 5, 2).Dynamic()},
	} {
		if !test.got.Equal(test.want) {
			t.Errorf("case %d: got %#v, want %#v", i, test.got, test.want)
		}
	}
}
