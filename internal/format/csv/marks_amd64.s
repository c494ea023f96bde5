//go:build !purego

#include "textflag.h"

// FIND sets a bit of result for each of the 32 bytes at source that is sought.
#define FIND(source, result) \
	VMOVDQU   source, Y4 \
	VPCMPEQB  Y0, Y4, Y5 \
	VPCMPEQB  Y1, Y4, Y6 \
	VPOR      Y6, Y5, Y5 \
	VPCMPEQB  Y2, Y4, Y6 \
	VPOR      Y6, Y5, Y5 \
	VPCMPEQB  Y3, Y4, Y6 \
	VPOR      Y6, Y5, Y5 \
	VPMOVMSKB Y5, result

// func findMarksAVX2(marks *uint64, text *byte, words int, sought *[4]byte)
TEXT ·findMarksAVX2(SB), NOSPLIT, $0-32
	MOVQ marks+0(FP), DI
	MOVQ text+8(FP), SI
	MOVQ words+16(FP), CX
	MOVQ sought+24(FP), AX
	VPBROADCASTB 0(AX), Y0
	VPBROADCASTB 1(AX), Y1
	VPBROADCASTB 2(AX), Y2
	VPBROADCASTB 3(AX), Y3

word:
	FIND(0(SI), AX)
	FIND(32(SI), BX)
	MOVL AX, 0(DI)
	MOVL BX, 4(DI)
	ADDQ $64, SI
	ADDQ $8, DI
	DECQ CX
	JNZ  word
	VZEROUPPER
	RET
