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
#define NONE     R12 // the literal whose code is empty
#define BINNED   R15
#define SOME     BP  // fewer literals than this are written with their match
#define DISTANCE R13 // its code and extra bits
#define SYMBOL   R14 // the distance's

// An lz.LiteralCodes has 8 bytes of bits for each, and then a byte for each one's size.
#define PUT_LITERAL \
	SHLXQ COUNT, codes_literals(CODES)(AX*8), DX; ORQ DX, BITS; ADDB (codes_literals+8*257)(CODES)(AX*1), COUNT

#define PUT(i) MOVBLZX i(LITERAL), AX; PUT_LITERAL

// The last few literals go without branches, as empty codes if they are not there.
#define PUT_IF_LEFT(i) MOVBLZX i(LITERAL), AX; CMPL LEFT, $i; CMOVLLS NONE, AX; PUT_LITERAL

#define FLUSH \
	MOVQ  BITS, (OUT); MOVL COUNT, DX; ANDL $56, DX; ANDL $7, COUNT; \
	SHRXQ DX, BITS, BITS; SHRL $3, DX; ADDQ DX, OUT

#define PUT_MATCH(length) \
	SHLXQ COUNT, (codes_lengths+lengthCodeTable_bits)(CODES)(length*8), DX; ORQ DX, BITS; \
	ADDB  (codes_lengths+lengthCodeTable_size)(CODES)(length*1), COUNT; \
	SHLXQ COUNT, DISTANCE, DX; ORQ DX, BITS; ADDB (codes_dist+distCodeTable_size)(CODES)(SYMBOL*1), COUNT; \
	FLUSH

// MATCH ends a sequence, and goes on to the next line after the last.
#define MATCH(next, cut, last) \
	ADDQ    LEFT, LITERAL; \
	MOVBLZX 1(BINNED), SYMBOL; MOVBLZX (codes_dist+distCodeTable_shift)(CODES)(SYMBOL*1), DX; \
	MOVL    8(SEQUENCE), DISTANCE; SHLXQ DX, DISTANCE, DISTANCE; \
	ADDQ    (codes_dist+distCodeTable_add)(CODES)(SYMBOL*8), DISTANCE; \
	MOVL    4(SEQUENCE), LEFT; CMPL LEFT, $const_maxMatch; JA cut; \
last: \
	PUT_MATCH(LEFT); \
	ADDQ    $4, BINNED; ADDQ $12, SEQUENCE; CMPQ SEQUENCE, END; JB next

// CUT writes a piece of a long match, as nextPiece says.
#define CUT(cut, last) \
cut: \
	LEAL -const_minMatch(LEFT), AX; MOVL $const_maxMatch, DX; CMPL AX, DX; CMOVLHI DX, AX; \
	SUBL AX, LEFT; PUT_MATCH(AX); \
	CMPL LEFT, $const_maxMatch; JA cut; JMP last

// func symbolsVector(c *codes, w *lz.BitWriter, dst, literals *byte, sequences []lz.Sequence, binned *lz.Bins, sparse bool)
TEXT ·symbolsVector(SB), NOSPLIT, $8-65
	MOVQ    c+0(FP), CODES
	MOVQ    w+8(FP), AX
	MOVQ    dst+16(FP), OUT
	ADDQ    0(AX), OUT
	MOVQ    8(AX), BITS
	MOVQ    16(AX), COUNT
	MOVQ    literals+24(FP), LITERAL
	MOVQ    sequences_base+32(FP), SEQUENCE
	MOVQ    sequences_len+40(FP), END
	IMUL3Q  $12, END, END
	ADDQ    SEQUENCE, END
	MOVQ    binned+56(FP), BINNED
	MOVL    $256, NONE
	MOVBLZX sparse+64(FP), SOME
	ADDL    SOME, SOME
	PCALIGN $32

sequence:
	MOVL 0(SEQUENCE), LEFT
	CMPL LEFT, SOME
	JAE  several
	PUT_IF_LEFT(0)
	MATCH(sequence, cutAfterOne, lastAfterOne)
	JMP  done

several:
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
	MATCH(sequence, cutAfterFew, lastAfterFew)

done:
	MOVQ w+8(FP), AX
	SUBQ dst+16(FP), OUT
	MOVQ OUT, 0(AX)
	MOVQ BITS, 8(AX)
	MOVQ COUNT, 16(AX)
	RET

	CUT(cutAfterOne, lastAfterOne)
	CUT(cutAfterFew, lastAfterFew)
