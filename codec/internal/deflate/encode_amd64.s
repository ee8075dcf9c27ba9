//go:build !purego

#include "textflag.h"
#include "go_asm.h"

#define BITS     BX
#define COUNT    CX // only its low byte means anything
#define OUT      DI
#define LITERAL  SI
#define CODES    R8
#define SEQUENCE R9
#define END      R10 // of the sequences
#define LEFT     R11 // literals, and then bytes of the match
#define ZERO     R12

// PUT appends the lz.Code in AX.
#define PUT MOVL AX, DX; SHRL $8, DX; SHLXQ COUNT, DX, DX; ORQ DX, BITS; ADDL AX, COUNT

#define FLUSH \
	MOVQ  BITS, (OUT); MOVL COUNT, DX; ANDL $56, DX; ANDL $7, COUNT; \
	SHRXQ DX, BITS, BITS; SHRL $3, DX; ADDQ DX, OUT

#define CODE(i) MOVBLZX i(LITERAL), AX; MOVL codes_litlen(CODES)(AX*4), AX

// The last few literals go without branches, as empty codes if they are not there.
#define PUT_IF_LEFT(i) CODE(i); CMPL LEFT, $i; CMOVLLS ZERO, AX; PUT

// func symbolsVector(c *codes, w *lz.BitWriter, dst, literals *byte, sequences []lz.Sequence)
TEXT ·symbolsVector(SB), NOSPLIT, $0-56
	MOVQ   c+0(FP), CODES
	MOVQ   w+8(FP), AX
	MOVQ   dst+16(FP), OUT
	ADDQ   0(AX), OUT
	MOVQ   8(AX), BITS
	MOVQ   16(AX), COUNT
	MOVQ   literals+24(FP), LITERAL
	MOVQ   sequences_base+32(FP), SEQUENCE
	MOVQ   sequences_len+40(FP), END
	IMUL3Q $12, END, END
	ADDQ   SEQUENCE, END
	XORL   ZERO, ZERO
	PCALIGN $32

sequence:
	MOVL 0(SEQUENCE), LEFT
	CMPL LEFT, $4
	JB   few

four:
	CODE(0); PUT; CODE(1); PUT; CODE(2); PUT; CODE(3); PUT
	FLUSH
	ADDQ $4, LITERAL
	SUBL $4, LEFT
	CMPL LEFT, $4
	JAE  four

few:
	PUT_IF_LEFT(0); PUT_IF_LEFT(1); PUT_IF_LEFT(2)
	FLUSH
	ADDQ LEFT, LITERAL

	// As distSymbol, and then the code with its extra bits in R13, and their number in R14.
	MOVL   8(SEQUENCE), R13
	DECL   R13
	MOVL   R13, AX
	ORL    $2, AX
	LZCNTL AX, AX
	MOVL   $30, R14
	SUBL   AX, R14
	SHRXL  R14, R13, AX
	LEAL   (AX)(R14*2), AX
	MOVL   codes_dist(CODES)(AX*4), AX
	BZHIL  R14, R13, R13
	SHLXL  AX, R13, R13
	ADDL   AX, R14
	SHRL   $8, AX
	ORL    AX, R13
	MOVL   4(SEQUENCE), LEFT

piece:
	MOVL LEFT, R15
	CMPL LEFT, $const_maxMatch
	JA   cut

match:
	MOVL  codes_lengths(CODES)(R15*4), AX
	PUT
	SHLXQ COUNT, R13, DX
	ORQ   DX, BITS
	ADDL  R14, COUNT
	FLUSH
	SUBL  R15, LEFT
	JA    piece
	ADDQ  $12, SEQUENCE
	CMPQ  SEQUENCE, END
	JB    sequence

	MOVQ w+8(FP), AX
	SUBQ dst+16(FP), OUT
	MOVQ OUT, 0(AX)
	MOVQ BITS, 8(AX)
	MOVQ COUNT, 16(AX)
	RET

cut:
	// As nextPiece.
	SUBL    $const_minMatch, R15
	MOVL    $const_maxMatch, AX
	CMPL    R15, AX
	CMOVLHI AX, R15
	JMP     match
