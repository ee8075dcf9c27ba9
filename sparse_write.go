package ndslab

import (
	"context"

	"github.com/ndslab/ndslab/internal/bridge"
	"github.com/ndslab/ndslab/internal/locate"
)

func init() { bridge.Hold, bridge.Write = holdSparse, writeSparse }

func holdSparse(ctx context.Context, array any) (bridge.Held, error) {
	s := array.(*Sparse)
	a, err := s.load(ctx)
	if err != nil {
		return bridge.Held{}, err
	}
	return ask(s.object, func() (bridge.Held, error) {
		s.container.retain()
		return bridge.Held{
			Array: a, Job: s.job(ctx),
			Guard:   func(work func() error) error { return guard(s.container.target.File, s.path, work) },
			Release: func() { _ = s.container.release() }, // it was only read
		}, nil
	})
}

func writeSparse(ctx context.Context, location string, opts, attrs any, existing bool, change bridge.Change) error {
	o, err := opts.(*Options).settle()
	if err != nil {
		return err
	}
	find := locate.Destination
	if existing {
		find = locate.Find
	}
	t, err := find(ctx, location, o)
	if err != nil {
		return err
	}
	tx, err := begin(ctx, t, o)
	if err != nil {
		return err
	}
	defer tx.Abort()
	err = tx.step(t.Path, func() error {
		to, err := sparseTx(tx.tx)
		if err != nil {
			return err
		}
		return change(to, t.Path, tx.job(ctx))
	})
	if list, _ := attrs.([]Attr); err == nil && len(list) > 0 {
		err = tx.setAttrs(ctx, t.Path, list)
	}
	if err != nil {
		return err
	}
	return tx.Commit(ctx)
}
