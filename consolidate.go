package ndslab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/ndslab/ndslab/internal/engine"
	"github.com/ndslab/ndslab/internal/engine/cells"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/storage"
)

// Consolidate merges the fragments of a TileDB array, or of each array beneath a
// group, within the memory budget. An array reads as before at every time; the
// fragments that were merged stay until [Vacuum].
func Consolidate(ctx context.Context, location string, opts *Options) error {
	obj, err := Open(ctx, location, opts)
	if err != nil {
		return err
	}
	defer obj.Close()
	switch c := obj.base().container; {
	case !c.target.KeepsHistory():
		return obj.base().fail(format.Unsupportedf("%s has no fragments to consolidate; TileDB has", c.target.Format.Name()))
	case !c.options.At.IsZero():
		return obj.base().fail(errors.New("consolidation merges the fragments of every time, so it takes no time"))
	}
	group, ok := obj.(*Group)
	if !ok {
		return consolidate(ctx, obj)
	}
	for entry := range group.Walk(ctx) {
		if err := entry.Err; err != nil {
			return err
		} else if err := consolidate(ctx, entry.Object); err != nil {
			return err
		}
	}
	return nil
}

// consolidate merges the fragments of an object that is an array.
func consolidate(ctx context.Context, obj Object) error {
	_, dense := obj.(*Array)
	if _, sparse := obj.(*Sparse); !dense && !sparse {
		return nil
	}
	c, where := obj.base().container, obj.Path()
	tx, err := begin(ctx, c.target, c.options)
	if err != nil {
		return err
	}
	defer tx.Abort()
	j := tx.job(ctx)
	err = tx.step(where, func() error {
		if dense {
			return tx.tx.(format.Consolidator).Consolidate(ctx, where, func(ctx context.Context, to format.ArrayWriter, from format.Dataset) error {
				j.Expect(from.Info().Shape.Bytes(from.Info().Type.Size))
				return j.Copy(ctx, to, engine.Source{Dataset: from})
			})
		}
		editor, err := cells.Edit(ctx, tx.tx.(format.SparseTx), where)
		if err != nil {
			return err
		}
		return editor.Consolidate(ctx, j)
	})
	if err != nil {
		return err
	}
	return tx.Commit(ctx)
}

// Vacuum removes, at and beneath a location, the TileDB fragments that were
// consolidated, and in any format what unfinished writes have left, if they have
// not touched it for olderThan. That must be longer than any running write pauses.
// The location need not exist. Vacuum returns what it removed, even with an error.
func Vacuum(ctx context.Context, location string, olderThan time.Duration, opts *Options) (removed []string, err error) {
	o, err := opts.settle()
	if err != nil {
		return nil, err
	}
	if olderThan < 0 {
		return nil, fmt.Errorf("the age of %v is negative", olderThan)
	}
	t, missing := locate.Find(ctx, location, o)
	if missing != nil { // its first write may never have finished
		if t, err = locate.Destination(ctx, location, o); err != nil {
			return nil, missing
		}
	}
	before := time.Now().Add(-olderThan)
	err = guard(t.File, t.Path, func() error {
		if v, ok := t.Format.(format.Vacuumer); ok {
			opts, err := o.For(t, false)
			if err == nil {
				removed, err = v.Vacuum(ctx, t.Place, t.Path, opts, before)
			}
			if err != nil {
				return err
			}
		}
		drafts, err := storage.Vacuum(ctx, t.Place.Store, t.Place.Name, before)
		removed = append(removed, drafts...)
		return err
	})
	if err == nil && removed == nil && errors.Is(missing, fs.ErrNotExist) {
		return nil, missing
	}
	for i, name := range removed {
		if rest, ok := strings.CutPrefix(name, t.Place.Name+"/"); ok {
			removed[i] = t.File + "/" + rest
		}
	}
	slices.Sort(removed)
	return removed, err
}
