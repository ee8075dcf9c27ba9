package hdf5_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

const fixtures = "testdata/read/"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func openIn(t testing.TB, store storage.Store, name string, opts format.Options) format.Container {
	t.Helper()
	c, err := hdf5.Format{}.Open(t.Context(), format.Place{Store: store, Name: name}, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func openFixture(t testing.TB, name string) format.Container {
	t.Helper()
	return openIn(t, storage.Local(), fixtures+name, format.Options{})
}

// copyFixtures gives a folder of them that a test may change.
func copyFixtures(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "files")
	if err := os.CopyFS(dir, os.DirFS(fixtures)); err != nil {
		t.Fatal(err)
	}
	return filepath.ToSlash(dir) + "/"
}

func readCells(ctx context.Context, d format.Dataset, sel nd.Selection) (nd.Array, error) {
	a := nd.New(d.Info().Type.Native(), sel.Shape())
	return a, dense.NewJob(exec.Config{Memory: 64 << 20}).Read(ctx, d, sel, a)
}

// readText shows all of a dataset's values.
func readText(ctx context.Context, c format.Container, path string) (string, error) {
	o, err := c.Lookup(ctx, path)
	if err != nil {
		return "", err
	}
	d := o.(format.Dataset)
	a, err := readCells(ctx, d, d.Info().Shape.All())
	return showValue(a), err
}

func showValue(value any) string {
	var items []any
	switch v := value.(type) {
	case nd.Array:
		for cell := range v.Cells() {
			items = append(items, v.Value(cell))
		}
	case []any:
		items = v
	case string:
		return "'" + v + "'"
	default:
		return fmt.Sprint(v)
	}
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = showValue(item)
	}
	return "[" + strings.Join(texts, " ") + "]"
}

func wantText(t *testing.T, c format.Container, path, want string) {
	t.Helper()
	if got, err := readText(t.Context(), c, path); err != nil || got != want {
		t.Errorf("%s is %s, %v; want %s", path, got, err, want)
	}
}

func wantFailure(t *testing.T, c format.Container, path string, kind error, mention string) {
	t.Helper()
	if _, err := readText(t.Context(), c, path); !errors.Is(err, kind) || !strings.Contains(err.Error(), mention) {
		t.Errorf("%s gives %v; want %v that mentions %s", path, err, kind, mention)
	}
}

// expectedOf is what a numeric fixture holds; see make.py.
func expectedOf(ctx context.Context, d format.Dataset) nd.Array {
	for _, attr := range must(d.Attrs(ctx)) {
		if attr.Name == "expected" {
			return attr.Value
		}
	}
	values := make([]float64, d.Info().Shape.Cells())
	for i := range values {
		values[i] = float64(i)
	}
	want := nd.From(values)
	return nd.Wrap(want.Type, d.Info().Shape, want.Data)
}

func randomSelection(rng *rand.Rand, shape nd.Shape) nd.Selection {
	sel := shape.All()
	for i, n := range shape {
		if n > 0 {
			start, step := rng.Int64N(n), 1+rng.Int64N(4)
			sel[i] = nd.Range{Start: start, Count: 1 + rng.Int64N((n-1-start)/step+1), Step: step}
		}
	}
	return sel
}

func TestReadNumbers(t *testing.T) {
	const layouts = "contiguous scalar null compact early plain_edges single fixed rows columns both holes unwritten skipped "
	const virtuals = "joined reshaped irregular overlapping growing numbered external"
	for file, paths := range map[string]string{
		"old.h5": layouts + "soft many/d00 many/d39 links/up/links/out",
		"new.h5": layouts + "soft many/d00 many/d39 links/up/links/out",
		"v2.h5":  layouts + "compressed/d00 compressed/d59",
		"types.h5": "float_bfloat16le float_bfloat16be float_f8e4m3 ieee_f16be native_ldouble " +
			"three_bytes odd_float twelve_bits scaled offset",
		"virtual.h5": virtuals, "virtual2.h5": virtuals,
	} {
		for path := range strings.FieldsSeq(paths) {
			t.Run(file+"/"+path, func(t *testing.T) {
				ctx, rng := t.Context(), rand.New(rand.NewPCG(1, 2))
				d := must(openFixture(t, file).Lookup(ctx, path)).(format.Dataset)
				want := expectedOf(ctx, d)
				if !slices.Equal(d.Info().Shape, want.Shape) {
					t.Fatalf("shape %v, want %v", d.Info().Shape, want.Shape)
				}
				for i, sel := 0, want.Shape.All(); i < 40; i, sel = i+1, randomSelection(rng, want.Shape) {
					got := must(must(readCells(ctx, d, sel)).Convert(nd.Float64))
					if got, want := showValue(got), showValue(want.Slice(sel)); got != want {
						t.Fatalf("%v is %s, want %s", sel, got, want)
					}
				}
			})
		}
	}
}

