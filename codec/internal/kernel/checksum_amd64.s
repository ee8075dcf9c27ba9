//go:build !purego

#include "textflag.h"

// Both loops keep three sums: Y0 of the values, Y1 of what Y0 was before each
// step, and Y2 of each value times its distance from the end of its step.

DATA byteWeights<>+0(SB)/8, $0x191a1b1c1d1e1f20
DATA byteWeights<>+8(SB)/8, $0x1112131415161718
DATA byteWeights<>+16(SB)/8, $0x090a0b0c0d0e0f10
DATA byteWeights<>+24(SB)/8, $0x0102030405060708
GLOBL byteWeights<>(SB), RODATA|NOPTR, $32

#define START \
	VPXOR Y0, Y0, Y0; VPXOR Y1, Y1, Y1; VPXOR Y2, Y2, Y2; VPXOR Y3, Y3, Y3; VPCMPEQW Y5, Y5, Y5

#define TOTAL(y, x, r) \
	VEXTRACTI128 $1, y, X6; VPADDQ X6, x, x; VPSHUFD $0xee, x, X6; VPADDQ X6, x, x; VMOVQ x, r

// FINISH leaves the sum in AX and the weighted sum in BX, for steps of 1<<log values.
#define FINISH(log) \
	VPSLLQ     $log, Y1, Y1; \
	VPUNPCKLDQ Y3, Y2, Y6; VPADDQ Y6, Y1, Y1; \
	VPUNPCKHDQ Y3, Y2, Y6; VPADDQ Y6, Y1, Y1; \
	TOTAL(Y0, X0, AX); TOTAL(Y1, X1, BX); VZEROUPPER

// func sumBytes(b *byte, n int) (sum, weighted uint64)
TEXT ·sumBytes(SB), NOSPLIT, $0-32
	MOVQ    b+0(FP), SI
	MOVQ    n+8(FP), CX
	START
	VMOVDQU byteWeights<>(SB), Y4
	VPSRLW  $15, Y5, Y5           // ones

loop:
	VMOVDQU    (SI), Y6
	VPADDQ     Y0, Y1, Y1
	VPSADBW    Y3, Y6, Y7
	VPADDQ     Y7, Y0, Y0
	VPMADDUBSW Y4, Y6, Y6
	VPMADDWD   Y5, Y6, Y6
	VPADDD     Y6, Y2, Y2
	ADDQ       $32, SI
	SUBQ       $32, CX
	JG         loop
	FINISH(5)
	MOVQ       AX, sum+16(FP)
	MOVQ       BX, weighted+24(FP)
	RET

// func sumWords(b *byte, n int) (sum, weighted uint64)
TEXT ·sumWords(SB), NOSPLIT, $0-32
	MOVQ      b+0(FP), SI
	MOVQ      n+8(FP), CX
	START
	VPMOVZXBW byteWeights<>+16(SB), Y4
	VPSRLW    $8, Y5, Y5               // the first byte of each word

loop:
	VMOVDQU  (SI), Y6
	VPAND    Y5, Y6, Y7 // high halves
	VPSRLW   $8, Y6, Y6 // low halves
	VPADDQ   Y0, Y1, Y1
	VPSADBW  Y3, Y7, Y8
	VPSADBW  Y3, Y6, Y9
	VPSLLQ   $8, Y8, Y8
	VPADDQ   Y9, Y8, Y8
	VPADDQ   Y8, Y0, Y0
	VPMADDWD Y4, Y7, Y7
	VPMADDWD Y4, Y6, Y6
	VPSLLD   $8, Y7, Y7
	VPADDD   Y7, Y6, Y6
	VPADDD   Y6, Y2, Y2
	ADDQ     $32, SI
	SUBQ     $32, CX
	JG       loop
	FINISH(4)
	MOVQ     AX, sum+16(FP)
	MOVQ     BX, weighted+24(FP)
	RET
