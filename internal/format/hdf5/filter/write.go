package filter

import (
	"slices"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
)

// Pipeline makes the filters for a chain in users' words, with the parameters that
// their plugins would set for chunks of chunkSize bytes.
func Pipeline(spec codec.Spec, cellSize int, chunkSize int64) (message.Pipeline, error) {
	chain, err := spec.Chain(cellSize)
	if err != nil {
		return nil, err
	}
	if len(chain) > message.MaxFilters {
		return nil, format.Markf(format.ErrLimit, "a chain of %d codecs is longer than HDF5's limit of %d", len(chain), message.MaxFilters)
	}
	var p message.Pipeline
	for i, c := range chain {
		if i > 0 && joinBitshuffle(&p[len(p)-1], c) {
			continue
		}
		f, ok := describe(c, uint32(cellSize), uint32(chunkSize))
		if !ok {
			return nil, format.Unsupportedf("HDF5 has no filter for codec %v; choose from gzip, shuffle, fletcher32, lzf, lz4, zstd, bitshuffle, blosc and bzip2", spec[i])
		}
		if f.ID == Bitshuffle && slices.ContainsFunc(p, func(f message.Filter) bool { return f.ID != Shuffle }) {
			return nil, format.Unsupportedf("codec %v: bitshuffle takes whole cells, so it must come first", spec)
		}
		p = append(p, f)
	}
	return p, nil
}

// joinBitshuffle makes c the compressor of f, if that is a bitshuffle that can take it.
func joinBitshuffle(f *message.Filter, c codec.Codec) bool {
	const compressorAt, lz4, zstd = 4, 2, 3
	if f.ID != Bitshuffle || f.Values[compressorAt] != 0 {
		return false
	}
	switch c := c.(type) {
	case codec.LZ4:
		f.Values[compressorAt] = lz4
	case codec.Zstd:
		f.Values = append(f.Values[:compressorAt], zstd, uint32(c.Level))
	}
	return f.Values[compressorAt] != 0
}

func describe(c codec.Codec, cellSize, chunkSize uint32) (_ message.Filter, ok bool) {
	optional := func(id uint16, name string, values ...uint32) (message.Filter, bool) {
		return message.Filter{ID: id, Flags: message.Optional, Name: name, Values: values}, true
	}
	switch c := c.(type) {
	case codec.Zlib:
		return optional(Deflate, "", uint32(c.Level))
	case codec.Shuffle:
		return optional(Shuffle, "", cellSize)
	case codec.Fletcher32:
		return message.Filter{ID: Fletcher32}, true
	case codec.Bzip2:
		return optional(Bzip2, "bzip2", uint32(c.Level))
	case codec.LZF: // the versions of the filter and of LibLZF come first
		return optional(LZF, "lzf", 4, 0x0105, chunkSize)
	case codec.LZ4:
		return optional(LZ4, "lz4", 0)
	case codec.Zstd:
		return optional(Zstd, "zstd", uint32(c.Level))
	case codec.Bitshuffle: // its version comes first
		return optional(Bitshuffle, "bitshuffle", 0, 4, cellSize, 0, 0)
	case codec.Blosc: // the versions of the filter and of the chunk format come first
		if cellSize > 255 {
			cellSize = 1
		}
		compressor := slices.Index(codec.BloscCompressors[:], c.Compressor)
		return optional(Blosc, "blosc", 2, 2, cellSize, chunkSize, uint32(c.Level), uint32(c.Shuffle), uint32(compressor))
	case codec.HDF5Filter:
		id, values := c.HDF5Filter()
		return optional(id, "", values...)
	}
	return message.Filter{}, false
}

// Stock reports whether every build of libhdf5 has all the filters.
func Stock(p message.Pipeline) bool {
	return !slices.ContainsFunc(p, func(f message.Filter) bool { return f.ID > Fletcher32 })
}

// Unwritable is the mask of the filters that cannot encode here, and that new chunks therefore skip.
func Unwritable(p message.Pipeline, cellSize int) (mask uint32) {
	for i := range p {
		for _, c := range Chain(p[i:i+1], 0, cellSize) {
			if _, bad := c.(unusable); bad || !codec.Writable(c) {
				mask |= 1 << i
			}
		}
	}
	return mask
}
