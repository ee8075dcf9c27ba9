// Package stack makes one array of the same dataset in many files.
package stack

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/vfs"
	"github.com/ndslab/ndslab/internal/view"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// Fit is how a stack chooses the size of its images when none is given.
type Fit uint8

// The ways to choose a size.
const (
	FitExact Fit = iota // all files must have the size of the first readable one
	FitFirst            // crop or pad to the first readable file's size
	FitMax              // pad to the most rows and the most columns
)

// Spec says how to stack files.
type Spec struct {
	// Rows and Cols are the size that the last two axes are cropped or zero-padded
	// to, about their centre. If they are 0, Fit chooses.
	Rows, Cols int64
	Fit        Fit
	// Type is what values are converted to. With none it is the first readable
	// file's, and a file that would lose precision is bad.
	Type nd.Type
	// SkipBad leaves zeros for a bad file, and reports it. Otherwise the first bad
	// file in the list ends the job, with a [*BadFile].
	SkipBad bool
	// Decrypt uses the key to read alone. Without it, what is saved with a key is encrypted, or refused.
	Decrypt bool
}

// BadFile is a file that could not be stacked.
type BadFile struct {
	Index int // in the list, from 0
	File  string
	Err   error
}

func (b *BadFile) Error() string { return b.Err.Error() }

func (b *BadFile) Unwrap() error { return b.Err }

// Report is how a stack went.
type Report struct {
	Bad     []BadFile     // in the order of the list
	Bytes   int64         // of the result
	Elapsed time.Duration // since NewStack began
}

// Stack is one array made of the same dataset in many files: its shape is (files,
// leading axes, rows, cols). Leading axes must agree, apart from those of length 1.
// It keeps no file open.
type Stack struct {
	files   []string
	dataset string
	spec    Spec
	options locate.Options
	store   storage.Store // of the first readable file
	started time.Time
	skipped []error // of the files before the first readable one

	slot nd.Shape // the result's shape for one file
	cell nd.Type
}

// New finds the shape and type of a stack, and reads as little as that takes.
func New(ctx context.Context, files []string, dataset string, spec Spec, opts *object.Options) (*Stack, error) {
	s, err := startStack(files, dataset, spec, opts)
	if err != nil {
		return nil, err
	}
	if err := s.followFirst(ctx); err != nil {
		return nil, err
	}
	if spec.Fit == FitMax && spec.Rows == 0 {
		err = s.widen(ctx)
	}
	return s, err
}

// startStack checks the arguments, and leaves the shape and the type open.
func startStack(files []string, dataset string, spec Spec, opts *object.Options) (*Stack, error) {
	switch options, err := locate.Settle(opts); {
	case err != nil:
		return nil, err
	case len(files) == 0:
		return nil, errors.New("there are no files to stack")
	case spec.Rows < 0 || spec.Cols < 0 || (spec.Rows == 0) != (spec.Cols == 0):
		return nil, fmt.Errorf("cannot stack to %d rows and %d columns", spec.Rows, spec.Cols)
	default:
		return &Stack{files: slices.Clone(files), dataset: dataset, spec: spec, options: options, started: time.Now()}, nil
	}
}

// Shape is the shape of the result.
func (s *Stack) Shape() nd.Shape { return append(nd.Shape{int64(len(s.files))}, s.slot...) }

// Type is the type of the result.
func (s *Stack) Type() nd.Type { return s.cell }

// followFirst takes what the spec leaves open from the first readable file.
func (s *Stack) followFirst(ctx context.Context) error {
	for i := range s.files {
		err := s.with(ctx, i, func(a *object.Array) error {
			s.slot, s.cell, s.store = a.Shape(), s.spec.Type.Native(), a.Container.Target.Place.Store
			if s.cell.Kind == nd.Invalid {
				s.cell = a.Type()
			}
			if n := len(s.slot); s.spec.Rows > 0 {
				s.slot[n-2], s.slot[n-1] = s.spec.Rows, s.spec.Cols
			}
			if _, err := nd.NewCopier(s.cell, a.Type()); err != nil || !s.spec.SkipBad {
				return err
			}
			// A file whose cells are damaged must not set the shape for the others.
			return a.Job(ctx).Inner().Verify(ctx, a.Data, func(_ nd.Box, err error) error { return err })
		})
		if err == nil || !s.skips(ctx, err) {
			return err
		}
		s.skipped = append(s.skipped, err)
	}
	if s.spec.Rows == 0 || s.spec.Type.Kind == nd.Invalid {
		return fmt.Errorf("none of the %d files can be read; the first: %w", len(s.files), s.skipped[0])
	}
	s.slot, s.cell, s.store = nd.Shape{s.spec.Rows, s.spec.Cols}, s.spec.Type.Native(), storage.Local()
	return nil
}

