package filter

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
	"github.com/ndslab/ndslab/internal/recast"
)

// Codec is a pipeline bound to a type and a key. It is a codec.Codec and a
// codec.BlockDecoder over one tile, whose chunks decode independently:
//
//	u64 count, then for each chunk: u32 decoded size, u32 data size, u32 metadata size, metadata, data
type Codec struct {
	pipeline Pipeline
	stages   []stage
	cell     int      // chunks hold whole cells of this size
	offsets  []uint64 // or, if set, whole cells that start here
}

const chunkHeader = 12

// chunk is what passes from filter to filter. Each puts its own metadata before
// that of earlier ones, or folds theirs into its data.
type chunk struct{ meta, data []byte }

// stage is a filter bound to the element type that reaches it.
type stage interface {
	// bound is the most that a chunk of n bytes, metadata included, can become.
	bound(n int) int
	encode(in chunk, room *room) (chunk, error)
	decode(in chunk, room *room) (chunk, error)
}

// Bind makes the codec for tiles of a format version whose cells are cell bytes
// of type t. The key may be nil. A filter that ndslab lacks fails only when used.
func (p Pipeline) Bind(t datatype.Type, cell int, version uint32, key *Key) *Codec {
	c := &Codec{pipeline: p, cell: cell}
	for _, f := range p.Filters {
		if s := f.stage(t, cell, version); s != nil {
			c.stages = append(c.stages, s)
		}
		t = f.output(t)
	}
	if key != nil {
		c.stages = append(c.stages, key)
	}
	return c
}

// CutAt is c for encoding the values of variable-length cells with these
// offsets, so that no cell is split between chunks.
func (c *Codec) CutAt(offsets []uint64) *Codec {
	cut := *c
	cut.offsets = offsets
	return &cut
}

// Same reports whether tiles of c can stand for tiles of d: both have the same
// filters on the same types, and neither is encrypted with another key.
func (c *Codec) Same(d *Codec) bool {
	return c.cell == d.cell && slices.Equal(c.pipeline.Filters, d.pipeline.Filters) &&
		slices.EqualFunc(c.stages, d.stages, func(a, b stage) bool {
			if key, ok := a.(*Key); ok {
				other, ok := b.(*Key)
				return ok && key.digest == other.digest
			}
			return a == b
		})
}

func (c *Codec) String() string { return c.pipeline.Spec().String() }

// target is the size of a full chunk.
func (c *Codec) target() int {
	if c.pipeline.Whole {
		return math.MaxInt32 / c.cell * c.cell
	}
	return max(chunkTarget/c.cell, 1) * c.cell
}

// boundAfter is the most that a chunk of n bytes can be after the first stages.
func (c *Codec) boundAfter(stages, n int) int {
	for _, s := range c.stages[:stages] {
		n = min(s.bound(n), 2*math.MaxUint32)
	}
	return n
}

// Bound implements codec.Codec.
func (c *Codec) Bound(n int) int {
	// Any two neighbouring chunks hold more than a full one, and the last may be empty.
	chunks := 2*(n/c.target()) + 2
	return 8 + chunks*(chunkHeader+c.boundAfter(len(c.stages), n/chunks+1))
}

// Encode implements codec.Codec.
func (c *Codec) Encode(dst, src []byte) (int, error) {
	if len(src) < 2*c.target() { // trials would have too little to repay them
		return c.EncodeIn(nil, dst, src)
	}
	return c.EncodeIn(new(codec.Series), dst, src)
}

// EncodeIn implements codec.SeriesEncoder.
func (c *Codec) EncodeIn(series *codec.Series, dst, src []byte) (int, error) {
	room := rooms.Get().(*room)
	defer room.release()
	room.series = series
	out, count := wire.Writer(dst[:8:len(dst)]), uint64(0)
	for at := 0; at < len(src) || count == 0; count++ {
		end := c.cut(at, len(src))
		room.reset(nil)
		if err := c.encodeChunk(&out, chunk{data: src[at:end]}, end-at, 0, room); err != nil {
			return 0, err
		}
		at = end
	}
	copy(dst, recast.Slice[byte]([]uint64{count}))
	return finish(dst, out)
}

// finish is the length of out, which was built within dst unless that was too short.
func finish(dst, out []byte) (int, error) {
	if len(out) > len(dst) {
		return 0, fmt.Errorf("a tile encodes to %d bytes, more than its bound of %d", len(out), len(dst))
	}
	return copy(dst, out), nil
}

// cut is the end of the chunk that starts at an offset of a tile of n bytes.
func (c *Codec) cut(at, n int) int {
	end := min(at+c.target(), n)
	if c.offsets == nil || end == n {
		return end
	}
	if i, _ := slices.BinarySearch(c.offsets, uint64(end)); i < len(c.offsets) {
		return int(c.offsets[i])
	}
	return n
}

