package proof

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/sparse"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

func symlink(t *testing.T, target, name string) {
	if err := os.Symlink(target, name); err != nil {
		t.Skip("this system makes no symbolic links:", err)
	}
}

func TestSavingThroughALinkThatLeadsNowhereNamesIt(t *testing.T) {
	t.Chdir(t.TempDir())
	symlink(t, "absent", "link")
	locations := []string{"link/c.zarr", "link/c.tdb", "link/c.npy"}
	for _, ext := range []string{".h5", ".zarr", ".tdb"} {
		symlink(t, "absent"+ext, "c"+ext)
		locations = append(locations, "c"+ext+"/a", "link/c"+ext+"/a")
	}
	for _, location := range locations {
		err := ndslab.Save(t.Context(), location, nd.New(nd.Int32, nd.Shape{3}), ndslab.Spec{}, nil)
		damaged := location == "c.zarr/a" && errors.Is(err, ndslab.ErrCorrupt) // a store whose files are not fetched
		if !errors.Is(err, storage.ErrDangling) && !damaged {
			t.Errorf("%s: got %v, want the link as the cause", location, err)
		}
	}
}

func TestCopyOntoItsOwnSource(t *testing.T) {
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) {
			dir, name := t.TempDir(), "c"+k.ext
			t.Chdir(dir)
			check(t, save("g/a", 1, 2, 3)(k, nil))
			check(t, os.MkdirAll("deep/er", 0o777))
			symlink(t, name, "alias"+k.ext)
			symlink(t, "..", "deep/up")
			symlink(t, "deep/er", "down")
			containers := []string{
				name, "./" + name, dir + "/" + name, "file://" + dir + "/" + name, "file://" + dir + "/%63" + k.ext,
				"deep/../" + name, "deep//up/" + name, "down/../../" + name, "missing/../" + name, "alias" + k.ext,
			}
			inners := []string{"", "/", "/g", "/g/a", "/g/a/", "//g/./a", "/g/x/../a", "/g/a/.."}
			switch k.ext {
			case npy.ext:
				inners = inners[:2]
				fallthrough
			case hdf5.ext:
				check(t, os.Link(name, "hard"+k.ext))
				containers = append(containers, "hard"+k.ext)
			}
			var spellings []string
			for _, container := range containers {
				for _, inner := range inners {
					spellings = append(spellings, container+inner)
				}
			}
			if k.ext == tiledb.ext || k.ext == zarr.ext {
				symlink(t, name+"/g/a", "inner"+k.ext)
				symlink(t, name+"/g", "group"+k.ext)
				spellings = append(spellings, "inner"+k.ext, "group"+k.ext, "group"+k.ext+"/a")
			}
			for _, other := range spellings {
				for _, pair := range [][2]string{{k.at("c", "g/a"), other}, {other, k.at("c", "g/a")}} {
					if a, err := ndslab.OpenArray(ctx, pair[0], nil); err != nil {
						continue // only an array can be sliced, which would show a replacement
					} else {
						check(t, a.Close())
					}
					_, failed := ndslab.Copy(ctx, pair[0], pair[1], ndslab.CopySpec{Slice: ":1", NoAttrs: true}, &ndslab.Options{Overwrite: true})
					if got, err := read[int64](k.at("c", "g/a"), nil); failed == nil || !slices.Equal(got, []int64{1, 2, 3}) {
						t.Fatalf("a copy of %s to %s gives %v, and leaves %v, %v", pair[0], pair[1], failed, got, err)
					}
				}
			}
		})
	}
}

func TestCopyOntoWhatItsSourceLinksTo(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, link := range []ndslab.Link{
		{Name: "soft", Kind: ndslab.SoftLink, Target: "/g/a"},
		{Name: "far", Kind: ndslab.ExternalLink, Target: "/g/a", File: "c.h5"},
	} {
		overwrite, container := &ndslab.Options{Overwrite: true}, map[string]string{"soft": "c.h5", "far": "links.h5"}[link.Name]
		check(t, save("g/a", 1, 2, 3)(hdf5, overwrite))
		tx := must(ndslab.Begin(ctx, container, nil))
		check(t, errors.Join(tx.Link(ctx, link), tx.Commit(ctx)))
		for _, dst := range []string{"c.h5/g/a", "c.h5/g"} {
			_, failed := ndslab.Copy(ctx, container+"/"+link.Name, dst, ndslab.CopySpec{Slice: ":1"}, overwrite)
			if got, err := read[int64]("c.h5/g/a", nil); failed == nil || len(got) != 3 {
				t.Fatalf("a copy of the %s link to %s gives %v, and leaves %v, %v", link.Name, dst, failed, got, err)
			}
		}
	}
}

// Replacing or vacuuming a container never reaches through a symbolic link within it.
func TestRemovalStopsAtSymbolicLinks(t *testing.T) {
	for _, k := range []kind{tiledb, zarr} {
		t.Chdir(t.TempDir())
		precious := []string{"outside/data", storage.TempName("outside/draft")}
		check(t, errors.Join(save("g/a", 1, 2, 3)(k, nil), os.Mkdir("outside", 0o777)))
		for _, name := range precious {
			check(t, os.WriteFile(name, nil, 0o666))
		}
		links := []string{"link", "g/a/link", storage.TempName("g/b")}
		if k.ext == tiledb.ext {
			links = append(links, "g/a/__fragments/__1_1_0123456789abcdef0123456789abcdef_22")
		}
		for _, link := range links {
			symlink(t, must(filepath.Abs("outside")), k.at("c", link))
		}
		must(ndslab.Vacuum(ctx, k.at("c", ""), 0, nil))
		check(t, overwriting(save("", 4))(k, new(ndslab.Options)))
		if left := files(storage.Local(), "outside"); len(left) != len(precious) {
			t.Errorf("%s leaves %q outside", k.name, left)
		}
	}
}

