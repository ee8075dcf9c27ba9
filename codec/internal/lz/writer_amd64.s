//go:build !purego

#include "textflag.h"
#include "go_asm.h"

#define BITS    BX
#define COUNT   CX
#define OUT     DI
#define LITERAL SI
#define CODES   R8
#define GROUPS  R9

#define PUT(i) \
	MOVBLZX i(LITERAL), AX; SHLXQ COUNT, LiteralCodes_bits(CODES)(AX*8), DX; \
	ORQ     DX, BITS; ADDB LiteralCodes_sizes(CODES)(AX*1), COUNT

#define FLUSH \
	MOVQ  BITS, (OUT); MOVL COUNT, DX; ANDL $56, DX; ANDL $7, COUNT; \
	SHRXQ DX, BITS, BITS; SHRL $3, DX; ADDQ DX, OUT

#define LOAD \
	MOVQ c+0(FP), CODES; MOVQ w+8(FP), R10; MOVQ dst+16(FP), OUT; MOVQ literals+24(FP), LITERAL; MOVQ groups+32(FP), GROUPS; \
	ADDQ BitWriter_At(R10), OUT; MOVQ BitWriter_bits(R10), BITS; MOVQ BitWriter_count(R10), COUNT

#define SAVE SUBQ dst+16(FP), OUT; MOVQ OUT, BitWriter_At(R10); MOVQ BITS, BitWriter_bits(R10); MOVQ COUNT, BitWriter_count(R10)

// func writeForward(c *LiteralCodes, w *BitWriter, dst, literals *byte, groups int)
TEXT ·writeForward(SB), NOSPLIT, $0-40
	LOAD
	PCALIGN $32

loop:
	PUT(0); PUT(1); PUT(2); PUT(3); FLUSH
	ADDQ $const_forwardGroup, LITERAL
	DECQ GROUPS
	JNZ  loop
	SAVE
	RET

// func writeBackward(c *LiteralCodes, w *BitWriter, dst, literals *byte, groups int)
TEXT ·writeBackward(SB), NOSPLIT, $0-40
	LOAD
	PCALIGN $32

loop:
	PUT(0); PUT(-1); PUT(-2); PUT(-3); PUT(-4); FLUSH
	SUBQ $const_backwardGroup, LITERAL
	DECQ GROUPS
	JNZ  loop
	SAVE
	RET
