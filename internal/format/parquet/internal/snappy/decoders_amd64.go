//go:build !purego

package snappy

import "golang.org/x/sys/cpu"

// vectorDecoders returns those that this processor can run, the fastest first.
func vectorDecoders() (decoders []vectorDecoder) {
	if cpu.X86.HasAVX512VBMI && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VL {
		t := newVectorTables()
		decoders = append(decoders, func(dst, src []byte, out, in int) (int, int) { return decodeAVX512(dst, src, out, in, t) })
	}
	if cpu.X86.HasAVX2 {
		t := newElementTables()
		decoders = append(decoders, func(dst, src []byte, out, in int) (int, int) { return decodeAVX2(dst, src, out, in, t) })
	}
	return decoders
}
