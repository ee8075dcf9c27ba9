//go:build !purego

#include "textflag.h"

// Every slice here is a multiple of the loop's step, and not empty.

// func narrowAVX2(dst []float32, src []float64) bool
TEXT ·narrowAVX2(SB), NOSPLIT, $0-49
	MOVQ     dst_base+0(FP), DI
	MOVQ     src_base+24(FP), SI
	MOVQ     src_len+32(FP), CX
	VPCMPEQD Y2, Y2, Y2
	VPSLLD   $24, Y2, Y2        // infinity without its sign, shifted left by one
	VPXOR    Y3, Y3, Y3

loop:
	VCVTPD2PSY  (SI), X0
	VCVTPD2PSY  32(SI), X1
	VINSERTF128 $1, X1, Y0, Y0
	VMOVUPS     Y0, (DI)
	VPSLLD      $1, Y0, Y0
	VPCMPEQD    Y2, Y0, Y0
	VPOR        Y0, Y3, Y3
	ADDQ        $64, SI
	ADDQ        $32, DI
	SUBQ        $8, CX
	JNZ         loop
	VPTEST      Y3, Y3
	SETNE       ret+48(FP)
	VZEROUPPER
	RET

// func widenAVX2(dst []float64, src []float32)
TEXT ·widenAVX2(SB), NOSPLIT, $0-48
	MOVQ dst_base+0(FP), DI
	MOVQ src_base+24(FP), SI
	MOVQ src_len+32(FP), CX

loop:
	VCVTPS2PD (SI), Y0
	VCVTPS2PD 16(SI), Y1
	VMOVUPD   Y0, (DI)
	VMOVUPD   Y1, 32(DI)
	ADDQ      $32, SI
	ADDQ      $64, DI
	SUBQ      $8, CX
	JNZ       loop
	VZEROUPPER
	RET

// func narrowToHalvesAVX2(dst []float16.Float16, src []float32) bool
TEXT ·narrowToHalvesAVX2(SB), NOSPLIT, $0-49
	MOVQ     dst_base+0(FP), DI
	MOVQ     src_base+24(FP), SI
	MOVQ     src_len+32(FP), CX
	VPCMPEQW X2, X2, X2
	VPSLLW   $11, X2, X2        // infinity without its sign, shifted left by one
	VPXOR    X3, X3, X3

loop:
	VMOVUPS   (SI), Y0
	VCVTPS2PH $0, Y0, X0 // to the nearest
	VMOVDQU   X0, (DI)
	VPSLLW    $1, X0, X0
	VPCMPEQW  X2, X0, X0
	VPOR      X0, X3, X3
	ADDQ      $32, SI
	ADDQ      $16, DI
	SUBQ      $8, CX
	JNZ       loop
	VPTEST    X3, X3
	SETNE     ret+48(FP)
	VZEROUPPER
	RET

// func widenHalvesAVX2(dst []float32, src []float16.Float16)
TEXT ·widenHalvesAVX2(SB), NOSPLIT, $0-48
	MOVQ dst_base+0(FP), DI
	MOVQ src_base+24(FP), SI
	MOVQ src_len+32(FP), CX

loop:
	VCVTPH2PS (SI), Y0
	VMOVUPS   Y0, (DI)
	ADDQ      $16, SI
	ADDQ      $32, DI
	SUBQ      $8, CX
	JNZ       loop
	VZEROUPPER
	RET

// func floatCountsAVX2(dst []float32, src []uint16)
TEXT ·floatCountsAVX2(SB), NOSPLIT, $0-48
	MOVQ dst_base+0(FP), DI
	MOVQ src_base+24(FP), SI
	MOVQ src_len+32(FP), CX

loop:
	VPMOVZXWD (SI), Y0
	VCVTDQ2PS Y0, Y0
	VMOVUPS   Y0, (DI)
	ADDQ      $16, SI
	ADDQ      $32, DI
	SUBQ      $8, CX
	JNZ       loop
	VZEROUPPER
	RET

// func moveRowsAVX2(dst, src *byte, rows axis, n, ahead int64)
TEXT ·moveRowsAVX2(SB), NOSPLIT, $0-56
	MOVQ  dst+0(FP), DI
	MOVQ  src+8(FP), SI
	MOVQ  rows_n+16(FP), CX
	MOVQ  rows_dst+24(FP), R8
	MOVQ  rows_src+32(FP), R9
	MOVQ  n+40(FP), DX
	SUBQ  $32, DX               // where a row's last vector starts
	MOVQ  ahead+48(FP), R10
	MOVQ  R10, R11
	IMULQ R8, R10
	IMULQ R9, R11
	ADDQ  DI, R10
	ADDQ  SI, R11

row:
	XORL AX, AX

vector:
	PREFETCHT0 (R10)(AX*1)
	PREFETCHT0 (R11)(AX*1)
	VMOVDQU    (SI)(AX*1), Y0
	VMOVDQU    Y0, (DI)(AX*1)
	ADDQ       $32, AX
	CMPQ       AX, DX
	JL         vector
	VMOVDQU    (SI)(DX*1), Y0
	VMOVDQU    Y0, (DI)(DX*1)
	ADDQ       R8, DI
	ADDQ       R8, R10
	ADDQ       R9, SI
	ADDQ       R9, R11
	DECQ       CX
	JNZ        row
	VZEROUPPER
	RET

// func permuteAVX2(dst, src []byte, order *[16]byte)
TEXT ·permuteAVX2(SB), NOSPLIT, $0-56
	MOVQ           dst_base+0(FP), DI
	MOVQ           src_base+24(FP), SI
	MOVQ           src_len+32(FP), CX
	MOVQ           order+48(FP), AX
	VBROADCASTI128 (AX), Y1

loop:
	VMOVDQU (SI), Y0
	VPSHUFB Y1, Y0, Y0
	VMOVDQU Y0, (DI)
	ADDQ    $32, SI
	ADDQ    $32, DI
	SUBQ    $32, CX
	JNZ     loop
	VZEROUPPER
	RET
