package execution

import (
	"reflect"
	"testing"

	"github.com/dfd-sql/dfd/internal/exec/keyfilter"
)

func TestPackingKeepsEveryKey(t *testing.T) {
	sparse := make([]uint64, 1000)
	sparse[0], sparse[1], sparse[998] = 1|1<<63, 1, 1<<40
	f := &keyfilter.Filter{Parts: []keyfilter.Part{
		{Min: -5, Max: 63000, Bitmap: sparse}, {Max: 100, Bitmap: []uint64{0xFF, 7}},
		{Max: 1 << 60, Bloom: []uint64{0, 1}},
	}}
	packed := pack(f)
	if got := packed.unpack(); !reflect.DeepEqual(got, f) {
		t.Errorf("got %+v", got)
	}
	if packed.Parts[0].Bitmap.Words != nil || len(packed.Parts[0].Bitmap.Gaps) != 6 || packed.Parts[1].Bitmap.Gaps != nil {
		t.Errorf("it travels as %+v", packed)
	}
}
