//go:build !purego

#include "textflag.h"
#include "go_asm.h"

// This gives what codePortable does, for eight sequences at a time.

#define CODER    R8
#define SEQUENCE SI
#define CODED    DI
#define EXTRAS   BX
#define HOLDERS  R9

// The recent offsets before a group, each in the last lane.
#define RECENT0 Y13
#define RECENT1 Y14
#define RECENT2 Y15
#define ZERO    Y12
#define LARGEST Y11 // of the small values, which is also a float's bias
#define THREE   Y10

// The constants that have no register.
#define LITERALS_ORDER 0(SP)
#define LENGTH_ORDER   32(SP)
#define DISTANCE_ORDER 64(SP)
#define ROTATION       96(SP)
#define THIRTY_TWO     128(SP)
#define FROM_32        160(SP) // the bits of such numbers
#define LITERALS       192 // each table is three of them
#define MATCHES        288

#define ORDER(bytes, to) MOVQ bytes, AX; VMOVQ AX, X0; VPMOVZXBD X0, Y0; VMOVDQU Y0, to
#define SPREAD(n, to)    MOVL n, AX; VMOVD AX, X0; VPBROADCASTD X0, to

#define TABLE(from, to) \
	MOVQ           from, AX; \
	VBROADCASTI128 symbolTable_extra(AX), Y0; VMOVDQU Y0, (to)(SP); \
	VBROADCASTI128 symbolTable_base(AX), Y0; VMOVDQU Y0, (to+32)(SP); \
	VPBROADCASTD   symbolTable_offset(AX), Y0; VMOVDQU Y0, (to+64)(SP)

// FIELD takes every third number of three registers, the first of them from a.
#define FIELD(a, b, c, order, to) VPBLENDD $0x92, b, a, to; VPBLENDD $0x24, c, to, to; VMOVDQU order, Y6; VPERMD to, Y6, to

// BEFORE gives what a recent offset is before each sequence, which either keeps it or replaces it.
#define BEFORE(recent, keeps, replacement, to) \
	VMOVMSKPS keeps, AX; ANDL $127, AX; VPMOVZXBD (HOLDERS)(AX*8), Y6; \
	VPBLENDD  $0x80, recent, replacement, to; VPERMD to, Y6, to; \
	VBLENDVPS keeps, to, replacement, recent

#define LOG(v, to) VCVTDQ2PS v, to; VPSRLD $23, to, to; VPSUBD LARGEST, to, to

// KEEP_LOW leaves only the low n bits of v.
#define KEEP_LOW(n, v) VPSRLVD n, v, Y6; VPSLLVD n, Y6, Y6; VPXOR Y6, v, v

// SPLIT is symbolTable.split, and leaves the extra bits in v.
#define SPLIT(table, v, symbol, n) \
	VPMINUD   LARGEST, v, Y7; VPSRLD $3, Y7, Y7; \
	VMOVDQU   (table)(SP), n; VPSHUFB Y7, n, n; \
	VMOVDQU   (table+32)(SP), symbol; VPSHUFB Y7, symbol, symbol; \
	VPSRLVD   n, v, Y7; VPADDD Y7, symbol, symbol; \
	VPCMPGTD  LARGEST, v, Y6; LOG(v, Y7); VBLENDVPS Y6, Y7, n, n; \
	VPADDD    (table+64)(SP), Y7, Y7; VBLENDVPS Y6, Y7, symbol, symbol; \
	KEEP_LOW(n, v)

#define COUNT_FIELD(i, field) \
	MOVBLZX (4*i+field)(CODED), AX; INCL (sequenceCoder_counts+768*(i%2)+256*field)(CODER)(AX*4)

#define COUNT(i) COUNT_FIELD(i, 0); COUNT_FIELD(i, 1); COUNT_FIELD(i, 2)

#define SAVE(recent, i) VEXTRACTI128 $1, recent, X0; VPEXTRD $3, X0, AX; MOVQ AX, (sequenceCoder_recent+8*i)(CODER)

// func codeVector(c *sequenceCoder, sequences []lz.Sequence, literals, matches *symbolTable, holders *[8]uint8)
TEXT ·codeVector(SB), NOSPLIT, $384-56
	MOVQ         c+0(FP), CODER
	MOVQ         sequences_base+8(FP), SEQUENCE
	MOVQ         sequences_len+16(FP), CX
	MOVQ         holders+48(FP), HOLDERS
	MOVQ         sequenceCoder_coded(CODER), CODED
	MOVQ         sequenceCoder_extras(CODER), EXTRAS
	TABLE(literals+32(FP), LITERALS)
	TABLE(matches+40(FP), MATCHES)
	ORDER($0x0502070401060300, LITERALS_ORDER)
	ORDER($0x0603000502070401, LENGTH_ORDER)
	ORDER($0x0704010603000502, DISTANCE_ORDER)
	ORDER($0x0605040302010007, ROTATION)
	ORDER($0x2020202020202020, THIRTY_TWO)
	SPREAD($(const_smallValues-1), LARGEST)
	SPREAD($3, THREE)
	SPREAD($-32, Y0)
	VMOVDQU      Y0, FROM_32
	VPXOR        ZERO, ZERO, ZERO
	VPBROADCASTD sequenceCoder_recent(CODER), RECENT0
	VPBROADCASTD (sequenceCoder_recent+8)(CODER), RECENT1
	VPBROADCASTD (sequenceCoder_recent+16)(CODER), RECENT2
	PCALIGN      $32

