package stack

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/join"
	"github.com/ndslab/ndslab/internal/view"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// visit keeps one file open while several stacks read from it.
type visit struct {
	held object.Object
	root string // the path that the file's own location leads to
}

func (v *visit) open(ctx context.Context, s *Stack, file string) (object.Object, error) {
	if v.held != nil {
		if obj, err := v.held.Base().Container.Find(ctx, path.Join(v.root, s.dataset)); !errors.Is(err, object.ErrNoObject) {
			return obj, err
		}
		v.close() // it may lie in a container within this one
	}
	var root string
	held, err := locate.Open(ctx, file, s.options, func(t locate.Target) (object.Object, error) {
		root, t.Path = t.Path, path.Join(t.Path, s.dataset)
		return object.OpenTarget(ctx, t, s.options)
	})
	a, err := object.As[*object.Array](held, err)
	if err != nil || a.Name != path.Join(root, s.dataset) {
		return a, err
	}
	v.held, v.root = a, root
	return a.Select("", "")
}

func (v *visit) close() {
	if v.held != nil {
		_ = v.held.Close() // it was only read
	}
	v.held = nil
}

// file is one file's dataset, while it is open.
type file struct {
	*object.Array
	name    string // without secrets
	meaning join.Meaning
	attrs   []format.Attr

	index  nd.Selection // nil for all cells
	single []int        // the axes that the index drops
	shape  nd.Shape     // of what it picks
	dims   []string
}

// with opens one file's dataset for the time of a call, through a visit that may be nil. Its error is a *BadFile.
func (s *Stack) with(ctx context.Context, i int, v *visit, use func(*file) error) error {
	if i < len(s.skipped) {
		return s.skipped[i]
	}
	if v == nil {
		v = new(visit)
		defer v.close()
	}
	f := &file{name: storage.Redact(s.files[i])}
	err := func() (err error) {
		if f.Array, err = object.As[*object.Array](v.open(ctx, s, s.files[i])); err != nil {
			return err
		}
		defer f.Close()
		if join.HasScales(ctx, f.Array) {
			if f.Array, err = object.As[*object.Array](join.AsNetCDF(ctx, f.Array)); err != nil {
				return err
			}
			defer f.Close()
		}
		return f.Use(func() error {
			if err := s.describe(ctx, f); err != nil {
				return err
			}
			return use(f)
		})
	}()
	if err != nil {
		return &BadFile{Index: i, File: f.name, Err: err}
	}
	return nil
}

func (s *Stack) describe(ctx context.Context, f *file) (err error) {
	if f.meaning, f.attrs, err = join.MeaningOf(ctx, f.Array); err != nil {
		return err
	}
	if s.spec.Index != "" {
		if f.index, f.single, err = nd.ParseSelection(s.spec.Index, f.Shape()); err != nil {
			return err
		}
	}
	picked, err := f.pick(f.Data)
	if err != nil {
		return err
	}
	if f.shape, f.dims = picked.Info().Shape, picked.Info().Dims; len(f.shape) < 2 && s.spec.crops() {
		return format.Markf(errMisfit, "its shape is %v, and an image to crop or pad needs two axes or more", f.shape)
	}
	return nil
}

// pick views what the index takes of the file's cells.
func (f *file) pick(cells format.Dataset) (format.Dataset, error) {
	if f.index == nil {
		return cells, nil
	}
	return view.Slice(cells, f.index, f.single)
}

func withoutOnes(shape nd.Shape) nd.Shape {
	return slices.DeleteFunc(slices.Clone(shape), func(n int64) bool { return n == 1 })
}

// agrees checks a file's type and axes against the stack's, but for the size of an image.
func (s *Stack) agrees(f *file) error {
	switch n, m := len(f.shape), len(s.slot); {
	case min(n, m) < 2 && !slices.Equal(withoutOnes(f.shape), withoutOnes(s.slot)):
		return format.Markf(errMisfit, "its shape is %v, and that in %s is %v", f.shape, s.model.File, s.slot)
	case min(n, m) >= 2 && !slices.Equal(withoutOnes(f.shape[:n-2]), withoutOnes(s.slot[:m-2])):
		return format.Markf(errMisfit, "its leading axes are %v, and the stack's are %v", f.shape[:n-2], s.slot[:m-2])
	case !join.DimsAgree(f.dims, s.model.Dims):
		return format.Markf(errMisfit, "its axes are %q, and those in %s are %q", f.dims, s.model.File, s.model.Dims)
	case s.spec.Type.Kind == nd.Invalid && !s.model.Meaning.Made && !nd.Lossless(f.Type(), s.cell):
		return format.Advice{Option: "type", Err: format.Markf(nd.ErrConvert, "its type is %v, which would lose precision as the stack's %v; choose a type", f.Type(), s.cell)}
	}
	return nil
}

// cells views what the stack takes of a file, with the stack's meaning. A file that
// means something else is sound, and so is never skipped as a bad one.
func (s *Stack) cells(f *file) (format.Dataset, error) {
	to := &s.model.Meaning
	if differs := to.Differs(&f.meaning); differs != "" && !s.decode {
		return nil, fmt.Errorf("%s and this file have %s; ask to decode, which reconciles packing and the units of times", s.model.File, differs)
	}
	conversion, err := f.meaning.To(to)
	if err != nil {
		return nil, fmt.Errorf("%s and this file cannot be decoded alike: %w", s.model.File, err)
	} else if conversion == nil {
		return f.pick(f.Data)
	}
	return f.pick(join.Converted(f.Data.Info(), conversion, to.Type, join.ReaderOf(f.Array), f.Fail))
}

// crop views the cells of a file that the stack takes, with the box of the slot that they fill.
func (s *Stack) crop(f *file) (format.Dataset, nd.Box, error) {
	shape, box := f.shape, s.slot.Box()
	if err := s.agrees(f); err != nil {
		return nil, box, err
	}
	n, m := len(shape), len(s.slot)
	if min(n, m) >= 2 && !s.spec.crops() && !slices.Equal(shape[n-2:], s.slot[m-2:]) {
		return nil, box, format.Advice{Option: "shape", Err: format.Markf(errMisfit, "its image is %v, and the first file's is %v; choose a size to crop or pad to", shape[n-2:], s.slot[m-2:])}
	}
	cells, err := s.cells(f)
	if err != nil || !s.spec.crops() {
		return cells, box, err
	}
	sel := shape.All()
	for k := 1; k <= 2; k++ {
		have, want := shape[n-k], s.slot[m-k]
		start := (have - want) / 2 // the file's index of the slot's first cell
		if centre := s.spec.Centre; centre != nil {
			if centre[2-k] < 0 || centre[2-k] >= have {
				return nil, box, format.Markf(errMisfit, "the centre %v is outside its image of %v", nd.Shape(centre), shape[n-2:])
			}
			start = centre[2-k] - want/2
		}
		sel[n-k] = nd.Between(max(start, 0), min(start+want, have))
		box.Lo[m-k] = max(-start, 0)
		box.Hi[m-k] = box.Lo[m-k] + sel[n-k].Count
	}
	cropped, err := view.Slice(cells, sel, nil)
	return cropped, box, err
}
