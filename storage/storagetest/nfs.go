package storagetest

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"sync"
	"syscall"
	"time"

	"github.com/ndslab/ndslab/internal/vfs"
	"github.com/ndslab/ndslab/storage"
)

// NFS is a server in memory, whose hosts behave as Linux's client does at its worst:
//
//   - Names, missing names, attributes, listings and pages are cached, and never expire.
//   - Opening a file, or locking it, asks for its attributes. Closing it writes its changes.
//   - A write is widened to whole pages, and waits in the cache.
//   - A file that another host has removed is stale, though it is open.
//   - A rename over a file that this host has open takes two steps.
//   - No rename can exchange two names, or refuse to replace one.
type NFS struct {
	// Midway, if set, is called between the two steps of a rename over an open
	// file. If it fails, so does the rename. Set it while no call is running.
	Midway func() error

	mu     sync.Mutex
	server *vfs.Mem
	links  map[uint64]int               // how many names each file has
	locks  map[uint64]map[*nfsFile]bool // true if exclusive
	asides int
}

// NewNFS makes an empty server.
func NewNFS() *NFS {
	return &NFS{server: vfs.NewMem(), links: map[uint64]int{}, locks: map[uint64]map[*nfsFile]bool{}}
}

// Mount is the local store's own code on a new host.
func (n *NFS) Mount() *storage.Disk { return storage.NewDisk(n.newHost()) }

// MountUnaware is [NFS.Mount] for a host that takes the server for a local disk.
// It shows that a test can meet the faults that it is meant to rule out.
func (n *NFS) MountUnaware() *storage.Disk { return storage.NewDisk(unaware{n.newHost()}) }

func (n *NFS) newHost() *nfsHost {
	return &nfsHost{NFS: n, names: map[string]*nfsName{}, inodes: map[uint64]*nfsInode{}}
}

// nfsHost is one client. The server's mutex guards it.
type nfsHost struct {
	*NFS
	names  map[string]*nfsName
	inodes map[uint64]*nfsInode
}

// nfsName is a cached lookup, which holds until its folder is seen to change.
type nfsName struct {
	inode  *nfsInode // nil if the name was missing
	folder *nfsInode
	asOf   time.Time
	opens  int
	aside  string // what the file is called until it is closed, once it has been removed
}

func absolute(name string) string { return path.Clean("/" + name) }

func failure(op, name string, err error) error { return &fs.PathError{Op: op, Path: name, Err: err} }

// lookup asks the server only if the cache has no answer.
func (h *nfsHost) lookup(name string) (*nfsName, error) {
	name = absolute(name)
	fresh := new(nfsName)
	if name != "/" {
		above, err := h.lookup(path.Dir(name))
		if err != nil {
			return nil, err
		}
		fresh.folder, fresh.asOf = above.inode, above.inode.stat.ModTime
	}
	known := h.names[name]
	if known == nil || known.folder != fresh.folder || !known.asOf.Equal(fresh.asOf) {
		if fresh.inode = h.fetch(name); known == nil || known.inode != fresh.inode {
			known, h.names[name] = fresh, fresh
		}
		known.folder, known.asOf = fresh.folder, fresh.asOf
	}
	if known.inode == nil {
		return nil, failure("lookup", name, fs.ErrNotExist)
	}
	return known, nil
}

// fetch is what the server has under a name, or nil.
func (h *nfsHost) fetch(name string) *nfsInode {
	file, err := h.server.Open(name, true)
	if err != nil {
		return nil
	}
	stat, _ := file.Stat()
	if h.inodes[stat.Inode] == nil {
		h.inodes[stat.Inode] = &nfsInode{nfs: h.NFS, file: file, stat: stat, pages: map[int64]*nfsPage{}}
	}
	_ = h.inodes[stat.Inode].revalidate() // it has a name, so it is not stale
	return h.inodes[stat.Inode]
}

// open is lookup that asks for the attributes too, and again for the name if they are stale.
func (h *nfsHost) open(name string) (*nfsName, error) {
	known, err := h.lookup(name)
	if err == nil && known.inode.revalidate() != nil {
		delete(h.names, absolute(name))
		return h.lookup(name)
	}
	return known, err
}

