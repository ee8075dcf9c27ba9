//go:build !purego

#include "textflag.h"
#include "go_asm.h"
#include "match_amd64.h"

#define SRC   SI
#define AT    CX // the next bit
#define CODES BP

#define BYTES(value, to) MOVL $value, DX; VMOVD DX, X0; VPBROADCASTB X0, to

#define LOOK_UP(row, to) VBROADCASTI128 (bytewise_literals+16*row)(CODES), to; VPSHUFB Y2, to, to

// ROW adds a row of each half to Y3 and Y4. A code in an earlier row has a negative index by now, and takes nothing.
#define ROW(row) \
	VPSUBB Y11, Y2, Y2; \
	LOOK_UP(row, Y5); VPXOR Y5, Y3, Y3; \
	LOOK_UP((8+row), Y5); VPXOR Y5, Y4, Y4

// func runsVector(c *cursor, t *tables, patterns *lz.PatternTable, w *bytewise, bit int) int
TEXT ·runsVector(SB), NOSPLIT, $16-48
	MOVQ           c+0(FP), AX
	MOVQ           t+8(FP), TABLES
	MOVQ           patterns+16(FP), PATTERNS
	MOVQ           w+24(FP), CODES
	MOVQ           bit+32(FP), AT
	MOVQ           cursor_src(AX), SRC
	MOVQ           cursor_src+8(AX), DX
	SUBQ           $const_runSrcMargin, DX
	MOVQ           DX, lastIn-8(SP)
	LOAD_OUT(const_runDstMargin)
	MOVQ           DX, lastOut-16(SP)
	VBROADCASTI128 bytewise_low(CODES), Y6
	VBROADCASTI128 bytewise_high(CODES), Y7
	VPBROADCASTB   bytewise_last(CODES), Y8
	BYTES(0x0f, Y9); BYTES(0x7f, Y10); BYTES(0x10, Y11)
	PCALIGN        $32

loop:
	MOVQ    AT, R14
	SHRQ    $3, R14
	CMPQ    R14, lastIn-8(SP)
	JA      stop
	CMPQ    OUT, lastOut-16(SP)
	JA      stop
	MOVL    AT, R15
	ANDL    $7, R15
	LEAQ    ·runShifts(SB), AFTER
	RORXL   $27, R15, DX
	VMOVDQU (SRC)(R14*1), Y0
	VMOVDQU 1(SRC)(R14*1), Y1
	VPSRLQ  (AFTER)(DX*1), Y0, Y0
	VPSLLQ  16(AFTER)(DX*1), Y1, Y1
	VPOR    Y0, Y1, Y1

	// The run's length comes first, since all that follows waits for it.
	VPSRLW    $4, Y1, Y3
	VPAND     Y9, Y1, Y2
	VPAND     Y9, Y3, Y3
	VPSHUFB   Y2, Y6, Y2
	VPSHUFB   Y3, Y7, Y3
	VPADDB    Y2, Y3, Y3
	VPCMPGTB  Y8, Y3, Y3
	VPMOVMSKB Y3, LENGTH
	TZCNTL    LENGTH, LENGTH
	ADDQ      SRC, R14
	SHRXQ     R15, (R14)(LENGTH*1), BITS
	LEAQ      (AT)(LENGTH*8), AT
	FETCH

	VPAND     Y10, Y1, Y2
	LOOK_UP(0, Y3); LOOK_UP(8, Y4)
	ROW(1); ROW(2); ROW(3); ROW(4); ROW(5); ROW(6); ROW(7)
	VPBLENDVB Y1, Y4, Y3, Y3
	VMOVDQU   Y3, (OUT)
	ADDQ      LENGTH, OUT
	TESTB     $const_entryLiteral, ENTRY
	JZ        match

literal:
	MOVBLZX ENTRY, DX
	LEAQ    -const_entryLiteral(AT)(DX*1), AT
	SHRL    $16, ENTRY
	MOVB    ENTRY, (OUT)
	INCQ    OUT
	JMP     loop

match:
	TESTB $const_entrySpecial, ENTRY
	JNZ   longLength

length:
	LENGTH_AND_DISTANCE
	ADDL    ENTRY, R15
	MOVBLZX R15, R15
	ADDQ    R15, AT
	COPY_MATCH

longLength:
	LONG_LENGTH
	JMP   literal

longDistance:
	LONG_DISTANCE

stop:
	MOVQ c+0(FP), AX
	SAVE_OUT
	MOVQ AT, ret+40(FP)
	VZEROUPPER
	RET
