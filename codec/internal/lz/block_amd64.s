//go:build !purego

#include "textflag.h"
#include "go_asm.h"

#define SEQUENCE SI
#define END      R8
#define FROM     R9
#define LAST     R10 // the last place from which 32 bytes can be read
#define TO       DI
#define BINS     R11
#define OTHER    R12 // turns one set of bins into the other
#define TABLE    R13
#define RECENT0  R14
#define RECENT1  R15
#define STATE    BP

#define BIN(n) MOVL $255, DX; CMPL n, DX; CMOVLLT n, DX; MOVBLZX (TABLE)(DX*1), DX

// func gatherVector(state *gathering, lengthBins *[256]uint8) int
TEXT ·gatherVector(SB), NOSPLIT, $8-24
	MOVQ   state+0(FP), STATE
	MOVQ   lengthBins+8(FP), TABLE
	MOVQ   gathering_sequences(STATE), SEQUENCE
	IMUL3Q $Sequence__size, gathering_sequences+8(STATE), END
	ADDQ   SEQUENCE, END
	MOVQ   gathering_data(STATE), FROM
	MOVQ   gathering_data+8(STATE), LAST
	LEAQ   -32(FROM)(LAST*1), LAST
	MOVQ   gathering_literals(STATE), TO
	LEAQ   gathering_bins(STATE), BINS
	LEAQ   (4*const_sequenceBins)(BINS), OTHER
	XORQ   BINS, OTHER
	XORL   RECENT0, RECENT0
	XORL   RECENT1, RECENT1
	PCALIGN $32

loop:
	MOVL    Sequence_Literals(SEQUENCE), AX
	LEAQ    (FROM)(AX*1), BX
	CMPQ    BX, LAST
	JG      stop
	VMOVDQU (FROM), Y0
	VMOVDQU Y0, (TO)
	CMPL    AX, $32
	JA      many

copied:
	ADDQ   AX, TO
	MOVL   Sequence_Length(SEQUENCE), CX
	LEAQ   (BX)(CX*1), FROM
	SUBL   $const_shortestMatch, CX
	BIN(CX)
	INCL   (4*const_lengthsAt)(BINS)(DX*4)

	// As DistanceBin.
	MOVL   Sequence_Distance(SEQUENCE), BX
	DECL   BX
	MOVL   BX, DX
	ORL    $2, DX
	LZCNTL DX, DX
	MOVL   $30, CX
	SUBL   DX, CX
	SHRXL  CX, BX, DX
	LEAL   (DX)(CX*2), CX
	CMPB   gathering_repeats(STATE), $0
	JEQ    count
	INCL   BX
	MOVL   $(const_repeatsAt+1-const_distancesAt), DX
	CMPL   BX, RECENT1
	CMOVLEQ DX, CX
	DECL   DX
	CMPL   BX, RECENT0
	CMOVLEQ DX, CX
	MOVL   RECENT0, RECENT1
	MOVL   BX, RECENT0
	BIN(AX)
	INCL   (4*const_runsAt)(BINS)(DX*4)

count:
	INCL (4*const_distancesAt)(BINS)(CX*4)
	XORQ OTHER, BINS
	ADDQ $Sequence__size, SEQUENCE
	CMPQ SEQUENCE, END
	JB   loop

stop:
	SUBQ gathering_data(STATE), FROM
	MOVQ FROM, gathering_at(STATE)
	SUBQ gathering_literals(STATE), TO
	MOVQ TO, gathering_gathered(STATE)
	MOVL RECENT0, gathering_recent(STATE)
	MOVL RECENT1, gathering_recent+4(STATE)
	MOVQ END, AX
	SUBQ SEQUENCE, AX
	XORL DX, DX
	MOVL $Sequence__size, CX
	DIVQ CX
	MOVQ AX, ret+16(FP)
	VZEROUPPER
	RET

many:
	MOVL $32, CX

more:
	VMOVDQU (FROM)(CX*1), Y0
	VMOVDQU Y0, (TO)(CX*1)
	ADDL    $32, CX
	CMPL    CX, AX
	JB      more
	JMP     copied
