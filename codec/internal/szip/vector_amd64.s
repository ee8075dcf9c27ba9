//go:build !purego

#include "textflag.h"
#include "go_asm.h"

#define DECODER  R8
#define SRC      SI
#define POSITION R9
#define START    R10 // the position of the block
#define BLOCK    DI  // its samples
#define END      R11 // of those
#define AT       R12
#define LOW      R13 // the number of low bits
#define LAST     R14 // the last position at which a block may start
#define WORD     BX

// LOAD leaves the bytes at POSITION in WORD, and in CX how many of their bits come before it.
#define LOAD MOVQ POSITION, AX; SHRQ $3, AX; MOVQ (SRC)(AX*1), WORD; MOVL POSITION, CX; ANDL $7, CX

// SWAP exchanges each n bits under a mask with the n above them.
#define SWAP(n, mask) RORXQ $n, WORD, AX; ANDQ mask, WORD; ANDQ mask, AX; SHLQ $n, WORD; ORQ AX, WORD

// ONE notes where the next one of WORD is. PDEP would find the last sooner, but is very slow before Zen 3.
#define ONE(i) TZCNTQ WORD, AX; BLSRQ WORD, WORD; MOVL AX, (4*i)(AT)

DATA masks<>+0(SB)/8, $0x5555555555555555
DATA masks<>+8(SB)/8, $0x3333333333333333
DATA masks<>+16(SB)/8, $0x0f0f0f0f0f0f0f0f
GLOBL masks<>(SB), RODATA|NOPTR, $24

DATA places<>+0(SB)/8, $0x0706050403020100
GLOBL places<>(SB), RODATA|NOPTR, $8

// func decodeBlocks(d *decoder, line *uint32, n int, layouts *layoutTable) int
TEXT ·decodeBlocks(SB), NOSPLIT, $8-40
	MOVQ      d+0(FP), DECODER
	MOVQ      line+8(FP), BLOCK
	MOVQ      n+16(FP), AX
	LEAQ      (BLOCK)(AX*4), AX
	MOVQ      AX, end-8(SP)
	MOVQ      (decoder_reader+reader_src)(DECODER), SRC
	MOVQ      (decoder_reader+reader_src+8)(DECODER), LAST
	SUBQ      $const_srcMargin, LAST
	SHLQ      $3, LAST
	MOVQ      (decoder_reader+reader_position)(DECODER), POSITION
	VPMOVZXBD places<>(SB), Y8
	VPCMPEQD  Y9, Y9, Y9
	VPADDD    Y9, Y8, Y10 // the places before

block:
	MOVQ   POSITION, START
	MOVQ   (decoder_Params+Params_Block)(DECODER), END
	LEAQ   (BLOCK)(END*4), END
	CMPQ   END, end-8(SP)
	JA     stop
	CMPQ   POSITION, LAST
	JG     stop
	LOAD
	BSWAPQ WORD
	SHLXQ  CX, WORD, WORD
	MOVQ   decoder_optionBits(DECODER), CX
	ADDQ   CX, POSITION
	MOVL   CX, AX
	NEGL   AX
	SHRXQ  AX, WORD, LOW
	MOVQ   BLOCK, AT
	LEAL   1(LOW), AX
	BTL    CX, AX
	JCS    plain
	DECQ   LOW
	CMPQ   LOW, $const_mostLow
	JA     stop

high:
	LOAD
	SWAP(1, masks<>+0(SB)); SWAP(2, masks<>+8(SB)); SWAP(4, masks<>+16(SB))
	SHRXQ  CX, WORD, WORD
	ONE(0); ONE(1); ONE(2); ONE(3); ONE(4); ONE(5); ONE(6)
	TZCNTQ WORD, AX
	JCS    stop
	MOVL   AX, 28(AT)
	LEAQ   1(POSITION)(AX*1), POSITION
	ADDQ   $(4*const_group), AT
	CMPQ   AT, END
	JB     high

low:
	// A group's low bits take whole bytes, so one layout serves the block.
	MOVL   POSITION, AX
	ANDL   $7, AX
	LEAL   (AX)(LOW*8), AX
	IMUL3L $layout__size, AX, AX
	MOVQ   layouts+24(FP), R15
	ADDQ   AX, R15
	MOVQ   POSITION, AT
	SHRQ   $3, AT
	ADDQ   SRC, AT
	MOVL   LOW, CX
	SHRL   $1, CX

group:
	// The zeros between two ones are a sample's high bits.
	VMOVDQU     (BLOCK), Y0
	VPERMD      Y0, Y10, Y1
	VPBLENDD    $1, Y9, Y1, Y1
	VPADDD      Y9, Y0, Y0
	VPSUBD      Y1, Y0, Y0
	VPSLLD      layout_low(R15), Y0, Y0
	VMOVDQU     (AT), X1
	VINSERTI128 $1, (AT)(CX*1), Y1, Y1
	VPSHUFB     layout_bytes(R15), Y1, Y1
	VPSLLVD     layout_before(R15), Y1, Y1
	VPSRLD      layout_rest(R15), Y1, Y1
	VPOR        Y1, Y0, Y0
	VMOVDQU     Y0, (BLOCK)
	ADDQ        LOW, AT
	LEAQ        (POSITION)(LOW*8), POSITION
	ADDQ        $(4*const_group), BLOCK
	CMPQ        BLOCK, END
	JB          group
	JMP         block

