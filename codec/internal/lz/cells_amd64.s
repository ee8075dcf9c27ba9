//go:build !purego

#include "textflag.h"
#include "go_asm.h"
#include "lanes_amd64.h"

#define EXCHANGE(i) \
	MOVL (batch_slots+4*i)(R8)(CX*4), AX; MOVL (4*i)(DI)(CX*4), DX; \
	MOVL (R9)(AX*4), BX; MOVL DX, (R9)(AX*4); SUBL BX, DX; MOVL DX, (4*i)(DI)(CX*4)

// func exchangeCells(b *batch, l *lookup, data *byte, n int)
TEXT ·exchangeCells(SB), NOSPLIT, $0-32
	MOVQ b+0(FP), R8
	MOVQ l+8(FP), R10
	MOVQ data+16(FP), SI
	MOVQ n+24(FP), R11
	MOVQ lookup_gaps(R10), DI
	MOVQ lookup_size(R10), BX
	ADDQ lookup_at(R10), SI

	// Y8 takes the first halves of two cells from 16 bytes, and then their second halves.
	IMUL3Q       $0x01010101, BX, AX
	SHLQ         $32, AX
	MOVQ         $0x0302010003020100, DX
	ADDQ         DX, AX
	VMOVQ        AX, X8
	MOVQ         $0x0404040404040404, DX
	ADDQ         DX, AX
	VPINSRQ      $1, AX, X8, X8
	VINSERTI128  $1, X8, Y8, Y8
	VPBROADCASTD lookup_low(R10), Y9
	VPBROADCASTD lookup_high(R10), Y10
	VMOVQ        lookup_log(R10), X11
	MOVL         $32, AX
	VMOVQ        AX, X12
	VPSUBQ       X11, X12, X12
	VPBROADCASTD lookup_size(R10), Y14
	ORDER(IN_ORDER, X13, Y13)
	VPMULLD      Y14, Y13, Y13
	VPBROADCASTD lookup_at(R10), Y0
	VPADDD       Y0, Y13, Y13           // the positions
	VPSLLD       $3, Y14, Y14
	LEAQ         (BX)(BX*2), DX
	XORL         CX, CX
	PCALIGN      $32

hash:
	VMOVDQU     (SI), X0
	VMOVDQU     (SI)(BX*2), X1
	VINSERTI128 $1, (SI)(BX*4), Y0, Y0
	VINSERTI128 $1, (SI)(DX*2), Y1, Y1
	VPSHUFB     Y8, Y0, Y0
	VPSHUFB     Y8, Y1, Y1
	VPUNPCKLQDQ Y1, Y0, Y2
	VPUNPCKHQDQ Y1, Y0, Y3
	VPMULLD     Y9, Y2, Y2
	VPMULLD     Y10, Y3, Y3
	VPADDD      Y3, Y2, Y2
	VPSRLD      X12, Y2, Y0
	VPSLLD      X11, Y2, Y1
	VPADDD      Y13, Y1, Y1
	VPADDD      Y14, Y13, Y13
	VMOVDQU     Y0, batch_slots(R8)(CX*4)
	VMOVDQU     Y1, (DI)(CX*4)
	LEAQ        (SI)(BX*8), SI
	ADDQ        $const_lanes, CX
	CMPQ        CX, R11
	JB          hash

	MOVQ    lookup_table(R10), R9
	XORL    CX, CX
	PCALIGN $32

exchange:
	EXCHANGE(0); EXCHANGE(1); EXCHANGE(2); EXCHANGE(3); EXCHANGE(4); EXCHANGE(5); EXCHANGE(6); EXCHANGE(7)
	ADDQ $const_lanes, CX
	CMPQ CX, R11
	JB   exchange
	VZEROUPPER
	RET

// WITHIN sets the lanes of to in which a gap is from 1 to the reach in Y2.
#define WITHIN(gaps, to) VPADDD Y15, gaps, to; VPMAXUD Y2, to, Y3; VPCMPEQD Y3, to, to; VPXOR Y15, to, to

// func findCellHits(c *cells, second *column, packings *[256]uint64, at, n int) int
TEXT ·findCellHits(SB), NOSPLIT, $0-48
	MOVQ         c+0(FP), R8
	MOVQ         second+8(FP), SI
	MOVQ         packings+16(FP), R9
	MOVQ         n+32(FP), R11
	VPBROADCASTD cells_window(R8), Y11
	VPBROADCASTD (cells_kind+cellSearch_size)(R8), Y14
	SPREAD($const_cellBack, X12, Y12)
	ORDER(IN_ORDER, X13, Y13)
	VPMULLD      Y14, Y13, Y13
	MOVQ         at+24(FP), DX
	SPREAD(DX, X0, Y0)
	VPADDD       Y0, Y13, Y13
	VPSLLD       $3, Y14, Y14
	VPCMPEQD     Y15, Y15, Y15
	ADDQ         $cells_batch, R8
	XORL         CX, CX
	XORL         DI, DI
	PCALIGN      $32

