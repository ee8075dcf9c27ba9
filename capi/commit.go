package main

// #include "entry.h"
import "C"

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"syscall"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
)

// change is a transaction or a writer.
type change interface {
	Flush(context.Context) error
	Commit(context.Context) error
}

// writer is the value of a writer's handle. One that is part of a transaction
// leaves it to that to commit or abort.
type writer struct {
	*ndslab.Writer
	part    bool
	inFile  bool         // it edits a local file, whose lock a commit has already
	touched atomic.Int64 // the bytes of the chunks that it has changed since its last flush
}

// isInFile reports whether a location goes on below a local file.
func isInFile(location string) bool {
	_, err := os.Stat(location)
	return errors.Is(err, syscall.ENOTDIR)
}

// touch counts the chunks of a selection as changed, and returns their size.
func (w *writer) touch(sel nd.Selection) int64 {
	size := touchedBytes(w.Type().Size, w.Chunks(), sel)
	w.touched.Add(size)
	return size
}

// touchFrom counts the rows that have been added to a shape as changed.
func (w *writer) touchFrom(old nd.Shape) {
	if added := w.Shape().All(); len(old) > 0 {
		added[0].Start = old[0]
		added[0].Count -= old[0]
		w.touch(added)
	}
}

// isQuick reports whether a commit has little to do, and nobody to wait for.
func (w *writer) isQuick() bool {
	const fewChunks = 1 << 16 // a first edit may have to list them all anew
	chunks := nd.Grid(w.Chunks())
	return w.inFile && w.touched.Load() <= smallCall && len(chunks) > 0 && chunks.Counts(w.Shape()).Cells() <= fewChunks
}

func (w *writer) Flush(ctx context.Context) error {
	w.touched.Store(0)
	return w.Writer.Flush(ctx)
}

func (w *writer) Commit(ctx context.Context) error {
	if w.part {
		return nil
	}
	return w.Writer.Commit(ctx)
}

func (w *writer) Close() error {
	if !w.part {
		w.Abort()
	}
	return nil
}

// committing flushes or commits the change that a handle stands for.
func committing(c *C.caller, id C.ndslab_handle, do func(change, context.Context) error) C.int {
	return using(c, id, func(h *held, value change) C.int {
		w, ok := value.(*writer)
		return h.change(c, ok && w.isQuick(), func(ctx context.Context) error { return do(value, ctx) })
	})
}

//export go_flush
func go_flush(c *C.caller, id C.ndslab_handle) C.int { return committing(c, id, change.Flush) }

//export go_commit
func go_commit(c *C.caller, id C.ndslab_handle) C.int { return committing(c, id, change.Commit) }
