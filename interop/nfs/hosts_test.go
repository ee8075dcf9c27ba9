// Package nfs_test has several hosts share an NFS server: a model of one, or the
// real mounts that NDSLAB_NFS_MOUNTS lists, as scripts/nfs makes them.
package nfs_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

var mounts = strings.Fields(os.Getenv("NDSLAB_NFS_MOUNTS"))

// cluster is the hosts of one empty export.
type cluster []*storage.Disk

func newCluster(t *testing.T, aware bool) (c cluster) {
	t.Helper()
	if len(mounts) == 0 {
		server := storagetest.NewNFS()
		mount := map[bool]func() *storage.Disk{true: server.Mount, false: server.MountUnaware}[aware]
		return cluster{mount(), mount(), mount(), mount()}
	}
	mount := map[bool]func(string) *storage.Disk{true: storagetest.MountAt, false: storagetest.MountUnawareAt}[aware]
	dir := filepath.Base(must(os.MkdirTemp(mounts[0], ""))) //nolint:usetesting // it must lie on the mount
	for _, at := range mounts {
		c = append(c, mount(at+"/"+dir))
	}
	return c
}

func (c cluster) on(host int) *ndslab.Options { return &ndslab.Options{Store: c[host%len(c)]} }

// each runs work on all hosts at once.
func (c cluster) each(work func(host int) error) error {
	errs := make([]error, len(c))
	var wg sync.WaitGroup
	for host := range c {
		wg.Go(func() { errs[host] = work(host) })
	}
	wg.Wait()
	return errors.Join(errs...)
}

// prove wants a trial to pass, and to fail on hosts that take no care. Real
// caches expire and real races are chance, so there that outcome is only logged.
func prove(t *testing.T, trial func(c cluster) error) {
	t.Helper()
	if err := trial(newCluster(t, true)); err != nil {
		t.Error(err)
	}
	err := trial(newCluster(t, false))
	if t.Logf("with no care: %.150s", strings.ReplaceAll(fmt.Sprint(err), "\n", "; ")); err == nil && len(mounts) == 0 {
		t.Error("the trial passes on hosts that trust their caches")
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// run is the numbers from start up to stop.
func run(start, stop int) (values []int32) {
	for v := start; v < stop; v++ {
		values = append(values, int32(v))
	}
	return values
}

func load(t *testing.T, location string, opts *ndslab.Options) ([]int32, error) {
	a, err := ndslab.OpenArray(t.Context(), location, opts)
	if err != nil {
		return nil, err
	}
	defer a.Close()
	cells, err := a.Read(t.Context(), nil)
	if err != nil {
		return nil, err
	}
	return nd.Values[int32](cells)
}

// holds checks an array from every host.
func (c cluster) holds(t *testing.T, location string, want []int32) error {
	for host := range c {
		got, err := load(t, location, c.on(host))
		if err != nil {
			return err
		} else if len(got) != len(want) {
			return fmt.Errorf("%s: host %d finds %d cells of %d", location, host, len(got), len(want))
		} else if !slices.Equal(got, want) {
			wrong := 0
			for i := range got {
				if got[i] != want[i] {
					wrong++
				}
			}
			return fmt.Errorf("%s: host %d finds %d of %d cells wrong", location, host, wrong, len(want))
		}
	}
	return nil
}
