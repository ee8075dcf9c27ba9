//go:build !purego

#include "textflag.h"
#include "go_asm.h"

#define CELLS  R0
#define PLANES R1 // the place reached in the first
#define STRIDE R2
#define LEFT   R3
#define PLANE  R4
#define BITS   R5

#define PUT(v) VST1.P [v.B16], (PLANE)(STRIDE)
#define GET(v) VLD1.P (PLANE)(STRIDE), [v.B16]

#define NEXT ADD $const_lanes, PLANES; SUBS $const_lanes, LEFT; BNE loop

// A cell of 8 bytes is loaded as two of 4, which these tell apart, and join.
#define SPLIT(a, b, even, odd) VUZP1 b.B16, a.B16, even.B16; VUZP2 b.B16, a.B16, odd.B16
#define JOIN(a, b, even, odd)  VZIP1 odd.B16, even.B16, a.B16; VZIP2 odd.B16, even.B16, b.B16

#define MASKS VMOVI $0x55, V24.B16; VMOVI $0x33, V25.B16; VMOVI $0x0f, V26.B16

// SWAP exchanges the masked bits of b with those of a that are n higher.
#define SWAP(a, b, n, mask) \
	VUSHR $n, a.B16, V27.B16; VEOR b.B16, V27.B16, V27.B16; VAND mask.B16, V27.B16, V27.B16; \
	VEOR  V27.B16, b.B16, b.B16; VSHL $n, V27.B16, V27.B16; VEOR V27.B16, a.B16, a.B16

// TRANSPOSE is transposeBits, for a matrix in each lane of the eight planes.
#define TRANSPOSE \
	SWAP(V16, V17, 1, V24); SWAP(V18, V19, 1, V24); SWAP(V20, V21, 1, V24); SWAP(V22, V23, 1, V24); \
	SWAP(V16, V18, 2, V25); SWAP(V17, V19, 2, V25); SWAP(V20, V22, 2, V25); SWAP(V21, V23, 2, V25); \
	SWAP(V16, V20, 4, V26); SWAP(V17, V21, 4, V26); SWAP(V18, V22, 4, V26); SWAP(V19, V23, 4, V26)

// func shuffle2(dst, src *byte, stride, cells int)
TEXT ·shuffle2(SB), NOSPLIT, $0-32
	MOVD dst+0(FP), PLANES
	MOVD src+8(FP), CELLS
	MOVD stride+16(FP), STRIDE
	MOVD cells+24(FP), LEFT

loop:
	MOVD PLANES, PLANE
	VLD2.P 32(CELLS), [V0.B16, V1.B16]
	PUT(V0); PUT(V1)
	NEXT
	RET

// func unshuffle2(dst, src *byte, stride, cells int)
TEXT ·unshuffle2(SB), NOSPLIT, $0-32
	MOVD dst+0(FP), CELLS
	MOVD src+8(FP), PLANES
	MOVD stride+16(FP), STRIDE
	MOVD cells+24(FP), LEFT

loop:
	MOVD PLANES, PLANE
	GET(V0); GET(V1)
	VST2.P [V0.B16, V1.B16], 32(CELLS)
	NEXT
	RET

// func shuffle4(dst, src *byte, stride, cells int)
TEXT ·shuffle4(SB), NOSPLIT, $0-32
	MOVD dst+0(FP), PLANES
	MOVD src+8(FP), CELLS
	MOVD stride+16(FP), STRIDE
	MOVD cells+24(FP), LEFT

loop:
	MOVD PLANES, PLANE
	VLD4.P 64(CELLS), [V0.B16, V1.B16, V2.B16, V3.B16]
	PUT(V0); PUT(V1); PUT(V2); PUT(V3)
	NEXT
	RET

// func unshuffle4(dst, src *byte, stride, cells int)
TEXT ·unshuffle4(SB), NOSPLIT, $0-32
	MOVD dst+0(FP), CELLS
	MOVD src+8(FP), PLANES
	MOVD stride+16(FP), STRIDE
	MOVD cells+24(FP), LEFT

loop:
	MOVD PLANES, PLANE
	GET(V0); GET(V1); GET(V2); GET(V3)
	VST4.P [V0.B16, V1.B16, V2.B16, V3.B16], 64(CELLS)
	NEXT
	RET

// func shuffle8(dst, src *byte, stride, cells int, bits bool)
TEXT ·shuffle8(SB), NOSPLIT, $0-33
	MOVD dst+0(FP), PLANES
	MOVD src+8(FP), CELLS
	MOVD stride+16(FP), STRIDE
	MOVD cells+24(FP), LEFT
	MOVBU bits+32(FP), BITS
	MASKS

loop:
	MOVD PLANES, PLANE
	VLD4.P 64(CELLS), [V0.B16, V1.B16, V2.B16, V3.B16]
	VLD4.P 64(CELLS), [V4.B16, V5.B16, V6.B16, V7.B16]
	SPLIT(V0, V4, V16, V20); SPLIT(V1, V5, V17, V21); SPLIT(V2, V6, V18, V22); SPLIT(V3, V7, V19, V23)
	CBZ BITS, store
	TRANSPOSE

store:
	PUT(V16); PUT(V17); PUT(V18); PUT(V19); PUT(V20); PUT(V21); PUT(V22); PUT(V23)
	NEXT
	RET

// func unshuffle8(dst, src *byte, stride, cells int, bits bool)
TEXT ·unshuffle8(SB), NOSPLIT, $0-33
	MOVD dst+0(FP), CELLS
	MOVD src+8(FP), PLANES
	MOVD stride+16(FP), STRIDE
	MOVD cells+24(FP), LEFT
	MOVBU bits+32(FP), BITS
	MASKS

loop:
	MOVD PLANES, PLANE
	GET(V16); GET(V17); GET(V18); GET(V19); GET(V20); GET(V21); GET(V22); GET(V23)
	CBZ BITS, store
	TRANSPOSE

store:
	JOIN(V0, V4, V16, V20); JOIN(V1, V5, V17, V21); JOIN(V2, V6, V18, V22); JOIN(V3, V7, V19, V23)
	VST4.P [V0.B16, V1.B16, V2.B16, V3.B16], 64(CELLS)
	VST4.P [V4.B16, V5.B16, V6.B16, V7.B16], 64(CELLS)
	NEXT
	RET
