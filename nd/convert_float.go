package nd

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/x448/float16"
)

// isOddFloat reports a float that Go has no type for.
func isOddFloat(t Type) bool { return t.Kind == Float && (t.Size == 2 || t.Size == 16) }

// throughFloat64 converts to or from bools and odd floats, one at a time.
func throughFloat64(to, from Type) dense {
	if from.Size == 8 && from.isInteger() && to.Size == 16 || from.Size == 16 && to.Size == 8 && to.isInteger() {
		return wideIntegers(to, from)
	}
	load, store := loader(from), storer(to)
	return func(dst, src []byte) int {
		for i := range len(src) / from.Size {
			in := src[i*from.Size:]
			v := load(in)
			overflowed := from.Size == 16 && math.IsInf(v, 0) && extendedExponent(in) != extendedTop
			if overflowed || !store(dst[i*to.Size:], v) {
				return i
			}
		}
		return -1
	}
}

// loader reads one real number in the machine's byte order.
func loader(t Type) func([]byte) float64 {
	switch {
	case t.Kind == Bool:
		return func(b []byte) float64 { return float64(min(b[0], 1)) }
	case t.Kind == Float && t.Size == 2:
		return func(b []byte) float64 { return float64(cell[float16.Float16](b).Float32()) }
	case t.Kind == Float && t.Size == 16:
		return loadExtended
	}
	convert := denseNumber(Float64, t)
	return func(b []byte) float64 {
		var v [8]byte
		convert(v[:], b[:t.Size])
		return *cell[float64](v[:])
	}
}

// storer writes one real number, and reports whether it fits.
func storer(t Type) func([]byte, float64) bool {
	switch {
	case t.Kind == Bool:
		return func(b []byte, v float64) bool { b[0] = byte(v); return v == 0 || v == 1 }
	case t.Kind == Float && t.Size == 2:
		return func(b []byte, v float64) bool {
			half := float16.Fromfloat32(roundToOdd(v))
			*cell[float16.Float16](b) = half
			return !half.IsInf(0) || math.IsInf(v, 0)
		}
	case t.Kind == Float && t.Size == 16:
		return func(b []byte, v float64) bool { storeExtended(b, v); return true }
	}
	convert := denseNumber(t, Float64)
	return func(b []byte, v float64) bool { return convert(b[:t.Size], bytesOf([]float64{v})) < 0 }
}

// roundToOdd narrows v so that rounding it again gives what rounding once would.
func roundToOdd(v float64) float32 {
	f := float32(v)
	if float64(f) == v || math.IsNaN(v) {
		return f
	}
	b := math.Float32bits(f)
	if math.Abs(float64(f)) > math.Abs(v) {
		b--
	}
	return math.Float32frombits(b | 1)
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
