package storagetest

import (
	"io"
	"io/fs"
	"syscall"

	"github.com/ndslab/ndslab/internal/vfs"
)

const pageSize = 4096

// nfsInode is what one host has cached of a file or folder.
type nfsInode struct {
	nfs     *NFS
	file    vfs.File // on the server
	stat    vfs.Stat
	entries []vfs.Entry
	pages   map[int64]*nfsPage
}

type nfsPage struct {
	data  [pageSize]byte
	dirty int64 // how many bytes from its start wait to be written
}

// alive fails if the file has no name left. The root, which is first, needs none.
func (i *nfsInode) alive() error {
	if i.stat.Inode > 1 && i.nfs.links[i.stat.Inode] == 0 {
		return syscall.ESTALE
	}
	return nil
}

// revalidate asks for the attributes, and drops the rest if they have changed.
func (i *nfsInode) revalidate() error {
	if err := i.flush(); err != nil {
		return err
	}
	now, err := i.file.Stat()
	if !now.ModTime.Equal(i.stat.ModTime) {
		i.entries = nil
		clear(i.pages)
	}
	if i.stat = now; err != nil {
		return err
	}
	return i.alive()
}

// flush writes the changed pages. The host takes the file's new time for its own doing.
func (i *nfsInode) flush() error {
	for at, page := range i.pages {
		if page.dirty == 0 {
			continue
		}
		if _, err := i.file.WriteAt(page.data[:page.dirty], at); err != nil {
			return err
		}
		now, _ := i.file.Stat()
		page.dirty, i.stat.ModTime = 0, now.ModTime
	}
	return nil
}

func (i *nfsInode) describe() (vfs.Stat, error) {
	err := i.flush()
	stat := i.stat
	stat.NFS = true
	return stat, err
}

// page is the one that holds an offset.
func (i *nfsInode) page(offset int64) (*nfsPage, error) {
	at := offset - offset%pageSize
	if i.pages[at] != nil {
		return i.pages[at], nil
	}
	if err := i.alive(); err != nil {
		return nil, err
	}
	page := new(nfsPage)
	if at < i.stat.Size {
		_, _ = i.file.ReadAt(page.data[:min(pageSize, i.stat.Size-at)], at) // the rest is zeros
	}
	i.pages[at] = page
	return page, nil
}

// nfsFile is an open file on one host.
type nfsFile struct {
	*nfsInode
	host           *nfsHost
	name           *nfsName
	direct, closed bool
}

func (f *nfsFile) do(call func() error) error {
	f.nfs.mu.Lock()
	defer f.nfs.mu.Unlock()
	if f.closed {
		return fs.ErrClosed
	}
	return call()
}

func (f *nfsFile) ReadAt(p []byte, offset int64) (n int, err error) {
	err = f.do(func() error {
		if f.direct || offset < 0 {
			n, err = f.file.ReadAt(p, offset)
			return err
		}
		for n < len(p) {
			at := offset + int64(n)
			if at >= f.stat.Size {
				return io.EOF
			}
			page, err := f.page(at)
			if err != nil {
				return err
			}
			n += copy(p[n:min(int64(len(p)), f.stat.Size-offset)], page.data[at%pageSize:])
		}
		return nil
	})
	return n, err
}

func (f *nfsFile) WriteAt(p []byte, offset int64) (n int, err error) {
	err = f.do(func() error {
		if f.direct || offset < 0 {
			n, err = f.file.WriteAt(p, offset)
			return err
		}
		for n < len(p) {
			at := offset + int64(n)
			page, err := f.page(at)
			if err != nil {
				return err
			}
			n += copy(page.data[at%pageSize:], p[n:])
			f.stat.Size = max(f.stat.Size, offset+int64(n))
			page.dirty = min(pageSize, f.stat.Size-(at-at%pageSize))
		}
		return nil
	})
	return n, err
}

func (f *nfsFile) Stat() (stat vfs.Stat, err error) {
	err = f.do(func() error {
		stat, err = f.describe()
		return err
	})
	return stat, err
}

func (f *nfsFile) Truncate(size int64) error {
	return f.do(func() error {
		if err := f.flush(); err != nil || size == f.stat.Size { // Linux spares that request
			return err
		}
		if err := f.file.Truncate(size); err != nil {
			return err
		}
		return f.revalidate()
	})
}

func (f *nfsFile) Sync() error         { return f.do(f.flush) }
func (f *nfsFile) SyncEdit(bool) error { return f.Sync() }
func (f *nfsFile) StartSync()          {}
func (*nfsFile) SyncEarly() error      { return nil }
func (f *nfsFile) Stamp()              {}

func (f *nfsFile) Adopt(old vfs.Stat) error { return f.file.Adopt(old) }

func (f *nfsFile) Share() error {
	return f.do(func() error {
		f.direct = true
		return f.flush()
	})
}

func (f *nfsFile) Lock(exclusive bool) error {
	return f.do(func() error {
		holders := f.nfs.locks[f.stat.Inode]
		for holder, alone := range holders {
			if holder != f && (alone || exclusive) {
				return vfs.ErrBusy
			}
		}
		if err := f.revalidate(); err != nil {
			return err
		}
		if holders == nil {
			holders = map[*nfsFile]bool{}
		}
		clear(f.pages)
		holders[f], f.nfs.locks[f.stat.Inode] = exclusive, holders
		return nil
	})
}

func (f *nfsFile) Close() error {
	return f.do(func() error {
		err := f.flush()
		delete(f.nfs.locks[f.stat.Inode], f)
		f.closed = true
		if f.name.opens--; f.name.opens == 0 && f.name.aside != "" {
			_ = f.host.change(func() error { return f.nfs.server.Remove(f.name.aside) }, f.name.aside)
		}
		return err
	})
}
