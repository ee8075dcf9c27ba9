package storage

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"path"
	"time"

	"github.com/ndslab/ndslab/internal/vfs"
)

const (
	// lockWait is how long a commit waits for a lock. Other commits hold it for
	// one rename, so whoever holds it longer is editing the file, or is dead.
	lockWait = 10 * time.Second
	// shareAfter is how long a commit tries to have the lock alone, before it
	// shares it with libhdf5's readers, whom a replacement does not disturb.
	shareAfter = 100 * time.Millisecond
)

var errNoTarget = errors.New("nothing to replace")

// whileLocked runs replace while no other process can replace or edit the file
// at name, which must have the given version, if any. Every replacement holds
// the old file's lock, and checks that the name still leads to that file.
func (d *Disk) whileLocked(ctx context.Context, name, want string, replace func() error) error {
	for start := time.Now(); ; {
		file, held, err := d.open(name, true)
		if err != nil {
			return noTarget(err)
		}
		checked := func() error {
			now, err := d.fs.Stat(name)
			switch {
			case err != nil:
				return noTarget(err)
			case want != "" && version(now) != want:
				return Unmet(name, Condition{Version: want})
			case now.Inode != held.Inode, held.NFS && version(now) != version(held): // a server may reuse an open file's number
				return vfs.ErrBusy
			}
			return replace()
		}
		err = file.Lock(true)
		if errors.Is(err, vfs.ErrBusy) && want == "" && time.Since(start) > shareAfter {
			err = file.Lock(false)
		}
		if errors.Is(err, errors.ErrUnsupported) {
			err = d.whileClaimed(ctx, name, checked)
		} else if err == nil {
			err = checked()
		}
		_ = file.Close()
		if !errors.Is(err, vfs.ErrBusy) {
			return err
		}
		if time.Since(start) > lockWait {
			return lockedError(name)
		}
		if err := pause(ctx, start, 100*time.Millisecond); err != nil {
			return err
		}
	}
}

func noTarget(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return errNoTarget
	}
	return err
}

// whileClaimed stands in for a lock on file systems that have none: it runs do
// while it owns a marker file beside name. A marker that stays the same for
// lockWait was left by a crash.
func (d *Disk) whileClaimed(ctx context.Context, name string, do func() error) error {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(path.Base(name)))
	marker := join(parent(name), fmt.Sprintf(".lock.%016x%s", hash.Sum64(), tempSuffix))
	seen, since := "", time.Now()
	for {
		file, err := d.fs.Create(marker, 0o666)
		if err == nil {
			file.Stamp()
			_ = file.Close()
			defer func() { _ = d.fs.Remove(marker) }()
			return do()
		}
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
		stat, err := d.fs.Lstat(marker)
		if err == nil && version(stat) != seen {
			seen, since = version(stat), time.Now()
		} else if err == nil && time.Since(since) > lockWait {
			err = d.fs.Remove(marker)
		}
		if ignoreMissing(err) != nil {
			return err
		}
		if err := pause(ctx, since, 100*time.Millisecond); err != nil {
			return err
		}
	}
}

// pause sleeps for longer the longer a wait has lasted.
func pause(ctx context.Context, start time.Time, longest time.Duration) error {
	select {
	case <-time.After(min(100*time.Microsecond+time.Since(start)/4, longest)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
