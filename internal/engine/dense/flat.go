package dense

import (
	"context"
	"slices"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// flat is a Gather from one plain chunk, in which the cells of each point are one run of bytes,
// as listed rows are. Their places then follow from arithmetic, with no plan for each box.
type flat struct {
	*gathering
	set  *points
	blob format.Blob
	src  nd.Array // the layout of the cells of a point whose listed indexes are 0
	size int64    // of those cells
}

// callCost is about the bytes that the kernel copies in the time of a system call.
const callCost = 4 << 10

// readFlat does the whole Gather, if it is of that kind. On listed axes, ranges has only index 0.
func (g *gathering) readFlat(ctx context.Context, ranges nd.Selection) (done bool, _ error) {
	info := g.d.Info()
	if len(g.points) != 1 || g.job.Traits().Requests > 0 || info.Chunks != nil && !slices.Equal(info.Chunks, info.Shape) {
		return false, nil
	}
	f := &flat{gathering: g, set: &g.points[0], src: nd.Wrap(info.Type, info.Shape, nil).Slice(ranges)}
	to := g.dst
	to.Shape = f.src.Shape
	outer, size := adjacent(&to, &f.src)
	if f.size = size; outer.Cells() > 1 || size > leastShared {
		return false, nil
	}
	p := newProbe(ctx, g.d, info.Shape.Box())
	defer p.close()
	// Any real failure comes again in the usual read.
	if g.d.Plan(ctx, info.Shape.All(), p) != nil || !f.takes(p.chunk) {
		return false, nil
	}
	f.blob = p.chunk.Parts[0]
	err := g.job.Run(ctx, func(_ context.Context, group *exec.Group) error { return f.start(group) })
	return true, confirm(ctx, p.checks, err)
}

// takes says that a chunk's bytes are all there, and are those of the result.
func (f *flat) takes(c *format.Chunk) bool {
	if c == nil || !isPlain(c) || c.Order != nil || !c.Type.Equal(f.src.Type) || c.Parts[0].Length < c.Shape.Bytes(c.Type.Size) {
		return false
	}
	route, err := new(routes).find(f.dst.Type, c.Type)
	return err == nil && route.verbatim()
}

// start shares the clusters out among tasks.
func (f *flat) start(group *exec.Group) error {
	for rest := f.set.clusters; len(rest) > 0; {
		n := 0
		for weight := int64(0); n < len(rest) && weight < gatherTask; n++ {
			weight += callCost + rest[n].count*f.size
		}
		clusters := rest[:n]
		if err := group.Go(func(ctx context.Context) error { return f.read(ctx, clusters) }); err != nil {
			return err
		}
		rest = rest[n:]
	}
	return nil
}

func (f *flat) read(ctx context.Context, clusters []cluster) error {
	room := min(plainBox, f.hold.Limit())
	if err := f.hold.Reserve(ctx, room); err != nil {
		return err
	}
	defer f.hold.Release(room)
	buffer := exec.NewBuffer(room)
	defer buffer.Free()
	var done int64
	for i := range clusters {
		if err := f.readCluster(ctx, &clusters[i], buffer.B); err != nil {
			return err
		}
		done += clusters[i].count * f.size
	}
	f.job.Advance(done)
	return nil
}

// readCluster reads points straight into the result, or through a buffer if that saves enough calls.
func (f *flat) readCluster(ctx context.Context, c *cluster, buffer []byte) error {
	first, span := f.blob.Offset+f.src.Offset, f.size
	for i, l := range f.set.lists {
		first += c.bounds.Lo[i] * f.src.Strides[l.axis]
		span += (c.bounds.Hi[i] - 1 - c.bounds.Lo[i]) * f.src.Strides[l.axis]
	}
	together := span <= int64(len(buffer)) && span < (c.count-1)*callCost
	if together {
		if err := f.blob.File.ReadAt(ctx, buffer[:span], first); err != nil {
			return err
		}
	}
	for jumps := range f.set.jumps(c, f.dst.Strides, f.src.Strides) {
		if together {
			moveRuns(&f.dst, &nd.Array{Data: buffer}, nil, f.size, jump{dst: f.dst.Offset}, jumps)
			continue
		}
		for _, by := range jumps {
			if err := f.blob.File.ReadAt(ctx, f.dst.Data[f.dst.Offset+by.dst:][:f.size], first+by.src); err != nil {
				return err
			}
		}
	}
	return nil
}
