package matlab

import (
	"context"
	"io/fs"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/join"
	"github.com/ndslab/ndslab/nd"
)

// Crop says how to cut and convert frames. Any field may be left out.
type Crop struct {
	Size   []int64 // rows and columns
	Centre []int64 // the row and column, from 1, that come to index Size/2+1
	Type   nd.Type
}

// series is the frames of one file.
type series struct {
	shape   nd.Shape // frames, rows, columns
	typ     nd.Type
	meaning join.Meaning
}

func seriesOf(ctx context.Context, a *object.Array) (s series, err error) {
	if s.shape, s.typ = a.Shape(), a.Type(); len(s.shape) == 2 {
		s.shape = slices.Insert(s.shape, 0, 1)
	}
	if _, ok := numberType(s.typ); !ok || len(s.shape) != 3 {
		return s, a.Fail(format.Unsupportedf("frames are numbers with 2 or 3 axes, and not %v of shape %v", s.typ, a.Shape()))
	}
	s.meaning, _, err = join.MeaningOf(ctx, a)
	return s, a.Fail(err)
}

// eachFile works on the array at a path of several files at a time.
func eachFile(ctx context.Context, files []string, path string, opts *object.Options, work func(context.Context, int, *object.Array, series) error) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(runtime.GOMAXPROCS(0))
	for i, file := range files {
		g.Go(func() error {
			return object.Guard(file, path, func() error {
				root, err := object.OpenGroup(ctx, file, opts)
				if err != nil {
					return err
				}
				defer root.Close()
				a, err := object.As[*object.Array](root.Open(ctx, path))
				if err != nil {
					return err
				}
				defer a.Close()
				s, err := seriesOf(ctx, a)
				if err != nil {
					return err
				}
				return work(ctx, i, a, s)
			})
		})
	}
	return g.Wait()
}

// Frames joins the frames at a path of many files, as a value of size (columns, rows, frames).
// What a crop takes from beyond a frame's edge is zero.
func Frames(ctx context.Context, files []string, path string, crop Crop, opts *object.Options) (*Value, error) {
	if len(files) == 0 {
		return nil, format.Markf(fs.ErrInvalid, "no files were given")
	} else if crop.Size != nil && (len(crop.Size) != 2 || slices.Min(crop.Size) < 1) || crop.Centre != nil && (len(crop.Centre) != 2 || crop.Size == nil) {
		return nil, format.Markf(fs.ErrInvalid, "a crop has a size of [rows cols], both above 0, and may have a centre of [row col]")
	}
	o, err := locate.Settle(opts)
	if err != nil {
		return nil, err
	}
	if files, err = join.Expand(ctx, files, o); err != nil {
		return nil, err
	}
	all := make([]series, len(files))
	err = eachFile(ctx, files, path, opts, func(_ context.Context, i int, _ *object.Array, s series) error {
		all[i] = s
		return nil
	})
	if err != nil {
		return nil, err
	}
	first, starts := all[0], make([]int64, len(files)+1)
	t, _ := numberType(first.typ)
	if crop.Type.Kind != nd.Invalid {
		t = crop.Type
	}
	for i, s := range all {
		switch starts[i+1] = starts[i] + s.shape[0]; {
		case crop.Size == nil && !slices.Equal(s.shape[1:], first.shape[1:]):
			return nil, format.Markf(fs.ErrInvalid, "%s has frames of %v, and %s of %v; give a size to crop them to", files[0], first.shape[1:], files[i], s.shape[1:])
		case crop.Type.Kind == nd.Invalid && !nd.Lossless(s.typ, t):
			return nil, format.Markf(nd.ErrConvert, "%s holds %v, and %s holds %v; choose a type for both", files[0], first.typ, files[i], s.typ)
		case first.meaning.Differs(&s.meaning) != "":
			return nil, format.Unsupportedf("the stored numbers of %s and of %s mean different things: they have %s", files[0], files[i], first.meaning.Differs(&s.meaning))
		}
	}
	if crop.Size == nil {
		crop.Size = first.shape[1:]
	}
	read := func(ctx context.Context, dst nd.Array) error {
		return eachFile(ctx, files, path, opts, func(ctx context.Context, i int, a *object.Array, s series) error {
			if !slices.Equal(s.shape, all[i].shape) || !s.typ.Equal(all[i].typ) || s.meaning.Differs(&all[i].meaning) != "" {
				return format.Changedf("it has changed since its frames were counted")
			}
			slot := dst.Shape.All()
			slot[0] = nd.Between(starts[i], starts[i+1])
			return crop.read(ctx, a, s.shape, dst.Slice(slot))
		})
	}
	return &Value{Kind: Numbers, Size: []int64{crop.Size[1], crop.Size[0], starts[len(files)]}, Type: t, Read: read}, nil
}

func (c Crop) read(ctx context.Context, a *object.Array, shape nd.Shape, dst nd.Array) error {
	window := shape.Box().Clone()
	for i, n := range c.Size {
		centre := shape[1+i] / 2
		if c.Centre != nil {
			centre = c.Centre[i] - 1
		}
		if centre < 0 || centre >= shape[1+i] {
			return format.Markf(nd.ErrIndex, "the centre %v lies outside its frames of %v", c.Centre, shape[1:])
		}
		window.Lo[1+i], window.Hi[1+i] = centre-n/2, centre-n/2+n
	}
	inside := window.Intersect(shape.Box())
	if !inside.Equal(window) {
		dst.Zero()
	}
	return a.ReadInto(ctx, dst.Slice(inside.Within(window.Lo)), inside.Selection()[3-len(a.Shape()):])
}
