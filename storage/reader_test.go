package storage_test

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

func TestLazyKeepsFewFilesOpen(t *testing.T) {
	const files, workers, most = 6000, 4, 4096
	s, counter := storagetest.Count(storage.NewMemory())
	readers := make([]*storage.Lazy, files)
	for i := range readers {
		check(t, storage.WriteFile(t.Context(), s, fmt.Sprint(i), []byte{byte(i)}, overwrite), nil)
		readers[i] = storage.NewLazy(s, fmt.Sprint(i))
	}
	var group errgroup.Group
	for range workers {
		group.Go(func() error {
			p := []byte{0}
			for i, r := range readers {
				if err := r.ReadAt(t.Context(), p, 0); err != nil || p[0] != byte(i) || counter.Open() > most+2*workers {
					return fmt.Errorf("file %d gave %v and %w, with %d open", i, p, err, counter.Open())
				}
			}
			return nil
		})
	}
	check(t, group.Wait(), nil)

	// The first three have been closed to make room.
	check(t, storage.WriteFile(t.Context(), s, "0", []byte{0}, overwrite), nil)
	check(t, s.Remove(t.Context(), "1"), nil)
	for i, want := range []error{storage.ErrChanged, storage.ErrChanged, nil} {
		check(t, readers[i].ReadAt(t.Context(), []byte{0}, 0), want)
	}
	for _, r := range readers {
		check(t, r.Close(), nil)
	}
	check(t, readers[2].ReadAt(t.Context(), []byte{0}, 0), fs.ErrClosed)
	if counter.Open() != 0 {
		t.Errorf("%d files are still open", counter.Open())
	}
}

func readAhead(t *testing.T, s storage.Store, data []byte, limit int64) (storage.Reader, *storagetest.Counter) {
	check(t, storage.WriteFile(t.Context(), s, "f", data, overwrite), nil)
	s, counter := storagetest.Count(s)
	r, err := s.Open(t.Context(), "f")
	check(t, err, nil)
	return storage.ReadAhead(r, limit), counter
}

func TestReadAheadGivesTheFile(t *testing.T) {
	data := storagetest.Noise(1_000_003)
	for _, limit := range []int64{0, 5000, 300_000, 64 << 20} {
		r, counter := readAhead(t, storage.NewMemory(), data, limit)
		var group errgroup.Group
		for seed := range uint64(4) {
			group.Go(func() error {
				random := rand.New(rand.NewPCG(seed, 0))
				for range 300 {
					offset := random.IntN(len(data) + 1)
					p := make([]byte, min(random.IntN(1<<random.IntN(18)), len(data)-offset))
					if err := r.ReadAt(t.Context(), p, int64(offset)); err != nil || !bytes.HasPrefix(data[offset:], p) {
						return fmt.Errorf("limit %d: %d wrong bytes at %d, %w", limit, len(p), offset, err)
					}
				}
				return nil
			})
		}
		check(t, group.Wait(), nil)
		if fetched := counter.Bytes("ReadAt"); (fetched <= int64(len(data))) != (limit > int64(len(data))) {
			t.Errorf("limit %d: fetched %d bytes", limit, fetched)
		}
		check(t, r.ReadAt(t.Context(), make([]byte, 2), r.Size()-1), io.ErrUnexpectedEOF)
	}
}

func TestReadAheadLengthensItsRequests(t *testing.T) {
	r, counter := readAhead(t, storage.NewMemory(), make([]byte, 8<<20), 8<<20)
	for offset := int64(0); offset < r.Size(); offset += 512 {
		check(t, r.ReadAt(t.Context(), make([]byte, 100), offset), nil)
	}
	if calls := counter.Calls("ReadAt"); len(calls) > 9 {
		t.Errorf("the requests were %v", calls)
	}
}

func TestReadAheadForgetsFailures(t *testing.T) {
	fault := &storagetest.Fault{N: 5} // Create, WriteAt, Commit, Open, ReadAt
	r, _ := readAhead(t, fault.Wrap(storage.NewMemory()), []byte("abc"), 1<<20)
	p := []byte{0}
	check(t, r.ReadAt(t.Context(), p, 1), storagetest.ErrInjected)
	if check(t, r.ReadAt(t.Context(), p, 1), nil); p[0] != 'b' {
		t.Errorf("got %q", p)
	}
}
