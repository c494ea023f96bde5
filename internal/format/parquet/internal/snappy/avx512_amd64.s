//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// Each round looks at a window of 64 bytes that starts with an element.
//
//  1. For every byte, work out where the next element would start if one
//     started there. An element that ends outside the window points to itself.
//  2. Composing that map with itself gives the maps for 2, 4, 8 and 16 steps,
//     and those give the starts of the first 24 elements, about all that fit.
//  3. Decode their lengths and offsets side by side, into a plan on the stack.
//  4. Carry out the plan in order. Every move is of a whole register; the next
//     overwrites the excess.
//
// Steps 1 and 2 are a long chain of dependent instructions, so step 4 of each
// round is put off until it can run beside those of the next.

// The plan: for each element, where to read and where to write, relative to
// DI, and where in a table to find its permutation.
#define FROM(i) (4*i)(R12)
#define TO(i) (128+2*i)(R12)
#define ROW(i) (192+2*i)(R12)

#define MOVE(i, register) \
	MOVLQSX FROM(i), AX;          \
	MOVWLZX TO(i), BX;            \
	VMOVDQU (DI)(AX*1), register; \
	VMOVDQU register, (DI)(BX*1)

// MOVE_ANY also suits a copy that overlaps its own output.
#define MOVE_ANY(i, register) \
	MOVLQSX   FROM(i), AX;                         \
	MOVWLZX   TO(i), BX;                           \
	MOVWLZX   ROW(i), CX;                          \
	VMOVDQU64 vectorTables_repeat(R13)(CX*1), Z11; \
	VPERMB    (DI)(AX*1), Z11, register;           \
	VMOVDQU64 register, (DI)(BX*1)

// SHIFT_IN serves a round in which no copy reaches back further than a
// register, as in sorted columns. Loading bytes that were only just stored
// would stall, so it keeps the last 64 in a register, and takes literals from
// the window in Z12. Here TO is where the element ends.
#define SHIFT_IN(i, register) \
	MOVWLZX   ROW(i), CX;                         \
	MOVWLZX   TO(i), BX;                          \
	VMOVDQU64 vectorTables_shift(R13)(CX*1), Z11; \
	VPERMT2B  Z12, Z11, register;                 \
	VMOVDQU64 register, -64(DI)(BX*1)

#define EACH(move, r) \
	move(0, r); move(1, r); move(2, r); move(3, r); move(4, r); move(5, r); move(6, r); move(7, r);       \
	move(8, r); move(9, r); move(10, r); move(11, r); move(12, r); move(13, r); move(14, r); move(15, r); \
	move(16, r); move(17, r); move(18, r); move(19, r); move(20, r); move(21, r); move(22, r); move(23, r)

#define SPLAT(value, register) \
	MOVL         $value, AX; \
	VPBROADCASTW AX, register

#define MASK(value, register) \
	MOVQ  $value, AX; \
	KMOVQ AX, register

// ADD_BELOW adds to each group of four lanes of Z7 the one so many below it.
#define ADD_BELOW(n) \
	VALIGNQ $(8-n), Z31, Z7, Z8; \
	VPADDW  Z8, Z7, Z7

