//go:build !purego

#include "textflag.h"
#include "go_asm.h"
#include "lanes_amd64.h"

// A float's exponent and first bits are a number's bin, but for the smallest, which are their own.
#define BIN(n, fractionBits, bias, smallest, to) \
	VCVTDQ2PS n, to; VPSRLD $(23-fractionBits), to, to; VPSUBD bias, to, to; \
	VPMINUD   smallest, n, n; VPMAXSD n, to, to

// As lengthBins, whose last has a bin of its own.
#define LENGTH_BIN(n, to) VPMINUD Y10, n, n; VPCMPEQD Y10, n, Y7; BIN(n, 2, Y11, Y12, to); VPSUBD Y7, to, to

// func binVector(binned *Bins, sequences []Sequence, repeats bool)
TEXT ·binVector(SB), NOSPLIT, $0-33
	MOVQ     binned+0(FP), DI
	MOVQ     sequences_base+8(FP), SI
	MOVQ     sequences_len+16(FP), CX
	MOVBLZX  repeats+32(FP), BX
	ORDER(LENGTH_BACK, X8, Y8)
	ORDER(DISTANCE_ORDER, X9, Y9)
	SPREAD($255, X10, Y10)
	SPREAD($(4*128), X11, Y11)
	SPREAD($const_shortestMatch, X12, Y12) // which is also the largest length that is its own bin
	SPREAD($(2*127), X13, Y13)
	SPREAD($1, X14, Y14)
	VPXOR    Y15, Y15, Y15 // the last 8 distances
	PCALIGN  $32

loop:
	VMOVDQU (SI), Y0
	VMOVDQU 32(SI), Y1
	VMOVDQU 64(SI), Y2
	BLEND_THIRDS(Y2, Y0, Y1, Y3)
	BLEND_THIRDS(Y1, Y2, Y0, Y4)
	VPERMD  Y3, Y8, Y3
	VPERMD  Y4, Y9, Y4
	VPSUBD  Y14, Y4, Y5
	BIN(Y5, 1, Y13, Y14, Y6)
	VPSUBD  Y12, Y3, Y5
	LENGTH_BIN(Y5, Y3)
	TESTL   BX, BX
	JNZ     repeats

store:
	VPSLLD  $(8*Bins_Distance), Y6, Y6
	VPOR    Y6, Y3, Y3
	VMOVDQU Y3, (DI)
	ADDQ    $(const_lanes*Sequence__size), SI
	ADDQ    $(const_lanes*Bins__size), DI
	SUBQ    $const_lanes, CX
	JG      loop
	VZEROUPPER
	RET

repeats:
	BLEND_THIRDS(Y0, Y1, Y2, Y5)
	ORDER(LITERALS_ORDER, X0, Y0)
	VPERMD     Y5, Y0, Y5
	LENGTH_BIN(Y5, Y0)
	VPSLLD     $(8*Bins_Literals), Y0, Y0
	VPOR       Y0, Y3, Y3
	VPERM2I128 $0x21, Y4, Y15, Y0
	VMOVDQA    Y4, Y15
	SPREAD($(const_repeatsAt+1-const_distancesAt), X2, Y2)
	VPALIGNR   $8, Y0, Y4, Y1
	VPCMPEQD   Y4, Y1, Y1
	VPBLENDVB  Y1, Y2, Y6, Y6
	VPSUBD     Y14, Y2, Y2
	VPALIGNR   $12, Y0, Y4, Y1
	VPCMPEQD   Y4, Y1, Y1
	VPBLENDVB  Y1, Y2, Y6, Y6
	JMP        store

#define SEQUENCE SI
#define BINNED   BX
#define END      R8
#define FROM     R9
#define TO       DI
#define BINS     R11

#define COUNT(i, field, first) MOVBLZX (i*Bins__size+field)(BINNED), DX; INCL (4*(i*const_sequenceBins+first))(BINS)(DX*4)

// GATHER takes the first or second sequence of a pair. Each has its own set of bins.
#define GATHER(i, many, copied) \
	MOVL    (i*Sequence__size+Sequence_Literals)(SEQUENCE), AX; \
	VMOVDQU (FROM), X0; VMOVDQU X0, (TO); CMPL AX, $16; JA many; \
copied: \
	ADDQ    AX, TO; ADDL (i*Sequence__size+Sequence_Length)(SEQUENCE), AX; ADDQ AX, FROM; \
	COUNT(i, Bins_Length, const_lengthsAt); COUNT(i, Bins_Distance, const_distancesAt)

#define MANY(many, more, copied) \
many: \
	MOVL    $16, CX; \
more: \
	VMOVDQU (FROM)(CX*1), Y0; VMOVDQU Y0, (TO)(CX*1); ADDL $32, CX; CMPL CX, AX; JB more; \
	JMP     copied

// func gatherVector(state *gathering, pairs int)
TEXT ·gatherVector(SB), NOSPLIT, $0-16
	MOVQ    state+0(FP), R10
	MOVQ    gathering_sequences(R10), SEQUENCE
	MOVQ    gathering_binned(R10), BINNED
	MOVQ    pairs+8(FP), END
	LEAQ    (BINNED)(END*8), END
	MOVQ    gathering_data(R10), FROM
	MOVQ    gathering_literals(R10), TO
	LEAQ    gathering_bins(R10), BINS
	MOVBLZX gathering_repeats(R10), R12
	PCALIGN $32

loop:
	GATHER(0, many0, copied0)
	GATHER(1, many1, copied1)
	TESTL R12, R12
	JNZ   runs

next:
	ADDQ $(2*Sequence__size), SEQUENCE
	ADDQ $(2*Bins__size), BINNED
	CMPQ BINNED, END
	JB   loop
	SUBQ gathering_data(R10), FROM
	MOVQ FROM, gathering_at(R10)
	SUBQ gathering_literals(R10), TO
	MOVQ TO, gathering_gathered(R10)
	VZEROUPPER
	RET

runs:
	COUNT(0, Bins_Literals, const_runsAt)
	COUNT(1, Bins_Literals, const_runsAt)
	JMP next

	MANY(many0, more0, copied0)
	MANY(many1, more1, copied1)
