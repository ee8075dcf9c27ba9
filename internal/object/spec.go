package object

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Spec says how to store a new array. The root package documents its first fields.
type Spec struct {
	Type      nd.Type
	Chunks    nd.Shape
	Shards    nd.Shape
	MaxShape  nd.Shape
	Codec     string
	Fill      nd.Array
	Origin    []int64
	Dims      []string
	Attrs     []Attr
	Settings  map[string]string
	Overwrite bool

	ByRow  bool  // default chunks should not span rows
	Whole  bool  // it is a copy, which is not expected to grow
	Weight int64 // the bytes of a cell's variable-length values, if known
}

// suggest chooses chunks of which several fit in a budget.
func (s Spec) suggest(shape nd.Shape, memory int64) nd.Shape {
	size := s.Type.Size
	if s.Type.HasSpans() { // their values take more than their cells
		size = max(8*size, int(s.Weight))
	}
	size *= int(max(16<<20/memory, 1))
	choose := func(shape nd.Shape) nd.Shape {
		if chunks := nd.DefaultChunks(shape, size); chunks.Bytes(size) <= max(memory/16, 1<<20) {
			return chunks
		}
		return nd.DefaultChunks(shape, 4*size) // a whole frame is too much for the budget
	}
	if s.ByRow && shape[1:].Bytes(size) >= 64<<10 {
		return append(nd.Shape{1}, choose(shape[1:])...)
	}
	chunks := choose(shape)
	// A short array may be the start of a log, which must not come to have a chunk for every few cells.
	const smallest = 4 << 10
	if len(chunks) > 0 && !s.Whole && (s.MaxShape == nil || s.MaxShape[0] == nd.Unlimited) {
		chunks[0] = max(chunks[0], smallest/max(chunks[1:].Bytes(size), 1))
	}
	return chunks
}

// Resolve checks the spec against an array's shape.
func (s Spec) Resolve(shape nd.Shape, memory int64) (format.Spec, error) {
	if err := shape.Check(); err != nil {
		return format.Spec{}, err
	}
	info := format.Info{Type: s.Type, Shape: shape, Chunks: s.Chunks, Shards: s.Shards, Origin: s.Origin, Dims: s.Dims, MaxShape: s.MaxShape, Settings: s.Settings}
	var err error
	if info.Codec, err = codec.Parse(s.Codec); err != nil {
		return format.Spec{}, err
	}
	if s.Type.Kind == nd.Invalid {
		return format.Spec{}, errors.New("a new array needs a type")
	}
	for name, n := range map[string]int{"chunks": len(s.Chunks), "shards": len(s.Shards), "origin": len(s.Origin), "dims": len(s.Dims), "maxshape": len(s.MaxShape)} {
		if n > 0 && n != len(shape) {
			return format.Spec{}, fmt.Errorf("%s: %d given for the %d axes of shape %v", name, n, len(shape), shape)
		}
	}
	if slices.ContainsFunc(slices.Concat(s.Chunks, s.Shards), func(n int64) bool { return n < 1 }) {
		return format.Spec{}, fmt.Errorf("chunks and shards need lengths of 1 or more, not %v", slices.Concat(s.Chunks, s.Shards))
	}
	for i, most := range s.MaxShape {
		if most != nd.Unlimited && most < shape[i] {
			return format.Spec{}, format.Markf(fs.ErrInvalid, "shape %v is beyond the maximum shape %v", shape, s.MaxShape)
		}
	}
	if s.Fill.Type.Kind != nd.Invalid {
		fill, ok := s.Fill.Refit(nil)
		if !ok || fill.Check() != nil {
			return format.Spec{}, fmt.Errorf("the fill value must be one cell, not %v", s.Fill)
		}
		if info.Fill, err = fill.Convert(s.Type); err == nil {
			err = nd.CheckExact(fill, s.Type)
		}
		if err != nil {
			return format.Spec{}, fmt.Errorf("the fill value: %w", err)
		}
	}
	return format.Spec{Info: info, Suggested: s.suggest(shape, memory), Heavy: s.Weight > 8*int64(s.Type.Size)}, nil
}
