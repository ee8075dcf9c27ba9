//go:build !purego

#include "textflag.h"
#include "go_asm.h"

#define SRC    R8
#define AT     SI
#define END    R9
#define SHIFT  R10
#define REACH  R11 // from the lowest position to AT
#define HITS   DI
#define COUNT  R12
#define WORD   R13
#define SECOND R14 // the second table
#define SIZE   R15

// EXCHANGE enters AT, and gives the bytes between it and the position that it replaces.
#define EXCHANGE(table, prime, between) \
	MOVQ  WORD, AX; IMULQ prime, AX; SHRXQ SHIFT, AX, DX; \
	SHRQ  $const_tagShift, AX; ADDL AT, AX; \
	MOVL  (table)(DX*4), between; MOVL AX, (table)(DX*4); NOTL between; ADDL AX, between

#define RECORD(between) \
	LEAL -1(AT), AX; SUBL between, AX; MOVL AT, hit_at(HITS)(COUNT*8); MOVL AX, hit_from(HITS)(COUNT*8); \
	CMPL between, REACH; ADCQ $0, COUNT; \
	ADDQ SIZE, REACH; ADDQ SIZE, AT; CMPQ AT, END

// func lookUpCells(c *cells, data *byte, b *batch) int
TEXT ·lookUpCells(SB), NOSPLIT, $16-32
	MOVQ  c+0(FP), CX
	MOVQ  data+8(FP), SRC
	MOVQ  b+16(FP), BX
	MOVQ  batch_at(BX), AT
	MOVQ  batch_end(BX), END
	MOVQ  AT, REACH
	SUBQ  batch_lowest(BX), REACH
	MOVQ  cells_shift(CX), SHIFT
	MOVQ  (cells_kind+cellSearch_size)(CX), SIZE
	MOVQ  cells_tables+24(CX), SECOND
	LEAQ  cells_hits(CX), HITS
	MOVQ  cells_tables(CX), BP
	XORL  COUNT, COUNT
	MOVQ  batch_primes(BX), AX
	MOVQ  AX, first-8(SP)
	MOVQ  batch_primes+8(BX), AX
	MOVQ  AX, second-16(SP)
	TESTQ AX, AX
	JNZ   two
	PCALIGN $32

one:
	MOVQ (SRC)(AT*1), WORD
	EXCHANGE(BP, first-8(SP), BX)
	RECORD(BX)
	JB   one
	MOVQ COUNT, ret+24(FP)
	RET

two:
	MOVQ    (SRC)(AT*1), WORD
	EXCHANGE(BP, first-8(SP), BX)
	EXCHANGE(SECOND, second-16(SP), CX)
	CMPL    BX, REACH
	CMOVLCC CX, BX
	RECORD(BX)
	JB      two
	MOVQ    COUNT, ret+24(FP)
	RET

#define DONE  R10
#define FOUND R11
#define LAST  R12 // the last cell that has the rest of a span after it
#define LEAST R13
#define FROM  BX
#define STOP  CX
#define ZERO  R15
#define GAP   R14 // from the last match to the cell

// func chooseHits(s *search, hits []hit, least int) int
TEXT ·chooseHits(SB), NOSPLIT, $8-48
	MOVQ   s+0(FP), BP
	MOVQ   hits_base+8(FP), HITS
	MOVQ   hits_len+16(FP), END
	LEAQ   (HITS)(END*8), END
	MOVQ   least+32(FP), LEAST
	MOVQ   search_data(BP), SRC
	MOVQ   search_data+8(BP), LAST
	SUBQ   $const_span, LAST
	MOVQ   search_done(BP), DONE
	XORL   ZERO, ZERO
	IMUL3Q $Sequence__size, search_found+8(BP), FOUND
	ADDQ   search_found(BP), FOUND
	PCALIGN $32

loop:
	MOVL      hit_at(HITS), AT
	MOVL      hit_from(HITS), FROM
	CMPQ      AT, LAST
	JG        stop
	VMOVDQU   -const_cellBack(SRC)(AT*1), Y0
	VPCMPEQB  -const_cellBack(SRC)(FROM*1), Y0, Y0
	VPMOVMSKB Y0, AX
	NOTL      AX
	MOVL      AX, STOP
	MOVQ      AT, GAP
	SUBQ      DONE, GAP
	SHRL      $const_cellBack, STOP
	JZ        extend
	TZCNTL    STOP, STOP

measured:
	// AX is how far back the match starts, and then its length.
	SHLL    $(32-const_cellBack), AX
	ORL     $(1<<(31-const_cellBack)), AX
	LZCNTL  AX, AX
	MOVL    GAP, DX
	SUBL    AX, DX
	CMOVLCS GAP, AX
	CMOVLCS ZERO, DX
	ADDL    STOP, AX
	ADDQ    AT, STOP
	SUBL    FROM, AT
	MOVL    DX, Sequence_Literals(FOUND)
	MOVL    AX, Sequence_Length(FOUND)
	MOVL    AT, Sequence_Distance(FOUND)
	LEAQ    Sequence__size(FOUND), DX
	SUBQ    LEAST, AX
	ORQ     GAP, AX
	CMOVQPL STOP, DONE
	CMOVQPL DX, FOUND

next:
	ADDQ $hit__size, HITS
	CMPQ HITS, END
	JB   loop

stop:
	MOVQ DONE, search_done(BP)
	MOVQ FOUND, AX
	SUBQ search_found(BP), AX
	XORL DX, DX
	MOVL $Sequence__size, CX
	DIVQ CX
	MOVQ AX, search_found+8(BP)
	SUBQ HITS, END
	SHRQ $3, END
	MOVQ END, ret+40(FP)
	VZEROUPPER
	RET

extend:
	TESTQ GAP, GAP
	JS    next
	MOVL  $(const_span-const_cellBack), STOP

more:
	// A match that nears the end is left to Go.
	LEAQ      (AT)(STOP*1), DX
	CMPQ      DX, LAST
	JG        stop
	VMOVDQU   (SRC)(DX*1), Y0
	LEAQ      (FROM)(STOP*1), DX
	VPCMPEQB  (SRC)(DX*1), Y0, Y0
	VPMOVMSKB Y0, DX
	ADDL      $const_span, STOP
	INCL      DX
	JZ        more
	TZCNTL    DX, DX
	LEAL      -const_span(STOP)(DX*1), STOP
	JMP       measured
