package filter

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/recast"
)

// bitStream is numbers packed end to end, each from its most significant bit.
// Its users check beforehand that what they read or write fits.
type bitStream struct {
	data []byte
	at   uint // in bits
}

// read takes a number of up to 64 bits.
func (s *bitStream) read(n uint) uint64 {
	if n > 56 {
		high := s.read(n - 32)
		return high<<32 | s.read(32)
	}
	rest := s.data[s.at/8:]
	if len(rest) < 8 {
		var padded [8]byte
		copy(padded[:], rest)
		rest = padded[:]
	}
	v := load(rest, s.at%8) >> (64 - n)
	s.at += n
	return v
}

// word is the bits of a cell.
type word interface {
	uint8 | uint16 | uint32 | uint64
}

// batchBytes is how much a filter unpacks at a time, to finish it while it is in the first-level cache.
const batchBytes = 8 << 10

// readAll takes a number of n bits for each of some values, several from each load.
func readAll[T word](s *bitStream, values []T, n uint) {
	if n == 0 {
		clear(values)
		return
	}
	// A load reaches 8 bytes ahead, and holds at least 57 of the stream's bits.
	loadable := values[:min(len(values), max(8*(len(s.data)-8)-int(s.at), 0)/int(n))]
	done := 0
	switch {
	case n <= 14:
		done = readFours(loadable, s.data, s.at, n)
	case n <= 28:
		done = readTwos(loadable, s.data, s.at, n)
	}
	s.at += uint(done) * n
	for i := done; i < len(values); i++ {
		values[i] = T(s.read(n))
	}
}

func load(data []byte, at uint) uint64 { return binary.BigEndian.Uint64(data[at/8:]) << (at % 8) }

//go:noinline
func readFours[T word](values []T, data []byte, at, n uint) int {
	mask := T(ones(n))
	for rest := values; len(rest) >= 4; rest = rest[4:] {
		a := bits.RotateLeft64(load(data, at), int(n))
		b := bits.RotateLeft64(a, int(n))
		c := bits.RotateLeft64(b, int(n))
		d := bits.RotateLeft64(c, int(n))
		rest[0], rest[1], rest[2], rest[3] = T(a)&mask, T(b)&mask, T(c)&mask, T(d)&mask
		at += 4 * n
	}
	return len(values) &^ 3
}

//go:noinline
func readTwos[T word](values []T, data []byte, at, n uint) int {
	mask := T(ones(n))
	for rest := values; len(rest) >= 2; rest = rest[2:] {
		a := bits.RotateLeft64(load(data, at), int(n))
		b := bits.RotateLeft64(a, int(n))
		rest[0], rest[1] = T(a)&mask, T(b)&mask
		at += 2 * n
	}
	return len(values) &^ 1
}

// swapCells reverses the bytes of cells that are words.
func swapCells(cells []byte, size int) {
	switch size {
	case 2:
		swapEach(recast.Slice[uint16](cells))
	case 4:
		swapEach(recast.Slice[uint32](cells))
	case 8:
		swapEach(recast.Slice[uint64](cells))
	}
}

func swapEach[T word](words []T) {
	for i, w := range words {
		words[i] = T(bits.ReverseBytes64(uint64(w)) >> (64 - 8*unsafe.Sizeof(w)))
	}
}

// write adds the n low bits of v to a stream that started as zeros.
func (s *bitStream) write(v uint64, n uint) {
	for n > 0 {
		free := 8 - s.at%8
		take := min(free, n)
		n -= take
		s.data[s.at/8] |= byte(v>>n) & (1<<take - 1) << (free - take)
		s.at += take
	}
}

// keep is a filter's way with data that it has nothing to take from.
func keep(dst, src []byte) (int, error) {
	if len(src) > len(dst) {
		return 0, codec.ErrTooLarge
	}
	return copy(dst, src), nil
}
