package zfp

import (
	"encoding/binary"
	"math/bits"
)

// reader takes bits from bytes, the lowest first. Past the end it gives zeros.
type reader struct {
	data []byte
	at   int
}

// window is how many of peek's bits are sure to be the stream's.
const window = 56

func (r *reader) peek() uint64 {
	i := r.at >> 3
	if i+8 <= len(r.data) {
		return binary.LittleEndian.Uint64(r.data[i:]) >> (r.at & 7)
	}
	var tail [8]byte
	copy(tail[:], r.data[min(i, len(r.data)):])
	return binary.LittleEndian.Uint64(tail[:]) >> (r.at & 7)
}

// read takes n bits, at most a window.
func (r *reader) read(n int) uint64 {
	v := r.peek() & (1<<n - 1)
	r.at += n
	return v
}

// zeros takes bits up to and with the first one, but at most limit, and counts the zeros.
func (r *reader) zeros(limit int) (count int) {
	for count < limit {
		n := min(limit-count, window)
		if z := bits.TrailingZeros64(r.peek()); z < n {
			r.at += z + 1
			return count + z
		}
		r.at += n
		count += n
	}
	return count
}

func (r *reader) overrun() bool { return r.at > 8*len(r.data) }
