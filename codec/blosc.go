package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/ndslab/ndslab/codec/internal/fault"
	"github.com/ndslab/ndslab/codec/internal/lz"
)

// Blosc is a Blosc 1 chunk. The fields matter only to encoding, since a chunk
// describes itself:
//
//	u8 version, u8 the compressor's version, u8 flags, u8 cell size,
//	u32 decoded size, u32 block size, u32 encoded size, u32 where each block starts
//
// A block is one stream, or one for each byte of a cell. A stream is a u32 length
// and its bytes, which are stored as they are if that is their decoded size.
// All are little-endian. With zstd or zlib, what we write can show damage; see [Blosc.Checks].
type Blosc struct {
	Compressor string // one of [BloscCompressors]
	Level      int    // 0 (stored) to 9
	Shuffle    int    // [BloscNoShuffle], [BloscByteShuffle] or [BloscBitShuffle]
	Size       int    // bytes in a cell
	Block      int    // bytes in a block; 0 leaves the choice open
	Covered    bool   // a later step's checksum covers the chunk, so it needs none of its own
}

// How Blosc arranges a block before compressing it.
const (
	BloscNoShuffle = iota
	BloscByteShuffle
	BloscBitShuffle
)

// BloscCompressors lists Blosc's compressors by the code that HDF5's filter gives them.
var BloscCompressors = [...]string{"blosclz", "lz4", "lz4hc", "snappy", "zlib", "zstd"}

var (
	bloscShuffles = [...]string{"noshuffle", "shuffle", "bitshuffle"}
	// bloscFormats is the top three bits of the flags for each of BloscCompressors.
	bloscFormats = [...]byte{0, 1, 1, 2, 3, 4}
	// bloscZstdLevels reach the sizes of c-blosc's levels, which are zstd's odd ones and then its highest.
	bloscZstdLevels = [...]int{0, 1, 2, 3, 4, 5, 7, 9, 12, 22}
)

const (
	bloscVersion    = 2
	bloscHeaderSize = 16

	bloscFlagShuffle    = 1 << 0
	bloscFlagStored     = 1 << 1
	bloscFlagBitShuffle = 1 << 2
	bloscFlagReserved   = 1 << 3
	bloscFlagUnsplit    = 1 << 4

	bloscMinStream = 128
	// bloscStream is the size of the streams that we write. A block of four stays
	// in the second-level cache, and larger ones compress little better.
	bloscStream = 64 << 10
)

func (c Blosc) String() string {
	shuffle := bloscShuffles[BloscByteShuffle]
	if c.Shuffle >= 0 && c.Shuffle < len(bloscShuffles) {
		shuffle = bloscShuffles[c.Shuffle]
	}
	return fmt.Sprintf("blosc:%s:%d:%s", c.Compressor, c.Level, shuffle)
}

// Bound implements [Codec].
func (c Blosc) Bound(n int) int {
	if c.Compressor != "zstd" && c.Compressor != "zlib" {
		return n + bloscHeaderSize
	}
	// A stream has at least bloscMinStream/2 bytes, but for the last, and grows by a frame and two numbers.
	const growth = 32
	stream := bloscStream / 2
	if c.Block > 0 {
		stream = bloscMinStream / 2
	}
	return n + n/256 + (n/stream+18)*growth + bloscHeaderSize + bloscEchoSize
}

type bloscHeader struct {
	flags       byte
	cell        int
	size, block int
	checked     bool // every stream has a checksum, so none is stored as it is
	thorough    bool // LZ4 is to search as lz4hc does, which the flags do not tell
}

// streams is the number that a block of n bytes is split into.
func (h bloscHeader) streams(n int) int {
	if h.flags&bloscFlagUnsplit != 0 || h.cell > 16 || n != h.block || n/h.cell < bloscMinStream {
		return 1
	}
	return h.cell
}

// arrangement is what was done to a block of n bytes before compressing it, or nil.
func (h bloscHeader) arrangement(n int) Codec {
	switch {
	case h.flags&bloscFlagShuffle != 0 && h.cell > 1:
		return Shuffle{h.cell}
	case h.flags&bloscFlagBitShuffle != 0 && n/h.cell%8 == 0:
		return BitTranspose{h.cell}
	}
	return nil
}

func (h bloscHeader) blocks() int { return (h.size + h.block - 1) / h.block }

// compressor is the codec of the streams.
func (h bloscHeader) compressor(level int) (Codec, error) {
	switch format := h.flags >> 5; format {
	case 0:
		return bloscLZ{}, nil
	case 1:
		if h.thorough {
			return lz4High{level: level}, nil
		}
		return lz4Fast{acceleration: 10 - level}, nil // as c-blosc has it
	case 2:
		return snappy{}, nil
	case 3:
		return Zlib{level}, nil
	case 4:
		compressor := Zstd{Level: bloscZstdLevels[level]}
		if !h.checked {
			return bareZstd{compressor}, nil
		}
		return compressor, nil
	default:
		return nil, fmt.Errorf("blosc's compressor %d: %w", format, errors.ErrUnsupported)
	}
}

