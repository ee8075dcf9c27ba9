package exec

import (
	"context"
	"sync/atomic"
	"unsafe"
)

// Fresh is memory that workers are about to fill, and that may have no pages yet. Two that come
// to one such huge page both clear it, and from then on stay in step. So each page gets one owner.
type Fresh struct {
	bytes []byte
	next  atomic.Int64 // where the first page that nobody has taken starts
}

// NewFresh is nil if there is too little memory for that to matter.
func NewFresh(b []byte) *Fresh {
	if len(b) < 2*hugePage {
		return nil
	}
	f := &Fresh{bytes: b}
	f.next.Store(int64(-uintptr(unsafe.Pointer(&b[0])) % hugePage))
	return f
}

// Reach has the system supply the pages before an offset, but for those that other workers have taken.
func (f *Fresh) Reach(ctx context.Context, end int64) {
	for at := f.next.Load(); at < min(end, int64(len(f.bytes))) && ctx.Err() == nil; at = f.next.Load() {
		if f.next.CompareAndSwap(at, at+hugePage) {
			populate(&f.bytes[at])
		}
	}
}
