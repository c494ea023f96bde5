package encoding

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
)

func padded(b []byte) []byte { return append(b, slices.Repeat([]byte{0xFF}, Padding)...)[:len(b)] }

// pack returns random values of the given width, and their bits.
func pack(random *rand.Rand, groups, width int) (values []uint32, packed []byte) {
	packed = make([]byte, groups*width)
	for i := range 8 * groups {
		values = append(values, uint32(random.Uint64()&(1<<width-1)))
		for bit := range width {
			if values[i]>>bit&1 != 0 {
				Bitmap(packed).Set(i*width + bit)
			}
		}
	}
	return values, packed
}

func TestUnpackAgreesWithItsPortableTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for width := range 33 {
		for _, unpack := range []func([]uint32, []byte, uint) uint32{unpackGroups, unpackGroupsPortable} {
			for groups := 1; groups < 12; groups++ {
				want, packed := pack(random, groups, width)
				got := make([]uint32, len(want))
				if most := unpack(got, padded(packed), uint(width)); !slices.Equal(got, want) || most != slices.Max(want) {
					t.Fatalf("width %d: got %v with greatest %d, want %v", width, got, most, want)
				}
			}
		}
	}
}

func randomRuns(random *rand.Rand, width int) (values []uint32, runs []byte) {
	for range 30 {
		n := 1 + random.IntN(20)
		some, packed := pack(random, n, width)
		if random.IntN(2) == 0 {
			runs = append(binary.AppendUvarint(runs, uint64(n<<1|1)), packed...)
		} else {
			some = slices.Repeat(some[:1], n*n)
			runs = binary.AppendUvarint(runs, uint64(len(some)<<1))
			runs = append(runs, binary.LittleEndian.AppendUint32(nil, some[0])[:(width+7)/8]...)
		}
		values = append(values, some...)
	}
	return values, padded(runs)
}

func TestHybridReadsSkipsAndPicks(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for width := range 33 {
		values, runs := randomRuns(random, width)
		var h Hybrid
		if err := h.Reset(runs, width); err != nil {
			t.Fatal(err)
		}
		for at := 0; at+200 < len(values); at += 100 + random.IntN(50) {
			want := values[at : at+1+random.IntN(99)]
			got := make([]uint32, len(want))
			most, err := h.Read(got, at)
			if err != nil || !slices.Equal(got, want) || most != slices.Max(want) {
				t.Fatalf("width %d at %d: read %v, %v; want %v", width, at, got, err, want)
			}
			at += 100
			want, got = []uint32{values[at+1], values[at+70]}, []uint32{0, 0}
			if most, err = h.Pick(got, at, []int32{1, 70}); err != nil || !slices.Equal(got, want) || most != slices.Max(want) {
				t.Fatalf("width %d at %d: picked %v, %v; want %v", width, at, got, err, want)
			}
		}
		if _, err := h.Read(make([]uint32, 1), len(values)); err == nil {
			t.Errorf("width %d: read beyond the end", width)
		}
	}
}

func TestLevelsAsBits(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	values, runs := randomRuns(random, 1)
	h, bits := Hybrid{rest: runs, width: 1}, make(Bitmap, BitmapSize(len(values)))
	if err := h.ReadBits(bits, len(values)); err != nil {
		t.Fatal(err)
	}
	for range 200 {
		from := random.IntN(len(values))
		zeros, ones := make([]bool, random.IntN(len(values)-from+1)), 0
		bits.Expand(zeros, from, false)
		for i, zero := range zeros {
			if ones += int(values[from+i]); zero != (values[from+i] == 0) {
				t.Fatalf("bit %d is wrong", from+i)
			}
		}
		if got := bits.Count(from, from+len(zeros)); got != ones {
			t.Fatalf("counted %d, want %d", got, ones)
		}
	}
}

func TestDeprecatedBitPacking(t *testing.T) {
	h, got := Hybrid{rest: BitPackedToHybrid([]byte{0b110_001_01, 0b1_100_0000}, 3), width: 3}, make([]uint32, 4)
	if _, err := h.Read(got, 0); err != nil || !slices.Equal(got, []uint32{6, 1, 3, 4}) {
		t.Errorf("got %v, %v", got, err)
	}
}
