package hdf5

import (
	"context"
	"math"

	"github.com/ndslab/ndslab/internal/format"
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
	size     int64        // of a decoded chunk
	position []int64      // of the chunk in hand
	at       nd.Selection // its place in the result
	masked   *encoding    // the last one that skipped a filter
	visits   int
}

func (d *dataset) planChunks(ctx context.Context, sel nd.Selection, p format.Planner) error {
	x, err := d.index(ctx)
	if err != nil {
		return err
	}
	c := &chunkPlan{
		dataset: d, ctx: ctx, planner: p, find: x.Finder(), sel: sel, size: d.layout.Chunks.Bytes(d.stored.Stored.Size),
		position: make([]int64, len(sel)), at: make(nd.Selection, len(sel)),
	}
	stored, err := c.along(0)
	if stored || err != nil {
		return err
	}
	return p.Fill(sel.Shape().All(), d.info.Fill)
}

// along plans the chunks that share the position in hand before an axis. If none
// is stored it plans nothing, so that its caller can fill a larger box at once.
func (c *chunkPlan) along(axis int) (stored bool, err error) {
	if axis == len(c.sel) {
		return c.one()
	}
	r, length := c.sel[axis], c.layout.Chunks[axis]
	var planned int64 // how much of r lies before the gap in hand
	for next := int64(0); next < r.Count; {
		cell := r.Start + next*r.Step
		count := min((length-1-cell%length)/r.Step+1, r.Count-next)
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
	if planned == 0 {
		return false, nil
	}
	return true, c.fillGap(axis, planned, r.Count)
}

func (c *chunkPlan) fillGap(axis int, start, stop int64) error {
	if start == stop {
		return nil
	}
	at := c.sel.Shape().All()
	copy(at, c.at[:axis])
	at[axis] = nd.Between(start, stop)
	return c.planner.Fill(at, c.info.Fill)
}

// one plans the chunk in hand, if it is stored.
func (c *chunkPlan) one() (stored bool, err error) {
	if c.visits++; c.visits%(1<<16) == 0 && c.ctx.Err() != nil {
		return false, c.ctx.Err()
	}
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
	}{c.chunk(origin, c.layout.Chunks, how), [1]format.Blob{c.blob(e, how)}}
	both.chunk.Parts = both.parts[:]
	return true, c.planner.Chunk(at, from, &both.chunk)
}

// blob is the bytes of a chunk. Those of a bad entry fail when they are read, so
// that the engine can name the chunk and go on to the others.
func (c *chunkPlan) blob(e index.Entry, how *encoding) format.Blob {
	offset, err := c.file.source.Locate(c.ctx, "the chunk", e.Addr, e.Size)
	if err == nil && (e.Size == 0 || len(how.chain) == 0 && e.Size != c.size) {
		err = format.Corruptf("the chunk has %d bytes, where its cells take %d", e.Size, c.size)
	}
	if err != nil {
		return format.Blob{File: &unreadable{err}, Length: c.size, Size: c.size}
	}
	return format.Blob{File: c.file.reader, Offset: offset, Length: e.Size, Codec: how.chain, Size: c.size}
}

type unreadable struct{ err error }

func (u *unreadable) ReadAt(context.Context, []byte, int64) error { return u.err }
