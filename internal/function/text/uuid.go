package text

import (
	"crypto/rand"
	"encoding/binary"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

func uuidFuncs() []*function.Func {
	uuid := params(types.UUID)
	return []*function.Func{
		{Name: "gen_random_uuid", Result: types.UUID, Row: randomUUID, Volatility: function.Volatile, Infallible: true,
			Doc: "Returns a random UUID, of version 4."},
		{Name: "uuid_extract_version", Args: uuid, Result: types.Int2, Row: uuidVersion, Infallible: true,
			Doc: "Returns the version of a UUID of the standard variant."},
		{Name: "uuid_extract_timestamp", Args: uuid, Result: types.TimestampTZ, Row: uuidTimestamp, Infallible: true,
			Doc: "Returns the time in a UUID of version 1."},
	}
}

// Where a UUID keeps its version, in four bits, and its variant, in two.
const (
	uuidVersionByte     = 6
	uuidVariantByte     = 8
	uuidStandardVariant = 0b10
)

func randomUUID(*function.Call, []types.Value) (types.Value, error) {
	b := make([]byte, 16)
	_, err := rand.Read(b)
	b[uuidVersionByte] = b[uuidVersionByte]&0x0F | 4<<4
	b[uuidVariantByte] = b[uuidVariantByte]&0x3F | uuidStandardVariant<<6
	return types.BytesValue(b), err
}

func uuidVersion(_ *function.Call, args []types.Value) (types.Value, error) {
	if args[0].S[uuidVariantByte]>>6 != uuidStandardVariant {
		return types.Null, nil
	}
	return types.IntValue(int(args[0].S[uuidVersionByte] >> 4)), nil
}

func uuidTimestamp(c *function.Call, args []types.Value) (types.Value, error) {
	if version, err := uuidVersion(c, args); version.N != 1 {
		return types.Null, err
	}
	// The time counts tenths of a microsecond from 1582-10-15, in three parts from the lowest.
	const microsTo1970 = 12_219_292_800_000_000
	word := binary.BigEndian.Uint64(bytesOf(args[0].S))
	ticks := word>>32 | word>>16&0xFFFF<<32 | word&0x0FFF<<48
	return types.IntValue(int64(ticks/10) - microsTo1970), nil
}
