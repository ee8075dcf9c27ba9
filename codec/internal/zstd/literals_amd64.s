//go:build !purego

#include "textflag.h"
#include "go_asm.h"

// A stream is a word, its address, and a window: the word's bits that are looked up next, as BEXTR takes
// them. A refill moves the word so that the window starts in its byte 5. The address is kept with WORD_BACK
// added, which cancels that 5, and the window's width, in window>>3.
#define WORD_BACK (-5-32*const_maxCodeBits)

#define START(i, word, from, window) \
	MOVQ (8*i)(AX), window; SUBQ $const_maxCodeBits, window; \
	MOVQ window, from; SHRQ $3, from; LEAQ -5(CX)(from*1), from; MOVQ (from), word; ADDQ $WORD_BACK, from; \
	ANDL $7, window; ORL $(256*const_maxCodeBits+40), window

// A round's literals gather in a vector register for each stream, since stores of bytes to four places in turn are slow.
#define LOOK_UP(k, window, to) SUBB codeTable_lengths(SI)(AX*1), window; VPINSRB $k, codeTable_literals(SI)(AX*1), to, to

#define LITERAL(k, word, from, window, to) BEXTRQ window, word, AX; LOOK_UP(k, window, to)

// The next word is loaded while the old one's last literal is looked up, so that nothing waits for it.
#define REFILL(k, word, from, window, to) \
	BEXTRQ window, word, AX; MOVL window, CX; SHRL $3, CX; \
	MOVQ   (from)(CX*1), word; LEAQ (WORD_BACK)(from)(CX*1), from; \
	ANDL   $~0x38, window; ORL $40, window; LOOK_UP(k, window, to)

#define EACH(STEP, k) STEP(k, R8, R12, BX, X0); STEP(k, R9, R13, DX, X1); STEP(k, R10, R14, BP, X2); STEP(k, R11, R15, DI, X3)

#define FINISH(i, from, window) \
	SUBQ $WORD_BACK, from; SUBQ CX, from; ANDL $63, window; LEAQ const_maxCodeBits(window)(from*8), from; MOVQ from, (8*i)(AX)

// func roundsVector(t *codeTable, dst, src *byte, stride, rounds int, positions *[4]int)
TEXT ·roundsVector(SB), NOSPLIT, $16-48
	MOVQ t+0(FP), SI
	MOVQ dst+8(FP), AX
	MOVQ AX, out-8(SP)
	MOVQ src+16(FP), CX
	MOVQ positions+40(FP), AX
	START(0, R8, R12, BX); START(1, R9, R13, DX); START(2, R10, R14, BP); START(3, R11, R15, DI)
	PCALIGN $32

loop:
	EACH(REFILL, 0); EACH(LITERAL, 1); EACH(LITERAL, 2)
	EACH(REFILL, 3); EACH(LITERAL, 4); EACH(LITERAL, 5)
	EACH(REFILL, 6); EACH(LITERAL, 7); EACH(LITERAL, 8)
	EACH(REFILL, 9); EACH(LITERAL, 10); EACH(LITERAL, 11)
	MOVQ  out-8(SP), AX
	MOVQ  stride+24(FP), CX
	VMOVDQU X0, (AX); VMOVDQU X1, (AX)(CX*1); VMOVDQU X2, (AX)(CX*2); ADDQ CX, AX; VMOVDQU X3, (AX)(CX*2)
	ADDQ  $const_perVectorRound, out-8(SP)
	DECQ  rounds+32(FP)
	JNZ   loop
	MOVQ  src+16(FP), CX
	MOVQ  positions+40(FP), AX
	FINISH(0, R12, BX); FINISH(1, R13, DX); FINISH(2, R14, BP); FINISH(3, R15, DI)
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
