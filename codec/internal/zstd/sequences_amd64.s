//go:build !purego

#include "textflag.h"
#include "go_asm.h"

#define S        R8
#define LIT      R9  // the three states, each as S plus its place in its table: a load with no index is a cycle sooner
#define OFF      R10
#define MATCH    R11
#define WORD_AT  R12 // the stream's position is BITS bits on from this address
#define BITS     BP  // 56 to 63
#define OFFSET   R13 // recent[0]
#define LITLEN   R14
#define MATCHLEN R15
#define FROM     SI  // the next literal
#define OUT      DI

#define LIT_STATE(field)   (sequences_tables+const_literalsField*(8<<const_maxTableLog)+field)(LIT)
#define OFF_STATE(field)   (sequences_tables+const_offsetField*(8<<const_maxTableLog)+field)(OFF)
#define MATCH_STATE(field) (sequences_tables+const_matchField*(8<<const_maxTableLog)+field)(MATCH)

#define QUICK(field)       (sequences_quick+field)(S)
#define LOAD(field, state) MOVQ (sequences_states+8*field)(S), state; LEAQ (S)(state*8), state
#define SAVE(field, state) SUBQ S, state; SHRQ $3, state; MOVQ state, (sequences_states+8*field)(S)

// TAKE puts a sequence's bits at the bottom of AX, or jumps if by a field of its states they are too many.
// The load is of the most that a sequence may take, so that it need not wait for the states.
#define TAKE(field, tooMany) \
	MOVL  BITS, CX; SUBB OFF_STATE(state_total), CX; SUBB MATCH_STATE(field), CX; SUBB LIT_STATE(field), CX; \
	CMPL  CX, $63; JA tooMany; \
	SHRXQ CX, (WORD_AT), AX; \
	MOVL  CX, BITS; ORL $56, BITS; SHRL $3, CX; LEAQ -7(WORD_AT)(CX*1), WORD_AT

// ADVANCE moves a state on by the low bits of AX, and drops them.
#define ADVANCE(FIELD, state) \
	MOVBLZX FIELD(state_bits), CX; MOVWLZX FIELD(state_next), state; LEAQ (S)(state*8), state; \
	BZHIL   CX, AX, DX; SHRXQ CX, AX, AX; LEAQ (state)(DX*8), state

// VALUE turns the rest of AX into an offset's value, of BX extra bits.
#define VALUE BZHIL BX, AX, AX; BTSL BX, AX

// DECODE_SHORT sets the lengths and the value, or jumps if a length is long.
#define DECODE_SHORT(long) \
	TAKE(state_gate, long); \
	MOVBLZX OFF_STATE(state_extra), BX; ADVANCE(OFF_STATE, OFF); \
	MOVWLZX MATCH_STATE(state_base), MATCHLEN; ADVANCE(MATCH_STATE, MATCH); \
	MOVWLZX LIT_STATE(state_base), LITLEN; ADVANCE(LIT_STATE, LIT); \
	VALUE

// LENGTH turns a state's extra bits and base into that base plus the low bits of AX, and drops them.
#define LENGTH(value) BZHIL value, AX, DX; SHRXQ value, AX, AX; SHRL $16, value; ADDL DX, value

// NEW_OFFSET takes a value that is no choice among the recent offsets.
#define NEW_OFFSET \
	MOVQ sequences_recent+8(S), CX; MOVQ CX, sequences_recent+16(S); MOVQ OFFSET, sequences_recent+8(S); LEAQ -3(AX), OFFSET

// ANY_OFFSET takes any value without a branch, as sequences.repeat does. Above 3, the choice in BX is for AX.
#define ANY_OFFSET \
	MOVL AX, BX; SUBQ $3, AX; LEAQ -1(OFFSET), CX; CMOVQLS CX, AX; \
	CMPL LITLEN, $1; ADCQ $0, BX; \
	MOVQ sequences_recent+8(S), CX; MOVQ sequences_recent+16(S), DX; \
	CMPQ BX, $3; CMOVQEQ DX, AX; CMOVQCC CX, DX; MOVQ DX, sequences_recent+16(S); \
	CMPQ BX, $2; CMOVQEQ CX, AX; CMOVQCC OFFSET, CX; CMOVQCC AX, OFFSET; MOVQ CX, sequences_recent+8(S)

