package meta

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Zarr 3 has a few codecs of its own, and takes the rest from numcodecs with a prefix.
const numcodecs = "numcodecs."

var (
	coreCodecs    = []string{"blosc", "gzip", "zstd", "crc32c"}
	bloscShuffles = []string{"noshuffle", "shuffle", "bitshuffle"}
)

// parseCodec makes a codec from bytes to bytes, for cells of type t. It gives nil
// for a filter that only rounds values as they are written.
func parseCodec(e extension, t nd.Type) (codec.Codec, error) {
	number := func(name string, otherwise int) int {
		if n := json.Number(""); e.Config.Get(name, &n) { // netCDF-C quotes its numbers
			if v, err := n.Float64(); err == nil && math.Abs(v) <= math.MaxInt32 {
				return int(v)
			}
		}
		return otherwise
	}
	var location string
	e.Config.Get("location", &location)
	switch strings.TrimPrefix(e.Name, numcodecs) {
	case "zstd":
		c := codec.Zstd{Level: number("level", 0)}
		if e.Config.Get("checksum", &c.Checksum); c.Level == 0 {
			c.Level = 3 // what zstd takes 0 to mean
		}
		return c, nil
	case "gzip":
		return codec.Gzip{Level: number("level", 1)}, nil
	case "zlib":
		return codec.Zlib{Level: number("level", 1)}, nil
	case "bz2":
		return codec.Bzip2{Level: number("level", 1)}, nil
	case "lz4":
		return codec.LZ4Sized{}, nil
	case "blosc":
		c := codec.Blosc{Compressor: "lz4", Level: number("clevel", 5), Size: number("typesize", codedSize(t)), Block: number("blocksize", 0)}
		var shuffle string
		e.Config.Get("cname", &c.Compressor)
		e.Config.Get("shuffle", &shuffle)
		if c.Shuffle = number("shuffle", slices.Index(bloscShuffles, shuffle)); c.Shuffle < 0 {
			c.Shuffle = codec.BloscByteShuffle
		}
		return c, nil
	case "shuffle":
		if size := number("elementsize", 4); size != 0 {
			return codec.Shuffle{Size: size}, nil
		}
		return codec.Shuffle{Size: codedSize(t)}, nil // what netCDF-C means by 0
	case "crc32c":
		return codec.CRC32C{AtStart: location == "start"}, nil
	case "crc32":
		return codec.CRC32{AtEnd: location == "end"}, nil
	case "adler32":
		return codec.Adler32{AtEnd: location == "end"}, nil
	case "fletcher32":
		return codec.Fletcher32{}, nil
	case "delta":
		if d, ok := filterType(e); ok {
			return codec.Delta{Size: d.Size, Float: d.Kind == nd.Float, BigEndian: d.BigEndian}, nil
		}
	case "quantize":
		if _, ok := filterType(e); ok {
			return nil, nil
		}
	case "bitround":
		return nil, nil
	}
	return codec.ForZarr(e.Name, marshal(e.Config), codedSize(t))
}

// filterType is the type that a filter works on; ok is false if it stores another.
func filterType(e extension) (t nd.Type, ok bool) {
	var dtype string
	e.Config.Get("dtype", &dtype)
	stored := dtype
	e.Config.Get("astype", &stored)
	t, err := nd.ParseDescr(dtype)
	if err != nil {
		t, err = nd.ParseType(dtype)
	}
	return t, err == nil && stored == dtype && (t.Kind == nd.Int || t.Kind == nd.Uint || t.Kind == nd.Float)
}

// codedSize is the size of a cell as codecs see it.
func codedSize(t nd.Type) int {
	if t.HasSpans() {
		return 1
	}
	return t.Size
}

// describeCodec is the reverse of parseCodec.
func describeCodec(c codec.Codec, t nd.Type, version int) (e extension, err error) {
	location := map[bool]string{false: "start", true: "end"}
	switch c := c.(type) {
	case codec.Zstd:
		// The frames have it in any case, and older readers of Zarr 2 refuse the word.
		if e = named("zstd", "level", c.Level); version == 3 || c.Checksum {
			e.Config.Set("checksum", true)
		}
	case codec.Gzip:
		e = named("gzip", "level", c.Level)
	case codec.Zlib:
		e = named("zlib", "level", c.Level)
	case codec.Bzip2:
		e = named("bz2", "level", c.Level)
	case codec.LZ4Sized:
		e = named("lz4", "acceleration", 1)
	case codec.Blosc:
		if c.Compressor == "snappy" || c.Shuffle >= len(bloscShuffles) {
			return e, format.Unsupportedf("zarr-python cannot read %v", c)
		}
		if e = named("blosc", "cname", c.Compressor, "clevel", c.Level, "shuffle", c.Shuffle, "blocksize", c.Block); version == 3 {
			e.Config.Set("shuffle", bloscShuffles[c.Shuffle])
			e.Config.Set("typesize", bloscSize(t))
		}
	case codec.Shuffle:
		e = named("shuffle", "elementsize", c.Size)
	case codec.CRC32C:
		if e = named("crc32c"); c.AtStart {
			return e, format.Unsupportedf("only numcodecs reads crc32c before the data")
		}
	case codec.CRC32:
		e = named("crc32", "location", location[c.AtEnd])
	case codec.Adler32:
		e = named("adler32", "location", location[c.AtEnd])
	case codec.Fletcher32:
		e = named("fletcher32")
	case codec.Delta:
		descr, _ := t.Descr()
		if t.Kind != nd.Int && t.Kind != nd.Uint || t.BigEndian {
			return e, format.Unsupportedf("delta suits little-endian integers, and not %v", descr)
		}
		e = named("delta", "dtype", descr, "astype", descr)
	case codec.ZarrCodec:
		return describeAdded(c)
	default:
		return e, format.Unsupportedf("Zarr has no codec %v; choose from zstd, gzip, zlib, blosc, lz4, bzip2, shuffle, delta and crc32c",
			codec.Chain{c}.Spec())
	}
	if version == 3 && !slices.Contains(coreCodecs, e.Name) {
		e.Name = numcodecs + e.Name
		if e.Config.names == nil {
			e.Config.names = []string{} // zarr-python needs a configuration, even an empty one
		}
	}
	return e, nil
}

