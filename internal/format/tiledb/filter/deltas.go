package filter

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
	"github.com/ndslab/ndslab/internal/recast"
)

// The compressors that are TileDB's own. In Decode, dst has the size that the chunk states.

// runs is run-length coding of cells of this size: each run is the cell, then a big-endian u16 count.
type runs int

func (r runs) Bound(n int) int { return (n/int(r) + 1) * (int(r) + 2) }

func (r runs) Encode(dst, src []byte) (int, error) {
	size, out := int(r), dst[:0]
	if len(src)%size != 0 {
		return 0, errRagged(RLE, len(src), size)
	}
	for len(src) > 0 {
		// A run goes on for as long as each byte equals the one a cell before it.
		end, longest := size, min(len(src), math.MaxUint16*size)
		for end+64 <= longest && bytes.Equal(src[end:end+64], src[end-size:end-size+64]) {
			end += 64
		}
		for end < longest && src[end] == src[end-size] {
			end++
		}
		out = binary.BigEndian.AppendUint16(append(out, src[:size]...), uint16(end/size))
		src = src[end/size*size:]
	}
	return len(out), nil
}

func (r runs) Decode(dst, src []byte) (int, error) {
	size, used := int(r), 0
	if len(src)%(size+2) != 0 {
		return 0, format.Corruptf("run-length data ends within a run")
	}
	for ; len(src) > 0; src = src[size+2:] {
		n := size * int(binary.BigEndian.Uint16(src[size:]))
		if n > len(dst)-used {
			return 0, format.Corruptf("runs pass the end of their chunk")
		}
		run := dst[used : used+n]
		for done := copy(run, src[:size]); done < n; {
			done += copy(run[done:], run[:done])
		}
		used += n
	}
	return used, nil
}

// delta stores a u64 count, then each element less the one before.
type delta datatype.Type

func (delta) Bound(n int) int { return 8 + n }

func (d delta) Encode(dst, src []byte) (int, error) {
	size := datatype.Type(d).Size()
	if len(src)%size != 0 {
		return 0, errRagged(Delta, len(src), size)
	}
	binary.LittleEndian.PutUint64(dst, uint64(len(src)/size))
	differences[size](dst[8:], src, 0)
	return 8 + len(src), nil
}

func (d delta) Decode(dst, src []byte) (int, error) {
	size := datatype.Type(d).Size()
	if len(src) != 8+len(dst) || len(dst)%size != 0 || recast.Bits(src[:8]) != uint64(len(dst)/size) {
		return 0, format.Corruptf("%d bytes of deltas cannot give %d bytes", len(src), len(dst))
	}
	sums[size](dst, src[8:], 0)
	return len(dst), nil
}

// differences and sums are each other's reverse, by element size. They start from a given element, and wrap round.
var (
	differences = [...]func(dst, src []byte, last uint64){
		1: subtract[uint8], 2: subtract[uint16], 4: subtract[uint32], 8: subtract[uint64]}
	sums = [...]func(dst, src []byte, last uint64){
		1: accumulate[uint8], 2: accumulate[uint16], 4: accumulate[uint32], 8: accumulate[uint64]}
)

func subtract[T wire.Integer](dst, src []byte, first uint64) {
	out, last := recast.Slice[T](dst), T(first)
	for i, v := range recast.Slice[T](src) {
		out[i], last = v-last, v
	}
}

func accumulate[T wire.Integer](dst, src []byte, first uint64) {
	out, last := recast.Slice[T](dst), T(first)
	for i, v := range recast.Slice[T](src) {
		last += v
		out[i] = last
	}
}

// doubleDelta stores the change from each difference to the next:
//
//	u8 bits, u64 count, two elements, then a sign and a magnitude of that many bits for each other
//
// They fill little-endian u64 words from the top. If they would save nothing, the elements follow as they are.
type doubleDelta datatype.Type

func (doubleDelta) Bound(n int) int { return 9 + n + 8 }

func (d doubleDelta) Encode(dst, src []byte) (int, error) {
	t := datatype.Type(d)
	if len(src)%t.Size() != 0 {
		return 0, errRagged(DoubleDelta, len(src), t.Size())
	}
	return len(integersOf(t).doubleDelta(dst[:0], src)), nil
}

func (loopsFor[T]) doubleDelta(w wire.Writer, src []byte) wire.Writer {
	values, width := recast.Slice[T](src), 0
	if len(values) > 2 {
		width = changeBits(values)
	}
	w.U8(uint8(width))
	w.U64(uint64(len(values)))
	if width == 0 || width >= 8*len(src)/len(values)-1 {
		return append(w, src...)
	}
	w.Bytes(recast.Slice[byte](values[:2]))
	word, free := uint64(0), 64
	last, step := int64(values[1]), int64(values[1])-int64(values[0])
	for _, v := range values[2:] {
		change := int64(v) - last - step
		last, step = int64(v), step+change
		field := uint64(change)>>63<<width | magnitude(change)
		if free -= width + 1; free <= 0 {
			w.U64(word | field>>-free)
			word, free = 0, free+64
		}
		word |= field << free
	}
	if free < 64 {
		w.U64(word)
	}
	return w
}

// changeBits is the bits that libtiledb gives each change: those of the first difference too, and 64 if any overflows.
func changeBits[T wire.Integer](values []T) int {
	var all uint64
	var step int64
	last := values[0]
	for _, v := range values[1:] {
		next := int64(v) - int64(last)
		change := next - step
		if (v < last) != (next < 0) || (next < step) != (change < 0) {
			return 64
		}
		all, last, step = all|magnitude(change), v, next
	}
	return max(bits.Len64(all), 1)
}

func magnitude(v int64) uint64 { return uint64((v ^ v>>63) - v>>63) }

func (d doubleDelta) Decode(dst, src []byte) (int, error) {
	r, size := wire.Reader{Rest: src}, datatype.Type(d).Size()
	width, count := int(r.U8()), r.U64()
	if count != uint64(len(dst)/size) {
		r.Failf("double deltas of %d values cannot give %d bytes", count, len(dst))
	}
	if width >= 8*size-1 || count <= 2 {
		return copy(dst, r.Bytes(uint64(len(dst)))), r.Err()
	}
	first := r.Bytes(uint64(2 * size))
	words := recast.Slice[uint64](r.Bytes(((count-2)*uint64(width+1) + 63) / 64 * 8))
	if r.Err() != nil {
		return 0, r.Err()
	}
	copy(dst, first)
	switch size {
	case 1:
		undoChanges(recast.Slice[uint8](dst), words, uint(width))
	case 2:
		undoChanges(recast.Slice[uint16](dst), words, uint(width))
	case 4:
		undoChanges(recast.Slice[uint32](dst), words, uint(width))
	default:
		undoChanges(recast.Slice[uint64](dst), words, uint(width))
	}
	return int(count) * size, nil
}

func undoChanges[T wire.Integer](out []T, words []uint64, width uint) {
	value, step := out[1], out[1]-out[0]
	for i, at := 2, uint(0); i < len(out); i, at = i+1, at+width+1 {
		field := words[at/64] << (at % 64)
		if at%64+width+1 > 64 {
			field |= words[at/64+1] >> (64 - at%64)
		}
		negative := uint64(int64(field) >> 63)
		step += T((field<<1>>(64-width) ^ negative) - negative)
		value += step
		out[i] = value
	}
}
