package hdf5_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

// That libhdf5 reads what these tests write is shown in interop/hdf5write.

func check(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func on(store storage.Store) *ndslab.Options { return &ndslab.Options{Store: store, Overwrite: true} }

// diskWith has a fixture as f.h5, or is empty.
func diskWith(fixture string) *storagetest.Disk {
	d := storagetest.NewDisk()
	if fixture != "" {
		must(0, storage.WriteFile(context.Background(), d, "f.h5", must(os.ReadFile(fixtures+fixture)), storage.Condition{}))
	}
	return d
}

func bytesOf(store storage.Store) []byte {
	return must(storage.ReadFile(context.Background(), store, "f.h5", math.MaxInt32))
}

// change makes one commit to f.h5.
func change(store storage.Store, steps func(ctx context.Context, tx *ndslab.Tx) error) error {
	ctx := context.Background()
	tx, err := ndslab.Begin(ctx, "f.h5", on(store))
	if err != nil {
		return err
	}
	defer tx.Abort()
	if err := steps(ctx, tx); err != nil {
		return err
	}
	return tx.Commit(ctx)
}

// show gives the shape, cells and attributes of each object, or says that there is none.
func show(store storage.Store, paths ...string) ([]string, error) {
	ctx, shown := context.Background(), slices.Repeat([]string{"none"}, len(paths))
	root, err := ndslab.OpenGroup(ctx, "f.h5", &ndslab.Options{Store: store})
	if errors.Is(err, fs.ErrNotExist) {
		return shown, nil
	} else if err != nil {
		return nil, err
	}
	defer root.Close()
	for i, path := range paths {
		o, err := root.Open(ctx, path)
		if err == nil {
			shown[i], err = showObject(ctx, o)
		}
		if err != nil && !errors.Is(err, ndslab.ErrNoObject) {
			return nil, err
		}
	}
	return shown, nil
}

func showObject(ctx context.Context, o ndslab.Object) (string, error) {
	defer o.Close()
	var text strings.Builder
	if a, ok := o.(*ndslab.Array); ok {
		cells, err := a.Read(ctx, nil)
		if err != nil {
			return "", err
		}
		fmt.Fprint(&text, cells.Shape, showValue(cells))
	}
	attrs, err := o.Attrs(ctx)
	for _, a := range attrs {
		if err = errors.Join(err, a.Err); a.Value.Shape.Cells() < 20 && a.Err == nil {
			fmt.Fprint(&text, " ", a.Name, "=", showValue(a.Value))
		}
	}
	return text.String(), err
}

func wantShown(t *testing.T, store storage.Store, path, want string) {
	t.Helper()
	if got, err := show(store, path); err != nil || got[0] != want {
		t.Errorf("%s is %s, %v; want %s", path, got, err, want)
	}
}

func oneAttr(name string, value int64) []ndslab.Attr {
	return []ndslab.Attr{{Name: name, Value: nd.Scalar(value)}}
}

func constant(value int64, shape ...int64) nd.Array { return must(nd.Scalar(value).Broadcast(shape)) }

func TestEditsFollowAModel(t *testing.T) {
	for _, fixture := range []string{"old.h5", "new.h5", "v2.h5"} {
		for _, path := range strings.Fields("contiguous compact early plain_edges single fixed rows columns both holes unwritten skipped ours plain") {
			t.Run(fixture+"/"+path, func(t *testing.T) {
				ctx, d, rng := t.Context(), diskWith(fixture), rand.New(rand.NewPCG(1, uint64(len(path))))
				check(t, ndslab.Save(ctx, "f.h5/ours", constant(1, 300, 3), ndslab.Spec{Chunks: nd.Shape{1, 1}}, on(d)),
					ndslab.Save(ctx, "f.h5/plain", constant(1, 5, 3), ndslab.Spec{Codec: "none"}, on(d)))
				read := func() nd.Array {
					a := must(ndslab.OpenArray(ctx, "f.h5/"+path, on(d)))
					defer a.Close()
					return must(must(a.Read(ctx, nil)).Convert(nd.Int64))
				}
				model, grows := read(), slices.Contains(strings.Fields("rows both holes ours plain"), path)
				for step := range int64(12) {
					w := must(ndslab.Edit(ctx, "f.h5/"+path, on(d)))
					sel := randomSelection(rng, model.Shape)
					check(t, w.Write(ctx, sel, nd.Scalar(step)), nd.Copy(model.Slice(sel), constant(step, sel.Shape()...)))
					if grows && step%2 == 1 {
						rows := must(constant(100+step, append(nd.Shape{1 + rng.Int64N(60)}, model.Shape[1:]...)...).Convert(nd.Int64))
						check(t, w.Append(ctx, rows))
						model = nd.Wrap(nd.Int64, w.Shape(), append(model.Data, rows.Data...))
					}
					check(t, w.Commit(ctx))
					if got := read(); !bytes.Equal(got.Data, model.Data) {
						t.Fatalf("after step %d: %s, want %s", step, showValue(got), showValue(model))
					}
				}
			})
		}
	}
}

// Odd types are stored again exactly, or refused.
func TestEditKeepsStoredTypes(t *testing.T) {
	ctx, d := t.Context(), diskWith("types.h5")
	root := must(ndslab.OpenGroup(ctx, "f.h5", on(d)))
	defer root.Close()
	for e := range root.Walk(ctx) {
		if a, ok := e.Object.(*ndslab.Array); ok {
			cells, err := a.Read(ctx, nil)
			if err != nil { // it refers to a file that is not on this disk
				continue
			}
			want, w := must(show(d, a.Path()))[0], must(ndslab.Edit(ctx, "f.h5"+a.Path(), on(d)))
			check(t, w.Write(ctx, nil, cells), w.Commit(ctx))
			wantShown(t, d, a.Path(), want)
		}
	}
	for path, value := range map[string]nd.Array{
		"twelve_bits": nd.Scalar(int16(2048)), "three_bytes": nd.Scalar(uint32(1 << 24)), "odd_float": nd.Scalar(float32(1e10)),
		"terminated": nd.Scalar("a\x00b"), "objects": asRefs("/grid//[0:1,0:1]"),
	} {
		w := must(ndslab.Edit(ctx, "f.h5/"+path, on(d)))
		if err := w.Write(ctx, nil, value); !errors.Is(err, nd.ErrConvert) {
			t.Errorf("%s takes %s: %v", path, showValue(value), err)
		}
		w.Abort()
	}
	// bfloat16 has 8 bits, so these two lie halfway, and go to the even neighbour.
	w := must(ndslab.Edit(ctx, "f.h5/float_bfloat16be", on(d)))
	check(t, w.Write(ctx, nd.Shape{4}.All(), nd.From([]float32{257, 259, 511.5, float32(math.NaN())})), w.Commit(ctx))
	wantShown(t, d, "float_bfloat16be", "(16,)[256 260 512 NaN 4 5 6 7 8 9 10 11 12 13 14 15]")
}

func asRefs(texts ...string) nd.Array {
	a := nd.From(texts)
	a.Type = nd.Reference
	return a
}

func TestNewReferences(t *testing.T) {
	d := diskWith("")
	regions := asRefs("/x//[0:2]", "/x//(2)(0)", "/x//{0:2:2:1}", "/x//[...]", "/x//[]", "/x//(5000000000)", "/x//[0:1][7:5000000000]", "")
	check(t, change(d, func(ctx context.Context, tx *ndslab.Tx) error {
		check(t, tx.Save(ctx, "x", constant(1, 3), ndslab.Spec{}))
		w := must(tx.Create(ctx, "objects", nd.Shape{3}, ndslab.Spec{Type: nd.Reference}))
		return errors.Join(w.Write(ctx, nil, asRefs("/", "/x", "")), w.Write(ctx, nd.Selection{nd.Between(2, 3)}, asRefs("/objects")),
			tx.Save(ctx, "regions", regions, ndslab.Spec{Settings: map[string]string{"references": "region"}}),
			tx.SetAttrs(ctx, "x", []ndslab.Attr{{Name: "any", Value: asRefs("/x//@any", "/x//[1:2]", "/x")}}))
	}))
	wantShown(t, d, "objects", "(3,)['/' '/x' '/objects']")
	wantShown(t, d, "regions", "(8,)"+showValue(regions))
	wantShown(t, d, "x", "(3,)[1 1 1] any=['/x//@any' '/x//[1:2]' '/x']")
	for _, text := range []string{"/missing", "#96"} {
		if err := ndslab.Save(t.Context(), "f.h5/bad", asRefs(text), ndslab.Spec{}, on(d)); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("a reference to %s gives %v", text, err)
		}
	}
}

