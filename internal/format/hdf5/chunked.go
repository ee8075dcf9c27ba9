package hdf5

import (
	"context"
	"math"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/filter"
	"github.com/ndslab/ndslab/internal/format/hdf5/index"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

// chunkPlan visits the chunks that a selection touches, in C order.
type chunkPlan struct {
	*dataset
	ctx      context.Context
	planner  format.Planner
	find     index.Finder
	sel      nd.Selection
	part     nd.Selection // of the result, which this plan covers
	size     int64        // of a decoded chunk
	position []int64      // of the chunk in hand
	at       nd.Selection // its place in the result
	masked   *encoding    // the last one that skipped a filter
}

func (d *dataset) planChunks(ctx context.Context, sel nd.Selection, p format.Planner) error {
	x, err := d.index(ctx)
	if err != nil {
		return err
	}
	return d.planIndex(ctx, x, sel, p)
}

func (d *dataset) planIndex(ctx context.Context, x index.Searcher, sel nd.Selection, p format.Planner) error {
	c := chunkPlan{dataset: d, sel: sel, part: sel.Shape().All(), size: d.layout.Chunks.Bytes(d.stored.Stored.Size)}
	// Many chunks are planned in parts at once, which shares out the work. On a remote
	// store it also fetches index nodes together: a part is about a leaf, or one request.
	most := int64(1 << 13)
	if requests := int64(d.file.container.store.Traits().Requests); requests > 0 {
		most = max(32, (2<<20)/c.size, c.touched(nil).Cells()/(4*requests))
	}
	return c.run(ctx, x, p, most)
}

// touched appends how many chunks the part touches along each axis.
func (c *chunkPlan) touched(counts nd.Shape) nd.Shape {
	for i, part := range c.part {
		r, length := c.sel[i], c.layout.Chunks[i]
		first, last := r.Start+part.Start*r.Step, r.Start+part.Last()*r.Step
		counts = append(counts, min(last/length-first/length+1, part.Count))
	}
	return counts
}

// run plans the part, in parts of its own if it touches more than most chunks.
func (c chunkPlan) run(ctx context.Context, x index.Searcher, p format.Planner, most int64) error {
	var room [4]int64
	touched := c.touched(room[:0])
	if touched.Cells() <= most {
		c.ctx, c.planner, c.find = ctx, p, x.Finder()
		c.position, c.at = make([]int64, len(c.sel)), make(nd.Selection, len(c.sel))
		if stored, err := c.along(0); stored || err != nil {
			return err
		}
		return p.Fill(c.part, c.info.Fill)
	}
	axis := slices.IndexFunc(touched, func(n int64) bool { return n > 1 })
	whole, r, length := c.part[axis], c.sel[axis], c.layout.Chunks[axis]
	chunks := max(most/touched[axis+1:].Cells(), 1) // along the axis, in each part
	for next, end := whole.Start, whole.Start+whole.Count; next < end; {
		cell := r.Start + next*r.Step
		reach := nd.Shape{chunks, max(length, r.Step)}.Cells() - cell%length
		part := c
		part.part = slices.Clone(c.part)
		part.part[axis] = nd.Between(next, next+min((reach-1)/r.Step+1, end-next))
		if err := p.Later(func(ctx context.Context, p format.Planner) error { return part.run(ctx, x, p, most) }); err != nil {
			return err
		}
		next += part.part[axis].Count
	}
	return nil
}

// along plans the chunks that share the position in hand before an axis. If none
// is stored it plans nothing, so that its caller can fill a larger box at once.
func (c *chunkPlan) along(axis int) (stored bool, err error) {
	if axis == len(c.sel) {
		return c.one()
	}
	r, length := c.sel[axis], c.layout.Chunks[axis]
	first, end := c.part[axis].Start, c.part[axis].Start+c.part[axis].Count
	planned := first // where the gap in hand starts
	for next := first; next < end; {
		cell := r.Start + next*r.Step
		count := min((length-1-cell%length)/r.Step+1, end-next)
		c.position[axis], c.at[axis] = cell/length, nd.Range{Start: next, Count: count, Step: 1}
		found, err := c.along(axis + 1)
		if found && err == nil {
			err = c.fillGap(axis, planned, next)
			planned = next + count
		}
		if err != nil {
			return false, err
		}
		next += count
	}
	if planned == first {
		return false, nil
	}
	return true, c.fillGap(axis, planned, end)
}

func (c *chunkPlan) fillGap(axis int, start, stop int64) error {
	if start == stop {
		return nil
	}
	at := slices.Clone(c.part)
	copy(at, c.at[:axis])
	at[axis] = nd.Between(start, stop)
	return c.planner.Fill(at, c.info.Fill)
}

// one plans the chunk in hand, if it is stored.
func (c *chunkPlan) one() (stored bool, err error) {
	e, err := c.find(c.ctx, c.position)
	if err != nil || e.Addr == wire.Undefined {
		return false, err
	}
	rank := len(c.sel)
	origin, places := make([]int64, rank), make(nd.Selection, 2*rank)
	at, from := places[:rank:rank], places[rank:]
	for i, r := range c.sel {
		length := c.layout.Chunks[i]
		origin[i], at[i] = c.position[i]*length, c.at[i]
		from[i] = nd.Range{Start: r.Start + at[i].Start*r.Step - origin[i], Count: at[i].Count, Step: r.Step}
		if c.layout.Flags&message.PlainEdges != 0 && length > c.info.Shape[i]-origin[i] {
			e.Mask = math.MaxUint32
		}
	}
	how := &c.encoding
	if mask := e.Mask & (1<<len(c.pipeline) - 1); mask != 0 {
		if c.masked == nil || c.masked.mask != mask {
			c.masked = new(c.encodingFor(mask))
		}
		how = c.masked
	}
	both := &struct {
		chunk format.Chunk
		parts [1]format.Blob
	}{c.chunk(origin, c.layout.Chunks, how), [1]format.Blob{c.blob(e, how, c.needed(origin))}}
	both.chunk.Parts = both.parts[:]
	return true, c.planner.Chunk(at, from, &both.chunk)
}

// needed is the bytes of a chunk's cells that lie within the dataset, if those come first, and else of all its cells.
func (c *chunkPlan) needed(origin []int64) int64 {
	needed := c.size
	for i, length := range c.layout.Chunks {
		if inside := c.info.Shape[i] - origin[i]; inside < length {
			if c.layout.Chunks[:i].Cells() > 1 {
				return c.size
			}
			needed = c.size / length * inside
		}
	}
	return needed
}

// blob is the bytes of a chunk. Those of a bad entry fail when they are read, so
// that the engine can name the chunk and go on to the others.
func (c *chunkPlan) blob(e index.Entry, how *encoding, needed int64) format.Blob {
	chain := how.chain
	if needed < c.size && (len(chain) > 0 || needed <= e.Size && e.Size < c.size) {
		chain = filter.MayEndAt(chain, int(needed))
	}
	offset, err := c.file.source.Locate(c.ctx, "the chunk", e.Addr, e.Size)
	if err == nil && (e.Size == 0 || len(chain) == 0 && e.Size != c.size) {
		err = format.Corruptf("the chunk has %d bytes, where its cells take %d", e.Size, c.size)
	}
	if err != nil {
		return format.Blob{File: &unreadable{err}, Length: c.size, Size: c.size}
	}
	return format.Blob{File: c.file.reader, Offset: offset, Length: e.Size, Codec: chain, Size: c.size}
}

type unreadable struct{ err error }

func (u *unreadable) ReadAt(context.Context, []byte, int64) error { return u.err }
