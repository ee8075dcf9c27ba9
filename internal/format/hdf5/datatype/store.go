package datatype

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/bits"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/heap"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

// Writer is the reverse of a [Reader]: it stores what cells point to. It is for
// one goroutine and one call.
type Writer struct {
	Context   context.Context
	From      *nd.Heap
	Collector *heap.Collector
	// Reference stores the reference that text stands for in a cell of zeros.
	Reference func(w *Writer, t *Type, cell []byte, text string) error
}

// Storer makes the stored form of one cell in dst, which holds zeros. Both may be
// longer than a cell.
type Storer func(w *Writer, dst, src []byte) error

// Storer is the reverse of [Mapping.Convert]. A value that would not be read back
// as it is, but for rounding, is an nd.ErrConvert.
func (m Mapping) Storer() Storer {
	t := m.Stored
	switch {
	case m.Plain():
		return func(_ *Writer, dst, src []byte) error {
			copy(dst[:t.Size], src)
			return nil
		}
	case m.Type.Kind == nd.Complex:
		return storeComplex(t, m.Type)
	case t.Class == Enum:
		return storeInteger(t.Base, m.Type)
	case t.Class == Float:
		return storeFloat(t, m.Type)
	case t.Class == String:
		return storeFixedText(t)
	case t.Class == Compound:
		return storeRecord(t, m.Type)
	case t.Class == Array:
		base := Map(t.Base)
		store := base.Storer()
		return func(w *Writer, dst, src []byte) error { return store.Run(w, base, dst, src, int(t.Dims.Cells())) }
	case t.Class == VarLen:
		return storeVarLen(t)
	case t.Class == Reference:
		return func(w *Writer, dst, src []byte) error {
			if text := w.From.Get(src); len(text) > 0 {
				return w.Reference(w, t, dst[:t.Size], string(text))
			}
			return nil
		}
	}
	return storeInteger(t, m.Type)
}

// Run stores n adjacent cells of a mapping.
func (s Storer) Run(w *Writer, m Mapping, dst, src []byte, n int) error {
	if m.Plain() {
		copy(dst[:n*m.Stored.Size], src)
		return nil
	}
	for i := range n {
		if err := s(w, dst[i*m.Stored.Size:], src[i*m.Type.Size:]); err != nil {
			return err
		}
	}
	return nil
}

// memberStorer is a member's Storer, and its offsets in a stored cell and in one of the nd type.
type memberStorer struct {
	store    Storer
	to, from int
}

func storeMembers(members ...memberStorer) Storer {
	return func(w *Writer, dst, src []byte) error {
		for _, m := range members {
			if err := m.store(w, dst[m.to:], src[m.from:]); err != nil {
				return err
			}
		}
		return nil
	}
}

func storeRecord(t *Type, from nd.Type) Storer {
	if from.Kind == nd.Nullable {
		from = asRecord(from)
	}
	members := make([]memberStorer, len(t.Members))
	for i, m := range t.Members {
		members[i] = memberStorer{Map(m.Type).Storer(), m.Offset, from.Fields[i].Offset}
	}
	return storeMembers(members...)
}

func storeComplex(t *Type, from nd.Type) Storer {
	var re, im Member
	if t.Class == Complex {
		re, im = Member{Type: t.Base}, Member{Offset: t.Base.Size}
	} else if re, im = t.Members[0], t.Members[1]; strings.EqualFold(re.Name[:1], "i") {
		re, im = im, re
	}
	half := storeFloat(re.Type, nd.Type{Kind: nd.Float, Size: from.Size / 2, BigEndian: from.BigEndian})
	return storeMembers(memberStorer{half, re.Offset, 0}, memberStorer{half, im.Offset, from.Size / 2})
}

func storeFixedText(t *Type) Storer {
	return func(_ *Writer, dst, src []byte) error {
		text := bytes.TrimRight(src[:t.Size], "\x00")
		if t.Padding == NullTerminated && bytes.IndexByte(text, 0) >= 0 {
			return errNUL(text)
		}
		for i := copy(dst, text); i < t.Size && t.Padding == SpacePadded; i++ {
			dst[i] = ' '
		}
		return nil
	}
}

func errNUL(text []byte) error {
	return fmt.Errorf("%w %.40q: HDF5 would end it at its NUL; store it as bytes of fixed length", nd.ErrConvert, text)
}

// maxValue leaves room for the fields of the collection that a value lies in.
const maxValue = math.MaxUint32 - 128

