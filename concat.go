package ndslab

import (
	"context"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/concat"
	"github.com/ndslab/ndslab/internal/ops/copy"
)

// ConcatSpec says what to join, and along which axis.
type ConcatSpec struct {
	// Path is the array or group in each file. Without it, that is the file's own location.
	Path string
	// Dim is the dimension to join along. The files are ordered by its coordinate, if it has
	// one. Each array that has the dimension is joined, and the others must agree.
	Dim string
	// Axis is, if Dim is empty, the axis to join one array along, in the order given. -1 is the last.
	Axis int
}

// Concat joins many files along an axis that they have, as an [*Array] or a [*Group] that reads
// them when asked. Packing and time units that differ are reconciled. A pattern among the
// files is expanded in natural order. The result has no location that could be opened.
func Concat(ctx context.Context, files []string, spec ConcatSpec, opts *Options) (Object, error) {
	return publish(concat.Open(ctx, files, concat.Spec(spec), opts.inner()))
}

// CopyConcat is [Copy] for what [Concat] gives, or for a member of that.
func CopyConcat(ctx context.Context, src Object, dst string, spec CopySpec, opts *Options) (lost []Damage, err error) {
	o, err := locate.Settle(opts.inner())
	if err != nil {
		return nil, err
	}
	source := object.Of(src)
	if a, ok := source.(*object.Array); src.Format() != concat.Name || ok && format.Object(a.Data) != a.Stored {
		return nil, source.Base().Fail(format.Unsupportedf("only joined files can be copied while open, and no view of them; give a location, or ask the copy for a part"))
	}
	return copy.From(ctx, source, dst, copy.Spec{
		Spec: spec.inner(), DimChunks: spec.DimChunks, Slice: spec.Slice, Field: spec.Field, Include: spec.Include, Exclude: spec.Exclude,
		NoAttrs: spec.NoAttrs, Salvage: spec.Salvage, Decrypt: spec.Decrypt,
	}, o)
}

// AppendConcat adds files to the end of an earlier result at dst, in one transaction. It
// refuses what that holds already, and cells that its type, packing or units cannot hold.
func AppendConcat(ctx context.Context, files []string, dst string, spec ConcatSpec, opts *Options) error {
	return concat.Append(ctx, files, dst, concat.Spec(spec), opts.inner())
}

// VirtualConcat writes a join to an HDF5 or netCDF-4 file whose arrays take their cells from the
// files, which must be HDF5 or netCDF-4 too, and be packed alike. It names them relative to itself.
func VirtualConcat(ctx context.Context, files []string, dst string, spec ConcatSpec, opts *Options) error {
	return concat.Virtual(ctx, files, dst, concat.Spec(spec), opts.inner())
}