func TestRemoteFileOpensNoLocalPath(t *testing.T) {
	local, opts := filepath.Join(t.TempDir(), "local.h5"), &ndslab.Options{Store: newBucket(storage.NewMemory(), nil)}
	check(t, ndslab.Save(ctx, local+"/a", nd.From([]int64{1}), ndslab.Spec{}, nil))
	for i, file := range []string{local, "file://" + local, strings.Repeat("../", 20) + local} {
		name := fmt.Sprint("dir/", i, ".h5")
		tx := must(ndslab.Begin(ctx, name, opts))
		check(t, errors.Join(tx.Link(ctx, ndslab.Link{Name: "far", Kind: ndslab.ExternalLink, File: file, Target: "/a"}), tx.Commit(ctx)))
		if got, err := read[int64](name+"/far", opts); err == nil {
			t.Errorf("a link to %s gives %v", file, got)
		}
	}
}

var key, secret = []byte("0123456789abcdefghijklmnopqrstuv"), "classified"

func secrets(shape ...int64) nd.Array {
	return must(nd.From(slices.Repeat([]string{secret}, int(nd.Shape(shape).Cells())), shape...).Convert(must(nd.ParseType("S10"))))
}

func TestNothingEncryptedIsWrittenInTheClear(t *testing.T) {
	opts := &ndslab.Options{Store: storage.NewMemory(), Key: key}
	plain := ndslab.Spec{Codec: "none", Attrs: []ndslab.Attr{{Name: secret, Value: nd.Scalar(secret)}}}
	copyTo := func(src, dst string) error {
		_, err := ndslab.Copy(ctx, src, dst, ndslab.CopySpec{}, opts)
		return err
	}
	cells := `[{"x": 1, "v": 1, "s": "classified"}]`
	check(t, errors.Join(
		ndslab.Save(ctx, "c.tdb/dense", secrets(2, 2), plain, opts),
		edit("c.tdb/dense", opts, func(w *ndslab.Writer) error { return w.Append(ctx, secrets(2)) }),
		ingest("c.tdb/sparse", cells, sparse.Spec{Dims: []string{"x"}, Codec: "none", Attrs: plain.Attrs}, opts),
		ingest("c.tdb/sparse", cells, sparse.Spec{Append: true}, opts),
		ndslab.SetAttrs(ctx, "c.tdb", plain.Attrs, opts),
		ndslab.Consolidate(ctx, "c.tdb", opts),
		copyTo("c.tdb", "tree.tdb"), copyTo("c.tdb/dense", "dense.tdb"), copyTo("c.tdb/sparse", "sparse.tdb")))
	must(sparse.Delete(ctx, "c.tdb/sparse", "s == 'classified'", opts))
	for _, k := range []kind{hdf5, zarr, npy} {
		if err := copyTo("c.tdb/dense", k.at("clear", "a")); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("a copy to %s gives %v", k.name, err)
		}
		if err := ndslab.Save(ctx, k.at("clear", "a"), secrets(1), ndslab.Spec{}, opts); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("a save to %s gives %v", k.name, err)
		}
	}
	for _, name := range files(opts.Store, "") {
		if data := content(opts.Store, name); bytes.Contains(data, []byte(secret)) || bytes.Contains(data, key) {
			t.Errorf("%s is in the clear", name)
		}
	}
	// Metadata is compressed, and would hide from that search.
	for _, location := range []string{"c.tdb", "tree.tdb", "tree.tdb/dense", "tree.tdb/sparse", "dense.tdb", "sparse.tdb"} {
		for _, wrong := range [][]byte{nil, bytes.ToUpper(key)} {
			obj, err := ndslab.Open(ctx, location, &ndslab.Options{Store: opts.Store, Key: wrong})
			if err == nil {
				_, err = obj.Attrs(ctx)
			}
			if !errors.Is(err, ndslab.ErrKey) || strings.Contains(err.Error(), "0123456789") {
				t.Errorf("with the key %q, %s gives %v", wrong, location, err)
			}
		}
	}
	must(ndslab.Copy(ctx, "c.tdb/dense", "asked.npy", ndslab.CopySpec{Decrypt: true, NoAttrs: true}, opts))
	if !bytes.Contains(content(opts.Store, "asked.npy"), []byte(secret)) {
		t.Error("a copy that was asked to decrypt has not")
	}
}

func TestScratchFilesAreEncrypted(t *testing.T) {
	for _, key := range [][]byte{nil, key} {
		var spilled []byte
		check(t, rechunk(secrets(64, 1024), key)(func(c storagetest.Call) error {
			if len(spilled) == 0 && c.Op == "Create" {
				spilled = bytes.Join(scratchFiles(t), nil)
			}
			return nil
		}))
		if readable := bytes.Contains(spilled, []byte(secret)); len(spilled) == 0 || readable != (key == nil) {
			t.Errorf("with the key %q, %d bytes spill, and that they are readable is %v", key, len(spilled), readable)
		}
	}
}
