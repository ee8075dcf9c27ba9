package storage

import (
	"errors"
	"io/fs"
	"path"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/ndslab/ndslab/internal/vfs"
)

// lookups is how often a name is sought while other hosts keep changing its folder.
const lookups = 4

// nfs makes files on an NFS server behave as local ones do: what it says of a
// name is what the server had during the call. Other files it leaves alone.
type nfs struct{ vfs.Client }

// coherent is files, with no answer from a cache that another host can outdate.
func coherent(files vfs.FS) vfs.FS {
	if client, ok := files.(vfs.Client); ok {
		return nfs{client}
	}
	return files
}

func stale(err error) bool { return errors.Is(err, syscall.ESTALE) }

func gone(err error) bool { return errors.Is(err, fs.ErrNotExist) || stale(err) }

// holds reports whether name is on a server, or would be.
func (n nfs) holds(name string) bool {
	for {
		stat, err := n.Client.Stat(parent(name))
		if name = parent(name); !errors.Is(err, fs.ErrNotExist) || parent(name) == name {
			return stat.NFS || stale(err)
		}
	}
}

// refreshFolder forgets what is outdated of a folder's names, and describes it.
// It goes on to the folders above if this one seems missing, or if all is set.
func (n nfs) refreshFolder(dir string, all bool) (vfs.Stat, error) {
	stat, err := n.Client.Stat(dir)
	if err == nil && !stat.NFS {
		return stat, nil
	}
	if (all || gone(err)) && parent(dir) != dir {
		_, _ = n.refreshFolder(parent(dir), all) // trouble there shows here too
	}
	n.Refresh(dir)
	return n.Client.Stat(dir)
}

// find runs look on a name whose cached meaning has been dropped, or on its
// stand-in while another host is replacing it.
func (n nfs) find(name string, look func(at string) error) (err error) {
	try := func(at string) error {
		n.Relookup(at)
		return look(at)
	}
	dir, lost := n.refreshFolder(parent(name), false)
	for range lookups {
		if err = try(name); !gone(err) || lost != nil && !stale(err) {
			return err
		}
		if old, err := n.current(standIn(name)); err == nil && old.Size > 0 {
			if err := look(standIn(name)); !gone(err) {
				return err
			}
		}
		before := dir
		if dir, lost = n.refreshFolder(parent(name), false); version(dir) == version(before) && !stale(err) {
			break
		}
	}
	return err
}

// current describes a name in a folder that has just been refreshed.
func (n nfs) current(name string) (vfs.Stat, error) {
	n.Relookup(name)
	return n.Client.Lstat(name)
}

// target is where a symbolic link leads, since it is that name which others replace.
func (n nfs) target(name string) string {
	if stat, err := n.Client.Lstat(name); err == nil && stat.Mode&fs.ModeSymlink != 0 {
		if resolved, err := n.Resolve(name); err == nil {
			return resolved
		}
	}
	return trim(name)
}

func (n nfs) Stat(name string) (vfs.Stat, error) {
	stat, err := n.Client.Stat(name)
	if stat.NFS || gone(err) && n.holds(name) {
		return n.describe(n.target(name), stat.Mode.IsDir(), n.Client.Stat)
	}
	return stat, err
}

func (n nfs) Lstat(name string) (vfs.Stat, error) {
	stat, err := n.Client.Lstat(name)
	if stat.NFS || gone(err) && n.holds(name) {
		return n.describe(trim(name), stat.Mode.IsDir(), n.Client.Lstat)
	}
	return stat, err
}

// describe asks the server. Only for a folder is the whole way to it checked:
// every job looks at its container's, and a file's would cost that for each chunk.
func (n nfs) describe(name string, folder bool, describe func(string) (vfs.Stat, error)) (stat vfs.Stat, err error) {
	if folder {
		_, _ = n.refreshFolder(name, true)
	}
	err = n.find(name, func(at string) error {
		stat, err = describe(at)
		return err
	})
	return stat, err
}

