package codec

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// builtIn makes the codec for each name that a [Step] can have.
var builtIn = map[string]func(s Step, cellSize int) (Codec, error){
	"gzip":    newZlib,
	"zlib":    newZlib,
	"deflate": newZlib,
	"zstd": func(s Step, _ int) (Codec, error) {
		level, err := s.Level(3, -7, 22)
		return Zstd{Level: level}, err
	},
	"bzip2": func(s Step, _ int) (Codec, error) {
		level, err := s.Level(9, 1, 9)
		return Bzip2{level}, err
	},
	"blosc":      newBlosc,
	"shuffle":    func(s Step, size int) (Codec, error) { return s.bare(Shuffle{size}) },
	"bitshuffle": func(s Step, size int) (Codec, error) { return s.bare(Bitshuffle{Size: size}) },
	"delta":      func(s Step, size int) (Codec, error) { return s.bare(Delta{Size: size}) },
	"lz4":        func(s Step, _ int) (Codec, error) { return s.bare(LZ4{}) },
	"lzf":        func(s Step, _ int) (Codec, error) { return s.bare(LZF{}) },
	"fletcher32": func(s Step, _ int) (Codec, error) { return s.bare(Fletcher32{}) },
	"crc32c":     func(s Step, _ int) (Codec, error) { return s.bare(CRC32C{}) },
	"crc32":      func(s Step, _ int) (Codec, error) { return s.bare(CRC32{}) },
	"adler32":    func(s Step, _ int) (Codec, error) { return s.bare(Adler32{}) },
}

func (s Step) bare(c Codec) (Codec, error) {
	if len(s.Args) > 0 {
		return nil, fmt.Errorf("codec %v: %s takes no arguments", s, s.Name)
	}
	return c, nil
}

func newZlib(s Step, _ int) (Codec, error) {
	level, err := s.Level(4, 0, 9)
	return Zlib{level}, err
}

// newBlosc takes a compressor, a level and a shuffle, each optional, in any order.
func newBlosc(s Step, cellSize int) (Codec, error) {
	c := Blosc{Compressor: "lz4", Level: 5, Shuffle: BloscByteShuffle, Size: cellSize}
	given := map[string]bool{}
	for _, arg := range s.Args {
		var kind string
		if level, err := strconv.Atoi(arg); err == nil && level >= 0 && level <= 9 {
			kind, c.Level = "level", level
		} else if shuffle := slices.Index(bloscShuffles[:], arg); shuffle >= 0 {
			kind, c.Shuffle = "shuffle", shuffle
		} else if slices.Contains(BloscCompressors[:], arg) {
			kind, c.Compressor = "compressor", arg
		}
		if kind == "" || given[kind] {
			return nil, fmt.Errorf("codec %v: blosc takes one compressor (%s), one level from 0 to 9, and one of %s",
				s, strings.Join(BloscCompressors[:], ", "), strings.Join(bloscShuffles[:], ", "))
		}
		given[kind] = true
	}
	return c, nil
}

// Codec makes the step's codec, for cells of cellSize bytes. Where formats frame a
// codec differently, it gives the plainest: [Zlib], [LZ4], a [Bitshuffle] with no
// compressor, and a [Delta] of little-endian integers.
func (s Step) Codec(cellSize int) (Codec, error) {
	if build := builtIn[s.Name]; build != nil {
		return build(s, cellSize)
	}
	names := slices.Collect(maps.Keys(builtIn))
	for _, p := range plugins() {
		if p.New == nil {
			continue
		} else if p.Name == s.Name {
			return p.New(s.Args, cellSize)
		}
		names = append(names, p.Name)
	}
	slices.Sort(names)
	return nil, fmt.Errorf("unknown codec %q; choose from %s, or none", s.Name, strings.Join(names, ", "))
}

// Chain makes one codec for each step, as [Step.Codec] does.
func (s Spec) Chain(cellSize int) (Chain, error) {
	chain := make(Chain, len(s))
	for i, step := range s {
		var err error
		if chain[i], err = step.Codec(cellSize); err != nil {
			return nil, err
		}
	}
	return chain, nil
}

// Spec describes the chain in users' words, which each codec gives as its String.
func (c Chain) Spec() Spec {
	spec := Spec{}
	for _, codec := range c {
		text := fmt.Sprintf("%T", codec)
		if s, ok := codec.(fmt.Stringer); ok {
			text = s.String()
		}
		steps, err := Parse(text)
		if _, missing := codec.(Missing); missing || err != nil {
			steps = Spec{{Name: text}} // a file's text, which must not be taken for other steps
		}
		spec = append(spec, steps...)
	}
	return spec
}