// widen grows the slot to the largest image. It passes over bad files, which are
// reported, in order, when they are read.
func (s *Stack) widen(ctx context.Context) error {
	var mu sync.Mutex
	n := len(s.slot)
	rows, cols := s.slot[n-2], s.slot[n-1]
	err := s.job(ctx).Each(ctx, len(s.files), func(ctx context.Context, i int) error {
		err := s.with(ctx, i, func(a *object.Array) error {
			if shape := a.Shape(); s.agrees(a) == nil {
				mu.Lock()
				defer mu.Unlock()
				rows, cols = max(rows, shape[len(shape)-2]), max(cols, shape[len(shape)-1])
			}
			return nil
		})
		if isBad(ctx, err) {
			return nil
		}
		return err
	})
	s.slot[n-2], s.slot[n-1] = rows, cols
	return err
}

// job has no more tasks than there is room for open files.
func (s *Stack) job(ctx context.Context) *dense.Job {
	o := s.options
	o.Workers = min(o.Job(ctx).Workers(), max(vfs.OpenLimit()/8, 1))
	return o.Job(ctx, s.store)
}

// with opens one file's dataset for the time of a call. Its error is a *BadFile.
func (s *Stack) with(ctx context.Context, i int, use func(*object.Array) error) error {
	if i < len(s.skipped) {
		return s.skipped[i]
	}
	err := func() error {
		a, err := object.As[*object.Array](locate.Open(ctx, s.files[i], s.options, func(t locate.Target) (object.Object, error) {
			t.Path = path.Join(t.Path, s.dataset)
			return object.OpenTarget(ctx, t, s.options)
		}))
		if err != nil {
			return err
		}
		defer a.Close()
		return a.Use(func() error {
			if shape := a.Shape(); len(shape) < 2 {
				return format.Markf(errMisfit, "its shape is %v, and an image needs two axes or more", shape)
			}
			return use(a)
		})
	}()
	if err != nil {
		return &BadFile{Index: i, File: storage.Redact(s.files[i]), Err: err}
	}
	return nil
}

// errMisfit marks a sound file whose array does not suit the stack.
var errMisfit = errors.New("it does not fit the stack")

// isBad reports whether an error is the file's fault, and not the job's.
func isBad(ctx context.Context, err error) bool {
	return ctx.Err() == nil && (format.IsDamage(err) || errors.Is(err, errMisfit) || errors.Is(err, object.ErrWrongKind) || errors.Is(err, nd.ErrConvert))
}

func (s *Stack) skips(ctx context.Context, err error) bool {
	return s.spec.SkipBad && isBad(ctx, err)
}

// agrees checks a file's type and leading axes against the stack's.
func (s *Stack) agrees(a *object.Array) error {
	leading := func(shape nd.Shape) nd.Shape {
		return slices.DeleteFunc(slices.Clone(shape[:len(shape)-2]), func(n int64) bool { return n == 1 })
	}
	if shape := a.Shape(); !slices.Equal(leading(shape), leading(s.slot)) {
		return format.Markf(errMisfit, "its leading axes are %v, and the stack's are %v", shape[:len(shape)-2], s.slot[:len(s.slot)-2])
	}
	if s.spec.Type.Kind == nd.Invalid && !nd.Lossless(a.Type(), s.cell) {
		return format.Advice{Option: "type", Err: format.Markf(nd.ErrConvert, "its type is %v, which would lose precision as the stack's %v; choose a type", a.Type(), s.cell)}
	}
	return nil
}

// crop views the cells of a file that the stack takes, with the box of the slot that they fill.
func (s *Stack) crop(a *object.Array) (format.Dataset, nd.Box, error) {
	shape, box := a.Shape(), s.slot.Box()
	if err := s.agrees(a); err != nil {
		return nil, box, err
	}
	n, m := len(shape), len(s.slot)
	if s.spec.Rows == 0 && s.spec.Fit == FitExact && !slices.Equal(shape[n-2:], s.slot[m-2:]) {
		return nil, box, format.Advice{Option: "shape", Err: format.Markf(errMisfit, "its image is %v, and the first file's is %v; choose a size to crop or pad to", shape[n-2:], s.slot[m-2:])}
	}
	sel := shape.All()
	for k := 1; k <= 2; k++ {
		have, want := shape[n-k], s.slot[m-k]
		kept := min(have, want)
		sel[n-k] = nd.Range{Start: (have - kept) / 2, Count: kept, Step: 1}
		box.Lo[m-k] = (want - kept) / 2
		box.Hi[m-k] = box.Lo[m-k] + kept
	}
	cropped, err := view.Slice(a.Data, sel, nil)
	return cropped, box, err
}

// Like is some of the files of a larger stack, for reading that in several
// processes. spec, shape and cell are the larger one's. It opens no file.
func Like(ctx context.Context, files []string, dataset string, spec Spec, shape nd.Shape, cell nd.Type, opts *object.Options) (*Stack, error) {
	s, err := startStack(files, dataset, spec, opts)
	if err != nil {
		return nil, err
	} else if len(shape) < 3 || shape.Check() != nil || cell.Kind == nd.Invalid {
		return nil, fmt.Errorf("no stack has shape %v and type %v", shape, cell)
	}
	if s.slot, s.cell, s.store = slices.Clone(shape[1:]), cell.Native(), s.options.Store; s.store == nil {
		s.store, _, err = storage.Open(ctx, files[0], s.options.StorageOptions)
	}
	return s, err
}
