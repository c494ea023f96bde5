#include "textflag.h"

// SPREAD fills X with copies of the byte at the address. It overwrites AX.
#define SPREAD(address, X) \
	MOVBLZX address, AX; \
	IMULL   $0x01010101, AX; \
	MOVQ    AX, X; \
	PSHUFL  $0, X, X

// func skipUnlike(s, sought []byte) (skipped int, alike bool)
TEXT ·skipUnlike(SB), NOSPLIT, $0-57
	MOVQ s_base+0(FP), SI
	MOVQ s_len+8(FP), DX
	MOVQ sought_base+24(FP), DI
	MOVQ sought_len+32(FP), R9
	DECQ R9                      // the index of the last byte
	MOVQ R9, R8
	SHRQ $1, R8                  // the index of the middle byte
	SPREAD((DI), X0)
	SPREAD((DI)(R8*1), X1)
	SPREAD((DI)(R9*1), X2)
	SUBQ R9, DX
	SUBQ $16, DX                 // the last place from which all three loads fit
	ADDQ SI, R8
	ADDQ SI, R9
	XORL CX, CX

next:
	CMPQ     CX, DX
	JGT      exhausted
	MOVOU    (SI)(CX*1), X3
	MOVOU    (R8)(CX*1), X4
	MOVOU    (R9)(CX*1), X5
	PCMPEQB  X0, X3
	PCMPEQB  X1, X4
	PCMPEQB  X2, X5
	PAND     X4, X3
	PAND     X5, X3
	PMOVMSKB X3, AX
	ADDQ     $16, CX
	TESTL    AX, AX
	JZ       next

	BSFL AX, AX
	LEAQ -16(CX)(AX*1), CX
	MOVQ CX, skipped+48(FP)
	MOVB $1, alike+56(FP)
	RET

exhausted:
	MOVQ CX, skipped+48(FP)
	MOVB $0, alike+56(FP)
	RET
