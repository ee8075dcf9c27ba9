package storagetest

import (
	"context"
	"io/fs"
	"math"
	"math/rand/v2"
	"path"
	"sync/atomic"
	"time"

	"github.com/ndslab/ndslab/internal/vfs"
	"github.com/ndslab/ndslab/storage"
)

// Disk is the local store's own code on a disk in memory, which knows what has
// been synced. Set its fields while no call is running.
type Disk struct {
	*storage.Disk
	// Before, if set, is called ahead of each system call, which fails with its
	// error. It may call Crash. The ops are Open, Stat, List, ReadAt, Lock, and
	// those that change something: Create, WriteAt, Truncate, Sync, MakeDir,
	// Remove, Rename, RenameNew, Exchange, Link, SyncDir and SyncAll. Like some file
	// systems, it may answer errors.ErrUnsupported to Lock, RenameNew, Exchange and Link.
	Before func(Call) error
	// IgnoreSync, if set, picks calls of Sync and SyncDir that do nothing.
	IgnoreSync func(Call) bool

	mem     *vfs.Mem
	open    atomic.Int64
	crashed bool
}

// NewDisk makes an empty disk.
func NewDisk() *Disk { return newDisk(vfs.NewCrashable()) }

func newDisk(mem *vfs.Mem) *Disk {
	d := &Disk{mem: mem}
	d.Disk = storage.NewDisk(hookedFS{mem, d})
	return d
}

// Crash is a copy of the disk as a power cut now might leave it. The seed says
// what survives of all that is not synced:
//
//	0  nothing
//	1  everything, as after kill -9
//	2  names, but no data
//	3  data, but no names
//	4… some names and some sectors, so that writes are torn
func (d *Disk) Crash(seed uint64) *Disk {
	random := rand.New(rand.NewPCG(seed, 0))
	names, data := 0.2+0.7*random.Float64(), 0.2+0.8*random.Float64()
	if seed < 4 {
		names, data = [...]float64{0, 1, 1, 0}[seed], float64(seed%2)
	}
	after := newDisk(d.mem.Crash(
		func() bool { return random.Float64() < names },
		func() bool { return random.Float64() < data }))
	after.crashed = true
	return after
}

// Traits implements storage.Store. After a crash, the holder of any lease is dead.
func (d *Disk) Traits() storage.Traits {
	traits := d.Disk.Traits()
	if d.crashed {
		traits.Patience = time.Nanosecond
	}
	return traits
}

// Clone is a copy of the disk with everything synced.
func (d *Disk) Clone() *Disk {
	clone := d.Crash(1)
	clone.crashed = d.crashed
	return clone
}

// OpenFiles is how many files have not been closed.
func (d *Disk) OpenFiles() int { return int(d.open.Load()) }

// Export copies everything to a real folder, for other programs to open.
func (d *Disk) Export(dir string) error {
	return CopyTree(context.Background(), storage.Local(), dir, d, "")
}

// Import copies what is in a real folder to the disk's root.
func (d *Disk) Import(dir string) error {
	return CopyTree(context.Background(), d, "", storage.Local(), dir)
}

// Walk visits everything beneath dir, with names that are relative to it.
func Walk(ctx context.Context, s storage.Store, dir string, visit func(name string, info storage.Info) error) error {
	entries, err := s.List(ctx, dir)
	for i := 0; i < len(entries) && err == nil; i++ {
		e := entries[i]
		if err = visit(e.Name, e); err == nil && e.Dir {
			err = Walk(ctx, s, path.Join(dir, e.Name), func(name string, info storage.Info) error {
				return visit(e.Name+"/"+name, info)
			})
		}
	}
	return err
}

// CopyTree copies what is in a folder of one store into a folder of another.
func CopyTree(ctx context.Context, dst storage.Store, to string, src storage.Store, from string) error {
	return Walk(ctx, src, from, func(name string, info storage.Info) error {
		if info.Dir {
			if r, ok := dst.(storage.Renamer); ok {
				return r.MakeDir(ctx, path.Join(to, name))
			}
			return nil
		}
		data, err := storage.ReadFile(ctx, src, path.Join(from, name), math.MaxInt64)
		if err != nil {
			return err
		}
		return storage.WriteFile(ctx, dst, path.Join(to, name), data, storage.Condition{})
	})
}

func (d *Disk) before(call Call) error {
	if d.Before == nil {
		return nil
	}
	return d.Before(call)
}

