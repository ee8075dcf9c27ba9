package nd

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrConvert marks a value, or a whole type, that another type cannot hold.
var ErrConvert = errors.New("cannot convert")

func unfit(value any, to Type) error {
	return fmt.Errorf("%w: %v does not fit in %v", ErrConvert, value, to)
}

// compile builds the kernel that converts cells of from into cells of to.
func compile(to, from Type) (kernel, error) {
	switch {
	case sameBytes(to, from):
		return mover(to.Size), nil
	case sameSpans(to, from):
		return moveSpans, nil
	case from.Kind == Nullable || to.Kind == Nullable:
		return compileNullable(to, from)
	case to.IsNumber() && from.IsNumber() && labelsAgree(to, from):
		return compileNumber(to, from), nil
	case to.isTime() && from.Kind == to.Kind:
		return compileTime(to, from)
	case to.isTime() && from.isInteger() || to.isInteger() && from.isTime():
		return compileNumber(to.ticks(), from.ticks()), nil
	case to.isText() && from.isText():
		return compileText(to, from), nil
	case to.Kind == Record && from.Kind == Record:
		return compileRecord(to, from)
	case to.Kind == Complex && from.isPair():
		return compileRecord(to.asPair(from), from)
	case to.isPair() && from.Kind == Complex:
		return compileRecord(to, from.asPair(to))
	case to.Kind == Vector && from.Kind == Vector && slices.Equal(to.Dims, from.Dims):
		return compileVector(to, from)
	case to.Kind == List && from.Kind == List:
		return compileList(to, from)
	}
	return nil, fmt.Errorf("%w %v to %v", ErrConvert, from, to)
}

// sameBytes reports whether a cell of from is, as it stands, that value of to.
func sameBytes(to, from Type) bool {
	if to.Size != from.Size || to.HasSpans() {
		return false
	}
	if to.isInteger() {
		return to.Kind == from.Kind && to.swapped() == from.swapped() && labelsAgree(to, from)
	}
	raw := func(t Type) bool { return t.Kind == Bytes || t.Kind == Opaque }
	return raw(to) && raw(from) || to.Equal(from)
}

// sameSpans is sameBytes for the values that cells point to.
func sameSpans(to, from Type) bool {
	if to.Kind == List && from.Kind == List {
		return sameBytes(*to.Elem, *from.Elem)
	}
	return to.isText() && from.isText() && to.IsSpan() && from.IsSpan()
}

// labelsAgree reports whether an enum's values keep their meaning in another type.
func labelsAgree(to, from Type) bool {
	if to.Labels == nil || slices.Equal(to.Labels, from.Labels) {
		return true
	}
	known := make(map[Label]bool, len(to.Labels))
	for _, l := range to.Labels {
		known[l] = true
	}
	return !slices.ContainsFunc(from.Labels, func(l Label) bool { return !known[l] })
}

func (t Type) isInteger() bool { return t.Kind == Int || t.Kind == Uint }
func (t Type) isTime() bool    { return t.Kind == Time || t.Kind == Duration }
func (t Type) isText() bool {
	return t.Kind == Bytes || t.Kind == Runes || t.Kind == String || t.Kind == JSON || t.Kind == Ref
}

// isPair reports a record that stands for a complex number.
func (t Type) isPair() bool {
	if len(t.Fields) != 2 || t.Fields[0].Type.Kind != Float || !t.Fields[0].Type.Equal(t.Fields[1].Type) {
		return false
	}
	names := strings.ToLower(t.Fields[0].Name + " " + t.Fields[1].Name)
	return names == "r i" || names == "re im" || names == "real imag"
}

// asPair is a complex type as a record, with the names of a pair.
func (t Type) asPair(like Type) Type {
	return RecordOf(Field{Name: like.Fields[0].Name, Type: t.part()}, Field{Name: like.Fields[1].Name, Type: t.part()})
}

// eachCell makes a kernel of a conversion of one cell.
func eachCell(convert func(dst, src run, h heaps) error) kernel {
	return func(dst, src run, n int64, h heaps) error {
		for i := range n {
			if err := convert(dst.skip(i), src.skip(i), h); err != nil {
				return err
			}
		}
		return nil
	}
}

