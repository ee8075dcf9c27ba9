//go:build unix

package vfs

import "golang.org/x/sys/unix"

// Close gives up a writer's lock first. A lock belongs to the open file, which a
// forked child shares, so closing alone would leave it held until the child ends.
func (f osFile) Close() error {
	if f.writable {
		_ = f.control(func(fd uintptr) error { return unix.Flock(int(fd), unix.LOCK_UN) }) // if it fails, there was no lock
	}
	return f.File.Close()
}