// func decodeAVX512(dst, src []byte, out, in int, t *vectorTables) (nextOut, nextIn int)
TEXT ·decodeAVX512(SB), NOSPLIT, $320-88
	MOVQ dst_base+0(FP), R8
	MOVQ dst_len+8(FP), R9
	LEAQ -192(R8)(R9*1), R9  // the last address that a round's output may end at
	MOVQ src_base+24(FP), SI
	MOVQ src_len+32(FP), R10
	LEAQ -128(SI)(R10*1), R10 // the last address that a round may start at
	MOVQ out+48(FP), DI
	ADDQ R8, DI
	ADDQ in+56(FP), SI
	MOVQ t+64(FP), R13
	LEAQ 63(SP), R12
	ANDQ $~63, R12
	MOVQ DI, R11             // where the planned output ends; there is none yet
	CMPQ SI, R10
	JHI  done

	VMOVDQU64    vectorTables_repeat(R13), Z16 // 0, 1, ... 63
	VMOVDQU64    vectorTables_sizes(R13), Z17
	SPLAT(0x0303, Z18)
	SPLAT(0x3F3F, Z19)
	SPLAT(0x3D3D, Z20)                         // 61: no literal whose length follows its tag ends by then
	SPLAT(0x0100, Z21)
	SPLAT(0x0201, Z23)
	SPLAT(0xFF, Z22)
	SPLAT(1, Z24)
	SPLAT(3, Z25)
	SPLAT(4, Z26)
	SPLAT(7, Z27)
	SPLAT(16, Z28)
	SPLAT(32, Z29)
	SPLAT(64, Z14)
	SPLAT(0x700, Z30)
	VPXORD       Z31, Z31, Z31

	// The lanes whose numbers have bit 0, 1, 2, 3 and 4 set, and the first 24.
	MASK(0xCCCCCCCCCCCCCCCC, K4)
	MASK(0xF0F0F0F0F0F0F0F0, K5)
	MASK(0xFF00FF00FF00FF00, K6)
	MASK(0xFFFF0000FFFF0000, K7)
	MOVQ $0xFFFFFFFF00000000, R14
	MOVL $0x00FFFFFF, R15

round:
	// Step 1: Z1 maps each byte to the next element.
	VMOVDQU64 (SI), Z0
	VPTESTNMB Z18, Z0, K1     // literals
	VPSRLW    $2, Z0, Z2
	VPANDD    Z19, Z2, Z2
	VPANDD    Z18, Z0, Z1
	VPSHUFB   Z1, Z17, Z1
	VPADDB    Z16, Z1, Z1
	VPADDB    Z2, Z1, K1, Z1
	VPCMPUB   $6, Z20, Z1, K1 // greater
	VMOVDQU8  Z16, K1, Z1

	// Step 2: both bytes of each lane of Z5 get the start of its element, and DX that of the 25th.
	KMOVQ    R14, K3
	VPERMB   Z1, Z1, Z2
	VPERMB   Z2, Z2, Z3
	VPERMB   Z3, Z3, Z4
	VPERMB   Z4, Z4, Z6
	VPERMB   Z4, Z6, Z7
	VMOVD    X7, DX
	VPERMB.Z Z1, Z31, K4, Z5
	VPERMB   Z2, Z5, K5, Z5
	VPERMB   Z3, Z5, K6, Z5
	VPERMB   Z4, Z5, K7, Z5
	VPERMB   Z6, Z5, K3, Z5

	// Step 4 of the round before, in the way that AX, BX and CX choose.
	CMPQ      DI, R11
	JEQ       moved
	TESTL     AX, AX
	JNZ       far
	VMOVDQU64 -64(DI), Z10
	EACH(SHIFT_IN, Z10)
	JMP       moved

far:
	TESTL BX, BX
	JNZ   over16
	EACH(MOVE, X10)
	JMP   moved

over16:
	TESTL CX, CX
	JNZ   over32
	EACH(MOVE, Y10)
	JMP   moved

over32:
	EACH(MOVE_ANY, Z10)

