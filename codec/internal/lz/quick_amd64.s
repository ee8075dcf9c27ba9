//go:build !purego

#include "textflag.h"
#include "go_asm.h"

// This follows quickPortable step by step, but holds a candidate as its position.

#define SRC    R8
#define AT     SI
#define DONE   R9
#define LONG   R10
#define SHORT  R11
#define SHIFT  R12
#define LAST   R13
#define REPEAT R14 // the candidate at the last distance
#define FOUND  R15

// HASH puts the index for the word in AX into DX, and the tagged position into entry.
#define HASH(prime, position, entry) \
	MOVQ AX, entry; IMULQ prime, entry; SHRXQ SHIFT, entry, DX; SHRQ $const_tagShift, entry; ADDL position, entry

// EXCHANGE enters a position, and gives the bytes between it and the one that it replaces.
#define EXCHANGE(prime, table, position, between) \
	HASH(prime, position, BP); MOVL (table)(DX*4), between; MOVL BP, (table)(DX*4); NOTL between; ADDL BP, between

// WITHIN turns that into a candidate for AT, given the reach in DI.
#define WITHIN(c, fallback) LEAQ -1(AT), DX; SUBQ c, DX; CMPQ c, DI; CMOVQCC fallback, DX; MOVQ DX, c

// ENTER uses AX, DX, DI and REPEAT.
#define ENTER(prime, table, position) \
	LEAQ position, REPEAT; MOVQ (SRC)(REPEAT*1), AX; HASH(prime, REPEAT, DI); MOVL DI, (table)(DX*4)

// REACH gives where in the span in Y0 a candidate stops matching, its first byte aside.
#define REACH(c, to) VPCMPEQB (SRC)(c*1), Y0, Y1; VPMOVMSKB Y1, to; ORL $1, to; INCL to; TZCNTL to, to

#define LEAST(a, to) CMPQ a, to; CMOVQCS a, to

// func searchVector(m *matcher, s *search)
TEXT ·searchVector(SB), NOSPLIT, $72-16
	MOVQ    m+0(FP), AX
	MOVQ    $0, zero-64(SP)
	MOVQ    $const_hashPrime, DX
	MOVQ    DX, longPrime-8(SP)
	MOVQ    matcher_prime(AX), DX
	MOVQ    DX, shortPrime-16(SP)
	MOVQ    (matcher_Options+Options_Window)(AX), DX
	MOVQ    DX, window-24(SP)
	MOVQ    matcher_dear(AX), DX
	MOVQ    DX, dear-32(SP)
	MOVQ    matcher_hurry(AX), DX
	MOVQ    DX, hurry-56(SP)
	MOVQ    matcher_long(AX), LONG
	MOVQ    matcher_short(AX), SHORT
	MOVQ    matcher_shift(AX), SHIFT
	MOVQ    matcher_last(AX), LAST
	MOVQ    matcher_prior(AX), DX
	MOVQ    DX, prior-72(SP)
	MOVQ    s+8(FP), AX
	MOVQ    search_data(AX), SRC
	MOVQ    search_data+8(AX), DX
	MOVQ    DX, end-40(SP)
	SUBQ    $const_span, DX
	MOVQ    DX, lastSpan-48(SP)
	MOVQ    search_at(AX), AT
	MOVQ    search_done(AX), DONE
	IMUL3Q  $Sequence__size, search_found+8(AX), FOUND
	ADDQ    search_found(AX), FOUND
	PCALIGN $32

loop:
	CMPQ  AT, lastSpan-48(SP)
	JG    stop
	MOVQ  (SRC)(AT*1), AX
	MOVQ  AT, REPEAT
	SUBQ  LAST, REPEAT
	MOVL  1(SRC)(AT*1), DI
	XORL  1(SRC)(REPEAT*1), DI
	EXCHANGE(longPrime-8(SP), LONG, AT, BX)
	EXCHANGE(shortPrime-16(SP), SHORT, AT, CX)
	MOVL  LAST, DX
	ANDL  dear-32(SP), DX
	ORL   DX, DI
	JZ    repeat

	// One branch for all, since none can be predicted.
	MOVL  BX, DX
	LEAST(CX, DX)
	CMPL  AX, (SRC)(REPEAT*1)
	CMOVQEQ zero-64(SP), DX
	CMPQ  DX, window-24(SP)
	JB    confirm

miss:
	MOVQ  AT, DX
	SUBQ  DONE, DX
	MOVQ  hurry-56(SP), AX
	SHRXQ AX, DX, DX
	MOVL  $(const_maxStep-1), AX
	LEAST(AX, DX)
	LEAQ  1(AT)(DX*1), AT
	JMP   loop

	// From here on, BX is the candidate, DI where it stops, and BP where it was found.
