package nd

import (
	"encoding/binary"
	"slices"
	"sync"
)

// SpanSize is the size of a cell that varies in length. The cell holds two
// little-endian uint64s: the offset of its value in a [Heap], and the value's
// length in bytes. A cell of zeros is an empty value.
const SpanSize = 16

// Heap holds the values that span cells point to. A List's value is its
// elements end to end, which may be spans of the same heap.
//
// Several goroutines may [Copy] into one heap at once. Nothing else may use it then.
type Heap struct {
	Bytes []byte
	// MayGrow, if set, is asked before a [Copy] moves the heap to a block of about that size.
	MayGrow func(size int64) error

	mu   sync.Mutex
	lent sync.WaitGroup // parts that are being filled, and must not move
}

// Get is the value that a cell points to. It shares the heap's memory.
func (h *Heap) Get(cell []byte) []byte {
	offset, n := GetSpan(cell)
	if n == 0 {
		return nil
	}
	return h.Bytes[offset : offset+n : offset+n]
}

// Put adds a copy of value to the heap, and points cell at it.
func (h *Heap) Put(cell, value []byte) {
	PutSpan(cell, len(h.Bytes), len(value))
	h.add(value)
}

func (h *Heap) add(b []byte) {
	h.makeRoom(len(b))
	h.Bytes = append(h.Bytes, b...)
}

// makeRoom doubles the heap when it is full, where append would copy a large one many more times.
func (h *Heap) makeRoom(n int) {
	if n > cap(h.Bytes)-len(h.Bytes) {
		h.lent.Wait()
		h.Bytes = slices.Grow(h.Bytes, max(n, len(h.Bytes)))
	}
}

// mayAdd asks whether the heap may grow as it must for n more bytes. The caller holds the lock.
func (h *Heap) mayAdd(n int) error {
	if h.MayGrow == nil || n <= cap(h.Bytes)-len(h.Bytes) {
		return nil
	}
	size := int64(len(h.Bytes) + max(n, len(h.Bytes)))
	return h.MayGrow(size + size/4) // append rounds up
}

// lend sets the next n bytes aside, as a heap that adds them with no lock. The
// caller then calls h.lent.Done.
func (h *Heap) lend(n int) (*Heap, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.mayAdd(n); err != nil {
		return nil, err
	}
	h.makeRoom(n)
	h.lent.Add(1)
	start := len(h.Bytes)
	h.Bytes = h.Bytes[:start+n]
	return &Heap{Bytes: h.Bytes[: start : start+n]}, nil
}

// GetSpan decodes a span cell.
func GetSpan(cell []byte) (offset, length int) {
	return int(binary.LittleEndian.Uint64(cell)), int(binary.LittleEndian.Uint64(cell[8:]))
}

// PutSpan encodes a span cell.
func PutSpan(cell []byte, offset, length int) {
	binary.LittleEndian.PutUint64(cell, uint64(offset))
	binary.LittleEndian.PutUint64(cell[8:], uint64(length))
}
