package proof

import (
	"bytes"
	"encoding/binary"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format/tiledb/filter"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/sparse"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

// noPanic looks at an error because the library turns panics into errors.
func noPanic(t *testing.T, err error) {
	t.Helper()
	if err != nil && strings.Contains(err.Error(), "internal error") {
		t.Fatal(err)
	}
}

// FuzzWords covers what users type: types, shapes, indexes and codecs.
func FuzzWords(f *testing.F) {
	for _, seed := range []string{
		"float32", "S10", "U3", "datetime64[10ms]", "4,256,256", "512x512", "0:10,::2", "...,-1", "::-9223372036854775808",
		"shuffle,gzip:4", "blosc:zstd:3:shuffle", "bitshuffle,lz4", "delta,zstd:-1,crc32c",
	} {
		f.Add(seed)
	}
	shape, plain := nd.Shape{7, 0, 1 << 40}, bytes.Repeat([]byte("01234567"), 9)
	f.Fuzz(func(t *testing.T, text string) {
		if typ, err := nd.ParseType(text); err == nil && !must(nd.ParseType(typ.String())).Equal(typ) {
			t.Errorf("type %v reads back as another", typ)
		}
		if got, err := nd.ParseShape(text); err == nil && got.Cells() < 0 {
			t.Errorf("shape %v has %d cells", got, got.Cells())
		}
		if sel, _, err := nd.ParseSelection(text, shape); err == nil {
			check(t, sel.Check(shape))
		}
		spec, err := codec.Parse(text)
		if err != nil {
			return
		}
		chain, _ := spec.Chain(4)
		for _, c := range chain {
			encoded, decoded := make([]byte, c.Bound(len(plain))), make([]byte, len(plain))
			if n, err := c.Encode(encoded, plain); err == nil {
				if must(c.Decode(decoded, encoded[:n])); !bytes.Equal(decoded, plain) {
					t.Errorf("%v decodes to other bytes", c)
				}
			}
		}
	})
}

// FuzzNpy reads a whole file, and what it reads must survive a copy.
func FuzzNpy(f *testing.F) {
	for _, name := range must(filepath.Glob("../../internal/format/npy/testdata/*.npy")) {
		f.Add(must(os.ReadFile(name)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		opts := &ndslab.Options{Store: storage.NewMemory(), Memory: 16 << 20}
		check(t, storage.WriteFile(ctx, opts.Store, "a.npy", data, storage.Condition{}))
		_, err := ndslab.Copy(ctx, "a.npy", "b.npy", ndslab.CopySpec{}, opts)
		if noPanic(t, err); err != nil {
			return
		}
		for difference, err := range ndslab.Diff(ctx, "a.npy", "b.npy", ndslab.Tolerance{}, opts) {
			if noPanic(t, err); err == nil {
				t.Errorf("the copy differs: %v", difference)
			}
		}
	})
}

// tiles is a TileDB file taken apart, since changes to its compressed bytes would seldom reach a parser.
type tiles struct {
	name   string
	parts  [][]byte // the content of each generic tile, and then the rest of the file
	starts []uint64
}

func splitTiles(name string, data []byte) tiles {
	const headerSize = 34 // version (4), stored size (8), 18 more, the size of the pipeline (4)
	file, at := tiles{name: name}, uint64(0)
	for rest := data; len(rest) >= headerSize; rest = data[at:] {
		size := headerSize + binary.LittleEndian.Uint64(rest[4:]) + uint64(binary.LittleEndian.Uint32(rest[30:]))
		inner, err := filter.Unseal(rest[:min(size, uint64(len(rest)))], nil)
		if err != nil {
			break
		}
		file.parts, file.starts, at = append(file.parts, inner), append(file.starts, at), at+size
	}
	file.parts = append(file.parts, data[at:])
	return file
}

// with is the file with one part replaced. A footer ends with the tiles' offsets, and its own length.
func (f tiles) with(i int, part []byte) (data []byte) {
	parts, moved := slices.Clone(f.parts), map[uint64]uint64{}
	parts[i] = part
	for k, start := range f.starts {
		moved[start] = uint64(len(data))
		data = append(data, must(filter.Seal(parts[k], 22, nil))...)
	}
	footer := slices.Clone(parts[len(f.starts)])
	for at := len(footer) - 16; at >= max(len(footer)-8-8*len(f.starts), 0); at -= 8 {
		if to, ok := moved[binary.LittleEndian.Uint64(footer[at:])]; ok {
			binary.LittleEndian.PutUint64(footer[at:], to)
		}
	}
	return append(data, footer...)
}

// FuzzSparse replaces one part of a sparse array: its schema, an R-tree, offsets,
// statistics, a footer, a column or a commit. Then it queries, verifies and consolidates.
func FuzzSparse(f *testing.F) {
	start := storagetest.NewDisk()
	opts := &ndslab.Options{Store: start}
	check(f, ingest("a.tdb", rows(0, 1, 2, 3, 4, 5), sparse.Spec{Dims: []string{"x"}, Codec: "none", Schema: sparse.Schema{Capacity: 2}}, opts))
	check(f, ingest("a.tdb", rows(3, 6, 7), sparse.Spec{Append: true}, opts))
	check(f, ndslab.Consolidate(ctx, "a.tdb", opts))
	must(ndslab.Vacuum(ctx, "a.tdb", 0, opts))
	must(sparse.Delete(ctx, "a.tdb", "v == 2", opts))
	var all []tiles
	for i, name := range files(start, "a.tdb") {
		all = append(all, splitTiles(name, content(start, name)))
		for k, part := range all[i].parts {
			f.Add(uint(i), uint(k), part)
		}
	}
	f.Fuzz(func(t *testing.T, i, k uint, part []byte) {
		file := all[i%uint(len(all))]
		k %= uint(len(file.parts))
		opts := &ndslab.Options{Store: start.Clone(), Memory: 16 << 20, Workers: 1}
		check(t, storage.WriteFile(ctx, opts.Store, file.name, file.with(int(k), part), storage.Condition{Overwrite: true}))
		var got []string
		a, err := ndslab.OpenSparse(ctx, "a.tdb", opts)
		if err == nil {
			defer a.Close()
			got, err = column(a, sparse.Select{Where: "v > 1 and s != 'a'", Order: sparse.Row}, 0)
		}
		if noPanic(t, err); bytes.Equal(part, file.parts[k]) && strings.Join(got, " ") != "2 3 4" {
			t.Fatalf("with %s as it was, the query gives %v, %v", path.Base(file.name), got, err)
		}
		for damage, err := range ndslab.Verify(ctx, "a.tdb", opts) {
			noPanic(t, err)
			noPanic(t, damage.Err)
		}
		noPanic(t, ndslab.Consolidate(ctx, "a.tdb", opts))
	})
}
