//go:build !purego

#include "textflag.h"
#include "go_asm.h"
#include "match_amd64.h"

#define COUNT CX // only its low 6 bits mean anything
#define IN    SI

// REFILL counts at least 56 bits, but leaves all 64 valid, so the next entry can
// be fetched before the next refill.
#define REFILL \
	SHLXQ COUNT, (IN), DX; ORQ DX, BITS; \
	MOVL  COUNT, DX; NOTL DX; ANDL $56, DX; SHRL $3, DX; ADDQ DX, IN; \
	ORL   $56, COUNT

// LITERALS waits on nothing but its lookups. It scales the next index before the
// entry arrives, since a load with no scale takes a cycle less on some processors.
#define LITERALS \
	RORXQ   $62, BITS, R14; SHRXQ ENTRY, R14, R14; ANDL $(((1<<const_litlenBits)-1)*4), R14; \
	SHRXQ   ENTRY, BITS, BITS; SUBL ENTRY, COUNT; \
	MOVBLZX AH, DX; SHRL $16, ENTRY; MOVW ENTRY, (OUT); ADDQ DX, OUT; \
	MOVL    (TABLES)(R14*1), ENTRY

// func fastVector(c *cursor, t *tables, patterns *lz.PatternTable)
TEXT ·fastVector(SB), NOSPLIT, $16-24
	MOVQ c+0(FP), AX
	MOVQ t+8(FP), TABLES
	MOVQ patterns+16(FP), PATTERNS
	MOVQ cursor_src(AX), IN
	MOVQ cursor_src+8(AX), DX
	LEAQ -const_srcMargin(IN)(DX*1), DX
	MOVQ DX, lastIn-8(SP)
	ADDQ cursor_in(AX), IN
	LOAD_OUT(const_dstMargin)
	MOVQ DX, lastOut-16(SP)
	MOVQ cursor_bits(AX), BITS
	MOVQ cursor_count(AX), COUNT
	REFILL
	FETCH
	PCALIGN $32

loop:
	CMPQ  IN, lastIn-8(SP)
	JA    stop
	CMPQ  OUT, lastOut-16(SP)
	JA    stop
	REFILL
	TESTB $const_entryLiteral, ENTRY
	JZ    match
	LITERALS
	TESTB $const_entryLiteral, ENTRY
	JZ    refill
	LITERALS
	TESTB $const_entryLiteral, ENTRY
	JZ    refill
	LITERALS
	TESTB $const_entryLiteral, ENTRY
	JZ    refill
	LITERALS
	JMP   loop

refill:
	REFILL

match:
	TESTL $const_entryFused, ENTRY
	JNZ   fused
	TESTB $const_entrySpecial, ENTRY
	JNZ   longLength

length:
	// Nothing is consumed until the match is known to be good.
	LENGTH_AND_DISTANCE
	SHRXQ ENTRY, AFTER, BITS
	ADDL  ENTRY, R15
	SUBL  R15, COUNT
	FETCH

copy:
	COPY_MATCH

fused:
	BZHIL   ENTRY, BITS, DISTANCE
	MOVBLZX AH, DX
	SHRXL   DX, DISTANCE, DISTANCE
	SHRL    $(const_fusedShift-8), DX
	LEAL    const_fusedBase(DX), LENGTH
	MOVL    ENTRY, DX
	SHRL    $16, DX
	ADDL    DX, DISTANCE
	MOVQ    OUT, R14
	SUBQ    DISTANCE, R14
	CMPQ    R14, START
	JL      stop
	SHRXQ   ENTRY, BITS, BITS
	SUBL    ENTRY, COUNT
	FETCH
	CMPL    DISTANCE, LENGTH
	JB      copy
	VMOVDQU (R14), X0
	VMOVDQU X0, (OUT)
	ADDQ    LENGTH, OUT
	JMP     loop

longLength:
	LONG_LENGTH
	LITERALS
	JMP   loop

longDistance:
	LONG_DISTANCE

stop:
	MOVQ c+0(FP), AX
	SUBQ cursor_src(AX), IN
	MOVQ IN, cursor_in(AX)
	SAVE_OUT
	MOVQ BITS, cursor_bits(AX)
	ANDL $63, COUNT
	MOVQ COUNT, cursor_count(AX)
	VZEROUPPER
	RET
