//go:build !purego

#include "textflag.h"

// func(cells unsafe.Pointer, bytes int, least, most unsafe.Pointer) int
//
// A number is valid if clamping it changes no bit. The bound is the second source
// operand, which a float's minimum and maximum give for a NaN.
#define WITHIN(BROADCAST, MAX, MIN) \
	MOVQ      cells+0(FP), SI; \
	MOVQ      bytes+8(FP), CX; \
	MOVQ      least+16(FP), AX; \
	BROADCAST (AX), Y0; \
	MOVQ      most+24(FP), AX; \
	BROADCAST (AX), Y1; \
	XORQ      DX, DX; \
	ANDQ      $-32, CX; \
	JZ        done; \
loop: \
	VMOVDQU   (SI)(DX*1), Y2; \
	MAX       Y0, Y2, Y3; \
	MIN       Y1, Y3, Y3; \
	VPXOR     Y2, Y3, Y3; \
	VPTEST    Y3, Y3; \
	JNZ       done; \
	ADDQ      $32, DX; \
	CMPQ      DX, CX; \
	JB        loop; \
done: \
	VZEROUPPER; \
	MOVQ      DX, ret+32(FP); \
	RET

// func(totals, cells unsafe.Pointer, eights int)
#define ADD_EACH(WIDEN, SIZE, ADD) \
	MOVQ    totals+0(FP), DI; \
	MOVQ    cells+8(FP), SI; \
	MOVQ    eights+16(FP), CX; \
loop: \
	WIDEN   (SI), Y0; \
	WIDEN   (4*SIZE)(SI), Y1; \
	ADD     (DI), Y0, Y0; \
	ADD     32(DI), Y1, Y1; \
	VMOVDQU Y0, (DI); \
	VMOVDQU Y1, 32(DI); \
	ADDQ    $(8*SIZE), SI; \
	ADDQ    $64, DI; \
	DECQ    CX; \
	JNZ     loop; \
	VZEROUPPER; \
	RET

// Of two zeros, a float's maximum is the second. Taking both orders puts -0 below +0, as Go does.
#define KEEP_EACH(LOOP, BETTER, JOIN) \
LOOP: \
	VMOVDQU -32(DI)(CX*1), Y0; \
	VMOVDQU -32(SI)(CX*1), Y1; \
	BETTER  Y0, Y1, Y2; \
	BETTER  Y1, Y0, Y3; \
	JOIN    Y2, Y3, Y2; \
	VMOVDQU Y2, -32(DI)(CX*1); \
	SUBQ    $32, CX; \
	JNZ     LOOP; \
	VZEROUPPER; \
	RET

// func(best, cells unsafe.Pointer, bytes int, greatest bool)
#define EXTREME(MAX, MIN) \
	MOVQ best+0(FP), DI; \
	MOVQ cells+8(FP), SI; \
	MOVQ bytes+16(FP), CX; \
	CMPB greatest+24(FP), $0; \
	JEQ  least; \
	KEEP_EACH(most, MAX, VPAND); \
	KEEP_EACH(least, MIN, VPOR)

TEXT ·withinUint8(SB), NOSPLIT, $0-40
	WITHIN(VPBROADCASTB, VPMAXUB, VPMINUB)

TEXT ·withinInt16(SB), NOSPLIT, $0-40
	WITHIN(VPBROADCASTW, VPMAXSW, VPMINSW)

TEXT ·withinUint16(SB), NOSPLIT, $0-40
	WITHIN(VPBROADCASTW, VPMAXUW, VPMINUW)

TEXT ·withinInt32(SB), NOSPLIT, $0-40
	WITHIN(VPBROADCASTD, VPMAXSD, VPMINSD)

TEXT ·withinUint32(SB), NOSPLIT, $0-40
	WITHIN(VPBROADCASTD, VPMAXUD, VPMINUD)

TEXT ·withinFloat32(SB), NOSPLIT, $0-40
	WITHIN(VPBROADCASTD, VMAXPS, VMINPS)

TEXT ·withinFloat64(SB), NOSPLIT, $0-40
	WITHIN(VPBROADCASTQ, VMAXPD, VMINPD)

TEXT ·addUint8(SB), NOSPLIT, $0-24
	ADD_EACH(VPMOVZXBQ, 1, VPADDQ)

TEXT ·addInt16(SB), NOSPLIT, $0-24
	ADD_EACH(VPMOVSXWQ, 2, VPADDQ)

TEXT ·addUint16(SB), NOSPLIT, $0-24
	ADD_EACH(VPMOVZXWQ, 2, VPADDQ)

TEXT ·addInt32(SB), NOSPLIT, $0-24
	ADD_EACH(VPMOVSXDQ, 4, VPADDQ)

TEXT ·addUint32(SB), NOSPLIT, $0-24
	ADD_EACH(VPMOVZXDQ, 4, VPADDQ)

TEXT ·addFloat32(SB), NOSPLIT, $0-24
	ADD_EACH(VCVTPS2PD, 4, VADDPD)

TEXT ·addFloat64(SB), NOSPLIT, $0-24
	ADD_EACH(VMOVDQU, 8, VADDPD)

TEXT ·extremeUint8(SB), NOSPLIT, $0-25
	EXTREME(VPMAXUB, VPMINUB)

TEXT ·extremeInt16(SB), NOSPLIT, $0-25
	EXTREME(VPMAXSW, VPMINSW)

TEXT ·extremeUint16(SB), NOSPLIT, $0-25
	EXTREME(VPMAXUW, VPMINUW)

TEXT ·extremeInt32(SB), NOSPLIT, $0-25
	EXTREME(VPMAXSD, VPMINSD)

TEXT ·extremeUint32(SB), NOSPLIT, $0-25
	EXTREME(VPMAXUD, VPMINUD)

TEXT ·extremeFloat32(SB), NOSPLIT, $0-25
	EXTREME(VMAXPS, VMINPS)

TEXT ·extremeFloat64(SB), NOSPLIT, $0-25
	EXTREME(VMAXPD, VMINPD)

// func addFine(totals, lost *float64, cells unsafe.Pointer, n int)
TEXT ·addFine(SB), NOSPLIT, $0-32
	MOVQ totals+0(FP), DI
	MOVQ lost+8(FP), DX
	MOVQ cells+16(FP), SI
	XORQ AX, AX

loop:
	VMOVUPD (DI)(AX*8), Y0
	VMOVUPD (SI)(AX*8), Y1
	VADDPD  Y1, Y0, Y2         // the sum
	VSUBPD  Y0, Y2, Y3         // what it took of the cell
	VSUBPD  Y3, Y2, Y4
	VSUBPD  Y4, Y0, Y0
	VSUBPD  Y3, Y1, Y1
	VADDPD  Y1, Y0, Y0
	VADDPD  (DX)(AX*8), Y0, Y0
	VMOVUPD Y2, (DI)(AX*8)
	VMOVUPD Y0, (DX)(AX*8)
	ADDQ    $4, AX
	CMPQ    AX, n+24(FP)
	JB      loop
	VZEROUPPER
	RET
