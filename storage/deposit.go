package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"sync"
	"syscall"

	"github.com/cespare/xxhash/v2"

	"github.com/ndslab/ndslab/internal/vfs"
)

// Depositor is a store on which files can be made first, by any process, and later
// be put in place with no copy, and with syncs that wait together.
type Depositor interface {
	// Deposit makes a file under a new name in a temporary folder. It may not be durable.
	Deposit(ctx context.Context, name string, data []byte) (Deposit, error)
	// Claim gives each deposit a second name, which must be new, and makes it durable
	// there. It makes the folders above. One with no To stays where it is, and its name
	// becomes durable when its temporary folder is renamed. Claim fails with ErrChanged if
	// a deposit is gone or is not whole, and may then have made some of the names.
	Claim(ctx context.Context, claims []Claim) error
	// Prompt reports whether a Deposit beneath a temporary folder waits for no server, and its Claim reads none.
	Prompt(dir string) bool
}

// Deposit is what a file must hold when it is claimed.
type Deposit struct {
	Size int64
	// Sum is the XXH64 of a file that was not synced, and so may be lost with its writer's host.
	Sum *uint64
}

// Claim is a deposit, its name, and the name that it is to gain.
type Claim struct {
	Deposit
	From, To string
}

const (
	// largestUnsynced is the size beyond which to sync a deposit costs less than to read it again.
	largestUnsynced = 1 << 20
	// largestUnstarted is the size beyond which to start a deposit's sync early saves more than it costs.
	largestUnstarted = 64 << 10
)

// Deposit implements [Depositor].
func (d *Disk) Deposit(ctx context.Context, name string, data []byte) (Deposit, error) {
	deposit := Deposit{Size: int64(len(data))}
	file, err := d.createFile(ctx, name, 0o666)
	if err != nil {
		return deposit, err
	}
	_, err = file.WriteAt(data, 0)
	file.Stamp()
	if len(data) > largestUnsynced {
		err = cmp.Or(err, file.Sync())
	} else {
		deposit.Sum = new(xxhash.Sum64(data))
		if len(data) > largestUnstarted {
			file.StartSync()
		}
	}
	if err = cmp.Or(err, file.Close(), ctx.Err()); err != nil {
		_ = d.fs.Remove(name) // at worst a leftover in a temporary folder
	}
	return deposit, err
}

// Prompt implements [Depositor]. It holds for the file systems that can be synced whole, which are all local.
func (d *Disk) Prompt(dir string) bool {
	volume, ok := d.fs.OpenVolume(draftAbove(dir), math.MaxInt64)
	return ok && volume.Close() == nil
}

// Claim implements [Depositor].
func (d *Disk) Claim(ctx context.Context, claims []Claim) error {
	if len(claims) == 0 {
		return nil
	}
	secure := func(file vfs.File, _ vfs.Stat) error { return file.Sync() }
	volume, whole := d.volumeFor(parent(claims[0].From), len(claims))
	if whole {
		defer volume.Close()
		secure = volume.Include
	}
	var mu sync.Mutex
	var made []string
	err := together(ctx, claims, func(ctx context.Context, c Claim) error {
		if c.To == "" {
			return d.claim(ctx, c, secure)
		}
		dirs, err := d.makeDirs(parent(c.To))
		mu.Lock()
		made = append(made, dirs...)
		mu.Unlock()
		if err != nil {
			return err
		}
		return d.claim(ctx, c, secure)
	})
	if err != nil {
		return err
	}
	var changed []string
	listed := map[string]bool{}
	note := func(name string) {
		if dir := parent(name); !listed[dir] {
			listed[dir], changed = true, append(changed, dir)
		}
	}
	for _, c := range claims {
		if c.To != "" {
			note(c.To)
		}
	}
	for _, dir := range made {
		note(dir)
	}
	if whole {
		err = volume.Sync()
	} else {
		err = d.syncDirs(ctx, changed)
	}
	if err != nil {
		return err
	}
	for _, dir := range made {
		d.owe(parent(dir), -1)
	}
	return together(ctx, changed, func(_ context.Context, dir string) error { return d.syncOwed(dir, nil) })
}

// claim links one deposit and has it synced, which also makes its new count of names durable.
func (d *Disk) claim(ctx context.Context, c Claim, secure func(vfs.File, vfs.Stat) error) error {
	file, stat, err := d.open(c.From, true)
	if errors.Is(err, fs.ErrNotExist) {
		return c.lost()
	} else if err != nil {
		return err
	}
	defer file.Close()
	if err := c.check(file, stat.Size); err != nil {
		return err
	}
	if c.To == "" {
		return secure(file, stat)
	}
	switch err := d.fs.Link(c.From, c.To); {
	case errors.Is(err, fs.ErrNotExist):
		return c.lost()
	case errors.Is(err, errors.ErrUnsupported), errors.Is(err, syscall.EXDEV):
		return d.copyTo(ctx, c.To, file, c.Size)
	case err != nil:
		return err
	}
	return secure(file, stat)
}

func (c Claim) lost() error {
	return fmt.Errorf("%s was removed or lost before it could be committed: %w", c.From, ErrChanged)
}

func (c Claim) check(file io.ReaderAt, size int64) error {
	if size != c.Size {
		return c.lost()
	} else if c.Sum == nil {
		return nil
	}
	buffer, sum := checkBuffers.Get().(*[64 << 10]byte), xxhash.New()
	defer checkBuffers.Put(buffer)
	if _, err := io.CopyBuffer(sum, io.NewSectionReader(file, 0, size), buffer[:]); err != nil {
		return err
	} else if sum.Sum64() != *c.Sum {
		return c.lost()
	}
	return nil
}

var checkBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

func (d *Disk) copyTo(ctx context.Context, name string, from vfs.File, size int64) error {
	w, err := d.Create(ctx, name)
	if err != nil {
		return err
	}
	defer w.Abort()
	buffer := make([]byte, min(size, 256<<10))
	for at := int64(0); at < size; at += int64(len(buffer)) {
		buffer = buffer[:min(int64(len(buffer)), size-at)]
		if err := readAt(from, buffer, at); err != nil {
			return err
		}
		if err := w.WriteAt(ctx, buffer, at); err != nil {
			return err
		}
	}
	return w.Commit(ctx, Condition{})
}
