// Package filter decodes the Zarr codecs that work on values, not on bytes: those that
// store another type, scale, or pack bits. None of them encodes.
package filter

import (
	"encoding/binary"
	"math"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Step is a codec that turns each stored cell into one decoded cell.
type Step struct {
	codec.ReadOnly
	Name     string // shown to users; empty for a later step of the same codec
	From, To int    // bytes in a stored cell, and in a decoded one
	convert  func(dst, src []byte) error
}

// batch is how many cells convert is given at once, so that its temporaries stay small.
const batch = 4096

func (s *Step) String() string { return s.Name }

// Bound implements [codec.Codec].
func (s *Step) Bound(n int) int { return n / s.To * s.From }

// Decode implements [codec.Codec].
func (s *Step) Decode(dst, src []byte) (int, error) {
	cells := len(src) / s.From
	if len(src)%s.From != 0 {
		return 0, format.Corruptf("%d bytes are not whole cells of %d", len(src), s.From)
	} else if cells > len(dst)/s.To {
		return 0, codec.ErrTooLarge
	}
	for at := 0; at < cells; at += batch {
		end := min(at+batch, cells)
		if err := s.convert(dst[at*s.To:end*s.To], src[at*s.From:end*s.From]); err != nil {
			return 0, err
		}
	}
	return cells * s.To, nil
}

func cellsOf(t nd.Type, data []byte) nd.Array {
	return nd.Wrap(t, nd.Shape{int64(len(data) / t.Size)}, data)
}

func isInteger(t nd.Type) bool { return t.Kind == nd.Int || t.Kind == nd.Uint }

// load is the bits of the integer with which a cell starts, with its sign extended.
func load(t nd.Type, cell []byte) uint64 {
	var word [8]byte
	var v uint64
	if copy(word[:], cell[:t.Size]); t.BigEndian {
		v = binary.BigEndian.Uint64(word[:])
	} else {
		v = binary.LittleEndian.Uint64(word[:]) << (64 - 8*t.Size)
	}
	if t.Kind == nd.Int {
		return uint64(int64(v) >> (64 - 8*t.Size))
	}
	return v >> (64 - 8*t.Size)
}

// store writes the low bits of v.
func store(t nd.Type, cell []byte, v uint64) {
	var word [8]byte
	if t.BigEndian {
		binary.BigEndian.PutUint64(word[:], v<<(64-8*t.Size))
	} else {
		binary.LittleEndian.PutUint64(word[:], v)
	}
	copy(cell[:t.Size], word[:])
}

// convert copies values. One that does not fit cannot have come from the array.
func convert(dst, src nd.Array) error {
	if err := nd.Copy(dst, src); err != nil {
		return format.Corruptf("a stored value does not suit the array: %v", err)
	}
	return nil
}

// Cast converts numbers as NumPy's astype does. Floats lose their fraction on the way to integers, which
// wrap around, and overflow to infinity in narrower floats. A writer does both to a chunk's padding.
func Cast(name string, from, to nd.Type) *Step {
	return &Step{Name: name, From: from.Size, To: to.Size, convert: func(dst, src []byte) error {
		err := convert(cellsOf(to, dst), cellsOf(from, src))
		switch {
		case err == nil:
			return nil
		case isInteger(to):
			return wrap(to, dst, cellsOf(from, src))
		case to.Kind == nd.Float:
			return overflow(to, dst, cellsOf(from, src))
		}
		return err
	}}
}

func wrap(to nd.Type, dst []byte, src nd.Array) error {
	n := src.Shape[0]
	if !isInteger(src.Type) {
		whole := nd.New(nd.Int64, src.Shape)
		if err := convert(whole, src); err != nil {
			return err
		}
		src = whole
	}
	for i := range int(n) {
		store(to, dst[i*to.Size:], load(src.Type, src.Data[i*src.Type.Size:]))
	}
	return nil
}

func overflow(to nd.Type, dst []byte, src nd.Array) error {
	values := make([]float64, src.Shape[0])
	if err := convert(nd.From(values), src); err != nil {
		return err
	}
	least := float64(math.MaxFloat32) + 1<<103 // that rounds to infinity
	if to.Size == 2 {
		least = 65520
	}
	for i, v := range values {
		if math.Abs(v) >= least {
			values[i] = v * math.Inf(1)
		}
	}
	return convert(cellsOf(to, dst), nd.From(values))
}

// Lookup takes each stored integer as an index of values. One that is not gives zeros.
func Lookup(name string, index nd.Type, values nd.Array) *Step {
	size := values.Type.Size
	if size == 4 && index.Equal(nd.Uint16) && values.Shape[0] == 1<<16 { // as bfloat16 has, whose arrays are large
		return &Step{Name: name, From: index.Size, To: size, convert: func(dst, src []byte) error {
			table := (*[4 << 16]byte)(values.Data)
			for ; len(src) >= 2 && len(dst) >= 4; dst, src = dst[4:], src[2:] {
				*(*[4]byte)(dst) = [4]byte(table[4*int(binary.LittleEndian.Uint16(src)):])
			}
			return nil
		}}
	}
	return &Step{Name: name, From: index.Size, To: size, convert: func(dst, src []byte) error {
		for i := range len(src) / index.Size {
			cell := dst[i*size:][:size]
			if at := load(index, src[i*index.Size:]); at < uint64(values.Shape[0]) {
				copy(cell, values.Data[int(at)*size:])
			} else {
				clear(cell)
			}
		}
		return nil
	}}
}

// Demote takes the integers of 8 or 16 bits that zfp held in the high bits of an int32.
func Demote(to nd.Type) *Step {
	bits := 8 * to.Size
	half := int64(1) << (bits - 1)
	return &Step{From: 4, To: to.Size, convert: func(dst, src []byte) error {
		for i := range len(src) / 4 {
			v := min(max(int64(load(nd.Int32, src[4*i:]))>>(31-bits), -half), half-1)
			if to.Kind == nd.Uint {
				v += half
			}
			store(to, dst[i*to.Size:], uint64(v))
		}
		return nil
	}}
}
