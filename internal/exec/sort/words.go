package sort

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

const signBit = 1 << 63

// flip returns what to XOR a word with, to give it the key's direction.
func (k Key) flip() uint64 { return -uint64(vector.Bit(k.Descending)) }

// level is one step of the comparison of two rows: a word, or a string.
type level struct {
	words []uint64

	strings *vector.Vector
	flip    uint64
	// shared counts the leading bytes that all the strings have in common.
	shared int
}

// levels are the keys of some rows, in the form that sorting reads.
type levels struct {
	account *memory.Account
	rows    int
	list    []level
	// spare is the bits left in the last level's words.
	spare int
	// encoded holds the strings that were made from types that need a key.
	encoded []*vector.Store
	chunk   []uint64
}

func newLevels(t *pipe.Thread, account *memory.Account, rows *vector.Batch, keys []Key) (*levels, error) {
	l := &levels{account: account, rows: rows.Rows, chunk: make([]uint64, min(rows.Rows, vector.BatchSize))}
	for _, key := range keys {
		if err := l.addKey(t, rows.Columns[key.Position], key); err != nil {
			return nil, err
		}
	}
	return l, nil
}

func (l *levels) free() {
	for _, level := range l.list {
		memory.Free(l.account, level.words)
	}
	for _, store := range l.encoded {
		store.Free()
	}
}

func (l *levels) addKey(t *pipe.Thread, v *vector.Vector, key Key) error {
	if v.Nulls != nil {
		if err := l.addField(t, nil, Key{Descending: key.NullsFirst}, func(words []uint64, from int) {
			loadBools(words, v.Nulls[from:])
		}); err != nil {
			return err
		}
	}
	switch layout := v.Type.Layout(); {
	case layout == types.LayoutBytes:
		return l.addStrings(t, v, key)
	case layout == types.LayoutInt128 && !narrow(v):
		for _, half := range []func(types.Int128) uint64{
			func(n types.Int128) uint64 { return uint64(n.Hi) ^ signBit },
			func(n types.Int128) uint64 { return n.Lo },
		} {
			if err := l.addField(t, v.Nulls, key, func(words []uint64, from int) {
				for i, n := range v.Int128s()[from:][:len(words)] {
					words[i] = half(n)
				}
			}); err != nil {
				return err
			}
		}
		return nil
	}
	return l.addField(t, v.Nulls, key, func(words []uint64, from int) { loadRoughWords(words, v, from) })
}

// narrow reports whether every 128-bit value of v would fit in 64 bits.
func narrow(v *vector.Vector) bool {
	for i, n := range v.Int128s() {
		if !n.IsInt64() && !v.IsNull(i) {
			return false
		}
	}
	return true
}

// addField appends an integer to the keys, in as few bits as its range needs.
func (l *levels) addField(t *pipe.Thread, nulls []bool, key Key, load func(words []uint64, from int)) error {
	flip, least, most := key.flip(), uint64(math.MaxUint64), uint64(0)
	if err := l.eachChunk(t, load, func(words []uint64, from int) {
		lo, hi := least, most
		for i, word := range words {
			if nulls == nil || !nulls[from+i] {
				lo, hi = min(lo, word^flip), max(hi, word^flip)
			}
		}
		least, most = lo, hi
	}); err != nil || least >= most {
		return err
	}
	width := bits.Len64(most - least)
	if width > l.spare {
		words, err := memory.Zeroed[uint64](l.account, l.rows)
		if err != nil {
			return err
		}
		l.list, l.spare = append(l.list, level{words: words}), 64
	}
	l.spare -= width
	return l.eachChunk(t, load, func(words []uint64, from int) {
		if nulls != nil {
			for i, null := range nulls[from:][:len(words)] {
				if null {
					words[i] = least ^ flip
				}
			}
		}
		packed, base, shift := l.list[len(l.list)-1].words[from:][:len(words)], least, l.spare&63
		for i, word := range words {
			packed[i] |= ((word ^ flip) - base) << shift
		}
	})
}

func (l *levels) eachChunk(t *pipe.Thread, load, use func(words []uint64, from int)) error {
	for from := 0; from < l.rows; from += len(l.chunk) {
		if err := t.Check(); err != nil {
			return err
		}
		words := l.chunk[:min(len(l.chunk), l.rows-from)]
		load(words, from)
		use(words, from)
	}
	return nil
}

