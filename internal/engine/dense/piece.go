package dense

import (
	"fmt"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// piece is a part of a result and where it comes from: a value in memory, a
// window onto plain cells, or an encoded chunk.
type piece struct {
	dst   nd.Array
	route *route // nil for zeros

	value nd.Array // in memory, or for a window, the layout of its bytes

	chunk  *format.Chunk
	from   nd.Selection
	blobs  []format.Blob // what to fetch
	window bool
	memory int64 // needed for decoding, beyond the blobs
}

// encoded completes a piece whose chunk must be decoded.
func (pc piece) encoded(j *Job) piece {
	c := pc.chunk
	pc.blobs, pc.memory = c.Parts, 0
	if c.Assemble != nil {
		built := c.Shape
		if c.Weigh != nil {
			built = pc.dst.Shape
		}
		pc.memory = max(Footprint(c.Type, c.Shape), j.footprint(c.Type, built))
	}
	for _, b := range c.Parts {
		pc.memory = saturate(pc.memory, j.decodeMemory(b, c))
	}
	return pc
}

// saturate adds sizes that a file may only claim.
func saturate(a, b int64) int64 {
	const most = 1 << 56
	return min(min(a, most)+min(b, most), most)
}

// storedOrder returns a chunk's shape, a selection of it and a view of that
// selection, with their axes in the order of storage.
func storedOrder(c *format.Chunk, from nd.Selection, dst nd.Array) (nd.Shape, nd.Selection, nd.Array) {
	if c.Order == nil {
		return c.Shape, from, dst
	}
	return permute(c.Shape, c.Order), permute(from, c.Order), dst.Transpose(c.Order)
}

func permute[S ~[]E, E any](s S, order []int) S {
	moved := make(S, len(s))
	for i, axis := range order {
		moved[i] = s[axis]
	}
	return moved
}

// chunkCells views a chunk's decoded bytes.
func chunkCells(c *format.Chunk, data []byte) nd.Array {
	cells := nd.Wrap(c.Type, c.Shape, data)
	if c.Order != nil {
		for i, stride := range permute(c.Shape, c.Order).Strides(c.Type.Size) {
			cells.Strides[c.Order[i]] = stride
		}
	}
	return cells
}

// leastShared is the bytes that the kernel copies in the time that a worker takes to wake.
const leastShared = 512 << 10

// windows cuts a piece of a chunk that is stored as it is into short ranges of
// bytes, so that the chunk may be of any size and wide gaps are never read.
func (pc piece) windows(q *queue) error {
	c, blob := pc.chunk, pc.chunk.Parts[0]
	if size := c.Shape.Bytes(c.Type.Size); blob.Length < size {
		return pc.fail(format.Corruptf("%d bytes are stored for cells that take %d", blob.Length, size))
	}
	shape, from, dst := storedOrder(c, pc.from, pc.dst)
	src := nd.Wrap(c.Type, shape, nil).Slice(from)
	limit := q.fetchSize()
	if _, adjacent := pc.direct(dst, src); adjacent && q.Traits().Requests == 0 {
		limit = max(q.taskSize, leastShared)
	}
	window := func(dst, src nd.Array) error {
		blobs := []format.Blob{{File: blob.File, Offset: blob.Offset + src.Offset, Length: extent(src)}}
		src.Offset = 0
		return q.add(piece{dst: dst, value: src, route: pc.route, chunk: c, blobs: blobs, window: true})
	}
	if extent(src) <= min(q.gap(), limit) {
		return window(dst, src)
	}
	grid, span := slices.Repeat(nd.Grid{1}, len(shape)), int64(c.Type.Size)
	for i, n := range slices.Backward(src.Shape) {
		stride := max(src.Strides[i], 1)
		if n > 1 && stride-span > q.gap() {
			break
		}
		grid[i] = min(n, max(limit-span, 0)/stride+1)
		if span += (grid[i] - 1) * stride; grid[i] < n {
			break
		}
	}
	for box := range grid.Touched(src.Shape.All()) {
		part := box.Intersect(src.Shape.Box()).Selection()
		if err := window(dst.Slice(part), src.Slice(part)); err != nil {
			return err
		}
	}
	return nil
}

// extent is the bytes from the first cell of a rising view to the end of its last.
func extent(a nd.Array) int64 {
	n := int64(a.Type.Size)
	for i, stride := range a.Strides {
		n += (a.Shape[i] - 1) * stride
	}
	return n
}

// direct is the memory of dst, if the bytes of src can be put there as they are.
func (pc *piece) direct(dst, src nd.Array) ([]byte, bool) {
	if !pc.route.verbatim() || extent(src) != src.Shape.Bytes(src.Type.Size) {
		return nil, false
	}
	return dst.Bytes()
}

// fail names the piece's chunk in an error.
func (pc *piece) fail(err error) error {
	c := pc.chunk
	if err == nil || c == nil || len(c.Origin) != len(c.Shape) || len(c.Shape) == 0 {
		return err
	}
	return fmt.Errorf("chunk at %v: %w", nd.Shape(c.Origin), err)
}
