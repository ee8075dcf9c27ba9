//go:build !purego

#include "textflag.h"

// OUTSIDE puts in AX a bit for each cell at offset(SI) whose key is out of range.
// Y0 is zero, and Y1 to Y4 are flip, negate, lo and width.
#define OUTSIDE(offset, GREATER, SUB, MASK) \
	VMOVDQU offset(SI), Y5 \
	GREATER Y5, Y0, Y6     \
	VPAND   Y2, Y6, Y6     \
	VPOR    Y1, Y6, Y6     \
	VPXOR   Y6, Y5, Y5     \
	SUB     Y3, Y5, Y5     \
	GREATER Y4, Y5, Y5     \
	MASK    Y5, AX

#define SPREAD(BROADCAST, from, X, Y) \
	VMOVQ     from, X \
	BROADCAST X, Y

// func between32(dst *uint64, src *byte, words int, flip, negate, lo, width uint64)
TEXT ·between32(SB), NOSPLIT, $0-56
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ words+16(FP), CX
	MOVQ flip+24(FP), R8
	MOVQ negate+32(FP), R9
	MOVQ lo+40(FP), R10
	MOVQ width+48(FP), R11
	VPXOR Y0, Y0, Y0
	SPREAD(VPBROADCASTD, R8, X1, Y1)
	SPREAD(VPBROADCASTD, R9, X2, Y2)
	SPREAD(VPBROADCASTD, R10, X3, Y3)
	SPREAD(VPBROADCASTD, R11, X4, Y4)
	SHLQ $3, CX

eight:
	OUTSIDE(0, VPCMPGTD, VPSUBD, VMOVMSKPS)
	NOTL AX
	MOVB AX, (DI)
	ADDQ $32, SI
	INCQ DI
	DECQ CX
	JNZ  eight
	VZEROUPPER
	RET

// func between64(dst *uint64, src *byte, words int, flip, negate, lo, width uint64)
TEXT ·between64(SB), NOSPLIT, $0-56
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ words+16(FP), CX
	MOVQ flip+24(FP), R8
	MOVQ negate+32(FP), R9
	MOVQ lo+40(FP), R10
	MOVQ width+48(FP), R11
	VPXOR Y0, Y0, Y0
	SPREAD(VPBROADCASTQ, R8, X1, Y1)
	SPREAD(VPBROADCASTQ, R9, X2, Y2)
	SPREAD(VPBROADCASTQ, R10, X3, Y3)
	SPREAD(VPBROADCASTQ, R11, X4, Y4)
	SHLQ $3, CX

eight:
	OUTSIDE(0, VPCMPGTQ, VPSUBQ, VMOVMSKPD)
	MOVL AX, BX
	OUTSIDE(32, VPCMPGTQ, VPSUBQ, VMOVMSKPD)
	SHLL $4, AX
	ORL  BX, AX
	NOTL AX
	MOVB AX, (DI)
	ADDQ $64, SI
	INCQ DI
	DECQ CX
	JNZ  eight
	VZEROUPPER
	RET
