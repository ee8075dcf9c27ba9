//go:build !purego

#include "textflag.h"
#include "go_asm.h"

#define OUT     DI
#define LITERAL SI
#define CODES   R8
#define GROUPS  R9

// Z16 to Z27 hold the three tables.
#define ORDER     Z28
#define ZERO      Z29
#define ONES      Z30
#define SEVENS    Z31
#define LOW_WORDS Z15
#define LOW_PAIRS Z14
#define WORD_ONES Z13
#define AT        Z12 // in every lane, the bits so far, of which only those beyond a byte matter
#define OWN_REST  Z11 // in the last lane, what the last four codes left of their own bits
#define REST      Z10 // and what they left in all

#define TABLE(field, a, b, c, d) \
	VMOVDQU64 (field+0)(CODES), a; VMOVDQU64 (field+64)(CODES), b; VMOVDQU64 (field+128)(CODES), c; VMOVDQU64 (field+192)(CODES), d

// LOOK_UP translates the literals in Z0, whose top bits are in K1.
#define LOOK_UP(a, b, c, d, to) \
	VMOVDQA64 Z0, to; VPERMI2B b, a, to; VMOVDQA64 Z0, Z4; VPERMI2B d, c, Z4; VMOVDQU8 Z4, K1, to

// JOIN makes of each four codes, a word each, one string of bits in Z4, with its size in Z5.
#define JOIN(UNPACK) \
	UNPACK   Z2, Z1, Z4; UNPACK ZERO, Z3, Z5; \
	VPSRLD   $16, Z4, Z6; VPANDD LOW_WORDS, Z5, Z7; VPSLLVD Z7, Z6, Z6; VPTERNLOGD $0xea, Z6, LOW_WORDS, Z4; \
	VPMADDWD WORD_ONES, Z5, Z7; VPANDQ LOW_PAIRS, Z7, Z7; \
	VPSRLQ   $32, Z4, Z6; VPSLLVQ Z7, Z6, Z6; VPTERNLOGQ $0xea, Z6, LOW_PAIRS, Z4; \
	VPSADBW  ZERO, Z5, Z5

#define ADD_EARLIER(from, n) VALIGNQ $(8-n), ZERO, from, Z7; VPADDQ Z7, from, Z6

// ALIGN shifts each string to where it starts in its first byte, and puts in Z5 the bits of the bytes that it completes.
#define ALIGN \
	ADD_EARLIER(Z5, 1); ADD_EARLIER(Z6, 2); ADD_EARLIER(Z6, 4); \
	VPSUBQ  Z5, Z6, Z7; VPADDQ AT, Z7, Z7; VPANDQ SEVENS, Z7, Z7; \
	VPERMQ  Z6, SEVENS, Z6; VPADDQ Z6, AT, AT; \
	VPSLLVQ Z7, Z4, Z4; VPADDQ Z7, Z5, Z5; VPANDNQ Z5, SEVENS, Z5

// PASS_ON gives each string what the one before leaves over. A string has at least four bits, so of two
// in a row one completes a byte, and two turns take every bit to its place.
#define PASS_ON(from, rest) VPSRLVQ Z5, from, Z7; VALIGNQ $7, rest, Z7, Z6; VMOVDQA64 Z7, rest; VPORQ Z4, Z6, Z6

#define STORE \
	VPSLLVQ     Z5, ONES, Z5; VPTESTNMB Z5, Z5, K2; \
	VPCOMPRESSB Z6, K2, Z6; KMOVQ K2, AX; POPCNTQ AX, AX; \
	BZHIQ       AX, BX, DX; KMOVQ DX, K2; VMOVDQU8 Z6, K2, (OUT); ADDQ AX, OUT

#define HALF(UNPACK) JOIN(UNPACK); ALIGN; PASS_ON(Z4, OWN_REST); PASS_ON(Z6, REST); STORE

// func writeWide(c *LiteralCodes, w *BitWriter, dst, literals *byte, groups, step int, order *[wideGroup]byte)
TEXT ·writeWide(SB), NOSPLIT, $0-56
	MOVQ         c+0(FP), CODES
	MOVQ         w+8(FP), R10
	MOVQ         dst+16(FP), OUT
	MOVQ         literals+24(FP), LITERAL
	MOVQ         groups+32(FP), GROUPS
	MOVQ         order+48(FP), AX
	VMOVDQU64    (AX), ORDER
	ADDQ         BitWriter_At(R10), OUT
	VPBROADCASTQ BitWriter_count(R10), AT
	VPBROADCASTQ BitWriter_bits(R10), REST
	VMOVDQA64    REST, OWN_REST
	TABLE(LiteralCodes_low, Z16, Z17, Z18, Z19)
	TABLE(LiteralCodes_high, Z20, Z21, Z22, Z23)
	TABLE(LiteralCodes_sizes, Z24, Z25, Z26, Z27)
	MOVQ         $-1, BX
	VPBROADCASTQ BX, ONES
	VPXORQ       ZERO, ZERO, ZERO
	VPSRLQ       $61, ONES, SEVENS
	VPSRLD       $16, ONES, LOW_WORDS
	VPSRLQ       $32, ONES, LOW_PAIRS
	VPSRLW       $15, ONES, WORD_ONES
	PCALIGN      $32

loop:
	VPERMB   (LITERAL), ORDER, Z0
	VPMOVB2M Z0, K1
	LOOK_UP(Z16, Z17, Z18, Z19, Z1)
	LOOK_UP(Z20, Z21, Z22, Z23, Z2)
	LOOK_UP(Z24, Z25, Z26, Z27, Z3)
	HALF(VPUNPCKLBW)
	HALF(VPUNPCKHBW)
	ADDQ     step+40(FP), LITERAL
	DECQ     GROUPS
	JNZ      loop

	SUBQ   dst+16(FP), OUT
	MOVQ   OUT, BitWriter_At(R10)
	VPANDQ SEVENS, AT, Z0
	VMOVQ  X0, BitWriter_count(R10)
	VPERMQ REST, SEVENS, Z0
	VMOVQ  X0, BitWriter_bits(R10)
	VZEROUPPER
	RET
