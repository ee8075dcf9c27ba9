package filter

import (
	"bytes"
	"crypto/md5"
	"crypto/sha256"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
	"github.com/ndslab/ndslab/internal/recast"
)

// slack covers the metadata of a stage, and what it costs that libtiledb encodes
// each earlier filter's metadata as a part of its own.
const slack = 1024

// stage binds the filter to elements of type t in cells of cell bytes. It is nil
// where libtiledb lets the data pass.
func (f Filter) stage(t datatype.Type, cell int, version uint32) stage {
	windows := t.IsInteger() || t.IsTime() && version >= 20
	switch f.Kind {
	case Gzip:
		return compressor{codec.Zlib{Level: f.level()}}
	case Zstd:
		return compressor{codec.Zstd{Level: f.level()}}
	case LZ4:
		return compressor{codec.LZ4{}}
	case Bzip2:
		return compressor{codec.Bzip2{Level: f.level()}}
	case RLE:
		return compressor{runs(cell)}
	case Delta:
		return compressor{delta(f.output(t))}
	case DoubleDelta:
		return compressor{doubleDelta(f.output(t))}
	case Shuffle:
		return transform{Codec: codec.Shuffle{Size: t.Size()}, in: 1, out: 1}
	case Bitshuffle:
		return transform{Codec: bitshuffle(t.Size()), in: 1, out: 1, unit: 8}
	case XOR:
		return transform{Codec: xor(t.Size()), in: 1, out: 1}
	case FloatScale:
		if !f.scales() || t.Size() < 4 {
			return missing{format.Corruptf("filter %v cannot apply to %v", f, t)}
		}
		return transform{Codec: floatScale{f.Scale, f.Offset, t.Size(), f.output(t)}, in: t.Size(), out: int(f.Width)}
	case BitWidth:
		if windows && t.Size() > 1 {
			return bitWidth{t, int(f.Window)}
		}
	case PositiveDelta:
		if windows || t.IsBytes() || t == datatype.Bool {
			return positiveDelta{t, int(f.Window)}
		}
	case MD5:
		return checksum(md5.Size)
	case SHA256:
		return checksum(sha256.Size)
	case Dictionary:
		return missing{format.Corruptf("the dictionary filter is only for variable-length strings")}
	case WebP:
		return newWebP(f.options)
	case encryption:
	default:
		return missing{format.Unsupportedf("unknown TileDB filter %d", uint8(f.Kind))}
	}
	return nil
}

// missing stands for a filter that cannot run.
type missing struct{ error }

func (missing) bound(n int) int                      { return 2*n + slack }
func (m missing) encode(chunk, *room) (chunk, error) { return chunk{}, m.error }
func (m missing) decode(chunk, *room) (chunk, error) { return chunk{}, m.error }

// parts lists the chunk's metadata and data, less what is empty, and writes how
// many there are of each: the start of the metadata of several filters.
func (c chunk) parts(meta *wire.Writer) [][]byte {
	parts := make([][]byte, 0, 2)
	for _, part := range [][]byte{c.meta, c.data} {
		meta.U32(uint32(min(len(part), 1)))
		if len(part) > 0 {
			parts = append(parts, part)
		}
	}
	return parts
}

// unfold decodes a chunk whose filter folded the earlier metadata into its data:
//
//	u32 metadata parts, u32 data parts, then for each: u32 decoded size, u32 stored size, extra bytes
func unfold(in chunk, extra int, room *room, decode func(dst, src, extra []byte) error) (out chunk, err error) {
	r, data, entry := wire.Reader{Rest: in.meta}, wire.Reader{Rest: in.data}, 8+extra
	counts := [2]uint64{uint64(r.U32()), uint64(r.U32())}
	for i, count := range counts {
		entries, total := r.Bytes(count*uint64(entry)), uint64(0)
		for at := 0; at < len(entries); at += entry {
			total += recast.Bits(entries[at : at+4])
		}
		var dst []byte
		if i == 1 {
			if out.data, err = room.output(total); err != nil {
				return out, err
			}
			dst = out.data
		} else if total <= uint64(room.limit) {
			out.meta = room.take(int(total))
			dst = out.meta
		} else {
			return out, format.Corruptf("a filter claims %d bytes of metadata", total)
		}
		for ; len(entries) > 0; entries = entries[entry:] {
			size, src := recast.Bits(entries[:4]), data.Bytes(recast.Bits(entries[4:8]))
			if data.Err() != nil {
				return out, data.Err()
			}
			if size > 0 {
				if err := decode(dst[:size:size], src, entries[8:entry]); err != nil {
					return out, err
				}
			}
			dst = dst[size:]
		}
	}
	return out, r.Err()
}

