package scan

import (
	"encoding/binary"
	"math"

	"github.com/zeebo/xxh3"

	"github.com/dfd-sql/dfd/internal/eval"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/function/conditional"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// sampler is one thread's part in a [plan.Sample].
type sampler struct {
	seed uint64
	// A row is kept if its draw, which has drawBits bits, is below threshold.
	threshold uint64

	keys   []uint64
	picked []int32
}

// drawBits is as many bits as a float64 holds exactly.
const drawBits = 53

// newSampler computes and checks the arguments of a sample. Each thread takes a copy of the result.
func newSampler(task *pipe.Task, sample plan.Sample) (sampler, error) {
	percentage, err := eval.Constant(task.Context, task.Env, sample.Percentage)
	if err != nil {
		return sampler{}, err
	}
	share, err := conditional.SampledShare(percentage)
	if err != nil {
		return sampler{}, err
	}
	seed, err := eval.Constant(task.Context, task.Env, sample.Seed)
	if err != nil {
		return sampler{}, err
	}
	if seed.Null {
		return sampler{}, pgerror.New(pgerror.InvalidTablesampleRepeat, "TABLESAMPLE REPEATABLE parameter cannot be null")
	}
	// Seeds that are equal, such as the two zeros, must give the same sample.
	seedKey := binary.LittleEndian.AppendUint64(nil, uint64(types.FloatKey(seed.Float())))
	return sampler{seed: xxh3.Hash(seedKey), threshold: uint64(math.Ldexp(share, drawBits))}, nil
}

// pick returns the rows of the reader's current run that are in the sample.
func (s *sampler) pick(reader plan.Reader) ([]int32, error) {
	keyed, ok := reader.(plan.KeyedReader)
	if !ok {
		return nil, pgerror.Unsupported("TABLESAMPLE with REPEATABLE on this table")
	}
	keys, err := keyed.AppendKeys(s.keys[:0])
	if err != nil {
		return nil, err
	}
	s.keys, s.picked = keys, s.picked[:0]
	for row, key := range keys {
		if draw(s.seed, key) < s.threshold {
			s.picked = append(s.picked, int32(row))
		}
	}
	return s.picked, nil
}

// draw returns the number at position key in the SplitMix64 sequence that starts at seed.
// Unlike the engine's hashes, it is the same on every machine and in every release.
func draw(seed, key uint64) uint64 {
	z := seed + key*0x9E3779B97F4A7C15
	z = (z ^ z>>30) * 0xBF58476D1CE4E5B9
	z = (z ^ z>>27) * 0x94D049BB133111EB
	return (z ^ z>>31) >> (64 - drawBits)
}