// AGAIN goes on while a short sequence is sure to have room.
#define AGAIN(loop) \
	DECQ count+16(FP); JZ stop; CMPQ FROM, lastFrom-8(SP); JG stop; CMPQ OUT, lastOut-16(SP); JLE loop; JMP stop

// The speed is bound by the number of instructions. So there are three loops, of which the first
// two do less, and leave the odd sequence that needs more to the third.
//
// func sequencesVector(s *sequences, patterns *lz.PatternTable, count int) bool
TEXT ·sequencesVector(SB), NOSPLIT, $16-25
	MOVQ s+0(FP), S
	LOAD(const_literalsField, LIT); LOAD(const_offsetField, OFF); LOAD(const_matchField, MATCH)
	MOVQ sequences_position(S), BITS
	LEAQ -56(BITS), WORD_AT
	SHRQ $3, WORD_AT
	ADDQ sequences_stream(S), WORD_AT
	ANDL $7, BITS
	ORL  $56, BITS
	MOVQ sequences_recent(S), OFFSET
	MOVQ sequences_literals(S), FROM
	MOVQ sequences_spillTo(S), AX
	ADDQ FROM, AX
	MOVQ AX, lastFrom-8(SP)
	ADDQ sequences_used(S), FROM
	MOVQ sequences_dst(S), OUT
	MOVQ sequences_dst+8(S), AX
	LEAQ -32(OUT)(AX*1), AX
	MOVQ AX, lastOut-16(SP)
	ADDQ sequences_out(S), OUT
	MOVB $0, ret+24(FP)
	JMP  choose
	PCALIGN $32

shortAndFar:
	DECODE_SHORT(any)
	CMPL    AX, $(const_shortLength+3)
	JB      near
	NEW_OFFSET
	LEAQ    (OUT)(LITLEN*1), BX
	MOVQ    BX, DX
	SUBQ    OFFSET, DX
	CMPQ    DX, sequences_dst(S)
	JL      general
	VMOVDQU (FROM), X0
	VMOVDQU X0, (OUT)
	VMOVDQU (DX), X0
	VMOVDQU X0, (BX)
	ADDQ    LITLEN, FROM
	LEAQ    (BX)(MATCHLEN*1), OUT
	AGAIN(shortAndFar)
	PCALIGN $32

short:
	DECODE_SHORT(any)
	ANY_OFFSET
	LEAQ    (OUT)(LITLEN*1), BX
	MOVQ    BX, DX
	SUBQ    OFFSET, DX
	CMPQ    DX, sequences_dst(S)
	JL      general
	MOVL    $const_shortLength, CX
	CMPQ    OFFSET, CX
	CMOVLLT OFFSET, CX
	SHLL    $6, CX
	JZ      general
	ADDQ    patterns+8(FP), CX
	VMOVDQU (FROM), X0
	VMOVDQU X0, (OUT)
	VMOVDQU (DX), X0
	VPSHUFB (CX), X0, X0
	VMOVDQU X0, (BX)
	ADDQ    LITLEN, FROM
	LEAQ    (BX)(MATCHLEN*1), OUT
	AGAIN(short)
	PCALIGN $32

any:
	// The rare sequence that one load cannot hold is left to Go.
	TAKE(state_total, stop)
	MOVBLZX OFF_STATE(state_extra), BX; ADVANCE(OFF_STATE, OFF)
	MOVL    MATCH_STATE(state_extra), MATCHLEN; ADVANCE(MATCH_STATE, MATCH)
	MOVL    LIT_STATE(state_extra), LITLEN; ADVANCE(LIT_STATE, LIT)
	LENGTH(LITLEN); LENGTH(MATCHLEN)
	VALUE
	CMPB    QUICK(const_offsetField), $0
	JE      near
	CMPL    AX, $(const_shortLength+3)
	JB      near

	// Writing the literals first is safe, since the last sequence has left room.
	NEW_OFFSET
	VMOVDQU (FROM), Y0
	VMOVDQU Y0, (OUT)
	LEAQ    (OUT)(LITLEN*1), BX
	LEAQ    (BX)(MATCHLEN*1), OUT
	ADDQ    LITLEN, FROM
	CMPQ    FROM, lastFrom-8(SP)
	JG      undo
	CMPQ    OUT, lastOut-16(SP)
	JG      undo
	MOVQ    BX, DX
	SUBQ    OFFSET, DX
	CMPQ    DX, sequences_dst(S)
	JL      undo
	CMPL    LITLEN, $32
	JA      undo
	CMPL    MATCHLEN, $16
	JA      undo
	VMOVDQU (DX), X0
	VMOVDQU X0, (BX)
	JMP     next

