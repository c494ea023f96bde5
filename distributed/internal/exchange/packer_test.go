package exchange

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

func TestFrameHasADictionarysStringsOnce(t *testing.T) {
	random, account, text := rand.New(rand.NewPCG(1, 1)), memory.NewPool(math.MaxInt64).Open(), []types.Type{types.Text}
	defer account.Close()
	p, b, scratch := packer{copied: map[int]*copiedStrings{}}, vector.NewBatch(text), vector.NewBatch(text)
	for _, size := range []int{3, 2000, 3} {
		var values []types.Value
		for i := range size {
			values = append(values, types.TextValue(strings.Repeat(label(int64(size+i)), 10*(i%3))))
		}
		dictionary := vector.NewDictionary(vector.Of(types.Text, values...))
		for range 2 {
			p.store = vector.NewStore(account, text)
			var want []types.Value
			for _, rows := range [][]int32{vector.AllRows(1000), {1, 5, 999}, vector.AllRows(1000)} {
				v := b.Columns[0]
				b.Rows = 1000
				v.ResetCodes(b.Rows, dictionary)
				for i := range b.Rows {
					v.Codes()[i], v.MakeNulls()[i] = random.Int32N(int32(size)), random.IntN(5) == 0
				}
				for _, row := range rows {
					want = append(want, v.Value(int(row)))
				}
				if err := p.add(b, rows, scratch); err != nil {
					t.Fatal(err)
				}
			}
			frame := p.take()
			for i := range want {
				if got := frame.Columns[0].Value(i); got != want[i] {
					t.Fatalf("row %d is %v, want %v", i, got, want[i])
				}
			}
			if size == 3 && frame.Size() > 20*len(want) {
				t.Errorf("%d rows of three strings take %d bytes", len(want), frame.Size())
			}
		}
	}
}
