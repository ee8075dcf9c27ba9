package codec

import (
	"bytes"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ndslab/ndslab/codec/internal/fault"
)

// blosc2Chunk is a chunk whose header has 16 bytes more than Blosc 1's:
//
//	6 filters, a codec of the user's, its setting, the 6 filters' settings, u8 more flags, u8 flags
type blosc2Chunk struct {
	bloscHeader
	data              []byte // with the header
	filters, settings []byte
	repeats           []byte // if set, the chunk is this value over and over
	first             []byte // the first block, once decoded, if the delta filter needs it
}

const blosc2HeaderSize = 32

// Blosc 2's filters.
const (
	blosc2NoFilter   = 0
	blosc2Shuffle    = 1
	blosc2BitShuffle = 2
	blosc2Delta      = 3
	blosc2TruncFloat = 4
	blosc2ByteDelta  = 35
	blosc2TruncInt   = 36
)

func blosc2Lacks(format string, args ...any) error {
	return fmt.Errorf("Blosc 2 %s: %w", fmt.Sprintf(format, args...), errors.ErrUnsupported)
}

func parseBlosc2(src []byte) (*blosc2Chunk, error) {
	const extended, repeated, ownCodec = bloscFlagShuffle | bloscFlagBitShuffle, 3, 6
	if len(src) < blosc2HeaderSize {
		return nil, fault.Corruptf("blosc2: a header is cut short")
	}
	c := &blosc2Chunk{bloscHeader: readBloscHeader(src), filters: src[16:22], settings: src[24:30]}
	end, special := bloscField(src, 12), src[31]>>4&7
	switch {
	case c.cell == 0 || c.size < 0 || c.block <= 0 || end < blosc2HeaderSize || end > len(src):
		return nil, fault.Corruptf("blosc2: invalid header")
	case src[0] < 4 || c.flags&extended != extended || src[30] != 0 || src[31]&0x8e != 0:
		return nil, blosc2Lacks("of version %d, with flags %#x, %#x and %#x", src[0], c.flags, src[31], src[30])
	}
	c.data, c.block = src[:end], max(min(c.block, c.size), 1)
	switch stored := c.flags&bloscFlagStored != 0; {
	case special == repeated && end > blosc2HeaderSize:
		c.repeats = c.data[blosc2HeaderSize:]
	case special != 0:
		return c, c.setSpecial(special)
	case stored && end != blosc2HeaderSize+c.size, !stored && end < blosc2HeaderSize+4*c.blocks():
		return nil, fault.Corruptf("blosc2: a chunk of %d bytes cannot hold %d", end, c.size)
	case !stored && src[31]&1 != 0:
		return nil, blosc2Lacks("with a dictionary")
	case !stored && c.flags>>5 == ownCodec:
		return nil, blosc2Lacks("with the plugin codec %d", src[22])
	}
	return c, nil
}

// setSpecial makes the chunk one that is not stored, since all its cells are alike.
func (c *blosc2Chunk) setSpecial(kind byte) error {
	const zeros, nans, unset = 1, 2, 4
	switch {
	case kind == zeros || kind == unset:
		c.repeats = []byte{0}
	case kind == nans && c.cell == 4:
		c.repeats = binary.LittleEndian.AppendUint32(nil, 0x7fc<<20)
	case kind == nans && c.cell == 8:
		c.repeats = binary.LittleEndian.AppendUint64(nil, 0x7ff8<<48)
	default:
		return fault.Corruptf("blosc2: the special value %d does not suit cells of %d bytes", kind, c.cell)
	}
	return nil
}

func (c *blosc2Chunk) decode(dst []byte) (int, error) {
	if c.size > len(dst) {
		return 0, ErrTooLarge
	}
	if c.repeats != nil {
		repeat(dst[:c.size], c.repeats)
		return c.size, nil
	}
	for i := range c.blocks() {
		if err := c.decodeBlock(dst[i*c.block:min((i+1)*c.block, c.size)], i); err != nil {
			return 0, err
		}
	}
	return c.size, nil
}

func repeat(dst, value []byte) {
	for n := copy(dst, value); n < len(dst); {
		n += copy(dst[n:], dst[:n])
	}
}

