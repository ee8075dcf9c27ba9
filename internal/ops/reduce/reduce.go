// Package reduce sums up the cells of an array: all of them, along axes, or in bins.
package reduce

import (
	"context"
	"fmt"
	"io/fs"
	"math"
	"math/big"
	"slices"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
)

// Op is what is found of the cells in each bin.
type Op string

// The operations.
const (
	Sum   Op = "sum"
	Mean  Op = "mean"
	Std   Op = "std"
	Min   Op = "min"
	Max   Op = "max"
	Count Op = "count"
)

// Spec says how to reduce an array. The root package documents its fields.
type Spec struct {
	Op        Op
	Axes      []int
	Bin       nd.Shape
	Low, High *big.Float
}

// Plan is a reduction that has been checked against its array.
type Plan struct {
	Type  nd.Type // of the result
	Shape nd.Shape

	op   Op
	kept []int // the axes that the result has
	*source
}

// New plans a reduction. It reads no cells.
func New(ctx context.Context, a *object.Array, spec Spec) (*Plan, error) {
	return object.Ask(a.Handle, func() (*Plan, error) {
		s, err := newSource(ctx, a)
		if err != nil {
			return nil, err
		}
		s.low, s.high = spec.Low, spec.High
		if s.read.Equal(nd.Complex128) && s.number.Size == 8 { // only magnitudes need more than the parts' own type
			s.read, s.kernels = nd.Complex64, typed[float32, float64]{}
		}
		p := &Plan{op: spec.Op, source: s}
		if err := p.chooseBins(spec); err != nil {
			return nil, err
		}
		return p, p.chooseType()
	})
}

func invalidf(text string, args ...any) error { return format.Markf(fs.ErrInvalid, text, args...) }

func (p *Plan) chooseBins(spec Spec) error {
	shape := p.data.Info().Shape
	if spec.Bin != nil && (len(spec.Bin) != len(shape) || slices.ContainsFunc(spec.Bin, func(n int64) bool { return n < 1 })) {
		return invalidf("a bin needs a length of 1 or more for each axis of shape %v, not %v", shape, spec.Bin)
	}
	reduced := slices.Repeat([]bool{spec.Axes == nil && spec.Bin == nil}, len(shape))
	for _, given := range spec.Axes {
		axis := given
		if axis < 0 {
			axis += len(shape)
		}
		if axis < 0 || axis >= len(shape) {
			return fmt.Errorf("%w: shape %v has no axis %d", nd.ErrIndex, shape, given)
		} else if reduced[axis] {
			return invalidf("axis %d is given twice", axis)
		}
		reduced[axis] = true
	}
	for axis := range shape {
		if reduced[axis] {
			continue
		}
		width := int64(1)
		if spec.Bin != nil {
			width = spec.Bin[axis]
		}
		p.bin(axis, width)
		p.kept, p.Shape = append(p.kept, axis), append(p.Shape, p.bins[axis])
	}
	return nil
}

func (p *Plan) chooseType() error {
	switch {
	case !slices.Contains([]Op{Sum, Mean, Std, Min, Max, Count}, p.op):
		return invalidf("there is no operation %q: use sum, mean, std, min, max or count", p.op)
	case p.low != nil && p.high != nil && p.low.Cmp(p.high) > 0:
		return invalidf("the valid range starts at %v, above its end at %v", p.low, p.high)
	case p.depth > 1:
		return format.Unsupportedf("each cell is a block of numbers, %v, and only single numbers can be reduced", p.data.Info().Type)
	}
	extreme, kind := p.op == Min || p.op == Max, p.number.Kind
	switch {
	case kind == nd.Complex && (extreme || p.low != nil || p.high != nil):
		return format.Unsupportedf("complex numbers have no order, and so no min, max or valid range")
	case p.op == Count:
		p.Type = nd.Int64
	case kind == nd.Complex && p.op != Std:
		p.Type = nd.Complex128
	case p.op == Sum && kind == nd.Uint:
		p.Type = nd.Uint64
	case p.op == Sum && kind != nd.Float:
		p.Type = nd.Int64
	case extreme && (kind == nd.Float && p.number.Size <= 8 || !p.gaps()):
		p.Type = p.number
	default:
		p.Type = nd.Float64
	}
	return nil
}

// Read returns the result.
func (p *Plan) Read(ctx context.Context) (nd.Array, error) {
	dst, err := exec.Alloc(p.Type, p.Shape)
	if err != nil {
		return nd.Array{}, p.array.Fail(err)
	}
	if err := p.ReadInto(ctx, dst); err != nil {
		return nd.Array{}, err
	}
	return dst, nil
}

// ReadInto fills dst, which has the plan's shape, with the result converted to its type.
func (p *Plan) ReadInto(ctx context.Context, dst nd.Array) error {
	return p.array.Use(func() error {
		return p.each(ctx, p.array.Job(ctx), func(at nd.Selection, cells nd.Array) error { return nd.Copy(dst.Slice(at), cells) })
	})
}

// each gives use the parts of the result, one at a time.
func (p *Plan) each(ctx context.Context, j *dense.Job, use func(at nd.Selection, cells nd.Array) error) error {
	measures := []measure{{p.op, values}}
	if p.number.Kind == nd.Complex && p.op != Count {
		measures = []measure{{p.op, realParts}, {p.op, imaginaryParts}}
	}
	return p.kernels.measure(ctx, j, p.source, measures, func(box nd.Box, results []nd.Array) (err error) {
		cells := results[0]
		if len(results) == 2 {
			if cells, err = joinParts(p.op, results[0], results[1]); err != nil {
				return err
			}
		}
		at := make(nd.Selection, len(p.kept))
		for i, axis := range p.kept {
			at[i] = nd.Between(box.Lo[axis], box.Hi[axis])
		}
		return use(at, nd.Wrap(cells.Type, at.Shape(), cells.Data))
	})
}

// joinParts makes the result for complex numbers from those for their parts.
func joinParts(op Op, realPart, imaginaryPart nd.Array) (nd.Array, error) {
	re, err := nd.Values[float64](realPart)
	if err != nil {
		return nd.Array{}, err
	}
	im, err := nd.Values[float64](imaginaryPart)
	if err != nil {
		return nd.Array{}, err
	}
	if op == Std {
		for i := range re {
			re[i] = math.Hypot(re[i], im[i])
		}
		return nd.From(re), nil
	}
	joined := make([]complex128, len(re))
	for i := range joined {
		joined[i] = complex(re[i], im[i])
	}
	return nd.From(joined), nil
}
