package filter

import (
	"context"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
	"github.com/ndslab/ndslab/internal/recast"
)

// A generic tile holds metadata, and describes itself:
//
//	u32 version, u64 stored size, u64 decoded size, u8 datatype, u64 cell size,
//	u8 encryption, u32 pipeline size, pipeline, tile
const genericHeader = 34

// MaxGeneric is the most bytes that one generic tile may hold.
const MaxGeneric = 1 << 30

// ErrInTheClear is the format.ErrKey of a key for what is not encrypted.
var ErrInTheClear = format.Markf(format.ErrKey, "a key was given, but it is not encrypted")

// Seal makes a generic tile of the given format version. The key may be nil.
func Seal(content []byte, version uint32, key *Key) ([]byte, error) {
	if len(content) > MaxGeneric {
		return nil, errTooMuch(uint64(len(content)))
	}
	p := Of(Filter{Kind: Gzip, Level: 0}) // for its checksum
	if len(content) > 256 {               // less would grow
		p = Of(Filter{Kind: Gzip, Level: 1})
	}
	c := p.Bind(datatype.Char, 1, version, key)
	if key != nil {
		p.Filters = append(p.Filters, New(encryption))
	}
	var pipeline wire.Writer
	p.Write(&pipeline, version)

	start := genericHeader + len(pipeline)
	tile := make([]byte, start+c.Bound(len(content)))
	n, err := c.Encode(tile[start:], content)
	w := wire.Writer(tile[:0])
	w.U32(version)
	w.U64(uint64(n))
	w.U64(uint64(len(content)))
	w.U8(uint8(datatype.Char))
	w.U64(1)
	w.Bool(key != nil)
	w.U32(uint32(len(pipeline)))
	w.Bytes(pipeline)
	return tile[:start+n], err
}

func errTooMuch(size uint64) error {
	return format.Markf(format.ErrLimit, "a metadata tile has %d bytes; the limit is 1 GiB", size)
}

// Unseal decodes the generic tile at the start of b.
func Unseal(b []byte, key *Key) ([]byte, error) {
	r := wire.Reader{Rest: b}
	version, stored, size, t, cell, encrypted := r.U32(), r.U64(), r.U64(), datatype.Read(&r), r.U64(), r.Bool()
	pipeline := wire.Reader{Rest: r.Sized(4)}
	p, tile := Read(&pipeline, version), r.Bytes(stored)
	switch {
	case r.Err() != nil:
		return nil, r.Err()
	case pipeline.Err() != nil:
		return nil, pipeline.Err()
	case size > MaxGeneric:
		return nil, errTooMuch(size)
	case cell == 0 || cell > MaxGeneric:
		return nil, format.Corruptf("a metadata tile has cells of %d bytes", cell)
	case encrypted && key == nil:
		return nil, format.Markf(format.ErrKey, "it is encrypted; give its key")
	case !encrypted && key != nil:
		return nil, ErrInTheClear
	}
	c, room := p.Bind(t, int(cell), version, key), rooms.Get().(*room)
	defer room.release()
	// The content grows only as chunks prove real, and no compressor of metadata saves more than deflate can.
	var content []byte
	n, err := eachChunk(tile, int(size), func(in chunk, offset, n int) error {
		if n > chunkTarget+1032*len(in.data) {
			return format.Corruptf("%d bytes of metadata claim to hold %d", len(in.data), n)
		}
		content = slices.Grow(content, max(n, min(offset, int(size)-offset)))[:offset+n]
		return c.decodeChunk(content[offset:], in, room)
	})
	if err == nil && uint64(n) != size {
		err = format.Corruptf("a metadata tile holds %d bytes, not %d", n, size)
	}
	return content, blameKey(err)
}

// UnsealAt decodes the generic tile at an offset of a file of size bytes.
func UnsealAt(ctx context.Context, file format.ReaderAt, offset, size uint64, key *Key) ([]byte, error) {
	tile, err := startAt(ctx, file, offset, size)
	if err != nil {
		return nil, err
	}
	stored := min(recast.Bits(tile[4:12]), 2*MaxGeneric)
	whole := genericHeader + recast.Bits(tile[30:34]) + stored
	if have := uint64(len(tile)); whole > have && whole <= size-offset {
		tile = append(tile, make([]byte, whole-have)...)
		if err := file.ReadAt(ctx, tile[have:], int64(offset+have)); err != nil {
			return nil, err
		}
	}
	return Unseal(tile, key)
}

// SizeAt is how many bytes [UnsealAt] would give.
func SizeAt(ctx context.Context, file format.ReaderAt, offset, size uint64) (uint64, error) {
	tile, err := startAt(ctx, file, offset, size)
	if err != nil {
		return 0, err
	}
	return recast.Bits(tile[12:20]), nil
}

// startAt reads at least the header of a generic tile.
func startAt(ctx context.Context, file format.ReaderAt, offset, size uint64) ([]byte, error) {
	if offset > size || size-offset < genericHeader {
		return nil, format.Corruptf("a metadata tile at offset %d passes the end of its file", offset)
	}
	tile := make([]byte, min(size-offset, 1024)) // most are this small
	return tile, file.ReadAt(ctx, tile, int64(offset))
}
