package filter

import (
	"math"
	"strings"
	"sync"

	"github.com/ndslab/ndslab/nd"
)

// Narrow is a type of Zarr's extensions that nd lacks. It reads as the smallest that holds all its values.
type Narrow struct {
	Name string
	Bits int     // in a number, or in each part of a complex one
	Code nd.Type // the unsigned integer that holds those bits
	Part nd.Type // what that reads as
	Type nd.Type // what a cell reads as

	values func() []float64 // by code
}

// How a float marks what is not a finite number.
const (
	ieee       = iota // the highest exponent is for infinities and NaNs
	allFinite         // it has neither
	lastIsNaN         // no infinities, and the highest magnitude is NaN
	minusIsNaN        // no infinities, and negative zero is NaN
)

var narrows = map[string]Narrow{
	"int2":               integer(2, nd.Int8),
	"int4":               integer(4, nd.Int8),
	"uint2":              integer(2, nd.Uint8),
	"uint4":              integer(4, nd.Uint8),
	"bfloat16":           float(8, 7, 127, ieee),
	"float16":            float(5, 10, 15, ieee), // for the parts of complex numbers
	"float4_e2m1fn":      float(2, 1, 1, allFinite),
	"float6_e2m3fn":      float(2, 3, 1, allFinite),
	"float6_e3m2fn":      float(3, 2, 3, allFinite),
	"float8_e3m4":        float(3, 4, 3, ieee),
	"float8_e4m3":        float(4, 3, 7, ieee),
	"float8_e4m3fn":      float(4, 3, 7, lastIsNaN),
	"float8_e4m3fnuz":    float(4, 3, 8, minusIsNaN),
	"float8_e4m3b11fnuz": float(4, 3, 11, minusIsNaN),
	"float8_e5m2":        float(5, 2, 15, ieee),
	"float8_e5m2fnuz":    float(5, 2, 16, minusIsNaN),
	"float8_e8m0fnu": tabulate(8, nd.Float32, func(code int) float64 {
		if code == math.MaxUint8 {
			return nan
		}
		return math.Ldexp(1, code-127)
	}),
}

var nan = math.Float64frombits(0x7ff8 << 48)

// NarrowType finds a type by its name in Zarr 3, or gives nil.
func NarrowType(name string) *Narrow {
	part, isComplex := strings.CutPrefix(name, "complex_")
	n, ok := narrows[part]
	if !ok || name == "float16" || isComplex && n.Part.Kind != nd.Float {
		return nil
	}
	if n.Name, n.Type = name, n.Part; isComplex {
		n.Part, n.Type = nd.Float32, nd.Complex64
	}
	return &n
}

// tabulate lists the value of every code. Bits above those of the type are ignored.
func tabulate(bits int, part nd.Type, value func(code int) float64) Narrow {
	code := nd.Type{Kind: nd.Uint, Size: (bits + 7) / 8}
	return Narrow{Bits: bits, Code: code, Part: part, values: sync.OnceValue(func() []float64 {
		values := make([]float64, 1<<(8*code.Size))
		for i := range values {
			values[i] = value(i & (1<<bits - 1))
		}
		return values
	})}
}

func integer(bits int, part nd.Type) Narrow {
	return tabulate(bits, part, func(code int) float64 {
		if part.Kind == nd.Int && code >= 1<<(bits-1) {
			code -= 1 << bits
		}
		return float64(code)
	})
}

func float(expBits, fractionBits, bias, marks int) Narrow {
	part, signBit := nd.Float16, 1<<(expBits+fractionBits)
	if expBits > 5 {
		part = nd.Float32
	}
	return tabulate(1+expBits+fractionBits, part, func(code int) float64 {
		magnitude := code &^ signBit
		exponent, fraction := magnitude>>fractionBits, magnitude&(1<<fractionBits-1)
		special := marks == ieee && exponent == 1<<expBits-1
		v := math.Inf(1)
		switch {
		case special && fraction != 0, marks == lastIsNaN && magnitude == signBit-1, marks == minusIsNaN && code == signBit:
			return nan
		case exponent == 0:
			v = math.Ldexp(float64(fraction), 1-bias-fractionBits)
		case !special:
			v = math.Ldexp(float64(fraction|1<<fractionBits), exponent-bias-fractionBits)
		}
		if code&signBit != 0 {
			return -v
		}
		return v
	})
}

// Widen is the step from codes to values.
func (n *Narrow) Widen() (*Step, error) {
	values, err := nd.From(n.values()).Convert(n.Part)
	return Lookup(n.Name, n.Code, values), err
}

// Value is the value of a code.
func (n *Narrow) Value(code uint64) float64 { return n.values()[code] }

// Nearest is the type's value that is closest to v, with ties going to the even code.
func (n *Narrow) Nearest(v float64) (nearest float64, ok bool) {
	least := math.Inf(1)
	for code, value := range n.values() {
		if math.IsNaN(value) && math.IsNaN(v) || math.Float64bits(value) == math.Float64bits(v) {
			return value, true
		}
		if gap := math.Abs(value - v); gap < least || ok && gap == least && code%2 == 0 && value != nearest {
			nearest, least, ok = value, gap, true
		}
	}
	return nearest, ok && (n.Part.Kind == nd.Float || least == 0)
}
