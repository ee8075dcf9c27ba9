package ndslab

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Spec says how to store a new array. What is left out takes its format's default.
type Spec struct {
	// Type is the stored type. Cells are converted to it as they are written.
	Type nd.Type
	// Chunks is the shape of the blocks that are encoded together; the default is near 1 MiB.
	Chunks nd.Shape
	// Shards is the shape of the blocks of chunks that share a file, in Zarr.
	Shards nd.Shape
	// Codec is a chain in writing order, such as "shuffle,gzip:4", "zstd:3" or "none".
	Codec string
	// Fill is the scalar that cells never written read as.
	Fill nd.Array
	// Origin is the coordinates of index 0, in TileDB.
	Origin []int64
	// Dims names the axes.
	Dims []string
	// Attrs are the array's attributes.
	Attrs []Attr
	// Settings are choices particular to a format, which its page in the docs lists.
	Settings map[string]string

	byRow  bool  // default chunks should not span rows
	weight int64 // the bytes of a cell's variable-length values, if known
}

// suggest chooses chunks of which several fit in a budget.
func (s Spec) suggest(shape nd.Shape, memory int64) nd.Shape {
	size := s.Type.Size
	if s.Type.HasSpans() { // their values take more than their cells
		size = max(8*size, int(s.weight))
	}
	size *= int(max(16<<20/memory, 1))
	if s.byRow && shape[1:].Bytes(size) >= 64<<10 {
		return append(nd.Shape{1}, nd.DefaultChunks(shape[1:], size)...)
	}
	return nd.DefaultChunks(shape, size)
}

// resolve checks the spec against an array's shape.
func (s Spec) resolve(shape nd.Shape, memory int64) (format.Spec, error) {
	if err := shape.Check(); err != nil {
		return format.Spec{}, err
	}
	info := format.Info{Type: s.Type, Shape: shape, Chunks: s.Chunks, Shards: s.Shards, Origin: s.Origin, Dims: s.Dims}
	var err error
	if info.Codec, err = codec.Parse(s.Codec); err != nil {
		return format.Spec{}, err
	}
	if s.Type.Kind == nd.Invalid {
		return format.Spec{}, errors.New("a new array needs a type")
	}
	for name, n := range map[string]int{"chunks": len(s.Chunks), "shards": len(s.Shards), "origin": len(s.Origin), "dims": len(s.Dims)} {
		if n > 0 && n != len(shape) {
			return format.Spec{}, fmt.Errorf("%s: %d given for the %d axes of shape %v", name, n, len(shape), shape)
		}
	}
	if slices.ContainsFunc(slices.Concat(s.Chunks, s.Shards), func(n int64) bool { return n < 1 }) {
		return format.Spec{}, fmt.Errorf("chunks and shards need lengths of 1 or more, not %v", slices.Concat(s.Chunks, s.Shards))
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
	return format.Spec{Info: info, Suggested: s.suggest(shape, memory), Heavy: s.weight > 8*int64(s.Type.Size), Settings: s.Settings}, nil
}