func TestReadTypes(t *testing.T) {
	c := openFixture(t, "types.h5")
	for _, test := range [][3]string{
		{"complex_f16le", "complex64", "[(1+2i) (-0-3i)]"},
		{"complex_f32le", "complex64", "[(1+2i) (-0-3i)]"},
		{"complex_f64be", "complex128", "[(1+2i) (-0-3i)]"},
		{"matlab", "complex128", "[(1+2i) (3+4i)]"},
		{"swapped", "complex64", "[(1+2i) (3+4i)]"},
		{"bool", "bool", "[true false]"},
		{"enum", "enum<int16>", "[5 -1]"},
		{"times", "datetime64[D]", "[2001-02-03]"},
		{"spaces", "S5", "['a b']"},
		{"terminated", "S5", "['ab']"},
		{"texts", "str", "['é' '' 'none' 'none']"},
		{"lists", "list<int16>", "[[1 2 3] []]"},
		{"records", "{n: int8, name: str, to: ref, v: float32[2]}", "[[1 'one' '/bool' [2 3]]]"},
		{"objects", "ref", "['/' '/grid' '']"},
		{"regions", "ref", "['/grid//[1:3,2:3]' '/grid//{0:3:2:1,1:1:1:1}' '/grid//(0,0)(1,1)(2,2)(3,3)']"},
		{"references", "ref", `['/grid' '/grid//{0:2:2:1,1:2:2:1}' '///@empty' '"sources/a.h5":/data' '']`},
	} {
		wantText(t, c, test[0], test[2])
		if got := must(c.Lookup(t.Context(), test[0])).(format.Dataset).Info().Type.String(); got != test[1] {
			t.Errorf("%s has type %s, want %s", test[0], got, test[1])
		}
	}
	if _, ok := must(c.Lookup(t.Context(), "record_type")).(format.NamedType); !ok {
		t.Error("record_type is not a named type")
	}
	if dims := must(c.Lookup(t.Context(), "grid")).(format.Dataset).Info().Dims; !slices.Equal(dims, []string{"y", "x"}) {
		t.Errorf("grid has axes %q", dims)
	}
	attrs := must(must(c.Lookup(t.Context(), "/")).Attrs(t.Context()))
	if showValue(attrs[0].Value) != "['']" || attrs[0].Null || !attrs[1].Null {
		t.Errorf("the empty and the null attribute are %v", attrs)
	}
}

func TestReadOrder(t *testing.T) {
	for file, want := range map[string][2]string{"old.h5": {"d00", "a00"}, "new.h5": {"d39", "a11"}} {
		g := must(openFixture(t, file).Lookup(t.Context(), "many")).(format.Group)
		links, attrs := must(g.Links(t.Context())), must(g.Attrs(t.Context()))
		if len(links) != 40 || len(attrs) != 13 || [2]string{links[0].Name, attrs[0].Name} != want {
			t.Errorf("%s: %d links from %s, %d attributes from %s", file, len(links), links[0].Name, len(attrs), attrs[0].Name)
		}
		if large := attrs[12]; large.Err != nil || must(nd.Values[int16](large.Value))[2499] != 2499 {
			t.Errorf("%s: the large attribute is %v, %v", file, large.Value, large.Err)
		}
	}
}

func TestReadLinks(t *testing.T) {
	c := openFixture(t, "old.h5")
	wantFailure(t, c, "loop", format.ErrLimit, "cycle")
	wantFailure(t, c, "dangling", format.ErrNoObject, "/nothing")
	wantFailure(t, c, "many/d", format.ErrNoObject, `"d"`)
	wantFailure(t, c, "scalar/x", format.ErrNoObject, "not a group")
	if there, back := must(c.Lookup(t.Context(), "contiguous")), must(c.Lookup(t.Context(), "links/out")); there.ID() != back.ID() {
		t.Errorf("an object has IDs %q and, by way of another file, %q", there.ID(), back.ID())
	}
}

