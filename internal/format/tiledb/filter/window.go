package filter

import (
	"context"
	"sort"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
)

// Index is where the chunks of one tile lie, so that a part of a large tile can be fetched alone.
type Index struct {
	Largest int64 // the most that one chunk decodes to

	tile   format.Blob
	codec  *Codec
	starts []chunkStart // and where the last chunk ends
}

type chunkStart struct{ stored, decoded int64 }

// Index reads the headers of the chunks of a tile, block bytes at a time.
func (c *Codec) Index(ctx context.Context, tile format.Blob, block int64) (*Index, error) {
	x := &Index{tile: tile, codec: c}
	target, next := int64(c.target()), chunkStart{stored: 8}
	// Chunks with no filter have a known size; decoding checks that.
	regular := len(c.stages) == 0 && tile.Length == 8+tile.Size+chunkHeader*((tile.Size-1)/target+1)
	var buffer []byte
	var buffered int64 // where buffer starts
	for next.stored < tile.Length {
		size := min(target, tile.Size-next.decoded)
		stored := size
		if !regular {
			if tile.Length-next.stored < chunkHeader || len(x.starts) > int(tile.Size>>10) {
				break
			} else if next.stored+chunkHeader > buffered+int64(len(buffer)) {
				buffer = append(buffer[:0], make([]byte, min(max(block, chunkHeader), tile.Length-next.stored))...)
				if buffered = next.stored; ctx.Err() != nil {
					return nil, ctx.Err()
				} else if err := tile.File.ReadAt(ctx, buffer, tile.Offset+buffered); err != nil {
					return nil, err
				}
			}
			header := wire.Reader{Rest: buffer[next.stored-buffered:]}
			size, stored = int64(header.U32()), int64(header.U32())+int64(header.U32())
		}
		x.starts, x.Largest = append(x.starts, next), max(x.Largest, size)
		next = chunkStart{next.stored + chunkHeader + stored, next.decoded + size}
	}
	if next != (chunkStart{tile.Length, tile.Size}) {
		return nil, format.Corruptf("a tile's chunks hold %d bytes in %d, not %d in %d", next.decoded, next.stored, tile.Size, tile.Length)
	}
	x.starts = append(x.starts, next)
	return x, nil
}

// Window is the blob that decodes to size bytes from an offset of the tile.
func (x *Index) Window(offset, size int64) format.Blob {
	first := sort.Search(len(x.starts), func(i int) bool { return x.starts[i].decoded > offset }) - 1
	end := sort.Search(len(x.starts), func(i int) bool { return x.starts[i].decoded >= offset+size })
	from, to := x.starts[first], x.starts[end]
	w := window{x.codec, end - first, int(offset - from.decoded), int(to.decoded - from.decoded)}
	return format.Blob{File: x.tile.File, Offset: x.tile.Offset + from.stored, Length: to.stored - from.stored, Codec: codec.Chain{w}, Size: size}
}

// window decodes a run of a tile's chunks, less bytes at either end.
type window struct {
	tile        *Codec
	chunks      int
	skip, total int // decoded bytes: before the window, and in all the chunks
}

func (w window) Bound(int) int { return w.tile.Bound(w.total) }

func (window) Encode([]byte, []byte) (int, error) {
	return 0, format.Unsupportedf("a part of a tile cannot be encoded")
}

func (w window) Decode(dst, src []byte) (int, error) {
	return len(dst), w.DecodeBlocks(into(dst), src, len(dst))
}

// into is a sink that fills a buffer.
type into []byte

func (b into) Next(offset, n int) []byte { return b[offset : offset+n] }
func (into) Done() error                 { return nil }

func (w window) DecodeBlocks(sink codec.Sink, src []byte, size int) error {
	room, edges := rooms.Get().(*room), rooms.Get().(*room)
	defer room.release()
	defer edges.release()
	n, err := eachOf(&wire.Reader{Rest: src}, w.chunks, w.total, func(in chunk, offset, n int) (err error) {
		lo, hi := max(offset, w.skip), min(offset+n, w.skip+size)
		if lo >= hi {
			return nil
		}
		dst := sink.Next(lo-w.skip, hi-lo)
		switch len(dst) {
		case 0:
			return nil
		case n:
			err = w.tile.decodeChunk(dst, in, room)
		default:
			whole := edges.take(n)
			err = w.tile.decodeChunk(whole, in, room)
			copy(dst, whole[lo-offset:])
		}
		if err != nil {
			return err
		}
		return sink.Done()
	})
	if err == nil && (n != w.total || n < w.skip+size) {
		return format.Corruptf("a run of chunks holds %d bytes, not %d", n, w.total)
	}
	return err
}
