//go:build !purego

#include "textflag.h"
#include "go_asm.h"

// A stream is a word with its next bits at the top, the count of those that are known to
// be valid, and the byte before which the rest lie. That is known a round ahead, so no lookup waits for a load.
#define START(i, word, count) \
	MOVQ (8*i)(CX), count; LEAQ -56(count), AX; ANDL $7, count; SHRQ $3, AX; ADDQ BP, AX; \
	MOVQ AX, (8*i)(SP); MOVL count, word; NOTL word; ANDL $7, word; INCL word; \
	SHLXQ word, (AX), word; ORL $56, count

#define REFILL(i, word, count) \
	MOVQ (8*i)(SP), BP; SHRXQ count, -8(BP), AX; ORQ AX, word; \
	RORXL $3, count, AX; MOVBLZX AX, AX; LEAQ -7(BP)(AX*1), BP; MOVQ BP, (8*i)(SP); \
	ORL  $56, count

// A round's literals gather in a vector register for each stream, since stores of bytes to four places in turn are slow.
#define LITERAL(i, word, count, to) \
	SHRXQ   CX, word, AX; MOVBLZX codeTable_lengths(SI)(AX*1), BP; SHLXQ BP, word, word; SUBL BP, count; \
	VPINSRB $i, codeTable_literals(SI)(AX*1), to, to

#define LITERALS(i) LITERAL(i, R12, R8, X0); LITERAL(i, R13, R9, X1); LITERAL(i, R14, R10, X2); LITERAL(i, R15, R11, X3)

#define FINISH(i, count) \
	MOVQ (8*i)(SP), AX; SUBQ src+16(FP), AX; ANDL $63, count; LEAQ (count)(AX*8), AX; MOVQ AX, (8*i)(CX)

// func roundsVector(t *codeTable, dst, src *byte, stride, rounds int, positions *[4]int)
TEXT ·roundsVector(SB), NOSPLIT, $32-48
	MOVQ t+0(FP), SI
	MOVQ dst+8(FP), DI
	MOVQ src+16(FP), BP
	MOVQ stride+24(FP), BX
	LEAQ (BX)(BX*2), DX
	MOVQ positions+40(FP), CX
	START(0, R12, R8); START(1, R13, R9); START(2, R14, R10); START(3, R15, R11)
	MOVL $(64-const_maxCodeBits), CX
	PCALIGN $32

loop:
	LITERALS(0); LITERALS(1); LITERALS(2); LITERALS(3); LITERALS(4)
	REFILL(0, R12, R8); REFILL(1, R13, R9); REFILL(2, R14, R10); REFILL(3, R15, R11)
	VMOVQ X0, (DI); VMOVQ X1, (DI)(BX*1); VMOVQ X2, (DI)(BX*2); VMOVQ X3, (DI)(DX*1)
	ADDQ $const_perRound, DI
	DECQ rounds+32(FP)
	JNZ  loop
	MOVQ positions+40(FP), CX
	FINISH(0, R8); FINISH(1, R9); FINISH(2, R10); FINISH(3, R11)
	RET

// Here the registers hold the places to write, so the positions stay in memory.
// A word has a 1 below its bits, which tells how many have been used.
#define PAIR_LOAD(i, word) \
	TZCNTQ word, word; MOVQ (places_positions+8*i)(BX), AX; SUBQ word, AX; MOVQ AX, (places_positions+8*i)(BX); \
	MOVL   AX, DX; NOTL DX; ANDL $7, DX; INCL DX; SHRQ $3, AX; \
	SHLXQ  DX, -7(BP)(AX*1), word; ORQ $1, word

#define PAIR(word, to) \
	SHRXQ   DI, word, AX; MOVBLZX (SI)(AX*4), DX; SHLXQ DX, word, word; \
	MOVWLZX 2(SI)(AX*4), DX; MOVW DX, (to); MOVBLZX 1(SI)(AX*4), DX; ADDQ DX, to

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
	MOVL $1, R12; MOVL $1, R13; MOVL $1, R14; MOVL $1, R15
	PCALIGN $32

loop:
	PAIR_LOAD(0, R12); PAIR_LOAD(1, R13); PAIR_LOAD(2, R14); PAIR_LOAD(3, R15)
	PAIRS; PAIRS; PAIRS; PAIRS
	DECQ CX
	JNZ  loop
	PAIR_USED(0, R12); PAIR_USED(1, R13); PAIR_USED(2, R14); PAIR_USED(3, R15)
	MOVQ dst+8(FP), AX
	SAVE(0, R8); SAVE(1, R9); SAVE(2, R10); SAVE(3, R11)
	RET