func TestWorkDoesNotGrowWithTheFile(t *testing.T) {
	ctx, d := t.Context(), diskWith("")
	check(t, change(d, func(ctx context.Context, tx *ndslab.Tx) error {
		for i := range 20_000 {
			check(t, tx.Link(ctx, ndslab.Link{Name: fmt.Sprint("g/", i), Kind: ndslab.SoftLink, Target: "/"}), tx.SetAttrs(ctx, "g", oneAttr(fmt.Sprint(i), 1)))
		}
		return errors.Join(tx.Save(ctx, "chunked", constant(1, 30_000), ndslab.Spec{Chunks: nd.Shape{1}, Codec: "none"}),
			tx.Save(ctx, "run", constant(1, 3, 1_000_000), ndslab.Spec{Codec: "none"}))
	}))
	edit := func(path string, sel nd.Selection) func(context.Context, *ndslab.Tx) error {
		return func(ctx context.Context, tx *ndslab.Tx) error {
			return must(tx.Edit(ctx, path)).Write(ctx, sel, nd.Scalar(int64(2)))
		}
	}
	check(t, change(d, edit("chunked", nd.Shape{1}.All()))) // which turns its index into a tree
	for name, c := range map[string]struct {
		most  int64
		steps func(context.Context, *ndslab.Tx) error
	}{
		"link": {8 << 10, func(ctx context.Context, tx *ndslab.Tx) error {
			return tx.Save(ctx, "g/7", constant(2, 1), ndslab.Spec{})
		}},
		"attribute": {8 << 10, func(ctx context.Context, tx *ndslab.Tx) error { return tx.SetAttrs(ctx, "g", oneAttr("new", 2)) }},
		"chunk":     {16 << 10, edit("chunked", nd.Selection{nd.Between(9000, 9001)})},
		"run":       {1 << 20, edit("run", nd.Shape{1, 1}.All())},
	} {
		store, counter := storagetest.Count(d)
		check(t, change(store, c.steps))
		if written, read := counter.Bytes("WriteAt"), counter.Bytes("ReadAt"); written > c.most || read > c.most+256<<10 {
			t.Errorf("a change to one %s wrote %d bytes and read %d", name, written, read)
		}
	}
	run := must(ndslab.OpenArray(ctx, "f.h5/run", on(d)))
	defer run.Close()
	if cells := must(ndslab.Read[int64](ctx, run, nil)); cells[0] != 2 || slices.ContainsFunc(cells[1:], func(v int64) bool { return v != 1 }) {
		t.Error("the run's cells are wrong")
	}
	wantShown(t, d, "g/7", "(1,)[2]")
}