// decodeAll fills dst from src.
func decodeAll(c codec.Codec, dst, src []byte) error {
	n, err := c.Decode(dst, src)
	if err == nil && n != len(dst) {
		return format.Corruptf("a filter gives %d bytes, not %d", n, len(dst))
	}
	return err
}

// compressor is a filter that compresses metadata and data alike; see unfold.
type compressor struct{ codec.Codec }

func (c compressor) bound(n int) int { return c.Bound(n) + c.Bound(0) + slack }

func (c compressor) encode(in chunk, room *room) (chunk, error) {
	meta, used := room.writer(24), 0
	data := room.take(c.Bound(len(in.meta)) + c.Bound(len(in.data)))
	for i, part := range in.parts(&meta) {
		series := room.series
		if i == 0 && len(in.meta) > 0 { // metadata is not like data
			series = nil
		}
		n, err := series.Encode(c.Codec, data[used:], part)
		if err != nil {
			return in, err
		}
		meta.Len(4, len(part))
		meta.Len(4, n)
		used += n
	}
	return chunk{meta, data[:used]}, nil
}

func (c compressor) decode(in chunk, room *room) (chunk, error) {
	return unfold(in, 0, room, func(dst, src, _ []byte) error { return decodeAll(c.Codec, dst, src) })
}

// transform is a filter that turns each in bytes of data into out bytes:
//
//	u32 parts, the u32 stored size of each, earlier metadata
type transform struct {
	codec.Codec
	in, out int
	unit    int // if set, bytes beyond the last whole unit are a part of their own
}

func (t transform) bound(n int) int { return max(n, n/t.in*t.out) + slack }

func (t transform) encode(in chunk, room *room) (chunk, error) {
	whole := len(in.data) - len(in.data)%max(t.unit, 1)
	sizes, used := make([]uint32, 1, 3), 0
	data := room.take(t.Bound(len(in.data)))
	for _, part := range [][]byte{in.data[:whole], in.data[whole:]} {
		if len(part) == 0 {
			continue
		}
		n, err := t.Encode(data[used:], part)
		if err != nil {
			return in, err
		}
		sizes = append(sizes, uint32(n))
		sizes[0]++
		used += n
	}
	meta := room.writer(12 + len(in.meta))
	meta.Bytes(recast.Slice[byte](sizes))
	meta.Bytes(in.meta)
	return chunk{meta, data[:used]}, nil
}

func (t transform) decode(in chunk, room *room) (chunk, error) {
	r, data := wire.Reader{Rest: in.meta}, wire.Reader{Rest: in.data}
	dst, err := room.output(uint64(len(in.data) / t.out * t.in))
	if err != nil {
		return in, err
	}
	used := 0
	for range r.Count(4, 4) {
		src := data.Bytes(uint64(r.U32()))
		n := len(src) / t.out * t.in
		if err := decodeAll(t.Codec, dst[used:used+n], src); err != nil {
			return in, err
		}
		used += n
	}
	if data.Err() != nil {
		return in, data.Err()
	}
	return chunk{r.Rest, dst[:used]}, r.Err()
}

// checksum is the MD5 or SHA-256 filter, known by the size of its digest:
//
//	u32 metadata parts, u32 data parts, then for each: u64 size, digest; earlier metadata
type checksum int

func (c checksum) bound(n int) int { return n + slack }

func (c checksum) digest(part []byte) []byte {
	if c == md5.Size {
		sum := md5.Sum(part)
		return sum[:]
	}
	sum := sha256.Sum256(part)
	return sum[:]
}

func (c checksum) encode(in chunk, room *room) (chunk, error) {
	meta := room.writer(8 + 2*(8+int(c)) + len(in.meta))
	for _, part := range in.parts(&meta) {
		meta.Len(8, len(part))
		meta.Bytes(c.digest(part))
	}
	meta.Bytes(in.meta)
	return chunk{meta, in.data}, nil
}

func (c checksum) decode(in chunk, _ *room) (chunk, error) {
	r, entry := wire.Reader{Rest: in.meta}, 8+uint64(c)
	metaParts, dataParts := uint64(r.U32()), uint64(r.U32())
	lists := [2][]byte{r.Bytes(metaParts * entry), r.Bytes(dataParts * entry)}
	for i, covered := range [][]byte{r.Rest, in.data} {
		parts := wire.Reader{Rest: covered}
		for list := lists[i]; len(list) > 0; list = list[entry:] {
			if !bytes.Equal(c.digest(parts.Bytes(recast.Bits(list[:8]))), list[8:entry]) {
				return in, format.Corruptf("a chunk fails its checksum")
			}
		}
		if parts.Err() != nil || len(parts.Rest) > 0 {
			r.Failf("a chunk's checksums do not cover it")
		}
	}
	return chunk{r.Rest, in.data}, r.Err()
}
