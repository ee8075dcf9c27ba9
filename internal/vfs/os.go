package vfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// maxLinks is how many symbolic links Linux follows in one name.
const maxLinks = 40

// OS is the operating system's files.
type OS struct{}

type osFile struct {
	*os.File
	writable bool
}

// ReadDir implements [FS].
func (OS) ReadDir(name string) ([]Entry, error) {
	found, err := os.ReadDir(name)
	if err != nil {
		return nil, missing(err)
	}
	entries := make([]Entry, len(found))
	for i, e := range found {
		entries[i] = Entry{e.Name(), e.Type()}
	}
	return entries, nil
}

// Mkdir implements [FS].
func (OS) Mkdir(name string) error { return os.Mkdir(name, 0o777) }

// Remove implements [FS].
func (OS) Remove(name string) error { return missing(os.Remove(name)) }

// Resolve implements [FS].
func (OS) Resolve(name string) (string, error) {
	name, err := absolute(name)
	if err != nil {
		return "", err
	}
	name, err = resolve(name, new(int))
	return filepath.ToSlash(name), err
}

// resolve follows the links in an absolute name, dangling ones included.
func resolve(name string, links *int) (string, error) {
	resolved, err := filepath.EvalSymlinks(name)
	if !errors.Is(missing(err), fs.ErrNotExist) {
		return resolved, err
	}
	for len(name) > 1 && os.IsPathSeparator(name[len(name)-1]) {
		name = name[:len(name)-1]
	}
	dir, base := filepath.Split(name)
	if base == "" {
		return "", err
	}
	if dir, err = resolve(dir, links); err != nil {
		return "", err
	}
	name = filepath.Join(dir, base)
	if target, err := os.Readlink(name); err == nil {
		if !filepath.IsAbs(target) {
			target = dir + string(filepath.Separator) + target
		}
		if *links++; *links > maxLinks {
			return "", &fs.PathError{Op: "resolve", Path: name, Err: syscall.ELOOP}
		}
		return resolve(target, links)
	}
	return name, nil
}

// control runs a system call on the descriptor, which stays open meanwhile.
func (f osFile) control(call func(fd uintptr) error) error {
	conn, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var result error
	if err := conn.Control(func(fd uintptr) { result = call(fd) }); err != nil {
		return err
	}
	return result
}

func linkError(op, from, to string, err error) error {
	if err == nil {
		return nil
	}
	return &os.LinkError{Op: op, Old: from, New: to, Err: err}
}

// OpenShare is how many files to keep open for any one purpose.
func OpenShare() int { return min(max(OpenLimit()/16, 1), 32) }