loop:
	VMOVDQU (SEQUENCE), Y3
	VMOVDQU 32(SEQUENCE), Y4
	VMOVDQU 64(SEQUENCE), Y5
	FIELD(Y3, Y4, Y5, LITERALS_ORDER, Y0)
	FIELD(Y5, Y3, Y4, LENGTH_ORDER, Y1)
	FIELD(Y4, Y5, Y3, DISTANCE_ORDER, Y2)

	// Y3, Y4 and Y5 are the recent offsets, and Y7 is set where there are no literals.
	VPBLENDD $0x80, RECENT0, Y2, Y3
	VMOVDQU  ROTATION, Y6
	VPERMD   Y3, Y6, Y3
	VMOVDQA  Y2, RECENT0
	VPCMPEQD ZERO, Y0, Y7
	VPCMPEQD Y2, Y3, Y8
	VPANDN   Y8, Y7, Y8
	BEFORE(RECENT1, Y8, Y3, Y4)
	VPCMPEQD Y2, Y4, Y9
	VPOR     Y8, Y9, Y9
	BEFORE(RECENT2, Y9, Y4, Y5)

	// The choices count down from 3, since a lane that is set is -1.
	VPCMPEQD  Y2, Y5, Y5
	VPOR      Y9, Y5, Y5
	VPADDD    THREE, Y7, Y7
	VPADDD    Y9, Y7, Y7
	VPADDD    Y8, Y7, Y7
	VPADDD    THREE, Y2, Y2
	VBLENDVPS Y5, Y7, Y2, Y2

	// Y3 gathers the symbols, and Y4 counts the extra bits, which Y0 and Y2 hold.
	VPSUBD THREE, Y1, Y1
	LOG(Y2, Y5)
	KEEP_LOW(Y5, Y2)
	VPADDD Y0, Y0, Y3
	VPOR   Y1, Y3, Y3
	VPTEST FROM_32, Y3
	JNZ    split

	// Under 16 literals, and lengths under 35, are their own symbols.
	VPSLLD  $(8*const_matchField), Y1, Y3
	VPOR    Y0, Y3, Y3
	VMOVDQA Y5, Y4
	VMOVDQA Y2, Y0
	VPXOR   Y2, Y2, Y2

store:
	VPSLLD  $(8*const_offsetField), Y5, Y5
	VPSLLD  $(8*codedSequence_extraBits), Y4, Y4
	VPOR    Y5, Y3, Y3
	VPOR    Y4, Y3, Y3
	VMOVDQU Y3, (CODED)

	VPUNPCKLDQ   Y2, Y0, Y4
	VPUNPCKHDQ   Y2, Y0, Y5
	VMOVDQU      X4, (EXTRAS)
	VMOVDQU      X5, 16(EXTRAS)
	VEXTRACTI128 $1, Y4, 32(EXTRAS)
	VEXTRACTI128 $1, Y5, 48(EXTRAS)

	ADDQ $(12*const_lanes), SEQUENCE
	ADDQ $(4*const_lanes), CODED
	ADDQ $(8*const_lanes), EXTRAS
	SUBQ $const_lanes, CX
	JNZ  loop

	// Counting is a loop of its own, in which nothing waits for the vectors.
	MOVQ sequenceCoder_coded(CODER), CODED
	MOVQ sequences_len+16(FP), CX

count:
	COUNT(0); COUNT(1); COUNT(2); COUNT(3)
	ADDQ $(4*codedSequence__size), CODED
	SUBQ $4, CX
	JNZ  count

	SAVE(RECENT0, 0); SAVE(RECENT1, 1); SAVE(RECENT2, 2)
	VZEROUPPER
	RET

split:
	SPLIT(LITERALS, Y0, Y3, Y4)
	SPLIT(MATCHES, Y1, Y8, Y9)
	VPSLLD  $(8*const_matchField), Y8, Y8
	VPOR    Y8, Y3, Y3
	VPSLLVD Y4, Y1, Y1
	VPOR    Y1, Y0, Y0
	VPADDD  Y9, Y4, Y4
	VPSLLVD Y4, Y2, Y1
	VPOR    Y1, Y0, Y0
	VMOVDQU THIRTY_TWO, Y1
	VPSUBD  Y4, Y1, Y1
	VPSRLVD Y1, Y2, Y2
	VPADDD  Y5, Y4, Y4
	JMP     store
