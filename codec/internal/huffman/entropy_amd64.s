//go:build !purego

#include "textflag.h"
#include "go_asm.h"

#define SPREAD(value, x, y) MOVL $value, AX; VMOVD AX, x; VPBROADCASTD x, y

// FOLD combines the four quarters of a register in its lowest.
#define FOLD(op, x, y) VEXTRACTI128 $1, y, X0; op X0, x, x; VPSRLDQ $8, x, X0; op X0, x, x

// Its logarithms are those of Log2, but still have their bias.
//
// func sumCounts(s *sums, counts []uint32)
TEXT ·sumCounts(SB), NOSPLIT, $0-32
	MOVQ  counts_base+8(FP), SI
	MOVQ  counts_len+16(FP), CX
	SPREAD(const_bend0, X8, Y8); SPREAD(const_bend1, X9, Y9); SPREAD(const_bend2, X10, Y10); SPREAD(0xffff, X11, Y11)
	VPXOR Y12, Y12, Y12 // total
	VPXOR Y13, Y13, Y13 // terms
	VPXOR Y14, Y14, Y14 // most

loop:
	VMOVDQU   (SI), Y0
	VPADDD    Y0, Y12, Y12
	VPMAXUD   Y0, Y14, Y14
	VCVTDQ2PS Y0, Y1
	VPSRLD    $(23-const_LogShift), Y1, Y1
	VPMULHUW  Y1, Y10, Y2
	VPSUBD    Y2, Y9, Y2
	VPMULHUW  Y1, Y2, Y2
	VPSUBD    Y2, Y8, Y2
	VPANDN    Y11, Y1, Y3
	VPMULHUW  Y1, Y3, Y3
	VPMULHUW  Y2, Y3, Y3
	VPADDD    Y3, Y1, Y1
	VPMULUDQ  Y0, Y1, Y2
	VPSRLQ    $32, Y0, Y0
	VPSRLQ    $32, Y1, Y1
	VPMULUDQ  Y0, Y1, Y1
	VPADDQ    Y1, Y2, Y1
	VPADDQ    Y1, Y13, Y13
	ADDQ      $32, SI
	SUBQ      $8, CX
	JNZ       loop

	MOVQ    s+0(FP), DI
	FOLD(VPADDD, X12, Y12); FOLD(VPADDQ, X13, Y13); FOLD(VPMAXUD, X14, Y14)
	VPHADDD X12, X12, X12
	VPSRLQ  $32, X14, X0
	VPMAXUD X0, X14, X14
	VMOVD   X12, AX
	VMOVD   X14, BX
	MOVQ    AX, sums_total(DI)
	VMOVQ   X13, sums_terms(DI)
	MOVQ    BX, sums_most(DI)
	VZEROUPPER
	RET