// do runs a system call unless a hook objects.
func (d *Disk) do(op, name string, call func() error) error {
	c := Call{Op: op, Name: name}
	if err := d.before(c); err != nil {
		return err
	}
	if (op == "Sync" || op == "SyncDir") && d.IgnoreSync != nil && d.IgnoreSync(c) {
		return nil
	}
	return call()
}

type hookedFS struct {
	vfs.FS
	disk *Disk
}

func (h hookedFS) opened(op, name string, open func() (vfs.File, error)) (vfs.File, error) {
	if err := h.disk.before(Call{Op: op, Name: name}); err != nil {
		return nil, err
	}
	f, err := open()
	if err != nil {
		return nil, err
	}
	h.disk.open.Add(1)
	return hookedFile{f, h.disk, name}, nil
}

func (h hookedFS) Open(name string, write bool) (vfs.File, error) {
	return h.opened("Open", name, func() (vfs.File, error) { return h.FS.Open(name, write) })
}

func (h hookedFS) Create(name string, perm fs.FileMode) (vfs.File, error) {
	return h.opened("Create", name, func() (vfs.File, error) { return h.FS.Create(name, perm) })
}

func (h hookedFS) Stat(name string) (stat vfs.Stat, err error) {
	err = h.disk.do("Stat", name, func() error { stat, err = h.FS.Stat(name); return err })
	return stat, err
}

func (h hookedFS) Lstat(name string) (vfs.Stat, error) { return h.Stat(name) }

func (h hookedFS) ReadDir(name string) (entries []vfs.Entry, err error) {
	err = h.disk.do("List", name, func() error { entries, err = h.FS.ReadDir(name); return err })
	return entries, err
}

func (h hookedFS) Mkdir(name string) error {
	return h.disk.do("MakeDir", name, func() error { return h.FS.Mkdir(name) })
}

func (h hookedFS) Remove(name string) error {
	return h.disk.do("Remove", name, func() error { return h.FS.Remove(name) })
}

func (h hookedFS) Rename(from, to string, mode vfs.RenameMode) error {
	op := [...]string{vfs.Replace: "Rename", vfs.NoReplace: "RenameNew", vfs.Exchange: "Exchange"}[mode]
	return h.disk.do(op, to, func() error { return h.FS.Rename(from, to, mode) })
}

func (h hookedFS) Link(from, to string) error {
	return h.disk.do("Link", to, func() error { return h.FS.Link(from, to) })
}

func (h hookedFS) SyncDir(name string) error {
	return h.disk.do("SyncDir", name, func() error { return h.FS.SyncDir(name) })
}

func (h hookedFS) OpenVolume(dir string, dirty int64) (vfs.Volume, bool) {
	if h.disk.IgnoreSync != nil { // it would make up for the syncs that are ignored
		return nil, false
	}
	v, ok := h.FS.OpenVolume(dir, dirty)
	h.disk.open.Add(1)
	return hookedVolume{v, h.disk, dir}, ok
}

type hookedVolume struct {
	vfs.Volume
	disk *Disk
	dir  string
}

func (v hookedVolume) Sync() error { return v.disk.do("SyncAll", v.dir, v.Volume.Sync) }

func (v hookedVolume) Close() error {
	v.disk.open.Add(-1)
	return v.Volume.Close()
}

type hookedFile struct {
	vfs.File
	disk *Disk
	name string
}

func (f hookedFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.disk.before(Call{"ReadAt", f.name, offset, int64(len(p))}); err != nil {
		return 0, err
	}
	return f.File.ReadAt(p, offset)
}

func (f hookedFile) WriteAt(p []byte, offset int64) (int, error) {
	if err := f.disk.before(Call{"WriteAt", f.name, offset, int64(len(p))}); err != nil {
		n, _ := f.File.WriteAt(shortened(p, offset), offset)
		return n, err
	}
	return f.File.WriteAt(p, offset)
}

func (f hookedFile) Truncate(size int64) error {
	return f.disk.do("Truncate", f.name, func() error { return f.File.Truncate(size) })
}

func (f hookedFile) Sync() error { return f.disk.do("Sync", f.name, f.File.Sync) }

func (f hookedFile) SyncEdit(times bool) error {
	return f.disk.do("Sync", f.name, func() error { return f.File.SyncEdit(times) })
}

func (f hookedFile) Lock(exclusive bool) error {
	return f.disk.do("Lock", f.name, func() error { return f.File.Lock(exclusive) })
}

func (f hookedFile) Close() error {
	err := f.File.Close()
	if err == nil {
		f.disk.open.Add(-1)
	}
	return err
}
