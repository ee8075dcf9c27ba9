// Command capi is ndslab's C library: build it with -buildmode=c-shared.
// ndslab.h is its interface.
//
// Each area has a Go file of exported go_NAME functions, and a C file that
// makes them public as ndslab_NAME with the ENTRY macro of entry.h.
package main

// #include "entry.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

func main() {}

func init() { exec.AddBallast(8 << 20) }

// work is the body of a public function.
type work func(ctx context.Context) error

// direct does work on the calling thread, where nothing can cancel it.
func direct(c *C.caller, do work) C.int { return status(c, protect(context.Background(), do)) }

const pollInterval = 100 * time.Millisecond

// watched does work that may take long, while the calling thread runs its poll
// function. It returns only when the work has stopped using the caller's memory.
func watched(c *C.caller, do work) C.int {
	if c.poll == nil {
		return direct(c, do)
	}
	var done, total atomic.Int64
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	ctx = ndslab.WithProgress(ctx, func(d, t int64) { done.Store(d); total.Store(t) })
	result := make(chan error, 1)
	go func() {
		growStack()
		result <- protect(ctx, do)
	}()
	tick := time.NewTicker(pollInterval)
	defer tick.Stop()
	for {
		select {
		case err := <-result:
			if err == nil && total.Load() > 0 {
				C.run_poll(c, C.int64_t(done.Load()), C.int64_t(total.Load()))
			}
			return status(c, err)
		case <-tick.C:
			if C.run_poll(c, C.int64_t(done.Load()), C.int64_t(total.Load())) != 0 {
				cancel()
				if err := <-result; err != nil {
					return status(c, fmt.Errorf("%w: %w", errCancelled, err))
				}
				return C.NDSLAB_OK
			}
		}
	}
}

// growStack gives a new goroutine at once the stack that most calls need. To double a deep one takes far longer.
//
//go:noinline
func growStack() {
	var room [24 << 10]byte
	runtime.KeepAlive(&room)
}

// brief does work that should take microseconds, and can be done twice. Handing
// it to another thread would cost more than the work, so it starts on the calling
// one. If it turns out to be long after all, it starts again as watched work.
func brief(c *C.caller, do work) C.int {
	if c.poll == nil {
		return direct(c, do)
	}
	ctx := briefContext()
	err := protect(ctx, do)
	if err != nil && ctx.Err() != nil {
		return watched(c, do)
	}
	return status(c, err)
}

// briefLimit is the least time that brief work gets. It gets at most twice that.
const briefLimit = 300 * time.Millisecond

type period struct {
	ctx   context.Context
	start time.Time
}

var currentPeriod atomic.Pointer[period]

// briefContext is shared by the calls that start in one period, because a timer
// for each would wake another thread.
func briefContext() context.Context {
	if p := currentPeriod.Load(); p != nil && time.Since(p.start) < briefLimit {
		return p.ctx
	}
	ctx, cancel := context.WithCancel(context.Background())
	time.AfterFunc(2*briefLimit, cancel)
	currentPeriod.Store(&period{ctx, time.Now()})
	return ctx
}

// protect keeps a panic from reaching the host program.
func protect(ctx context.Context, do work) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("a bug in ndslab, please report it: %v\n%s", p, debug.Stack())
		}
	}()
	return do(ctx)
}

var errCancelled = errors.New("cancelled")

// invalid is a mistake in a call's arguments.
type invalid struct{ error }

func (invalid) Is(target error) bool { return target == fs.ErrInvalid }

func invalidf(text string, args ...any) error { return invalid{fmt.Errorf(text, args...)} }

// statuses is searched in order, so the more particular kinds come first.
var statuses = []struct {
	kind   error
	status C.int
}{
	{errCancelled, C.NDSLAB_CANCELLED},
	{ndslab.ErrKey, C.NDSLAB_KEY},
	{ndslab.ErrMemory, C.NDSLAB_MEMORY},
	{ndslab.ErrLimit, C.NDSLAB_LIMIT},
	{ndslab.ErrCorrupt, C.NDSLAB_CORRUPT},
	{ndslab.ErrNoObject, C.NDSLAB_NO_OBJECT},
	{nd.ErrIndex, C.NDSLAB_INDEX},
	{nd.ErrConvert, C.NDSLAB_CONVERT},
	{storage.ErrLocked, C.NDSLAB_LOCKED},
	{storage.ErrChanged, C.NDSLAB_CHANGED},
	{fs.ErrNotExist, C.NDSLAB_NO_FILE},
	{fs.ErrExist, C.NDSLAB_EXISTS},
	{fs.ErrPermission, C.NDSLAB_DENIED},
	{fs.ErrInvalid, C.NDSLAB_INVALID},
	{fs.ErrClosed, C.NDSLAB_INVALID},
	{errors.ErrUnsupported, C.NDSLAB_UNSUPPORTED},
}

// status is the code for err, whose text it leaves for ndslab_message.
func status(c *C.caller, err error) C.int {
	if err == nil {
		return C.NDSLAB_OK
	}
	message := unsafe.Slice((*byte)(unsafe.Pointer(&c.message)), len(c.message))
	message[copy(message[:len(message)-1], err.Error())] = 0
	for _, s := range statuses {
		if errors.Is(err, s.kind) {
			return s.status
		}
	}
	return C.NDSLAB_FAILED
}
