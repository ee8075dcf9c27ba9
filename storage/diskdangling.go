package storage

import (
	"errors"
	"io/fs"

	"github.com/ndslab/ndslab/internal/vfs"
)

// ErrDangling marks a name that is missing because it, or a folder above it, is a symbolic
// link that leads nowhere. Something was stored there. It also matches fs.ErrNotExist.
var ErrDangling error = danglingError{}

type danglingError struct{}

func (danglingError) Error() string { return "a symbolic link leads nowhere" }
func (danglingError) Unwrap() error { return fs.ErrNotExist }

// describe tells what a name leads to. It looks at the name itself first, which settles
// the cause of a missing one in fewer calls: a search for a container meets dozens of those.
func (d *Disk) describe(name string) (vfs.Stat, error) {
	stat, err := d.fs.Lstat(trim(name))
	if errors.Is(err, fs.ErrNotExist) {
		return stat, d.blameLink("stat", parent(name), err)
	}
	if err != nil || !stat.Mode.IsDir() && !stat.Mode.IsRegular() || name != trim(name) {
		stat, err = d.fs.Stat(name)
	}
	return stat, d.blameLink("stat", name, err)
}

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
