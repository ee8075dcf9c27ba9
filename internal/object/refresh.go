package object

import (
	"context"
	"errors"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
)

// Refresh opens an object again as it now is, through the same views.
func Refresh(ctx context.Context, obj Object) (Object, error) {
	o := obj.Base()
	fresh, err := Ask(o, func() (Object, error) { return o.reopen(ctx, o.Container.Options) })
	if err == nil && KindOf(fresh) != KindOf(obj) {
		err = format.Changedf("it was %s, and is now %s", KindOf(obj), KindOf(fresh))
		return nil, errors.Join(o.Fail(err), fresh.Close())
	}
	return fresh, err
}

func (o *Handle) reopen(ctx context.Context, options locate.Options) (Object, error) {
	c := o.Container
	if c.changes {
		return o.derive(c.Find(ctx, o.Name))
	}
	t, err := c.Target.Renewed(ctx)
	if err != nil {
		return nil, err
	}
	if t.Path = o.Name; !c.netcdf {
		return o.derive(OpenTarget(ctx, t, options))
	}
	t.Path = "/"
	root, err := As[*Group](OpenTarget(ctx, t, options))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	view, err := root.NetCDF(ctx)
	if err != nil {
		return nil, err
	}
	defer view.Close()
	return o.derive(view.Open(ctx, o.Name))
}

// derive makes of a stored object the view that o is of its own.
func (o *Handle) derive(obj Object, err error) (Object, error) {
	if err != nil || len(o.views) == 0 {
		return obj, err
	}
	a, err := As[*Array](obj, nil)
	for i := 0; i < len(o.views) && err == nil; i++ {
		whole := a
		a, err = whole.view(o.views[i])
		_ = whole.Close() // it was only read
	}
	if err != nil {
		return nil, err
	}
	return a, nil
}
