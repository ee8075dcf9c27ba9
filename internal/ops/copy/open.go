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

// From is [Copy] for an open object, which stays open. The object is no view, and if its
// format has scales, it is its container's only one. The options have been settled.
func From(ctx context.Context, source object.Object, dst string, spec Spec, o locate.Options) (lost []object.Damage, err error) {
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
