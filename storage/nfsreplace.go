package storage

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/ndslab/ndslab/internal/vfs"
)

// On NFS, replacing a file is not one step. If the file is open on the host that
// renames, as it is for its lock, Linux first moves it to a name ".nfs…", and for a
// moment its own name leads nowhere. So the file gets a second name for that time,
// its stand-in, which readers fall back on and which outlives a crash. A writer
// that makes a new file holds an empty stand-in, so that it cannot slip into the gap.
const standInSuffix = ".ndslab-old"

func standIn(name string) string {
	base := path.Base(name)
	if len(base) > maxStem {
		base = fmt.Sprintf("%x", sha256.Sum256([]byte(base)))
	}
	return join(parent(name), "."+base+standInSuffix)
}

// standsFor is the name that an entry of a folder is the stand-in of.
func standsFor(entry string) (base string, ok bool) {
	if base, ok = strings.CutSuffix(entry, standInSuffix); !ok {
		return "", false
	}
	return strings.CutPrefix(base, ".")
}

// isSetAside reports whether an entry is a removed file that an NFS client still has open.
func isSetAside(entry string) bool {
	digits, ok := strings.CutPrefix(entry, ".nfs")
	return ok && len(digits) == 24 && strings.Trim(digits, "0123456789abcdef") == ""
}

// withoutStandIns lists each file that is being replaced under its own name alone.
func (d *Disk) withoutStandIns(dir string, entries []vfs.Entry) []vfs.Entry {
	var replaced []string
	entries = slices.DeleteFunc(entries, func(e vfs.Entry) bool {
		base, ok := standsFor(e.Name)
		if ok {
			replaced = append(replaced, base)
		}
		return ok || isSetAside(e.Name)
	})
	for _, base := range replaced {
		i, listed := slices.BinarySearchFunc(entries, base, func(e vfs.Entry, name string) int { return strings.Compare(e.Name, name) })
		if _, err := d.fs.Lstat(join(dir, base)); !listed && !errors.Is(err, fs.ErrNotExist) {
			entries = slices.Insert(entries, i, vfs.Entry{Name: base})
		}
	}
	return entries
}

// whileStandingIn runs change while it holds the stand-in of name, which is the
// file itself if that is to be replaced. One that stays the same for lockWait was left by a crash.
func (n nfs) whileStandingIn(name string, replacing bool, change func() error) error {
	seen, since := "", time.Now()
	for {
		err := n.claim(name, replacing)
		if err == nil {
			return n.release(name, change())
		}
		if !errors.Is(err, fs.ErrExist) {
			return renamed("create", name, err)
		}
		_, _ = n.refreshFolder(parent(name), false)
		stat, err := n.current(standIn(name))
		if err == nil && version(stat) != seen {
			seen, since = version(stat), time.Now()
		} else if err == nil && time.Since(since) > lockWait {
			err = n.restore(name)
		}
		if err != nil && !gone(err) {
			return err
		}
		_ = pause(context.Background(), since, 100*time.Millisecond) // it cannot be cancelled
	}
}

// claim makes the stand-in, or fails with fs.ErrExist.
func (n nfs) claim(name string, replacing bool) error {
	if replacing {
		err := n.Client.Link(name, standIn(name))
		if !gone(err) && !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	file, err := n.Create(standIn(name), 0o666)
	if err == nil {
		_ = file.Close() // it holds nothing
	}
	return err
}

// release drops the stand-in after a change that ended with err.
func (n nfs) release(name string, err error) error {
	if err != nil {
		_ = n.restore(name) // the change's error matters more
		return err
	}
	_ = n.Client.Remove(standIn(name)) // at worst the next writer waits for it
	return nil
}

// restore gives the file its name back if a replacement stopped half way, and drops the stand-in.
func (n nfs) restore(name string) error {
	old, err := n.current(standIn(name))
	if err == nil && old.Size > 0 {
		err = n.Client.Link(standIn(name), name)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return n.Client.Remove(standIn(name))
}

// settle waits for the end of any replacement of name, and undoes one that was cut short.
func (n nfs) settle(name string) error {
	if _, err := n.current(standIn(name)); err != nil {
		return nil //nolint:nilerr // there is none
	}
	return n.whileStandingIn(name, false, func() error { return nil })
}
