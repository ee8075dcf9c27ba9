// What the decoding loops share. Each has the labels loop, stop and longDistance.
// DX, R14 and R15 are scratch.

#define ENTRY    AX
#define BITS     BX
#define OUT      DI
#define TABLES   R8
#define START    R9
#define PATTERNS R10
#define LENGTH   R11
#define DISTANCE R12
#define AFTER    R13 // BITS without the length's

// LOAD_OUT sets START and OUT from the cursor in AX, and leaves in DX the last place that has a margin after it.
#define LOAD_OUT(margin) \
	MOVQ cursor_dst(AX), START; MOVQ cursor_dst+8(AX), DX; LEAQ -margin(START)(DX*1), DX; \
	MOVQ cursor_out(AX), OUT; ADDQ START, OUT

// SAVE_OUT tells the cursor in AX how far OUT has come.
#define SAVE_OUT SUBQ START, OUT; MOVQ OUT, cursor_out(AX)

#define FETCH MOVL BITS, DX; ANDL $((1<<const_litlenBits)-1), DX; MOVL (TABLES)(DX*4), ENTRY

// FOLLOW replaces a link in ENTRY by its subtable's entry, or stops if it is no link.
#define FOLLOW(bits, mainBits, offset) \
	MOVBLZX AH, DX; TESTL DX, DX; JZ stop; \
	RORXQ   $mainBits, bits, R14; BZHIL DX, R14, R14; \
	SHRL    $16, ENTRY; ADDL R14, ENTRY; MOVL offset(TABLES)(ENTRY*4), ENTRY

// LONG_LENGTH follows a link in ENTRY to the label length, or goes on to the next line with a literal.
#define LONG_LENGTH \
	FOLLOW(BITS, const_litlenBits, 0); \
	TESTB $const_entrySpecial, ENTRY; JNZ stop; \
	TESTB $const_entryLiteral, ENTRY; JZ length

// VALUE is the length or distance of an entry and the extra bits that follow its code.
#define VALUE(bits, to) \
	BZHIQ ENTRY, bits, to; MOVBLZX AH, DX; SHRXQ DX, to, to; \
	MOVL  ENTRY, DX; SHRL $16, DX; ADDL DX, to

// LENGTH_AND_DISTANCE reads the match that ENTRY starts, or stops if it is wrong. It leaves
// the length's entry in R15, the distance's in ENTRY, and where to copy from in R14.
#define LENGTH_AND_DISTANCE \
	SHRXQ   ENTRY, BITS, AFTER; MOVL ENTRY, R15; VALUE(BITS, LENGTH); \
	MOVBLZX AFTER, DX; MOVL tables_dist(TABLES)(DX*4), ENTRY; \
	TESTB   $const_entrySpecial, ENTRY; JNZ longDistance; \
distance: \
	VALUE(AFTER, DISTANCE); \
	MOVQ    OUT, R14; SUBQ DISTANCE, R14; CMPQ R14, START; JL stop

// LONG_DISTANCE goes on to the next line if the code is wrong.
#define LONG_DISTANCE \
	FOLLOW(AFTER, const_distBits, tables_dist); \
	TESTB $const_entrySpecial, ENTRY; JZ distance

// COPY_MATCH ends at loop. Its first store is the same for any distance: see lz.PatternTable.
#define COPY_MATCH \
	MOVL    $32, DX; CMPL DISTANCE, DX; CMOVLLT DISTANCE, DX; SHLL $6, DX; \
	MOVBLZX 33(PATTERNS)(DX*1), R15; \
	VMOVDQU (R14), X0; VINSERTI128 $1, (R14)(R15*1), Y0, Y0; \
	VPSHUFB (PATTERNS)(DX*1), Y0, Y0; VMOVDQU Y0, (OUT); \
	MOVBLZX 32(PATTERNS)(DX*1), R15; \
	MOVQ    OUT, DX; ADDQ LENGTH, OUT; CMPL LENGTH, R15; JBE loop; \
	ADDQ    R15, DX; CMPL DISTANCE, $32; JA far; \
repeat: \
	VMOVDQU Y0, (DX); ADDQ R15, DX; CMPQ DX, OUT; JB repeat; \
	JMP     loop; \
far: \
	ADDQ    $32, R14; VMOVDQU (R14), Y0; \
	VMOVDQU Y0, (DX); ADDQ $32, DX; CMPQ DX, OUT; JB far; \
	JMP     loop