moved:
	MOVQ R11, DI
	CMPQ SI, R10
	JHI  done
	ANDL $0xFF, DX
	JZ   done

	// Step 3: Z2 gets the lengths, Z3 the offsets, and K2 the copies.
	KMOVD      R15, K3
	VMOVDQA64  Z0, Z12
	VPERMB     Z1, Z5, Z1
	VPCMPW     $4, Z1, Z5, K3, K1 // not equal: the elements that are in the window
	VPADDB     Z21, Z5, Z0
	VPADDB     Z23, Z5, Z3
	VPERMB     Z12, Z0, Z0        // the first and second bytes of each
	VPERMB     Z12, Z3, Z3        // the second and third
	VPTESTMW   Z25, Z0, K1, K2
	VPTESTMW   Z24, Z0, K1, K3    // copy1
	VPANDD     Z22, Z0, Z1
	VPSRLW     $2, Z1, Z4
	VPADDW.Z   Z24, Z4, K1, Z2
	VPANDD     Z27, Z4, Z4
	VPADDW     Z26, Z4, K3, Z2
	VPSRLW     $8, Z0, Z0
	VPSLLW     $3, Z1, Z1
	VPTERNLOGD $0xF8, Z30, Z1, Z0 // Z0 |= Z1 & Z30
	VMOVDQU16  Z0, K3, Z3

	// Z6 gets where each element ends, Z7 where each starts, and CX the total.
	// One product sums the lengths within each group of four.
	VPMULLQ  Z24, Z2, Z6
	VPSHUFLW $0xFF, Z6, Z7
	VPSHUFHW $0xFF, Z7, Z7
	VALIGNQ  $7, Z31, Z7, Z7
	ADD_BELOW(1)
	ADD_BELOW(2)
	ADD_BELOW(4)
	VPADDW   Z7, Z6, Z6
	VPSUBW   Z2, Z6, Z7
	VPERMW   Z6, Z22, Z8 // the last, in every lane
	VMOVD    X8, CX
	MOVWLZX  CX, CX
	LEAQ     (DI)(CX*1), R11
	CMPQ     R11, R9
	JHI      done

	// Stop at an offset that is zero, or reaches before the output.
	MOVQ         DI, AX
	SUBQ         R8, AX
	MOVL         $0xFFFF, BX
	CMPQ         AX, BX
	CMOVQHI      BX, AX
	VPBROADCASTW AX, Z0
	VPADDUSW     Z7, Z0, Z0
	VPSUBW       Z24, Z3, Z1
	VPCMPUW      $5, Z0, Z1, K2, K3 // not less
	KORTESTD     K3, K3
	JNZ          done

	// A literal's bytes follow its tag. Both kinds of plan find the window 64 bytes on.
	ADDQ      DX, SI
	VPANDD    Z22, Z5, Z5
	VPADDW    Z24, Z5, Z5
	VPADDW    Z14, Z5, Z5
	VPCMPUW   $6, Z14, Z3, K2, K3
	KORTESTD  K3, K3
	JNZ       planMoves
	CMPQ      AX, $64
	JLT       planMoves
	VPSUBW    Z3, Z14, K2, Z5
	VPSLLW    $7, Z5, Z5
	VPADDW    Z2, Z5, Z5
	VMOVDQA64 Z5, ROW(0)
	VMOVDQA64 Z6, TO(0)
	XORL      AX, AX
	JMP       round

planMoves:
	// With the window put in the output, beyond the reach of this round's
	// moves, a literal is just another copy.
	VMOVDQU64     Z12, 64(R11)
	VMOVDQA64     Z7, TO(0)
	VPADDW        Z8, Z5, Z5
	VMOVDQU16     Z7, K2, Z5
	VMOVDQU16.Z   Z3, K2, Z3
	VPMOVZXWD     Y5, Z0
	VPMOVZXWD     Y3, Z1
	VPSUBD        Z1, Z0, Z0
	VMOVDQA64     Z0, FROM(0)
	VEXTRACTI32X4 $2, Z5, X0
	VEXTRACTI32X4 $2, Z3, X1
	VPMOVZXWD     X0, Y0
	VPMOVZXWD     X1, Y1
	VPSUBD        Y1, Y0, Y0
	VMOVDQA       Y0, FROM(16)

	// Note the lengths over 16 and over 32. A copy that overlaps counts as both.
	VPCMPUW   $1, Z2, Z3, K2, K2 // less
	VPSLLW.Z  $6, Z3, K2, Z3
	VMOVDQA64 Z3, ROW(0)
	VMOVDQU16 Z22, K2, Z2
	VPCMPUW   $6, Z28, Z2, K2
	VPCMPUW   $6, Z29, Z2, K3
	MOVL      $1, AX
	KMOVD     K2, BX
	KMOVD     K3, CX
	JMP       round

done:
	VZEROUPPER
	SUBQ R8, DI
	SUBQ src_base+24(FP), SI
	MOVQ DI, nextOut+72(FP)
	MOVQ SI, nextIn+80(FP)
	RET
