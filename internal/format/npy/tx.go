package npy

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// Begin implements [format.Format].
func (Format) Begin(_ context.Context, at format.Place, opts format.Options) (format.Tx, error) {
	return &tx{at: at, opts: opts}, nil
}

// tx writes one new file, which the store publishes whole.
type tx struct {
	at    format.Place
	opts  format.Options
	array *writer
}

func cannotHold(what string, args ...any) error {
	return format.Unsupportedf("an .npy file holds one plain array, and not "+what+"; use HDF5, Zarr or TileDB", args...)
}

func (t *tx) CreateGroup(context.Context, string, format.Group) error { return cannotHold("a group") }

func (t *tx) CreateType(context.Context, string, format.NamedType) error {
	return cannotHold("a named type")
}

func (t *tx) CreateLink(context.Context, string, format.Link) error { return cannotHold("a link") }

func (t *tx) Attach(_ context.Context, _ string, a format.Attachment) error {
	return cannotHold("the file %q", a.Name)
}

func (t *tx) SetAttrs(_ context.Context, _ string, attrs []format.Attr) error {
	if len(attrs) > 0 {
		return cannotHold("attribute %q", attrs[0].Name)
	}
	return nil
}

func (t *tx) EditArray(context.Context, string) (format.ArrayWriter, error) {
	return nil, format.Unsupportedf("an .npy file cannot be edited safely; write it again with overwrite")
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

func (t *tx) CreateArray(ctx context.Context, name string, spec format.Spec) (format.ArrayWriter, error) {
	if !isRoot(name) || t.array != nil {
		return nil, cannotHold("a member %q", name)
	}
	if err := checkSpec(spec); err != nil {
		return nil, err
	}
	w, err := newWriter(spec.Info, t.opts.Cache)
	if err != nil {
		return nil, err
	}
	if !t.opts.Overwrite { // Commit decides; this spares the work
		if _, err := t.at.Store.Stat(ctx, t.at.Name); err == nil {
			return nil, fs.ErrExist
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	if w.file, err = t.at.Store.Create(ctx, t.at.Name); err != nil {
		return nil, err
	}
	t.array = w
	return w, nil
}

func (t *tx) Commit(ctx context.Context) error {
	if t.array == nil {
		return nil
	}
	if err := t.array.complete(ctx); err != nil {
		return err
	}
	return t.array.file.Commit(ctx, storage.Condition{Overwrite: t.opts.Overwrite})
}

func (t *tx) Abort() {
	if t.array != nil {
		t.array.file.Abort()
	}
}
