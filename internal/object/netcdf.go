package object

import (
	"context"
	"fmt"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/netcdf"
)

// NetCDF views a group, and all that is opened through it, as netCDF-4 shows
// it: arrays have the names and lengths of their dimensions, and bookkeeping
// attributes and dimensions with no coordinates are hidden. The view must be closed too.
func (g *Group) NetCDF(ctx context.Context) (*Group, error) {
	return Ask(g.Handle, func() (*Group, error) {
		whole := g.Container
		whole.users.Add(1)
		view := &Container{Container: netcdf.View(borrowed{whole}), Target: whole.Target, Options: whole.Options, netcdf: true}
		if !g.Capabilities().Scales { // its arrays have the names of their axes as it is
			view.Container = borrowed{whole}
		}
		view.users.Store(1)
		defer func() { _ = view.release() }() // it was only read
		return As[*Group](view.Find(ctx, g.Name))
	})
}

// Apart reports whether netCDF shows an array under another name, or with more cells, than its file stores.
func (a *Array) Apart() bool { return netcdf.Apart(a.Stored) }

// AttachScale ties an axis of an array to another array, which holds its coordinates and so becomes a dimension scale.
func (tx *Tx) AttachScale(ctx context.Context, where string, axis int, scale string) error {
	return tx.step(ctx, where, func(t *tree) error {
		if !t.caps.Scales {
			return format.Unsupportedf("%s has no dimension scales; give the array dims", tx.Target.Format.Name())
		}
		user, err := t.tied(ctx, where)
		if err != nil {
			return err
		}
		coordinates, err := t.tied(ctx, scale)
		if err != nil {
			return fmt.Errorf("the scale %s: %w", scale, err)
		}
		onUser, onScale, err := netcdf.Attach(user, axis, coordinates)
		if err != nil {
			return err
		}
		if err := t.setAttrs(ctx, scale, onScale); err != nil {
			return err
		}
		return t.setAttrs(ctx, where, onUser)
	})
}

// tied describes the array at a path, with references that hold as the transaction now is.
func (t *tree) tied(ctx context.Context, where string) (netcdf.Array, error) {
	n, err := t.find(ctx, where)
	if err != nil {
		return netcdf.Array{}, err
	}
	found, err := txObject{}.classify(n)
	if err != nil {
		return netcdf.Array{}, err
	}
	array, ok := found.(*txArray)
	if !ok {
		return netcdf.Array{}, format.Markf(ErrWrongKind, "it is not a dense array")
	}
	attrs, err := n.currentAttrs(ctx)
	if err == nil && t.renames() && netcdf.Refers(attrs) {
		err = format.Unsupportedf("it has scales or users, which this transaction may have moved or removed; flush first")
	}
	return netcdf.Array{Path: where, Shape: array.Info().Shape, Attrs: attrs}, err
}

// renames reports whether a path may have come to lead elsewhere.
func (t *tree) renames() bool {
	return slices.ContainsFunc(t.changes, func(c format.Change) bool { return c.Op == format.Move || c.Op == format.Remove })
}

// borrowed is a container that has other users.
type borrowed struct{ *Container }

func (b borrowed) Close() error { return b.release() }
