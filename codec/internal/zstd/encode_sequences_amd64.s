//go:build !purego

#include "textflag.h"
#include "go_asm.h"

#define ENCODER  R8
#define CODED    DI
#define SEQUENCE SI
#define RECENT0  R9
#define RECENT1  R10
#define RECENT2  R11
#define LITERALS R12 // the symbolTables
#define MATCHES  R13

#define RECORD(field, symbol) \
	MOVB symbol, (codedSequence_symbols+field)(CODED); \
	INCL (sequenceEncoder_counts+256*field)(ENCODER)(symbol*4)

#define LARGE_SYMBOL(table, value) BSRL value, DX; MOVBLZX symbolTable_offset(table), R15; LEAL 1(DX)(R15*1), DX

// EXTRA shifts in below BX the extra bits of a value whose symbol is in DX, and counts them in CX.
#define EXTRA(table, value) \
	MOVBLZX symbolTable_extra(table)(DX*1), DX; \
	BZHIL   DX, value, value; SHLXQ DX, BX, BX; ORQ value, BX; ADDL DX, CX

// func codeVector(e *sequenceEncoder, sequences []lz.Sequence, literals, matches *symbolTable)
TEXT ·codeVector(SB), NOSPLIT, $8-48
	MOVQ   e+0(FP), ENCODER
	MOVQ   sequences_base+8(FP), SEQUENCE
	MOVQ   sequences_len+16(FP), AX
	IMUL3Q $12, AX, AX
	ADDQ   SEQUENCE, AX
	MOVQ   AX, end-8(SP)
	MOVQ   literals+32(FP), LITERALS
	MOVQ   matches+40(FP), MATCHES
	MOVQ   sequenceEncoder_coded(ENCODER), CODED
	MOVQ   sequenceEncoder_recent(ENCODER), RECENT0
	MOVQ   (sequenceEncoder_recent+8)(ENCODER), RECENT1
	MOVQ   (sequenceEncoder_recent+16)(ENCODER), RECENT2
	PCALIGN $32

loop:
	// BX is first the choice among the recent offsets, from 1, and then the offset's code.
	MOVL    0(SEQUENCE), R14
	MOVL    8(SEQUENCE), AX
	CMPL    R14, $1
	SBBL    CX, CX               // -1 if there are no literals
	LEAL    3(AX), BX
	SUBL    CX, BX
	MOVL    $3, DX
	CMPL    AX, RECENT2
	CMOVLEQ DX, BX
	MOVL    $2, DX
	CMPL    AX, RECENT1
	CMOVLEQ DX, BX
	MOVL    RECENT0, R15
	ORL     CX, R15
	MOVL    $1, DX
	CMPL    AX, R15
	CMOVLEQ DX, BX
	CMPL    BX, $2
	CMOVLHI RECENT1, RECENT2
	CMOVLCC RECENT0, RECENT1
	MOVL    AX, RECENT0
	ADDL    CX, BX

	LZCNTL BX, CX
	XORL   $31, CX
	RECORD(const_offsetField, CX)
	BZHIL  CX, BX, BX

	MOVL    4(SEQUENCE), AX
	SUBL    $const_minMatch, AX
	CMPL    AX, $128
	JAE     longMatch
	MOVBLZX symbolTable_small(MATCHES)(AX*1), DX

match:
	RECORD(const_matchField, DX)
	EXTRA(MATCHES, AX)
	CMPL    R14, $128
	JAE     manyLiterals
	MOVBLZX symbolTable_small(LITERALS)(R14*1), DX

literals:
	RECORD(const_literalsField, DX)
	EXTRA(LITERALS, R14)
	MOVQ BX, codedSequence_extra(CODED)
	MOVB CX, codedSequence_extraBits(CODED)
	ADDQ $codedSequence__size, CODED
	ADDQ $12, SEQUENCE
	CMPQ SEQUENCE, end-8(SP)
	JB   loop

	MOVQ RECENT0, sequenceEncoder_recent(ENCODER)
	MOVQ RECENT1, (sequenceEncoder_recent+8)(ENCODER)
	MOVQ RECENT2, (sequenceEncoder_recent+16)(ENCODER)
	RET

longMatch:
	LARGE_SYMBOL(MATCHES, AX)
	JMP match

manyLiterals:
	LARGE_SYMBOL(LITERALS, R14)
	JMP literals

#define BITS  BX
#define COUNT CX
#define OUT   SI

#define FIELD(field) (sequenceEncoder_fields+field*stateEncoder__size)

// STEP is stateEncoder.step, and adds its bits.
#define STEP(field, state) \
	MOVBLZX (codedSequence_symbols+field)(CODED), AX; \
	MOVL    (FIELD(field)+stateEncoder_symbols)(ENCODER)(AX*8), DX; ADDL state, DX; SHRL $16, DX; \
	BZHIL   DX, state, R13; SHLXQ COUNT, R13, R13; ORQ R13, BITS; ADDL DX, COUNT; \
	SHRXL   DX, state, state; ADDL (FIELD(field)+stateEncoder_symbols+4)(ENCODER)(AX*8), state; \
	MOVWLZX (FIELD(field)+stateEncoder_states)(ENCODER)(state*2), state

#define FLUSH \
	MOVQ  BITS, (OUT); MOVL COUNT, DX; ANDL $56, DX; ANDL $7, COUNT; \
	SHRXQ DX, BITS, BITS; SHRL $3, DX; ADDQ DX, OUT

// func stepsVector(e *sequenceEncoder, w *lz.BitWriter, dst *byte, states *[3]uint32)
TEXT ·stepsVector(SB), NOSPLIT, $0-32
	MOVQ   e+0(FP), ENCODER
	MOVQ   w+8(FP), AX
	MOVQ   dst+16(FP), OUT
	ADDQ   0(AX), OUT
	MOVQ   8(AX), BITS
	MOVQ   16(AX), COUNT
	MOVQ   states+24(FP), R15
	MOVL   (4*const_literalsField)(R15), R9
	MOVL   (4*const_offsetField)(R15), R10
	MOVL   (4*const_matchField)(R15), R11
	MOVQ   sequenceEncoder_coded(ENCODER), R12
	IMUL3Q $codedSequence__size, (sequenceEncoder_coded+8)(ENCODER), CODED
	LEAQ   -codedSequence__size(R12)(CODED*1), CODED
	PCALIGN $32

loop:
	SUBQ    $codedSequence__size, CODED
	STEP(const_offsetField, R10); STEP(const_matchField, R11); STEP(const_literalsField, R9)
	MOVBLZX codedSequence_extraBits(CODED), R14
	CMPL    R14, $(56-3*const_maxTableLog)
	JA      crowded

extra:
	SHLXQ COUNT, codedSequence_extra(CODED), AX
	ORQ   AX, BITS
	ADDL  R14, COUNT
	FLUSH
	CMPQ  CODED, R12
	JA    loop

	MOVL R9, (4*const_literalsField)(R15)
	MOVL R10, (4*const_offsetField)(R15)
	MOVL R11, (4*const_matchField)(R15)
	MOVQ w+8(FP), AX
	SUBQ dst+16(FP), OUT
	MOVQ OUT, 0(AX)
	MOVQ BITS, 8(AX)
	MOVQ COUNT, 16(AX)
	RET

crowded:
	FLUSH
	JMP extra
