package filter

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
	"github.com/ndslab/ndslab/internal/recast"
)

// Packed is the codec for a tile of count strings, if its pipeline [Pipeline.Packs].
// The decoded tile is a u64 offset for each string, and then their bytes.
func (c *Codec) Packed(count int) codec.Codec { return packed{c, count} }

// packed stores a tile of strings as one chunk, whose first filter's metadata is
//
//	u32 0, u32 1, u32 bytes of strings, u32 bytes of data, u32 bytes of offsets, u8 width, u8 length width
//
// RLE's data is runs: a count of that width, a length, the string. Dictionary's is
// an index of that width for each cell, and its metadata goes on with a u32 size
// and the entries: a length, the string. Counts, indexes and lengths are big-endian.
type packed struct {
	tile  *Codec
	count int
}

const packedHeader = 26

// first is the most that the first filter makes of n bytes of offsets and strings.
func (p packed) first(n int) int { return n + 8*p.count + packedHeader }

func (p packed) Bound(n int) int {
	return 8 + chunkHeader + p.tile.boundAfter(len(p.tile.stages), p.first(n))
}

// widthOf is the bytes that libtiledb gives numbers up to n.
func widthOf(n int) int {
	switch {
	case n <= math.MaxUint8:
		return 1
	case n <= math.MaxUint16:
		return 2
	case n <= math.MaxUint32:
		return 4
	}
	return 8
}

func appendBig(b []byte, width, v int) []byte {
	return binary.BigEndian.AppendUint64(b, uint64(v)<<(64-8*width))[:len(b)+width]
}

func takeBig(r *wire.Reader, width uint64) (v uint64) {
	for _, b := range r.Bytes(width) {
		v = v<<8 | uint64(b)
	}
	return v
}

func (p packed) Encode(dst, src []byte) (int, error) {
	offsets, values := recast.Slice[uint64](src[:8*p.count]), src[8*p.count:]
	cell := func(i int) []byte {
		if i+1 < len(offsets) {
			return values[offsets[i]:offsets[i+1]]
		}
		return values[offsets[i]:]
	}
	longest := 0
	for i := range offsets {
		longest = max(longest, len(cell(i)))
	}
	width, lengthWidth := widthOf(p.count), widthOf(longest)
	var data, entries []byte
	dictionary := p.tile.pipeline.Filters[0].Kind == Dictionary
	if dictionary {
		indexes := map[string]int{}
		for i := range offsets {
			index, known := indexes[string(cell(i))]
			if !known {
				index = len(indexes)
				indexes[string(cell(i))] = index
				entries = append(appendBig(entries, lengthWidth, len(cell(i))), cell(i)...)
			}
			data = appendBig(data, width, index)
		}
	} else {
		for start, end := 0, 0; start < p.count; start = end {
			for end++; end < p.count && bytes.Equal(cell(end), cell(start)); {
				end++
			}
			data = appendBig(appendBig(data, width, end-start), lengthWidth, len(cell(start)))
			data = append(data, cell(start)...)
		}
	}
	meta := wire.Writer(recast.Slice[byte]([]uint32{0, 1, uint32(len(values)), uint32(len(data)), uint32(8 * p.count)}))
	meta.Bytes([]byte{byte(width), byte(lengthWidth)})
	if dictionary {
		meta.Sized(4, entries)
	}

	room := rooms.Get().(*room)
	defer room.release()
	out := wire.Writer(dst[:0:len(dst)])
	out.U64(1)
	if err := p.tile.encodeChunk(&out, chunk{meta, data}, len(values), 1, room); err != nil {
		return 0, err
	}
	return finish(dst, out)
}

func (p packed) Decode(dst, src []byte) (int, error) {
	if len(dst) < 8*p.count {
		return 0, codec.ErrTooLarge
	}
	offsets, values := recast.Slice[uint64](dst[:8*p.count]), dst[8*p.count:]
	clear(offsets) // a tile of empty strings has no chunk to decode
	room := rooms.Get().(*room)
	defer room.release()
	n, err := eachChunk(src, len(values), func(in chunk, offset, size int) error {
		if offset > 0 {
			return format.Corruptf("a tile of packed strings has several chunks")
		}
		in, err := p.tile.unwind(in, p.first(size+8*p.count), 1, room)
		if err != nil {
			return err
		}
		return p.unpack(offsets, values[:size], in)
	})
	return 8*p.count + n, err
}

func (p packed) unpack(offsets []uint64, values []byte, in chunk) error {
	meta, data := wire.Reader{Rest: in.meta}, wire.Reader{Rest: in.data}
	meta.Bytes(20)
	width, lengthWidth := uint64(meta.U8()), uint64(meta.U8())
	if widths := []uint64{1, 2, 4, 8}; !slices.Contains(widths, width) || !slices.Contains(widths, lengthWidth) {
		return format.Corruptf("packed strings have numbers of %d and %d bytes", width, lengthWidth)
	}
	var entries [][]byte
	dictionary := p.tile.pipeline.Filters[0].Kind == Dictionary
	if dictionary {
		list := wire.Reader{Rest: meta.Sized(4)}
		for len(list.Rest) > 0 && len(entries) < p.count {
			entries = append(entries, list.Bytes(takeBig(&list, lengthWidth)))
		}
		if list.Err() != nil {
			return list.Err()
		}
	}
	cells, used := 0, 0
	for len(data.Rest) > 0 {
		var value []byte
		repeats := takeBig(&data, width)
		if !dictionary {
			value = data.Bytes(takeBig(&data, lengthWidth))
		} else if repeats < uint64(len(entries)) {
			value, repeats = entries[repeats], 1
		} else {
			return format.Corruptf("index %d in a dictionary of %d strings", repeats, len(entries))
		}
		if repeats > uint64(p.count-cells) || int(repeats)*len(value) > len(values)-used {
			return format.Corruptf("packed strings pass the end of their tile")
		}
		for range repeats {
			offsets[cells] = uint64(used)
			cells, used = cells+1, used+copy(values[used:], value)
		}
	}
	if cells != p.count || used != len(values) {
		data.Failf("a tile holds %d packed strings of %d bytes, not %d of %d", cells, used, p.count, len(values))
	}
	return data.Err()
}
