package tiledb_test

import (
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/format/tiledb/filter"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

// fixture is a file, or if it is one generic tile, its content: changes to compressed bytes would seldom reach a parser.
type fixture struct {
	name    string
	content []byte
	sealed  bool
}

// fuzzFixtures is a disk of libtiledb's arrays and of a group of ours, and its files.
func fuzzFixtures(f *testing.F) (*storagetest.Disk, []fixture) {
	disk := storagetest.NewDisk()
	check(f, fs.WalkDir(os.DirFS("testdata"), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasPrefix(name, "filters.tdb/") && !strings.HasPrefix(name, "history.tdb/") {
			return err
		}
		content, err := os.ReadFile("testdata/" + name)
		check(f, err)
		return storage.WriteFile(f.Context(), disk, name, content, storage.Condition{})
	}))
	odd := nd.New(nd.RecordOf(nd.Field{Name: "h", Type: nd.NullableOf(nd.Float16)}, nd.Field{Name: "l", Type: nd.ListOf(nd.Complex64)}), nd.Shape{2, 3})
	check(f, ndslab.Save(f.Context(), "g.tdb/a", odd, ndslab.Spec{Codec: "none", Attrs: []ndslab.Attr{{Name: "odd", Value: odd}}}, on(disk)))

	var files []fixture
	check(f, storagetest.Walk(f.Context(), disk, "", func(name string, info storage.Info) error {
		if info.Dir {
			return nil
		}
		content, err := storage.ReadFile(f.Context(), disk, name, 1<<20)
		file := fixture{name: name, content: content}
		if inner, err := filter.Unseal(content, nil); err == nil && path.Ext(name) != ".tdb" {
			file.content, file.sealed = inner, true
		}
		files = append(files, file)
		return err
	}))
	return disk, files
}

// FuzzContainer replaces one file of an array or group, and reads all of it.
func FuzzContainer(f *testing.F) {
	start, files := fuzzFixtures(f)
	for i, file := range files {
		f.Add(uint(i), file.content)
	}
	f.Fuzz(func(t *testing.T, i uint, content []byte) {
		file, disk := files[i%uint(len(files))], start.Clone()
		if file.sealed {
			content, _ = filter.Seal(content, 22, nil)
		}
		check(t, storage.WriteFile(t.Context(), disk, file.name, content, storage.Condition{Overwrite: true}))
		location, _, _ := strings.Cut(strings.TrimLeft(file.name, "./"), "/")
		if location == "g.tdb" {
			location += "/a"
		}
		a, err := ndslab.OpenArray(t.Context(), location, &ndslab.Options{Store: disk, Memory: 16 << 20})
		errs := []error{err}
		if err == nil {
			defer a.Close()
			sel := a.Shape().All()
			for axis := range sel {
				sel[axis].Count = min(sel[axis].Count, 300)
			}
			if sel.Shape().Bytes(a.Type().Size) < 1<<20 {
				_, err = a.Read(t.Context(), sel)
			}
			_, attrsErr := a.Attrs(t.Context())
			_, detailsErr := a.Details(t.Context())
			errs = append(errs, err, attrsErr, detailsErr)
		}
		for _, err := range errs { // the library turns panics into errors
			if err != nil && strings.Contains(err.Error(), "runtime error") {
				t.Fatal(err)
			}
		}
	})
}
