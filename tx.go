package ndslab

import (
	"context"

	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
)

// Tx is a change to several objects of one container, which nobody else sees until it
// is committed. Paths start at the location that it began at; "" is that itself.
// It is safe for concurrent use, one call at a time.
//
// A call that fails changes nothing, and the Tx goes on. Only a failure in the midst of
// an existing array's cells spoils it: later calls, and Commit, then return that error.
type Tx struct{ tx *object.Tx }

// Begin starts a change to the container at a location, which it creates if need be.
// The Tx must end in Commit or Abort.
func Begin(ctx context.Context, location string, opts *Options) (*Tx, error) {
	tx, err := object.Begin(ctx, location, opts.inner())
	if err != nil {
		return nil, err
	}
	return &Tx{tx}, nil
}

// Open opens an object as the Tx has left it so far. It follows later calls for as
// long as it keeps its path and its type, and works until the Tx ends.
func (t *Tx) Open(ctx context.Context, name string) (Object, error) {
	return publish(t.tx.Open(ctx, t.tx.Path(name)))
}

// Group makes an empty group, unless one is there. The groups above any new object are made unasked.
func (t *Tx) Group(ctx context.Context, name string) error { return t.tx.Group(ctx, t.tx.Path(name)) }

// Link adds a link, whose Name is its path. A hard link's Target is a path in the container.
func (t *Tx) Link(ctx context.Context, link Link) error { return t.tx.AddLink(ctx, link, false) }

// Remove takes an object, with all beneath it, or a link, from its group.
func (t *Tx) Remove(ctx context.Context, name string) error { return t.tx.Remove(ctx, t.tx.Path(name)) }

// Move gives an object, or a link, another path. With overwrite it replaces what is there.
func (t *Tx) Move(ctx context.Context, from, to string, overwrite bool) error {
	return t.tx.Move(ctx, t.tx.Path(from), t.tx.Path(to), overwrite)
}

// SetAttrs adds attributes to a new or existing object, replacing those of the same names.
func (t *Tx) SetAttrs(ctx context.Context, name string, attrs []Attr) error {
	return t.tx.CopyAttrs(ctx, t.tx.Path(name), attrs)
}

// RemoveAttrs removes attributes of an object, each of which must be there.
func (t *Tx) RemoveAttrs(ctx context.Context, name string, attrs []string) error {
	return t.tx.RemoveAttrs(ctx, t.tx.Path(name), attrs)
}

// AttachScale ties an axis of an HDF5 array to another array, which holds its coordinates and so becomes a dimension scale.
func (t *Tx) AttachScale(ctx context.Context, name string, axis int, scale string) error {
	return t.tx.AttachScale(ctx, t.tx.Path(name), axis, t.tx.Path(scale))
}

// Create makes an array of fill values, whose type is spec.Type.
func (t *Tx) Create(ctx context.Context, name string, shape nd.Shape, spec Spec) (*Writer, error) {
	return publishWriter(t.tx.Create(ctx, t.tx.Path(name), shape, spec.inner()))
}

// Edit opens a new or existing array for writing. All the Writers of one array see the same cells.
func (t *Tx) Edit(ctx context.Context, name string) (*Writer, error) {
	return publishWriter(t.tx.Edit(ctx, t.tx.Path(name)))
}

// Save makes an array of the given cells. Its type is theirs, unless spec has one.
func (t *Tx) Save(ctx context.Context, name string, cells nd.Array, spec Spec) error {
	return t.tx.Save(ctx, t.tx.Path(name), cells, spec.inner())
}

// Flush commits all so far, and goes on. If it fails, the Tx has ended.
func (t *Tx) Flush(ctx context.Context) error { return t.tx.Flush(ctx) }

// Commit makes the change durable and visible, and ends the Tx. If another writer
// has come between, it fails with storage.ErrChanged or fs.ErrExist, and nothing has changed.
func (t *Tx) Commit(ctx context.Context) error { return t.tx.Commit(ctx) }

// Abort undoes the change since the last Flush, and ends the Tx. After Commit it does nothing.
func (t *Tx) Abort() { t.tx.Abort() }