// loadRoughWords fills words from the rows of v from a given one on. The words
// order as the values do, except that those beyond 64 bits tie with the extremes.
func loadRoughWords(words []uint64, v *vector.Vector, from int) {
	switch v.Type.Layout() {
	case types.LayoutBool:
		loadBools(words, v.Bools()[from:])
	case types.LayoutInt32:
		loadInts(words, v.Int32s()[from:])
	case types.LayoutInt64:
		loadInts(words, v.Int64s()[from:])
	case types.LayoutFloat64:
		for i, f := range v.Float64s()[from:][:len(words)] {
			words[i] = uint64(types.FloatKey(f)) ^ signBit
		}
	case types.LayoutInt128:
		for i, n := range v.Int128s()[from:][:len(words)] {
			if words[i] = n.Lo ^ signBit; !n.IsInt64() {
				words[i] = ^uint64(n.Hi >> 63)
			}
		}
	}
}

func loadBools(words []uint64, values []bool) {
	for i, b := range values[:len(words)] {
		words[i] = uint64(vector.Bit(b))
	}
}

func loadInts[T int32 | int64](words []uint64, values []T) {
	for i, n := range values[:len(words)] {
		words[i] = uint64(n) ^ signBit
	}
}

func (l *levels) addStrings(t *pipe.Thread, v *vector.Vector, key Key) error {
	if v.Type.NeedsKey() {
		store := vector.NewStore(l.account, []types.Type{types.Bytea})
		l.encoded = append(l.encoded, store)
		if err := encodeKeys(t, store, v); err != nil {
			return err
		}
		v = store.Columns[0]
	}
	shared, err := sharedPrefix(t, v)
	l.list, l.spare = append(l.list, level{strings: v, flip: key.flip(), shared: len(shared)}), 0
	return err
}

func sharedPrefix(t *pipe.Thread, v *vector.Vector) (prefix []byte, err error) {
	for i, first := 0, true; i < v.Len() && (first || len(prefix) > 0) && err == nil; i++ {
		if i%stride == 0 {
			err = t.Check()
		}
		if v.IsNull(i) {
			continue
		}
		s := v.Bytes(i)
		if first {
			prefix, first = s, false
		} else if !bytes.HasPrefix(s, prefix) {
			n := 0
			for n < len(s) && s[n] == prefix[n] {
				n++
			}
			prefix = prefix[:n]
		}
	}
	return prefix, err
}

// encodeKeys appends the key of each row of v to store, and an empty one for a NULL.
func encodeKeys(t *pipe.Thread, store *vector.Store, v *vector.Vector) error {
	var key []byte
	batch := store.Like()
	for from := 0; from < v.Len(); from += vector.BatchSize {
		if err := t.Check(); err != nil {
			return err
		}
		batch.Reset(min(vector.BatchSize, v.Len()-from))
		for i := range batch.Rows {
			if !v.IsNull(from + i) {
				key = types.AppendKey(key[:0], v.Type, v.Value(from+i))
				batch.Columns[0].SetBytes(i, key)
			}
		}
		if err := store.Append(batch); err != nil {
			return err
		}
	}
	return nil
}

// A string's word holds seven of its bytes, and below them how many remain,
// which is wordContinues if there are more than those.
const (
	bytesPerWord  = 7
	wordContinues = bytesPerWord + 1
)

// load sets the word of each entry; for strings, from the given byte on.
func (l *level) load(entries []entry, depth int) {
	if l.strings == nil {
		for i := range entries {
			entries[i].word = l.words[entries[i].row]
		}
		return
	}
	// Fetching many views before following any lets their cache misses overlap.
	var fetched [fewRows]vector.View
	views := l.strings.Views()
	for block := range slices.Chunk(entries, len(fetched)) {
		for i := range block {
			fetched[i] = views[block[i].row]
		}
		for i := range block {
			word := uint64(0)
			if !l.strings.IsNull(int(block[i].row)) {
				word = stringWord(fetched[i].Bytes(l.strings.Buffers)[l.shared+depth:])
			}
			block[i].word = word ^ l.flip
		}
	}
}

func stringWord(s []byte) uint64 {
	if cap(s) >= 8 {
		kept := min(len(s), bytesPerWord)
		return binary.BigEndian.Uint64(s[:8])&^(math.MaxUint64>>(8*kept&63)) | uint64(min(len(s), wordContinues))
	}
	word := uint64(len(s))
	for i, c := range s {
		word |= uint64(c) << ((56 - 8*i) & 63)
	}
	return word
}

// continues reports whether rows that share a word have more of this level to compare.
func (l *level) continues(word uint64) bool {
	return l.strings != nil && byte(word^l.flip) == wordContinues
}
