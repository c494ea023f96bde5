//go:build !purego

#include "textflag.h"

// FIND stores a bit for each byte of Y4 and Y5 that equals those of sought.
#define FIND(sought, offset) \
	VPCMPEQB  sought, Y4, Y6 \
	VPCMPEQB  sought, Y5, Y7 \
	VPMOVMSKB Y6, AX \
	VPMOVMSKB Y7, BX \
	MOVL      AX, offset(DI) \
	MOVL      BX, (offset+4)(DI)

// func findMarksAVX2(spans *marks, text *byte, n int, sought *[4]byte)
TEXT ·findMarksAVX2(SB), NOSPLIT, $0-32
	MOVQ spans+0(FP), DI
	MOVQ text+8(FP), SI
	MOVQ n+16(FP), CX
	MOVQ sought+24(FP), AX
	VPBROADCASTB 0(AX), Y0
	VPBROADCASTB 1(AX), Y1
	VPBROADCASTB 2(AX), Y2
	VPBROADCASTB 3(AX), Y3

span:
	VMOVDQU 0(SI), Y4
	VMOVDQU 32(SI), Y5
	FIND(Y0, 0)
	FIND(Y1, 8)
	FIND(Y2, 16)
	FIND(Y3, 24)
	ADDQ $64, SI
	ADDQ $32, DI
	DECQ CX
	JNZ  span
	VZEROUPPER
	RET
