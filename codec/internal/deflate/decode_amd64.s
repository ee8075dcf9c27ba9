//go:build !purego

#include "textflag.h"
#include "go_asm.h"

#define ENTRY    AX
#define BITS     BX
#define COUNT    CX  // only its low 6 bits mean anything
#define IN       SI
#define OUT      DI
#define TABLES   R8
#define START    R9
#define PATTERNS R10
#define LENGTH   R11
#define DISTANCE R12
#define AFTER    R13 // BITS without the length's

// REFILL counts at least 56 bits, but leaves all 64 valid, so the next entry can
// be fetched before the next refill.
#define REFILL \
	SHLXQ COUNT, (IN), DX; ORQ DX, BITS; \
	MOVL  COUNT, DX; NOTL DX; ANDL $56, DX; SHRL $3, DX; ADDQ DX, IN; \
	ORL   $56, COUNT

#define FETCH MOVL BITS, DX; ANDL $((1<<const_litlenBits)-1), DX; MOVL (TABLES)(DX*4), ENTRY

// LITERALS waits on nothing but its lookups. It scales the next index before the
// entry arrives, since a load with no scale takes a cycle less on some processors.
#define LITERALS \
	RORXQ   $62, BITS, R14; SHRXQ ENTRY, R14, R14; ANDL $(((1<<const_litlenBits)-1)*4), R14; \
	SHRXQ   ENTRY, BITS, BITS; SUBL ENTRY, COUNT; \
	MOVBLZX AH, DX; SHRL $16, ENTRY; MOVW ENTRY, (OUT); ADDQ DX, OUT; \
	MOVL    (TABLES)(R14*1), ENTRY

#define BYTE_LITERAL \
	CMPB ENTRY, $(const_entryLiteral+8); JNE otherLength; \
	SHRQ $8, BITS; SUBL $8, COUNT; SHRL $16, ENTRY; MOVB ENTRY, (OUT); INCQ OUT; \
	FETCH

// FOLLOW replaces a link in ENTRY by its subtable's entry, or stops if it is no link.
#define FOLLOW(bits, mainBits, offset) \
	MOVBLZX AH, DX; TESTL DX, DX; JZ stop; \
	RORXQ   $mainBits, bits, R14; BZHIL DX, R14, R14; \
	SHRL    $16, ENTRY; ADDL R14, ENTRY; MOVL offset(TABLES)(ENTRY*4), ENTRY

// VALUE is the length or distance of an entry and the extra bits that follow its code.
#define VALUE(bits, to) \
	BZHIQ ENTRY, bits, to; MOVBLZX AH, DX; SHRXQ DX, to, to; \
	MOVL  ENTRY, DX; SHRL $16, DX; ADDL DX, to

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
	MOVQ cursor_dst(AX), START
	MOVQ cursor_dst+8(AX), DX
	LEAQ -const_dstMargin(START)(DX*1), DX
	MOVQ DX, lastOut-16(SP)
	MOVQ cursor_out(AX), OUT
	ADDQ START, OUT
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
	CMPB  tables_bytewise(TABLES), $0
	JNE   bytewise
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

bytewise:
	BYTE_LITERAL; BYTE_LITERAL; BYTE_LITERAL; BYTE_LITERAL; BYTE_LITERAL; BYTE_LITERAL
	JMP loop

otherLength:
	REFILL
	TESTB $const_entryLiteral, ENTRY
	JZ    match
	LITERALS
	JMP   loop

refill:
	REFILL

match:
	TESTB $const_entrySpecial, ENTRY
	JNZ   longLength

length:
	// Nothing is consumed until the match is known to be good.
	SHRXQ ENTRY, BITS, AFTER
	MOVL  ENTRY, R15
	VALUE(BITS, LENGTH)
	MOVBLZX AFTER, DX
	MOVL  tables_dist(TABLES)(DX*4), ENTRY
	TESTB $const_entrySpecial, ENTRY
	JNZ   longDistance

distance:
	VALUE(AFTER, DISTANCE)
	MOVQ  OUT, R14
	SUBQ  DISTANCE, R14
	CMPQ  R14, START
	JL    stop
	SHRXQ ENTRY, AFTER, BITS
	ADDL  ENTRY, R15
	SUBL  R15, COUNT
	FETCH

	// The first store is the same for any distance: see lz.PatternTable.
	MOVL        $32, DX
	CMPL        DISTANCE, DX
	CMOVLLT     DISTANCE, DX
	SHLL        $6, DX
	MOVBLZX     33(PATTERNS)(DX*1), R15
	VMOVDQU     (R14), X0
	VINSERTI128 $1, (R14)(R15*1), Y0, Y0
	VPSHUFB     (PATTERNS)(DX*1), Y0, Y0
	VMOVDQU     Y0, (OUT)
	MOVBLZX     32(PATTERNS)(DX*1), R15
	MOVQ        OUT, DX
	ADDQ        LENGTH, OUT
	CMPL        LENGTH, R15
	JBE         loop
	ADDQ        R15, DX
	CMPL        DISTANCE, $32
	JA          far

repeat:
	VMOVDQU Y0, (DX)
	ADDQ    R15, DX
	CMPQ    DX, OUT
	JB      repeat
	JMP     loop

far:
	ADDQ    $32, R14
	VMOVDQU (R14), Y0
	VMOVDQU Y0, (DX)
	ADDQ    $32, DX
	CMPQ    DX, OUT
	JB      far
	JMP     loop

longLength:
	FOLLOW(BITS, const_litlenBits, 0)
	TESTB $const_entrySpecial, ENTRY
	JNZ   stop
	TESTB $const_entryLiteral, ENTRY
	JZ    length
	LITERALS
	JMP   loop

longDistance:
	FOLLOW(AFTER, const_distBits, tables_dist)
	TESTB $const_entrySpecial, ENTRY
	JZ    distance

stop:
	MOVQ c+0(FP), AX
	SUBQ cursor_src(AX), IN
	MOVQ IN, cursor_in(AX)
	SUBQ START, OUT
	MOVQ OUT, cursor_out(AX)
	MOVQ BITS, cursor_bits(AX)
	ANDL $63, COUNT
	MOVQ COUNT, cursor_count(AX)
	VZEROUPPER
	RET
