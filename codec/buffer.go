package codec

import (
	"math/bits"
	"sync"

	"github.com/ndslab/ndslab/codec/internal/fault"
)

// pool keeps working state between calls. The zero T must be ready for use.
type pool[T any] struct{ p sync.Pool }

func (p *pool[T]) get() *T {
	if v, ok := p.p.Get().(*T); ok {
		return v
	}
	return new(T)
}

func (p *pool[T]) put(v *T) { p.p.Put(v) }

// scratch is a pooled buffer. There is a pool for each power of two, so that
// small jobs never keep a large buffer alive.
type scratch struct{ b []byte }

var scratchPools [bits.UintSize + 1]pool[scratch]

func getScratch(n int) *scratch {
	s := scratchPools[bits.Len(uint(n))].get()
	if cap(s.b) < n {
		s.b = make([]byte, n)
	}
	s.b = s.b[:n]
	return s
}

func (s *scratch) release() { scratchPools[bits.Len(uint(len(s.b)))].put(s) }

// intoSlice is a [Sink] that decodes every block in its place.
type intoSlice []byte

func (s intoSlice) Next(offset, n int) []byte { return s[offset : offset+n : offset+n] }
func (intoSlice) Done() error                 { return nil }

// decodeWhole is Decode for a [BlockDecoder] whose data states its size.
func decodeWhole(c BlockDecoder, dst, src []byte, size uint64) (int, error) {
	if size > uint64(len(dst)) {
		return 0, ErrTooLarge
	}
	if err := c.DecodeBlocks(intoSlice(dst), src, int(size)); err != nil {
		return 0, err
	}
	return int(size), nil
}

// deliver has fill make one block for sink, unless sink skips it.
func deliver(sink Sink, offset, n int, fill func(dst []byte) error) error {
	if n == 0 {
		return nil
	}
	dst := sink.Next(offset, n)
	if dst == nil {
		return nil
	}
	if err := fill(dst[:n:n]); err != nil {
		return err
	}
	return sink.Done()
}

// deliverCopy gives sink a block that is stored as it is.
func deliverCopy(sink Sink, offset int, block []byte) error {
	return deliver(sink, offset, len(block), func(dst []byte) error {
		copy(dst, block)
		return nil
	})
}

// checkSize compares the size that data has with the one expected of it.
func checkSize(name string, got uint64, want int) error {
	switch {
	case got > uint64(want):
		return ErrTooLarge
	case got < uint64(want):
		return fault.Corruptf("%s: %d bytes where %d are expected", name, got, want)
	}
	return nil
}

// decodeExactly decodes a block inside a frame. The frame has stated the block's
// size, so any other size is damage and not a buffer that is too short.
func decodeExactly(decode func(dst, src []byte) (int, error), dst, src []byte) error {
	n, err := decode(dst, src)
	if err == nil && n == len(dst) {
		return nil
	}
	if err == nil || err == ErrTooLarge { //nolint:errorlint // this package returns it bare
		return fault.Corruptf("a block does not decode to its stated %d bytes", len(dst))
	}
	return err
}

// store copies bytes that need no decoding.
func store(dst, src []byte) (int, error) {
	if len(src) > len(dst) {
		return 0, ErrTooLarge
	}
	return copy(dst, src), nil
}