func TestReadMissingSource(t *testing.T) {
	dir := copyFixtures(t)
	version := func() string {
		joined := must(openIn(t, storage.Local(), dir+"virtual.h5", format.Options{}).Lookup(t.Context(), "joined"))
		return must(joined.Version(t.Context()))
	}
	before := version()
	if err := errors.Join(os.Remove(dir+"sources/b.h5"), os.Truncate(dir+"sources/raw", 20)); err != nil {
		t.Fatal(err)
	}
	if version() == before {
		t.Error("the version does not depend on the sources")
	}
	c := openIn(t, storage.Local(), dir+"virtual.h5", format.Options{})
	wantFailure(t, c, "joined", fs.ErrNotExist, "sources/b.h5")
	wantFailure(t, c, "growing", fs.ErrNotExist, "sources/b.h5")
	wantFailure(t, c, "short", format.ErrCorrupt, "sources/a.h5")
	wantFailure(t, c, "external", format.ErrCorrupt, "sources/raw")
	wantFailure(t, c, "cycle", format.ErrCorrupt, "its own source")
	first := must(readCells(t.Context(), must(c.Lookup(t.Context(), "joined")).(format.Dataset), nd.Selection{nd.Between(0, 2)}))
	if got := showValue(first); got != "[1 2]" {
		t.Errorf("the half that is there is %s", got)
	}
	c = openIn(t, storage.Local(), dir+"virtual.h5", format.Options{FillMissing: true})
	wantText(t, c, "joined", "[1 2 -1 -1]")
	wantText(t, c, "short", "[2 -1 -1 -1]")
	wantText(t, c, "external", "[0 1 0 0 0 5 6 7 8 9 10 11]")
}

func TestReadStaysInPlace(t *testing.T) {
	dir := copyFixtures(t)
	secret := dir + "../secret"
	err := errors.Join(os.WriteFile(secret, []byte{1, 0, 2, 0}, 0o600), os.Remove(dir+"sources/raw"), os.Symlink(secret, dir+"sources/raw"))
	if err != nil {
		t.Fatal(err)
	}
	c := openIn(t, storage.Local(), dir+"virtual.h5", format.Options{FillMissing: true})
	wantFailure(t, c, "outside", fs.ErrPermission, "../secret")
	wantFailure(t, c, "external", fs.ErrPermission, "sources/raw")
	wantText(t, openIn(t, storage.Local(), dir+"virtual.h5", format.Options{ExternalDirs: []string{dir + ".."}}), "outside", "[1 2]")

	elsewhere := filepath.ToSlash(t.TempDir()) + "/link.h5"
	if err := os.Symlink(dir+"virtual.h5", elsewhere); err != nil {
		t.Fatal(err)
	}
	wantText(t, openIn(t, storage.Local(), elsewhere, format.Options{}), "joined", "[1 2 3 4]")
}

func TestReadRemote(t *testing.T) {
	disk := storagetest.NewDisk()
	if err := disk.Import(fixtures); err != nil {
		t.Fatal(err)
	}
	store, count := storagetest.Count(storagetest.Remote(disk))
	c := openIn(t, store, "virtual.h5", format.Options{Cache: 16 << 20})
	wantText(t, c, "joined", "[1 2 3 4]")
	if reads := count.Calls("ReadAt"); len(reads) != 5 {
		t.Errorf("want one request for each file's metadata and one for each source's cells; got %v", reads)
	}
	wantFailure(t, c, "outside", fs.ErrNotExist, "outside the store")
	if err := c.Close(); err != nil || count.Open() != 0 {
		t.Errorf("closing gives %v, and leaves %d files open", err, count.Open())
	}
}

// A failed request must never pass for a missing chunk, link or source.
func TestReadFaults(t *testing.T) {
	for _, test := range [][2]string{{"old.h5", "holes"}, {"new.h5", "links/out"}, {"virtual.h5", "numbered"}, {"virtual.h5", "external"}, {"types.h5", "references"}} {
		want := must(readText(t.Context(), openFixture(t, test[0]), test[1]))
		for n := 1; ; n++ {
			fault := &storagetest.Fault{N: n}
			at := format.Place{Store: fault.Wrap(storage.Local()), Name: fixtures + test[0]}
			c, err := hdf5.Format{}.Open(t.Context(), at, format.Options{FillMissing: true})
			var got string
			if err == nil {
				got, err = readText(t.Context(), c, test[1])
				err = errors.Join(err, c.Close())
			}
			if err == nil && got != want {
				t.Errorf("%v with %v failing is %s", test, fault.Struck(), got)
			}
			if fault.Struck() == nil {
				break
			}
		}
	}
}
