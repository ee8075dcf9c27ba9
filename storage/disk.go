package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/ndslab/ndslab/internal/vfs"
)

// Disk is a store on a file system. It is also a [Renamer], an [Editor] and a
// [Resolver], and its writers are [Draft]s.
type Disk struct {
	fs   vfs.FS
	root string

	mu   sync.Mutex
	owed map[string]int // folders that may hold a new folder whose name is not yet synced
}

var (
	local = &Disk{fs: coherent(vfs.OS{}), owed: map[string]int{}}
	disks atomic.Int64
)

// Local is the machine's own files. Names are paths with forward slashes,
// absolute or relative to the working folder.
func Local() *Disk { return local }

// NewMemory makes an empty store in memory.
func NewMemory() *Disk { return NewDisk(vfs.NewMem()) }

// NewDisk makes a store on another file system, for the sub-packages of this one.
func NewDisk(files vfs.FS) *Disk {
	return &Disk{fs: coherent(files), root: fmt.Sprint("memory:", disks.Add(1)), owed: map[string]int{}}
}

// Traits implements [Store].
func (d *Disk) Traits() Traits { return Traits{Root: d.root} }

// Stat implements [Store].
func (d *Disk) Stat(_ context.Context, name string) (Info, error) {
	stat, err := d.describe(orDot(name))
	if err != nil {
		return Info{}, err
	}
	info := Info{Name: path.Base(name), Dir: stat.Mode.IsDir(), ModTime: stat.ModTime}
	if !info.Dir {
		info.Size = stat.Size
	}
	if stat.Inode != 0 {
		info.ID = fmt.Sprintf("%x-%x", stat.Device, stat.Inode)
	}
	return info, nil
}

// List implements [Store]. It leaves out sizes and times.
func (d *Disk) List(ctx context.Context, dir string) ([]Info, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	dir = orDot(dir)
	entries, err := d.fs.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	entries = d.withoutStandIns(dir, entries)
	infos := make([]Info, len(entries))
	for i, e := range entries {
		infos[i] = Info{Name: e.Name, Dir: e.Type.IsDir(), Link: e.Type&fs.ModeSymlink != 0}
		if infos[i].Link {
			target, err := d.fs.Stat(dir + "/" + e.Name)
			infos[i].Dir = err == nil && target.Mode.IsDir()
		}
	}
	return infos, nil
}

// Resolve implements [Resolver].
func (d *Disk) Resolve(_ context.Context, name string) (string, error) { return d.fs.Resolve(name) }

// MakeDir implements [Renamer].
func (d *Disk) MakeDir(_ context.Context, name string) error {
	name = trim(orDot(name))
	made, err := d.makeDirs(name)
	if err == nil {
		err = d.syncOwed(cmp.Or(draftAbove(name), name), made)
	}
	if err != nil {
		d.unmake(made)
	}
	return err
}

// makeDirs makes dir and the folders above it, and returns the new ones,
// outermost first. They are owed a sync.
func (d *Disk) makeDirs(dir string) (made []string, err error) {
	stat, err := d.fs.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) && parent(dir) != dir {
		if made, err = d.makeDirs(parent(dir)); err != nil {
			return made, err
		}
		d.owe(parent(dir), 1)
		if err = d.fs.Mkdir(dir); err == nil {
			return append(made, dir), nil
		}
		d.owe(parent(dir), -1)
		if errors.Is(err, fs.ErrExist) { // another writer came first, or it is a link
			stat, err = d.describe(dir)
		}
	}
	if err == nil && !stat.Mode.IsDir() {
		err = fmt.Errorf("%s is a file, not a folder", dir)
	}
	return made, err
}

func (d *Disk) owe(dir string, n int) (owed bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.owed[dir] += n; d.owed[dir] == 0 {
		delete(d.owed, dir)
	}
	return d.owed[dir] > 0
}

// syncOwed makes the way to dir durable: through the folders that the caller
// made, and any that another goroutine has made and not yet synced.
func (d *Disk) syncOwed(dir string, made []string) error {
	for ; parent(dir) != dir; dir = parent(dir) {
		if d.owe(parent(dir), 0) {
			if err := d.fs.SyncDir(parent(dir)); err != nil {
				return err
			}
		}
	}
	for _, dir := range made {
		d.owe(parent(dir), -1)
	}
	return nil
}

// unmake removes new folders, unless another writer has begun to use them.
func (d *Disk) unmake(made []string) {
	for i := len(made) - 1; i >= 0 && d.fs.Remove(made[i]) == nil; i-- {
		d.owe(parent(made[i]), -1)
	}
}

// Remove implements [Store]. A folder vanishes in one step, and a symbolic link
// is removed and not followed.
func (d *Disk) Remove(_ context.Context, name string) error {
	name = trim(name)
	if base := path.Base(name); base == "." || base == ".." || parent(name) == name {
		return &fs.PathError{Op: "remove", Path: name, Err: fs.ErrInvalid}
	}
	stat, err := d.fs.Lstat(name)
	if err != nil {
		return ignoreMissing(err)
	}
	if stat.Mode.IsDir() {
		if name, err = d.hide(name); err != nil {
			return ignoreMissing(err)
		}
	}
	// NFS keeps a removed file in its folder while it is open. What is hidden can wait for a vacuum.
	if err := d.removeTree(name, stat.Mode.IsDir(), stat.NFS && IsTemp(path.Base(name))); err != nil {
		return err
	}
	return ignoreMissing(d.fs.SyncDir(parent(name)))
}

// hide gives a folder a new temporary name. Even one that has such a name
// moves, lest its writer publish what is left of it.
func (d *Disk) hide(name string) (string, error) {
	hidden := TempName(name)
	err := d.fs.Rename(name, hidden, vfs.Replace)
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return name, nil // a new name may need room, which only the removal can make
	}
	if err != nil {
		return "", err
	}
	return hidden, d.fs.SyncDir(parent(name))
}

func (d *Disk) removeTree(name string, dir, spareOpen bool) error {
	if dir {
		entries, err := d.fs.ReadDir(name)
		if err != nil {
			return ignoreMissing(err)
		}
		for _, e := range entries {
			if err := d.removeTree(name+"/"+e.Name, e.Type.IsDir(), spareOpen); err != nil {
				return err
			}
		}
	}
	err := d.fs.Remove(name)
	if spareOpen && (errors.Is(err, syscall.EBUSY) || errors.Is(err, syscall.ENOTEMPTY)) {
		return nil
	}
	return ignoreMissing(err)
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func orDot(name string) string {
	if name == "" {
		return "."
	}
	return name
}

// trim drops the slashes that end a name, unless it is a root.
func trim(name string) string {
	for len(name) > len(filepath.VolumeName(name))+1 && os.IsPathSeparator(name[len(name)-1]) {
		name = name[:len(name)-1]
	}
	return name
}

// parent is the folder that holds name. Unlike path.Dir it leaves ".." for the
// system to follow. A root, and ".", is its own parent.
func parent(name string) string {
	dir, _ := filepath.Split(trim(name))
	return trim(orDot(dir))
}