plain:
	MOVQ (decoder_Params+Params_Bits)(DECODER), LOW

adjacent:
	VMOVDQU Y8, (AT)
	ADDQ    $(4*const_group), AT
	CMPQ    AT, END
	JB      adjacent
	JMP     low

stop:
	MOVQ START, (decoder_reader+reader_position)(DECODER)
	SUBQ line+8(FP), BLOCK
	SHRQ $2, BLOCK
	MOVQ BLOCK, ret+32(FP)
	VZEROUPPER
	RET

#define LINE  DI
#define TOP   R8
#define VALUE R9

// UNFOLD is a turn of unfoldPortable, whose terms that do not depend on VALUE are at hand.
#define UNFOLD(i) \
	MOVL    (4*i)(SP), AX; ADDL VALUE, AX; \
	CMPL    VALUE, (32+4*i)(SP); CMOVLCS (4+4*i)(LINE), AX; \
	CMPL    VALUE, (64+4*i)(SP); CMOVLHI (96+4*i)(SP), AX; \
	MOVL    AX, VALUE; MOVL AX, (4+4*i)(LINE)

// func unfoldGroups(line *uint32, groups int, top uint32)
TEXT ·unfoldGroups(SB), NOSPLIT, $128-20
	MOVQ         line+0(FP), LINE
	MOVQ         groups+8(FP), CX
	MOVL         top+16(FP), TOP
	VMOVD        TOP, X8
	VPBROADCASTD X8, Y8
	MOVL         $7, AX
	VMOVD        AX, X9
	VPBROADCASTD X9, Y9
	VPBROADCASTD (LINE), Y7

loop:
	// Y0 is folded, Y1 the differences, Y2 their sizes, Y3 the highest values that allow them, and Y7 the last value.
	VMOVDQU 4(LINE), Y0
	VPSRLD  $1, Y0, Y1
	VPSUBD  Y1, Y0, Y2
	VPSUBD  Y2, Y1, Y3
	VPXOR   Y3, Y1, Y1
	VPSUBD  Y2, Y8, Y3

	// Mostly no limit is near, and the values are running sums.
	VPSLLDQ    $4, Y1, Y4
	VPADDD     Y1, Y4, Y4
	VPSLLDQ    $8, Y4, Y5
	VPADDD     Y5, Y4, Y4
	VPSHUFD    $0xff, Y4, Y5
	VPERM2I128 $0x08, Y5, Y5, Y5
	VPADDD     Y5, Y4, Y4
	VPERMD     Y4, Y9, Y10
	VPADDD     Y7, Y4, Y4
	VPSUBD     Y1, Y4, Y5
	VPMAXUD    Y2, Y5, Y6
	VPMINUD    Y3, Y5, Y11
	VPCMPEQD   Y11, Y6, Y6
	VPMOVMSKB  Y6, AX
	INCL       AX
	JNZ        limited
	VMOVDQU    Y4, 4(LINE)
	VPADDD     Y10, Y7, Y7

next:
	ADDQ $(4*const_group), LINE
	DECQ CX
	JNZ  loop
	VZEROUPPER
	RET

limited:
	VMOVDQU      Y1, 0(SP)
	VMOVDQU      Y2, 32(SP)
	VMOVDQU      Y3, 64(SP)
	VPXOR        Y8, Y0, Y0
	VMOVDQU      Y0, 96(SP)
	VMOVD        X7, VALUE
	UNFOLD(0); UNFOLD(1); UNFOLD(2); UNFOLD(3); UNFOLD(4); UNFOLD(5); UNFOLD(6); UNFOLD(7)
	VMOVD        VALUE, X7
	VPBROADCASTD X7, Y7
	JMP          next

// func putGroups(w *writer, dst *byte, line *uint32, groups int)
TEXT ·putGroups(SB), NOSPLIT, $0-32
	MOVQ           w+0(FP), AX
	MOVQ           dst+8(FP), DI
	MOVQ           line+16(FP), SI
	MOVQ           groups+24(FP), CX
	MOVQ           writer_width(AX), BX
	VBROADCASTI128 writer_order(AX), Y1

loop:
	VMOVDQU      (SI), Y0
	VPSHUFB      Y1, Y0, Y0
	VMOVDQU      X0, (DI)
	VEXTRACTI128 $1, Y0, (DI)(BX*4)
	LEAQ         (DI)(BX*8), DI
	ADDQ         $(4*const_group), SI
	DECQ         CX
	JNZ          loop
	VZEROUPPER
	RET
