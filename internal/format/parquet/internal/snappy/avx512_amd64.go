//go:build !purego

package snappy

// vectorTables are the constants of decodeAVX512, which knows them through go_asm.h.
type vectorTables struct {
	// repeat[n] repeats the first n bytes of a register. The first and the last
	// change nothing.
	repeat [65][64]byte
	// sizes is the size of an element by its kind, leaving out all but one of
	// a literal's bytes. That of copy4 is too great for any window.
	sizes [64]byte
	// shift[from][n:] indexes the last 64 bytes of output followed by the
	// window. It drops n bytes, and appends n that start at from.
	shift [128][128]byte
}

func newVectorTables() *vectorTables {
	t := new(vectorTables)
	for i := range 64 {
		t.repeat[0][i] = byte(i)
		for n := 1; n < len(t.repeat); n++ {
			t.repeat[n][i] = byte(i % n)
		}
		for from := range t.shift {
			t.shift[from][i], t.shift[from][64+i] = byte(i), byte(from+i)
			if from < 64 {
				t.shift[from][64+i] = byte(from + i%(64-from))
			}
		}
		t.sizes[i] = [...]byte{literal: 2, copy1: 2, copy2: 3, copy4: 64}[i&3]
	}
	return t
}

//go:noescape
func decodeAVX512(dst, src []byte, out, in int, t *vectorTables) (nextOut, nextIn int)
