//go:build !purego

#include "textflag.h"

// Y0 and Y1 hold the least and greatest values, and Y2 to Y5 sums. VMIN and VMAX
// give their first operand, as written here, if the other is NaN.

#define START \
	VMOVUPS (AX), Y0; \
	VMOVUPS (BX), Y1; \
	VXORPD  Y2, Y2, Y2; \
	VXORPD  Y3, Y3, Y3; \
	VXORPD  Y4, Y4, Y4; \
	VXORPD  Y5, Y5, Y5

#define FINISH \
	VMOVUPS Y0, (AX); \
	VMOVUPS Y1, (BX); \
	VADDPD  Y3, Y2, Y2; \
	VADDPD  Y5, Y4, Y4; \
	VADDPD  Y4, Y2, Y2; \
	VMOVUPD Y2, (DX); \
	VZEROUPPER

#define EIGHT32(low, high, sumLow, sumHigh) \
	VMOVUPS   low(SI), Y6; \
	VMINPS    Y0, Y6, Y0; \
	VMAXPS    Y1, Y6, Y1; \
	VCVTPS2PD X6, Y7; \
	VCVTPS2PD high(SI), Y8; \
	VADDPD    Y7, sumLow, sumLow; \
	VADDPD    Y8, sumHigh, sumHigh

#define FOUR64(at, sum) \
	VMOVUPD at(SI), Y6; \
	VMINPD  Y0, Y6, Y0; \
	VMAXPD  Y1, Y6, Y1; \
	VADDPD  Y6, sum, sum

// func scanFloat32(values []float32, least, most *[8]float32, sums *[4]float64)
TEXT ·scanFloat32(SB), NOSPLIT, $0-48
	MOVQ values_base+0(FP), SI
	MOVQ values_len+8(FP), CX
	MOVQ least+24(FP), AX
	MOVQ most+32(FP), BX
	MOVQ sums+40(FP), DX
	START

loop:
	EIGHT32(0, 16, Y2, Y3)
	EIGHT32(32, 48, Y4, Y5)
	ADDQ $64, SI
	SUBQ $16, CX
	JG   loop
	FINISH
	RET

// func scanFloat64(values []float64, least, most *[4]float64, sums *[4]float64)
TEXT ·scanFloat64(SB), NOSPLIT, $0-48
	MOVQ values_base+0(FP), SI
	MOVQ values_len+8(FP), CX
	MOVQ least+24(FP), AX
	MOVQ most+32(FP), BX
	MOVQ sums+40(FP), DX
	START

loop:
	FOUR64(0, Y2)
	FOUR64(32, Y3)
	FOUR64(64, Y4)
	FOUR64(96, Y5)
	ADDQ $128, SI
	SUBQ $16, CX
	JG   loop
	FINISH
	RET
