package render

import (
	"encoding/binary"
	"math/big"

	"github.com/ndslab/ndslab/nd"
)

// pair is a complex number whose parts are each a *big.Float or a float64.
type pair [2]any

// exactValue is a.Value, but for extended floats, which that rounds.
func exactValue(a nd.Array, cell []byte) any {
	switch t, half := a.Type, nd.Float128; {
	case t.Kind == nd.Nullable && cell[t.Size-1] != 0:
		return exactValue(a.Member(nd.Field{Type: *t.Elem}), cell)
	case t.Kind == nd.Complex && t.Size == 2*half.Size:
		half.BigEndian = t.BigEndian
		return pair{extended(half, cell), extended(half, cell[half.Size:])}
	case t.Kind == nd.Float && t.Size == half.Size:
		return extended(t, cell)
	}
	return a.Value(cell)
}

// extended reads an x87 float: a mantissa of 64 bits, then 15 of exponent and a sign.
func extended(t nd.Type, cell []byte) any {
	const top, unit = 1<<15 - 1, 16383 + 63 // at unit, the mantissa is the value
	// The types differ at most in byte order.
	native, _ := nd.Wrap(t, nil, cell).Convert(nd.Float128)
	mantissa, high := binary.LittleEndian.Uint64(native.Data), int(binary.LittleEndian.Uint16(native.Data[8:]))
	if mantissa == 0 || high&top == top {
		return native.Value(native.Data)
	}
	v := new(big.Float).SetUint64(mantissa)
	// Below a power of two floats lie twice as close, which math/big overlooks when it shortens digits.
	if mantissa == 1<<63 {
		v.SetPrec(65)
	}
	if v.SetMantExp(v, max(high&top, 1)-unit); high > top {
		v.Neg(v)
	}
	return v
}

// appendExtended is as Float.
func appendExtended(b []byte, v *big.Float) []byte {
	if size, _ := new(big.Float).Abs(v).Float64(); size < 1e-4 || size >= 1e16 {
		return v.Append(b, 'e', -1)
	}
	return v.Append(b, 'f', -1)
}
