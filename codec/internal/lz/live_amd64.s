//go:build !purego

#include "textflag.h"

#define SAME(at, to) VMOVDQU at(SI), to; VPCMPEQQ (at+8)(SI), to, to

// func markLive(sets []byte, data *byte)
TEXT ·markLive(SB), NOSPLIT, $0-32
	MOVQ      sets_base+0(FP), DI
	MOVQ      sets_len+8(FP), CX
	MOVQ      data+24(FP), SI
	MOVQ      $0x0703060205010400, AX // packing leaves the even groups in the low half
	VMOVQ     AX, X4
	VPMOVZXBD X4, Y4
	VPCMPEQD  Y5, Y5, Y5

loop:
	SAME(0, Y0); SAME(32, Y1); SAME(64, Y2); SAME(96, Y3)
	VPACKSSDW Y1, Y0, Y0
	VPACKSSDW Y3, Y2, Y2
	VPACKSSWB Y2, Y0, Y0
	VPCMPEQD  Y5, Y0, Y0
	VPERMD    Y0, Y4, Y0
	VMOVMSKPS Y0, AX
	NOTL      AX
	MOVB      AX, (DI)
	ADDQ      $128, SI
	INCQ      DI
	DECQ      CX
	JNZ       loop
	VZEROUPPER
	RET
