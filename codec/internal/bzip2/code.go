package bzip2

import "encoding/binary"

const (
	longestCode = 20
	quickBits   = 10

	// An entry is a symbol above the length of its code, or 0 for none.
	lengthBits = 5
	lengthMask = 1<<lengthBits - 1
)

// code is a canonical Huffman code, arranged for reading.
type code struct {
	quick   [1 << quickBits]uint16 // by the next bits, if they hold a whole code
	symbols [maxSymbols]uint16     // in the order of their codes
	counts  [longestCode + 1]int   // by length
}

// read undoes [Encoder.writeCode], and reports whether the lengths make a code.
func (c *code) read(r *reader, alphabet int) bool {
	*c = code{}
	var lengths [maxSymbols]uint8
	length := int(r.take(5))
	for symbol := range alphabet {
		for length >= 1 && length <= longestCode && r.take(1) == 1 {
			length += 1 - 2*int(r.take(1))
		}
		if length < 1 || length > longestCode {
			return false
		}
		lengths[symbol] = uint8(length)
		c.counts[length]++
	}
	var free [longestCode + 2]int
	share := 0 // of all strings of longestCode bits
	for length, count := range c.counts {
		free[length+1] = free[length] + count
		share += count << (longestCode - length)
	}
	if share > 1<<longestCode {
		return false
	}
	for symbol, length := range lengths[:alphabet] {
		c.symbols[free[length]] = uint16(symbol)
		free[length]++
	}
	quick := c.quick[:]
	for _, symbol := range c.symbols[:free[quickBits]] {
		n := 1 << (quickBits - lengths[symbol])
		for i := range n {
			quick[i] = symbol<<lengthBits | uint16(lengths[symbol])
		}
		quick = quick[n:]
	}
	return true
}

// long is the entry of the code with which bits start, whatever its length.
func (c *code) long(bits uint64) uint16 {
	first, before := 0, 0 // the first code of a length, and the number of shorter ones
	for length := 1; length <= longestCode; length++ {
		count := c.counts[length]
		if i := int(bits>>(64-length)) - first; i < count {
			return c.symbols[before+i]<<lengthBits | uint16(length)
		}
		first, before = (first+count)<<1, before+count
	}
	return 0
}

// reader gives the highest bit of each byte first, and zeros past the end.
type reader struct {
	src   []byte
	at    int
	bits  uint64 // the next is the highest
	count int
}

// refill makes sure of a code's bits.
func (r *reader) refill() {
	if r.count < longestCode {
		r.load()
	}
}

// load makes sure of 56 bits.
func (r *reader) load() {
	word := r.src[min(r.at, len(r.src)):]
	if len(word) < 8 {
		var padded [8]byte
		copy(padded[:], word)
		word = padded[:]
	}
	r.bits |= binary.BigEndian.Uint64(word) >> r.count
	r.at += (63 - r.count) / 8
	r.count |= 56
}

func (r *reader) drop(n int) { r.bits, r.count = r.bits<<(n&63), r.count-n }

func (r *reader) take(n int) uint64 {
	if r.count < n {
		r.load()
	}
	v := r.bits >> (64 - n)
	r.drop(n)
	return v
}

func (r *reader) overrun() bool { return r.at-r.count/8 > len(r.src) }

// rest is the whole bytes that are left.
func (r *reader) rest() []byte { return r.src[r.at-r.count/8:] }
