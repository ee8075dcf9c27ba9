//go:build unix

// Package guard gives tests buffers that fault when code strays outside them,
// which is the only way to catch assembly doing so.
package guard

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// Region is memory between two pages that cannot be read or written.
type Region []byte

// New maps at least n bytes until the test ends.
func New(t testing.TB, n int) Region {
	page := os.Getpagesize()
	n = (n/page + 1) * page
	all, err := unix.Mmap(-1, 0, n+2*page, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err == nil {
		t.Cleanup(func() { _ = unix.Munmap(all) })
		err = unix.Mprotect(all[page:page+n], unix.PROT_READ|unix.PROT_WRITE)
	}
	if err != nil {
		t.Fatal(err)
	}
	return all[page : page+n : page+n]
}
