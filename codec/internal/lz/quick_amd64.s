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

// HASH puts the index for the word in AX into DX.
#define HASH(prime) MOVQ AX, DX; IMULQ prime, DX; SHRXQ SHIFT, DX, DX

// EXCHANGE enters a position, and sets the carry if the one that it replaces is within the window.
#define EXCHANGE(prime, table, at, to) \
	HASH(prime); MOVL (table)(DX*4), to; MOVL at, (table)(DX*4); \
	LEAQ -1(at), DX; SUBQ to, DX; CMPQ DX, window-24(SP)

#define ENTER(back) \
	LEAQ -back(AT), CX; MOVQ (SRC)(CX*1), AX; \
	HASH(longPrime-8(SP)); MOVL CX, (LONG)(DX*4); \
	HASH(shortPrime-16(SP)); MOVL CX, (SHORT)(DX*4)

// SCORE turns a candidate into its score against the span in Y0.
#define SCORE(c) \
	VPCMPEQB (SRC)(c*1), Y0, Y1; VPMOVMSKB Y1, DX; \
	MOVL     DX, AX; ANDL $1, AX; ORL $1, DX; INCL DX; TZCNTL DX, DX; \
	ADDL     DX, AX; SHLQ $40, AX; SHLQ $8, c; ORQ DX, c; ORQ AX, c

#define LEAST(a, to) CMPQ a, to; CMOVQCS a, to
#define MOST(a, to)  CMPQ a, to; CMOVQHI a, to

// func searchVector(m *matcher, s *search)
TEXT ·searchVector(SB), NOSPLIT, $56-16
	MOVQ    m+0(FP), AX
	MOVQ    $const_hashPrime, DX
	MOVQ    DX, longPrime-8(SP)
	MOVQ    matcher_prime(AX), DX
	MOVQ    DX, shortPrime-16(SP)
	MOVQ    (matcher_Options+Options_Window)(AX), DX
	MOVQ    DX, window-24(SP)
	MOVBLZX (matcher_Options+Options_Repeats)(AX), DX
	LEAL    -1(DX), CX
	MOVL    CX, noRepeats-32(SP)
	IMUL3Q  $const_repeatBonus, DX, DX
	SHLQ    $40, DX
	MOVQ    DX, bonus-40(SP)
	MOVQ    matcher_long(AX), LONG
	MOVQ    matcher_short(AX), SHORT
	MOVQ    matcher_shift(AX), SHIFT
	MOVQ    matcher_recent(AX), LAST
	MOVQ    s+8(FP), AX
	MOVQ    search_data(AX), SRC
	MOVQ    search_data+8(AX), DX
	MOVQ    DX, end-48(SP)
	SUBQ    $const_span, DX
	MOVQ    DX, lastSpan-56(SP)
	MOVQ    search_at(AX), AT
	MOVQ    search_done(AX), DONE
	IMUL3Q  $Sequence__size, search_found+8(AX), FOUND
	ADDQ    search_found(AX), FOUND
	PCALIGN $32

loop:
	CMPQ    AT, lastSpan-56(SP)
	JG      stop
	MOVQ    (SRC)(AT*1), AX
	MOVQ    AT, REPEAT
	SUBQ    LAST, REPEAT
	EXCHANGE(longPrime-8(SP), LONG, AT, BX)
	CMOVQCC REPEAT, BX
	EXCHANGE(shortPrime-16(SP), SHORT, AT, CX)
	CMOVQCC REPEAT, CX

	// One branch for all three, since none can be predicted.
	MOVL  1(SRC)(AT*1), DX
	XORL  1(SRC)(REPEAT*1), DX
	ORL   noRepeats-32(SP), DX
	MOVL  (SRC)(BX*1), DI
	XORL  AX, DI
	LEAST(DI, DX)
	XORL  (SRC)(CX*1), AX
	LEAST(AX, DX)
	TESTL DX, DX
	JZ    compare
	MOVQ  AT, DX
	SUBQ  DONE, DX
	SHRQ  $const_hurryLog, DX
	MOVL  $(const_maxStep-1), AX
	LEAST(AX, DX)
	LEAQ  1(AT)(DX*1), AT
	JMP   loop

compare:
	LEAQ    1(AT), BP
	MOVQ    (SRC)(BP*1), AX
	HASH(shortPrime-16(SP))
	MOVL    BP, (SHORT)(DX*4)
	EXCHANGE(longPrime-8(SP), LONG, BP, DI)
	LEAQ    1(REPEAT), DX
	CMOVQCC DX, DI
	SUBQ    $1, DI
	ADCQ    $0, DI
	VMOVDQU (SRC)(AT*1), Y0
	SCORE(REPEAT); SCORE(BX); SCORE(CX); SCORE(DI)
	ADDQ    bonus-40(SP), REPEAT
	MOST(REPEAT, BX); MOST(DI, CX); MOST(CX, BX)

	// DI: where the match stops. BX: its candidate. CX: the distance, negated.
	MOVBLZX BL, DX
	LEAQ    (AT)(DX*1), DI
	SHRQ    $8, BX
	MOVL    BX, BX
	MOVQ    BX, CX
	SUBQ    AT, CX
	CMPL    DX, $const_span
	JE      extend

back:
	// Move the start, in BP, back by up to 8 bytes at once.
	CMPQ   BX, $7
	JB     backByte
	MOVQ   -7(SRC)(AT*1), DX
	XORQ   -7(SRC)(BX*1), DX
	LZCNTQ DX, DX
	SHRL   $3, DX
	MOVQ   BP, AX
	SUBQ   DONE, AX
	LEAST(AX, DX)
	SUBQ   DX, BP
	CMPL   DX, $8
	JE     backByte

record:
	MOVQ DI, DX
	SUBQ BP, DX
	CMPQ DX, $const_shortestMatch
	JB   tooShort
	SUBQ DONE, BP
	NEGQ CX
	MOVL BP, Sequence_Literals(FOUND)
	MOVL DX, Sequence_Length(FOUND)
	MOVL CX, Sequence_Distance(FOUND)
	ADDQ $Sequence__size, FOUND
	MOVQ CX, LAST
	MOVQ DI, AT
	MOVQ DI, DONE
	ADDQ $8, DI
	CMPQ DI, end-48(SP)
	JG   stop
	ENTER(4); ENTER(3); ENTER(2); ENTER(1)
	JMP  loop

tooShort:
	INCQ AT
	JMP  loop

backByte:
	CMPQ BP, DONE
	JLE  record
	MOVQ BP, DX
	ADDQ CX, DX
	JZ   record
	MOVB -1(SRC)(DX*1), DX
	CMPB DX, -1(SRC)(BP*1)
	JNE  record
	DECQ BP
	JMP  backByte

extend:
	LEAQ (SRC)(CX*1), AX

extendSpan:
	CMPQ      DI, lastSpan-56(SP)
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
	CMPQ DI, end-48(SP)
	JGE  back
	MOVB (AX)(DI*1), DX
	CMPB DX, (SRC)(DI*1)
	JNE  back
	INCQ DI
	JMP  extendByte

stop:
	MOVQ m+0(FP), AX
	MOVQ LAST, matcher_recent(AX)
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
