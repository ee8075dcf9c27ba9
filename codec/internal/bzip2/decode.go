package bzip2

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/ndslab/ndslab/codec/internal/fault"
)

// Decoder holds the working space of a block. Its zero value is ready for use.
type Decoder struct {
	reader
	codes   [maxCodes]code
	choices []uint8
	block   []byte
	links   []uint32 // for each sorted rotation: the place of the next, above its own first byte
	work    [4096]byte
}

func corrupt(what string) error { return fault.Corruptf("bzip2: %s", what) }

// Decode decodes one or more streams into dst, and returns the length used.
func (d *Decoder) Decode(dst, src []byte) (int, error) {
	defer func() { d.reader = reader{} }()
	for out := 0; ; {
		if len(src) < 4 || !bytes.HasPrefix(src, []byte(streamMagic)) || src[3] < '1' || src[3] > '9' {
			return 0, corrupt("invalid header")
		}
		d.reader = reader{src: src[4:]}
		n, err := d.readStream(dst[out:], int(src[3]-'0')*blockPerLevel)
		if d.overrun() {
			return 0, corrupt("the data is cut short")
		} else if err != nil {
			return 0, err
		}
		if out, src = out+n, d.rest(); len(src) == 0 {
			return out, nil
		}
	}
}

func (d *Decoder) readStream(dst []byte, limit int) (out int, err error) {
	var all uint32
	for {
		magic, crc := d.take(48), uint32(d.take(32))
		if magic == endMagic && crc == all {
			return out, nil
		} else if magic != blockMagic {
			return 0, corrupt("invalid end of a stream")
		}
		// Shortening runs adds at most one byte to four.
		if err := d.readBlock(limit, len(dst[out:])+len(dst[out:])/longRun); err != nil {
			return 0, err
		}
		n, err := restoreRuns(dst[out:], d.block)
		if err != nil {
			return 0, err
		}
		if checksum(dst[out:out+n], &d.work) != crc {
			return 0, corrupt("a block's checksum does not match")
		}
		all, out = bits.RotateLeft32(all, 1)^crc, out+n
	}
}

// readBlock fills d.block. The stream allows it limit bytes, and the caller has a use for room.
func (d *Decoder) readBlock(limit, room int) error {
	randomised, origin := d.take(1), int(d.take(24))
	if randomised != 0 { // no writer has done that since 1999
		return corrupt("a randomised block")
	}
	used := d.readUsedBytes(make([]byte, 0, 256))
	if err := d.readCodes(len(used) + 2); err != nil {
		return err
	}
	size := min(limit, room)
	d.block = slices.Grow(d.block[:0], size)[:size]
	n, err := d.readSymbols(d.block, used)
	switch {
	case err != nil:
		return err
	case n > room:
		return fault.ErrTooLarge
	case n > limit || origin >= n:
		return corrupt("invalid size of a block")
	}
	d.block = d.block[:n]
	d.unsort(origin)
	return nil
}

func (d *Decoder) readUsedBytes(used []byte) []byte {
	rows := uint16(d.take(16))
	for row := range 16 {
		if rows<<row < 0x8000 {
			continue
		}
		columns := uint16(d.take(16))
		for column := range 16 {
			if columns<<column >= 0x8000 {
				used = append(used, byte(16*row+column))
			}
		}
	}
	return used
}

// readCodes reads each group's choice of a code, and then the codes.
func (d *Decoder) readCodes(alphabet int) error {
	codes, groups := int(d.take(3)), int(d.take(15))
	if alphabet < 3 || codes < 2 || codes > maxCodes {
		return corrupt("invalid number of codes or symbols")
	}
	recent := [8]byte{0, 1, 2, 3, 4, 5}
	d.choices = d.choices[:0]
	for range groups {
		rank := 0
		for d.take(1) == 1 {
			if rank++; rank == codes {
				return corrupt("invalid choice of a code")
			}
		}
		d.choices = append(d.choices, moveToFront(recent[:], rank))
	}
	for i := range codes {
		if !d.codes[i].read(&d.reader, alphabet) {
			return corrupt("invalid code")
		}
	}
	return nil
}

// readSymbols undoes [Encoder.rank], and returns the block's length, or more than it has room for.
func (d *Decoder) readSymbols(block, recent []byte) (n int, err error) {
	end, digit := len(recent)+1, 1
	for _, choice := range d.choices {
		c := &d.codes[choice]
		for range groupSize {
			d.refill()
			entry := c.quick[d.bits>>(64-quickBits)]
			if entry == 0 {
				if entry = c.long(d.bits); entry == 0 {
					return 0, corrupt("invalid symbol")
				}
			}
			d.drop(int(entry & lengthMask))
			switch symbol := int(entry >> lengthBits); {
			case symbol == end:
				return n, nil
			case symbol < 2:
				run := digit << symbol
				if n+run > len(block) {
					return n + run, nil
				}
				fill(block[n:n+run], recent[0])
				n, digit = n+run, 2*digit
			case n == len(block):
				return n + 1, nil
			default:
				block[n] = moveToFront(recent, symbol-1)
				n, digit = n+1, 1
			}
		}
	}
	return 0, corrupt("a block does not end")
}

// unsort turns the last bytes of the sorted rotations into the rotation that is at origin among them.
func (d *Decoder) unsort(origin int) {
	block := d.block
	d.links = slices.Grow(d.links[:0], len(block))[:len(block)]
	links := d.links
	var free [256]uint32
	for _, v := range block {
		free[v]++
	}
	var place uint32
	for v, count := range &free {
		free[v], place = place, place+count
	}
	for i, v := range block {
		links[free[v]] = uint32(i)<<8 | uint32(v)
		free[v]++
	}
	link := uint32(origin) << 8
	for i := range block {
		link = links[link>>8]
		block[i] = byte(link)
	}
}

// restoreRuns undoes [Encoder.shortenRuns].
func restoreRuns(dst, block []byte) (out int, err error) {
	for len(block) > 0 {
		n, more := len(block), 0
		if end := endOfRun(block); end < len(block) {
			n, more = end, int(block[end])
		}
		if out+n+more > len(dst) {
			return 0, fault.ErrTooLarge
		}
		out += copy(dst[out:], block[:n])
		fill(dst[out:out+more], block[n-1])
		out, block = out+more, block[min(n+1, len(block)):]
	}
	return out, nil
}

// endOfRun is where the first longRun equal bytes end, or len(b).
func endOfRun(b []byte) int {
	for at := 0; at+longRun <= len(b); at++ {
		if word := binary.LittleEndian.Uint32(b[at:]); word == bits.RotateLeft32(word, 8) {
			return at + longRun
		}
	}
	return len(b)
}

func fill(b []byte, v byte) {
	for ; len(b) >= 8; b = b[8:] {
		binary.LittleEndian.PutUint64(b, uint64(v)*0x0101010101010101)
	}
	for i := range b {
		b[i] = v
	}
}
