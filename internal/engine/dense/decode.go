package dense

import (
	"context"
	"errors"
	"slices"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// place decodes a piece's fetched parts into the result, by the shortest way
// that its codecs and its layout allow.
func (r reading) place(ctx context.Context, pc *piece, parts [][]byte) error {
	c := pc.chunk
	if pc.window {
		pc.value.Data = parts[0]
		return pc.route.carry(pc.dst, pc.value)
	}
	var held lease
	defer held.free()
	if r.scale != nil {
		decoded, err := r.decodeParts(c, parts, &held)
		if err == nil {
			r.scale.addDecoded(c, decoded)
		}
		return err
	}
	if r.cache != nil && r.cache.wants(pc) {
		err := r.cache.load(pc, func(data []byte) (nd.Array, error) { return r.decodeChunk(ctx, c, nil, parts, data) })
		if !errors.Is(err, errTooHeavy) {
			return err
		}
	}
	size := c.Shape.Bytes(c.Type.Size)
	if c.Assemble == nil {
		chain := c.Parts[0].Codec
		if blocks, ok := chain[0].(codec.BlockDecoder); ok {
			inner, err := decodeInner(chain, parts[0], size, &held)
			if err != nil {
				return err
			}
			return r.placeBlocks(ctx, pc, blocks, inner)
		}
		if c.Order == nil && slices.Equal(pc.dst.Shape, c.Shape) && pc.route.verbatim() {
			if dst, ok := pc.dst.Bytes(); ok {
				_, err := r.decodeChunk(ctx, c, pc.from, parts, dst)
				return err
			}
		}
	}
	cells, err := r.decodeChunk(ctx, c, pc.from, parts, held.take(size))
	if err != nil {
		return err
	}
	return pc.route.carry(pc.dst, cells.Slice(pc.from))
}

// placeBlocks runs a chunk's last stage. For a huge chunk, each worker takes a slab
// of the piece, and skips the blocks of the others.
func (r reading) placeBlocks(ctx context.Context, pc *piece, blocks codec.BlockDecoder, src []byte) error {
	c := pc.chunk
	decode := func(pc *piece) error {
		sink := newSink(pc)
		defer sink.close()
		return blocks.DecodeBlocks(sink, src, int(c.Shape.Bytes(c.Type.Size)))
	}
	// No more slabs than workers, since each walks all the blocks' headers.
	slabs := min(pc.dst.Shape.Bytes(c.Type.Size)/blockSize, int64(r.Idle()+1), int64(r.Workers()))
	axis := slices.IndexFunc(pc.dst.Shape, func(n int64) bool { return n >= slabs })
	if slabs < 2 || axis < 0 || c.Order != nil {
		return decode(pc)
	}
	return r.Each(ctx, int(slabs), func(_ context.Context, i int) error {
		part, n := pc.dst.Shape.All(), pc.dst.Shape[axis]
		part[axis] = nd.Between(n*int64(i)/slabs, n*int64(i+1)/slabs)
		return decode(&piece{dst: pc.dst.Slice(part), from: pc.from.Then(part), chunk: c, route: pc.route})
	})
}

// decodeChunk makes at least the wanted cells of a chunk in data, which has room for them all.
// With no want, it makes them all for the cache.
func (r reading) decodeChunk(ctx context.Context, c *format.Chunk, want nd.Selection, parts [][]byte, data []byte) (nd.Array, error) {
	var held lease
	defer held.free()
	cells := chunkCells(c, data)
	if c.Assemble == nil {
		return cells, decodeExact(c.Parts[0].Codec, data, parts[0], &held)
	}
	decoded, err := r.decodeParts(c, parts, &held)
	if err != nil {
		return cells, err
	}
	if want == nil {
		if want = c.Shape.All(); c.Weigh != nil && c.Weigh(decoded) > r.cache.limit/2 {
			return cells, errTooHeavy
		}
	}
	clear(data) // a span that Assemble leaves alone must not point anywhere
	return cells, c.Assemble(ctx, cells, want, decoded)
}

// errTooHeavy says that a chunk's values are too long to cache.
var errTooHeavy = errors.New("too long to cache")

func (r reading) decodeParts(c *format.Chunk, parts [][]byte, held *lease) (decoded [][]byte, err error) {
	decoded = make([][]byte, len(parts))
	for i := 0; i < len(parts) && err == nil; i++ {
		switch b := c.Parts[i]; {
		case len(b.Codec) == 0:
			decoded[i] = parts[i]
		case b.Size >= 0:
			decoded[i] = held.take(b.Size)
			err = decodeExact(b.Codec, decoded[i], parts[i], held)
		default:
			decoded[i], err = decodeUnsized(b.Codec, held.take(r.sizeGuess(b, c)), parts[i], held)
		}
	}
	return decoded, err
}

// decodeInner undoes all of a chain but its first codec, given the size that it all decodes to.
func decodeInner(chain codec.Chain, src []byte, size int64, held *lease) ([]byte, error) {
	for i := len(chain) - 1; i > 0; i-- {
		if wrapper, ok := chain[i].(codec.Unwrapper); ok {
			var err error
			if src, err = wrapper.Unwrap(src); err != nil {
				return nil, err
			}
			continue
		}
		dst := held.take(bound(chain[:i], size))
		n, err := chain[i].Decode(dst, src)
		if err != nil {
			return nil, err
		}
		src = dst[:n]
	}
	return src, nil
}

func decodeExact(chain codec.Chain, dst, src []byte, held *lease) error {
	src, err := decodeInner(chain, src, int64(len(dst)), held)
	if err != nil {
		return err
	}
	n, err := chain[0].Decode(dst, src)
	if err == nil && n != len(dst) {
		return format.Corruptf("it decodes to %d bytes, not %d", n, len(dst))
	}
	return err
}

// errTooSmall says that a blob of unknown size needs more memory than was reserved for it.
var errTooSmall = errors.New("it decodes to more than was guessed")

func decodeUnsized(chain codec.Chain, dst, src []byte, held *lease) ([]byte, error) {
	var n int
	src, err := decodeInner(chain, src, int64(len(dst)), held)
	if err == nil {
		n, err = chain[0].Decode(dst, src)
	}
	if errors.Is(err, codec.ErrTooLarge) {
		return nil, errTooSmall
	} else if err != nil {
		return nil, err
	}
	return dst[:n], nil
}

// grown is j with twice the guess for a chunk that outgrew its buffer.
func (j *Job) grown(c *format.Chunk) *Job {
	heavier := *j
	for _, b := range c.Parts {
		heavier.weight = max(heavier.weight, 2*(j.sizeGuess(b, c)/c.Shape.Cells()+1))
	}
	return &heavier
}

// bound is the most that size bytes can encode to.
func bound(chain codec.Chain, size int64) int64 {
	for _, c := range chain {
		size = int64(c.Bound(int(size)))
	}
	return size
}

// sizeGuess is what a blob decodes to, or a generous guess if only decoding can tell.
func (j *Job) sizeGuess(b format.Blob, c *format.Chunk) int64 {
	switch {
	case c.Assemble == nil:
		return c.Shape.Bytes(c.Type.Size)
	case b.Size >= 0:
		return b.Size
	case j.weight > 0:
		return max(c.Shape.Bytes(int(j.weight)), 4<<10)
	}
	return max(min(8*b.Length, j.Limit()/8), c.Shape.Bytes(nd.SpanSize), 4<<10)
}

// decodeMemory is the room that every stage of decoding a blob takes.
func (j *Job) decodeMemory(b format.Blob, c *format.Chunk) int64 {
	var total int64
	size := saturate(j.sizeGuess(b, c), 0)
	for i, step := range b.Codec {
		if _, inPlace := step.(codec.Unwrapper); inPlace && i > 0 {
			continue
		}
		total = saturate(total, max(bound(b.Codec[:i], size), size))
	}
	return total
}
