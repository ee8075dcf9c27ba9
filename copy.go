package ndslab

import (
	"context"
	"iter"

	"github.com/ndslab/ndslab/internal/ops/copy"
	"github.com/ndslab/ndslab/internal/ops/diff"
)

// CopySpec says what to change in a copy. The zero value keeps all that the
// destination's format can.
type CopySpec struct {
	// Spec applies to each array. In a tree, Type applies to the arrays of its kind
	// but for coordinates, and Chunks, Shards, Origin and Dims to those with as many axes.
	Spec
	// Slice is the cells of one array to copy, as Python indexes: "0:10,::2,3". By the names
	// of dimensions, as in "lat=0:90,time=3", it cuts every array of a tree that has one.
	Slice string
	// DimChunks gives the length of chunks along named dimensions, in the place of Chunks.
	DimChunks map[string]int64
	// Field is the one attribute, or member of records, to copy.
	Field string
	// Include, if it is not empty, is the members of a tree to copy, with their coordinates.
	// Exclude is those to leave out, and wins. Each is a name at any depth or, if it has a
	// slash, a path from the source, with the patterns of [path.Match]. Each must match something.
	Include, Exclude []string
	// NoAttrs leaves out the source's attributes.
	NoAttrs bool
	// Salvage puts the fill value in the place of damaged chunks, and leaves out
	// objects and attributes that cannot be read. Copy returns them all.
	Salvage bool
	// Decrypt uses the key to read alone. Without it, a copy with a key is encrypted, or refused.
	Decrypt bool
}

// Copy copies an array, or a group and all beneath it, to any format, within the
// memory budget, whole or not at all. Chunks that need no change move undecoded.
// What the destination cannot hold is refused before any cell is written.
// Options.At is the time to read the source at.
func Copy(ctx context.Context, src, dst string, spec CopySpec, opts *Options) (lost []Damage, err error) {
	return copy.Copy(ctx, src, dst, copy.Spec{
		Spec: spec.inner(), DimChunks: spec.DimChunks, Slice: spec.Slice, Field: spec.Field, Include: spec.Include, Exclude: spec.Exclude,
		NoAttrs: spec.NoAttrs, Salvage: spec.Salvage, Decrypt: spec.Decrypt,
	}, opts.inner())
}

// Tolerance lets numbers a and b count as equal if |a-b| <= Absolute + Relative*|b|, as in NumPy.
type Tolerance = diff.Tolerance

// Difference is one way in which two objects differ: What, at a Path from the two locations that are compared.
type Difference = diff.Difference

// Diff compares two arrays or two trees, of any formats, within the memory budget:
// their members, shapes, attributes and values. Numbers compare by value whatever
// their types, and NaN equals NaN. Chunks and codecs play no part. Links are followed,
// and must also be of one kind. The other files in a store count too.
func Diff(ctx context.Context, a, b string, tol Tolerance, opts *Options) iter.Seq2[Difference, error] {
	return diff.Diff(ctx, a, b, tol, opts.inner())
}
