//go:build !purego

#include "textflag.h"
#include "go_asm.h"

#define S        R8
#define LIT      R9  // the three states
#define OFF      R10
#define MATCH    R11
#define POSITION R12
#define OFFSET   R13 // recent[0]
#define LITLEN   R14
#define MATCHLEN R15
#define FROM     SI  // the next literal
#define OUT      DI

#define LIT_STATE(field)   (sequences_tables+const_literalsField*(8<<const_maxTableLog)+field)(S)(LIT*8)
#define OFF_STATE(field)   (sequences_tables+const_offsetField*(8<<const_maxTableLog)+field)(S)(OFF*8)
#define MATCH_STATE(field) (sequences_tables+const_matchField*(8<<const_maxTableLog)+field)(S)(MATCH*8)

// ADVANCE moves a state on by the low bits of AX, and drops them. entry holds the state's fields.
#define ADVANCE(entry, next, state) MOVWLZX next, state; BZHIL entry, AX, DX; SHRXQ entry, AX, AX; ADDL DX, state

// VALUE turns entry into its base plus the low bits of AX, and drops them.
#define VALUE(entry) RORXL $8, entry, CX; SHRQ $32, entry; BZHIL CX, AX, DX; SHRXQ CX, AX, AX; ADDL DX, entry

// PLACES gives the end of the literals in AX, the match's place in BX, and its end in CX.
#define PLACES \
	LEAQ (FROM)(LITLEN*1), AX; CMPQ AX, lastFrom-8(SP); JG decoded; \
	LEAQ (OUT)(LITLEN*1), BX; LEAQ (BX)(MATCHLEN*1), CX; CMPQ CX, lastOut-16(SP); JG decoded

// func sequencesVector(s *sequences, patterns *lz.PatternTable) bool
TEXT ·sequencesVector(SB), NOSPLIT, $16-17
	MOVQ s+0(FP), S
	MOVQ sequences_states+8*const_literalsField(S), LIT
	MOVQ sequences_states+8*const_offsetField(S), OFF
	MOVQ sequences_states+8*const_matchField(S), MATCH
	MOVQ sequences_stream(S), BP
	MOVQ sequences_position(S), POSITION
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
	MOVB $0, ret+16(FP)
	PCALIGN $32

loop:
	// The low 16 bits of a state are its two counts, so one sum adds both. The rare
	// sequence that one load cannot hold is left to Go.
	MOVQ    LIT_STATE(0), LITLEN
	MOVQ    MATCH_STATE(0), MATCHLEN
	MOVQ    OFF_STATE(0), BX
	LEAL    (LITLEN)(MATCHLEN*1), AX
	ADDL    BX, AX
	MOVBLZX AH, DX
	MOVBLZX AL, AX
	ADDL    DX, AX
	CMPL    AX, $const_mostBits
	JA      stop

	// The load is of the most that a sequence may take, so that it need not wait for the states.
	LEAQ    -const_mostBits(POSITION), CX
	ANDQ    $-8, CX
	JS      stop
	RORXQ   $3, CX, DX
	SUBQ    AX, POSITION
	MOVL    POSITION, AX
	SUBL    CX, AX
	SHRXQ   AX, (BP)(DX*1), AX
	ADVANCE(BX, OFF_STATE(state_next), OFF)
	ADVANCE(MATCHLEN, MATCH_STATE(state_next), MATCH)
	ADVANCE(LITLEN, LIT_STATE(state_next), LIT)
	VALUE(LITLEN); VALUE(MATCHLEN); VALUE(BX)
	DECQ    sequences_left(S)
	CMPQ    BX, sequences_nearTo(S)
	JA      distant

	// Choose the offset without branches, as sequences.repeat does.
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

	PLACES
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
	CMPQ sequences_left(S), $1
	JA   loop
	JMP  stop

distant:
	MOVQ    sequences_recent+8(S), CX
	MOVQ    CX, sequences_recent+16(S)
	MOVQ    OFFSET, sequences_recent+8(S)
	LEAQ    -3(BX), OFFSET
	PLACES
	MOVQ    BX, DX
	SUBQ    OFFSET, DX
	CMPQ    DX, sequences_dst(S)
	JL      decoded
	VMOVDQU (FROM), Y0
	VMOVDQU Y0, (OUT)
	CMPL    LITLEN, $32
	JA      moreLiterals
	CMPL    MATCHLEN, $16
	JA      match
	VMOVDQU (DX), X0
	VMOVDQU X0, (BX)
	MOVQ    AX, FROM
	MOVQ    CX, OUT
	CMPQ    sequences_left(S), $1
	JA      loop
	JMP     stop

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
	MOVB $1, ret+16(FP)

stop:
	MOVQ LIT, sequences_states+8*const_literalsField(S)
	MOVQ OFF, sequences_states+8*const_offsetField(S)
	MOVQ MATCH, sequences_states+8*const_matchField(S)
	MOVQ POSITION, sequences_position(S)
	MOVQ OFFSET, sequences_recent(S)
	SUBQ sequences_literals(S), FROM
	MOVQ FROM, sequences_used(S)
	SUBQ sequences_dst(S), OUT
	MOVQ OUT, sequences_out(S)
	VZEROUPPER
	RET
