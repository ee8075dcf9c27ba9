// Package maintain consolidates and vacuums.
package maintain

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/storage"
)

// Consolidate merges the fragments of a TileDB array, or of each array beneath a
// group, within the memory budget. An array reads as before at every time; the
// fragments that were merged stay until [Vacuum].
func Consolidate(ctx context.Context, location string, opts *object.Options) error {
	obj, err := object.Open(ctx, location, opts)
	if err != nil {
		return err
	}
	defer obj.Close()
	switch c := obj.Base().Container; {
	case !c.Target.KeepsHistory():
		return obj.Base().Fail(format.Unsupportedf("%s has no fragments to consolidate; TileDB has", c.Target.Format.Name()))
	case !c.Options.At.IsZero():
		return obj.Base().Fail(errors.New("consolidation merges the fragments of every time, so it takes no time"))
	}
	group, ok := obj.(*object.Group)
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
func consolidate(ctx context.Context, obj object.Object) error {
	options := obj.Base().Container.Options
	switch obj.(type) {
	case *object.Array:
		return object.Revise(ctx, obj.Location(), &options, func(tx *object.Tx) error {
			return tx.Fill(ctx, tx.Target.Path, func(store format.Tx, n format.Node) error { return store.Consolidate(ctx, n) })
		})
	case *object.Sparse:
		return object.Revise(ctx, obj.Location(), &options, func(tx *object.Tx) error {
			return tx.Sparse().Run(ctx, func(j *exec.Job) error {
				editor, err := tx.Sparse().Edit(ctx)
				if err != nil {
					return err
				}
				return editor.Consolidate(ctx, j)
			})
		})
	}
	return nil
}

// Vacuum removes, at and beneath a location, the TileDB fragments that were
// consolidated, and in any format what unfinished writes have left, if they have
// not touched it for olderThan. That must be longer than any running write pauses.
// The location need not exist. Vacuum returns what it removed, even with an error.
func Vacuum(ctx context.Context, location string, olderThan time.Duration, opts *object.Options) (removed []string, err error) {
	o, err := locate.Settle(opts)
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
	err = object.Guard(t.File, t.Path, func() error {
		opts, err := o.For(t, false)
		if err == nil {
			removed, err = t.Format.Vacuum(ctx, t.Place, t.Path, opts, before)
		}
		if err != nil {
			return err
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
