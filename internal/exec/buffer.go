package exec

import (
	"math/bits"
	"sync"
	"unsafe"
)

// Buffers come in eight sizes between each power of two and the next, so that
// one is at most an eighth larger than was asked and reserved for.
const (
	classBits      = 3
	smallestBuffer = 1 << 9
	hugePage       = 2 << 20
	largeBuffer    = 256 << 10 // from here on, a few fill a huge page
)

var buffers [64 << classBits]sync.Pool

// Buffer is pooled memory. B may hold anything at first.
type Buffer struct {
	B     []byte
	class int
}

// NewBuffer takes n bytes from the pool. The caller has reserved them.
func NewBuffer(n int64) *Buffer {
	last := uint64(max(n, smallestBuffer) - 1)
	shift := bits.Len64(last) - 1 - classBits
	class := shift<<classBits + int(last>>shift)
	b, ok := buffers[class].Get().(*Buffer)
	if !ok {
		b = &Buffer{B: make([]byte, (last>>shift+1)<<shift), class: class}
		if len(b.B) >= largeBuffer {
			adviseHugePages(b.B)
		}
	}
	b.B = b.B[:n]
	return b
}

// Free returns the buffer, which may be nil, to the pool.
func (b *Buffer) Free() {
	if b != nil {
		buffers[b.class].Put(b)
	}
}

// Scattered is fresh memory that will be read in no order, which large pages make faster.
func Scattered(n int) []byte {
	b := make([]byte, n)
	if n >= 4<<20 {
		adviseHugePages(b)
	}
	return b
}

// Totals is n zeros to add to. It writes to each page, since a fresh one that is first read
// faults twice, and the second time stops the other cores.
func Totals[T any](n int) []T {
	const page = 4 << 10
	var zero T
	totals, size := make([]T, n), int(unsafe.Sizeof(zero))
	if n*size < largeBuffer {
		return totals
	}
	adviseHugePages(unsafe.Slice((*byte)(unsafe.Pointer(&totals[0])), n*size))
	for i := 0; i < n; i += max(page/size, 1) {
		totals[i] = zero
	}
	return totals
}
