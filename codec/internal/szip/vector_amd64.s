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
#define REST     R15 // 64 less the low bits
#define WORD     BX

#define PEEK \
	MOVQ POSITION, AX; SHRQ $3, AX; MOVQ (SRC)(AX*1), WORD; BSWAPQ WORD; \
	MOVL POSITION, AX; ANDL $7, AX; SHLXQ AX, WORD, WORD

// HIGH takes the lowest one of WORD, which follows that at before. The zeros between are a sample's.
#define HIGH(i, before, next) BLSRQ WORD, WORD; TZCNTQ WORD, next; NOTL before; ADDL next, before; MOVL before, (4*i)(AT)

// LOWER shifts the top LOW bits of WORD into a sample.
#define LOWER(i) SHLXL LOW, (4*i)(AT), AX; SHRXQ REST, WORD, DX; SHLXQ LOW, WORD, WORD; ORL DX, AX; MOVL AX, (4*i)(AT)

// func decodeBlocks(d *decoder, line *uint32, n int) int
TEXT ·decodeBlocks(SB), NOSPLIT, $8-32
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

block:
	MOVQ  POSITION, START
	MOVQ  (decoder_Params+Params_Block)(DECODER), END
	LEAQ  (BLOCK)(END*4), END
	CMPQ  END, end-8(SP)
	JA    stop
	CMPQ  POSITION, LAST
	JG    stop
	PEEK
	MOVQ  decoder_optionBits(DECODER), CX
	ADDQ  CX, POSITION
	MOVL  CX, AX
	NEGL  AX
	SHRXQ AX, WORD, LOW
	MOVQ  BLOCK, AT
	LEAL  1(LOW), AX
	BTL   CX, AX
	JCS   plain
	DECQ  LOW
	CMPQ  LOW, $(const_peekBits/2)
	JA    stop

high:
	// A group ends at the eighth one. With a one above them all, its numbers are read from the last.
	PEEK
	SHRQ    $1, WORD
	POPCNTQ WORD, CX
	SUBL    $const_group, CX
	JB      stop
	XORL    AX, AX
	BTSQ    CX, AX
	PDEPQ   WORD, AX, AX
	TZCNTQ  AX, AX
	SUBQ    AX, POSITION
	ADDQ    $63, POSITION
	BTSQ    $63, WORD
	SHRXQ   AX, WORD, WORD
	XORL    CX, CX
	HIGH(7, CX, DX); HIGH(6, DX, CX); HIGH(5, CX, DX); HIGH(4, DX, CX)
	HIGH(3, CX, DX); HIGH(2, DX, CX); HIGH(1, CX, DX); HIGH(0, DX, CX)
	ADDQ    $(4*const_group), AT
	CMPQ    AT, END
	JB      high
	TESTL   LOW, LOW
	JZ      next

low:
	MOVQ BLOCK, AT
	MOVL $64, REST
	SUBL LOW, REST
	CMPL LOW, $(const_peekBits/4)
	JA   two

four:
	PEEK
	LOWER(0); LOWER(1); LOWER(2); LOWER(3)
	LEAQ (POSITION)(LOW*4), POSITION
	ADDQ $16, AT
	CMPQ AT, END
	JB   four

next:
	MOVQ END, BLOCK
	JMP  block

two:
	PEEK
	LOWER(0); LOWER(1)
	LEAQ (POSITION)(LOW*2), POSITION
	ADDQ $8, AT
	CMPQ AT, END
	JB   two
	JMP  next

plain:
	MOVQ  (decoder_Params+Params_Bits)(DECODER), LOW
	VPXOR Y0, Y0, Y0

clear:
	VMOVDQU Y0, (AT)
	ADDQ    $(4*const_group), AT
	CMPQ    AT, END
	JB      clear
	JMP     low

stop:
	MOVQ START, (decoder_reader+reader_position)(DECODER)
	SUBQ line+8(FP), BLOCK
	SHRQ $2, BLOCK
	MOVQ BLOCK, ret+24(FP)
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