undo:
	SUBQ LITLEN, FROM
	MOVQ BX, OUT
	SUBQ LITLEN, OUT
	JMP  general

near:
	ANY_OFFSET

general:
	// AX is the end of the literals, BX the match's place, and CX its end.
	LEAQ (FROM)(LITLEN*1), AX
	CMPQ AX, lastFrom-8(SP)
	JG   decoded
	LEAQ (OUT)(LITLEN*1), BX
	LEAQ (BX)(MATCHLEN*1), CX
	CMPQ CX, lastOut-16(SP)
	JG   decoded
	MOVQ BX, DX
	SUBQ sequences_dst(S), DX
	DECQ OFFSET
	CMPQ OFFSET, DX
	LEAQ 1(OFFSET), OFFSET
	JAE  decoded

	VMOVDQU (FROM), Y0
	VMOVDQU Y0, (OUT)
	CMPL    LITLEN, $32
	JA      moreLiterals

match:
	// The first store is the same for any offset: see lz.PatternTable.
	// A load of bytes just stored would wait for long, so a match within its literals is read where they are.
	MOVQ        AX, FROM
	MOVQ        CX, OUT
	CMPQ        OFFSET, LITLEN
	CMOVQHI     BX, AX
	SUBQ        OFFSET, AX
	MOVL        $32, DX
	CMPQ        OFFSET, DX
	CMOVLLT     OFFSET, DX
	SHLL        $6, DX
	ADDQ        patterns+8(FP), DX
	MOVBLZX     33(DX), CX
	VMOVDQU     (AX), X0
	VINSERTI128 $1, (AX)(CX*1), Y0, Y0
	VPSHUFB     (DX), Y0, Y0
	VMOVDQU     Y0, (BX)
	MOVBLZX     32(DX), CX
	CMPL        MATCHLEN, CX
	JA          moreMatch

next:
	DECQ count+16(FP)
	JZ   stop

choose:
	MOVB  QUICK(const_literalsField), AX
	TESTB QUICK(const_matchField), AX
	JZ    any
	TESTB QUICK(const_offsetField), AX
	JZ    short
	JMP   shortAndFar

moreLiterals:
	ADDQ    $32, FROM
	ADDQ    $32, OUT
	VMOVDQU (FROM), Y0
	VMOVDQU Y0, (OUT)
	SUBL    $32, LITLEN
	CMPL    LITLEN, $32
	JA      moreLiterals
	JMP     match

moreMatch:
	ADDQ CX, BX
	CMPQ OFFSET, $32
	JA   farFrom

repeat:
	VMOVDQU Y0, (BX)
	ADDQ    CX, BX
	CMPQ    BX, OUT
	JB      repeat
	JMP     next

farFrom:
	MOVQ BX, AX
	SUBQ OFFSET, AX

far:
	VMOVDQU (AX), Y0
	ADDQ    $32, AX
	VMOVDQU Y0, (BX)
	ADDQ    $32, BX
	CMPQ    BX, OUT
	JB      far
	JMP     next

decoded:
	MOVQ LITLEN, sequences_literalLen(S)
	MOVQ MATCHLEN, sequences_matchLen(S)
	MOVB $1, ret+24(FP)
	DECQ count+16(FP)

stop:
	MOVQ count+16(FP), AX
	ADDQ AX, sequences_left(S)
	SAVE(const_literalsField, LIT); SAVE(const_offsetField, OFF); SAVE(const_matchField, MATCH)
	SUBQ sequences_stream(S), WORD_AT
	LEAQ (BITS)(WORD_AT*8), AX
	MOVQ AX, sequences_position(S)
	MOVQ OFFSET, sequences_recent(S)
	SUBQ sequences_literals(S), FROM
	MOVQ FROM, sequences_used(S)
	SUBQ sequences_dst(S), OUT
	MOVQ OUT, sequences_out(S)
	VZEROUPPER
	RET