repeat:
	MOVQ    REPEAT, BX
	VMOVDQU (SRC)(AT*1), Y0
	REACH(BX, DX)
	JMP     chosen

confirm:
	MOVQ    window-24(SP), DI
	LEAST(AT, DI)
	WITHIN(CX, REPEAT); WITHIN(BX, CX)
	CMPL    AX, (SRC)(BX*1)
	JNE     miss
	LEAQ    1(AT), REPEAT
	MOVQ    (SRC)(REPEAT*1), AX
	EXCHANGE(longPrime-8(SP), LONG, REPEAT, CX)
	WITHIN(CX, BX)
	VMOVDQU (SRC)(AT*1), Y0
	REACH(BX, DX); REACH(CX, AX)
	LEAL    const_laterGain(DX), DI
	CMPL    DX, $8
	CMOVLCC AX, DI
	CMPL    AX, DI
	CMOVLHI AX, DX
	CMOVQHI CX, BX
	MOVQ    LAST, prior-72(SP)
	MOVQ    AT, LAST
	SUBQ    BX, LAST

chosen:
	MOVQ AT, BP
	LEAQ (AT)(DX*1), DI
	CMPL DX, $const_span
	JE   extend

back:
	// Move the start, in CX, back by up to 8 bytes at once.
	LEAQ   1(AT), CX
	CMPQ   BX, $7
	JB     backByte
	MOVQ   -7(SRC)(AT*1), DX
	XORQ   -7(SRC)(BX*1), DX
	LZCNTQ DX, DX
	SHRL   $3, DX
	MOVQ   CX, AX
	SUBQ   DONE, AX
	LEAST(AX, DX)
	SUBQ   DX, CX
	CMPL   DX, $8
	JE     backByte

record:
	MOVQ  DI, AT
	SUBQ  CX, DI
	SUBQ  DONE, CX
	MOVL  CX, Sequence_Literals(FOUND)
	MOVL  DI, Sequence_Length(FOUND)
	MOVL  LAST, Sequence_Distance(FOUND)
	ADDQ  $Sequence__size, FOUND
	MOVQ  AT, DONE
	LEAQ  8(AT), DX
	CMPQ  DX, end-40(SP)
	JG    stop
	ENTER(longPrime-8(SP), LONG, 2(BP)); ENTER(shortPrime-16(SP), SHORT, 2(BP))
	ENTER(longPrime-8(SP), LONG, -4(AT)); ENTER(longPrime-8(SP), LONG, -2(AT)); ENTER(shortPrime-16(SP), SHORT, -1(AT))

	MOVQ prior-72(SP), BX
	LEAQ (SRC)(AT*1), DX
	MOVQ (DX), DI
	SUBQ BX, DX
	XORQ (DX), DI
	SHLQ $const_resumeShift, DI
	MOVQ BX, DX
	ANDQ dear-32(SP), DX
	ORQ  DX, DI
	JNZ  loop
	MOVQ LAST, prior-72(SP)
	MOVQ BX, LAST
	JMP  loop

backByte:
	CMPQ CX, DONE
	JLE  record
	MOVQ CX, DX
	SUBQ LAST, DX
	JZ   record
	MOVB -1(SRC)(DX*1), DX
	CMPB DX, -1(SRC)(CX*1)
	JNE  record
	DECQ CX
	JMP  backByte

extend:
	MOVQ SRC, AX
	SUBQ LAST, AX

extendSpan:
	CMPQ      DI, lastSpan-48(SP)
	JG        extendByte
	VMOVDQU   (SRC)(DI*1), Y0
	VPCMPEQB  (AX)(DI*1), Y0, Y0
	VPMOVMSKB Y0, DX
	ADDQ      $const_span, DI
	INCL      DX
	JZ        extendSpan
	TZCNTL    DX, DX
	LEAQ      -const_span(DI)(DX*1), DI
	JMP       back

extendByte:
	CMPQ DI, end-40(SP)
	JGE  back
	MOVB (AX)(DI*1), DX
	CMPB DX, (SRC)(DI*1)
	JNE  back
	INCQ DI
	JMP  extendByte

stop:
	MOVQ m+0(FP), AX
	MOVQ LAST, matcher_last(AX)
	MOVQ prior-72(SP), DX
	MOVQ DX, matcher_prior(AX)
	MOVQ s+8(FP), BX
	MOVQ AT, search_at(BX)
	MOVQ DONE, search_done(BX)
	MOVQ FOUND, AX
	SUBQ search_found(BX), AX
	XORL DX, DX
	MOVL $Sequence__size, CX
	DIVQ CX
	MOVQ AX, search_found+8(BX)
	VZEROUPPER
	RET
