//go:build !purego

#include "textflag.h"

// Each step moves 32 cells of S bytes through S registers: cells 0 to 15 in their
// low halves, and 16 to 31 in their high halves. Interleaving the bytes of
// register i with those of register i+S/2 rotates each byte's index left by a
// bit. So log2(S) rounds turn [byte, cell] into [cell, byte], and 4 turn it back.

#define ZIP(a, b, lo, hi) VPUNPCKLBW b, a, lo; VPUNPCKHBW b, a, hi

#define ZIP4_UP   ZIP(Y0, Y2, Y4, Y5); ZIP(Y1, Y3, Y6, Y7)
#define ZIP4_DOWN ZIP(Y4, Y6, Y0, Y1); ZIP(Y5, Y7, Y2, Y3)
#define ZIP8_UP   ZIP(Y0, Y4, Y8, Y9); ZIP(Y1, Y5, Y10, Y11); ZIP(Y2, Y6, Y12, Y13); ZIP(Y3, Y7, Y14, Y15)
#define ZIP8_DOWN ZIP(Y8, Y12, Y0, Y1); ZIP(Y9, Y13, Y2, Y3); ZIP(Y10, Y14, Y4, Y5); ZIP(Y11, Y15, Y6, Y7)

// Cells in memory: the high halves lie half bytes after the low ones.
#define LOAD(at, half, x, y) VMOVDQU at(SI), x; VINSERTI128 $1, (at+half)(SI), y, y
#define STORE(a, b, at, half) \
	VEXTRACTI128 $0, a, at(DI); VEXTRACTI128 $0, b, (at+16)(DI); \
	VEXTRACTI128 $1, a, (at+half)(DI); VEXTRACTI128 $1, b, (at+half+16)(DI)

// BITS transposes the 8 by 8 bits that Y0 to Y7 hold at each byte position.
#define SWAP(a, b, n) \
	VPSRLQ $n, a, Y9; VPXOR b, Y9, Y9; VPAND Y8, Y9, Y9; \
	VPXOR  Y9, b, b; VPSLLQ $n, Y9, Y9; VPXOR Y9, a, a
#define BITS \
	VPBROADCASTD bitMasks<>+0(SB), Y8; SWAP(Y0, Y1, 1); SWAP(Y2, Y3, 1); SWAP(Y4, Y5, 1); SWAP(Y6, Y7, 1); \
	VPBROADCASTD bitMasks<>+4(SB), Y8; SWAP(Y0, Y2, 2); SWAP(Y1, Y3, 2); SWAP(Y4, Y6, 2); SWAP(Y5, Y7, 2); \
	VPBROADCASTD bitMasks<>+8(SB), Y8; SWAP(Y0, Y4, 4); SWAP(Y1, Y5, 4); SWAP(Y2, Y6, 4); SWAP(Y3, Y7, 4)

DATA bitMasks<>+0(SB)/4, $0x55555555
DATA bitMasks<>+4(SB)/4, $0x33333333
DATA bitMasks<>+8(SB)/4, $0x0f0f0f0f
GLOBL bitMasks<>(SB), RODATA|NOPTR, $12

// PLANES puts the offsets of planes 2 to 7 in R8 to R13, none above the one in
// R13. That of plane 1 is the stride, in DX.
#define NEXT(from, to) LEAQ (from)(DX*1), to; CMPQ to, R13; CMOVQGT R13, to
#define PLANES NEXT(DX, R8); NEXT(R8, R9); NEXT(R9, R10); NEXT(R10, R11); NEXT(R11, R12)

#define LOAD_PLANES \
	VMOVDQU (SI), Y0; VMOVDQU (SI)(DX*1), Y1; VMOVDQU (SI)(R8*1), Y2; VMOVDQU (SI)(R9*1), Y3; \
	VMOVDQU (SI)(R10*1), Y4; VMOVDQU (SI)(R11*1), Y5; VMOVDQU (SI)(R12*1), Y6; VMOVDQU (SI)(R13*1), Y7

// Last plane first, so that a repeated plane ends with its own bytes.
#define STORE_PLANES \
	VMOVDQU Y7, (DI)(R13*1); VMOVDQU Y6, (DI)(R12*1); VMOVDQU Y5, (DI)(R11*1); VMOVDQU Y4, (DI)(R10*1); \
	VMOVDQU Y3, (DI)(R9*1); VMOVDQU Y2, (DI)(R8*1); VMOVDQU Y1, (DI)(DX*1); VMOVDQU Y0, (DI)

// Eight bytes of each of two cells, which are BX bytes long.
#define LOAD_PAIR(x)     VMOVQ (SI), x; VMOVHPS (SI)(BX*1), x, x; LEAQ (SI)(BX*2), SI
#define LOAD_HIGH(y)     LOAD_PAIR(X8); VINSERTI128 $1, X8, y, y
#define STORE_PAIR(x)    VMOVQ x, (DI); VMOVHPS x, (DI)(BX*1); LEAQ (DI)(BX*2), DI
#define STORE_HIGH(y)    VEXTRACTI128 $1, y, X0; STORE_PAIR(X0)

#define REPEAT(read, written) ADDQ $read, SI; ADDQ $written, DI; SUBQ $32, CX; JG loop; VZEROUPPER; RET

