package hdfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/colinmarc/hdfs/v2"

	"github.com/ndslab/ndslab/internal/vfs"
	"github.com/ndslab/ndslab/storage/internal/remote"
)

// files is a cluster as a [vfs.FS]. The namenode logs each change to a name
// before it answers, so folders need no sync.
type files struct {
	client    *hdfs.Client
	url       string
	umask     fs.FileMode
	blockSize int64
	replicas  int
}

// failed gives an error of the client its location and its true kind.
func (f *files) failed(op, name string, err error) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	exception, _ := errors.AsType[exception](err)
	switch {
	case errors.Is(err, fs.ErrPermission) && f.belowFile(name), // so HDFS tells all but its superuser
		exception != nil && strings.HasSuffix(exception.Exception(), ".ParentNotDirectoryException"):
		err = fs.ErrNotExist
	case exception != nil:
		line, _, _ := strings.Cut(exception.Message(), "\n") // a Java stack follows
		err = errors.New(err.Error() + ": " + line)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the connection broke off")
	}
	return remote.At(op, f.url+name, err)
}

type exception interface {
	error
	hdfs.Error
}

func (f *files) belowFile(name string) bool {
	for name != "/" {
		name = path.Dir(name)
		if info, err := f.client.Stat(name); !errors.Is(err, fs.ErrPermission) {
			return err == nil && !info.IsDir()
		}
	}
	return false
}

func describe(info fs.FileInfo) vfs.Stat {
	return vfs.Stat{Mode: info.Mode(), Size: info.Size(), ModTime: info.ModTime(), Inode: info.Sys().(*hdfs.FileStatus).GetFileId()}
}

func (f *files) Stat(name string) (vfs.Stat, error) {
	info, err := f.client.Stat(name)
	if err != nil {
		return vfs.Stat{}, f.failed("stat", name, err)
	}
	return describe(info), nil
}

// plain describes a file, unless it is erasure-coded: the client would take its stripes for whole blocks.
func (f *files) plain(op, name string) (vfs.Stat, error) {
	info, err := f.client.Stat(name)
	if err == nil && !info.IsDir() && info.Sys().(*hdfs.FileStatus).GetEcPolicy() != nil {
		err = fmt.Errorf("%w: it is erasure-coded; use a folder that is replicated", errors.ErrUnsupported)
	}
	if err != nil {
		return vfs.Stat{}, f.failed(op, name, err)
	}
	return describe(info), nil
}

func (f *files) Lstat(name string) (vfs.Stat, error) { return f.Stat(name) }

func (f *files) ReadDir(name string) ([]vfs.Entry, error) {
	dir, err := f.client.Open(name)
	if err == nil && !dir.Stat().IsDir() {
		err = fs.ErrNotExist
	}
	var infos []fs.FileInfo
	if err == nil {
		infos, err = dir.Readdir(0)
	}
	entries := make([]vfs.Entry, len(infos))
	for i, info := range infos {
		entries[i] = vfs.Entry{Name: info.Name(), Type: info.Mode().Type()}
	}
	// The namenode orders names by signed bytes.
	slices.SortFunc(entries, func(a, b vfs.Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, f.failed("list", name, err)
}

func (f *files) Mkdir(name string) error {
	return f.failed("mkdir", name, f.client.Mkdir(name, 0o777&^f.umask))
}

func (f *files) Remove(name string) error { return f.failed("remove", name, f.client.Remove(name)) }

// Rename can only replace: the client does not offer the namenode's other mode.
func (f *files) Rename(from, to string, mode vfs.RenameMode) error {
	if mode != vfs.Replace {
		return errors.ErrUnsupported
	}
	return f.failed("rename", to, f.client.Rename(from, to))
}

func (*files) Link(string, string) error { return errors.ErrUnsupported }

func (*files) SyncDir(string) error { return nil }

func (*files) OpenVolume(string, int64) (vfs.Volume, bool) { return nil, false }

func (*files) Resolve(name string) (string, error) { return absolute(name), nil }

// file is what a reader and a draft share. Neither can change in place.
type file struct {
	fs   *files
	name string
}

func (file) Truncate(int64) error { return errors.ErrUnsupported }
func (file) Lock(bool) error      { return errors.ErrUnsupported }
func (file) StartSync()           {}
func (file) SyncEarly() error     { return nil }
func (file) Share() error         { return nil }

// Stamp has nothing to do: no two files ever have the same number.
func (file) Stamp() {}

func (f file) Adopt(old vfs.Stat) error {
	return f.fs.failed("chmod", f.name, f.fs.client.Chmod(f.name, old.Mode.Perm()))
}
