package iceberg

import (
	"math"
	"testing"

	"github.com/dfd-sql/dfd/internal/types"
)

func parse(t *testing.T, as types.Type, text string) types.Value {
	t.Helper()
	v, err := types.Parse(as, text, &types.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// The hashes are the examples of Iceberg's specification.
func TestBucketsFollowTheSpecification(t *testing.T) {
	for _, c := range []struct {
		as   types.Type
		text string
		hash int32
	}{
		{types.Int4, "34", 2017239379},
		{types.Int8, "34", 2017239379},
		{types.Fixed(9, 2), "14.20", -500754589},
		{types.Date, "2017-11-16", -653330422},
		{types.Time, "22:31:08", -662762989},
		{types.Timestamp, "2017-11-16 22:31:08", -2047944441},
		{types.Text, "iceberg", 1210000089},
		{types.UUID, "f79c3e09-677c-4bbd-a479-3f349cb785e7", 1488055340},
		{types.Bytea, `\x00010203`, -188683207},
	} {
		result := transform{bucket, math.MaxInt32}.appendResult(nil, c.as, parse(t, c.as, c.text))
		if got, _ := decodeInteger(string(result)); got != int64(c.hash&math.MaxInt32) {
			t.Errorf("%s %s is in bucket %d, want %d", c.as, c.text, got, c.hash&math.MaxInt32)
		}
	}
}

func TestTransformsRoundDown(t *testing.T) {
	for _, c := range []struct {
		transform
		as, result types.Type
		text, want string
	}{
		{transform{truncate, 10}, types.Int4, types.Int4, "-1", "-10"},
		{transform{truncate, 50}, types.Fixed(9, 2), types.Fixed(9, 2), "-1.28", "-1.50"},
		{transform{truncate, 128}, types.Fixed(30, 0), types.Fixed(30, 0), "130", "128"},
		{transform{truncate, 2}, types.Text, types.Text, "éèa", "éè"},
		{transform{name: year}, types.Date, types.Int4, "1969-12-31", "-1"},
		{transform{name: month}, types.Timestamp, types.Int4, "1971-02-28 23:59", "13"},
		{transform{name: day}, types.Timestamp, types.Date, "1969-12-31 23:59:59.9", "1969-12-31"},
		{transform{name: hour}, types.Timestamp, types.Int4, "1969-12-31 22:30", "-2"},
	} {
		got, ok := scalar{Type: c.result}.decode(string(c.appendResult(nil, c.as, parse(t, c.as, c.text))))
		if !ok || types.Compare(c.result, got, parse(t, c.result, c.want)) != 0 {
			t.Errorf("%s of %s is %s, want %s", c.transform, c.text, types.AppendText(nil, c.result, got, &types.Settings{}), c.want)
		}
	}
}

func TestAShortenedUpperBoundIsStillOne(t *testing.T) {
	for text, want := range map[string]string{
		"ab": "ab", "abc": "ac", "aéc": "aê", "a\U0010ffffc": "b", "a\ud7ffc": "b", "\U0010ffff\U0010ffffc": "",
	} {
		if got := string(upperBound(types.Text, text, 2)); got != want {
			t.Errorf("the bound of %q is %q, want %q", text, got, want)
		}
	}
}
