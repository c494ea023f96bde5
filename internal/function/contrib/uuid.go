package contrib

import (
	"crypto/rand"
	"encoding/binary"
	"time"

	"github.com/google/uuid"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

func uuidFuncs() []*function.Func {
	return []*function.Func{
		generator("uuid_generate_v1", timeUUID),
		generator("uuid_generate_v1mc", timeUUID),
		generator("uuid_generate_v4", uuid.NewRandom),
		hashed("uuid_generate_v3", uuid.NewMD5),
		hashed("uuid_generate_v5", uuid.NewSHA1),
		constant("uuid_nil", uuid.Nil),
		constant("uuid_ns_dns", uuid.NameSpaceDNS),
		constant("uuid_ns_url", uuid.NameSpaceURL),
		constant("uuid_ns_oid", uuid.NameSpaceOID),
		constant("uuid_ns_x500", uuid.NameSpaceX500),
	}
}

func generator(name string, next func() (uuid.UUID, error)) *function.Func {
	return &function.Func{
		Name: name, Result: types.UUID, Volatility: function.Volatile, Infallible: true,
		Row: func(*function.Call, []types.Value) (types.Value, error) {
			id, err := next()
			return types.BytesValue(id[:]), err
		},
	}
}

func constant(name string, id uuid.UUID) *function.Func {
	f := generator(name, func() (uuid.UUID, error) { return id, nil })
	f.Volatility = function.Immutable
	return f
}

func hashed(name string, hash func(uuid.UUID, []byte) uuid.UUID) *function.Func {
	return &function.Func{
		Name: name, Args: params(types.UUID, types.Text), Result: types.UUID, Infallible: true,
		Row: func(_ *function.Call, args []types.Value) (types.Value, error) {
			id := hash(uuid.UUID([]byte(args[0].S)), []byte(args[1].S))
			return types.BytesValue(id[:]), nil
		},
	}
}

// timeUUID makes one of version 1. Its node is a random multicast address, since
// the nodes of a cluster may share a machine, whose own address is nobody's business.
func timeUUID() (id uuid.UUID, err error) {
	const ticksTo1970 = 122_192_928_000_000_000
	ticks := uint64(time.Now().UnixNano()/100 + ticksTo1970)
	binary.BigEndian.PutUint64(id[:], ticks<<32|ticks>>32&0xFFFF<<16|1<<12|ticks>>48&0x0FFF)
	_, err = rand.Read(id[8:])
	id[8] = id[8]&0x3F | 0x80
	id[10] |= 3
	return id, err
}