// func shuffle2(dst, src *byte, stride, cells int)
TEXT ·shuffle2(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ stride+16(FP), DX
	MOVQ cells+24(FP), CX

loop:
	LOAD(0, 32, X0, Y0); LOAD(16, 32, X1, Y1)
	ZIP(Y0, Y1, Y2, Y3); ZIP(Y2, Y3, Y0, Y1); ZIP(Y0, Y1, Y2, Y3); ZIP(Y2, Y3, Y0, Y1)
	VMOVDQU Y0, (DI)
	VMOVDQU Y1, (DI)(DX*1)
	REPEAT(64, 32)

// func unshuffle2(dst, src *byte, stride, cells int)
TEXT ·unshuffle2(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ stride+16(FP), DX
	MOVQ cells+24(FP), CX

loop:
	VMOVDQU (SI), Y0
	VMOVDQU (SI)(DX*1), Y1
	ZIP(Y0, Y1, Y2, Y3)
	STORE(Y2, Y3, 0, 32)
	REPEAT(32, 64)

// func shuffle4(dst, src *byte, stride, cells int)
TEXT ·shuffle4(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ stride+16(FP), DX
	MOVQ cells+24(FP), CX
	LEAQ (DX)(DX*2), R9

loop:
	LOAD(0, 64, X0, Y0); LOAD(16, 64, X1, Y1); LOAD(32, 64, X2, Y2); LOAD(48, 64, X3, Y3)
	ZIP4_UP; ZIP4_DOWN; ZIP4_UP; ZIP4_DOWN
	VMOVDQU Y0, (DI)
	VMOVDQU Y1, (DI)(DX*1)
	VMOVDQU Y2, (DI)(DX*2)
	VMOVDQU Y3, (DI)(R9*1)
	REPEAT(128, 32)

// func unshuffle4(dst, src *byte, stride, cells int)
TEXT ·unshuffle4(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ stride+16(FP), DX
	MOVQ cells+24(FP), CX
	LEAQ (DX)(DX*2), R9

loop:
	VMOVDQU (SI), Y0
	VMOVDQU (SI)(DX*1), Y1
	VMOVDQU (SI)(DX*2), Y2
	VMOVDQU (SI)(R9*1), Y3
	ZIP4_UP; ZIP4_DOWN
	STORE(Y0, Y1, 0, 64); STORE(Y2, Y3, 32, 64)
	REPEAT(32, 128)

// func shuffle8(dst, src *byte, stride, cells int, bits bool)
TEXT ·shuffle8(SB), NOSPLIT, $0-33
	MOVQ   dst+0(FP), DI
	MOVQ   src+8(FP), SI
	MOVQ   stride+16(FP), DX
	MOVQ   cells+24(FP), CX
	MOVB   bits+32(FP), AX
	IMUL3Q $7, DX, R13
	PLANES

loop:
	LOAD(0, 128, X0, Y0); LOAD(16, 128, X1, Y1); LOAD(32, 128, X2, Y2); LOAD(48, 128, X3, Y3)
	LOAD(64, 128, X4, Y4); LOAD(80, 128, X5, Y5); LOAD(96, 128, X6, Y6); LOAD(112, 128, X7, Y7)
	ZIP8_UP; ZIP8_DOWN; ZIP8_UP; ZIP8_DOWN
	TESTB AX, AX
	JZ    store
	BITS

store:
	STORE_PLANES
	REPEAT(256, 32)

// func unshuffle8(dst, src *byte, stride, cells int, bits bool)
TEXT ·unshuffle8(SB), NOSPLIT, $0-33
	MOVQ   dst+0(FP), DI
	MOVQ   src+8(FP), SI
	MOVQ   stride+16(FP), DX
	MOVQ   cells+24(FP), CX
	MOVB   bits+32(FP), AX
	IMUL3Q $7, DX, R13
	PLANES

loop:
	LOAD_PLANES
	TESTB AX, AX
	JZ    zip
	BITS

zip:
	ZIP8_UP; ZIP8_DOWN; ZIP8_UP
	STORE(Y8, Y9, 0, 128); STORE(Y10, Y11, 32, 128); STORE(Y12, Y13, 64, 128); STORE(Y14, Y15, 96, 128)
	REPEAT(32, 256)

// func shuffleOctets(dst, src *byte, stride, cells, size, last int)
TEXT ·shuffleOctets(SB), NOSPLIT, $0-48
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ stride+16(FP), DX
	MOVQ cells+24(FP), CX
	MOVQ size+32(FP), BX
	MOVQ last+40(FP), R13
	PLANES

loop:
	LOAD_PAIR(X0); LOAD_PAIR(X1); LOAD_PAIR(X2); LOAD_PAIR(X3)
	LOAD_PAIR(X4); LOAD_PAIR(X5); LOAD_PAIR(X6); LOAD_PAIR(X7)
	LOAD_HIGH(Y0); LOAD_HIGH(Y1); LOAD_HIGH(Y2); LOAD_HIGH(Y3)
	LOAD_HIGH(Y4); LOAD_HIGH(Y5); LOAD_HIGH(Y6); LOAD_HIGH(Y7)
	ZIP8_UP; ZIP8_DOWN; ZIP8_UP; ZIP8_DOWN
	STORE_PLANES
	REPEAT(0, 32)

// func unshuffleOctets(dst, src *byte, stride, cells, size, last int)
TEXT ·unshuffleOctets(SB), NOSPLIT, $0-48
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ stride+16(FP), DX
	MOVQ cells+24(FP), CX
	MOVQ size+32(FP), BX
	MOVQ last+40(FP), R13
	PLANES

loop:
	LOAD_PLANES
	ZIP8_UP; ZIP8_DOWN; ZIP8_UP
	STORE_PAIR(X8); STORE_PAIR(X9); STORE_PAIR(X10); STORE_PAIR(X11)
	STORE_PAIR(X12); STORE_PAIR(X13); STORE_PAIR(X14); STORE_PAIR(X15)
	STORE_HIGH(Y8); STORE_HIGH(Y9); STORE_HIGH(Y10); STORE_HIGH(Y11)
	STORE_HIGH(Y12); STORE_HIGH(Y13); STORE_HIGH(Y14); STORE_HIGH(Y15)
	REPEAT(32, 0)
