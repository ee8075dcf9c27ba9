package filter

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
	"github.com/ndslab/ndslab/internal/recast"
)

var chains = []string{
	"none", "shuffle,zstd:1", "bitshuffle,lz4", "rle,md5", "sha256,gzip:1", "xor,bitwidth:40", "delta,bitwidth", "doubledelta", "delta:uint8,shuffle",
}

var integers = []datatype.Type{datatype.Int8, datatype.Uint16, datatype.Int32, datatype.Int64, datatype.Uint64}

func bind(t testing.TB, chain string, element datatype.Type, key *Key) *Codec {
	spec, err := codec.Parse(chain)
	if err != nil {
		t.Fatal(err)
	}
	p, err := FromSpec(spec)
	if err != nil {
		t.Fatal(err)
	}
	var w wire.Writer
	p.Write(&w, 22)
	if back := Read(&wire.Reader{Rest: w}, 22).Spec().String(); back != p.Spec().String() {
		t.Fatalf("%s reads back as %s", chain, back)
	}
	return p.Bind(element, element.Size(), 22, key)
}

func encoded(t testing.TB, c codec.Codec, plain []byte) []byte {
	tile := make([]byte, c.Bound(len(plain)))
	n, err := c.Encode(tile, plain)
	if err != nil {
		t.Fatalf("%v: %v", c, err)
	}
	return tile[:n]
}

// walk is n integers that stray by up to a number of bits from each to the next.
func walk(rng *rand.Rand, element datatype.Type, n, bits int) (cells []byte) {
	value := int64(rng.Uint64())
	for range n {
		value += int64(rng.Uint64()) >> (64 - bits)
		cells = append(cells, element.PutInt(value)...)
	}
	return cells
}

func TestTilesAndWindowsComeBack(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	key, _ := NewKey(make([]byte, 32))
	for _, chain := range chains {
		for _, element := range integers {
			for _, n := range []int{0, 1, 2, 3, 67, 140_000 / element.Size()} {
				c, plain := bind(t, chain, element, []*Key{nil, key}[n%2]), walk(rng, element, n, []int{1, 7, 30, 61, 64}[rng.IntN(5)])
				tile, back := encoded(t, c, plain), make([]byte, len(plain))
				if got, err := c.Decode(back, tile); err != nil || got != len(plain) || !bytes.Equal(back, plain) {
					t.Fatalf("%s of %d %v: %v", chain, n, element, err)
				}
				if n == 0 {
					continue
				}
				index, err := c.Index(t.Context(), format.Blob{File: &format.Inline{Data: tile}, Length: int64(len(tile)), Size: int64(len(plain))}, 0)
				if err != nil {
					t.Fatal(err)
				}
				from := rng.IntN(len(plain))
				back = make([]byte, 1+rng.IntN(len(plain)-from))
				w := index.Window(int64(from), int64(len(back)))
				if _, err := w.Codec[0].Decode(back, tile[w.Offset:][:w.Length]); err != nil || !bytes.HasPrefix(plain[from:], back) {
					t.Fatalf("%s: %d bytes from %d: %v", chain, len(back), from, err)
				}
			}
		}
	}
}

// lastBlock takes only the block that ends a tile.
type lastBlock struct {
	size int
	got  []byte
}

func (l *lastBlock) Done() error { return nil }

func (l *lastBlock) Next(offset, n int) []byte {
	if offset+n == l.size {
		l.got = make([]byte, n)
	}
	return l.got
}

func TestUnwantedChunksAreNotDecoded(t *testing.T) {
	c, plain := bind(t, "sha256", datatype.Int8, nil), walk(rand.New(rand.NewPCG(3, 4)), datatype.Int8, chunkTarget+10, 8)
	tile := encoded(t, c, plain)
	tile[1000] ^= 1
	sink := &lastBlock{size: len(plain)}
	if err := c.DecodeBlocks(sink, tile, len(plain)); err != nil || !bytes.Equal(sink.got, plain[chunkTarget:]) {
		t.Errorf("the last chunk is %v, %v", sink.got, err)
	}
	if _, err := c.Decode(make([]byte, len(plain)), tile); !errors.Is(err, codec.ErrCorrupt) {
		t.Errorf("the damaged chunk gave %v", err)
	}
}

func TestAClaimedSizeIsNotAllocated(t *testing.T) {
	tile, err := Seal([]byte("abc"), 22, nil)
	if err != nil {
		t.Fatal(err)
	}
	copy(tile[12:], recast.Slice[byte]([]uint64{MaxGeneric}))
	copy(tile[genericHeader+16:], recast.Slice[byte]([]uint32{MaxGeneric}))
	if _, err := Unseal(tile, nil); !errors.Is(err, codec.ErrCorrupt) {
		t.Error(err)
	}
}

// FuzzTile decodes any bytes under any pipeline, as cells and as packed strings.
func FuzzTile(f *testing.F) {
	add := func(c *Codec, element datatype.Type, tile []byte) {
		var w wire.Writer
		c.pipeline.Write(&w, 22)
		f.Add([]byte(w), uint8(element), tile)
	}
	for i, chain := range append(chains, "positivedelta", "floatscale:1:0:2") {
		element := integers[i%len(integers)]
		if i > len(chains) {
			element = datatype.Float32
		}
		c := bind(f, chain, element, nil)
		add(c, element, encoded(f, c, bytes.Repeat([]byte{1}, 80)))
	}
	for _, chain := range []string{"rle", "dictionary"} {
		c := bind(f, chain, datatype.ASCII, nil)
		add(c, datatype.ASCII, encoded(f, c.Packed(3), append(recast.Slice[byte]([]uint64{0, 2, 4}), "ababc"...)))
	}
	f.Fuzz(func(t *testing.T, pipeline []byte, code uint8, tile []byte) {
		p, element := Read(&wire.Reader{Rest: pipeline}, 22), datatype.Read(&wire.Reader{Rest: []byte{code}})
		if len(p.Filters) > 4 {
			return
		}
		bound := p.Bind(element, element.Size(), 22, nil)
		c, dst := codec.Codec(bound), make([]byte, math.MaxUint8)
		if p.Packs(element, 22) {
			c = bound.Packed(3)
		}
		if n, err := c.Decode(dst, tile); err == nil && n > len(dst) {
			t.Fatalf("%d bytes in a buffer of %d", n, len(dst))
		}
	})
}

func FuzzGeneric(f *testing.F) {
	key, _ := NewKey(make([]byte, 32))
	for _, key := range []*Key{nil, key} {
		for _, n := range []int{3, 300} {
			tile, _ := Seal(make([]byte, n), 22, key)
			f.Add(tile, key != nil)
		}
	}
	f.Fuzz(func(t *testing.T, tile []byte, encrypted bool) {
		content, err := UnsealAt(t.Context(), &format.Inline{Data: tile}, 0, uint64(len(tile)), map[bool]*Key{true: key}[encrypted])
		if err == nil && uint64(len(content)) != recast.Bits(tile[12:20]) {
			t.Fatalf("%d bytes, where the header says otherwise", len(content))
		}
	})
}
