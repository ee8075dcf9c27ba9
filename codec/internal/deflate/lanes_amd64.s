//go:build !purego

#include "textflag.h"
#include "go_asm.h"
#include "match_amd64.h"

#define WALKER DI
#define SRC    SI
#define AT     CX
#define WORD   BX

#define STEPS(i) (walker_lanes+i*lane__size+lane_steps)
#define BASES(i) (walker_lanes+i*lane__size+lane_bases)

// A lane's state is its last step.
#define RESUME(i, state) MOVL (STEPS(i)-4)(WALKER)(AT*4), state

// The rotation leaves the state's other bytes above the 32 bits that are used.
#define STEP(i, k, state) \
	BEXTRQ  state, WORD, AX; RORXQ $24, state, DX; LEAL (AX)(DX*8), AX; \
	MOVBLZX state, state; ADDL walker_steps(WALKER)(AX*4), state; \
	MOVL    state, (STEPS(i)+4*k)(WALKER)(AT*4)

#define GROUP(i, state) \
	MOVBLZX state, AX; SHRL $3, AX; ANDL $~0xf8, state; \
	ADDL    (BASES(i)-4*const_groupSteps)(WALKER)(AT*4), AX; \
	MOVQ    (SRC)(AX*1), WORD; MOVL AX, BASES(i)(WALKER)(AT*4); \
	STEP(i, 0, state); STEP(i, 1, state); STEP(i, 2, state)

// func walkVector(w *walker, src *byte, from, to int)
TEXT ·walkVector(SB), NOSPLIT, $0-32
	MOVQ w+0(FP), WALKER
	MOVQ src+8(FP), SRC
	MOVQ from+16(FP), AT
	RESUME(0, R8); RESUME(1, R9); RESUME(2, R10); RESUME(3, R11); RESUME(4, R12); RESUME(5, R13)
	PCALIGN $32

loop:
	GROUP(0, R8); GROUP(1, R9); GROUP(2, R10); GROUP(3, R11); GROUP(4, R12); GROUP(5, R13)
	ADDQ $const_groupSteps, AT
	CMPQ AT, to+24(FP)
	JB   loop
	RET

// Packing works within each half of a register, which leaves fours in this order.
DATA fours<>+0(SB)/8, $0x0703060205010400
GLOBL fours<>(SB), RODATA|NOPTR, $8

#define UPPER(at, to) VMOVDQU (lane_steps+at)(DI)(CX*4), to; VPSRAD $16, to, to

// func packVector(l *lane, steps int)
TEXT ·packVector(SB), NOSPLIT, $0-16
	MOVQ      l+0(FP), DI
	LEAQ      lane_open(DI), SI
	XORL      CX, CX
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
	NOTL      AX
	MOVL      AX, (SI)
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

#define LANE SI
#define NEXT BP // the step after the symbol at AT

// longRun is how many literals one turn takes. The rest of 57 bits cover a symbol's steps.
#define longRun 32

// While no symbol is being read again, two of the registers for that hold the round and the placeTables.
#define RESTORE MOVQ bytes-16(SP), BITS; LEAQ ·placeTables(SB), AFTER

// func placeVector(c *cursor, t *tables, patterns *lz.PatternTable, l *lane, round *byte, from, to int) int
TEXT ·placeVector(SB), NOSPLIT, $16-64
	MOVQ round+32(FP), AX
	MOVQ AX, bytes-16(SP)
	MOVQ c+0(FP), AX
	MOVQ t+8(FP), TABLES
	MOVQ patterns+16(FP), PATTERNS
	MOVQ l+24(FP), LANE
	MOVQ from+40(FP), NEXT
	MOVQ cursor_dst(AX), START
	MOVQ cursor_dst+8(AX), DX
	LEAQ -const_placeMargin(START)(DX*1), DX
	MOVQ DX, lastOut-8(SP)
	MOVQ cursor_out(AX), OUT
	ADDQ START, OUT
	RESTORE
	PCALIGN $32

loop:
	MOVL    NEXT, AT
	CMPQ    OUT, lastOut-8(SP)
	JG      stop
	VMOVDQU lane_literals(LANE)(AT*1), Y0
	VMOVDQU Y0, (OUT)
	MOVL    AT, DX
	SHRL    $3, DX
	ANDL    $7, NEXT
	SHRXQ   NEXT, lane_open(LANE)(DX*1), NEXT
	TZCNTQ  NEXT, DX
	CMPL    DX, $longRun
	JB      symbol
	LEAL    longRun(AT), NEXT
	ADDQ    $longRun, OUT
	JMP     loop

symbol:
	MOVL   DX, ENTRY // the literals before it
	ADDL   DX, AT
	ADDQ   DX, OUT
	CMPQ   AT, to+48(FP)
	JAE    stop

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
	MOVQ    OUT, R14
	SUBQ    DISTANCE, R14
	CMPQ    R14, START
	JL      stop

	// A load of bytes just stored would wait for long, so a match within its literals is read from the lane.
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
	SHRXQ  DX, NEXT, NEXT
	INCL   NEXT
	TZCNTL NEXT, NEXT
	LEAL   1(AT)(NEXT*1), NEXT

	// Any other symbol is read again from the stream, where lane.after(AT-1) says.
	LEAL    -1(AT), DX
	IMULL   $((1<<17)/const_groupSteps+1), DX
	SHRL    $17, DX
	LEAL    (DX)(DX*2), DX
	MOVL    lane_bases(LANE)(DX*4), DX
	ADDQ    round+32(FP), DX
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
	FOLLOW(BITS, const_litlenBits, 0)
	TESTB $const_entrySpecial, ENTRY
	JNZ   stop
	TESTB $const_entryLiteral, ENTRY
	JZ    length
	SHRL  $16, ENTRY
	MOVB  ENTRY, (OUT)
	INCQ  OUT
	RESTORE
	JMP   loop

longDistance:
	LONG_DISTANCE

stop:
	MOVQ c+0(FP), AX
	SUBQ START, OUT
	MOVQ OUT, cursor_out(AX)
	MOVQ AT, ret+56(FP)
	VZEROUPPER
	RET