loop:
	VPSUBD    Y12, Y13, Y2
	VPMINUD   Y11, Y2, Y2
	VMOVDQU   batch_gaps(R8)(CX*4), Y0
	VMOVDQU   (SI)(CX*4), Y1
	WITHIN(Y0, Y4)
	VBLENDVPS Y4, Y0, Y1, Y0
	WITHIN(Y0, Y4)
	VMOVMSKPS Y4, AX
	VPMOVZXBD (R9)(AX*8), Y4
	VPSUBD    Y0, Y13, Y0
	VPERMD    Y13, Y4, Y1
	VPERMD    Y0, Y4, Y0
	VMOVDQU   Y1, batch_at(R8)(DI*4)
	VMOVDQU   Y0, batch_from(R8)(DI*4)
	POPCNTL   AX, AX
	ADDQ      AX, DI
	VPADDD    Y14, Y13, Y13
	ADDQ      $const_lanes, CX
	CMPQ      CX, R11
	JB        loop
	MOVQ      DI, ret+40(FP)
	VZEROUPPER
	RET

#define SRC   R8
#define BATCH R9
#define DONE  R10
#define TAKEN R11
#define LAST  R12 // the last cell that has the rest of a span after it
#define END   R13
#define HIT   DI
#define AT    SI
#define FROM  BX
#define STOP  CX

// func chooseHits(b *batch, s *search, hits int) int
TEXT ·chooseHits(SB), NOSPLIT, $0-32
	MOVQ    b+0(FP), BATCH
	MOVQ    s+8(FP), R14
	MOVQ    hits+16(FP), END
	MOVQ    search_data(R14), SRC
	MOVQ    search_data+8(R14), LAST
	SUBQ    $const_span, LAST
	MOVQ    search_done(R14), DONE
	MOVL    DONE, batch_stopped(BATCH)
	XORL    HIT, HIT
	XORL    TAKEN, TAKEN
	PCALIGN $32

loop:
	// Every hit is written down, and counts only if the last match has not covered it.
	MOVL      batch_at(BATCH)(HIT*4), AT
	MOVL      batch_from(BATCH)(HIT*4), FROM
	CMPQ      AT, LAST
	JG        chosen
	VMOVDQU   -const_cellBack(SRC)(AT*1), Y0
	VPCMPEQB  -const_cellBack(SRC)(FROM*1), Y0, Y0
	VPMOVMSKB Y0, AX
	NOTL      AX
	MOVL      AT, batch_takenAt(BATCH)(TAKEN*4)
	MOVL      FROM, batch_takenFrom(BATCH)(TAKEN*4)
	MOVL      AX, batch_unequal(BATCH)(TAKEN*4)
	SHRL      $const_cellBack, AX
	JZ        extend
	TESTB     $((1<<const_shortestMatch)-1), AX
	JNZ       next
	TZCNTL    AX, STOP

measured:
	ADDL    AT, STOP
	MOVL    STOP, (batch_stopped+4)(BATCH)(TAKEN*4)
	CMPL    AT, DONE
	CMOVLCC STOP, DONE
	SBBQ    $-1, TAKEN

next:
	INCQ HIT
	CMPQ HIT, END
	JB   loop

chosen:
	MOVQ   HIT, ret+24(FP)
	MOVQ   DONE, search_done(R14)
	IMUL3Q $Sequence__size, search_found+8(R14), DI
	ADDQ   search_found(R14), DI
	ADDQ   TAKEN, search_found+8(R14)
	ORDER(LITERALS_ORDER, X10, Y10)
	ORDER(LENGTH_ORDER, X11, Y11)
	ORDER(DISTANCE_ORDER, X12, Y12)
	SPREAD($((1<<const_cellBack)-1), X13, Y13)
	SPREAD($(127+const_cellBack-1), X14, Y14)
	SPREAD($const_cellBack, X15, Y15)
	XORL   CX, CX

sequences:
	// The exponent of a float tells the last byte before the cell that differs.
	VPAND     batch_unequal(BATCH)(CX*4), Y13, Y0
	VCVTDQ2PS Y0, Y0
	VPSRLD    $23, Y0, Y0
	VPSUBD    Y0, Y14, Y0
	VPMINUD   Y15, Y0, Y0
	VMOVDQU   batch_takenAt(BATCH)(CX*4), Y1
	VMOVDQU   batch_stopped(BATCH)(CX*4), Y2
	VMOVDQU   (batch_stopped+4)(BATCH)(CX*4), Y3
	VPSUBD    Y0, Y1, Y0
	VPMAXSD   Y2, Y0, Y0                              // the starts
	VPSUBD    Y2, Y0, Y2
	VPSUBD    Y0, Y3, Y3
	VPSUBD    batch_takenFrom(BATCH)(CX*4), Y1, Y4
	VPERMD    Y2, Y10, Y2
	VPERMD    Y3, Y11, Y3
	VPERMD    Y4, Y12, Y4
	BLEND_THIRDS(Y2, Y3, Y4, Y0)
	BLEND_THIRDS(Y4, Y2, Y3, Y1)
	BLEND_THIRDS(Y3, Y4, Y2, Y5)
	VMOVDQU   Y0, (DI)
	VMOVDQU   Y1, 32(DI)
	VMOVDQU   Y5, 64(DI)
	ADDQ      $(const_lanes*Sequence__size), DI
	ADDQ      $const_lanes, CX
	CMPQ      CX, TAKEN
	JB        sequences
	VZEROUPPER
	RET

extend:
	CMPL AT, DONE
	JB   next
	MOVL $(const_span-const_cellBack), STOP

more:
	// A match that nears the end is left to Go.
	LEAQ      (AT)(STOP*1), DX
	CMPQ      DX, LAST
	JG        chosen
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
