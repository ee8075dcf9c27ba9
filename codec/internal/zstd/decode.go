package zstd

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/ndslab/ndslab/codec/internal/fault"
	"github.com/ndslab/ndslab/codec/internal/lz"
)

// Decoder holds the tables of a frame. Its zero value is ready for use.
type Decoder struct {
	sequences
	literalDecoder
	hash hasher
}

// Decode decodes all the frames in src, and returns the length used of dst.
func (d *Decoder) Decode(dst, src []byte) (int, error) {
	defer func() { d.dst, d.stream, d.literals = nil, nil, nil }()
	for total := 0; ; {
		if len(src) < 8 {
			return 0, errShort
		}
		var err error
		switch magic := binary.LittleEndian.Uint32(src); {
		case magic == frameMagic:
			d.dst, d.out = dst[total:], 0
			src, err = d.frame(src[4:])
			total += d.out
		case magic&^15 == skippableMagic:
			_, src, err = cut(src[8:], int(binary.LittleEndian.Uint32(src[4:])))
		default:
			err = corrupt("not a frame")
		}
		if err != nil {
			return 0, err
		} else if len(src) == 0 {
			return total, nil
		}
	}
}

// HasChecksum reports whether src starts with a frame that has a checksum.
func HasChecksum(src []byte) bool {
	return len(src) > 4 && binary.LittleEndian.Uint32(src) == frameMagic && src[4]&flagChecksum != 0
}

var errShort = corrupt("the data is cut short")

func cut(b []byte, n int) (front, rest []byte, err error) {
	if uint(n) > uint(len(b)) {
		return nil, nil, errShort
	}
	return b[:n], b[n:], nil
}

// frame decodes what follows the magic number, and returns what follows that:
//
//	u8 flags, [u8 window], [dictionary id], [decoded size], blocks, [u32 checksum]
func (d *Decoder) frame(src []byte) ([]byte, error) {
	flags := src[0]
	windowLen, dictionaryLen, sizeLen := 1, 1<<(flags&3)>>1, 1<<(flags>>6)&^1
	if flags&flagSingleSegment != 0 {
		windowLen, sizeLen = 0, max(sizeLen, 1)
	}
	header, src, err := cut(src[1:], windowLen+dictionaryLen+sizeLen)
	if err != nil {
		return nil, err
	}
	size := littleEndian(header[windowLen+dictionaryLen:])
	if sizeLen == 2 {
		size += 256
	}
	switch {
	case flags&flagReserved != 0:
		return nil, corrupt("invalid frame header")
	case littleEndian(header[windowLen:][:dictionaryLen]) != 0:
		return nil, fmt.Errorf("zstd with a dictionary: %w", errors.ErrUnsupported)
	case size > uint64(len(d.dst)):
		return nil, fault.ErrTooLarge
	}
	src, err = d.blocks(src, flags&flagChecksum != 0)
	if sizeLen > 0 && (errors.Is(err, fault.ErrTooLarge) || err == nil && uint64(d.out) != size) {
		return nil, corrupt("the frame does not have its stated size")
	} else if err != nil || flags&flagChecksum == 0 {
		return src, err
	}
	sum, src, err := cut(src, 4)
	if err == nil && binary.LittleEndian.Uint32(sum) != d.hash.sum(d.dst[:d.out]) {
		err = corrupt("the checksum does not match")
	}
	return src, err
}

// blocks decodes those of a frame. Each starts with 24 bits: last (1), type (2), size (21).
func (d *Decoder) blocks(src []byte, hashed bool) (rest []byte, err error) {
	d.recent, d.hasTable, d.hasCode = initialOffsets, [3]bool{}, false
	d.hash = newHasher()
	for last := false; !last; {
		if len(src) < 3 {
			return nil, errShort
		}
		header := int(littleEndian(src[:3]))
		kind, size := header>>1&3, header>>3
		last = header&1 != 0
		stored := size
		if kind == typeRun {
			stored = 1
		}
		var body []byte
		if body, src, err = cut(src[3:], stored); err != nil {
			return nil, err
		}
		switch {
		case kind > typeCompressed || size > maxBlock:
			err = corrupt("invalid block header")
		case kind == typeCompressed:
			if err = d.compressed(body); hashed && err == nil {
				d.hash.catchUp(d.dst[:d.out])
			}
		case size > len(d.dst)-d.out:
			err = fault.ErrTooLarge
		case hashed:
			d.hash.append(d.dst[:d.out+size], d.out, body)
			d.out += size
		case kind == typeRun:
			fill(d.dst[d.out:][:size], body[0])
			d.out += size
		default:
			d.out += copy(d.dst[d.out:], body)
		}
		if err != nil {
			return nil, err
		}
	}
	return src, nil
}

func (d *Decoder) compressed(body []byte) error {
	literals, readable, body, err := d.readLiterals(body, d.dst[d.out:])
	if err != nil {
		return err
	}
	start := d.out
	if err = d.run(body, literals, readable); err == nil && d.out-start > maxBlock {
		return corrupt("a block is too large")
	}
	return err
}

func fill(b []byte, v byte) {
	if len(b) > 0 {
		b[0] = v
		lz.CopyMatch(b, 1, 1, len(b)-1)
	}
}