// decodeBlock fills dst, which is as long as the block. The first block must come first.
func (c *blosc2Chunk) decodeBlock(dst []byte, i int) error {
	switch {
	case c.repeats != nil:
		repeat(dst, c.repeats)
		return nil
	case c.flags&bloscFlagStored != 0:
		copy(dst, c.data[blosc2HeaderSize+i*c.block:])
		return nil
	}
	work := getScratch(len(dst))
	defer work.release()
	block, spare := work.b, dst // so that the usual single shuffle ends in dst
	start := min(uint64(binary.LittleEndian.Uint32(c.data[blosc2HeaderSize+4*i:])), uint64(len(c.data)))
	if err := c.decodeStreams(block, c.data[start:]); err != nil {
		return err
	}
	for slot, filter := range slices.Backward(c.filters) {
		cell := c.cell
		if c.settings[slot] != 0 && (filter == blosc2Shuffle || filter == blosc2ByteDelta) {
			cell = int(c.settings[slot])
		}
		var err error
		switch filter {
		case blosc2NoFilter, blosc2TruncFloat, blosc2TruncInt: // these only changed what was stored
		case blosc2Shuffle:
			_, err = Shuffle{cell}.Decode(spare, block)
			block, spare = spare, block
		case blosc2BitShuffle:
			whole := len(block) - len(block)%(8*cell)
			_, err = BitTranspose{cell}.Decode(spare, block[:whole])
			copy(spare[whole:], block[whole:])
			block, spare = spare, block
		case blosc2Delta:
			c.undoDelta(block)
		case blosc2ByteDelta:
			undoByteDelta(block, cell)
		default:
			err = blosc2Lacks("with the filter %d", filter)
		}
		if err != nil {
			return err
		}
	}
	if &block[0] != &dst[0] {
		copy(dst, block)
	}
	if i == 0 && slices.Contains(c.filters, blosc2Delta) {
		c.first = bytes.Clone(dst)
	}
	return nil
}

// decodeStreams is Blosc 1's, but that a length of zero or less stands for a run of one byte.
func (c *blosc2Chunk) decodeStreams(dst, src []byte) error {
	compressor, err := c.compressor(0)
	if err != nil {
		return err
	}
	streams := c.cell
	if c.flags&bloscFlagUnsplit != 0 || len(dst) != c.block {
		streams = 1
	}
	if len(dst)%streams != 0 {
		return fault.Corruptf("blosc2: a block of %d bytes does not split into %d", len(dst), streams)
	}
	for stream := range slices.Chunk(dst, len(dst)/streams) {
		if len(src) < 4 || bloscField(src, 0) > len(src)-4 {
			return fault.Corruptf("blosc2: a block is cut short")
		}
		n := bloscField(src, 0)
		switch src = src[4:]; {
		case n == 0:
			clear(stream)
		case n == len(stream):
			copy(stream, src)
		case n > 0:
			if err := decodeExactly(compressor.Decode, stream, src[:n]); err != nil {
				return err
			}
		case n >= -math.MaxUint8 && len(src) > 0 && src[0]&1 != 0:
			repeat(stream, []byte{byte(-n)})
			n = 1
		default:
			return fault.Corruptf("blosc2: an invalid run")
		}
		src = src[n:]
	}
	return nil
}

// undoDelta XORs each word of the first block with the one before, and each later block with the first.
func (c *blosc2Chunk) undoDelta(block []byte) {
	word := 1
	if c.cell%8 == 0 {
		word = 8
	} else if c.cell == 2 || c.cell == 4 {
		word = c.cell
	}
	block = block[:len(block)-len(block)%word]
	if c.first != nil {
		subtle.XORBytes(block, block, c.first)
		return
	}
	for i := word; i < len(block); i++ {
		block[i] ^= block[i-word]
	}
}

// undoByteDelta sums the bytes of each of the block's equal parts.
func undoByteDelta(block []byte, parts int) {
	length := len(block) / parts
	for part := range parts {
		for i := part*length + 1; i < (part+1)*length; i++ {
			block[i] += block[i-1]
		}
	}
}
