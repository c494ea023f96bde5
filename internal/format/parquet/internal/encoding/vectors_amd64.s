//go:build !purego

#include "textflag.h"

// func unpackAVX2(dst *uint32, packed *byte, groups, width uint, plan *unpackPlan) uint32
TEXT ·unpackAVX2(SB), NOSPLIT, $0-44
	MOVQ dst+0(FP), DI
	MOVQ packed+8(FP), SI
	MOVQ groups+16(FP), BX
	MOVQ width+24(FP), CX
	MOVQ plan+32(FP), AX
	VMOVDQU (AX), Y1   // shuffle
	VMOVDQU 32(AX), Y2 // shift
	MOVL $1, AX
	SHLL CX, AX
	DECL AX
	VMOVD AX, X3
	VPBROADCASTD X3, Y3 // mask
	VPXOR Y4, Y4, Y4    // the greatest value in each lane
	MOVQ CX, DX
	SHRQ $1, DX         // the byte where a group's fifth value starts

group:
	VMOVDQU (SI), X0
	VINSERTI128 $1, (SI)(DX*1), Y0, Y0
	VPSHUFB Y1, Y0, Y0
	VPSRLVD Y2, Y0, Y0
	VPAND Y3, Y0, Y0
	VMOVDQU Y0, (DI)
	VPMAXUD Y0, Y4, Y4
	ADDQ CX, SI
	ADDQ $32, DI
	DECQ BX
	JNZ group

	VEXTRACTI128 $1, Y4, X0
	VPMAXUD X0, X4, X4
	VPSHUFD $0x4E, X4, X0
	VPMAXUD X0, X4, X4
	VPSHUFD $0xB1, X4, X0
	VPMAXUD X0, X4, X4
	VMOVD X4, AX
	VZEROUPPER
	MOVL AX, ret+40(FP)
	RET

// SPREAD fills the lanes rows below row CX, from the values below index BX.
#define SPREAD(lanes, size, load, expand) \
	SUBQ      $lanes, CX;          \
	load      (SI)(CX*1), X0;      \
	VPTESTNMB X0, X0, K1;          \
	KMOVW     K1, AX;              \
	ANDL      $((1<<lanes)-1), AX; \
	POPCNTL   AX, AX;              \
	SUBQ      AX, BX;              \
	VMOVDQU64 (DI)(BX*size), Z1;   \
	expand    Z1, K1, Z1;          \
	VMOVDQU64 Z1, (DI)(CX*size);   \
	TESTQ     CX, CX

// func spreadVectors(values unsafe.Pointer, size uintptr, count int, nulls []bool)
TEXT ·spreadVectors(SB), NOSPLIT, $0-48
	MOVQ values+0(FP), DI
	MOVQ count+16(FP), BX
	MOVQ nulls_base+24(FP), SI
	MOVQ nulls_len+32(FP), CX
	CMPQ size+8(FP), $4
	JNE  wide

narrow:
	SPREAD(16, 4, VMOVDQU, VPEXPANDD.Z)
	JNZ narrow
	VZEROUPPER
	RET

wide:
	SPREAD(8, 8, VMOVQ, VPEXPANDQ.Z)
	JNZ wide
	VZEROUPPER
	RET
