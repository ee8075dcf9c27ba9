// Package filter turns HDF5's filter pipelines into codec chains, and holds the
// two filters that no other format has: n-bit and scale-offset.
package filter

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"strings"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
)

// The IDs of the filters that are built in.
const (
	Deflate     = 1
	Shuffle     = 2
	Fletcher32  = 3
	Szip        = 4
	NBit        = 5
	ScaleOffset = 6
	Bzip2       = 307
	LZF         = 32000
	Blosc       = 32001
	LZ4         = 32004
	Bitshuffle  = 32008
	Zfp         = 32013
	Zstd        = 32015
	VBZ         = 32020
	BitGroom    = 32022
	GranularBR  = 32023
	Blosc2      = 32026
)

// others names well-known filters for files that do not.
var others = map[uint16]string{305: "lzo", Zfp: "zfp", 32017: "sz", 32018: "fcidecomp", 32019: "jpeg", 32024: "sz3", Blosc2: "blosc2", 32028: "sperr"}

// Chain is the codecs of a pipeline, less the filters whose bits are set in mask.
// A filter that is unknown, or has bad parameters, gives a codec that fails when used.
func Chain(p message.Pipeline, mask uint32, cellSize int) codec.Chain {
	var chain codec.Chain
	for i, f := range p {
		// The two that round values only changed them before they were stored.
		if mask>>i&1 != 0 || f.ID == BitGroom || f.ID == GranularBR {
			continue
		}
		c, err := build(f, cellSize)
		if err != nil {
			c = unusable{name(f), err}
		}
		chain = append(chain, c)
	}
	return chain
}

func build(f message.Filter, cellSize int) (codec.Codec, error) {
	value := func(i, otherwise int) int {
		if i < len(f.Values) {
			return int(int32(f.Values[i]))
		}
		return otherwise
	}
	switch f.ID {
	case Deflate:
		return codec.Zlib{Level: value(0, 6)}, nil
	case Shuffle:
		return codec.Shuffle{Size: value(0, cellSize)}, nil
	case Fletcher32:
		return codec.Fletcher32{}, nil
	case Szip:
		return codec.Szip{Options: value(0, 0), PixelsPerBlock: value(1, 0), BitsPerPixel: value(2, 0), PixelsPerScanline: value(3, 0)}, nil
	case NBit:
		return newNBit(f.Values)
	case ScaleOffset:
		return newScaleOffset(f.Values)
	case Bzip2:
		return codec.Bzip2{Level: value(0, 9)}, nil
	case LZF:
		return codec.LZF{}, nil
	case Blosc: // each chunk says how it was compressed, so these matter only for writing
		compressor := codec.BloscCompressors[uint(value(6, 0))%uint(len(codec.BloscCompressors))]
		return codec.Blosc{Size: value(2, cellSize), Level: value(4, 5), Shuffle: min(max(value(5, 1), 0), 2), Compressor: compressor}, nil
	case LZ4:
		return codec.LZ4HDF5{Block: value(0, 0)}, nil
	case Bitshuffle:
		compressor, ok := map[int]string{0: "", 2: "lz4", 3: "zstd"}[value(4, 0)]
		if !ok {
			return nil, format.Unsupportedf("bitshuffle's compressor %d is unknown", value(4, 0))
		}
		return codec.Bitshuffle{Size: value(2, cellSize), Block: value(3, 0), Compressor: compressor, Level: value(5, 0)}, nil
	case Zstd:
		return codec.Zstd{Level: value(0, 3)}, nil
	}
	c, err := codec.ForHDF5(f.ID, f.Values, cellSize)
	if _, missing := c.(codec.Missing); !missing {
		return c, err
	}
	switch f.ID { // these only decode, so one that a program has added goes first
	case Zfp:
		return newZfp(f.Values)
	case VBZ:
		return codec.VBZ{Version: value(0, -1), Size: value(1, -1), Delta: value(2, 0) != 0, Zstd: value(3, 1) != 0}, nil
	case Blosc2:
		return codec.Blosc2{}, nil
	}
	return codec.Missing{Name: name(f)}, nil
}

// newZfp takes a word of versions, and then zfp's header, as the bytes that lay in the writer's memory.
func newZfp(values []uint32) (codec.Codec, error) {
	const bigMagic = 'z'<<16 | 'f'<<8 | 'p'
	big := len(values) > 1 && values[1]>>8 == bigMagic
	var header []byte
	for _, v := range values[min(1, len(values)):] {
		if big {
			v = bits.ReverseBytes32(v)
		}
		header = binary.LittleEndian.AppendUint32(header, v)
	}
	c, err := codec.ZfpWithHeader(header)
	c.BigEndian = big
	return c, err
}

// name gives a filter's ID, and the start of what the file calls it.
func name(f message.Filter) string {
	text, known := others[f.ID]
	if !known {
		text, _, _ = strings.Cut(f.Name, ";")
	}
	if text == "" {
		return fmt.Sprint("filter-", f.ID)
	}
	return fmt.Sprintf("filter-%d (%.40s)", f.ID, text)
}

// unusable is a filter whose parameters make no sense. Its dataset can still be described.
type unusable struct {
	name string
	err  error
}

func (u unusable) String() string                  { return u.name }
func (u unusable) Bound(n int) int                 { return n }
func (u unusable) Encode(_, _ []byte) (int, error) { return 0, u.err }
func (u unusable) Decode(_, _ []byte) (int, error) { return 0, u.err }

// maxBlock bounds the filtered blocks of a heap, which hold only links.
const maxBlock = 64 << 20

// DecodeBlock decodes one block of a filtered heap. It is a heap.Unfilter.
func DecodeBlock(pipeline []byte, mask uint32, src []byte, size int64) ([]byte, error) {
	p, err := message.ParsePipeline(pipeline)
	if err != nil {
		return nil, err
	}
	if size > maxBlock {
		return nil, format.Markf(format.ErrLimit, "a compressed heap block has %d bytes; the limit is %d", size, maxBlock)
	}
	chain := Chain(p, mask, 1)
	for i := len(chain) - 1; i >= 0; i-- {
		room := int(size)
		for _, c := range chain[:i] {
			room = min(c.Bound(room), 2*maxBlock)
		}
		dst := make([]byte, room)
		n, err := chain[i].Decode(dst, src)
		if err != nil {
			return nil, err
		}
		src = dst[:n]
	}
	if int64(len(src)) != size {
		return nil, format.Corruptf("a heap block decodes to %d bytes, not %d", len(src), size)
	}
	return src, nil
}
