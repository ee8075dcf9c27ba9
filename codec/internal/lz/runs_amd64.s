//go:build !purego

#include "textflag.h"

#define EQUAL(at) VMOVDQU at(SI), Y0; VPCMPEQB at(SI)(BX*1), Y0, Y0; VPMOVMSKB Y0, AX; MOVL AX, (at/8)(DI)

// func equalBitsVector(words []uint64, data *byte, distance int)
TEXT ·equalBitsVector(SB), NOSPLIT, $0-40
	MOVQ words_base+0(FP), DI
	MOVQ words_len+8(FP), CX
	MOVQ data+24(FP), SI
	MOVQ distance+32(FP), BX

loop:
	EQUAL(0); EQUAL(32)
	ADDQ $64, SI
	ADDQ $8, DI
	DECQ CX
	JNZ  loop
	VZEROUPPER
	RET

// It keeps each bit whose neighbour, shift further on, is set. It may change three words beyond the last.
//
// func erodeVector(words []uint64, shift int)
TEXT ·erodeVector(SB), NOSPLIT, $0-32
	MOVQ  words_base+0(FP), DI
	MOVQ  words_len+8(FP), CX
	MOVQ  shift+24(FP), AX
	VMOVQ AX, X2
	NEGQ  AX
	ADDQ  $64, AX
	VMOVQ AX, X3

loop:
	VMOVDQU (DI), Y0
	VMOVDQU 8(DI), Y1
	VPSRLQ  X2, Y0, Y4
	VPSLLQ  X3, Y1, Y1
	VPOR    Y4, Y1, Y1
	VPAND   Y1, Y0, Y0
	VMOVDQU Y0, (DI)
	ADDQ    $32, DI
	SUBQ    $4, CX
	JG      loop
	VZEROUPPER
	RET

#define EDGE(i) TZCNTQ AX, DX; BLSRQ AX, AX; ADDL R8, DX; MOVW DX, (2*i)(R10)

// To write eight edges whatever their number is quicker than to guess it. Later ones replace those beyond.
//
// func findEdgesVector(edges *uint16, words []uint64) int
TEXT ·findEdgesVector(SB), NOSPLIT, $0-40
	MOVQ edges+0(FP), DI
	MOVQ words_base+8(FP), SI
	MOVQ words_len+16(FP), CX
	XORL R8, R8 // the word's first bit
	XORL R9, R9 // the bit before that
	XORL BX, BX

word:
	MOVQ    (SI), DX
	LEAQ    (R9)(DX*2), AX
	MOVQ    DX, R9
	SHRQ    $63, R9
	XORQ    DX, AX
	JZ      next
	LEAQ    (DI)(BX*2), R10
	POPCNTQ AX, DX
	ADDQ    DX, BX

eight:
	EDGE(0); EDGE(1); EDGE(2); EDGE(3); EDGE(4); EDGE(5); EDGE(6); EDGE(7)
	ADDQ  $16, R10
	TESTQ AX, AX
	JNZ   eight

next:
	ADDQ $8, SI
	ADDL $64, R8
	DECQ CX
	JNZ  word
	MOVQ BX, ret+32(FP)
	RET