func compileRecord(to, from Type) (kernel, error) {
	if len(to.Fields) != len(from.Fields) {
		return nil, fmt.Errorf("%w %v to %v: their members differ", ErrConvert, from, to)
	}
	type member struct {
		kernel   kernel
		dst, src int
	}
	members := make([]member, len(to.Fields))
	for i, f := range to.Fields {
		g, ok := from.Fields[i], true
		if g.Name != f.Name {
			g, ok = from.Field(f.Name)
		}
		if !ok {
			return nil, fmt.Errorf("%w %v to %v: it has no member %q", ErrConvert, from, to, f.Name)
		}
		k, err := compile(f.Type, g.Type)
		if err != nil {
			return nil, fmt.Errorf("member %q: %w", f.Name, err)
		}
		members[i] = member{k, f.Offset, g.Offset}
	}
	return func(dst, src run, n int64, h heaps) error {
		const batch = 256 // cells that stay in cache from one member to the next
		for done := int64(0); done < n; done += batch {
			for i, m := range members {
				if err := m.kernel(dst.skip(done).shift(m.dst), src.skip(done).shift(m.src), min(batch, n-done), h); err != nil {
					return fmt.Errorf("member %q: %w", to.Fields[i].Name, err)
				}
			}
		}
		return nil
	}, nil
}

func compileVector(to, from Type) (kernel, error) {
	elem, err := compile(*to.Elem, *from.Elem)
	cells := to.Dims.Cells()
	return eachCell(func(dst, src run, h heaps) error {
		dst.step, src.step = int64(to.Elem.Size), int64(from.Elem.Size)
		return elem(dst, src, cells, h)
	}), err
}

func compileList(to, from Type) (kernel, error) {
	elem, err := compile(*to.Elem, *from.Elem)
	return eachCell(func(dst, src run, h heaps) error {
		in := h.src.Get(src.bytes(SpanSize))
		n := len(in) / max(from.Elem.Size, 1)
		// The elements may add to the heap themselves, so they go there last.
		out := make([]byte, n*to.Elem.Size)
		if n > 0 {
			if err := elem(runOf(out, int64(to.Elem.Size)), runOf(in, int64(from.Elem.Size)), int64(n), h); err != nil {
				return err
			}
		}
		h.dst.Put(dst.bytes(SpanSize), out)
		return nil
	}), err
}

// present is the type of t's values, without the flag of a Nullable.
func (t Type) present() Type {
	if t.Kind == Nullable {
		return *t.Elem
	}
	return t
}

func compileNullable(to, from Type) (kernel, error) {
	toValue, fromValue := to.present(), from.present()
	value, err := compile(toValue, fromValue)
	toNulls, fromNulls, toSize := to.Kind == Nullable, from.Kind == Nullable, int64(to.Size)
	toFlag, fromFlag := toValue.Size, fromValue.Size
	return func(dst, src run, n int64, h heaps) error {
		const batch = 1024 // cells that stay in cache from the values to the flags
		for n > 0 {
			m := min(n, batch)
			if fromNulls {
				m = countPresent(src.shift(fromFlag), m)
			}
			switch {
			case m > 0:
				if err := value(dst, src, m, h); err != nil {
					return err
				}
				if toNulls {
					move(dst.shift(toFlag), runOf(presentFlag, 0), m, 1)
				}
			case toNulls:
				clear(dst.bytes(toSize))
				m = 1
			default:
				return unfit("a null", to)
			}
			dst, src, n = dst.skip(m), src.skip(m), n-m
		}
		return nil
	}, err
}

var presentFlag = []byte{1}

// countPresent counts up to n flags before the first null.
func countPresent(flags run, n int64) int64 {
	data := flags.data()
	for i := range n {
		if data[flags.at+i*flags.step] == 0 {
			return i
		}
	}
	return n
}

// Lossless reports whether every value of from is exactly a value of to.
func Lossless(from, to Type) bool {
	if to.Native().Equal(from.Native()) {
		return true
	}
	if !from.IsNumber() || !to.IsNumber() || !labelsAgree(to, from) {
		return false
	}
	rank := [...]int{Bool: 0, Uint: 1, Int: 2, Float: 3, Complex: 4}
	return rank[to.Kind] >= rank[from.Kind] && to.digits() >= from.digits()
}

// digits is the binary precision of a number type.
func (t Type) digits() int {
	switch t.Kind {
	case Uint:
		return 8 * t.Size
	case Int:
		return 8*t.Size - 1
	case Float, Complex:
		return [...]int{2: 11, 4: 24, 8: 53, 16: 64}[t.part().Size]
	}
	return 1
}
