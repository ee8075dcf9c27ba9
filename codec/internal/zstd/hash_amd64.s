//go:build !purego

#include "textflag.h"
#include "go_asm.h"

#define ROUND(at, lane) MOVQ at(SI), AX; IMULQ R13, AX; ADDQ AX, lane; RORXQ $33, lane, lane; IMULQ R12, lane

// func stripesVector(lanes *[4]uint64, dst, src *byte, n, dstStep, srcStep int)
TEXT ·stripesVector(SB), NOSPLIT, $0-48
	MOVQ lanes+0(FP), BX
	MOVQ dst+8(FP), DI
	MOVQ src+16(FP), SI
	MOVQ n+24(FP), CX
	MOVQ dstStep+32(FP), R14
	MOVQ srcStep+40(FP), DX
	MOVQ $const_prime1, R12
	MOVQ $const_prime2, R13
	MOVQ 0(BX), R8
	MOVQ 8(BX), R9
	MOVQ 16(BX), R10
	MOVQ 24(BX), R11
	PCALIGN $32

loop:
	ROUND(0, R8); ROUND(8, R9); ROUND(16, R10); ROUND(24, R11)
	VMOVDQU (SI), Y0
	VMOVDQU Y0, (DI)
	ADDQ    DX, SI
	ADDQ    R14, DI
	DECQ    CX
	JNZ     loop
	MOVQ    R8, 0(BX)
	MOVQ    R9, 8(BX)
	MOVQ    R10, 16(BX)
	MOVQ    R11, 24(BX)
	VZEROUPPER
	RET
