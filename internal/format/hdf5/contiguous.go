package hdf5

import (
	"context"
	"math"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/nd"
)

// slabBytes is the most of a run that is converted at a time, if its cells are not plain.
// It stays in a core's cache, and is little to read for a few cells.
const slabBytes = 128 << 10

// planRun plans a dataset whose cells lie in one run: compact, contiguous or external.
func (d *dataset) planRun(ctx context.Context, sel nd.Selection, p format.Planner) error {
	shape, size := d.info.Shape, d.stored.Stored.Size
	run := format.Blob{File: d.bytes, Length: shape.Bytes(size), Size: shape.Bytes(size)}
	room := d.layout.Size
	if d.layout.Class == message.Compact {
		room = int64(len(d.layout.Data))
	}
	if room >= 0 && room < run.Length || run.Length > math.MaxInt64/2 {
		return format.Corruptf("%d bytes do not hold %v cells of %d bytes", room, shape, size)
	}
	if run.File == nil {
		var err error
		run.File = d.file.reader
		if run.Offset, err = d.file.source.Locate(ctx, "the data", d.layout.Addr, run.Length); err != nil {
			run.File, run.Offset = &cutShort{d.file, d.layout.Addr, err}, 0
		}
	}
	if d.stored.Plain() {
		c := d.chunk(make([]int64, len(shape)), shape, &d.encoding)
		c.Parts = []format.Blob{run}
		return p.Chunk(sel.Shape().All(), sel, &c)
	}
	strides, cells := shape.Strides(size), min(slabBytes, d.file.container.opts.Cache/8)/int64(max(size, d.info.Type.Size))
	for slab := range nd.Slabs(shape, cells).Touched(sel) {
		slab = slab.Intersect(shape.Box())
		c := d.chunk(slab.Lo, slab.Shape(), &d.encoding)
		part := format.Blob{File: run.File, Offset: run.Offset, Length: c.Shape.Bytes(size), Size: c.Shape.Bytes(size)}
		for i, stride := range strides {
			part.Offset += slab.Lo[i] * stride
		}
		c.Parts = []format.Blob{part}
		at, from, _ := sel.Clip(slab)
		if err := p.Chunk(at, from.Within(slab.Lo), &c); err != nil {
			return err
		}
	}
	return nil
}

// cutShort is a run that passes the end of its file. What is left of it can be read.
type cutShort struct {
	file *file
	addr int64
	err  error
}

func (c *cutShort) ReadAt(ctx context.Context, p []byte, offset int64) error {
	s := c.file.source
	if c.addr > s.Size() || offset+int64(len(p)) > s.Size()-s.Base-c.addr {
		return c.err
	}
	return c.file.reader.ReadAt(ctx, p, s.Base+c.addr+offset)
}
