//go:build !purego

#include "textflag.h"
#include "go_asm.h"

// HASHES leaves the short hash of a position in AX, and the long in BX.
#define HASHES(at) \
	MOVQ  (R8)(at*1), AX; MOVQ AX, BX; MOVQ 8(R8)(at*1), DX; \
	IMULQ chains_primes(R15), AX; IMULQ chains_primes+8(R15), BX; IMULQ chains_primes+16(R15), DX; \
	ADDQ  DX, BX; SHRXQ R13, AX, AX; SHRXQ R14, BX, BX

// ENTER links the position SI, which has a pair of hashes, and moves on.
#define ENTER(pair, offset) \
	MOVL pair, AX; SHRQ $32, pair; \
	MOVL (R9)(AX*4), DX; MOVL SI, (R9)(AX*4); MOVL DX, offset(R11); \
	MOVL (R10)(pair*4), DX; MOVL SI, (R10)(pair*4); MOVL DX, offset(R12); \
	INCQ SI

#define LINKRUN(offset) \
	VPADDD offset(DI), Y0, Y1; VMOVDQU Y1, offset(R11); VMOVDQU Y1, offset(R12)

// A load may have to wait for the addresses of all earlier stores. So a group's hashes are made
// before any is used, and are then loaded four at a time.
//
// func linkVector(c *chains, data *byte, from, to int, stepsBack *[linkGroup]int32)
TEXT ·linkVector(SB), NOSPLIT, $264-40
	MOVQ c+0(FP), R15
	MOVQ data+8(FP), R8
	MOVQ from+16(FP), SI
	MOVQ chains_heads(R15), R9
	MOVQ chains_heads+24(R15), R10

group:
	CMPQ SI, to+24(FP)
	JAE  done
	MOVQ chains_links+8(R15), AX
	MOVQ chains_links+32(R15), BX
	DECQ AX
	DECQ BX
	ANDQ SI, AX
	ANDQ SI, BX
	MOVQ chains_links(R15), R11
	MOVQ chains_links+24(R15), R12
	LEAQ (R11)(AX*4), R11
	LEAQ (R12)(BX*4), R12
	MOVQ chains_shifts(R15), R13
	MOVQ chains_shifts+8(R15), R14

	// Within a run of one byte, each position links to the one before.
	VMOVDQU      -1(R8)(SI*1), Y0
	VMOVDQU      14(R8)(SI*1), Y1
	VPCMPEQB     (R8)(SI*1), Y0, Y0
	VPCMPEQB     15(R8)(SI*1), Y1, Y1
	VPAND        Y0, Y1, Y0
	VPMOVMSKB    Y0, AX
	INCL         AX
	JNZ          varied
	VMOVD        SI, X0
	VPBROADCASTD X0, Y0
	MOVQ         stepsBack+32(FP), DI
	LINKRUN(0); LINKRUN(32); LINKRUN(64); LINKRUN(96)
	HASHES(SI)
	ADDQ         $const_linkGroup, SI
	LEAL         -1(SI), DX
	MOVL         DX, (R9)(AX*4)
	MOVL         DX, (R10)(BX*4)
	JMP          group

varied:
	MOVQ SI, CX
	MOVQ SP, DI

hash:
	HASHES(CX)
	PREFETCHT0 (R9)(AX*4)
	PREFETCHT0 (R10)(BX*4)
	SHLQ  $32, BX
	ORQ   BX, AX
	MOVQ  AX, (DI)
	ADDQ  $8, DI
	INCQ  CX
	TESTQ $(const_linkGroup-1), CX
	JNZ   hash
	MOVQ  SP, DI

enter:
	MOVQ  (DI), BX
	MOVQ  8(DI), CX
	MOVQ  16(DI), R13
	MOVQ  24(DI), R14
	ENTER(BX, 0); ENTER(CX, 4); ENTER(R13, 8); ENTER(R14, 12)
	ADDQ  $32, DI
	ADDQ  $16, R11
	ADDQ  $16, R12
	TESTQ $(const_linkGroup-1), SI
	JNZ   enter
	JMP   group

done:
	VZEROUPPER
	RET

// This follows walkPortable step by step.

#define SRC      R8
#define AT       SI
#define DONE     R9
#define CHAINS   R10
#define WALK     R11
#define BEST     R12
#define HELD     R13 // the best at the byte before, or 0
#define LEFT     R14
#define FOUND    R15
#define DISTANCE BX // or at first the short chain's candidate
#define RING     BX // the links to follow
#define RANK     CX // with the distance
#define FROM     DI // the candidate
#define LINK     BP // the last candidate of the chain

// TRY leaves to extend a match that fills the span, which comes back with its length in DX.
#define TRY(extend, measured) \
	VPCMPEQB (SRC)(FROM*1), Y0, Y1; VPMOVMSKB Y1, DX; \
	INCL     DX; JZ extend; TZCNTL DX, DX; \
