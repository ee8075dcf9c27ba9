package reduce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/sources"
	"github.com/ndslab/ndslab/nd"
)

// Save writes the result as a new array, whatever its size. Half the budget is for reading, and half for writing.
func (p *Plan) Save(ctx context.Context, location string, spec object.Spec, opts *object.Options) error {
	settled, err := locate.Settle(opts)
	if err != nil {
		return err
	}
	writing := settled
	writing.Memory, writing.At = settled.Memory/2, time.Time{}
	if spec.Whole = true; spec.Type.Kind == nd.Invalid {
		spec.Type = p.Type
	}
	if dims := p.array.Dims(); spec.Dims == nil && dims != nil {
		for _, axis := range p.kept {
			spec.Dims = append(spec.Dims, dims[axis])
		}
	}
	return object.Transact(ctx, location, &writing, func(tx *object.Tx) error {
		if settled.Overwrite || spec.Overwrite {
			if err := sources.NewGuard(ctx, tx.Target, settled).Spare(ctx, p.array); err != nil {
				return err
			}
		}
		w, err := tx.Create(ctx, tx.Target.Path, p.Shape, spec)
		if err != nil {
			return halved(err)
		}
		var writeErr error // which names the destination, not the source
		err = p.array.Use(func() error {
			j, quiet := p.array.Job(ctx), exec.WithProgress(ctx, nil)
			_, j = j.Split(j.Limit() / 2)
			return p.each(ctx, j, func(at nd.Selection, cells nd.Array) error {
				writeErr = w.Write(quiet, at, cells)
				return writeErr
			})
		})
		return cmp.Or(halved(writeErr), err)
	})
}

// halved corrects the advice in a writer's lack of memory, which knows only of its own half.
func halved(err error) error {
	if errors.Is(err, exec.ErrMemory) {
		return fmt.Errorf("%w for writing; that gets half of the budget, so give twice as much", err)
	}
	return err
}
