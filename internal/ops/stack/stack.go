// Package stack makes one array of the same dataset in many files.
package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/join"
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

// Spec says how to stack files. The root package documents it.
type Spec struct {
	Index      string
	Rows, Cols int64
	Fit        Fit
	Centre     []int64
	Type       nd.Type
	SkipBad    bool
	Decrypt    bool

	// Model is, for [Like], the larger stack's.
	Model *Model
}

// Model is what the first readable file decides for all, beside shape and type. It encodes as JSON.
type Model struct {
	File    string
	Dims    []string
	Meaning join.Meaning // of the stack's cells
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

// Stack is one array made of the same dataset in many files, which lie along its
// first axis. It keeps no file open.
type Stack struct {
	files   []string
	dataset string
	spec    Spec
	decode  bool
	options locate.Options
	store   storage.Store // of the first readable file
	started time.Time
	skipped []error // of the files before the first readable one

	slot      nd.Shape // the result's shape for one file
	cell      nd.Type
	model     Model
	firstType nd.Type      // of the first readable file's stored cells
	shared    *join.Shared // the attributes of the files read so far
}

// New finds the shape and type of a stack, and reads as little as that takes.
func New(ctx context.Context, files []string, dataset string, spec Spec, opts *object.Options) (*Stack, error) {
	s, err := startStack(files, dataset, spec, opts)
	if err != nil {
		return nil, err
	}
	if s.files, err = join.Expand(ctx, files, s.options); err != nil {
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
	options, err := locate.Settle(opts)
	decode := options.Decode
	options.Decode = false // the files are compared as they are stored
	switch {
	case err != nil:
		return nil, err
	case len(files) == 0:
		return nil, errors.New("there are no files to stack")
	case spec.Rows < 0 || spec.Cols < 0 || (spec.Rows == 0) != (spec.Cols == 0):
		return nil, fmt.Errorf("cannot stack to %d rows and %d columns", spec.Rows, spec.Cols)
	case spec.Centre != nil && (len(spec.Centre) != 2 || !spec.crops()):
		return nil, errors.New("a centre is a row and a column, and needs a size to crop to")
	case decode && spec.Type.Kind != nd.Invalid && spec.Type.Kind != nd.Float && spec.Type.Kind != nd.Complex:
		return nil, fmt.Errorf("decoded values are floats, not %v", spec.Type)
	default:
		spec.Centre = slices.Clone(spec.Centre)
		return &Stack{files: slices.Clone(files), dataset: dataset, spec: spec, decode: decode, options: options, started: time.Now(), shared: join.NewShared(nil)}, nil
	}
}

func (s *Spec) crops() bool { return s.Rows > 0 || s.Fit != FitExact }

// Files is the file of each slot.
func (s *Stack) Files() []string { return slices.Clone(s.files) }

// Model is what [Like] needs of this stack.
func (s *Stack) Model() Model { return s.model }

// Dims is the names of the result's axes, or nil if the files do not name all of theirs.
func (s *Stack) Dims() []string {
	const first = "file"
	if dims := s.model.Dims; dims == nil || slices.ContainsFunc(dims, func(d string) bool { return !join.Named(d) || d == first }) {
		return nil
	}
	return append([]string{first}, s.model.Dims...)
}

// Attrs is the attributes that give the cells their meaning, and the others that all files read so far share.
func (s *Stack) Attrs() ([]object.Attr, error) {
	shared, err := s.attrs()
	attrs := make([]object.Attr, len(shared))
	for i, a := range shared {
		attrs[i] = object.Attr{Name: a.Name, Null: a.Null}
		attrs[i].Value, attrs[i].Err = a.Value.Convert(a.Value.Type.Native())
	}
	return attrs, err
}

func (s *Stack) attrs() ([]format.Attr, error) {
	meaning := s.model.Meaning
	meaning.Type = s.cell
	return s.shared.For(&meaning, s.firstType)
}

// Shape is the shape of the result.
func (s *Stack) Shape() nd.Shape { return append(nd.Shape{int64(len(s.files))}, s.slot...) }

// Type is the type of the result.
func (s *Stack) Type() nd.Type { return s.cell }

// followFirst takes what the spec leaves open from the first readable file.
func (s *Stack) followFirst(ctx context.Context) error {
	for i := range s.files {
		err := s.with(ctx, i, nil, func(f *file) error { return s.follow(ctx, f) })
		if err == nil || !s.skips(ctx, err) {
			return err
		}
		s.skipped = append(s.skipped, err)
	}
	if s.spec.Rows == 0 || s.spec.Type.Kind == nd.Invalid {
		return fmt.Errorf("none of the %d files can be read; the first: %w", len(s.files), s.skipped[0])
	}
	s.slot, s.cell, s.store = nd.Shape{s.spec.Rows, s.spec.Cols}, s.spec.Type.Native(), storage.Local()
	s.model, s.shared = Model{}, join.NewShared(nil)
	return nil
}

func (s *Stack) follow(ctx context.Context, f *file) error {
	s.slot, s.store = slices.Clone(f.shape), f.Container.Target.Place.Store
	if n := len(s.slot); s.spec.Rows > 0 {
		s.slot[n-2], s.slot[n-1] = s.spec.Rows, s.spec.Cols
	}
	s.model, s.firstType, s.shared = Model{File: f.name, Dims: f.dims, Meaning: f.meaning}, f.Type(), join.NewShared(f.attrs)
	if s.decode {
		s.model.Meaning = f.meaning.Decoded(nd.Float64)
	}
	if s.cell = s.spec.Type.Native(); s.cell.Kind == nd.Invalid {
		s.cell = s.model.Meaning.Type
	}
	if _, err := nd.NewCopier(s.cell, s.model.Meaning.Type); err != nil {
		return err
	}
	if _, err := s.attrs(); err != nil || !s.spec.SkipBad {
		return err
	}
	// A file whose cells are damaged must not set the shape for the others.
	picked, err := f.pick(f.Data)
	if err != nil {
		return err
	}
	return f.Job(ctx).Inner().Verify(ctx, picked, func(_ nd.Box, err error) error { return err })
}

// widen grows the slot to the largest image. It passes over bad files, which are
// reported, in order, when they are read.
func (s *Stack) widen(ctx context.Context) error {
	var mu sync.Mutex
	n := len(s.slot)
	rows, cols := s.slot[n-2], s.slot[n-1]
	err := s.job(ctx).Each(ctx, len(s.files), func(ctx context.Context, i int) error {
		err := s.with(ctx, i, nil, func(f *file) error {
			if shape := f.shape; s.agrees(f) == nil {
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
	o.Workers = join.Workers(ctx, o)
	return o.Job(ctx, s.store)
}

// errMisfit marks a sound file whose array does not suit the stack.
var errMisfit = errors.New("it does not fit the stack")

// isBad reports whether an error is the file's fault, and not the job's.
func isBad(ctx context.Context, err error) bool {
	return ctx.Err() == nil && (format.IsDamage(err) || errors.Is(err, errMisfit) || errors.Is(err, object.ErrWrongKind) || errors.Is(err, nd.ErrConvert) || errors.Is(err, nd.ErrIndex))
}

func (s *Stack) skips(ctx context.Context, err error) bool {
	return s.spec.SkipBad && isBad(ctx, err)
}

// Like is some of the files of a larger stack, for reading that in several
// processes. spec, shape and cell are the larger one's. It opens no file.
func Like(ctx context.Context, files []string, dataset string, spec Spec, shape nd.Shape, cell nd.Type, opts *object.Options) (*Stack, error) {
	s, err := startStack(files, dataset, spec, opts)
	if err != nil {
		return nil, err
	} else if len(shape) < 1 || spec.crops() && len(shape) < 3 || shape.Check() != nil || cell.Kind == nd.Invalid {
		return nil, fmt.Errorf("no stack has shape %v and type %v", shape, cell)
	}
	if spec.Model == nil {
		return nil, errors.New("a part of a stack needs the model of the whole")
	}
	s.model = *spec.Model
	if s.slot, s.cell, s.store = slices.Clone(shape[1:]), cell.Native(), s.options.Store; s.store == nil {
		s.store, _, err = storage.Open(ctx, files[0], s.options.StorageOptions)
	}
	return s, err
}
