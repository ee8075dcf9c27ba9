//go:build !purego

#include "textflag.h"
#include "go_asm.h"

#define ENCODER R8
#define INDEX   DI
#define CODED   R12
#define EXTRAS  BP
#define BITS    BX
#define COUNT   CX
#define OUT     SI

#define FIELD(field) (sequenceEncoder_fields+field*stateEncoder__size)

// STEP is stateEncoder.step, and adds its bits.
#define STEP(field, state) \
	MOVBLZX (codedSequence_symbols+field)(CODED)(INDEX*4), AX; \
	MOVL    (FIELD(field)+stateEncoder_symbols)(ENCODER)(AX*8), DX; ADDL state, DX; SHRL $16, DX; \
	BZHIL   DX, state, R13; SHLXQ COUNT, R13, R13; ORQ R13, BITS; ADDL DX, COUNT; \
	SHRXL   DX, state, state; ADDL (FIELD(field)+stateEncoder_symbols+4)(ENCODER)(AX*8), state; \
	MOVWLZX (FIELD(field)+stateEncoder_states)(ENCODER)(state*2), state

#define FLUSH \
	MOVQ  BITS, (OUT); MOVL COUNT, DX; ANDL $56, DX; ANDL $7, COUNT; \
	SHRXQ DX, BITS, BITS; SHRL $3, DX; ADDQ DX, OUT

// func stepsVector(e *sequenceEncoder, w *lz.BitWriter, dst *byte, states *[3]uint32)
TEXT ·stepsVector(SB), NOSPLIT, $8-32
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
	MOVQ   sequenceCoder_coded(ENCODER), CODED
	MOVQ   sequenceCoder_extras(ENCODER), EXTRAS
	MOVQ   (sequenceCoder_coded+8)(ENCODER), INDEX
	SUBQ   $2, INDEX
	PCALIGN $32

loop:
	STEP(const_offsetField, R10); STEP(const_matchField, R11); STEP(const_literalsField, R9)
	MOVBLZX codedSequence_extraBits(CODED)(INDEX*4), R14
	CMPL    R14, $(56-3*const_maxTableLog)
	JA      crowded

extra:
	SHLXQ COUNT, (EXTRAS)(INDEX*8), AX
	ORQ   AX, BITS
	ADDL  R14, COUNT
	FLUSH
	DECQ  INDEX
	JGE   loop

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
