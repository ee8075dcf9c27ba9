// Eight sequences are three registers, in each of which a field has every third number.
#define THIRDS_0 $0x49
#define THIRDS_1 $0x92
#define THIRDS_2 $0x24

// BLEND_THIRDS takes the numbers at THIRDS_0 from a, those at THIRDS_1 from b, and the others from c.
#define BLEND_THIRDS(a, b, c, to) VPBLENDD THIRDS_1, b, a, to; VPBLENDD THIRDS_2, c, to, to

// ORDER loads 8 numbers that are the bytes of a constant, and SPREAD one number 8 times. Both use AX.
#define ORDER(bytes, x, y)   MOVQ bytes, AX; VMOVQ AX, x; VPMOVZXBD x, y
#define SPREAD(number, x, y) MOVL number, AX; VMOVD AX, x; VPBROADCASTD x, y

// These put each field's numbers where BLEND_THIRDS wants them. The first and last also undo that.
#define LITERALS_ORDER $0x0502070401060300
#define LENGTH_ORDER   $0x0207040106030005
#define DISTANCE_ORDER $0x0704010603000502
#define LENGTH_BACK    $0x0603000502070401
#define IN_ORDER       $0x0706050403020100
