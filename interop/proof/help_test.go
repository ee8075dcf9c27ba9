package proof

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/sparse"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

var ctx = context.Background()

// effort chooses between a test's quick form and its long one.
func effort(quick, long int) int {
	if os.Getenv("NDSLAB_LONG") != "" {
		return long
	}
	return quick
}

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

// kind is a way to store arrays.
type kind struct {
	name, ext string
	sharded   bool
	settings  map[string]string
}

var (
	hdf5    = kind{name: "hdf5", ext: ".h5"}
	tiledb  = kind{name: "tiledb", ext: ".tdb"}
	zarr    = kind{name: "zarr", ext: ".zarr"}
	zarr2   = kind{name: "zarr2", ext: ".zarr", settings: map[string]string{"version": "2", "consolidated": "true"}}
	shards  = kind{name: "shards", ext: ".zarr", sharded: true}
	npy     = kind{name: "npy", ext: ".npy"}
	grouped = []kind{hdf5, tiledb, zarr, zarr2, shards}
	kinds   = append(slices.Clone(grouped), npy)
)

// at is the location of an object in a container of this kind.
func (k kind) at(container, inner string) string {
	if k.ext == npy.ext {
		inner = ""
	}
	return path.Join(container+k.ext, inner)
}

func (k kind) spec(chunks ...int64) ndslab.Spec {
	spec := ndslab.Spec{Settings: k.settings}
	if k.ext != npy.ext {
		spec.Chunks = chunks
	}
	for i := 0; k.sharded && i < len(chunks); i++ {
		spec.Shards = append(spec.Shards, 2*chunks[i])
	}
	return spec
}

func attr(name string, value int64) []ndslab.Attr {
	return []ndslab.Attr{{Name: name, Value: nd.Scalar(value)}}
}

// edit changes an array, and commits that.
func edit(location string, opts *ndslab.Options, change func(*ndslab.Writer) error) error {
	w, err := ndslab.Edit(ctx, location, opts)
	if err != nil {
		return err
	}
	defer w.Abort()
	if err := change(w); err != nil {
		return err
	}
	return w.Commit(ctx)
}

func read[T nd.Element](location string, opts *ndslab.Options) ([]T, error) {
	a, err := ndslab.OpenArray(ctx, location, opts)
	if err != nil {
		return nil, err
	}
	defer a.Close()
	return ndslab.Read[T](ctx, a, nil)
}

// ingest writes a sparse array with the columns x, v and s, given as rows of JSON.
func ingest(location, rows string, spec sparse.Spec, opts *ndslab.Options) error {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "x", Type: arrow.PrimitiveTypes.Int64},
		{Name: "v", Type: arrow.PrimitiveTypes.Int64},
		{Name: "s", Type: arrow.BinaryTypes.String, Nullable: true},
	}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	if err == nil {
		_, err = sparse.Ingest(ctx, location, must(array.NewRecordReader(schema, []arrow.RecordBatch{batch})), spec, opts)
	}
	return err
}

// rows is JSON for ingest: x counts up from first.
func rows(first int, values ...int) string {
	var all []string
	for i, v := range values {
		all = append(all, fmt.Sprintf(`{"x": %d, "v": %d, "s": "text %d"}`, first+i, v, v))
	}
	return "[" + strings.Join(all, ",") + "]"
}

// column is one column of the cells of a sparse array that a selection gives.
func column(a *ndslab.Sparse, sel sparse.Select, i int) (values []string, err error) {
	r, err := sparse.Query(ctx, a, sel)
	if err != nil {
		return nil, err
	}
	defer r.Release()
	for r.Next() {
		for row := range int(r.RecordBatch().NumRows()) {
			values = append(values, r.RecordBatch().Column(i).ValueStr(row))
		}
	}
	return values, r.Err()
}

// files lists the files beneath a folder.
func files(s storage.Store, dir string) (names []string) {
	_ = storagetest.Walk(ctx, s, dir, func(name string, info storage.Info) error { // what is missing has none
		if !info.Dir {
			names = append(names, path.Join(dir, name))
		}
		return nil
	})
	return names
}

func content(s storage.Store, name string) []byte { return must(storage.ReadFile(ctx, s, name, 1<<30)) }

// bucket behaves as an object store does: a folder is only the start of its files'
// names, so none is empty and they are removed a file at a time, and uploads are hidden.
type bucket struct {
	storage.Store               // takes the requests
	disk          storage.Store // the same files, for looking behind the scenes
}

// newBucket calls before, unless it is nil, ahead of each request.
func newBucket(disk storage.Store, before func(storagetest.Call) error) bucket {
	if before == nil {
		return bucket{storagetest.Remote(disk), disk}
	}
	return bucket{storagetest.Intercept(storagetest.Remote(disk), before), disk}
}

// Objects with temporary names are spelled otherwise on the disk, where those names are its uploads.
var (
	onDisk   = strings.NewReplacer(".ndslab-tmp", ".ndslab-object").Replace
	inBucket = strings.NewReplacer(".ndslab-object", ".ndslab-tmp").Replace
)

func (b bucket) objects(dir string) []string {
	return slices.DeleteFunc(files(b.disk, onDisk(dir)), func(name string) bool { return storage.IsTemp(path.Base(name)) })
}

func (b bucket) Open(ctx context.Context, name string) (storage.Reader, error) {
	return b.Store.Open(ctx, onDisk(name))
}

func (b bucket) Create(ctx context.Context, name string) (storage.Writer, error) {
	return b.Store.Create(ctx, onDisk(name))
}

func (b bucket) Stat(ctx context.Context, name string) (storage.Info, error) {
	info, err := b.Store.Stat(ctx, onDisk(name))
	if info.Dir && len(b.objects(name)) == 0 {
		return storage.Info{}, &fs.PathError{Op: "stat", Path: name, Err: fs.ErrNotExist}
	}
	return info, err
}

func (b bucket) List(ctx context.Context, dir string) (shown []storage.Info, err error) {
	entries, err := b.Store.List(ctx, onDisk(dir))
	for _, e := range entries {
		if !storage.IsTemp(e.Name) && (!e.Dir || len(b.objects(path.Join(dir, e.Name))) > 0) {
			e.Name = inBucket(e.Name)
			shown = append(shown, e)
		}
	}
	if err == nil && shown == nil {
		err = &fs.PathError{Op: "list", Path: dir, Err: fs.ErrNotExist}
	}
	return shown, err
}

func (b bucket) Remove(ctx context.Context, name string) error {
	for _, object := range append(b.objects(name), onDisk(name)) {
		if err := b.Store.Remove(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

// noGoroutinesOutlive fails a test if the library still runs anything once it and its subtests have ended.
func noGoroutinesOutlive(t *testing.T) {
	t.Cleanup(func() {
		stacks := make([]byte, 1<<20)
		for wait := time.Millisecond; ; wait *= 2 {
			all := strings.Split(string(stacks[:runtime.Stack(stacks, true)]), "\n\n")
			all = slices.DeleteFunc(all, func(stack string) bool {
				return !strings.Contains(stack, "github.com/ndslab/") || strings.Contains(stack, "testing.tRunner")
			})
			if len(all) == 0 {
				return
			} else if wait > 10*time.Second {
				t.Fatalf("goroutines are left:\n%s", strings.Join(all, "\n\n"))
			}
			time.Sleep(wait)
		}
	})
}
