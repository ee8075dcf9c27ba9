//go:build !purego

#include "textflag.h"
#include "go_asm.h"

#define S        R8
#define LIT      R9  // the three states
#define OFF      R10
#define MATCH    R11
#define POSITION R12 // less mostBits
#define OFFSET   R13 // recent[0]
#define LITLEN   R14
#define MATCHLEN R15
#define FROM     SI  // the next literal
#define OUT      DI

#define LIT_STATE(field)   (sequences_tables+const_literalsField*(8<<const_maxTableLog)+field)(S)(LIT*8)
#define OFF_STATE(field)   (sequences_tables+const_offsetField*(8<<const_maxTableLog)+field)(S)(OFF*8)
#define MATCH_STATE(field) (sequences_tables+const_matchField*(8<<const_maxTableLog)+field)(S)(MATCH*8)

// ADVANCE keeps a state's value, moves the state on by the low bits of AX, and drops them.
#define ADVANCE(FIELD, state, value) \
	MOVBLZX FIELD(state_bits), CX; MOVL FIELD(state_value), value; MOVWLZX FIELD(state_next), state; \
	BZHIL   CX, AX, DX; SHRXQ CX, AX, AX; ADDL DX, state

// LENGTH turns a state's value into its base plus the low bits of AX, and drops them.
#define LENGTH(value) BZHIL value, AX, DX; SHRXQ value, AX, AX; SHRL $8, value; ADDL DX, value

// func sequencesVector(s *sequences, patterns *lz.PatternTable, count int) bool
TEXT ·sequencesVector(SB), NOSPLIT, $16-25
	MOVQ s+0(FP), S
	MOVQ sequences_states+8*const_literalsField(S), LIT
	MOVQ sequences_states+8*const_offsetField(S), OFF
	MOVQ sequences_states+8*const_matchField(S), MATCH
	MOVQ sequences_stream(S), BP
	MOVQ sequences_position(S), POSITION
	SUBQ $const_mostBits, POSITION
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
	PCALIGN $32

loop:
	// The load is of the most that a sequence may take, so that it need not wait for the
	// states. The rare sequence that it cannot hold is left to Go.
	MOVL    POSITION, AX
	ANDL    $7, AX
	ADDL    $const_mostBits, AX
	SUBB    OFF_STATE(state_total), AX
	SUBB    MATCH_STATE(state_total), AX
	SUBB    LIT_STATE(state_total), AX
	JS      stop
	SHRQ    $3, POSITION
	MOVQ    (BP)(POSITION*1), CX
	LEAQ    -const_mostBits(AX)(POSITION*8), POSITION
	SHRXQ   AX, CX, AX
	ADVANCE(OFF_STATE, OFF, BX)
	ADVANCE(MATCH_STATE, MATCH, MATCHLEN)
	ADVANCE(LIT_STATE, LIT, LITLEN)
	LENGTH(LITLEN); LENGTH(MATCHLEN)
	BZHIL   BX, AX, AX
	BTSL    BX, AX
	CMPQ    AX, sequences_nearTo(S)
	JLS     near

	// Writing the literals first is safe, since the last sequence has left room.
	MOVQ    sequences_recent+8(S), CX
	MOVQ    CX, sequences_recent+16(S)
	MOVQ    OFFSET, sequences_recent+8(S)
	LEAQ    -3(AX), OFFSET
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
	DECQ    count+16(FP)
	JNZ     loop
	JMP     stop

undo:
	SUBQ LITLEN, FROM
	MOVQ BX, OUT
	SUBQ LITLEN, OUT
	JMP  general

near:
	// Choose the offset without branches, as sequences.repeat does.
	MOVL    AX, BX
	LEAQ    -3(BX), AX
	LEAQ    -1(OFFSET), CX
	CMPL    BX, $3
	CMOVQLS CX, AX
	CMPL    LITLEN, $1
	ADCQ    $0, BX                     // the choice: above 3, AX is the offset
	MOVQ    sequences_recent+8(S), CX
	MOVQ    sequences_recent+16(S), DX
	CMPQ    BX, $3
	CMOVQEQ DX, AX
	CMOVQCC CX, DX
	MOVQ    DX, sequences_recent+16(S)
	CMPQ    BX, $2
	CMOVQEQ CX, AX
	CMOVQCC OFFSET, CX
	CMOVQCC AX, OFFSET
	MOVQ    CX, sequences_recent+8(S)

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
	JNZ  loop
	JMP  stop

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
	MOVQ LIT, sequences_states+8*const_literalsField(S)
	MOVQ OFF, sequences_states+8*const_offsetField(S)
	MOVQ MATCH, sequences_states+8*const_matchField(S)
	ADDQ $const_mostBits, POSITION
	MOVQ POSITION, sequences_position(S)
	MOVQ OFFSET, sequences_recent(S)
	SUBQ sequences_literals(S), FROM
	MOVQ FROM, sequences_used(S)
	SUBQ sequences_dst(S), OUT
	MOVQ OUT, sequences_out(S)
	VZEROUPPER
	RET
