package storage

import (
	"context"
	"errors"
	"path"
)

// What lies in a temporary folder counts for nothing until that is renamed. So the
// folders in it are synced once, just before then, and not for each file that they gain.

// draftAbove is the outermost temporary folder that name is or lies in, or "".
func draftAbove(name string) (draft string) {
	for ; parent(name) != name; name = parent(name) {
		if IsTemp(path.Base(name)) {
			draft = name
		}
	}
	return draft
}

// syncNames makes the names in dir durable, and the way to it, as far as that is due now.
// made is the folders that the caller has made.
func (d *Disk) syncNames(dir string, made []string) error {
	if draft := draftAbove(dir); draft != "" {
		return d.syncOwed(draft, made)
	}
	if err := d.fs.SyncDir(dir); err != nil {
		return err
	}
	return d.syncOwed(dir, made)
}

// syncTree makes the names in a folder, and in all beneath it, durable.
func (d *Disk) syncTree(ctx context.Context, top string) error {
	const most = 1024
	var due []string
	for dirs := []string{top}; len(dirs) > 0; {
		dir := dirs[len(dirs)-1]
		dirs = dirs[:len(dirs)-1]
		entries, err := d.fs.ReadDir(dir)
		if err != nil {
			return err
		}
		for _, e := range entries {
			if e.Type.IsDir() {
				dirs = append(dirs, dir+"/"+e.Name)
			}
		}
		if len(entries) > 0 {
			due = append(due, dir)
		}
		if len(due) < most && len(dirs) > 0 {
			continue
		}
		if volume, ok := d.volumeFor(top, len(due)+len(dirs)); ok {
			return errors.Join(volume.Sync(), volume.Close())
		}
		if err := d.syncDirs(ctx, due); err != nil {
			return err
		}
		due = due[:0]
	}
	return nil
}