func (n nfs) ReadDir(name string) ([]vfs.Entry, error) {
	_, _ = n.refreshFolder(name, true)
	return n.Client.ReadDir(name)
}

func (n nfs) Open(name string, write bool) (vfs.File, error) {
	file, err := n.Client.Open(name, write)
	if err == nil {
		stat, err := file.Stat()
		if !stat.NFS && err == nil {
			return justOpened{file, stat}, nil
		} else if !stat.NFS && !stale(err) {
			return file, nil
		}
		_ = file.Close()
	} else if !gone(err) || !n.holds(name) {
		return nil, err
	}
	name = n.target(name)
	err = n.find(name, func(at string) error {
		if write && at != name { // the name must come back before the file changes
			if err := n.settle(name); err != nil {
				return err
			}
			at = name
		}
		if file, err = n.Client.Open(at, write); err != nil {
			return err
		}
		if _, err := file.Stat(); err != nil {
			return errors.Join(err, file.Close())
		}
		return nil
	})
	if err != nil {
		return nil, changedIfStale(name, err)
	}
	return &nfsFile{File: file, client: n.Client, name: name}, nil
}

// changedIfStale names what a stale handle means: another host has removed or replaced the file.
func changedIfStale(name string, err error) error {
	if stale(err) {
		return &fs.PathError{Op: "read", Path: name, Err: ErrChanged}
	}
	return err
}

func (n nfs) Rename(from, to string, mode vfs.RenameMode) error {
	switch source, _ := n.Client.Lstat(from); {
	case !source.NFS:
		return n.Client.Rename(from, to, mode)
	case mode != vfs.Replace: // Linux would first judge the names by its cache
		return errors.ErrUnsupported
	case source.Mode.IsDir():
		return n.Client.Rename(from, to, mode)
	}
	return n.whileStandingIn(to, true, func() error {
		// Other hosts must see the folder change between the stand-in and the gap, and after the gap.
		n.AwaitTick()
		defer n.AwaitTick()
		return n.Client.Rename(from, to, mode)
	})
}

func (n nfs) Link(from, to string) error {
	source, _ := n.Client.Lstat(from)
	if !source.NFS {
		return n.Client.Link(from, to)
	}
	return n.whileStandingIn(to, false, func() error {
		if !strings.Contains(to, tempSuffix+"/") { // other hosts may have just found the name missing
			defer n.AwaitTick()
		}
		err := n.Client.Link(from, to)
		if errors.Is(err, fs.ErrExist) { // a request that was sent twice meets its own link
			if found, lost := n.current(to); lost == nil && found.Inode == source.Inode {
				return nil
			}
		}
		return err
	})
}

func (n nfs) Remove(name string) error {
	if !IsTemp(path.Base(name)) && n.holds(name) {
		if err := n.settle(name); err != nil { // or a stand-in would bring it back
			return err
		}
	}
	err := n.Client.Remove(name)
	if stale(err) {
		return &fs.PathError{Op: "remove", Path: name, Err: fs.ErrNotExist}
	}
	return err
}

// nfsFile is an open file on a server.
type nfsFile struct {
	vfs.File
	client vfs.Client
	name   string
	shared atomic.Bool
}

func (f *nfsFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	return n, changedIfStale(f.name, err)
}

func (f *nfsFile) Share() error {
	f.shared.Store(true)
	return f.File.Share()
}

func (f *nfsFile) Stat() (vfs.Stat, error) {
	if f.shared.Load() {
		f.client.Refresh(f.name)
	}
	stat, err := f.File.Stat()
	return stat, changedIfStale(f.name, err)
}

func (f *nfsFile) Lock(exclusive bool) error {
	err := f.File.Lock(exclusive)
	if stale(err) { // whoever held the lock has replaced the file
		return vfs.ErrBusy
	}
	return err
}