measured: \
	MOVQ     $const_byteRank, AX; IMULQ DX, AX; ADDQ RANK, AX; \
	CMPQ     DX, chains_least(CHAINS); CMOVQLT BEST, AX; \
	CMPQ     AX, BEST; CMOVQGT AX, BEST

#define EXTEND(extend, more, byte, stopped, measured) \
extend: \
	MOVL     $const_span, DX; ADDQ SRC, FROM; \
more: \
	CMPQ     DX, walk_most(WALK); JGE stopped; \
	LEAQ     (AT)(DX*1), AX; CMPQ AX, lastSpan-8(SP); JG byte; \
	VMOVDQU  (SRC)(AX*1), Y1; VPCMPEQB (FROM)(DX*1), Y1, Y1; VPMOVMSKB Y1, AX; \
	ADDL     $const_span, DX; INCL AX; JZ more; \
	TZCNTL   AX, AX; LEAL -const_span(DX)(AX*1), DX; JMP stopped; \
byte: \
	LEAQ     (AT)(DX*1), AX; CMPQ AX, (walk_search+search_data+8)(WALK); JGE stopped; \
	MOVB     (SRC)(AX*1), AX; CMPB AX, (FROM)(DX*1); JNE stopped; \
	INCL     DX; JMP byte; \
stopped: \
	CMPQ     DX, walk_most(WALK); CMOVQGT walk_most(WALK), DX; \
	CMPL     DX, $const_enoughMatch; CMOVQCC one-16(SP), LEFT; JMP measured

#define RECENT(i) \
	MOVQ (walk_recent+8*i)(WALK), DX; MOVQ AT, FROM; SUBQ DX, FROM; MOVQ $const_repeatRank, RANK; ADDQ DX, RANK

#define RANKED(distance) LZCNTL distance, RANK; SHLQ $const_rankShift, RANK; ADDQ distance, RANK

// WITHIN replaces a candidate that is not within the window.
#define WITHIN \
	MOVQ AT, DX; SUBQ FROM, DX; LEAQ -1(AT), AX; \
	CMPQ DX, chains_window(CHAINS); CMOVQGT AX, FROM; CMOVQGT one-16(SP), DX; RANKED(DX)

// FOLLOW gives a position's link in the ring whose slice is at an address.
#define FOLLOW(ring, offset, position, to) \
	MOVQ (offset+8)(ring), AX; DECQ AX; ANDQ position, AX; MOVQ offset(ring), DX; MOVL (DX)(AX*4), to

#define STARTS(from) MOVQ (SRC)(from*1), AX; XORQ CX, AX; IMULQ chains_primes(CHAINS), AX; TESTQ AX, AX; CMOVQEQ AX, DX

// func walkChains(c *chains, w *walk)
TEXT ·walkChains(SB), NOSPLIT, $16-16
	MOVQ   c+0(FP), CHAINS
	MOVQ   w+8(FP), WALK
	MOVQ   (walk_search+search_data)(WALK), SRC
	MOVQ   (walk_search+search_data+8)(WALK), DX
	SUBQ   $const_span, DX
	MOVQ   DX, lastSpan-8(SP)
	MOVQ   $1, one-16(SP)
	MOVQ   (walk_search+search_at)(WALK), AT
	MOVQ   (walk_search+search_done)(WALK), DONE
	IMUL3Q $Sequence__size, (walk_search+search_found+8)(WALK), FOUND
	ADDQ   (walk_search+search_found)(WALK), FOUND
	PCALIGN $32

loop:
	CMPQ AT, lastSpan-8(SP)
	JG   stop
	XORL HELD, HELD

best:
	// One branch for all three, since none can be predicted. DX is 0 if one starts a match.
	FOLLOW(CHAINS, chains_links, AT, DISTANCE)
	FOLLOW(CHAINS, chains_links+24, AT, LINK)
	MOVQ    (SRC)(AT*1), CX
	MOVQ    (SRC)(DISTANCE*1), DX
	XORQ    CX, DX
	IMULQ   chains_primes(CHAINS), DX
	STARTS(LINK)
	MOVQ    AT, FROM
	SUBQ    walk_recent(WALK), FROM
	CMPQ    FROM, AT
	CMOVQEQ LINK, FROM
	STARTS(FROM)
	TESTQ   DX, DX
	JNZ     none

	VMOVDQU (SRC)(AT*1), Y0
	XORL    BEST, BEST
	MOVQ    (walk_effort+effort_depth)(WALK), LEFT
	CMPQ    walk_recent(WALK), $0
	JEQ     near
	RECENT(0); TRY(extend0, measured0)
	RECENT(1); TRY(extend1, measured1)

near:
	MOVQ DISTANCE, FROM
	WITHIN; TRY(extend2, measured2)
	MOVQ LINK, FROM
	WITHIN; TRY(extend3, measured3)
	DECQ LEFT
	JZ   ranked

	RORXQ   $const_lengthShift, BEST, DX
	MOVWLZX DX, DX
	LEAQ    chains_links(CHAINS), AX
	CMPQ    DX, chains_hashed(CHAINS)
	CMOVQLT DISTANCE, LINK
	LEAQ    24(AX), RING
	CMOVQLT AX, RING

