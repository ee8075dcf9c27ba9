package proof

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

// replay is one script, run in one way. The script's dice never depend on the way.
type replay struct {
	*testing.T
	script, way *dice
	text        bool
	kind        kind
	remote      bool
	opts        ndslab.Options
	names       int

	mu        sync.Mutex
	history   []version // each is listed before it is committed
	committed int       // the index of the last that is known to be
}

// version is what the array holds after a step.
type version struct {
	model
	location string
	removes  bool // the step removes files that a reader may still want
}

// TestSameAnswer replays each seed's script in many ways. Run one again by its name, such as -run SameAnswer/3/zarr.
func TestSameAnswer(t *testing.T) {
	noGoroutinesOutlive(t)
	var reads, overtaken atomic.Int64
	t.Cleanup(func() {
		t.Log(reads.Load(), "reads beside writers, of which", overtaken.Load(), "lost their files and said so")
	})
	for seed := range effort(6, 60) {
		for i, k := range slices.Concat(grouped, grouped) {
			t.Run(fmt.Sprint(seed, "/", k.name, "/", i), func(t *testing.T) {
				t.Parallel()
				r := &replay{T: t, script: newDice(seed, 0), way: newDice(seed, i+1), kind: k}
				r.start()
				var readers sync.WaitGroup
				turns := make(chan bool, 2)
				defer readers.Wait()
				defer close(turns)
				for range cap(turns) {
					readers.Go(func() {
						for range turns {
							if reads.Add(1); !r.readBeside() {
								overtaken.Add(1)
							}
						}
					})
				}
				for range effort(12, 30) {
					for range cap(turns) - len(turns) {
						turns <- true
					}
					pick(r.script, r.write, r.write, r.write, r.append, r.abandon, r.replace, r.copy, r.tidy)()
					r.compare(r.now().location, r.now().model)
				}
			})
		}
	}
}

func (r *replay) start() {
	r.text = r.script.IntN(3) == 0
	r.opts = ndslab.Options{Memory: pick[int64](r.way, 2<<20, 8<<20, 0), Workers: pick(r.way, 1, 2, 7), Store: storage.NewMemory()}
	dir := ""
	switch store := pick(r.way, "memory", "memory", "bucket", "local"); {
	case store == "local":
		r.opts.Store, dir = nil, r.TempDir()+"/"
	case store == "bucket" && r.kind.ext != hdf5.ext:
		r.opts.Store, r.remote = newBucket(r.opts.Store, nil), true
	}
	m := r.script.cells(pick(r.script, nd.Shape{500}, nd.Shape{23, 31}, nd.Shape{6, 9, 11}, nd.Shape{3, 1, 5, 8}))
	location := r.kind.at(dir+"c", "g/a")
	spec := r.spec(r.kind, m.shape)
	if r.kind.ext == hdf5.ext && spec.Chunks == nil && spec.Codec == "none" {
		spec.Codec = "" // a contiguous array could not grow
	}
	check(r, ndslab.Save(ctx, location, m.array(r.text), spec, &r.opts))
	r.history = []version{{model: m, location: location}}
}

func (r *replay) spec(k kind, shape nd.Shape) ndslab.Spec {
	chunks := make([]int64, len(shape))
	for axis, n := range shape {
		chunks[axis] = n/6 + 1 + r.way.Int64N(n+1)/pick[int64](r.way, 1, 4)
	}
	spec := k.spec(chunks...)
	if spec.Type = pick(r.way, nd.Int64, nd.Int32, nd.Float64); r.text {
		spec.Type, spec.Codec = nd.Text, pick(r.way, "", "none", "gzip:1", "zstd:3")
	} else {
		spec.Codec = pick(r.way, "", "none", "shuffle,gzip:4", "bitshuffle,lz4", "zstd:1", "lz4")
	}
	if k.ext == npy.ext {
		spec.Codec = ""
	}
	return spec
}

func (r *replay) now() version { return r.history[len(r.history)-1] }

// commit tells the readers of a version, and then makes it.
func (r *replay) commit(v version, write func() error) {
	r.mu.Lock()
	r.history = append(r.history, v)
	r.mu.Unlock()
	check(r, write())
	r.mu.Lock()
	r.committed = len(r.history) - 1
	r.mu.Unlock()
}

