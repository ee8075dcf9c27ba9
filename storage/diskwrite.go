package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"sync/atomic"

	"github.com/ndslab/ndslab/internal/vfs"
)

// Create implements [Store]. The draft lies in the nearest folder that exists,
// and the rest are made by Commit, so that an abort leaves nothing. But a temporary
// folder is made at once, so that whoever removes it removes its drafts too.
func (d *Disk) Create(ctx context.Context, name string) (Writer, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	target, old, err := d.follow(name)
	if err != nil {
		return nil, err
	}
	perm := fs.FileMode(0o666)
	if old != nil { // the draft of a private file is private too
		perm = old.Mode.Perm() | 0o600
	}
	first := parent(target)
	if ctx.Value(draftAboveKey{}) != nil {
		first = parent(first)
	}
	for dir := first; ; dir = parent(dir) {
		draft := TempName(join(dir, path.Base(target)))
		file, err := d.createFile(ctx, draft, perm)
		if err == nil {
			return &diskWriter{output: output{file: file}, disk: d, name: name, target: target, draft: draft}, nil
		}
		if !errors.Is(err, fs.ErrNotExist) || parent(dir) == dir || draftAbove(dir) != "" {
			return nil, renamed("create", name, err)
		}
	}
}

// createFile makes a new file, and the folders above it if it lies in a temporary one.
func (d *Disk) createFile(ctx context.Context, name string, perm fs.FileMode) (vfs.File, error) {
	file, err := d.fs.Create(name, perm)
	if !errors.Is(err, fs.ErrNotExist) || draftAbove(parent(name)) == "" {
		return file, err
	}
	if err := d.MakeDir(ctx, parent(name)); err != nil {
		return nil, err
	}
	return d.fs.Create(name, perm)
}

// follow gives the name that writing to name replaces, which differs if it is a
// symbolic link, and describes what is there, if anything.
func (d *Disk) follow(name string) (string, *vfs.Stat, error) {
	name = trim(name)
	stat, err := d.fs.Lstat(name)
	if err == nil && stat.Mode&fs.ModeSymlink != 0 {
		if name, err = d.fs.Resolve(name); err != nil {
			return "", nil, err
		}
		stat, err = d.fs.Lstat(name)
	}
	if err != nil {
		return name, nil, ignoreMissing(err)
	}
	return name, &stat, nil
}

// renamed makes an error about a draft speak of the name that the user knows.
func renamed(op, name string, err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: op, Path: name, Err: e.Err}
	}
	return err
}

type diskWriter struct {
	output
	disk                *Disk
	name, target, draft string
	failed              atomic.Pointer[error]
	ended               atomic.Bool
}

func (w *diskWriter) DraftName() string { return w.draft }

func (w *diskWriter) WriteAt(ctx context.Context, p []byte, offset int64) error {
	if err := w.output.WriteAt(ctx, p, offset); err != nil {
		failure := renamed("write", w.name, err)
		w.failed.Store(&failure)
		return failure
	}
	return nil
}

func (w *diskWriter) Abort() {
	if !w.ended.Swap(true) {
		_ = w.Close()
		_ = w.disk.fs.Remove(w.draft)
	}
}

func (w *diskWriter) Commit(ctx context.Context, when Condition) error {
	if w.ended.Swap(true) {
		return &fs.PathError{Op: "commit", Path: w.name, Err: fs.ErrClosed}
	}
	err := w.seal(ctx, when)
	if closed := w.Close(); err == nil {
		err = renamed("write", w.name, closed)
	}
	if err == nil {
		target := w.target
		if when == (Condition{}) {
			target = w.name // a dangling link is in the way too
		}
		err = w.disk.publish(w.draft, target, func() error { return w.disk.moveFile(ctx, w.draft, target, when) })
	}
	if err != nil {
		_ = w.disk.fs.Remove(w.draft)
	}
	return err
}

