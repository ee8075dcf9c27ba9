package zarr

import (
	"context"
	"sync"

	"github.com/ndslab/ndslab/storage"
)

// output is a file that is filled from its start, and is created by its first
// write. One goroutine at a time reserves places, and any may write them.
type output struct {
	store storage.Store
	name  string
	end   int64

	create  sync.Once
	file    storage.Writer
	failure error
}

// reserve sets aside the next bytes.
func (o *output) reserve(length int64) extent {
	o.end += length
	return extent{file: o, offset: o.end - length, length: length}
}

func (o *output) WriteAt(ctx context.Context, p []byte, offset int64) error {
	// The file outlives the task that happens to create it.
	o.create.Do(func() { o.file, o.failure = o.store.Create(context.WithoutCancel(ctx), o.name) })
	if o.failure != nil {
		return o.failure
	}
	return o.file.WriteAt(ctx, p, offset)
}

// ReadAt reads back bytes that have been written.
func (o *output) ReadAt(ctx context.Context, p []byte, offset int64) error {
	return o.file.ReadAt(ctx, p, offset)
}

// copyFrom adds the bytes of an extent, a little at a time.
func (o *output) copyFrom(ctx context.Context, from extent) error {
	const step = 1 << 20
	to, buffer := o.reserve(from.length), make([]byte, min(from.length, step))
	for done := int64(0); done < from.length; done += step {
		part := buffer[:min(step, from.length-done)]
		if err := from.file.ReadAt(ctx, part, from.offset+done); err != nil {
			return err
		}
		if err := o.WriteAt(ctx, part, to.offset+done); err != nil {
			return err
		}
	}
	return nil
}

// discard drops the file, unless it has been committed. o may be nil.
func (o *output) discard() {
	if o != nil && o.file != nil {
		o.file.Abort()
	}
}

// spool is an output that is never committed: it holds chunks until their files are made.
type spool struct {
	start sync.Once
	*output
}

// spool is where the writer's chunks wait. It lies beside the first array that needs it.
func (w *writer) spool() *output {
	s := &w.tx.editSpool
	if w.fresh {
		s = &w.tx.newSpool
	}
	s.start.Do(func() { s.output = &output{store: w.store, name: w.dir + "/spool"} })
	return s.output
}
