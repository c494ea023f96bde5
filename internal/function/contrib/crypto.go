package contrib

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"hash"
	"strings"

	"github.com/google/uuid"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

const externalRoutineException pgerror.Code = "39000"

func cryptoFuncs() []*function.Func {
	text, bytea := types.Text, types.Bytea
	return []*function.Func{
		{Name: "digest", Args: params(text, text), Result: bytea, Row: digest},
		{Name: "digest", Args: params(bytea, text), Result: bytea, Row: digest},
		{Name: "hmac", Args: params(text, text, text), Result: bytea, Row: keyedDigest},
		{Name: "hmac", Args: params(bytea, bytea, text), Result: bytea, Row: keyedDigest},
		{Name: "gen_random_bytes", Args: params(types.Int4), Result: bytea, Row: randomBytes,
			Volatility: function.Volatile},
		generator("gen_random_uuid", uuid.NewRandom),
	}
}

var hashes = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New,
	"sha384": sha512.New384, "sha512": sha512.New,
}

func hashNamed(name string) (func() hash.Hash, error) {
	if found := hashes[strings.Replace(strings.ToLower(name), "sha-", "sha", 1)]; found != nil {
		return found, nil
	}
	return nil, pgerror.New(pgerror.InvalidParameterValue, "Cannot use \"%s\": No such hash algorithm", name).
		WithHint("The algorithms are md5, sha1, sha224, sha256, sha384 and sha512.")
}

func sum(h hash.Hash, data string) []byte {
	h.Write([]byte(data))
	return h.Sum(nil)
}

func digest(_ *function.Call, args []types.Value) (types.Value, error) {
	newHash, err := hashNamed(args[1].S)
	if err != nil {
		return types.Null, err
	}
	return types.BytesValue(sum(newHash(), args[0].S)), nil
}

func keyedDigest(_ *function.Call, args []types.Value) (types.Value, error) {
	newHash, err := hashNamed(args[2].S)
	if err != nil {
		return types.Null, err
	}
	return types.BytesValue(sum(hmac.New(newHash, []byte(args[1].S)), args[0].S)), nil
}

func randomBytes(_ *function.Call, args []types.Value) (types.Value, error) {
	const most = 1024
	if args[0].N < 1 || args[0].N > most {
		return types.Null, pgerror.New(externalRoutineException, "Length not in range")
	}
	b := make([]byte, args[0].N)
	_, err := rand.Read(b)
	return types.BytesValue(b), err
}
