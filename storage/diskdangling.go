package storage

import (
	"errors"
	"io/fs"
)

// ErrDangling marks a name that is missing because it, or a folder above it, is a symbolic
// link that leads nowhere. Something was stored there. It also matches fs.ErrNotExist.
var ErrDangling error = danglingError{}

type danglingError struct{}

func (danglingError) Error() string { return "a symbolic link leads nowhere" }
func (danglingError) Unwrap() error { return fs.ErrNotExist }

// blameLink turns the error for a missing name into an ErrDangling, if that is the cause.
func (d *Disk) blameLink(op, name string, err error) error {
	for at := name; errors.Is(err, fs.ErrNotExist) && parent(at) != at; at = parent(at) {
		stat, failure := d.fs.Lstat(at)
		if errors.Is(failure, fs.ErrNotExist) {
			continue
		}
		if failure == nil && stat.Mode&fs.ModeSymlink != 0 {
			if _, failure := d.fs.Stat(at); errors.Is(failure, fs.ErrNotExist) {
				return &fs.PathError{Op: op, Path: at, Err: ErrDangling}
			}
		}
		break
	}
	return err
}
