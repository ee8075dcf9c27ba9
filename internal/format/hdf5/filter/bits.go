package filter

import (
	"encoding/binary"

	"github.com/ndslab/ndslab/codec"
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
	v := binary.BigEndian.Uint64(rest) << (s.at % 8) >> (64 - n)
	s.at += n
	return v
}

// readAll takes a number of n bits for each of some values.
func (s *bitStream) readAll(values []uint64, n uint) {
	i := 0
	if data, at := s.data, s.at; n > 0 && n <= 56 {
		for ; i < len(values) && at/8+8 <= uint(len(data)); i++ {
			values[i] = binary.BigEndian.Uint64(data[at/8:]) << (at % 8) >> ((64 - n) & 63)
			at += n
		}
		s.at = at
	}
	for ; i < len(values); i++ {
		values[i] = s.read(n)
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
