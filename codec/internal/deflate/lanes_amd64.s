//go:build !purego

#include "textflag.h"
#include "go_asm.h"
#include "match_amd64.h"

#define WALKER DI
#define SRC    SI
#define AT     CX
#define GROUP  R14

#define STEPS(i) (walker_lanes+i*lane__size+lane_steps)
#define BASES(i) (walker_lanes+i*lane__size+lane_bases)

// A lane's state is its last step.
#define RESUME(i, state) MOVL (STEPS(i)-4)(WALKER)(AT*4), state

// The rotation leaves the state's other bytes above the 32 bits that are used.
#define STEP(i, k, state, word) \
	BEXTRQ  state, word, AX; RORXQ $24, state, DX; LEAL (AX)(DX*8), AX; \
	MOVBLZX state, state; ADDL walker_steps(WALKER)(AX*4), state; \
	MOVL    state, (STEPS(i)+4*k)(WALKER)(AT*4)

#define LOAD(i, state, word) \
	MOVBLZX state, AX; SHRL $3, AX; ANDL $~0xf8, state; \
	ADDL    (BASES(i)-4)(WALKER)(GROUP*4), AX; \
	MOVQ    (SRC)(AX*1), word; MOVL AX, BASES(i)(WALKER)(GROUP*4)

#define STEP_ALL(i, k, a, b, c) STEP(i, k, a, BX); STEP((i+1), k, b, R15); STEP((i+2), k, c, BP)

// WALK takes three lanes in turns, so that fewer instructions wait within the processor at once.
#define WALK(i, a, b, c) \
	LOAD(i, a, BX); LOAD((i+1), b, R15); LOAD((i+2), c, BP); \
	STEP_ALL(i, 0, a, b, c); STEP_ALL(i, 1, a, b, c); STEP_ALL(i, 2, a, b, c)

// func walkVector(w *walker, src *byte, from, to int)
TEXT ·walkVector(SB), NOSPLIT, $8-32
	MOVQ w+0(FP), WALKER
	MOVQ src+8(FP), SRC
	MOVQ from+16(FP), GROUP
	IMUL3Q $const_groupSteps, GROUP, AT
	RESUME(0, R8); RESUME(1, R9); RESUME(2, R10); RESUME(3, R11); RESUME(4, R12); RESUME(5, R13)
	PCALIGN $32

loop:
	WALK(0, R8, R9, R10); WALK(3, R11, R12, R13)
	ADDQ $const_groupSteps, AT
	INCQ GROUP
	CMPQ GROUP, to+24(FP)
	JB   loop
	RET

// Packing works within each half of a register, which leaves fours in this order.
DATA fours<>+0(SB)/8, $0x0703060205010400
GLOBL fours<>(SB), RODATA|NOPTR, $8

#define UPPER(at, to) VMOVDQU (lane_steps+at)(DI)(CX*4), to; VPSRAD $16, to, to

// func packVector(l *lane, steps int)
TEXT ·packVector(SB), NOSPLIT, $0-16
	MOVQ      l+0(FP), DI
	LEAQ      lane_starts(DI), SI
	XORL      CX, CX
	MOVL      $1, BX                 // the step before has ended a symbol
	VPMOVZXBD fours<>(SB), Y4
	VPCMPEQW  Y5, Y5, Y5
	VPSRLW    $8, Y5, Y5

loop:
	UPPER(0, Y0); UPPER(32, Y1); UPPER(64, Y2); UPPER(96, Y3)
	VPACKSSDW Y1, Y0, Y0
	VPACKSSDW Y3, Y2, Y2
	VPACKSSWB Y2, Y0, Y1
	VPERMD    Y1, Y4, Y1
	VPMOVMSKB Y1, AX
	LEAL      (BX)(AX*2), DX
	ANDNL     DX, AX, DX
	MOVL      DX, (SI)
	MOVL      AX, BX
	SHRL      $31, BX
	VPAND     Y5, Y0, Y0
	VPAND     Y5, Y2, Y2
	VPACKUSWB Y2, Y0, Y0
	VPERMD    Y0, Y4, Y0
	VMOVDQU   Y0, lane_literals(DI)(CX*1)
	ADDQ      $4, SI
	ADDQ      $32, CX
	CMPQ      CX, steps+8(FP)
	JBE       loop
	VZEROUPPER
	RET

#define LANE   SI
#define NEXT   BP // the first step not yet placed
#define STARTS R8 // those left of the word in hand

// While no symbol is being read again, three of the registers for that hold other things.
#define RESTORE MOVQ starts-24(SP), STARTS; MOVQ bytes-16(SP), BITS; LEAQ ·placeTables(SB), AFTER

// LITERALS places the ENTRY of them that Y1 holds.
#define LITERALS VMOVDQU Y1, (OUT); ADDQ ENTRY, OUT

