package datatype

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/ndslab/ndslab/nd"
)

// field is n bits of a stored number, at most 64, from bit at.
func (t *Type) field(cell []byte, at, n int) uint64 {
	var v uint64
	for i := at / 8; 8*i < at+n; i++ {
		j := t.byteAt(i)
		if shift := 8*i - at; shift < 0 {
			v = uint64(cell[j] >> -shift)
		} else {
			v |= uint64(cell[j]) << shift
		}
	}
	return v & (1<<n - 1)
}

// byteAt is where a stored number has its i-th least significant byte.
func (t *Type) byteAt(i int) int {
	if t.Float.VAX {
		return (t.Size - 1 - i) ^ 1
	} else if t.BigEndian {
		return t.Size - 1 - i
	}
	return i
}

// integer is the value of a stored integer, with its sign extended.
func (t *Type) integer(cell []byte) uint64 {
	v := t.field(cell, t.Offset, t.Precision)
	if spare := 64 - t.Precision; t.Signed {
		return uint64(int64(v) << spare >> spare)
	}
	return v
}

// numbers converts to a type of at most 8 bytes, whose bits value gives.
func numbers(to nd.Type, value func(cell []byte) uint64) step {
	return func(_ *Reader, dst, src cells, n int) error {
		var b [8]byte
		for i := range n {
			if v := value(src.at(i)); to.BigEndian {
				binary.BigEndian.PutUint64(b[:], v<<(64-8*to.Size))
			} else {
				binary.LittleEndian.PutUint64(b[:], v)
			}
			copy(dst.at(i)[:to.Size], b[:])
		}
		return nil
	}
}

// padded converts integers that are a word of type W, of which some bits are padding.
func padded[W uint8 | uint16 | uint32 | uint64](t *Type) step {
	offset, mask, swapped := uint(t.Offset)&63, W(1)<<t.Precision-1, t.BigEndian
	var sign W
	if t.Signed {
		sign = mask - mask>>1
	}
	return func(_ *Reader, dst, src cells, n int) error {
		const wordBits = 64
		size := int(unsafe.Sizeof(mask))
		for i := range n {
			v := *(*W)(unsafe.Pointer(&src.at(i)[:size][0]))
			if swapped {
				v = W(bits.ReverseBytes64(uint64(v)) >> (wordBits - 8*size))
			}
			v = (v>>offset&mask ^ sign) - sign
			if swapped {
				v = W(bits.ReverseBytes64(uint64(v)) >> (wordBits - 8*size))
			}
			*(*W)(unsafe.Pointer(&dst.at(i)[:size][0])) = v
		}
		return nil
	}
}

// nativeFloat is one of nd's floats.
type nativeFloat struct {
	size int
	FloatFormat
}

var nativeFloats = []nativeFloat{
	{2, FloatFormat{Sign: 15, ExpAt: 10, ExpBits: 5, MantBits: 10, Bias: 15, Norm: Implied}},
	{4, FloatFormat{Sign: 31, ExpAt: 23, ExpBits: 8, MantBits: 23, Bias: 127, Norm: Implied}},
	{8, FloatFormat{Sign: 63, ExpAt: 52, ExpBits: 11, MantBits: 52, Bias: 1023, Norm: Implied}},
	{16, FloatFormat{Sign: 79, ExpAt: 64, ExpBits: 15, MantBits: 64, Bias: 16383}},
}

// digits counts the bits of the mantissa, an implied one included.
func (f FloatFormat) digits() int {
	if f.Norm == Implied {
		return f.MantBits + 1
	}
	return f.MantBits
}

// unit is the power of two that the mantissa's last bit stands for at a stored exponent.
func (f FloatFormat) unit(exponent int) int { return max(exponent, 1) - f.Bias - (f.digits() - 1) }

// top is the exponent of infinities and NaNs.
func (f FloatFormat) top() int { return 1<<f.ExpBits - 1 }

// holds reports whether every value of g is one of f.
func (f FloatFormat) holds(g FloatFormat) bool {
	return g.ExpBits < 32 && g.digits() <= f.digits() && g.top()-g.Bias <= f.top()-f.Bias && g.unit(1) >= f.unit(1)
}

// mapFloat chooses the smallest float of at least size bytes that holds every stored value.
func (m *Mapping) mapFloat(size int) {
	t := m.Stored
	i := slices.IndexFunc(nativeFloats, func(f nativeFloat) bool { return f.size >= max(size, min(t.Size, 16)) && f.holds(t.Float) })
	if i < 0 {
		return
	}
	to := nativeFloats[i]
	m.Type = nd.Type{Kind: nd.Float, Size: to.size, BigEndian: t.BigEndian && !t.Float.VAX && to.size < 16}
	switch {
	case to.size == t.Size && to.FloatFormat == t.Float && m.Type.BigEndian == t.BigEndian:
	case to.size < 16:
		m.convert = numbers(m.Type, func(cell []byte) uint64 {
			sign, exponent, mantissa := t.float(cell, to.FloatFormat)
			return sign<<to.Sign | exponent<<to.ExpAt | mantissa&(1<<to.MantBits-1)
		})
	default:
		m.convert = func(_ *Reader, dst, src cells, n int) error {
			for i := range n {
				sign, exponent, mantissa := t.float(src.at(i), to.FloatFormat)
				binary.LittleEndian.PutUint64(dst.at(i), mantissa)
				binary.LittleEndian.PutUint64(dst.at(i)[8:], sign<<to.ExpBits|exponent)
			}
			return nil
		}
	}
}

// float gives the parts of a stored float in a format that holds it. The
// mantissa has its leading bit, whether or not that format stores one.
func (t *Type) float(cell []byte, to FloatFormat) (sign, exponent, mantissa uint64) {
	from := t.Float
	sign, mantissa = t.field(cell, from.Sign, 1), t.field(cell, from.MantAt, from.MantBits)
	stored := int(t.field(cell, from.ExpAt, from.ExpBits))
	lead := uint64(1) << (to.digits() - 1)
	if stored == from.top() && !from.VAX {
		return sign, uint64(to.top()), lead | mantissa<<(to.digits()-from.digits())
	}
	if stored > 0 && from.Norm == Implied {
		mantissa |= 1 << from.MantBits
	}
	if mantissa == 0 {
		return sign, 0, 0
	}
	// Move the leading bit to its place, or as near as the smallest exponent allows.
	room := from.unit(stored) - to.unit(1)
	shift := min(to.digits()-bits.Len64(mantissa), room)
	if mantissa <<= shift; mantissa < lead {
		return sign, 0, mantissa
	}
	return sign, uint64(min(room-shift+1, to.top())), mantissa
}
