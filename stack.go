package ndslab

import (
	"context"

	"github.com/ndslab/ndslab/internal/ops/stack"
	"github.com/ndslab/ndslab/nd"
)

// Fit is how a stack chooses the size of its images when none is given.
type Fit = stack.Fit

// The ways to choose a size.
const (
	FitExact = stack.FitExact // all files must have the size of the first readable one
	FitFirst = stack.FitFirst // crop or pad to the first readable file's size
	FitMax   = stack.FitMax   // pad to the most rows and the most columns
)

// StackSpec says how to stack files.
type StackSpec struct {
	// Index is the cells to take of each file, as Python indexes: "0", or "...,::2".
	Index string
	// Rows and Cols are the size that the last two axes are cropped or padded
	// to, about their centre. If they are 0, Fit chooses.
	Rows, Cols int64
	Fit        Fit
	// Centre, if set, is the row and column of each image that comes to lie at Rows/2 and Cols/2.
	Centre []int64
	// Type is what values are converted to. With none it is the first readable
	// file's, and a file that would lose precision is bad.
	Type nd.Type
	// SkipBad leaves padding for a bad file, and reports it. Otherwise the first bad
	// file in the list ends the job, with a [*BadFile].
	SkipBad bool
	// Decrypt uses the key to read alone. Without it, what is saved with a key is encrypted, or refused.
	Decrypt bool
}

// BadFile is the error of a File that could not be stacked, with its Index in the list and the cause, Err.
type BadFile = stack.BadFile

// StackReport is how a stack went: the Bad files in the order of the list, the Bytes of the result, and the time Elapsed.
type StackReport = stack.Report

// Stack is one array made of the same dataset in many files, which lie along its first
// axis. Their shapes must agree, apart from the size of an image that is cropped and from
// axes of length 1. Padding is the files' missing value, or else zero. It keeps no file open.
type Stack struct{ stack *stack.Stack }

// NewStack finds the shape and type of a stack, and reads as little as that takes.
// A pattern among the files is expanded in natural order. All files must have the same packing
// and units, unless the options say to decode: then the values are float64, or spec.Type.
func NewStack(ctx context.Context, files []string, dataset string, spec StackSpec, opts *Options) (*Stack, error) {
	s, err := stack.New(ctx, files, dataset, stack.Spec{
		Index: spec.Index, Rows: spec.Rows, Cols: spec.Cols, Fit: spec.Fit, Centre: spec.Centre,
		Type: spec.Type, SkipBad: spec.SkipBad, Decrypt: spec.Decrypt,
	}, opts.inner())
	if err != nil {
		return nil, err
	}
	return &Stack{s}, nil
}

// Shape is the shape of the result.
func (s *Stack) Shape() nd.Shape { return s.stack.Shape() }

// Type is the type of the result.
func (s *Stack) Type() nd.Type { return s.stack.Type() }

// Files is the file of each slot.
func (s *Stack) Files() []string { return s.stack.Files() }

// Dims is the names of the result's axes, or nil if the files do not name all of theirs.
func (s *Stack) Dims() []string { return s.stack.Dims() }

// Attrs is the attributes that give the cells their meaning, and the others that all files read so far share.
func (s *Stack) Attrs() ([]Attr, error) { return s.stack.Attrs() }

// Read returns the stack.
func (s *Stack) Read(ctx context.Context) (nd.Array, StackReport, error) { return s.stack.Read(ctx) }

// ReadInto fills every cell of dst, which has the stack's shape and type.
func (s *Stack) ReadInto(ctx context.Context, dst nd.Array) (StackReport, error) {
	return s.stack.ReadInto(ctx, dst)
}

// Save writes the stack as a new array, within the memory budget. With no chunks
// given, a chunk lies within one file. It fails, and writes nothing, if every file is bad.
func (s *Stack) Save(ctx context.Context, location string, spec Spec) (StackReport, error) {
	return s.stack.Save(ctx, location, spec.inner())
}

// ReadStacks is [Stack.ReadInto] for several stacks of the same files, and opens each file once.
func ReadStacks(ctx context.Context, stacks []*Stack, dsts []nd.Array) ([]StackReport, error) {
	return stack.ReadAll(ctx, innerStacks(stacks), dsts)
}

// SaveStacks writes several stacks of the same files in one pass and one commit, as members of a
// group that are named as their datasets. Of spec, all but the first take the codec and settings alone.
func SaveStacks(ctx context.Context, stacks []*Stack, location string, spec Spec) ([]StackReport, error) {
	return stack.SaveAll(ctx, innerStacks(stacks), location, spec.inner())
}

func innerStacks(stacks []*Stack) []*stack.Stack {
	inner := make([]*stack.Stack, len(stacks))
	for i, s := range stacks {
		inner[i] = s.stack
	}
	return inner
}
