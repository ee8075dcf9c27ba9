//go:build unix

package vfs

import "golang.org/x/sys/unix"

// Close gives up a writer's lock first. A lock belongs to the open file, which a
// forked child shares, so closing alone would leave it held until the child ends.
func (f osFile) Close() error {
	_ = f.control(func(fd uintptr) error { // if it fails, there was no lock
		if flags, err := unix.FcntlInt(fd, unix.F_GETFL, 0); err != nil || flags&unix.O_ACCMODE == unix.O_RDONLY {
			return err
		}
		return unix.Flock(int(fd), unix.LOCK_UN)
	})
	return f.File.Close()
}
