package storagetest

import (
	"io/fs"
	"strings"

	"github.com/ndslab/ndslab/internal/vfs"
	"github.com/ndslab/ndslab/storage"
)

// MountAt is the local store with a real folder as its root, so that several
// mounts of one server can stand for hosts that know a file by one name.
func MountAt(dir string) *storage.Disk {
	files := rooted{vfs.OS{}, dir}
	if client, ok := files.FS.(vfs.Client); ok {
		return storage.NewDisk(rootedClient{files, client})
	}
	return storage.NewDisk(files)
}

// MountUnawareAt is [MountAt] for a host that takes the folder for a local one.
func MountUnawareAt(dir string) *storage.Disk { return storage.NewDisk(unaware{rooted{vfs.OS{}, dir}}) }

type rooted struct {
	vfs.FS
	dir string
}

func (r rooted) at(name string) string { return r.dir + absolute(name) }

func (r rooted) Open(name string, write bool) (vfs.File, error) { return r.FS.Open(r.at(name), write) }
func (r rooted) Stat(name string) (vfs.Stat, error)             { return r.FS.Stat(r.at(name)) }
func (r rooted) Lstat(name string) (vfs.Stat, error)            { return r.FS.Lstat(r.at(name)) }
func (r rooted) ReadDir(name string) ([]vfs.Entry, error)       { return r.FS.ReadDir(r.at(name)) }
func (r rooted) Mkdir(name string) error                        { return r.FS.Mkdir(r.at(name)) }
func (r rooted) Remove(name string) error                       { return r.FS.Remove(r.at(name)) }
func (r rooted) Link(from, to string) error                     { return r.FS.Link(r.at(from), r.at(to)) }
func (r rooted) SyncDir(name string) error                      { return r.FS.SyncDir(r.at(name)) }

func (r rooted) OpenVolume(dir string, dirty int64) (vfs.Volume, bool) {
	return r.FS.OpenVolume(r.at(dir), dirty)
}

func (r rooted) Create(name string, perm fs.FileMode) (vfs.File, error) {
	return r.FS.Create(r.at(name), perm)
}

func (r rooted) Rename(from, to string, mode vfs.RenameMode) error {
	return r.FS.Rename(r.at(from), r.at(to), mode)
}

func (r rooted) Resolve(name string) (string, error) {
	resolved, err := r.FS.Resolve(r.at(name))
	return absolute(strings.TrimPrefix(resolved, r.dir)), err
}

type rootedClient struct {
	rooted
	client vfs.Client
}

func (r rootedClient) Refresh(name string)  { r.client.Refresh(r.at(name)) }
func (r rootedClient) Relookup(name string) { r.client.Relookup(r.at(name)) }

func (r rootedClient) AwaitTick() { r.client.AwaitTick() }

// unaware is a file system with no way round its caches.
type unaware struct{ vfs.FS }

func (u unaware) Open(name string, write bool) (vfs.File, error) {
	return neverShared(u.FS.Open(name, write))
}

func (u unaware) Create(name string, perm fs.FileMode) (vfs.File, error) {
	return neverShared(u.FS.Create(name, perm))
}

func neverShared(file vfs.File, err error) (vfs.File, error) {
	if err != nil {
		return nil, err
	}
	return unshared{file}, nil
}

type unshared struct{ vfs.File }

func (unshared) Share() error { return nil }