func (c Blosc) header(n int) (bloscHeader, error) {
	code := slices.Index(BloscCompressors[:], c.Compressor)
	if code < 0 {
		return bloscHeader{}, fmt.Errorf("blosc's compressor %q: %w", c.Compressor, errors.ErrUnsupported)
	}
	if n > math.MaxInt32-bloscHeaderSize {
		return bloscHeader{}, tooLong("blosc", n)
	}
	h := bloscHeader{flags: bloscFormats[code] << 5, cell: c.Size, size: n, block: 4 * bloscStream, checked: c.Checks()}
	h.thorough = c.Compressor == "lz4hc"
	if h.cell < 1 || h.cell > math.MaxUint8 {
		h.cell = 1
	}
	switch c.Shuffle {
	case BloscNoShuffle:
		h.flags |= bloscFlagUnsplit
	case BloscBitShuffle:
		h.flags |= bloscFlagBitShuffle | bloscFlagUnsplit
	default:
		h.flags |= bloscFlagShuffle
		h.block = min(max(h.cell, 4), 16) * bloscStream
	}
	if c.Block > 0 {
		h.block = max(c.Block, bloscMinStream)
	}
	// Whole groups of eight cells, since Blosc transposes the bits of no other block.
	h.block = max(min(h.block, n), 1)
	if group := 8 * h.cell; h.block >= group {
		h.block -= h.block % group
	}
	if h.streams(h.block) == 1 {
		h.flags |= bloscFlagUnsplit
	}
	return h, nil
}

// Encode implements [Codec].
func (c Blosc) Encode(dst, src []byte) (int, error) { return c.encode(dst, src, new(Series)) }

func (c Blosc) encode(dst, src []byte, series *Series) (int, error) {
	h, err := c.header(len(src))
	if err != nil {
		return 0, err
	}
	n := 0
	if h.checked && len(src) > 0 {
		n, err = h.encodeBlocks(dst[:c.Bound(len(src))], src, c.Level, series)
	} else if c.Level > 0 && len(src) >= bloscMinStream {
		n, err = h.encodeBlocks(dst[:bloscHeaderSize+len(src)], src, c.Level, series)
	}
	if err != nil {
		return 0, err
	}
	if n == 0 {
		h.flags |= bloscFlagStored
		n = bloscHeaderSize + copy(dst[bloscHeaderSize:], src)
	}
	copy(dst, []byte{bloscVersion, 1, h.flags, byte(h.cell)})
	binary.LittleEndian.PutUint32(dst[4:], uint32(h.size))
	binary.LittleEndian.PutUint32(dst[8:], uint32(h.block))
	binary.LittleEndian.PutUint32(dst[12:], uint32(n))
	return n, nil
}

// encodeBlocks writes all but the header, and returns the end, or 0 if dst is too short.
func (h bloscHeader) encodeBlocks(dst, src []byte, level int, series *Series) (int, error) {
	compressor, err := h.compressor(min(level, 9))
	if err != nil {
		return 0, err
	}
	work := getScratch(h.block + compressor.Bound(h.block))
	defer work.release()
	at, packed := bloscHeaderSize+4*h.blocks(), work.b[h.block:]
	if h.checked {
		at += copy(dst[at:], h.echo())
	}
	places := series.joint(h.streams(h.block)) // a stream is like the one in its place in the last block
	for i := range h.blocks() {
		binary.LittleEndian.PutUint32(dst[bloscHeaderSize+4*i:], uint32(at))
		block := src[i*h.block : min((i+1)*h.block, len(src))]
		if arrangement := h.arrangement(len(block)); arrangement != nil {
			if _, err := arrangement.Encode(work.b, block); err != nil {
				return 0, err
			}
			block = work.b[:len(block)]
		}
		like := places
		for stream := range slices.Chunk(block, len(block)/h.streams(len(block))) {
			n, err := like[0].Encode(compressor, packed, stream)
			like = like[1:]
			if err == nil && h.checked && n == len(stream) { // it would be taken for plain bytes
				n, err = frame(compressor, packed, stream)
			}
			if err != nil {
				return 0, err
			}
			if n < len(stream) || h.checked {
				stream = packed[:n]
			}
			if at+4+len(stream) > min(len(dst), math.MaxInt32) {
				return 0, nil
			}
			binary.LittleEndian.PutUint32(dst[at:], uint32(len(stream)))
			at += 4 + copy(dst[at+4:], stream)
		}
	}
	return at, nil
}

func bloscField(src []byte, at int) int { return int(int32(binary.LittleEndian.Uint32(src[at:]))) }

func readBloscHeader(src []byte) bloscHeader {
	return bloscHeader{flags: src[2], cell: int(src[3]), size: bloscField(src, 4), block: bloscField(src, 8)}
}

