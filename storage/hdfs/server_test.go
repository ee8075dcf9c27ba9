//go:build servers

// These tests need a real cluster: run them under interop/stores/servers.

package hdfs_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"testing"
	"time"

	"github.com/ndslab/ndslab/storage"
	_ "github.com/ndslab/ndslab/storage/hdfs"
	"github.com/ndslab/ndslab/storage/storagetest"
)

// block is the cluster's block size.
const block = 1 << 20

func open(t *testing.T, options map[string]string) (storage.Store, string) {
	t.Helper()
	if os.Getenv("NDSLAB_TEST_HDFS") == "" {
		t.Fatal("run this under interop/stores/servers")
	}
	s, dir, err := storage.Open(t.Context(), os.Getenv("NDSLAB_TEST_HDFS")+"/"+rand.Text(), options)
	if err != nil {
		t.Fatal(err)
	}
	return s, dir
}

func put(t *testing.T, s storage.Store, name string, data []byte) {
	t.Helper()
	if err := storage.WriteFile(t.Context(), s, name, data, storage.Condition{}); err != nil {
		t.Fatal(err)
	}
}

func TestServerConformance(t *testing.T) {
	s, dir := open(t, nil)
	storagetest.Run(t, storagetest.Subject{Store: s, Dir: dir, Large: 2 * block})
}

// The client's own ReadAt takes the second of these for the next bytes of the first.
func TestServerLikeOffsetsInOtherBlocks(t *testing.T) {
	s, name := open(t, nil)
	data := storagetest.Noise(2*block + 100)
	put(t, s, name, data)
	r, err := s.Open(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	for _, offset := range []int{block + 100, 200, 2 * block, 0, block - 50} {
		got := make([]byte, 100)
		if err := r.ReadAt(t.Context(), got, int64(offset)); err != nil || !bytes.HasPrefix(data[offset:], got) {
			t.Errorf("wrong bytes at %d, %v", offset, err)
		}
	}
}

func TestServerCancelledUpload(t *testing.T) {
	s, dir := open(t, nil)
	put(t, s, dir+"/other", nil)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	w, err := s.Create(ctx, dir+"/f")
	if err == nil {
		err = w.WriteAt(ctx, []byte{1}, 1<<33) // a hole that no test would wait for
	}
	if err == nil {
		time.AfterFunc(100*time.Millisecond, cancel)
		err = w.Commit(ctx, storage.Condition{})
	}
	if left, _ := s.List(t.Context(), dir); !errors.Is(err, context.Canceled) || len(left) != 1 {
		t.Errorf("got %v, and %v is left", err, left)
	}
}

func TestServerRefusesErasureCoding(t *testing.T) {
	s, _ := open(t, nil)
	_, opened := s.Open(t.Context(), "/erasure-coded/empty")
	_, created := s.Create(t.Context(), "/erasure-coded/new")
	left, _ := s.List(t.Context(), "/erasure-coded")
	if !errors.Is(opened, errors.ErrUnsupported) || !errors.Is(created, errors.ErrUnsupported) || len(left) != 1 {
		t.Errorf("got %v and %v, and %v is left", opened, created, left)
	}
}

func TestServerDenial(t *testing.T) {
	configure(t, "fs.permissions.umask-mode", "077")
	owner, private := open(t, map[string]string{"user": "owner"})
	put(t, owner, private+"/f", []byte("x"))
	other, _ := open(t, map[string]string{"user": "other"})
	for _, name := range []string{"/f", "/missing"} {
		_, err := storage.ReadFile(t.Context(), other, private+name, 10)
		err = errors.Join(err, storage.WriteFile(t.Context(), other, private+name, nil, storage.Condition{}), other.Remove(t.Context(), private+name))
		if !errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
