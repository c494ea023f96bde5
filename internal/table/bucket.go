package table

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/twmb/murmur3"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// Bucket says that all the values which a field has in a file are in one of Count buckets, by [BucketOf].
type Bucket struct {
	ID            int32
	Number, Count int64
}

// BucketOf returns which of some buckets a value is in, by Iceberg's hash. It leaves
// out decimals, since writers differ on how many of their bytes to hash.
func BucketOf(t types.Type, v types.Value, count int64) (number int64, known bool) {
	var hash uint32
	switch t.Kind {
	case types.KindInt4, types.KindInt8, types.KindDate, types.KindTime, types.KindTimestamp, types.KindTimestampTZ:
		var data [8]byte
		binary.LittleEndian.PutUint64(data[:], uint64(v.N))
		hash = murmur3.Sum32(data[:])
	case types.KindText, types.KindBytea, types.KindUUID:
		hash = murmur3.StringSum32(v.S)
	default:
		return 0, false
	}
	return int64(hash&math.MaxInt32) % count, true
}

// bucketsAdmit reports whether the file's buckets might hold one of the values that a bound lists.
func (b *binding) bucketsAdmit(bound *plan.Bound) bool {
	f := &b.fields[bound.Field]
	if f.Kind != Stored || len(bound.Values) == 0 {
		return true
	}
	for _, bucket := range b.file.Buckets {
		mayHold := func(v types.Value) bool {
			number, known := BucketOf(f.Type, v, bucket.Count)
			return !known || number == bucket.Number
		}
		if f.ID == bucket.ID && !slices.ContainsFunc(bound.Values, mayHold) {
			return false
		}
	}
	return true
}
