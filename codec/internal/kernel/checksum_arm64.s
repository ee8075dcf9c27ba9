//go:build !purego

#include "textflag.h"

// ROW adds the 16 values in V0 and V1 to their sums, and those to theirs.
#define ROW \
	VUADDW V0.H4, V16.S4, V16.S4; VUADDW2 V0.H8, V17.S4, V17.S4; \
	VUADDW V1.H4, V18.S4, V18.S4; VUADDW2 V1.H8, V19.S4, V19.S4; \
	VADD   V16.S4, V20.S4, V20.S4; VADD V17.S4, V21.S4, V21.S4; \
	VADD   V18.S4, V22.S4, V22.S4; VADD V19.S4, V23.S4, V23.S4

// func sumColumns(c *columns, b *byte, rows int, words bool)
TEXT ·sumColumns(SB), NOSPLIT, $0-25
	MOVD  c+0(FP), R0
	MOVD  b+8(FP), R1
	MOVD  rows+16(FP), R2
	MOVBU words+24(FP), R3
	ADD   $64, R0, R4
	VLD1  (R0), [V16.S4, V17.S4, V18.S4, V19.S4]
	VLD1  (R4), [V20.S4, V21.S4, V22.S4, V23.S4]
	CBNZ  R3, bigEndian

bytes:
	VLD1.P 16(R1), [V2.B16]
	VUXTL  V2.B8, V0.H8
	VUXTL2 V2.B16, V1.H8
	ROW
	SUBS   $1, R2
	BNE    bytes
	B      done

bigEndian:
	VLD1.P 32(R1), [V0.B16, V1.B16]
	VREV16 V0.B16, V0.B16
	VREV16 V1.B16, V1.B16
	ROW
	SUBS   $1, R2
	BNE    bigEndian

done:
	VST1 [V16.S4, V17.S4, V18.S4, V19.S4], (R0)
	VST1 [V20.S4, V21.S4, V22.S4, V23.S4], (R4)
	RET
