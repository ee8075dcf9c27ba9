package storagetest

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"syscall"

	"github.com/ndslab/ndslab/storage"
)

// ErrInjected is in every error that a [Fault] causes.
var ErrInjected = errors.New("injected fault")

// Mode is how a [Fault] strikes.
type Mode int

// The modes.
const (
	Once     Mode = iota // one call fails
	ForGood              // and so does every later one
	DiskFull             // one call that needs room fails with ENOSPC, and so does every later one
)

func (m Mode) String() string { return [...]string{"once", "for good", "with a full disk"}[m] }

// Fault fails the Nth call, counted from 1. A write that fails may store some of its bytes.
type Fault struct {
	N    int
	Mode Mode

	calls  atomic.Int64
	struck atomic.Pointer[Call]
}

// Wrap puts the fault in a store's way.
func (f *Fault) Wrap(s storage.Store) storage.Store {
	return dress(&wrapper{Store: s, before: f.Before, short: true})
}

// Before counts a call, and gives the error that it must fail with, if any.
func (f *Fault) Before(call Call) error {
	if f.Mode == DiskFull && !slices.Contains([]string{"Create", "WriteAt", "Sync", "Commit", "MakeDir"}, call.Op) {
		return nil
	}
	n := int(f.calls.Add(1))
	if n == f.N {
		f.struck.Store(&call)
	}
	switch {
	case n < f.N || n > f.N && f.Mode == Once:
		return nil
	case f.Mode == DiskFull:
		return fmt.Errorf("%s %s: %w: %w", call.Op, call.Name, ErrInjected, syscall.ENOSPC)
	}
	return fmt.Errorf("%s %s: %w", call.Op, call.Name, ErrInjected)
}

// Struck is the first call that failed, or nil if there were fewer than N.
func (f *Fault) Struck() *Call { return f.struck.Load() }

// shortened is what a failed write stores: it ends at the edge of a page, as the kernel's do.
func shortened(p []byte, offset int64) []byte {
	const page = 4096
	return p[:max((offset+int64(len(p))/2)/page*page-offset, 0)]
}
