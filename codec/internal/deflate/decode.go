package deflate

import (
	"encoding/binary"
	"sync"

	"github.com/ndslab/ndslab/codec/internal/fault"
	"github.com/ndslab/ndslab/codec/internal/lz"
)

// Decoder holds the tables of a block. Its zero value is ready for use.
type Decoder struct {
	cursor
	tables   tables
	builder  builder
	walker   walker
	bytewise bytewise
}

type tables struct{ litlen, dist table }

// cursor is the place reached in both buffers.
type cursor struct {
	src, dst []byte
	in, out  int    // in passes the end of src, as if zeros followed
	bits     uint64 // read from before in but not yet used, next bit lowest
	count    uint   // of those bits; any above them are also the stream's
}

// pairsFrom is the least input for which entering pairs of literals pays.
const pairsFrom = 2048

var fixedTables = sync.OnceValue(func() *tables {
	var b builder
	t := new(tables)
	litlen, dist := fixedLengths()
	b.build(&t.litlen, litlenBits, litlen[:], litlenEntries[:], false)
	b.build(&t.dist, distBits, dist[:], distEntries[:], false)
	return t
})

func corrupt(what string) error { return fault.Corruptf("deflate: %s", what) }

// Decode decodes the stream with which src starts, and returns the lengths used.
func (d *Decoder) Decode(dst, src []byte) (written, read int, err error) {
	d.cursor = cursor{src: src, dst: dst}
	for last := false; !last && err == nil; {
		last = d.take(1) == 1
		start := d.position()
		if err = d.block(); !last {
			d.walker.last = d.position() - start
		}
		if d.overrun() {
			err = corrupt("the data is cut short")
		}
	}
	written, read = d.out, d.position()
	d.cursor = cursor{}
	return written, read, err
}

func (d *Decoder) block() error {
	switch d.take(2) {
	case storedBlock:
		return d.stored()
	case fixedBlock:
		return d.symbols(fixedTables())
	case dynamicBlock:
		if !d.readTables() {
			return corrupt("invalid code lengths")
		}
		d.bytewise.decode(&d.cursor, &d.tables)
		d.walker.decode(&d.cursor, &d.tables)
		return d.symbols(&d.tables)
	}
	return corrupt("invalid block type")
}

// position is the first byte of which no bit has been used.
func (c *cursor) position() int { return c.in - int(c.count/8) }

// bit is the number of bits that have been used.
func (c *cursor) bit() int { return 8*c.in - int(c.count) }

func (c *cursor) seek(bit int) {
	c.in, c.bits, c.count = bit/8, 0, 0
	c.take(bit % 8)
}

func (c *cursor) overrun() bool { return c.position() > len(c.src) }

// refill makes at least 56 bits ready.
func (c *cursor) refill() {
	var word [8]byte
	if c.in+8 <= len(c.src) {
		word = [8]byte(c.src[c.in:])
	} else if c.in < len(c.src) {
		copy(word[:], c.src[c.in:])
	}
	c.bits |= binary.LittleEndian.Uint64(word[:]) << (c.count & 63)
	c.in += int(63-c.count) >> 3
	c.count |= 56
}

func (c *cursor) skip(n uint) {
	c.bits >>= n & 63
	c.count -= n & 63
}

func (c *cursor) take(n int) int {
	if c.count < uint(n) {
		c.refill()
	}
	v := c.bits & (1<<(n&63) - 1)
	c.skip(uint(n))
	return int(v)
}

func (c *cursor) stored() error {
	c.skip(c.count % 8)
	n, inverse := c.take(16), c.take(16)
	c.in, c.bits, c.count = c.position()+n, 0, 0
	switch {
	case n != inverse^0xffff:
		c.in -= n
		return corrupt("invalid length of a stored block")
	case c.overrun():
	case n > len(c.dst)-c.out:
		return fault.ErrTooLarge
	default:
		c.out += copy(c.dst[c.out:], c.src[c.in-n:c.in])
	}
	return nil
}

// readTables reads the header of a dynamic block, and reports whether it is valid.
func (d *Decoder) readTables() bool {
	litlens, dists, describing := endOfBlock+1+d.take(5), 1+d.take(5), 4+d.take(4)
	var short [lengthCodes]uint8
	for _, symbol := range lengthOrder[:describing] {
		short[symbol] = uint8(d.take(3))
	}
	t := &d.tables.dist // free until the lengths are read
	if litlens > litlenCodes || dists > distCodes || !d.builder.build(t, lengthBits, short[:], lengthEntries[:], false) {
		return false
	}
	var all [litlenCodes + distCodes]uint8
	lengths := all[:litlens+dists]
	for i := 0; i < len(lengths); {
		if d.count < lengthBits {
			d.refill()
		}
		entry := t[d.bits&(1<<lengthBits-1)]
		if entry&entrySpecial != 0 {
			return false
		}
		d.skip(uint(entry))
		symbol := uint8(entry >> 16)
		if symbol <= maxCodeBits {
			lengths[i] = symbol
			i++
			continue
		}
		repeat := repeats[symbol-16]
		end := i + repeat.least + d.take(repeat.extra)
		if end > len(lengths) || symbol == 16 && i == 0 {
			return false
		}
		for ; symbol == 16 && i < end; i++ {
			lengths[i] = lengths[i-1]
		}
		i = end
	}
	return d.buildTables(lengths[:litlens], lengths[litlens:])
}

// buildTables prepares the fastest way to decode a block with these code lengths, if they are valid.
func (d *Decoder) buildTables(litlen, dist []uint8) bool {
	left := len(d.src) - d.in
	if d.bytewise.plan(litlen) {
		left = 0 // for walking and for pairs
	}
	pairs := !d.walker.plan(litlen, left) && left >= pairsFrom
	if litlen[endOfBlock] == 0 || !d.builder.build(&d.tables.litlen, litlenBits, litlen, litlenEntries[:], pairs) {
		return false
	}
	d.bytewise.enter(&d.builder)
	d.walker.enter(&d.builder, false)
	if !d.builder.build(&d.tables.dist, distBits, dist, distEntries[:], false) {
		return false
	}
	d.walker.enter(&d.builder, true)
	if pairs && worthFusing(litlen, dist) {
		d.tables.fuse()
	}
	return true
}

// symbols decodes the rest of a block. The fast loop takes all that it can: it
// stops near the end of either buffer, and before any symbol that ends the block
// or is wrong. This loop checks everything.
func (c *cursor) symbols(t *tables) error {
	c.fast(t)
	for {
		if c.count < 48 { // the most that a match takes
			if c.refill(); c.overrun() {
				return nil // for Decode to report
			}
		}
		bits := c.bits
		entry := t.litlen.lookup(bits, litlenBits)
		if entry&entryLiteral != 0 {
			c.skip(uint(entry))
			n := int(entry >> 8 & 3)
			if n > len(c.dst)-c.out {
				return fault.ErrTooLarge
			}
			c.dst[c.out+n-1] = byte(entry >> 24)
			c.dst[c.out] = byte(entry >> 16)
			c.out += n
			continue
		} else if entry&^63 == entryEnd {
			c.skip(uint(entry))
			return nil
		}
		length, distance, taken := t.match(entry, bits)
		c.skip(taken)
		switch {
		case length == 0:
			return corrupt("invalid code")
		case distance > c.out:
			return corrupt("a match starts before the data")
		case length > len(c.dst)-c.out:
			return fault.ErrTooLarge
		}
		lz.CopyMatch(c.dst, c.out, distance, length)
		c.out += length
	}
}