func TestStoreThatCannotEdit(t *testing.T) {
	ctx, d := t.Context(), diskWith("")
	remote, counter := storagetest.Count(storagetest.Remote(d))
	check(t, change(remote, func(ctx context.Context, tx *ndslab.Tx) error {
		return errors.Join(tx.Save(ctx, "a/x", nd.From([]string{"one"}), ndslab.Spec{Attrs: oneAttr("n", 1)}),
			tx.Save(ctx, "y", constant(3, 400_000), ndslab.Spec{Codec: "none"}))
	}))
	wantShown(t, remote, "a/x", "(1,)['one'] n=[1]")
	if written, size := counter.Bytes("WriteAt"), len(bytesOf(d)); written > int64(size) {
		t.Errorf("%d bytes were written for a file of %d", written, size)
	}
	if err := ndslab.SetAttrs(ctx, "f.h5/y", oneAttr("n", 1), on(remote)); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("an edit gives %v", err)
	}
}

func TestSecondWriterAndAbort(t *testing.T) {
	ctx, d := t.Context(), diskWith("old.h5")
	before := bytesOf(d)
	first := must(ndslab.Create(ctx, "f.h5/new", nd.Shape{1 << 18}, ndslab.Spec{Type: nd.Int64, Codec: "none"}, on(d)))
	check(t, first.Write(ctx, nil, nd.Scalar(int64(1))))
	if err := ndslab.SetAttrs(ctx, "f.h5", oneAttr("n", 1), on(d)); !errors.Is(err, storage.ErrLocked) {
		t.Errorf("a second writer gets %v", err)
	}
	killed := d.Crash(1)
	if first.Abort(); !bytes.Equal(bytesOf(d), before) {
		t.Error("an aborted change left a trace")
	}
	if check(t, ndslab.SetAttrs(ctx, "f.h5", oneAttr("n", 1), on(killed))); len(bytesOf(killed)) > len(before)+4096 {
		t.Error("what a killed change left was kept")
	}
	// Bytes past the end that another program left are not ours to drop.
	foreign := append(before, "a program that crashed wrote this"...)
	check(t, storage.WriteFile(ctx, d, "f.h5", foreign, storage.Condition{Overwrite: true}), ndslab.SetAttrs(ctx, "f.h5", oneAttr("n", 1), on(d)))
	if !bytes.HasPrefix(bytesOf(d)[len(before):], foreign[len(before):]) {
		t.Error("another program's bytes were overwritten")
	}
}

