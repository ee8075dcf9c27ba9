package join

import (
	"context"
	"crypto/rand"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
)

// Reader fills dst with some cells of a stored array.
type Reader func(ctx context.Context, sel nd.Selection, dst nd.Array) error

// ReaderOf reads an open array on the calling worker alone.
func ReaderOf(a *object.Array) Reader {
	return func(ctx context.Context, sel nd.Selection, dst nd.Array) error {
		o := locate.Options{Memory: a.Container.Options.Memory, Key: a.Container.Options.Key, Workers: 1}
		return a.Use(func() error { return o.Job(ctx, a.Container.Target.Place.Store).Inner().Read(ctx, a.Data, sel, dst) })
	}
}

// converted shows the engine each chunk of an array as one that read fetches, and a
// Conversion decodes. So the engine budgets and caches them as any others, and the
// array's file need be open only while one is fetched.
type converted struct {
	format.Bare
	id         string
	info       format.Info
	stored     nd.Type
	conversion *Conversion
	read       Reader
	blame      func(error) error
}

// Converted views an array whose cells have one size through a conversion, as a type.
// blame names the array in the conversion's errors.
func Converted(stored *format.Info, c *Conversion, t nd.Type, read Reader, blame func(error) error) format.Dataset {
	const slab = 32 << 10 // cells
	d := &converted{id: rand.Text(), stored: stored.Type.Native(), conversion: c, read: read, blame: blame}
	d.info = format.Info{Type: t, Shape: stored.Shape, Chunks: stored.Chunks, Dims: stored.Dims}
	if stored.Chunks == nil {
		d.info.Chunks = nd.Shape(nd.Slabs(stored.Shape, slab))
	}
	return d
}

func (d *converted) ID() string         { return d.id }
func (d *converted) Info() *format.Info { return &d.info }

func (d *converted) Plan(_ context.Context, sel nd.Selection, p format.Planner) error {
	type key struct{ id, box string }
	for box := range nd.Grid(d.info.Chunks).Touched(sel) {
		box = box.Intersect(d.info.Shape.Box())
		shape := box.Shape()
		size := shape.Bytes(d.stored.Size)
		chunk := &format.Chunk{
			Shape: shape, Type: d.info.Type, Key: key{d.id, box.String()},
			Parts: []format.Blob{{File: &storedBox{d, box}, Length: size, Size: size}},
			Assemble: func(_ context.Context, cells nd.Array, _ nd.Selection, parts [][]byte) error {
				return d.blame(d.conversion.Apply(cells, nd.Wrap(d.stored, shape, parts[0])))
			},
		}
		at, from, _ := sel.Clip(box)
		if err := p.Chunk(at, from.Within(box.Lo), chunk); err != nil {
			return err
		}
	}
	return nil
}

// storedBox is the stored cells of one chunk, as a file that is read whole.
type storedBox struct {
	of  *converted
	box nd.Box
}

func (b *storedBox) ReadAt(ctx context.Context, p []byte, _ int64) error {
	return b.of.read(ctx, b.box.Selection(), nd.Wrap(b.of.stored, b.box.Shape(), p))
}
