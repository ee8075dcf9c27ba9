package ndslab_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// together runs a job on n ranks, commits it, and returns each rank's error.
func together(ctx context.Context, n int, reopen bool, opts *ndslab.Options, job func(c *ndslab.Collective, rank int) error) []error {
	errs := make([]error, n)
	var wg sync.WaitGroup
	for rank, comm := range ndslab.InProcess(n) {
		wg.Go(func() {
			c, err := ndslab.OpenCollective(ctx, "/out.h5", comm, reopen, opts)
			if errs[rank] = err; err != nil {
				return
			}
			if errs[rank] = job(c, rank); errs[rank] == nil {
				errs[rank] = c.Commit(ctx)
			} else if err := c.Abort(ctx, errs[rank]); err != nil {
				errs[rank] = err
			}
		})
	}
	wg.Wait()
	return errs
}

func TestRanksJoinTheirRows(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, n := range []int{1, 3, 64} {
		opts := &ndslab.Options{Store: storage.NewMemory(), Memory: 384 << 10}
		starts := make([]int64, n+1)
		for rank := range n {
			starts[rank+1] = starts[rank] + r.Int64N(1+[]int64{0, 5, 9000}[(rank+2)%3])
		}
		total := starts[n]
		labels := func(start, stop int64) (texts []string) {
			for i := start; i < stop; i++ {
				texts = append(texts, strings.Repeat("é", int(i%4))+fmt.Sprint(i))
			}
			return texts
		}
		specs := map[string]ndslab.Spec{
			"gzip": {Chunks: nd.Shape{3000, 3}}, "small": {Chunks: nd.Shape{700, 2}, Codec: "lz4", Type: nd.Float64},
			"run": {Settings: map[string]string{"layout": "contiguous"}},
		}
		noError(t, errors.Join(together(t.Context(), n, false, opts, func(c *ndslab.Collective, rank int) error {
			start, stop := starts[rank], starts[rank+1]
			for _, name := range []string{"gzip", "small", "run"} {
				if err := c.Write(t.Context(), name, counting(int32(3*start), stop-start, 3), specs[name]); err != nil {
					return err
				}
			}
			return errors.Join(
				c.Write(t.Context(), "g/labels", nd.From(labels(start, stop)), ndslab.Spec{Chunks: nd.Shape{100}}),
				c.Write(t.Context(), "flat", counting(0, stop-start, 0), ndslab.Spec{}),
				c.Write(t.Context(), "none", counting(0, 0), ndslab.Spec{}),
				c.WriteFrom(t.Context(), n-1, "last", nd.Scalar(int32(rank)), ndslab.Spec{}),
			)
		})...))
		for name := range specs {
			wantCells(t, load(t, "/out.h5/"+name, opts), nd.Shape{total, 3}, must(nd.Values[int32](counting(0, 3*total))))
		}
		wantCells(t, load(t, "/out.h5/flat", opts), nd.Shape{total, 0}, nil)
		wantCells(t, load(t, "/out.h5/none", opts), nd.Shape{0}, nil)
		wantCells(t, load(t, "/out.h5/last", opts), nil, []int32{int32(n - 1)})
		if got := must(nd.Values[string](load(t, "/out.h5/g/labels", opts))); !slices.Equal(got, labels(0, total)) {
			t.Errorf("%d ranks: the text differs", n)
		}
	}
}

func TestOneRanksErrorReachesAllAndChangesNothing(t *testing.T) {
	ctx := t.Context()
	good := func(c *ndslab.Collective) error {
		return c.Write(ctx, "x", counting(0, 5, 2), ndslab.Spec{Type: nd.Int8})
	}
	for want, odd := range map[string]func(*ndslab.Collective) error{
		"2 has int8 of shape (5, 3)": func(c *ndslab.Collective) error {
			return c.Write(ctx, "x", counting(0, 5, 3), ndslab.Spec{Type: nd.Int8})
		},
		"2 has int32 of shape (5, 2)": func(c *ndslab.Collective) error { return c.Write(ctx, "x", counting(0, 5, 2), ndslab.Spec{}) },
		`2 would write "y"`:           func(c *ndslab.Collective) error { return c.Write(ctx, "y", counting(0, 5, 2), ndslab.Spec{}) },
		"2 would commit":              func(*ndslab.Collective) error { return nil },
		"128 does not fit": func(c *ndslab.Collective) error {
			return c.Write(ctx, "x", counting(120, 5, 2), ndslab.Spec{Type: nd.Int8})
		},
		"rank 2: out of luck": func(*ndslab.Collective) error { return errors.New("out of luck") },
	} {
		for _, reopen := range []bool{false, true} {
			opts := &ndslab.Options{Store: storage.NewMemory()}
			if reopen {
				noError(t, ndslab.Save(ctx, "/out.h5/old", counting(1, 2), ndslab.Spec{}, opts))
			}
			errs := together(ctx, 4, reopen, opts, func(c *ndslab.Collective, rank int) error {
				if err := c.Write(ctx, "first", counting(0, 9), ndslab.Spec{}); err != nil || rank != 2 {
					return errors.Join(err, good(c))
				}
				return odd(c)
			})
			for _, err := range errs {
				if err == nil || !strings.Contains(err.Error(), want) || err.Error() != errs[0].Error() {
					t.Errorf("got %v, want %q on every rank", err, want)
				}
			}
			if _, err := ndslab.Open(ctx, "/out.h5/first", opts); !errors.Is(err, map[bool]error{false: fs.ErrNotExist, true: ndslab.ErrNoObject}[reopen]) {
				t.Errorf("after %q: %v", want, err)
			}
			if entries := must(opts.Store.List(ctx, "/")); len(entries) > 1 || !reopen && len(entries) > 0 {
				t.Errorf("after %q: %v is left", want, entries)
			}
		}
	}
}

func TestRanksReplaceAFileOnlyOnRequest(t *testing.T) {
	opts := &ndslab.Options{Store: storage.NewMemory()}
	write := func(name string, reopen bool) error {
		return together(t.Context(), 2, reopen, opts, func(c *ndslab.Collective, rank int) error {
			return c.Write(t.Context(), name, counting(int32(rank), 1), ndslab.Spec{})
		})[1]
	}
	noError(t, write("a", true))
	if err := write("b", false); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v", err)
	}
	noError(t, write("b", true))
	wantCells(t, load(t, "/out.h5/a", opts), nd.Shape{2}, []int32{0, 1})
	wantCells(t, load(t, "/out.h5/b", opts), nd.Shape{2}, []int32{0, 1})
}
