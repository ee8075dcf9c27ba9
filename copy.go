package ndslab

import (
	"context"
	"errors"
	"path"
	"strings"
	"time"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// CopySpec says what to change in a copy. The zero value keeps all that the
// destination's format can.
type CopySpec struct {
	// Spec applies to each array. In a tree, Type applies to the arrays of its kind
	// but for coordinates, and Chunks, Shards, Origin and Dims to those with as many axes.
	Spec
	// Slice is the cells of one array to copy, as Python indexes: "0:10,::2,3".
	Slice string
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
	o, err := opts.settle()
	if err != nil {
		return nil, err
	}
	source, err := openEither(ctx, src, o)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	if err := refuseReshaping(source, spec); err != nil {
		return nil, err
	}
	to := o
	if to.At = (time.Time{}); spec.Decrypt {
		to.Key = nil
	}
	target, err := locate.Destination(ctx, dst, to)
	if err != nil {
		return nil, err
	}
	if _, can := target.Format.(format.Encrypter); !can && to.Key != nil {
		return nil, format.Unsupportedf("%s: %s cannot be encrypted; ask to decrypt (--decrypt) for a copy in the clear", target.File, target.Format.Name())
	}
	from := source.base().container.target.Place
	inPlace, err := storage.Within(ctx, target.Place.Store, target.Place.Name, from.Store, from.Name)
	if err != nil {
		return nil, err
	}
	if err := newSourceGuard(ctx, target, to).spare(ctx, source); err != nil {
		return nil, err
	}
	if source, err = forFormat(ctx, source, target.Format.Name(), !inPlace); err != nil {
		return nil, err
	}
	defer source.Close()
	chosen, err := choose(ctx, source, spec)
	if err != nil {
		return nil, err
	}
	tx, err := begin(ctx, target, to)
	if err != nil {
		return nil, err
	}
	defer tx.Abort()
	c := newCopier(tx, source, spec)
	c.inPlace, c.choice = inPlace, chosen
	defer c.close()
	if err := c.run(ctx, o.Job(ctx, source.base().container.target.Place.Store, target.Place.Store)); err != nil {
		return nil, err
	}
	return c.losses(), tx.Commit(ctx)
}

// openEither opens one side of a job whose key may be meant for the other side.
func openEither(ctx context.Context, location string, o locate.Options) (Object, error) {
	t, err := locate.Find(ctx, location, o)
	if err != nil {
		return nil, err
	}
	return openTarget(ctx, t, o)
}

func openTarget(ctx context.Context, t locate.Target, o locate.Options) (Object, error) {
	obj, err := open(ctx, t, o)
	if o.Key != nil && errors.Is(err, ErrKey) {
		o.Key = nil
		if plain, plainErr := open(ctx, t, o); plainErr == nil {
			return plain, nil
		}
	}
	return obj, err
}

// Select views what a field and Python indexes, either of which may be empty, pick
// from an array. An integer index drops its axis. The view must be closed too.
func (a *Array) Select(field, indexes string) (*Array, error) {
	if field != "" {
		member, err := a.Field(field)
		if err != nil || indexes == "" {
			return member, err
		}
		defer member.Close()
		a = member
	}
	if indexes == "" {
		return a.view(func() (format.Dataset, error) { return a.data, nil })
	}
	sel, single, err := nd.ParseSelection(indexes, a.Shape())
	if err != nil {
		return nil, a.fail(err)
	}
	return a.Slice(sel, single...)
}

// beneath is the rest of a path that is root or lies under it: "" or "/more".
func beneath(name, root string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(path.Clean(name), strings.TrimSuffix(root, "/"))
	return strings.TrimSuffix(rest, "/"), ok && (rest == "" || rest[0] == '/')
}
