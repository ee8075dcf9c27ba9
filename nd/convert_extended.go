package nd

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/ndslab/ndslab/internal/recast"
)

func isExtended(t Type) bool { return t.Kind == Float && t.Size == 16 }

// denseExtended converts to or from extended floats.
func denseExtended(to, from Type) dense {
	other := to
	if isExtended(to) {
		other = from
	}
	switch {
	case other.Size != 8 && isExtended(to):
		return through(Float64, to, from)
	case other.Size != 8:
		return chain(extendedToOdd, Float64, to, from)
	case other.isInteger():
		return wideIntegers(to, from)
	case isExtended(to):
		return doublesToExtended
	}
	return extendedToDoubles
}

func doublesToExtended(dst, src []byte) int {
	for i, v := range recast.Slice[float64](src) {
		storeExtended(dst[16*i:], v)
	}
	return -1
}

func extendedToDoubles(dst, src []byte) int {
	out := recast.Slice[float64](dst)
	for i := range len(src) / 16 {
		in := src[16*i:]
		out[i] = loadExtended(in)
		if math.IsInf(out[i], 0) && extendedExponent(in) != extendedTop {
			return i
		}
	}
	return -1
}

// extendedToOdd is [roundToOdd] for extended floats, on their way to a type that is narrower than float64.
func extendedToOdd(dst, src []byte) int {
	const dropped = 1<<11 - 1 // the bits that a float64 lacks
	out := recast.Slice[float64](dst)
	for i := range len(src) / 16 {
		in := [16]byte(src[16*i:])
		mantissa := binary.LittleEndian.Uint64(in[:])
		binary.LittleEndian.PutUint64(in[:], mantissa&^dropped|(mantissa&dropped+dropped)&(dropped+1))
		if extendedToDoubles(dst[8*i:], in[:]) >= 0 {
			return i
		}
		if out[i] == 0 && mantissa != 0 {
			out[i] = math.Copysign(math.SmallestNonzeroFloat64, out[i])
		}
	}
	return -1
}

// An x87 extended float is a 64-bit mantissa with its leading bit, then a sign
// and 15 bits of exponent, then padding.
const (
	extendedTop  = 0x7fff     // the exponent of infinities and NaNs
	extendedUnit = 16383 + 63 // the exponent at which the mantissa is the value
)

func extendedExponent(b []byte) int { return int(binary.LittleEndian.Uint16(b[8:]) & extendedTop) }

func putExtended(b []byte, negative bool, exponent int, mantissa uint64) {
	if negative {
		exponent |= 1 << 15
	}
	binary.LittleEndian.PutUint64(b, mantissa)
	binary.LittleEndian.PutUint64(b[8:], uint64(exponent))
}

func loadExtended(b []byte) float64 {
	mantissa, exponent := binary.LittleEndian.Uint64(b), extendedExponent(b)
	v := math.Ldexp(float64(mantissa), max(exponent, 1)-extendedUnit)
	if exponent == extendedTop && mantissa<<1 != 0 {
		v = math.NaN()
	}
	if b[9]&0x80 != 0 {
		return -v
	}
	return v
}

func storeExtended(b []byte, v float64) {
	fraction, exponent := math.Frexp(math.Abs(v))
	switch {
	case math.IsNaN(v):
		putExtended(b, false, extendedTop, 3<<62)
	case math.IsInf(v, 0):
		putExtended(b, v < 0, extendedTop, 1<<63)
	case v == 0:
		putExtended(b, math.Signbit(v), 0, 0)
	default:
		putExtended(b, v < 0, exponent-64+extendedUnit, uint64(math.Ldexp(fraction, 64)))
	}
}

// wideIntegers converts between extended floats and 64-bit integers, which
// would lose digits in a float64.
func wideIntegers(to, from Type) dense {
	return func(dst, src []byte) int {
		for i := range len(src) / from.Size {
			in, out := src[i*from.Size:], dst[i*to.Size:]
			n := binary.LittleEndian.Uint64(in)
			if to.Kind == Float {
				negative := from.Kind == Int && int64(n) < 0
				if negative {
					n = -n
				}
				shift := bits.LeadingZeros64(n)
				putExtended(out, negative, int(min(n, 1))*(extendedUnit-shift), n<<shift)
				continue
			}
			shift := extendedUnit - extendedExponent(in)
			if shift < 0 {
				return i
			}
			n >>= shift
			negative := in[9]&0x80 != 0 && n != 0
			if negative {
				n = -n
			}
			if negative && to.Kind == Uint || to.Kind == Int && negative != (int64(n) < 0) {
				return i
			}
			binary.LittleEndian.PutUint64(out, n)
		}
		return -1
	}
}