// parseBlosc returns the header, and src without whatever follows the chunk.
func parseBlosc(src []byte) (bloscHeader, []byte, error) {
	if len(src) < bloscHeaderSize {
		return bloscHeader{}, nil, fault.Corruptf("blosc: the header is cut short")
	}
	h, end := readBloscHeader(src), bloscField(src, 12)
	if h.size == 0 {
		h.block = 1
	}
	switch {
	case src[0] > bloscVersion || h.flags&bloscFlagReserved != 0:
		return h, nil, fmt.Errorf("a chunk of Blosc 2 (version %d, flags %#x): %w", src[0], h.flags, errors.ErrUnsupported)
	case src[0] == 0 || h.cell == 0 || h.size < 0 || h.block <= 0 || end < bloscHeaderSize:
		return h, nil, fault.Corruptf("blosc: invalid header")
	case end > len(src):
		return h, nil, fault.Corruptf("blosc: %d bytes of a chunk of %d", len(src), end)
	case h.flags&bloscFlagStored != 0 && end != bloscHeaderSize+h.size,
		h.flags&bloscFlagStored == 0 && end < bloscHeaderSize+4*h.blocks():
		return h, nil, fault.Corruptf("blosc: a chunk of %d bytes cannot hold %d", end, h.size)
	case h.contradicted(src[:end]):
		return h, nil, fault.Corruptf("blosc: the header differs from its copy")
	}
	h.checked = bytes.HasPrefix(h.afterStarts(src[:end]), h.echo())
	return h, src[:end], nil
}

// Decode implements [Codec].
func (c Blosc) Decode(dst, src []byte) (int, error) {
	h, _, err := parseBlosc(src)
	if err != nil {
		return 0, err
	}
	return decodeWhole(c, dst, src, uint64(h.size))
}

// DecodeBlocks implements [BlockDecoder].
func (Blosc) DecodeBlocks(sink Sink, src []byte, size int) error {
	h, src, err := parseBlosc(src)
	if err != nil {
		return err
	}
	if err := checkSize("blosc", uint64(h.size), size); err != nil {
		return err
	}
	if h.flags&bloscFlagStored != 0 {
		return Shuffle{1}.deliver(sink, 0, src[bloscHeaderSize:], nil)
	}
	work := getScratch(min(h.block, size))
	defer work.release()
	for i := range h.blocks() {
		start := min(uint64(binary.LittleEndian.Uint32(src[bloscHeaderSize+4*i:])), uint64(len(src)))
		if err := h.deliver(sink, i*h.block, work.b[:min(h.block, size-i*h.block)], src[start:]); err != nil {
			return err
		}
	}
	return nil
}

// deliver gives sink the block with which src starts. It is as long as work.
func (h bloscHeader) deliver(sink Sink, offset int, work, src []byte) error {
	arrangement := h.arrangement(len(work))
	if shuffle, ok := arrangement.(Shuffle); ok {
		return shuffle.deliver(sink, offset, work, func() error { return h.decodeStreams(work, src) })
	}
	return deliver(sink, offset, len(work), func(dst []byte) error {
		if arrangement == nil {
			return h.decodeStreams(dst, src)
		}
		if err := h.decodeStreams(work, src); err != nil {
			return err
		}
		return decodeExactly(arrangement.Decode, dst, work)
	})
}

// decodeStreams decompresses the block with which src starts.
func (h bloscHeader) decodeStreams(dst, src []byte) error {
	compressor, err := h.compressor(0)
	if err != nil {
		return err
	}
	streams := h.streams(len(dst))
	if len(dst)%streams != 0 {
		return fault.Corruptf("blosc: a block of %d bytes does not split into %d", len(dst), streams)
	}
	for stream := range slices.Chunk(dst, len(dst)/streams) {
		if len(src) < 4 || uint64(binary.LittleEndian.Uint32(src)) > uint64(len(src)-4) {
			return fault.Corruptf("blosc: a block is cut short")
		}
		n := int(binary.LittleEndian.Uint32(src))
		if n == len(stream) && !h.checked {
			copy(stream, src[4:])
		} else if err := decodeExactly(compressor.Decode, stream, src[4:4+n]); err != nil {
			return err
		}
		src = src[4+n:]
	}
	return nil
}

type bloscLZ struct{ LZF }

func (bloscLZ) Encode(dst, src []byte) (int, error) {
	e := lzfEncoders.get()
	defer lzfEncoders.put(e)
	return e.Encode(lz.BloscLZ, dst, src), nil
}

func (bloscLZ) Decode(dst, src []byte) (int, error) { return lz.BloscLZ.Decode(dst, src) }

type snappy struct{}

func (snappy) Bound(n int) int { return s2.MaxEncodedLen(n) }

func (snappy) Encode(dst, src []byte) (int, error) { return len(s2.EncodeSnappy(dst, src)), nil }

func (snappy) Decode(dst, src []byte) (int, error) {
	n, err := s2.DecodedLen(src)
	if err == nil && n > len(dst) {
		return 0, ErrTooLarge
	} else if err == nil {
		_, err = s2.Decode(dst[:n:n], src)
	}
	if err != nil {
		return 0, fault.Corruptf("snappy: %v", err)
	}
	return n, nil
}
