package main

// #include "entry.h"
import "C"

import (
	"context"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"unsafe"
)

// held is what a handle stands for.
type held struct {
	value  any  // closed with the handle if it is an io.Closer
	remote bool // its calls wait for a network, so none is brief
	users  atomic.Int64

	describe sync.Once
	typeText *C.char // lent to callers by ndslab_get_info
}

// Handles are numbers that are never used again, so a stale one is an error and
// not a crash. They start from the process ID, which keeps a parent's handles
// from meaning something else to a fresh copy of the library in its child.
var (
	handles     sync.Map // from C.ndslab_handle to *held
	handleCount atomic.Uint64
	firstHandle = uint64(os.Getpid()) << 40
)

var errClosed = invalidf("the object is closed")

// publish stores a new handle for value in out.
func publish(out *C.ndslab_handle, value any, remote bool) error {
	h := &held{value: value, remote: remote}
	h.users.Store(1)
	if out == nil {
		_ = h.release()
		return invalidf("the pointer for the new handle is NULL")
	}
	*out = C.ndslab_handle(firstHandle + handleCount.Add(1))
	handles.Store(*out, h)
	return nil
}

// acquire keeps a handle's value open until release. It is nil for a closed handle.
func acquire(id C.ndslab_handle) *held {
	found, ok := handles.Load(id)
	if !ok {
		return nil
	}
	h := found.(*held)
	for n := h.users.Load(); n > 0; n = h.users.Load() {
		if h.users.CompareAndSwap(n, n+1) {
			return h
		}
	}
	return nil
}

func (h *held) release() error {
	if h.users.Add(-1) > 0 {
		return nil
	}
	C.free(unsafe.Pointer(h.typeText))
	if closer, ok := h.value.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

// using calls use with the value of a handle, which must be a T.
func using[T any](c *C.caller, id C.ndslab_handle, use func(h *held, value T) C.int) C.int {
	h := acquire(id)
	if h == nil {
		return status(c, errClosed)
	}
	// A failure to close has no caller left to hear it: ndslab_close has returned.
	defer protect(context.Background(), func(context.Context) error { return h.release() }) //nolint:errcheck
	value, ok := h.value.(T)
	if !ok {
		return status(c, invalidf("the handle is of the wrong kind for this call"))
	}
	return use(h, value)
}

// watchedOn does [watched] work on the value of a handle.
func watchedOn[T any](c *C.caller, id C.ndslab_handle, do func(ctx context.Context, value T) error) C.int {
	return using(c, id, func(_ *held, value T) C.int {
		return watched(c, func(ctx context.Context) error { return do(ctx, value) })
	})
}

// run does work on h's value, as [brief] work if it is small and the value is local.
func (h *held) run(c *C.caller, small bool, do work) C.int {
	if small && !h.remote {
		return brief(c, do)
	}
	return watched(c, do)
}

// change does work that cannot be done twice on the value of a handle. If it is small and the
// value is local, handing it to another thread would cost more than the work.
func (h *held) change(c *C.caller, small bool, do work) C.int {
	if small && !h.remote {
		return direct(c, do)
	}
	return watched(c, do)
}

//export go_close
func go_close(c *C.caller, id C.ndslab_handle) C.int {
	return direct(c, func(context.Context) error {
		h, open := handles.LoadAndDelete(id)
		switch {
		case id == 0:
			return nil
		case !open:
			return errClosed
		}
		return h.(*held).release()
	})
}