// Each commit sets all of an array, its length and an attribute from one number.
func TestReadersBesideAWriter(t *testing.T) {
	store := storage.Local()
	name := copyFixtures(t) + "old.h5"
	commit := func(n int64) error {
		ctx := t.Context()
		tx := must(ndslab.Begin(ctx, name, on(store)))
		defer tx.Abort()
		w := must(tx.Edit(ctx, "rows"))
		err := errors.Join(w.Append(ctx, constant(n, n-w.Shape()[0], 5)), w.Write(ctx, nil, nd.Scalar(n)), w.SetAttrs(ctx, oneAttr("n", n)),
			tx.Save(ctx, fmt.Sprint("many/", strings.Repeat("x", 900), n), constant(n, 9000), ndslab.Spec{Codec: "none"}))
		if n%3 == 0 || err != nil {
			return err
		}
		return tx.Commit(ctx)
	}
	look := func() error {
		ctx := t.Context()
		root, err := ndslab.OpenGroup(ctx, name, nil)
		if err != nil {
			return err
		}
		defer root.Close()
		many, err := root.Open(ctx, "many")
		if err != nil {
			return err
		}
		defer many.Close()
		o, err := root.Open(ctx, "rows")
		if err != nil {
			return err
		}
		defer o.Close()
		_, unlisted := many.(*ndslab.Group).Links(ctx)
		cells, unread := ndslab.Read[int64](ctx, o.(*ndslab.Array), nil)
		attrs, err := o.Attrs(ctx)
		if err = errors.Join(unlisted, unread, err); err != nil {
			return err
		}
		if n := must(nd.Values[int64](attrs[0].Value))[0]; !slices.Equal(cells, slices.Repeat([]int64{n}, 5*int(n))) {
			return fmt.Errorf("version %d has the cells %v", n, cells)
		}
		return nil
	}
	check(t, commit(7))
	var done atomic.Bool
	var readers sync.WaitGroup
	for range 2 {
		readers.Go(func() {
			for !done.Load() {
				if err := look(); err != nil && !errors.Is(err, storage.ErrChanged) { // commits may have reused its space
					t.Error(err)
					return
				}
			}
		})
	}
	defer readers.Wait()
	defer done.Store(true)
	for n := int64(8); n < 60; n++ {
		check(t, commit(n))
	}
}

// FuzzEdit changes damaged files, which may fail but must not panic or hang.
func FuzzEdit(f *testing.F) {
	for _, name := range []string{"old.h5", "new.h5"} {
		f.Add(must(os.ReadFile(fixtures + name)))
	}
	f.Add(bytesOf(tornDisk(f)))
	f.Fuzz(func(t *testing.T, data []byte) {
		d := storage.NewMemory()
		check(t, storage.WriteFile(t.Context(), d, "f.h5", data, storage.Condition{}))
		if err := change(d, everyKindOfChange); err != nil && strings.Contains(err.Error(), "internal error") {
			t.Fatal(err) // a panic that the root package caught
		}
	})
}

func TestNamesWithOneHash(t *testing.T) {
	var twins []string
	for i, seen := 0, map[uint32]string{}; twins == nil; i++ {
		name := strconv.Itoa(i)
		if other, ok := seen[wire.Checksum([]byte(name))]; ok {
			twins = []string{name, other}
		}
		seen[wire.Checksum([]byte(name))] = name
	}
	d := crowded(t)
	for i, name := range append(twins, twins[0]) {
		check(t, ndslab.Save(t.Context(), "f.h5/many/"+name, constant(int64(i), 1), ndslab.Spec{}, on(d)),
			ndslab.SetAttrs(t.Context(), "f.h5/many", oneAttr(name, int64(i)), on(d)))
	}
	wantShown(t, d, "many/"+twins[0], "(1,)[2]")
	wantShown(t, d, "many/"+twins[1], "(1,)[1]")
	if got, want := must(show(d, "many"))[0], fmt.Sprintf("=[0] %s=[2] %s=[1]", twins[0], twins[1]); !strings.HasSuffix(got, want) {
		t.Errorf("the attributes end in %s, not %s", got[len(got)-len(want):], want)
	}
}

func BenchmarkSmallArrays(b *testing.B) {
	name, cells := b.TempDir()+"/f.h5", nd.From([]int64{1, 2, 3, 4})
	tx := must(ndslab.Begin(b.Context(), name, nil))
	defer tx.Abort()
	for i := range b.N {
		check(b, tx.Save(b.Context(), strconv.Itoa(i), cells, ndslab.Spec{Attrs: oneAttr("n", 1)}))
	}
	check(b, tx.Commit(b.Context()))
}
