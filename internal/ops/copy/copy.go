// Package copy copies arrays and trees between any two formats.
package copy

import (
	"context"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/internal/object"
)

// Spec says what to change in a copy. The root package documents it.
type Spec struct {
	object.Spec
	DimChunks                 map[string]int64
	Slice, Field              string
	Include, Exclude          []string
	NoAttrs, Salvage, Decrypt bool

	// Virtual, if set, may make an array's draft virtual, and then its cells are not copied.
	Virtual func(source string, draft *format.Spec)
}

// Copy copies an array, or a group and all beneath it, to any format, within the
// memory budget, whole or not at all. Chunks that need no change move undecoded.
// What the destination cannot hold is refused before any cell is written.
// Options.At is the time to read the source at.
func Copy(ctx context.Context, src, dst string, spec Spec, opts *object.Options) (lost []object.Damage, err error) {
	o, err := locate.Settle(opts)
	if err != nil {
		return nil, err
	}
	source, err := object.OpenEither(ctx, src, o)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	return From(ctx, source, dst, spec, o)
}
