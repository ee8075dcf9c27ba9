package ndslab

import (
	"context"
	"iter"
	"time"

	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/maintain"
	"github.com/ndslab/ndslab/internal/ops/verify"
)

// Damage is something that cannot be read: the object at Path, for the reason Err.
// Cells are those of a damaged chunk; with a nil Lo, the damage is not to a chunk.
type Damage = object.Damage

// Verify decodes every attribute and cell of an object and of all beneath it,
// checks every checksum, and yields what is damaged. It follows soft and external
// links, and checks each object once. An error means that the check itself could not be done.
func Verify(ctx context.Context, location string, opts *Options) iter.Seq2[Damage, error] {
	return verify.Verify(ctx, location, opts.inner())
}

// Report is what [Check] found. Beside Damage it has Doubts, which may or may not be damage, such as a
// fragment whose write may still be running. Unchecked counts the chunks that decode but have no checksum.
type Report = verify.Report

// Check is [Verify], and also tells what it could not judge.
func Check(ctx context.Context, location string, opts *Options) (Report, error) {
	return verify.Check(ctx, location, opts.inner())
}

// Consolidate merges the fragments of a TileDB array, or of each array beneath a
// group, within the memory budget. An array reads as before at every time; the
// fragments that were merged stay until [Vacuum].
func Consolidate(ctx context.Context, location string, opts *Options) error {
	return maintain.Consolidate(ctx, location, opts.inner())
}

// Vacuum removes, at and beneath a location, the TileDB fragments that were
// consolidated, and in any format what unfinished writes have left, if they have
// not touched it for olderThan. That must be longer than any running write pauses.
// The location need not exist. Vacuum returns what it removed, even with an error.
func Vacuum(ctx context.Context, location string, olderThan time.Duration, opts *Options) (removed []string, err error) {
	return maintain.Vacuum(ctx, location, olderThan, opts.inner())
}