// bloscSize is the cell size that Blosc's header has room for.
func bloscSize(t nd.Type) int {
	if size := codedSize(t); size < 256 {
		return size
	}
	return 1
}

func describeAdded(c codec.ZarrCodec) (e extension, err error) {
	name, config := c.ZarrCodec()
	e.Name = name
	text, err := json.Marshal(config)
	if err == nil {
		err = json.Unmarshal(text, &e.Config)
	}
	if err != nil {
		return e, fmt.Errorf("the configuration of codec %s: %w", name, err)
	}
	return e, nil
}

// chainOf turns a user's codecs into those that Zarr's other readers have. A
// shuffle followed by a compressor becomes Blosc, the only shuffle that they all know.
func chainOf(spec codec.Spec, t nd.Type) (codec.Chain, error) {
	plain, err := spec.Chain(codedSize(t))
	if err != nil {
		return nil, err
	}
	chain := codec.Chain{}
	for i := 0; i < len(plain); i++ {
		c := plain[i]
		if i+1 < len(plain) {
			if blosc, ok := asBlosc(c, plain[i+1]); ok {
				c = blosc
				i++
			}
		}
		switch step := c.(type) {
		case codec.Zlib:
			if spec[i].Name != "zlib" {
				c = codec.Gzip(step)
			}
		case codec.LZ4:
			c = codec.LZ4Sized{}
		case codec.Shuffle, codec.Delta:
			if slices.ContainsFunc(chain, func(c codec.Codec) bool { return !isDelta(c) }) {
				return nil, format.Unsupportedf("codec %v: in Zarr, %v comes before compressors and checksums", spec, spec[i])
			}
		}
		chain = append(chain, c)
	}
	return chain, nil
}

func isDelta(c codec.Codec) bool {
	_, ok := c.(codec.Delta)
	return ok
}

func asBlosc(first, second codec.Codec) (c codec.Blosc, ok bool) {
	switch first.(type) {
	case codec.Shuffle:
		c.Shuffle = codec.BloscByteShuffle
	case codec.Bitshuffle:
		c.Shuffle = codec.BloscBitShuffle
	default:
		return c, false
	}
	switch second := second.(type) {
	case codec.Zstd:
		c.Compressor, c.Level = "zstd", min(max(second.Level, 1), 9)
	case codec.Zlib:
		c.Compressor, c.Level = "zlib", second.Level
	case codec.LZ4:
		c.Compressor, c.Level = "lz4", 5
	}
	return c, c.Compressor != ""
}

func defaultChain(t nd.Type) codec.Chain {
	if bloscSize(t) == 1 {
		return codec.Chain{codec.Zstd{Level: 3}}
	}
	return codec.Chain{codec.Blosc{Compressor: "zstd", Level: 3, Shuffle: codec.BloscByteShuffle}}
}

// inheritedChain follows the codecs of another format's array, but for its
// checksums, or gives the default where Zarr lacks them.
func inheritedChain(spec codec.Spec, t nd.Type, version int) codec.Chain {
	chain, err := chainOf(spec.WithoutChecksums(), t)
	if err == nil {
		_, err = describeChain(chain, t, version)
	}
	if err != nil {
		return defaultChain(t)
	}
	return chain
}

// checkedChain makes a chain that nobody asked for show damage. TensorStore reads no
// crc32c in Zarr 2, so there the checksum must be the compressor's own.
func checkedChain(chain codec.Chain, t nd.Type, version int) codec.Chain {
	switch {
	case version == 3:
		return append(slices.Clip(chain), codec.CRC32C{})
	case chain.Checks():
		return chain
	}
	return defaultChain(t)
}

func describeChain(chain codec.Chain, t nd.Type, version int) ([]extension, error) {
	described := make([]extension, len(chain))
	for i, c := range chain {
		var err error
		if described[i], err = describeCodec(c, t, version); err != nil {
			return nil, err
		}
	}
	return described, nil
}
