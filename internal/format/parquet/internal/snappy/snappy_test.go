package snappy

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"strconv"
	"testing"

	reference "github.com/klauspost/compress/snappy"
)

// randomBlock returns a valid block of elements of every kind, none longer than longest.
func randomBlock(random *rand.Rand, longest int) (block, plain []byte) {
	var body []byte
	for range random.IntN(600) + 3000*(longest/90) { // the longest outgrow a 16-bit offset
		length, kind := 1+random.IntN(longest), random.IntN(4)
		if kind == copy4 && random.IntN(20) > 0 || len(plain) == 0 {
			kind = literal
		}
		if kind == literal {
			if length <= 60 {
				body = append(body, byte(length-1)<<2)
			} else {
				body = binary.LittleEndian.AppendUint16(append(body, 61<<2), uint16(length-1))
			}
			for range length {
				plain = append(plain, byte(random.Uint32()))
			}
			body = append(body, plain[len(plain)-length:]...)
			continue
		}
		offset := 1 + random.IntN(min(len(plain), 1<<random.IntN(16)))
		switch longest % 3 {
		case 0: // few copies overlap
			offset = min(offset+longest, len(plain))
		case 1: // most are near
			offset = 1 + (offset-1)%66
		}
		switch length = min(length, 64); {
		case kind == copy1 && length >= 4 && length <= 11 && offset < 1<<11:
			body = append(body, byte(offset>>8<<5|(length-4)<<2|copy1), byte(offset))
		case kind == copy4:
			body = binary.LittleEndian.AppendUint32(append(body, byte(length-1)<<2|copy4), uint32(offset))
		default:
			body = binary.LittleEndian.AppendUint16(append(body, byte(length-1)<<2|copy2), uint16(offset))
		}
		for range length {
			plain = append(plain, plain[len(plain)-offset])
		}
	}
	return append(binary.AppendUvarint(nil, uint64(len(plain))), body...), plain
}

// decodeGuarded decodes into the middle of a buffer, whose ends must not change.
func decodeGuarded(t *testing.T, block []byte, size int, decoder vectorDecoder) ([]byte, error) {
	t.Helper()
	guard := bytes.Repeat([]byte{0xA5}, 128)
	buffer := bytes.Join([][]byte{guard, make([]byte, size), guard}, nil)
	dst := buffer[len(guard):][:size:size]
	err := decode(dst, block, decoder)
	if !bytes.HasPrefix(buffer, guard) || !bytes.HasSuffix(buffer, guard) {
		t.Fatal("wrote outside the output")
	}
	return dst, err
}

// eachDecoder runs check with each decoder that this processor has, and with none.
func eachDecoder(t *testing.T, check func(*testing.T, vectorDecoder)) {
	for i, decoder := range append(vectorDecoders(), nil) {
		t.Run(strconv.Itoa(i), func(t *testing.T) { check(t, decoder) })
	}
}

func TestDecodeEveryKindOfElement(t *testing.T) { eachDecoder(t, checkEveryKindOfElement) }

func checkEveryKindOfElement(t *testing.T, decoder vectorDecoder) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 3000 {
		block, want := randomBlock(random, 1+i%90)
		if got, err := decodeGuarded(t, block, len(want), decoder); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("block %d: error %v, equal %v", i, err, bytes.Equal(got, want))
		}
	}
}

func TestDamagedBlocksAgreeWithTheReference(t *testing.T) { eachDecoder(t, checkDamagedBlocks) }

func checkDamagedBlocks(t *testing.T, decoder vectorDecoder) {
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 6000 {
		block, plain := randomBlock(random, 1+i%40)
		if len(block) < 8 {
			continue
		}
		if at := 3 + random.IntN(len(block)-3); i%10 == 0 {
			block = block[:at]
		} else {
			block[at] = byte(random.Uint32() * uint32(i%3))
		}
		want, wantErr := reference.DecodeStrict(nil, block)
		got, err := decodeGuarded(t, block, len(plain), decoder)
		// Package s2 gives an offset of zero a meaning, so only the vectors must refuse it.
		if wantErr == nil && (err != nil || !bytes.Equal(got, want)) || wantErr != nil && err == nil && decoder != nil {
			t.Fatalf("block %d: error %v, want %v", i, err, wantErr)
		}
	}
}
