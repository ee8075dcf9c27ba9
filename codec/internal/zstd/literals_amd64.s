//go:build !purego

#include "textflag.h"
#include "go_asm.h"

// LOAD puts a stream's next bits at the top of word, and a 1 at the bottom.
#define LOAD(position, word) \
	MOVQ position, word; SHRQ $3, word; MOVL position, AX; NOTL AX; ANDL $7, AX; INCL AX; \
	SHLXQ AX, -7(BP)(word*1), word; ORQ $1, word

#define LITERAL(word, to) \
	MOVQ word, AX; SHRQ $(64-const_maxCodeBits), AX; MOVWLZX (SI)(AX*2), AX; SHLXQ AX, word, word; MOVB AH, to

#define LITERALS(i) \
	LITERAL(R12, i(DI)); LITERAL(R13, i(DI)(BX*1)); LITERAL(R14, i(DI)(BX*2)); LITERAL(R15, i(DI)(DX*1))

#define USED(position, word) TZCNTQ word, word; SUBQ word, position

// func roundsVector(t *codeTable, dst, src *byte, stride, rounds int, positions *[4]int)
TEXT ·roundsVector(SB), NOSPLIT, $8-48
	MOVQ t+0(FP), SI
	MOVQ dst+8(FP), DI
	MOVQ src+16(FP), BP
	MOVQ stride+24(FP), BX
	LEAQ (BX)(BX*2), DX
	MOVQ rounds+32(FP), CX
	MOVQ positions+40(FP), AX
	MOVQ 0(AX), R8
	MOVQ 8(AX), R9
	MOVQ 16(AX), R10
	MOVQ 24(AX), R11
	PCALIGN $32

loop:
	LOAD(R8, R12); LOAD(R9, R13); LOAD(R10, R14); LOAD(R11, R15)
	LITERALS(0); LITERALS(1); LITERALS(2); LITERALS(3); LITERALS(4)
	USED(R8, R12); USED(R9, R13); USED(R10, R14); USED(R11, R15)
	ADDQ $const_perRound, DI
	DECQ CX
	JNZ  loop
	MOVQ positions+40(FP), AX
	MOVQ R8, 0(AX)
	MOVQ R9, 8(AX)
	MOVQ R10, 16(AX)
	MOVQ R11, 24(AX)
	RET

// Here the registers hold the places to write, so the positions stay in memory.
#define PAIR_LOAD(i, word) \
	MOVQ (places_positions+8*i)(BX), word; MOVL word, AX; SHRQ $3, word; NOTL AX; ANDL $7, AX; INCL AX; \
	SHLXQ AX, -7(BP)(word*1), word; ORQ $1, word

#define PAIR(word, to) \
	SHRXQ DI, word, AX; MOVL (SI)(AX*4), AX; SHLXQ AX, word, word; \
	MOVBLZX AH, DX; SHRL $16, AX; MOVW AX, (to); ADDQ DX, to

#define PAIRS PAIR(R12, R8); PAIR(R13, R9); PAIR(R14, R10); PAIR(R15, R11)

#define PAIR_USED(i, word) TZCNTQ word, word; SUBQ word, (places_positions+8*i)(BX)

#define OUT(i, to)  MOVQ (places_outs+8*i)(BX), to; ADDQ AX, to
#define SAVE(i, to) SUBQ AX, to; MOVQ to, (places_outs+8*i)(BX)

// func pairRoundsVector(p *pairTable, dst, src *byte, rounds int, at *places)
TEXT ·pairRoundsVector(SB), NOSPLIT, $8-40
	MOVQ p+0(FP), SI
	MOVQ dst+8(FP), AX
	MOVQ src+16(FP), BP
	MOVQ rounds+24(FP), CX
	MOVQ at+32(FP), BX
	MOVL $(64-const_pairBits), DI
	OUT(0, R8); OUT(1, R9); OUT(2, R10); OUT(3, R11)
	PCALIGN $32

loop:
	PAIR_LOAD(0, R12); PAIR_LOAD(1, R13); PAIR_LOAD(2, R14); PAIR_LOAD(3, R15)
	PAIRS; PAIRS; PAIRS; PAIRS
	PAIR_USED(0, R12); PAIR_USED(1, R13); PAIR_USED(2, R14); PAIR_USED(3, R15)
	DECQ CX
	JNZ  loop
	MOVQ dst+8(FP), AX
	SAVE(0, R8); SAVE(1, R9); SAVE(2, R10); SAVE(3, R11)
	RET
