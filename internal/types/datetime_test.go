package types

import (
	"encoding/hex"
	"testing"

	"github.com/dfd-sql/dfd/pgerror"
)

func TestDatetimeForms(t *testing.T) {
	var settings Settings
	for _, c := range []struct {
		t                   Type
		input, text, binary string
	}{
		{Date, "January 2, 2000", "2000-01-02", "00000001"},
		{Date, "J0", "4714-11-24 BC", "ffda97a7"},
		{Date, "-infinity", "-infinity", "80000000"},
		{Time, "12:00:00.000001 AM", "00:00:00.000001", "0000000000000001"},
		{Time.WithTypmod(0), "23:59:59.5", "24:00:00", "000000141dd76000"},
		{TimeTZ, "allballs", "00:00:00+00", "000000000000000000000000"},
		{TimeTZ, "0000 CET", "00:00:00+01", "0000000000000000fffff1f0"},
		{Timestamp, "1999-12-31T23:59:59.999999+05", "1999-12-31 23:59:59.999999", "ffffffffffffffff"},
		{Timestamp, "infinity", "infinity", "7fffffffffffffff"},
		{TimestampTZ, "19991231 190000 America/New_York", "2000-01-01 00:00:00+00", "0000000000000000"},
		{Interval, "P1M2DT0.000003S", "1 mon 2 days 00:00:00.000003", "00000000000000030000000200000001"},
		{Interval, "1 day ago", "-1 days", "0000000000000000ffffffff00000000"},
	} {
		v, err := Parse(c.t, c.input, &settings)
		if err != nil {
			t.Fatal(err)
		}
		data := AppendBinary(nil, c.t, v)
		if text := Format(c.t, v, &settings); text != c.text || hex.EncodeToString(data) != c.binary {
			t.Errorf("%s is %s and %x, want %s and %s", c.input, text, data, c.text, c.binary)
		}
		if again, err := ParseBinary(c.t, data); again != v || err != nil {
			t.Errorf("%s came back as %v, %v", c.input, again, err)
		}
		if _, err := ParseBinary(c.t, data[1:]); pgerror.CodeOf(err) != pgerror.InvalidBinaryRepresentation {
			t.Errorf("%s cut short gave %v", c.input, err)
		}
	}
}

func TestDatetimeBinaryOutOfRange(t *testing.T) {
	for text, typ := range map[string]Type{"7ffffffe": Date, "7ffffffffffffffe": Timestamp, "ffffffffffffffff": Time} {
		data, _ := hex.DecodeString(text)
		if _, err := ParseBinary(typ, data); pgerror.CodeOf(err) != pgerror.DatetimeFieldOverflow {
			t.Errorf("%s as %s gave %v", text, typ, err)
		}
	}
}

func TestTimestampOutputDoesNotAllocate(t *testing.T) {
	var settings Settings
	dst := make([]byte, 0, 64)
	if n := testing.AllocsPerRun(10, func() { AppendText(dst, TimestampTZ, IntValue(1234567890123456), &settings) }); n != 0 {
		t.Errorf("it allocates %v times", n)
	}
}
