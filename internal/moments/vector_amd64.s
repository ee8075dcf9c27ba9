//go:build !purego

#include "textflag.h"

// Each takes a multiple of four values, and at least four.

// func scanVector(values []float64, sums, least, most *lanes)
TEXT ·scanVector(SB), NOSPLIT, $0-48
	MOVQ    values_base+0(FP), SI
	MOVQ    values_len+8(FP), CX
	VXORPD  Y0, Y0, Y0
	VMOVUPD (SI), Y1
	VMOVAPD Y1, Y2

loop:
	VMOVUPD (SI), Y3
	VADDPD  Y3, Y0, Y0
	VMINPD  Y1, Y3, Y1
	VMAXPD  Y2, Y3, Y2
	ADDQ    $32, SI
	SUBQ    $4, CX
	JNZ     loop
	MOVQ    sums+24(FP), AX
	VMOVUPD Y0, (AX)
	MOVQ    least+32(FP), AX
	VMOVUPD Y1, (AX)
	MOVQ    most+40(FP), AX
	VMOVUPD Y2, (AX)
	VZEROUPPER
	RET

// func spreadVector(values []float64, centre float64, sums, squares *lanes)
TEXT ·spreadVector(SB), NOSPLIT, $0-48
	MOVQ         values_base+0(FP), SI
	MOVQ         values_len+8(FP), CX
	VBROADCASTSD centre+24(FP), Y2
	VXORPD       Y0, Y0, Y0
	VXORPD       Y1, Y1, Y1

loop:
	VMOVUPD (SI), Y3
	VSUBPD  Y2, Y3, Y3
	VADDPD  Y3, Y0, Y0
	VMULPD  Y3, Y3, Y3
	VADDPD  Y3, Y1, Y1
	ADDQ    $32, SI
	SUBQ    $4, CX
	JNZ     loop
	MOVQ    sums+32(FP), AX
	VMOVUPD Y0, (AX)
	MOVQ    squares+40(FP), AX
	VMOVUPD Y1, (AX)
	VZEROUPPER
	RET

// func extractVector(values []float64, pivot float64, taken, left *lanes)
TEXT ·extractVector(SB), NOSPLIT, $0-48
	MOVQ         values_base+0(FP), SI
	MOVQ         values_len+8(FP), CX
	VBROADCASTSD pivot+24(FP), Y2
	VXORPD       Y0, Y0, Y0
	VXORPD       Y1, Y1, Y1
	VPCMPEQQ     Y5, Y5, Y5
	VPSRLQ       $1, Y5, Y5       // all but the sign

loop:
	VMOVUPD (SI), Y3
	VADDPD  Y3, Y2, Y4
	VSUBPD  Y2, Y4, Y4
	VADDPD  Y4, Y0, Y0
	VSUBPD  Y4, Y3, Y3
	VMOVUPD Y3, (SI)
	VANDPD  Y5, Y3, Y3
	VMAXPD  Y3, Y1, Y1
	ADDQ    $32, SI
	SUBQ    $4, CX
	JNZ     loop
	MOVQ    taken+32(FP), AX
	VMOVUPD Y0, (AX)
	MOVQ    left+40(FP), AX
	VMOVUPD Y1, (AX)
	VZEROUPPER
	RET

// FIELDS loads two neighbouring fields of four spreads, a field to each register. STORE_FIELDS is its reverse.
#define FIELDS(at, a, b) \
	VMOVUPD     (at)(DI), X8; VINSERTF128 $1, (at+64)(DI), Y8, Y8; \
	VMOVUPD     (at+32)(DI), X9; VINSERTF128 $1, (at+96)(DI), Y9, Y9; \
	VUNPCKLPD   Y9, Y8, a; VUNPCKHPD Y9, Y8, b

#define STORE_FIELDS(at, a, b) \
	VUNPCKLPD    b, a, Y8; VUNPCKHPD b, a, Y9; \
	VMOVUPD      X8, (at)(DI); VEXTRACTF128 $1, Y8, (at+64)(DI); \
	VMOVUPD      X9, (at+32)(DI); VEXTRACTF128 $1, Y9, (at+96)(DI)

// Y0 to Y3 are the centres, counts, offsets and squares.
#define INCLUDE(WIDEN, SIZE) \
	MOVQ         spreads+0(FP), DI; \
	MOVQ         values_base+8(FP), SI; \
	MOVQ         values_len+16(FP), CX; \
	MOVQ         $0x3ff0000000000000, AX; \
	VMOVQ        AX, X14; \
	VBROADCASTSD X14, Y14; \
	VXORPD       Y13, Y13, Y13; \
loop: \
	WIDEN        (SI), Y4; \
	FIELDS(0, Y0, Y1); \
	FIELDS(16, Y2, Y3); \
	VCMPPD       $0, Y13, Y1, Y5; \
	VBLENDVPD    Y5, Y4, Y0, Y0; \
	VADDPD       Y14, Y1, Y1; \
	VDIVPD       Y1, Y14, Y5; \
	VSUBPD       Y0, Y4, Y4; \
	VSUBPD       Y2, Y4, Y6; \
	VMULPD       Y5, Y6, Y5; \
	VADDPD       Y5, Y2, Y2; \
	VSUBPD       Y2, Y4, Y4; \
	VMULPD       Y4, Y6, Y4; \
	VADDPD       Y4, Y3, Y3; \
	STORE_FIELDS(0, Y0, Y1); \
	STORE_FIELDS(16, Y2, Y3); \
	ADDQ         $(4*SIZE), SI; \
	ADDQ         $128, DI; \
	SUBQ         $4, CX; \
	JNZ          loop; \
	VZEROUPPER; \
	RET

// func includeDoubles(spreads *Spread[float64], values []float64)
TEXT ·includeDoubles(SB), NOSPLIT, $0-32
	INCLUDE(VMOVUPD, 8)

// func includeSingles(spreads *Spread[float64], values []float32)
TEXT ·includeSingles(SB), NOSPLIT, $0-32
	INCLUDE(VCVTPS2PD, 4)
