//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// Literals and copies take the same instructions, so nothing is mispredicted: a
// literal counts as a far copy that reads the input.
//
// A near copy would load bytes that were only just stored, which stalls. So where
// those are common, as in sorted columns, a second loop keeps the recent output in
// X0. There a near copy shuffles that, and its load reads zeros.

// PATIENCE is how many far elements in a row end the second loop.
#define PATIENCE 16

// LOOK reads the element whose tag is in AX. BX is its length, DX its offset,
// and R11 where a copy starts.
#define LOOK \
	CMPQ    SI, lastIn-16(SP);                   \
	JHI     done;                                \
	CMPQ    DI, lastOut-8(SP);                   \
	JHI     done;                                \
	MOVBLZX elementTables_length(R13)(AX*1), BX; \
	MOVWLZX 1(SI), DX;                           \
	ANDL    elementTables_mask(R13)(AX*4), DX;   \
	ORL     elementTables_high(R13)(AX*4), DX;   \
	MOVQ    DI, R11;                             \
	SUBQ    DX, R11;                             \
	CMPQ    R11, R8;                             \
	JCS     done

// ADVANCE points R11 at a literal's bytes, and goes on to the next tag. It loads
// that for both kinds of element, and only then chooses.
#define ADVANCE \
	MOVL    AX, R12;           \
	SHRL    $2, R12;           \
	INCQ    SI;                \
	MOVBLZX 1(SI)(R12*1), R14; \
	LEAQ    1(SI)(R12*1), R12; \
	ANDL    $3, AX;            \
	CMOVQEQ SI, R11;           \
	LEAQ    (SI)(AX*1), CX;    \
	MOVBLZX (SI)(AX*1), AX;    \
	CMOVLEQ R14, AX;           \
	CMOVQEQ R12, CX;           \
	MOVQ    CX, SI

// func decodeAVX2(dst, src []byte, out, in int, t *elementTables) (nextOut, nextIn int)
TEXT ·decodeAVX2(SB), NOSPLIT, $24-88
	MOVQ dst_base+0(FP), R8
	MOVQ dst_len+8(FP), AX
	LEAQ -64(R8)(AX*1), AX
	MOVQ AX, lastOut-8(SP)
	MOVQ src_base+24(FP), SI
	MOVQ src_len+32(FP), AX
	LEAQ -128(SI)(AX*1), AX
	MOVQ AX, lastIn-16(SP)
	MOVQ out+48(FP), DI
	ADDQ R8, DI
	ADDQ in+56(FP), SI
	MOVQ t+64(FP), R13
	LEAQ elementTables_zeros(R13), R9
	MOVL $const_wide, wide-20(SP)
	MOVL $PATIENCE, patience-24(SP)
	CMPQ out+48(FP), $const_wide
	JLT  done
	MOVBLZX (SI), AX

far:
	LOOK
	CMPL    DX, $const_recent
	JLS     reload
	CMPL    BX, DX
	JHI     reload
	CMPL    BX, $const_wide
	JHI     reload
	ADVANCE
	VMOVDQU (R11), Y2
	VMOVDQU Y2, (DI)
	ADDQ    BX, DI
	JMP     far

reload:
	VMOVDQU -const_recent(DI), X0
	MOVL    $PATIENCE, R10

element:
	LOOK
	TESTL   DX, DX
	JEQ     done
	CMPL    DX, $const_wide
	CMOVLHI wide-20(SP), DX
	CMPB    BX, elementTables_longest(R13)(DX*1)
	JHI     long
	MOVBLZX elementTables_skip(R13)(AX*1), R15
	ADVANCE

	CMPL        DX, $const_recent
	CMOVQLS     R9, R11
	CMOVLLS     patience-24(SP), R10
	SHLL        $6, DX
	VINSERTI128 $1, X0, Y0, Y1
	VPSHUFB     elementTables_repeat(R13)(DX*1), Y1, Y2
	VPSHUFB     (elementTables_repeat+32)(R13)(DX*1), Y1, Y1
	VPOR        (R11), Y2, Y2
	VMOVDQU     (R11)(R15*1), X3
	VMOVDQU     Y2, (DI)
	VMOVDQU     Y1, 32(DI)
	ADDQ        BX, DI

	ADDL    BX, DX
	ADDL    DX, DX
	ADDL    BX, BX
	VPSHUFB (elementTables_keep-const_recent)(R13)(DX*8), X0, X0
	VPSHUFB (elementTables_add-const_recent)(R13)(BX*8), X3, X3
	VPOR    X3, X0, X0
	DECL    R10
	JNE     element
	JMP     far

	// A far element that one load does not cover goes in steps that no offset overlaps.
long:
	CMPL    BX, $const_rare
	JEQ     done
	INCQ    SI
	ANDL    $3, AX
	CMOVQEQ SI, R11
	CMOVQEQ BX, AX
	ADDQ    AX, SI
	XORL    CX, CX

step:
	VMOVDQU (R11)(CX*1), X1
	VMOVDQU X1, (DI)(CX*1)
	ADDL    $16, CX
	CMPL    CX, BX
	JCS     step
	ADDQ    BX, DI
	MOVBLZX (SI), AX
	JMP     reload

done:
	VZEROUPPER
	SUBQ R8, DI
	MOVQ DI, nextOut+72(FP)
	SUBQ src_base+24(FP), SI
	MOVQ SI, nextIn+80(FP)
	RET
