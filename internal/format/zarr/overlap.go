package zarr

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ndslab/ndslab/internal/format/folder"
	"github.com/ndslab/ndslab/storage"
)

// overlap runs tasks that only wait for storage, so that no worker has to.
// It is safe for concurrent use.
type overlap struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	tasks  errgroup.Group
}

// newOverlap keeps ctx's values. Its tasks outlive the calls that start them.
func newOverlap(ctx context.Context) *overlap {
	o := new(overlap)
	o.ctx, o.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	o.tasks.SetLimit(folder.FileShare())
	return o
}

// start waits for room, runs a task, and returns the error of any earlier one.
func (o *overlap) start(task func(context.Context) error) error {
	o.tasks.Go(func() error {
		if err := task(o.ctx); err != nil {
			o.cancel(err)
		}
		return nil
	})
	runtime.Gosched() // or the disk would get nothing to do until this worker's time slice ends
	return context.Cause(o.ctx)
}

// wait waits for every task, and returns the first error. Cancelling ctx stops them.
func (o *overlap) wait(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { o.cancel(context.Cause(ctx)) })()
	_ = o.tasks.Wait() // errors go to the context
	return context.Cause(o.ctx)
}

// retry repeats a read and a conditional write until no other writer comes between them.
func retry(ctx context.Context, attempt func() error) error {
	const tries = 200
	for n := 1; ; n++ {
		err := attempt()
		if _, final := errors.AsType[conflict](err); final || n == tries || !errors.Is(err, storage.ErrChanged) && !errors.Is(err, fs.ErrExist) {
			return err
		}
		select {
		case <-time.After(rand.N(time.Duration(n) * 2 * time.Millisecond)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// conflict is a storage.ErrChanged that trying again cannot cure.
type conflict string

func (c conflict) Error() string { return string(c) }
func (conflict) Unwrap() error   { return storage.ErrChanged }
