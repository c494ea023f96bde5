package keyfilter

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/types"
)

// Merge returns a filter that passes whatever any of filters does. Parts of one
// kind become one, so that testing a key costs no more on many nodes than on one.
func Merge(filters []*Filter) *Filter {
	var bitmaps, blooms, others []Part
	for _, f := range filters {
		for _, p := range f.Parts {
			switch {
			case p.Bitmap != nil:
				bitmaps = append(bitmaps, p)
			case p.Bloom != nil:
				blooms = append(blooms, p)
			default:
				others = append(others, p)
			}
		}
	}
	return &Filter{Parts: slices.Concat(mergeBitmaps(bitmaps), mergeBlooms(blooms), others), Few: mergeFew(filters)}
}

func mergeFew(filters []*Filter) (few []types.Value) {
	for _, f := range filters {
		few = append(few, f.Few...)
		if len(f.Parts) > 0 && len(f.Few) == 0 || len(few) > maxFew {
			return nil
		}
	}
	return few
}

func mergeBitmaps(parts []Part) []Part {
	least, most := (&Filter{Parts: parts}).Bounds()
	if len(parts) < 2 || uint64(most-least) >= maxBits {
		return parts
	}
	whole := Part{Min: least, Max: most, Bitmap: newBitmap(least, most)}
	for _, p := range parts {
		first, shift := uint64(p.Min-least)/64, uint64(p.Min-least)%64
		for i, word := range p.Bitmap {
			whole.Bitmap[first+uint64(i)] |= word << shift
			if carry := word >> (64 - shift); carry != 0 {
				whole.Bitmap[first+uint64(i)+1] |= carry
			}
		}
	}
	return []Part{whole}
}

// mergeBlooms relies on sizes being powers of two: a filter that is repeated to
// the size of the largest still has each key's bits in the key's word.
func mergeBlooms(parts []Part) []Part {
	if len(parts) < 2 {
		return parts
	}
	var whole Part
	whole.Min, whole.Max = (&Filter{Parts: parts}).Bounds()
	largest := slices.MaxFunc(parts, func(a, b Part) int { return len(a.Bloom) - len(b.Bloom) })
	whole.Bloom = make([]uint64, len(largest.Bloom))
	for _, p := range parts {
		for i := range whole.Bloom {
			whole.Bloom[i] |= p.Bloom[i&(len(p.Bloom)-1)]
		}
	}
	return []Part{whole}
}
