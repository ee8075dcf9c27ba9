//go:build !purego

#include "textflag.h"

#define EQUAL(at) VMOVDQU at(SI), Y0; VPCMPEQB at(SI)(BX*1), Y0, Y0; VPMOVMSKB Y0, AX; MOVL AX, (at/8)(DI)

// func equalBitsVector(words []uint64, data *byte, distance int)
TEXT ·equalBitsVector(SB), NOSPLIT, $0-40
	MOVQ words_base+0(FP), DI
	MOVQ words_len+8(FP), CX
	MOVQ data+24(FP), SI
	MOVQ distance+32(FP), BX

loop:
	EQUAL(0); EQUAL(32)
	ADDQ $64, SI
	ADDQ $8, DI
	DECQ CX
	JNZ  loop
	VZEROUPPER
	RET