// scribble makes a few writes that may overlap.
func (r *replay) scribble(w *ndslab.Writer, m model) model {
	for range 1 + r.script.IntN(3) {
		sel := r.script.selection(m.shape)
		if r.script.IntN(3) == 0 {
			m = r.put(w, m, sel)
			continue
		}
		part := r.script.cells(sel.Shape())
		check(r, w.Write(ctx, sel, part.array(r.text)))
		m = m.with(sel, part)
	}
	return m
}

// put writes sel with a list on one axis, in any order and with repeats.
func (r *replay) put(w *ndslab.Writer, m model, sel nd.Selection) model {
	axis, indexes, shape := r.script.IntN(len(sel)), make([]int64, r.script.IntN(8)), sel.Shape()
	shape[axis] = int64(len(indexes))
	part, one, at := r.script.cells(shape), shape.All(), slices.Clone(sel)
	for i := range indexes {
		indexes[i] = r.script.Int64N(m.shape[axis])
		at[axis], one[axis] = nd.Between(indexes[i], indexes[i]+1), nd.Between(int64(i), int64(i)+1)
		m = m.with(at, part.slice(one))
	}
	check(r, w.Put(ctx, sel, axis, indexes, part.array(r.text)))
	return m
}

func (r *replay) edit() *ndslab.Writer {
	w, err := ndslab.Edit(ctx, r.now().location, &r.opts)
	check(r, err)
	return w
}

func (r *replay) write() {
	w := r.edit()
	defer w.Abort()
	r.commit(version{model: r.scribble(w, r.now().model), location: r.now().location}, func() error { return w.Commit(ctx) })
}

func (r *replay) abandon() {
	w := r.edit()
	defer w.Abort()
	r.scribble(w, r.now().model)
}

func (r *replay) append() {
	w, v := r.edit(), r.now()
	defer w.Abort()
	rows := r.script.cells(append(nd.Shape{1 + r.script.Int64N(4)}, v.shape[1:]...))
	check(r, w.Append(ctx, rows.array(r.text)))
	r.commit(version{model: v.appended(rows), location: v.location}, func() error { return w.Commit(ctx) })
}

// fresh is an unused location beside the array's container.
func (r *replay) fresh(k kind) string {
	r.names++
	first := r.history[0].location
	return k.at(fmt.Sprint(strings.TrimSuffix(first, r.kind.at("c", "g/a")), "c", r.names), "g/a")
}

// replace makes a new array, and writes only some of it.
func (r *replay) replace() {
	v, opts := version{model: r.now().model, location: r.now().location, removes: true}, r.opts
	if opts.Overwrite = !r.remote; r.remote {
		v.location = r.fresh(r.kind)
	}
	w, err := ndslab.Create(ctx, v.location, v.shape, r.spec(r.kind, v.shape), &opts)
	check(r, err)
	defer w.Abort()
	v.model = r.scribble(w, model{v.shape, make([]int64, len(v.cells))})
	r.commit(v, func() error { return w.Commit(ctx) })
}

// copy takes a slice to another format.
func (r *replay) copy() {
	v, to := r.now(), pick(r.way, kinds...)
	sel, indexes := v.shape.All(), ""
	if r.script.IntN(2) == 0 {
		sel = r.script.selection(v.shape)
		for _, s := range sel {
			stop := s.Start + s.Count*s.Step
			if stop < 0 {
				stop = -1 << 40
			}
			indexes += fmt.Sprint(s.Start, ":", stop, ":", s.Step, ",")
		}
	}
	if r.text && to.ext == npy.ext {
		to = hdf5
	}
	spec, location := ndslab.CopySpec{Slice: indexes}, r.fresh(to)
	if r.way.IntN(3) > 0 {
		spec.Spec = r.spec(to, sel.Shape())
	}
	_, err := ndslab.Copy(ctx, v.location, location, spec, &r.opts)
	check(r, err)
	r.compare(location, v.slice(sel))
	if indexes == "" {
		for difference, err := range ndslab.Diff(ctx, v.location, location, ndslab.Tolerance{}, &r.opts) {
			r.Fatal(difference, err)
		}
	}
}

func (r *replay) tidy() {
	v := r.now()
	v.removes = true
	r.commit(v, func() (err error) {
		if r.kind.ext == tiledb.ext {
			err = ndslab.Consolidate(ctx, v.location, &r.opts)
		}
		_, failed := ndslab.Vacuum(ctx, v.location, time.Hour, &r.opts)
		return errors.Join(err, failed)
	})
	for damage, err := range ndslab.Verify(ctx, v.location, &r.opts) {
		r.Fatal(damage, err)
	}
}

