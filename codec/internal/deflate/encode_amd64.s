//go:build !purego

#include "textflag.h"
#include "go_asm.h"

#define BITS     BX
#define COUNT    CX
#define OUT      DI
#define LITERAL  SI
#define CODES    R8
#define SEQUENCE R9
#define END      R10 // of the sequences
#define LEFT     R11 // literals, and then bytes of the match
#define ZERO     R12
#define SOME     BP  // fewer literals than this are written with their match

// An lz.LiteralCodes has 8 bytes of bits for each, and then a byte for each one's size.
#define BITS_OF(literal) codes_literals(CODES)(literal*8)
#define SIZE_OF(literal) (codes_literals+8*256)(CODES)(literal*1)

#define PUT(i) MOVBLZX i(LITERAL), AX; SHLXQ COUNT, BITS_OF(AX), DX; ORQ DX, BITS; ADDB SIZE_OF(AX), COUNT

#define FLUSH \
	MOVQ  BITS, (OUT); MOVL COUNT, DX; ANDL $56, DX; ANDL $7, COUNT; \
	SHRXQ DX, BITS, BITS; SHRL $3, DX; ADDQ DX, OUT

// The last few literals go without branches, as empty codes if they are not there.
#define PUT_IF_LEFT(i) \
	MOVBLZX i(LITERAL), AX; SHLXQ COUNT, BITS_OF(AX), DX; MOVBLZX SIZE_OF(AX), AX; \
	CMPL    LEFT, $i; CMOVQLS ZERO, DX; CMOVLLS ZERO, AX; ORQ DX, BITS; ADDL AX, COUNT

// func symbolsVector(c *codes, w *lz.BitWriter, dst, literals *byte, sequences []lz.Sequence, sparse bool)
TEXT ·symbolsVector(SB), NOSPLIT, $8-57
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
	MOVBLZX sparse+56(FP), SOME
	ADDL   SOME, SOME
	PCALIGN $32

sequence:
	MOVL 0(SEQUENCE), LEFT
	CMPL LEFT, SOME
	JB   one
	CMPL LEFT, $4
	JB   few

four:
	PUT(0); PUT(1); PUT(2); PUT(3)
	FLUSH
	ADDQ $4, LITERAL
	SUBL $4, LEFT
	CMPL LEFT, $4
	JAE  four

few:
	PUT_IF_LEFT(0); PUT_IF_LEFT(1); PUT_IF_LEFT(2)
	FLUSH
	JMP distance

one:
	PUT_IF_LEFT(0)

distance:
	// As lz.DistanceBin, and then the code with its extra bits in R13, and their number in R14.
	ADDQ   LEFT, LITERAL
	MOVL   8(SEQUENCE), R13
	DECL   R13
	MOVL   R13, AX
	ORL    $2, AX
	LZCNTL AX, AX
	MOVL   $30, R14
	SUBL   AX, R14
	SHRXL  R14, R13, AX
	LEAL   (AX)(R14*2), AX
	ADDL   AX, AX
	MOVL   (codes_dist+distCode_shift)(CODES)(AX*8), DX
	MOVL   (codes_dist+distCode_size)(CODES)(AX*8), R14
	SHLXQ  DX, R13, R13
	ADDQ   (codes_dist+distCode_add)(CODES)(AX*8), R13
	MOVL   4(SEQUENCE), LEFT

piece:
	MOVL LEFT, R15
	CMPL LEFT, $const_maxMatch
	JA   cut

match:
	LEAL  (R15)(R15*1), AX
	SHLXQ COUNT, (codes_lengths+wideCode_bits)(CODES)(AX*8), DX
	ORQ   DX, BITS
	ADDL  (codes_lengths+wideCode_size)(CODES)(AX*8), COUNT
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