// encodeChunk takes a chunk of size bytes through the stages from first on, and adds it to out.
func (c *Codec) encodeChunk(out *wire.Writer, in chunk, size, first int, room *room) (err error) {
	for _, s := range c.stages[first:] {
		if in, err = s.encode(in, room); err != nil {
			return err
		}
	}
	if max(size, len(in.data), len(in.meta)) > math.MaxUint32 {
		return format.Markf(format.ErrLimit, "TileDB cannot store %d bytes in one filter chunk; the limit is 4 GiB", size)
	}
	out.U32(uint32(size))
	out.U32(uint32(len(in.data)))
	out.U32(uint32(len(in.meta)))
	out.Bytes(in.meta)
	out.Bytes(in.data)
	return nil
}

// eachChunk calls do with each chunk of a tile that is not empty, and its place
// in the decoded tile. It returns the decoded size, which is at most limit.
func eachChunk(tile []byte, limit int, do func(in chunk, offset, size int) error) (int, error) {
	r := &wire.Reader{Rest: tile}
	return eachOf(r, r.Count(8, chunkHeader), limit, do)
}

// eachOf is eachChunk for the count chunks that make up a record.
func eachOf(r *wire.Reader, count, limit int, do func(in chunk, offset, size int) error) (int, error) {
	offset := 0
	for range count {
		size, data, meta := int(r.U32()), r.U32(), r.U32()
		in := chunk{meta: r.Bytes(uint64(meta)), data: r.Bytes(uint64(data))}
		if r.Err() != nil {
			break
		}
		if size > limit-offset {
			return 0, codec.ErrTooLarge
		}
		if size > 0 {
			if err := do(in, offset, size); err != nil {
				return 0, err
			}
		}
		offset += size
	}
	if len(r.Rest) > 0 {
		r.Failf("%d bytes follow a tile's last chunk", len(r.Rest))
	}
	return offset, r.Err()
}

// Decode implements codec.Codec.
func (c *Codec) Decode(dst, src []byte) (int, error) {
	room := rooms.Get().(*room)
	defer room.release()
	return eachChunk(src, len(dst), func(in chunk, offset, size int) error {
		return c.decodeChunk(dst[offset:offset+size], in, room)
	})
}

// DecodeBlocks implements codec.BlockDecoder.
func (c *Codec) DecodeBlocks(sink codec.Sink, src []byte, size int) error {
	room := rooms.Get().(*room)
	defer room.release()
	n, err := eachChunk(src, size, func(in chunk, offset, size int) error {
		dst := sink.Next(offset, size)
		if dst == nil {
			return nil
		}
		if err := c.decodeChunk(dst, in, room); err != nil {
			return err
		}
		return sink.Done()
	})
	if err == nil && n != size {
		return format.Corruptf("a tile holds %d bytes, not %d", n, size)
	}
	return err
}

func (c *Codec) decodeChunk(dst []byte, in chunk, room *room) error {
	room.reset(dst)
	out, err := c.unwind(in, len(dst), 0, room)
	if err != nil {
		return err
	}
	if len(out.data) != len(dst) {
		return format.Corruptf("a chunk decodes to %d bytes, not %d", len(out.data), len(dst))
	}
	if &dst[0] != &out.data[0] {
		copy(dst, out.data)
	}
	return nil
}

// unwind undoes the stages from the last down to first, for a chunk that began as size bytes.
func (c *Codec) unwind(in chunk, size, first int, room *room) (_ chunk, err error) {
	for i := len(c.stages) - 1; i >= first; i-- {
		room.limit, room.last = c.boundAfter(i, size), i == 0
		if in, err = c.stages[i].decode(in, room); err != nil {
			return in, err
		}
	}
	return in, nil
}

// room lends the stages their buffers, for the time of one chunk.
type room struct {
	buffers [][]byte
	used    int
	dst     []byte // where the decoded chunk belongs
	last    bool   // the stage at work is the last to decode
	limit   int    // the most that it may decode to

	series *codec.Series // that the data of the chunks is compressed in, or nil
}

var rooms = sync.Pool{New: func() any { return new(room) }}

func (r *room) reset(dst []byte) { r.used, r.dst = 0, dst }

// release returns the room to its pool, less any buffer that only an unusual chunk needs.
func (r *room) release() {
	r.buffers = slices.DeleteFunc(r.buffers, func(b []byte) bool { return cap(b) > 4*chunkTarget })
	r.reset(nil)
	r.series = nil
	rooms.Put(r)
}

// take lends n bytes that may hold anything.
func (r *room) take(n int) []byte {
	if r.used == len(r.buffers) {
		r.buffers = append(r.buffers, nil)
	}
	b := slices.Grow(r.buffers[r.used][:0], n)
	r.buffers[r.used] = b
	r.used++
	return b[:n:n]
}

// writer lends an empty record with space for n bytes.
func (r *room) writer(n int) wire.Writer { return r.take(n + 8)[:0] }

// output lends a decoding stage the place for its data, whose size a file claims.
func (r *room) output(n uint64) ([]byte, error) {
	switch {
	case n > uint64(r.limit):
		return nil, format.Corruptf("a filter claims %d bytes, where at most %d can be", n, r.limit)
	case r.last && r.dst != nil:
		return r.dst[:n:n], nil
	}
	return r.take(int(n)), nil
}