// storeVarLen gives even empty text a heap object, since C programs read a cell
// with none as a null pointer.
func storeVarLen(t *Type) Storer {
	base := Map(t.Base)
	store := base.Storer()
	return func(w *Writer, dst, src []byte) error {
		value := w.From.Get(src)
		n := len(value) / base.Type.Size
		switch {
		case t.Size < w.Collector.Sink.Offset+8:
			return format.Corruptf("a variable-length cell of %d bytes", t.Size)
		case n > maxValue/base.Stored.Size:
			return format.Markf(format.ErrLimit, "a variable-length value of %d bytes passes HDF5's limit of 4 GiB", len(value))
		case t.IsText && bytes.IndexByte(value, 0) >= 0:
			return errNUL(value)
		case t.IsText:
			n = len(value)
		case n == 0:
			return nil
		case !base.Plain():
			stored := make([]byte, n*base.Stored.Size)
			if err := store.Run(w, base, stored, value, n); err != nil {
				return err
			}
			value = stored
		}
		wire.Put(dst[:4], int64(n))
		w.Collector.Add(w.Context, dst[4:], value)
		return nil
	}
}

// HeapCost estimates the room that the values of some adjacent cells take in the
// global heap. It leaves out references.
func HeapCost(s wire.Sizes, t nd.Type, data []byte, from *nd.Heap) (cost int64) {
	if !t.HasSpans() {
		return 0
	}
	for ; len(data) >= t.Size; data = data[t.Size:] {
		switch t.Kind {
		case nd.String, nd.JSON:
			cost += heap.Cost(s, len(from.Get(data)))
		case nd.List:
			if value := from.Get(data); len(value) > 0 {
				cost += heap.Cost(s, len(value)) + HeapCost(s, *t.Elem, value, from)
			}
		case nd.Vector, nd.Nullable:
			cost += HeapCost(s, *t.Elem, data[:t.Size], from)
		}
		for _, f := range t.Fields {
			cost += HeapCost(s, f.Type, data[f.Offset:][:f.Type.Size], from)
		}
	}
	return cost
}

// setField is the reverse of [Type.field], in a cell of zeros.
func (t *Type) setField(cell []byte, at, n int, v uint64) {
	v &= 1<<n - 1
	for i := at / 8; 8*i < at+n; i++ {
		if shift := 8*i - at; shift < 0 {
			cell[t.byteAt(i)] |= byte(v << -shift)
		} else {
			cell[t.byteAt(i)] |= byte(v >> shift)
		}
	}
}

func storeInteger(t *Type, from nd.Type) Storer {
	source := &Type{Size: from.Size, Precision: 8 * from.Size, Signed: from.Kind == nd.Int, BigEndian: from.BigEndian}
	return func(_ *Writer, dst, src []byte) error {
		v := source.integer(src)
		if t.setField(dst, t.Offset, t.Precision, v); t.integer(dst) != v {
			return fmt.Errorf("%w %v to the stored type, %v", nd.ErrConvert, nd.Array{Type: from}.Value(src), t)
		}
		return nil
	}
}

func storeFloat(t *Type, from nd.Type) Storer {
	source, f := floatOf(from), t.Float
	return func(_ *Writer, dst, src []byte) error {
		sign, exponent, mantissa := source.float(src, source.Float)
		exponent, mantissa, ok := f.narrow(source.Float, int(exponent), mantissa)
		if !ok {
			return fmt.Errorf("%w %v to the stored type, %v", nd.ErrConvert, nd.Array{Type: from}.Value(src), t)
		}
		t.setField(dst, f.Sign, 1, sign)
		t.setField(dst, f.ExpAt, f.ExpBits, exponent)
		t.setField(dst, f.MantAt, f.MantBits, mantissa)
		return nil
	}
}

// narrow rounds a float of a format that holds f to the nearest of f. Both mantissas have their leading bit.
func (f FloatFormat) narrow(from FloatFormat, exponent int, mantissa uint64) (_, _ uint64, ok bool) {
	lead := uint64(1) << (f.digits() - 1)
	if exponent == from.top() {
		kept := mantissa >> (from.digits() - f.digits())
		if nan := bits.OnesCount64(mantissa) > 1; nan && kept == lead {
			kept |= lead >> 1
		}
		return uint64(f.top()), kept, !f.VAX
	}
	unit := from.unit(exponent)
	exponent = max(unit+bits.Len64(mantissa)-1+f.Bias, 1)
	if drop := f.unit(exponent) - unit; drop <= 0 {
		mantissa <<= -drop
	} else {
		half, beyond := mantissa>>(drop-1)&1, mantissa&(1<<(drop-1)-1)
		if mantissa >>= drop; half == 1 && (beyond != 0 || mantissa&1 == 1) {
			mantissa++
		}
	}
	if bits.Len64(mantissa) > f.digits() {
		mantissa, exponent = mantissa>>1, exponent+1
	}
	if mantissa < lead {
		exponent = 0
	}
	return uint64(exponent), mantissa, exponent < f.top() || f.VAX && exponent == f.top()
}

// CheckText refuses variable-length text that HDF5 cannot hold.
func CheckText(text []byte) error {
	if bytes.IndexByte(text, 0) >= 0 {
		return errNUL(text)
	}
	return nil
}