// change makes a request that may change some names. Its answer tells of their folders.
func (h *nfsHost) change(request func() error, names ...string) error {
	count := func(n int) {
		for _, name := range names {
			if stat, err := h.server.Stat(name); err == nil {
				h.links[stat.Inode] += n
			}
		}
	}
	count(-1)
	err := request()
	count(1)
	for _, name := range names {
		delete(h.names, absolute(name))
		_, _ = h.open(path.Dir(absolute(name)))
	}
	return err
}

func (h *nfsHost) Open(name string, _ bool) (vfs.File, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.openFile(name)
}

func (h *nfsHost) openFile(name string) (vfs.File, error) {
	known, err := h.open(name)
	if err != nil {
		return nil, err
	}
	known.opens++
	return &nfsFile{host: h, name: known, nfsInode: known.inode}, nil
}

func (h *nfsHost) Create(name string, perm fs.FileMode) (vfs.File, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, err := h.lookup(path.Dir(absolute(name))); err != nil {
		return nil, err
	}
	err := h.change(func() error {
		_, err := h.server.Create(name, perm)
		return err
	}, name)
	if err != nil {
		return nil, err
	}
	return h.openFile(name)
}

func (h *nfsHost) Stat(name string) (vfs.Stat, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	known, err := h.lookup(name)
	if err != nil {
		return vfs.Stat{}, err
	}
	return known.inode.describe()
}

func (h *nfsHost) Lstat(name string) (vfs.Stat, error) { return h.Stat(name) }

func (h *nfsHost) ReadDir(name string) ([]vfs.Entry, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	known, err := h.lookup(name)
	if err != nil {
		return nil, err
	}
	if known.inode.entries == nil {
		known.inode.entries, err = h.server.ReadDir(name)
	}
	return append([]vfs.Entry(nil), known.inode.entries...), err
}

func (h *nfsHost) Mkdir(name string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.change(func() error { return h.server.Mkdir(name) }, name)
}

func (h *nfsHost) Remove(name string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	known, err := h.lookup(name)
	switch {
	case err != nil:
		return err
	case known.aside != "":
		return failure("remove", name, syscall.EBUSY)
	case known.opens > 0 && !known.inode.stat.Mode.IsDir():
		return h.setAside(name, known)
	}
	return h.change(func() error { return h.server.Remove(name) }, name)
}

// setAside keeps a file on the server for as long as this host has it open.
func (h *nfsHost) setAside(name string, known *nfsName) error {
	h.asides++
	aside := path.Join(path.Dir(absolute(name)), fmt.Sprintf(".nfs%024x", h.asides))
	err := h.change(func() error { return h.server.Rename(name, aside, vfs.Replace) }, name, aside)
	if err == nil {
		known.aside, h.names[aside] = aside, known
	}
	return err
}

func (h *nfsHost) Rename(from, to string, mode vfs.RenameMode) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, err := h.lookup(from); err != nil {
		return err
	}
	old, missing := h.lookup(to)
	switch {
	case mode == vfs.NoReplace && missing == nil:
		return failure("rename", to, fs.ErrExist)
	case mode != vfs.Replace:
		return errors.ErrUnsupported
	case missing == nil && old.opens > 0 && !old.inode.stat.Mode.IsDir():
		if err := errors.Join(h.setAside(to, old), h.midway()); err != nil {
			return err
		}
	}
	return h.change(func() error { return h.server.Rename(from, to, mode) }, from, to)
}

// midway lets other hosts in.
func (h *nfsHost) midway() error {
	h.mu.Unlock()
	defer h.mu.Lock()
	if h.Midway == nil {
		return nil
	}
	return h.Midway()
}

func (h *nfsHost) Link(from, to string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, err := h.lookup(from); err != nil {
		return err
	}
	return h.change(func() error { return h.server.Link(from, to) }, to)
}

func (h *nfsHost) SyncDir(string) error { return nil }

func (h *nfsHost) OpenVolume(string, int64) (vfs.Volume, bool) { return nil, false }

func (h *nfsHost) Resolve(name string) (string, error) { return absolute(name), nil }

// AwaitTick need not wait: no two changes have the same time.
func (h *nfsHost) AwaitTick() {}

func (h *nfsHost) Refresh(name string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	_, _ = h.open(name)
}

func (h *nfsHost) Relookup(name string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if known, err := h.lookup(name); err == nil && h.fetch(name) != known.inode {
		delete(h.names, absolute(name))
	}
}
