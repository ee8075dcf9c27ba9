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