// func placeVector(c *cursor, t *tables, patterns *lz.PatternTable, l *lane, round *byte, from, to int) int
TEXT ·placeVector(SB), NOSPLIT, $40-64
	MOVQ round+32(FP), AX
	MOVQ AX, bytes-16(SP)
	MOVQ c+0(FP), AX
	MOVQ patterns+16(FP), PATTERNS
	MOVQ l+24(FP), LANE
	MOVQ from+40(FP), NEXT
	LOAD_OUT(const_placeMargin)
	MOVQ DX, lastOut-8(SP)
	RESTORE

	// The starts before NEXT are dropped.
	MOVL  NEXT, DX
	ANDL  $~63, DX
	MOVL  DX, word-32(SP)
	SHRL  $3, DX
	SHRXQ NEXT, lane_starts(LANE)(DX*1), STARTS
	SHLXQ NEXT, STARTS, STARTS
	PCALIGN $32

loop:
	TZCNTQ STARTS, AT
	JCS    nextWord
	BLSRQ  STARTS, STARTS
	ADDL   word-32(SP), AT

literals:
	CMPQ    OUT, lastOut-8(SP)
	JG      full
	MOVL    AT, ENTRY
	SUBL    NEXT, ENTRY
	VMOVDQU lane_literals(LANE)(NEXT*1), Y1
	CMPL    ENTRY, $32
	JA      manyLiterals

	// Most matches are two steps, of which the first has the length. The second ends within its group's word.
	MOVL    (lane_steps+4)(LANE)(AT*4), R15
	MOVWLZX (lane_steps+2)(LANE)(AT*4), LENGTH
	MOVL    R15, R14
	ANDL    $0x80000040, R14
	CMPL    R14, $0x80000000
	JNE     other
	CMPL    LENGTH, $const_unknownLength
	JAE     longest

known:
	ADDL    $const_minMatch, LENGTH
	LEAL    2(AT), NEXT
	MOVBLZX (lane_steps+6)(LANE)(AT*4), DX
	MOVWLZX (placeTable_groups+2)(AFTER)(AT*2), R14
	MOVL    lane_bases(LANE)(R14*4), R14
	MOVBLZX R15, R15
	ADDL    (placeTable_distances+4)(AFTER)(DX*8), R15
	BEXTRQ  R15, (BITS)(R14*1), DISTANCE
	ADDL    placeTable_distances(AFTER)(DX*8), DISTANCE
	LEAQ    (OUT)(ENTRY*1), R14
	SUBQ    DISTANCE, R14
	CMPQ    R14, START
	JL      wrong
	CMPL    LENGTH, lane_short(LANE)
	JA      general
	LEAL    (ENTRY)(LENGTH*1), DX
	CMPL    DISTANCE, DX
	JB      general

	// A load of bytes just stored waits for long, unless the last store holds them all. So
	// this one comes before the literals' store, and the match's is twice as wide as it need be.
	VMOVDQU (R14), X0
	VMOVDQU Y1, (OUT)
	VMOVDQU Y0, (OUT)(ENTRY*1)
	ADDQ    DX, OUT
	JMP     loop

nextWord:
	MOVL word-32(SP), DX
	ADDL $64, DX
	MOVL DX, word-32(SP)
	SHRL $3, DX
	MOVQ lane_starts(LANE)(DX*1), STARTS
	JMP  loop

manyLiterals:
	VMOVDQU Y1, (OUT)
	ADDQ    $32, OUT
	ADDL    $32, NEXT
	JMP     literals

general:
	// For the same reason, a match within its literals is read from the lane.
	INCL    lane_detours(LANE)
	LITERALS
	LEAQ    lane_literals(LANE)(AT*1), DX
	SUBQ    DISTANCE, DX
	CMPL    DISTANCE, ENTRY
	CMOVQLS DX, R14

copy:
	COPY_MATCH

longest:
	CMPL LENGTH, $(const_maxMatch-const_minMatch)
	JEQ  known

other:
	LITERALS
	CMPQ AT, to+48(FP)
	JAE  stop
	LEAL 1(AT), NEXT

findEnd:
	INCL  NEXT
	TESTB $0x80, (lane_steps-1)(LANE)(NEXT*4)
	JZ    findEnd

	// Any other symbol is read again from the stream, where lane.after(AT-1) says.
	MOVWLZX (placeTable_groups-2)(AFTER)(AT*2), DX
	MOVL    lane_bases(LANE)(DX*4), DX
	ADDQ    BITS, DX
	MOVQ    STARTS, starts-24(SP)
	MOVQ    t+8(FP), TABLES
	MOVBLZX (lane_steps-4)(LANE)(AT*4), R15
	MOVL    R15, R14
	SHRL    $3, R14
	ANDL    $7, R15
	SHRXQ   R15, (DX)(R14*1), BITS
	FETCH
	TESTB   $const_entrySpecial, ENTRY
	JNZ     longLength

length:
	LENGTH_AND_DISTANCE
	RESTORE
	JMP copy

longLength:
	LONG_LENGTH
	SHRL  $16, ENTRY
	MOVB  ENTRY, (OUT)
	INCQ  OUT
	RESTORE
	JMP   loop

wrong:
	LITERALS
	JMP stop

full:
	MOVL NEXT, AT
	JMP  stop

longDistance:
	LONG_DISTANCE

stop:
	MOVQ c+0(FP), AX
	SAVE_OUT
	MOVQ AT, ret+56(FP)
	VZEROUPPER
	RET