chain:
	MOVQ LINK, FROM
	FOLLOW(RING, 0, FROM, LINK)
	CMPQ LINK, FROM
	JGE  ranked
	MOVQ AT, DX
	SUBQ LINK, DX
	CMPQ DX, chains_window(CHAINS)
	JG   ranked
	MOVQ LINK, FROM
	RANKED(DX); TRY(extend4, measured4)
	DECQ LEFT
	JNZ  chain

ranked:
	MOVQ $const_lazyRank, AX
	ADDQ HELD, AX
	CMPQ BEST, AX
	JLT  none
	RORXQ   $const_lengthShift, BEST, DX
	MOVWLZX DX, DX
	CMPQ DX, (walk_effort+effort_lazy)(WALK)
	JGE  take
	CMPQ AT, lastSpan-8(SP)
	JGE  take
	MOVQ BEST, HELD
	INCQ AT
	JMP  best

none:
	TESTQ   HELD, HELD
	JNZ     held
	MOVQ    AT, DX
	SUBQ    DONE, DX
	SHRQ    $const_chainHurryLog, DX
	MOVL    $(const_maxStep-1), AX
	CMPQ    AX, DX
	CMOVQCS AX, DX
	LEAQ    1(AT)(DX*1), AT
	JMP     loop

held:
	CMPQ     walk_recent(WALK), $0
	JEQ      kept
	CMPQ     AT, lastSpan-8(SP)
	JGE      kept
	MOVQ     AT, FROM
	SUBQ     walk_recent(WALK), FROM
	VMOVDQU  1(SRC)(AT*1), Y1
	VPCMPEQB 1(SRC)(FROM*1), Y1, Y1
	VPMOVMSKB Y1, DX
	INCL     DX
	TZCNTL   DX, DX
	MOVQ     $const_byteRank, AX
	IMULQ    DX, AX
	MOVQ     $const_repeatRank, RANK
	ADDQ     RANK, AX
	CMPQ     DX, chains_least(CHAINS)
	CMOVQLT  DX, AX
	CMPQ     AX, HELD
	JLT      kept
	INCQ     AT
	JMP      loop

kept:
	DECQ    AT
	MOVQ    HELD, BEST
	RORXQ   $const_lengthShift, BEST, DX
	MOVWLZX DX, DX

take:
	// Move the start, in CX, back by up to 8 bytes at once.
	MOVL    BEST, DISTANCE
	ANDL    $((1<<const_lengthShift)-1), DISTANCE
	MOVQ    AT, CX
	MOVQ    AT, FROM
	SUBQ    DISTANCE, FROM
	ADDQ    DX, AT
	CMPQ    FROM, $8
	JB      backByte
	MOVQ    -8(SRC)(CX*1), DX
	XORQ    -8(SRC)(FROM*1), DX
	LZCNTQ  DX, DX
	SHRL    $3, DX
	MOVQ    CX, AX
	SUBQ    DONE, AX
	CMPQ    AX, DX
	CMOVQCS AX, DX
	SUBQ    DX, CX
	CMPL    DX, $8
	JE      backByte

record:
	MOVQ    AT, DX
	SUBQ    CX, DX
	SUBQ    DONE, CX
	MOVL    CX, Sequence_Literals(FOUND)
	MOVL    DX, Sequence_Length(FOUND)
	MOVL    DISTANCE, Sequence_Distance(FOUND)
	ADDQ    $Sequence__size, FOUND
	MOVQ    AT, DONE
	MOVQ    walk_recent(WALK), AX
	TESTQ   AX, AX
	JZ      loop
	CMPQ    AX, DISTANCE
	CMOVQEQ walk_recent+8(WALK), AX
	MOVQ    DISTANCE, walk_recent(WALK)
	MOVQ    AX, walk_recent+8(WALK)
	JMP     loop

backByte:
	CMPQ CX, DONE
	JLE  record
	MOVQ CX, DX
	SUBQ DISTANCE, DX
	JZ   record
	MOVB -1(SRC)(DX*1), DX
	CMPB DX, -1(SRC)(CX*1)
	JNE  record
	DECQ CX
	JMP  backByte

	EXTEND(extend0, more0, byte0, stopped0, measured0)
	EXTEND(extend1, more1, byte1, stopped1, measured1)
	EXTEND(extend2, more2, byte2, stopped2, measured2)
	EXTEND(extend3, more3, byte3, stopped3, measured3)
	EXTEND(extend4, more4, byte4, stopped4, measured4)

stop:
	MOVQ AT, (walk_search+search_at)(WALK)
	MOVQ DONE, (walk_search+search_done)(WALK)
	MOVQ FOUND, AX
	SUBQ (walk_search+search_found)(WALK), AX
	XORL DX, DX
	MOVL $Sequence__size, CX
	DIVQ CX
	MOVQ AX, (walk_search+search_found+8)(WALK)
	VZEROUPPER
	RET
