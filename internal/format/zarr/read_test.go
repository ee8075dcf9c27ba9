package zarr_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

var ctx = context.Background()

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func on(s storage.Store) *ndslab.Options { return &ndslab.Options{Store: s} }

func read[T nd.Element](s storage.Store, location string) ([]T, error) {
	a, err := ndslab.OpenArray(ctx, location, on(s))
	if err != nil {
		return nil, err
	}
	defer a.Close()
	return ndslab.Read[T](ctx, a, nil)
}

func want(t *testing.T, s storage.Store, location string, cells ...int64) {
	t.Helper()
	if got, err := read[int64](s, location); err != nil || !slices.Equal(got, cells) {
		t.Errorf("%s holds %v, %v; want %v", location, got, err, cells)
	}
}

func fixtures(t testing.TB) *storagetest.Disk {
	d := storagetest.NewDisk()
	check(t, d.Import("testdata"))
	return d
}

// unlisted is a store like a web server.
type unlisted struct{ storage.Store }

func (unlisted) List(context.Context, string) ([]storage.Info, error) {
	return nil, errors.ErrUnsupported
}

func paths(s storage.Store, location string) (all []string, err error) {
	g, err := ndslab.OpenGroup(ctx, location, on(s))
	if err != nil {
		return nil, err
	}
	defer g.Close()
	for e := range g.Walk(ctx) {
		all, err = append(all, e.Path), errors.Join(err, e.Err)
	}
	return all, err
}

var grid = append([]int64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, slices.Repeat([]int64{-1}, 12)...)

func TestReadFixtures(t *testing.T) {
	d := fixtures(t)
	for _, s := range []storage.Store{d, unlisted{storagetest.Remote(d)}} {
		for _, root := range []string{"v2.zarr", "v3.zarr"} {
			if got := must(paths(s, root)); !slices.Equal(got, []string{"/g", "/g/grid", "/words"}) {
				t.Errorf("%s lists %q", root, got)
			}
			if got := must(read[string](s, root+"/words")); !slices.Equal(got, []string{"a", "", "é"}) {
				t.Errorf("%s has words %q", root, got)
			}
			want(t, s, root+"/g/grid", grid...)
		}
	}
}

func TestReadsOnlyWhatIsNeeded(t *testing.T) {
	s, counter := storagetest.Count(storagetest.Remote(storage.NewMemory()))
	cells := nd.From(storagetest.Noise(1 << 20))
	check(t, ndslab.Save(ctx, "a.zarr", cells, ndslab.Spec{Chunks: nd.Shape{1024}, Shards: nd.Shape{1 << 19}, Codec: "crc32c"}, on(s)))
	a := must(ndslab.OpenArray(ctx, "a.zarr", on(s)))
	defer a.Close()
	const index, chunk = 512*16 + 4, 1024 + 4
	for i, bytes := range []int64{index + chunk, chunk} {
		counter.Reset()
		must(ndslab.Read[uint8](ctx, a, nd.Selection{nd.Between(int64(i)<<12, int64(i)<<12+10)}))
		if opened := counter.Calls("Open", "Stat", "List"); len(opened) != 1 || counter.Bytes("ReadAt") != bytes {
			t.Errorf("read %d took %v and %d bytes, not %d", i, opened, counter.Bytes("ReadAt"), bytes)
		}
	}
}

func TestDeniedIsNotMissing(t *testing.T) {
	s := storagetest.Intercept(storagetest.Remote(fixtures(t)), func(c storagetest.Call) error {
		if strings.HasSuffix(c.Name, "grid/1.0") {
			return fs.ErrPermission
		}
		return nil
	})
	if _, err := read[int64](s, "v2.zarr/g/grid"); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v", err)
	}
}

func TestOpenArrayNoticesReplacement(t *testing.T) {
	for name, change := range map[string]func(s storage.Store) error{
		"removed": func(s storage.Store) error { return s.Remove(ctx, "a.zarr") },
		"replaced": func(s storage.Store) error {
			return ndslab.Save(ctx, "a.zarr", nd.From([]float64{3, 4}), ndslab.Spec{}, &ndslab.Options{Store: s, Overwrite: true})
		},
	} {
		s := storage.NewMemory()
		check(t, ndslab.Save(ctx, "a.zarr", nd.From([]int64{1, 2}), ndslab.Spec{}, on(s)))
		a := must(ndslab.OpenArray(ctx, "a.zarr", on(s)))
		check(t, ndslab.SetAttrs(ctx, "a.zarr", []ndslab.Attr{{Name: "harmless", Value: nd.Scalar(true)}}, on(s)))
		must(ndslab.Read[int64](ctx, a, nil))
		check(t, change(s))
		if got, err := ndslab.Read[int64](ctx, a, nil); !errors.Is(err, storage.ErrChanged) {
			t.Errorf("%s: read %v, %v", name, got, err)
		}
	}
}

func TestConsolidatedNamesStayInside(t *testing.T) {
	s := storage.NewMemory()
	const group = `"zarr_format": 3, "node_type": "group"`
	doc := fmt.Sprintf(`{%s, "consolidated_metadata": {"metadata": {"../b": {%[1]s}}}}`, group)
	check(t, storage.WriteFile(ctx, s, "a.zarr/zarr.json", []byte(doc), storage.Condition{}))
	if got, err := paths(unlisted{s}, "a.zarr"); !errors.Is(err, ndslab.ErrCorrupt) {
		t.Errorf("listed %q, %v", got, err)
	}
}

// FuzzFile replaces one file of the fixtures, and reads all that it can.
func FuzzFile(f *testing.F) {
	var names []string
	check(f, fs.WalkDir(os.DirFS("testdata"), ".", func(name string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() && strings.Contains(name, ".zarr") {
			f.Add(uint8(len(names)), must(os.ReadFile("testdata/"+name)))
			names = append(names, name)
		}
		return err
	}))
	start := fixtures(f)
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		d, name := start.Clone(), names[int(which)%len(names)]
		check(t, storage.WriteFile(ctx, d, name, data, storage.Condition{Overwrite: true}))
		for _, s := range []storage.Store{d, unlisted{d}} {
			if err := explore(s, name[:len("v2.zarr")]); err != nil && strings.Contains(err.Error(), "internal error") {
				t.Fatal(err)
			}
		}
	})
}

func explore(s storage.Store, location string) error {
	g, err := ndslab.OpenGroup(ctx, location, &ndslab.Options{Store: s, Memory: 8 << 20})
	if err != nil {
		return err
	}
	defer g.Close()
	_, all := g.Attrs(ctx)
	for e := range g.Walk(ctx) {
		if a, ok := e.Object.(*ndslab.Array); ok && a.Shape().Bytes(a.Type().Size) < 1<<12 {
			_, err = a.Read(ctx, nil)
		}
		all = errors.Join(all, e.Err, err)
	}
	return all
}