// seal makes the draft durable, and like the file that it will replace.
func (w *diskWriter) seal(ctx context.Context, when Condition) error {
	if failed := w.failed.Load(); failed != nil {
		return *failed
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if when != (Condition{}) {
		old, err := w.disk.fs.Stat(w.target)
		if err == nil && old.Mode.IsRegular() {
			err = w.file.Adopt(old)
		}
		if ignoreMissing(err) != nil {
			return err
		}
	}
	w.file.Stamp()
	if slow, ok := w.file.(vfs.Interrupter); ok {
		defer context.AfterFunc(ctx, slow.Interrupt)()
	}
	err := w.sync(w.file.Sync)
	return cmp.Or(ctx.Err(), renamed("write", w.name, err))
}

// Rename implements [Renamer]. It makes the folders above to.
func (d *Disk) Rename(ctx context.Context, from, to string, overwrite bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	from, to = trim(from), trim(to)
	source, err := d.fs.Lstat(from)
	if err != nil {
		return err
	}
	if source.Mode.IsDir() && draftAbove(from) != "" && draftAbove(to) == "" {
		if err := d.syncTree(ctx, from); err != nil {
			return err
		}
	}
	var old *vfs.Stat
	if overwrite {
		if to, old, err = d.follow(to); err != nil {
			return err
		}
	}
	swap := old != nil && (old.Mode.IsDir() || source.Mode.IsDir())
	if swap && old.Inode == source.Inode && old.Device == source.Device {
		return fmt.Errorf("cannot replace %s with itself", to)
	}
	err = d.publish(from, to, func() error {
		switch {
		case swap:
			return d.swap(from, to, source, *old)
		case source.Mode.IsDir():
			return d.moveNew(from, to, true)
		}
		return d.moveFile(ctx, from, to, Condition{Overwrite: overwrite})
	})
	if err == nil && parent(from) != parent(to) {
		err = d.fs.SyncDir(parent(from))
	}
	if err == nil && swap {
		// The rename is done and durable. What can't be removed is a leftover for vacuum.
		_ = d.Remove(ctx, from)
	}
	return err
}

// swap exchanges two names. A folder keeps the permissions of the one it replaces.
// If it fails, from is as it was.
func (d *Disk) swap(from, to string, source, old vfs.Stat) error {
	folders := source.Mode.IsDir() && old.Mode.IsDir()
	if folders {
		if err := d.adopt(from, old); err != nil {
			return err
		}
	}
	err := d.fs.Rename(from, to, vfs.Exchange)
	if err != nil && folders {
		_ = d.adopt(from, source) // the rename's error matters more
	}
	if errors.Is(err, errors.ErrUnsupported) {
		return fmt.Errorf("%s: this file system cannot replace a folder in one step; remove it first, or use a new name: %w",
			to, errors.ErrUnsupported)
	}
	return err
}

// adopt gives a folder the permissions of another.
func (d *Disk) adopt(name string, like vfs.Stat) error {
	dir, err := d.fs.Open(name, false)
	if err != nil {
		return err
	}
	return errors.Join(dir.Adopt(like), dir.Close())
}

// publish makes the folders above to, runs move, and makes it all durable.
func (d *Disk) publish(from, to string, move func() error) error {
	dir := parent(to)
	var made []string
	var err error
	for range 8 { // a writer that fails takes its folders with it, perhaps from under this one
		var more []string
		more, err = d.makeDirs(dir)
		if made = append(made, more...); err == nil {
			err = move()
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
		if _, lost := d.fs.Lstat(from); errors.Is(lost, fs.ErrNotExist) {
			err = fmt.Errorf("%s: the unfinished write was removed before it could be committed: %w", to, ErrChanged)
			break
		}
	}
	if err != nil {
		d.unmake(made)
		return err
	}
	if err := d.syncNames(dir, made); err != nil {
		return fmt.Errorf("%s is written, but may not survive a power cut: %w", to, err)
	}
	return nil
}

// moveFile renames a file if the condition holds.
func (d *Disk) moveFile(ctx context.Context, from, to string, when Condition) error {
	if when == (Condition{}) {
		return d.moveNew(from, to, false)
	}
	for {
		err := d.whileLocked(ctx, to, when.Version, func() error { return d.fs.Rename(from, to, vfs.Replace) })
		if !errors.Is(err, errNoTarget) {
			return err
		}
		if when.Version != "" {
			return Unmet(to, when)
		}
		if err := d.moveNew(from, to, false); !errors.Is(err, fs.ErrExist) {
			return err
		}
		if stat, err := d.fs.Lstat(to); err == nil && stat.Mode&fs.ModeSymlink != 0 {
			return Unmet(to, Condition{})
		}
	}
}

// moveNew renames to a name that must be new, in the best way that the file system has.
func (d *Disk) moveNew(from, to string, dir bool) error {
	err := d.fs.Rename(from, to, vfs.NoReplace)
	if errors.Is(err, errors.ErrUnsupported) && !dir {
		if err = d.fs.Link(from, to); err == nil {
			_ = d.fs.Remove(from) // at worst a leftover
		}
	}
	if errors.Is(err, errors.ErrUnsupported) {
		err = d.whileClaimed(context.Background(), to, func() error {
			if _, err := d.fs.Lstat(to); !errors.Is(err, fs.ErrNotExist) {
				return cmp.Or(err, fs.ErrExist)
			}
			return d.fs.Rename(from, to, vfs.Replace)
		})
	}
	if errors.Is(err, fs.ErrExist) {
		return Unmet(to, Condition{})
	}
	return err
}