// compare reads some parts of an array, and streams all of it.
func (r *replay) compare(location string, want model) {
	a, err := ndslab.OpenArray(ctx, location, &r.opts)
	check(r, err)
	defer a.Close()
	var streamed []int64
	for block, err := range a.Blocks(ctx, a.Type()) {
		check(r, err)
		streamed = append(streamed, modelOf(block.Cells).cells...)
	}
	if !slices.Equal(a.Shape(), want.shape) || !slices.Equal(streamed, want.cells) {
		r.Fatalf("%s is %v %v, not %v", location, a.Shape(), streamed, want)
	}
	for range 3 {
		sel := r.script.selection(want.shape)
		got, err := a.Read(ctx, sel)
		if check(r, err); !slices.Equal(modelOf(got).cells, want.slice(sel).cells) {
			r.Fatalf("%s%v is %v, not %v", location, sel, modelOf(got), want.slice(sel))
		}
	}
}

// readBeside wants one of the versions that there were while it read; of Zarr, that
// for each cell. It may fail, and return false, only if files were removed, or HDF5 space was reused, meanwhile.
func (r *replay) readBeside() bool {
	r.mu.Lock()
	first, location := r.committed, r.history[r.committed].location
	r.mu.Unlock()
	var cells nd.Array
	a, err := ndslab.OpenArray(ctx, location, &r.opts)
	if err == nil {
		cells, err = a.Read(ctx, nil)
		err = errors.Join(err, a.Close())
	}
	r.mu.Lock()
	versions := r.history[first:]
	r.mu.Unlock()
	if err != nil {
		if r.kind.ext == hdf5.ext && !errors.Is(err, storage.ErrChanged) || r.kind.ext != hdf5.ext && !slices.ContainsFunc(versions[1:], func(v version) bool { return v.removes }) {
			r.Errorf("a reader beside the writer: %v", err)
		}
		return false
	}
	got := modelOf(cells)
	ok := slices.ContainsFunc(versions, func(v version) bool { return slices.Equal(v.cells, got.cells) })
	if !ok && r.kind.ext == zarr.ext {
		ok = slices.ContainsFunc(versions, func(v version) bool { return len(v.cells) == len(got.cells) })
		for i, cell := range got.cells {
			ok = ok && slices.ContainsFunc(versions, func(v version) bool { return i < len(v.cells) && v.cells[i] == cell })
		}
	}
	if !ok {
		r.Errorf("a reader beside the writer got %v, which is none of %v", got, versions)
	}
	return true
}

// A write, and whatever removes the files from before it, slips in ahead of each call that a reader makes.
func TestReaderOvertakenAtEachCall(t *testing.T) {
	later := func(kind, *ndslab.Options) error { time.Sleep(2 * time.Millisecond); return nil } // than the reader's TileDB time
	for _, k := range grouped {
		for name, steps := range map[string][]step{
			"replaced": {later, overwriting(save("g/a", 7, 8, 9, 10, 11))},
			"appended": {later, appendRows, change},
			"merged":   {later, change, consolidate, vacuum},
		} {
			if name != "replaced" && k.ext == zarr.ext || name == "merged" && k.ext != tiledb.ext {
				continue // a Zarr edit shows a chunk at a time
			}
			for n := int64(1); ; n++ {
				opts := &ndslab.Options{Store: storage.NewMemory()}
				check(t, save("g/a", 1, 2, 3, 4, 5)(k, opts))
				versions := [][]int64{{1, 2, 3, 4, 5}}
				var calls atomic.Int64
				got, err := read[int64](k.at("c", "g/a"), &ndslab.Options{Workers: 1, Store: storagetest.Intercept(opts.Store, func(storagetest.Call) error {
					for i, due := 0, calls.Add(1) == n; due && i < len(steps); i++ {
						check(t, steps[i](k, opts))
						versions = append(versions, must(read[int64](k.at("c", "g/a"), opts)))
					}
					return nil
				})})
				if err == nil && !slices.ContainsFunc(versions, func(v []int64) bool { return slices.Equal(v, got) }) || err != nil && name == "appended" {
					t.Errorf("%s, %s before call %d: the reader gets %v, %v", k.name, name, n, got, err)
				}
				if calls.Load() < n {
					break
				}
			}
		}
	}
}
