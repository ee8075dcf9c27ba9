// Package copy copies arrays and trees between any two formats.
package copy

import (
	"context"
	"time"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/convention"
	"github.com/ndslab/ndslab/internal/ops/sources"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// Spec says what to change in a copy. The root package documents it.
type Spec struct {
	object.Spec
	DimChunks                 map[string]int64
	Slice, Field              string
	Include, Exclude          []string
	NoAttrs, Salvage, Decrypt bool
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
	if err := refuseReshaping(source, spec); err != nil {
		return nil, err
	}
	axes, err := takeNames(&spec)
	if err != nil {
		return nil, err
	}
	to := o
	to.Overwrite = o.Overwrite || spec.Overwrite
	if to.At = (time.Time{}); spec.Decrypt {
		to.Key = nil
	}
	target, err := locate.Destination(ctx, dst, to)
	if err != nil {
		return nil, err
	}
	if !target.Format.Capabilities().Encryption && to.Key != nil {
		return nil, format.Advice{Option: "decrypt", Err: format.Unsupportedf("%s: %s cannot be encrypted; ask to decrypt for a copy in the clear", target.File, target.Format.Name())}
	}
	from := source.Base().Container.Target.Place
	inPlace, err := storage.Within(ctx, target.Place.Store, target.Place.Name, from.Store, from.Name)
	if err != nil {
		return nil, err
	}
	if err := sources.NewGuard(ctx, target, to).Spare(ctx, source); err != nil {
		return nil, err
	}
	netCDF := false
	if spec.Type.Kind != nd.Invalid {
		if netCDF, err = convention.IsNetCDF(ctx, source); err != nil {
			return nil, err
		}
	}
	holds := target.Format.Capabilities()
	holds.Scales = holds.Scales && !axes.asked() // so that the axes have their names
	if source, err = convention.ForFormat(ctx, source, holds, !inPlace); err != nil {
		return nil, err
	}
	defer source.Close()
	chosen, err := choose(ctx, source, spec)
	if err != nil {
		return nil, err
	}
	tx, err := object.BeginAt(ctx, target, to)
	if err != nil {
		return nil, err
	}
	defer tx.Abort()
	c := newCopier(tx, source, spec)
	c.inPlace, c.choice, c.netCDF = inPlace, chosen, netCDF
	c.axes = axes
	defer c.close()
	if err := c.run(ctx, o.Job(ctx, source.Base().Container.Target.Place.Store, target.Place.Store)); err != nil {
		return nil, err
	}
	return c.losses(), tx.Commit(ctx)
}
