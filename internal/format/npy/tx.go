package npy

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// Capabilities implements [format.Format].
func (Format) Capabilities() format.Capabilities { return format.Capabilities{} }

// Begin implements [format.Format].
func (Format) Begin(_ context.Context, at format.Place, opts format.Options) (format.Tx, error) {
	return &tx{at: at, opts: opts}, nil
}

// Join implements [format.Format].
func (Format) Join(context.Context, format.Place, format.Options, []byte) (format.Guest, error) {
	return nil, errors.ErrUnsupported
}

// Dismiss implements [format.Format].
func (Format) Dismiss(context.Context, format.Place, format.Options, []byte) error { return nil }

// Vacuum implements [format.Format].
func (Format) Vacuum(context.Context, format.Place, string, format.Options, time.Time) ([]string, error) {
	return nil, nil
}

// tx writes one new file, which the store publishes whole.
type tx struct {
	format.NoSparse
	at     format.Place
	opts   format.Options
	drafts []*draft
}

// draft is a new array, and a [format.Node].
type draft struct {
	*writer
	replaces bool
}

func (*draft) Kind() format.Kind                             { return format.ArrayKind }
func (*draft) Stored(context.Context) (format.Object, error) { return nil, format.ErrNoObject }

var errNoEdit = format.Unsupportedf("an .npy file cannot be edited safely; write it again with overwrite")

func (t *tx) Member(ctx context.Context, _ format.Slot) (format.Link, format.Node, error) {
	_, err := t.at.Store.Stat(ctx, t.at.Name)
	if storage.MayBeMissing(err) {
		err = format.ErrNoObject
	}
	return format.Link{}, nil, cmp.Or(err, errNoEdit)
}

func (*tx) Edit(context.Context, format.Node, []byte) (format.ArrayWriter, error) {
	return nil, errNoEdit
}

func (*tx) Attach(_ context.Context, _ format.Node, a format.Attachment) error {
	return cannotHold("the file %q", a.Name)
}

func (*tx) Invite(context.Context, format.Node) ([]byte, error) { return nil, errors.ErrUnsupported }
func (*tx) Reserve(int64) (int64, error)                        { return 0, errors.ErrUnsupported }
func (*tx) Adopt(context.Context, format.Node, []byte) error    { return errors.ErrUnsupported }

func cannotHold(what string, args ...any) error {
	return format.Unsupportedf("an .npy file holds one plain array, and not "+what+"; use HDF5, Zarr or TileDB", args...)
}

// checkSpec refuses what was asked for and cannot be kept. A copy leaves its
// source's origin and axis names behind, as reading it into memory does.
func checkSpec(spec format.Spec) error {
	switch {
	case spec.Null:
		return cannotHold("a null dataset")
	case spec.Chunks != nil || spec.Shards != nil:
		return cannotHold("chunks")
	case len(spec.Codec) > 0:
		return cannotHold("codec %v", spec.Codec)
	case len(spec.Settings) > 0:
		return cannotHold("setting %q", slices.Min(slices.Collect(maps.Keys(spec.Settings))))
	case spec.Like == nil && (spec.Origin != nil || spec.Dims != nil):
		return cannotHold("an origin or names for its axes")
	case spec.Type.Contains(func(t nd.Type) bool { return t.Labels != nil }):
		return format.Unsupportedf("an .npy file cannot hold the labels of %v; ask for an integer type", spec.Type)
	}
	return nil
}

func (t *tx) Create(ctx context.Context, d format.Draft) (created format.Created, err error) {
	switch d.Kind {
	case format.ArrayKind:
		err = checkSpec(d.Spec)
	case format.SparseKind:
		err = format.ErrNoSparse
	case format.TypeKind:
		err = cannotHold("a named type")
	default:
		err = cannotHold("a group")
	}
	if err != nil {
		return created, err
	}
	n := &draft{replaces: d.Clash == format.Replace}
	if n.writer, err = newWriter(d.Spec.Info, t.opts.Cache); err != nil {
		return created, err
	}
	if !n.replaces { // Commit decides; this spares the work
		if _, err := t.at.Store.Stat(ctx, t.at.Name); !storage.MayBeMissing(err) {
			return created, cmp.Or(err, format.ErrExists)
		}
	}
	if n.file, err = t.at.Store.Create(ctx, t.at.Name); err != nil {
		return created, err
	}
	t.drafts = append(t.drafts, n)
	return format.Created{Node: n, Array: n.writer}, nil
}

func (*tx) Discard(n format.Node) { n.(*draft).file.Abort() }

func (*tx) Prepare(_ context.Context, c *format.Change) error {
	if c.Op == format.SetAttrs {
		return cannotHold("attribute %q", c.Attrs[0].Name)
	}
	return nil
}

// Commit needs only the last change, since each is to the whole file.
func (t *tx) Commit(ctx context.Context, changes []format.Change) error {
	defer t.Abort()
	if len(changes) == 0 {
		return nil
	}
	last := changes[len(changes)-1]
	if last.Op == format.Remove {
		return t.at.Store.Remove(ctx, t.at.Name)
	}
	n := last.Node.(*draft)
	if err := n.complete(ctx); err != nil {
		return err
	}
	return n.file.Commit(ctx, storage.Condition{Overwrite: n.replaces})
}

func (t *tx) Abort() {
	for _, n := range t.drafts {
		n.file.Abort()
	}
}
