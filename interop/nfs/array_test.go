package nfs_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// together has each host write its rows of three arrays, which lie side by side in the file.
func together(t *testing.T, c cluster, file string, reopen bool, r *rand.Rand) error {
	ctx, starts, comms := t.Context(), []int{1}, ndslab.InProcess(len(c))
	for host := range c {
		starts = append(starts, starts[host]+100+r.IntN(2000))
	}
	specs := []ndslab.Spec{
		{Chunks: nd.Shape{300}, Codec: "gzip"},
		{Settings: map[string]string{"layout": "contiguous"}},
		{Chunks: nd.Shape{70}, Codec: "none"},
	}
	err := c.each(func(host int) error {
		f, err := ndslab.OpenCollective(ctx, file, comms[host], reopen, c.on(host))
		for i := 0; i < len(specs) && err == nil; i++ {
			err = f.Write(ctx, fmt.Sprint(i), nd.From(run(starts[host], starts[host+1])), specs[i])
		}
		if err != nil {
			return err
		}
		return f.Commit(ctx)
	})
	for i := 0; i < len(specs) && err == nil; i++ {
		err = c.holds(t, fmt.Sprint(file, "/", i), run(1, starts[len(c)]))
	}
	return err
}

func TestRanksOnSeveralHosts(t *testing.T) {
	for name, reopen := range map[string]bool{"New": false, "Existing": true} {
		t.Run(name, func(t *testing.T) {
			prove(t, func(c cluster) error {
				const files = 5
				var failures []error
				for i, r := 0, rand.New(rand.NewPCG(1, 2)); i < files; i++ {
					file := fmt.Sprintf("/%d.h5", i)
					var err error
					if reopen {
						err = ndslab.Save(t.Context(), file+"/old", nd.From(run(0, 10)), ndslab.Spec{}, c.on(1))
					}
					if err = errors.Join(err, together(t, c, file, reopen, r)); err == nil && reopen {
						err = c.holds(t, file+"/old", run(0, 10))
					}
					if err != nil {
						failures = append(failures, err)
					}
				}
				if failures != nil {
					return fmt.Errorf("%d of %d files are bad: %w", len(failures), files, errors.Join(failures...))
				}
				return nil
			})
		})
	}
}

// change edits an array, and tries again for as long as another writer is in the way.
func change(t *testing.T, location string, opts *ndslab.Options, edit func(*ndslab.Writer) error) error {
	for start := time.Now(); ; time.Sleep(rand.N(time.Since(start) + 1)) { // rivals that never pause can stop each other for long
		w, err := ndslab.Edit(t.Context(), location, opts)
		if err == nil {
			if err = edit(w); err == nil {
				err = w.Commit(t.Context())
			}
			w.Abort()
		}
		if !errors.Is(err, storage.ErrChanged) && !errors.Is(err, storage.ErrLocked) {
			return err
		}
	}
}

func TestHostsEditOneShard(t *testing.T) {
	const edits = 32
	trial := func(c cluster) error {
		spec := ndslab.Spec{Chunks: nd.Shape{1}, Shards: nd.Shape{edits}}
		if err := ndslab.Save(t.Context(), "/a.zarr", nd.From(run(100, 100+edits)), spec, c.on(0)); err != nil {
			return err
		}
		err := c.each(func(host int) (err error) {
			for i := host; i < edits && err == nil; i += len(c) {
				err = change(t, "/a.zarr", c.on(host), func(w *ndslab.Writer) error {
					return w.Write(t.Context(), nd.Selection{nd.Between(int64(i), int64(i+1))}, nd.From(run(i, i+1)))
				})
			}
			return err
		})
		return errors.Join(c.holds(t, "/a.zarr", run(0, edits)), err)
	}
	if err := trial(newCluster(t, true)); err != nil {
		t.Error(err)
	}
	if len(mounts) > 0 { // a race, which need not fail
		t.Logf("with no care: %.150s", fmt.Sprint(trial(newCluster(t, false))))
	}
}

var locations = []string{"/a.h5/g/x", "/a.zarr/g/x", "/a.tdb/g/x"}

func TestHostsAppendAtOnce(t *testing.T) {
	const rows = 8
	for _, location := range locations {
		c := newCluster(t, true)
		spec := ndslab.Spec{Chunks: nd.Shape{5}}
		if err := ndslab.Save(t.Context(), location, nd.From(run(0, 1)), spec, c.on(0)); err != nil {
			t.Fatal(err)
		}
		err := c.each(func(host int) (err error) {
			for i := 1 + host; i <= rows && err == nil; i += len(c) {
				err = change(t, location, c.on(host), func(w *ndslab.Writer) error { return w.Append(t.Context(), nd.From(run(i, i+1))) })
			}
			return err
		})
		got, lost := load(t, location, c.on(0))
		if slices.Sort(got); err != nil || !slices.Equal(got, run(0, rows+1)) {
			t.Errorf("%s holds %v: %v, %v", location, got, err, lost)
		}
	}
}

func TestHostsSetAttributesAtOnce(t *testing.T) {
	const each = 3
	c, ctx := newCluster(t, true), t.Context()
	spec := ndslab.Spec{Settings: map[string]string{"consolidated": "true"}}
	err := ndslab.Save(ctx, "/a.zarr/x", nd.From(run(0, 1)), spec, c.on(0))
	err = errors.Join(err, c.each(func(host int) (err error) {
		for i := 0; i < each && err == nil; i++ {
			err = ndslab.SetAttrs(ctx, "/a.zarr/x", []ndslab.Attr{{Name: fmt.Sprint("n", host, "_", i), Value: nd.Scalar(int32(i))}}, c.on(host))
		}
		return err
	}))
	for _, file := range []string{"/a.zarr/x/zarr.json", "/a.zarr/zarr.json"} {
		text := must(storage.ReadFile(ctx, c[2], file, 1<<20))
		if n := len(attribute.FindAll(text, -1)); err != nil || n != each*len(c) {
			t.Errorf("%s has %d attributes: %v", file, n, err)
		}
	}
}

var attribute = regexp.MustCompile(`"n\d+_\d+": *\d`)

func TestPartsArePublishedByAnotherHost(t *testing.T) {
	const block = 50
	for _, location := range locations {
		c, ctx := newCluster(t, true), t.Context()
		p := must(ndslab.CreateParts(ctx, location, nd.Shape{int64(block * len(c))}, nd.Shape{block}, ndslab.Spec{Type: nd.Int32}, c.on(0)))
		ticket, receipts := must(p.Ticket()), make([][]byte, len(c))
		err := c.each(func(host int) (err error) {
			part := must(ndslab.JoinParts(location, ticket, c.on(host)))
			receipts[host], err = part.Write(ctx, []int64{int64(block * host)}, nd.From(run(block*host, block*(host+1))))
			return err
		})
		if err := errors.Join(err, p.Commit(ctx, receipts), c.holds(t, location, run(0, block*len(c)))); err != nil {
			t.Errorf("%s: %v", location, err)
		}
	}
}
