package table

import (
	"hash/maphash"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/dfd-sql/dfd/internal/vector"
)

// counterSample is the most values that a [DistinctCounter] keeps.
const counterSample = 1024

var counterSeed = maphash.MakeSeed()

// DistinctCounter estimates how many different values a column has while it is
// being written, from a sample of bounded size. The zero value is ready for use.
type DistinctCounter struct {
	hashes []uint64
	// Each row is sampled with a chance of one in two to the power of halvings.
	halvings int
	// next is the next row to sample, counted from the start of the next vector.
	next   int
	random rand.PCG
	// rows counts all the rows, and nulls and values those that were ever sampled.
	rows, nulls, values float64
}

// Add takes in the next rows of the column.
func (c *DistinctCounter) Add(v *vector.Vector) {
	for c.next < v.Len() {
		if v.IsNull(c.next) {
			c.nulls += float64(int(1) << c.halvings)
		} else {
			c.values += float64(int(1) << c.halvings)
			c.hashes = append(c.hashes, maphash.Comparable(counterSeed, v.Value(c.next)))
		}
		if len(c.hashes) == counterSample {
			c.hashes = slices.DeleteFunc(c.hashes, func(uint64) bool { return c.random.Uint64()%2 == 0 })
			c.halvings++
		}
		// A fixed stride would fall in step with data that repeats.
		c.next += 1 + int(c.random.Uint64()%(2<<c.halvings-1))
	}
	c.next -= v.Len()
	c.rows += float64(v.Len())
}

// Estimate returns the number of different values, or 0 if there are only NULLs.
func (c *DistinctCounter) Estimate() int64 {
	if len(c.hashes) == 0 {
		return 0
	}
	var seen frequencies[uint64]
	for _, hash := range c.hashes {
		seen.add(hash)
	}
	most := c.rows * c.values / (c.values + c.nulls)
	switch {
	case c.halvings == 0:
		return int64(seen.distinct())
	case seen.repeats():
		return int64(min(seen.population(most), most))
	}
	return int64(most)
}

// frequencies counts how often each value of a sample occurs.
type frequencies[T comparable] struct {
	counts map[T]int
	total  float64
}

func (f *frequencies[T]) add(value T) {
	if f.counts == nil {
		f.counts = map[T]int{}
	}
	f.counts[value]++
	f.total++
}

func (f *frequencies[T]) distinct() float64 { return float64(len(f.counts)) }

// repeats reports whether enough values recur to tell anything of the population.
func (f *frequencies[T]) repeats() bool { return f.total-f.distinct() > 2 }

// seen returns how many values occur once, twice and three times.
func (f *frequencies[T]) seen() (once, twice, thrice float64) {
	for _, count := range f.counts {
		switch count {
		case 1:
			once++
		case 2:
			twice++
		case 3:
			thrice++
		}
	}
	return once, twice, thrice
}

// population estimates the number of values in so many rows, from which the sample was drawn.
//
// Those seen once and twice tell of those never seen, by Chao's estimate, if all are about equally
// common. Under skew that is only a lower bound, often by a factor of ten. Fisher's fit of a gamma
// distribution to the frequencies follows a long tail, and errs as far the other way.
func (f *frequencies[T]) population(rows float64) float64 {
	once, twice, thrice := f.seen()
	chao := f.distinct() + once*(once-1)/(2*(twice+1))
	const fewestOnce = 10
	if once < fewestOnce || rows <= f.total {
		return chao
	}
	rate, common := 2*(twice+1)/once, f.distinct()-once-twice
	expected := once / rate * (math.Expm1(rate) - rate - rate*rate/2)
	if common < expected+3*math.Sqrt(expected)+2 {
		return chao
	}
	const tiny, heaviestTail = 1e-9, -0.9
	slope := min(max(3*max(thrice, common/3)/(twice+1)-rate, tiny), 1)
	shape := max(rate/slope-1, heaviestTail) + tiny
	fisher := f.distinct() - once/(shape*slope)*math.Expm1(-shape*math.Log1p(slope*(rows/f.total-1)))
	return math.Sqrt(chao * max(chao, fisher))
}

// rareShare returns the share of the sample that is not taken up by a few common values.
func (f *frequencies[T]) rareShare() float64 {
	if once, twice, thrice := f.seen(); once >= f.total/10 && f.total > 0 {
		return (once + 2*twice + 3*thrice) / f.total
	}
	return 1
}
