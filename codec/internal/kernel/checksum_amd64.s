//go:build !purego

#include "textflag.h"

DATA wordWeights<>+0(SB)/8, $0x090a0b0c0d0e0f10
DATA wordWeights<>+8(SB)/8, $0x0102030405060708
GLOBL wordWeights<>(SB), RODATA|NOPTR, $16

// BLOCK is the bytes for which sums of sums stay within 15 bits. Until then nothing is multiplied.
#define BLOCK 512

// WIDEN adds a block's sums, and their sums before each step, to those of 32 bits.
#define WIDEN(sums, earlier, sum, weighted, before) \
	VPADDD   sum, before, before; \
	VPMADDWD Y13, sums, Y4; VPADDD Y4, sum, sum; \
	VPMADDWD Y14, sums, Y4; VPADDD Y4, weighted, weighted; \
	VPMADDWD Y15, earlier, Y4; VPADDD Y4, weighted, weighted

#define TOTALS(y, x) VEXTRACTI128 $1, y, X4; VPADDD X4, x, x

// func sumPairs(b *byte, n int, sums *pairSums)
TEXT ·sumPairs(SB), NOSPLIT, $0-24
	MOVQ      b+0(FP), SI
	MOVQ      n+8(FP), CX
	LEAQ      -1(CX), DX
	ANDQ      $(BLOCK-1), DX
	LEAQ      1(SI)(DX*1), DX          // only the first block may be short
	ADDQ      SI, CX
	VZEROALL
	VPCMPEQW  Y13, Y13, Y13
	VPSRLW    $15, Y13, Y13            // ones
	VPMOVZXBW wordWeights<>(SB), Y14
	VPSLLW    $4, Y13, Y15             // the words in a step

block:
	VPXOR   Y0, Y0, Y0
	VPXOR   Y1, Y1, Y1
	VPXOR   Y2, Y2, Y2
	VPXOR   Y3, Y3, Y3
	PCALIGN $32

step:
	// Y0 sums whole words and Y1 their second bytes. Y2 and Y3 sum what those were before each step.
	VMOVDQU (SI), Y4
	VPADDW  Y0, Y2, Y2
	VPADDW  Y1, Y3, Y3
	VPADDW  Y4, Y0, Y0
	VPSRLW  $8, Y4, Y4
	VPADDW  Y4, Y1, Y1
	ADDQ    $32, SI
	CMPQ    SI, DX
	JB      step

	// Without the second bytes, the words' sums are the first bytes'.
	VPSLLW $8, Y1, Y4
	VPSUBW Y4, Y0, Y0
	VPSLLW $8, Y3, Y4
	VPSUBW Y4, Y2, Y2
	WIDEN(Y0, Y2, Y5, Y7, Y9)
	WIDEN(Y1, Y3, Y6, Y8, Y10)
	ADDQ   $BLOCK, DX
	CMPQ   SI, CX
	JB     block

	VPHADDD Y6, Y5, Y5
	VPHADDD Y8, Y7, Y7
	VPHADDD Y7, Y5, Y5
	VPHADDD Y10, Y9, Y9
	VPHADDD Y9, Y9, Y9
	TOTALS(Y5, X5); TOTALS(Y9, X9)
	MOVQ    sums+16(FP), DI
	VMOVDQU X5, (DI)
	VMOVQ   X9, 16(DI)
	VZEROUPPER
	RET
