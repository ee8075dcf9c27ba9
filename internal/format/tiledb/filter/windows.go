package filter

import (
	"fmt"
	"iter"
	"slices"

	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
	"github.com/ndslab/ndslab/internal/recast"
)

// windowing cuts elements of one type into windows of a number of bytes. A
// window that ends within an element is stored as it is.
type windowing struct {
	t      datatype.Type
	window int
}

// step is the size of a full window.
func (w windowing) step() int { return max(w.window/w.t.Size(), 1) * w.t.Size() }

func (w windowing) windows(data []byte) (count int, each iter.Seq[[]byte]) {
	return (len(data) + w.step() - 1) / w.step(), slices.Chunk(data, w.step())
}

// grown is the most that n bytes come to with the metadata of their windows.
func (w windowing) grown(n int) int { return n + n/w.step()*(w.t.Size()+5) + slack }

// bitWidth stores each element less its window's least, in as few bytes as will do:
//
//	u32 decoded size, u32 windows, then for each: least element, u8 bits, u32 decoded size; earlier metadata
type bitWidth windowing

func (b bitWidth) bound(n int) int { return windowing(b).grown(n) }

// fit finds a window's least element, and the bytes that libtiledb gives its range.
func (b bitWidth) fit(window []byte) (least uint64, width int) {
	size := b.t.Size()
	if len(window)%size != 0 {
		return 0, size
	}
	least, most := integersOf(b.t).extremes(window)
	span := most - least
	for width = 1; width < size; width *= 2 {
		highest := uint64(1)<<(8*width) - 1
		if b.t.IsSigned() {
			highest /= 2
		}
		if span < highest {
			break
		}
	}
	return least, width
}

func (b bitWidth) encode(in chunk, room *room) (chunk, error) {
	count, windows := windowing(b).windows(in.data)
	size := b.t.Size()
	meta, data := room.writer(8+count*(size+5)+len(in.meta)), room.writer(len(in.data))
	meta.Len(4, len(in.data))
	meta.Len(4, count)
	for window := range windows {
		least, width := b.fit(window)
		meta.Uint(size, least)
		meta.U8(uint8(8 * width))
		meta.Len(4, len(window))
		if width == size {
			data.Bytes(window)
			continue
		}
		end := len(data) + len(window)/size*width
		integersOf(b.t).narrow(data[len(data):end], window, least, width)
		data = data[:end]
	}
	meta.Bytes(in.meta)
	return chunk{meta, data}, nil
}

func (loopsFor[T]) extremes(window []byte) (least, most uint64) {
	values := recast.Slice[T](window)
	return uint64(slices.Min(values)), uint64(slices.Max(values))
}

func (loopsFor[T]) narrow(dst, window []byte, least uint64, width int) {
	switch values := recast.Slice[T](window); width {
	case 1:
		addTo(dst, values, uint8(-least))
	case 2:
		addTo(recast.Slice[uint16](dst), values, uint16(-least))
	default:
		addTo(recast.Slice[uint32](dst), values, uint32(-least))
	}
}

func (b bitWidth) decode(in chunk, room *room) (chunk, error) {
	r, data, size := wire.Reader{Rest: in.meta}, wire.Reader{Rest: in.data}, b.t.Size()
	dst, err := room.output(uint64(r.U32()))
	if err != nil {
		return in, err
	}
	out := wire.Reader{Rest: dst}
	for range r.Count(4, size+5) {
		least, width, window := r.Uint(size), int(r.U8())/8, out.Bytes(uint64(r.U32()))
		switch {
		case width >= size || len(window)%size != 0:
			copy(window, data.Bytes(uint64(len(window))))
		case width == 0 || width&(width-1) != 0:
			r.Failf("a window has values of %d bytes", width)
		default:
			src := data.Bytes(uint64(len(window) / size * width))
			switch size {
			case 2:
				widen(recast.Slice[uint16](window), src, width, least, b.t.IsSigned())
			case 4:
				widen(recast.Slice[uint32](window), src, width, least, b.t.IsSigned())
			default:
				widen(recast.Slice[uint64](window), src, width, least, b.t.IsSigned())
			}
		}
	}
	return chunk{r.Rest, dst}, endWindows(&r, &data, &out)
}

func widen[T wire.Integer](out []T, src []byte, width int, least uint64, signed bool) {
	switch {
	case width == 1 && signed:
		addTo(out, recast.Slice[int8](src), T(least))
	case width == 1:
		addTo(out, src, T(least))
	case width == 2 && signed:
		addTo(out, recast.Slice[int16](src), T(least))
	case width == 2:
		addTo(out, recast.Slice[uint16](src), T(least))
	case signed:
		addTo(out, recast.Slice[int32](src), T(least))
	default:
		addTo(out, recast.Slice[uint32](src), T(least))
	}
}

func addTo[T, N wire.Integer](out []T, values []N, offset T) {
	for i, v := range values {
		out[i] = offset + T(v)
	}
}

// endWindows fails unless the windows took all the data and filled the output.
func endWindows(meta, data, out *wire.Reader) error {
	if data.Err() != nil || out.Err() != nil || len(data.Rest)+len(out.Rest) > 0 {
		meta.Failf("a chunk's windows do not add up to its size")
	}
	return meta.Err()
}

// positiveDelta stores each element less the one before, which is never greater:
//
//	u32 windows, then for each: first element, u32 size; earlier metadata
type positiveDelta windowing

func (p positiveDelta) bound(n int) int { return windowing(p).grown(n) }

func (p positiveDelta) encode(in chunk, room *room) (chunk, error) {
	count, windows := windowing(p).windows(in.data)
	size := p.t.Size()
	meta, data := room.writer(4+count*(size+4)+len(in.meta)), room.take(len(in.data))
	meta.Len(4, count)
	out := data
	for window := range windows {
		first := recast.Bits(window[:min(size, len(window))])
		meta.Uint(size, first)
		meta.Len(4, len(window))
		if len(window)%size != 0 {
			out = out[copy(out, window):]
			continue
		}
		if at := integersOf(p.t).fall(window); at > 0 {
			return in, fmt.Errorf("the positivedelta filter needs values that never fall, but %v follows %v",
				p.t.Value(window[at:at+size]), p.t.Value(window[at-size:at]))
		}
		differences[size](out, window, first)
		out = out[len(window):]
	}
	meta.Bytes(in.meta)
	return chunk{meta, data}, nil
}

func (loopsFor[T]) fall(window []byte) int {
	values := recast.Slice[T](window)
	for i := 1; i < len(values); i++ {
		if values[i] < values[i-1] {
			return len(recast.Slice[byte](values[:i]))
		}
	}
	return 0
}

func (p positiveDelta) decode(in chunk, room *room) (chunk, error) {
	r, data, size := wire.Reader{Rest: in.meta}, wire.Reader{Rest: in.data}, p.t.Size()
	dst, err := room.output(uint64(len(in.data)))
	if err != nil {
		return in, err
	}
	out := wire.Reader{Rest: dst}
	for range r.Count(4, size+4) {
		first, n := r.Uint(size), uint64(r.U32())
		if window, src := out.Bytes(n), data.Bytes(n); len(window)%size != 0 {
			copy(window, src)
		} else {
			sums[size](window, src, first)
		}
	}
	return chunk{r.Rest, dst}, endWindows(&r, &data, &out)
}
