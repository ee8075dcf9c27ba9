package ndslab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/ndslab/ndslab/internal/engine"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Damage is something that cannot be read.
type Damage struct {
	Path  string // of the object, inside the container
	Cells nd.Box // those of a damaged chunk; with a nil Lo, the damage is not to a chunk
	Err   error
}

func (d Damage) String() string {
	if d.Cells.Lo == nil {
		return d.Err.Error()
	}
	return fmt.Sprintf("%v (cells %v)", d.Err, d.Cells)
}

// Verify decodes every attribute and cell of an object and of all beneath it,
// checks every checksum, and yields what is damaged. It does not follow soft or
// external links. An error means that the check itself could not be done.
func Verify(ctx context.Context, location string, opts *Options) iter.Seq2[Damage, error] {
	return sequence(func(yield func(Damage) error) error {
		root, err := Open(ctx, location, opts)
		if placed := (*Error)(nil); errors.Is(err, ErrCorrupt) && errors.As(err, &placed) {
			return yield(Damage{Path: placed.Object, Err: err})
		} else if err != nil {
			return err
		}
		defer root.Close()
		v := verifier{job: root.base().job(ctx), yield: yield}
		if err := v.check(ctx, root); err != nil {
			return err
		}
		group, ok := root.(*Group)
		if !ok {
			return nil
		}
		for e := range group.Walk(ctx) {
			err := v.report(ctx, Damage{Path: e.Path, Err: e.Err})
			if err == nil && e.Object != nil && e.SameAs == "" {
				err = v.check(ctx, e.Object)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

type verifier struct {
	job   *engine.Job
	yield func(Damage) error
}

// report yields damage, passes on an error of the job's own, and does nothing with none.
func (v verifier) report(ctx context.Context, d Damage) error {
	if !format.IsDamage(d.Err) || ctx.Err() != nil {
		return cmp.Or(d.Err, context.Cause(ctx))
	}
	return v.yield(d)
}

func (v verifier) check(ctx context.Context, obj Object) error {
	o := obj.base()
	attrs, err := obj.Attrs(ctx)
	for _, a := range append(attrs, Attr{Err: err}) {
		if err := v.report(ctx, Damage{Path: o.path, Err: a.Err}); err != nil {
			return err
		}
	}
	err = o.use(func() error {
		switch obj := obj.(type) {
		case *Array:
			v.job.Expect(obj.Shape().Bytes(obj.Type().Size))
			return v.job.Verify(ctx, obj.data, func(cells nd.Box, cause error) error {
				if errors.Is(cause, errors.ErrUnsupported) { // true of the whole array, so say it once
					return cause
				}
				return v.report(ctx, Damage{Path: o.path, Cells: cells, Err: o.fail(cause)})
			})
		case *Sparse:
			return obj.verify(ctx, v.job, func(where string, cause error) error {
				return v.report(ctx, Damage{Path: o.path, Err: o.fail(fmt.Errorf("%s: %w", where, cause))})
			})
		}
		return nil
	})
	return v.report(ctx, Damage{Path: o.path, Err: err})
}
