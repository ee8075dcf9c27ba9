package object

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"sync"
	"time"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/storage"
)

// Tx is a change to several objects of one container. Its methods take paths in the
// container; [Tx.Path] makes one. It is safe for concurrent use, one call at a time.
//
// A step that fails changes nothing, and the Tx goes on. Only a failure in the midst of
// an array's cells spoils it: later steps, and Commit, then return that error.
type Tx struct {
	Target  locate.Target
	Options locate.Options

	mu      sync.Mutex
	tree    *tree // nil after a Flush, until the next step
	log     *exec.Scratch
	arrays  []openArray
	writers []*Writer
	reads   map[read]any // what each has shown
	flushed bool
	ended   error
}

// openArray is an array being written, and the path by which it was first met.
type openArray struct {
	*array
	path string
}

// Begin starts a change to the container at a location, which it creates if need be.
// The Tx must end in Commit or Abort.
func Begin(ctx context.Context, location string, opts *Options) (*Tx, error) {
	return beginBy(ctx, locate.Destination, location, opts)
}

// BeginChange is [Begin] for a container that must be there.
func BeginChange(ctx context.Context, location string, opts *Options) (*Tx, error) {
	return beginBy(ctx, locate.Find, location, opts)
}

func beginBy(ctx context.Context, find func(context.Context, string, Options) (locate.Target, error), location string, opts *Options) (*Tx, error) {
	o, err := locate.Settle(opts)
	if err != nil {
		return nil, err
	}
	t, err := find(ctx, location, o)
	if err != nil {
		return nil, err
	}
	return BeginAt(ctx, t, o)
}

// BeginAt is [Begin] for a location that has been resolved.
func BeginAt(ctx context.Context, t locate.Target, o locate.Options) (*Tx, error) {
	tx := &Tx{Target: t, Options: o}
	if err := Guard(t.File, "/", func() error { return tx.start(ctx) }); err != nil {
		return nil, err
	}
	return tx, nil
}

func (tx *Tx) start(ctx context.Context) error {
	opts, err := tx.Options.For(tx.Target, true)
	if err != nil {
		return err
	}
	t := &tree{caps: tx.Target.Format.Capabilities(), nodes: map[format.Node]*node{}}
	opts.Resolve = func(ctx context.Context, where string) (format.Node, error) {
		n, err := t.find(ctx, where)
		if err != nil {
			return nil, err
		}
		return n.handle, nil
	}
	opts.Transfer = func(ctx context.Context, to format.ArrayWriter, from format.Dataset) error {
		j := tx.Job(ctx)
		j.Expect(from.Info().Shape.Bytes(from.Info().Type.Size))
		return j.Copy(ctx, to, dense.Source{Dataset: from})
	}
	opts.Validate = tx.validateReads
	if t.store, err = tx.Target.Format.Begin(ctx, tx.Target.Place, opts); err != nil {
		return err
	}
	j := tx.Job(ctx)
	tx.tree, tx.log = t, j.NewScratch(j.StageShare())
	tx.reads = map[read]any{}
	return nil
}

// Run makes one change, commits it, and ends the Tx.
func (tx *Tx) Run(ctx context.Context, change func(*Tx) error) error {
	defer tx.Abort()
	if err := change(tx); err != nil {
		return err
	}
	return tx.Commit(ctx)
}

// Transact runs one change to a new or existing container, from its beginning to its commit.
func Transact(ctx context.Context, location string, opts *Options, change func(*Tx) error) error {
	tx, err := Begin(ctx, location, opts)
	if err != nil {
		return err
	}
	return tx.Run(ctx, change)
}

// Change is [Transact] for a container that must be there.
func Change(ctx context.Context, location string, opts *Options, change func(*Tx) error) error {
	tx, err := BeginChange(ctx, location, opts)
	if err != nil {
		return err
	}
	return tx.Run(ctx, change)
}

// Revise is [Change], and runs the change again if another writer comes first. So
// that must depend on nothing that was read before.
func Revise(ctx context.Context, location string, opts *Options, change func(*Tx) error) error {
	const tries = 8
	for try := 1; ; try++ {
		if err := Change(ctx, location, opts, change); try == tries || !errors.Is(err, storage.ErrChanged) {
			return err
		}
	}
}

// Job starts the workers and the budget of one step.
func (tx *Tx) Job(ctx context.Context) *dense.Job { return tx.Options.Job(ctx, tx.Target.Place.Store) }

// Path is the path in the container of one that starts at the Tx's location.
func (tx *Tx) Path(name string) string { return path.Join(tx.Target.Path, name) }

// step runs one step on the object at a path.
func (tx *Tx) step(ctx context.Context, where string, work func(t *tree) error) error {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	err := Guard(tx.Target.File, where, func() error {
		if tx.ended != nil {
			return tx.ended
		}
		if err := tx.resume(ctx); err != nil {
			return err
		}
		err := tx.tree.atomically(func() error { return tx.explain(work(tx.tree)) })
		tx.noteAbsence(err)
		return err
	})
	if _, partial := errors.AsType[format.Partial](err); partial {
		tx.ended = err
	}
	return err
}

// resume starts the part of the Tx that follows a Flush. The container has been
// free meanwhile, so it waits a while for a program that has taken its lock.
func (tx *Tx) resume(ctx context.Context) error {
	if tx.tree != nil {
		return nil
	}
	if err := tx.start(ctx); err != nil {
		return err
	}
	err := Patiently(ctx, tx.Target.Place, func() error {
		_, err := tx.tree.entry(ctx, slot{})
		return err
	})
	if err != nil {
		tx.release()
	}
	return err
}

func (tx *Tx) explain(err error) error {
	if tx.Target.Bare && errors.Is(err, errNoFile) {
		return format.Markf(fs.ErrNotExist, "the folder has no metadata of its own, so an array in it opens only by its full path")
	}
	return explainExists(err)
}

func explainExists(err error) error {
	if errors.Is(err, format.ErrExists) {
		return format.Advice{Option: "overwrite", Err: fmt.Errorf("%w; ask for overwrite to replace it", err)}
	}
	return err
}

// Patiently waits for another writer's lock, as long as that writer is seen to work.
// A program that only keeps the file open may do so for ever.
func Patiently(ctx context.Context, at format.Place, work func() error) error {
	const patience, pause = 10 * time.Second, 50 * time.Millisecond
	var last storage.Info
	for seen := time.Now(); ; {
		err := work()
		if !errors.Is(err, storage.ErrLocked) {
			return err
		}
		if now, _ := at.Store.Stat(ctx, at.Name); now.Size != last.Size || !now.ModTime.Equal(last.ModTime) {
			last, seen = now, time.Now()
		} else if time.Since(seen) > patience {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

// Flush commits all so far, and goes on. If it fails, the Tx has ended.
func (tx *Tx) Flush(ctx context.Context) error { return tx.commit(ctx, nil) }

// Commit makes the change durable and visible, and ends the Tx.
func (tx *Tx) Commit(ctx context.Context) error { return tx.commit(ctx, ErrEnded) }

// commit holds the lock throughout, so that no step can come between the cells and the commit.
func (tx *Tx) commit(ctx context.Context, then error) error {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	defer tx.release()
	err := Guard(tx.Target.File, tx.Target.Path, func() error {
		if tx.ended != nil || tx.tree == nil {
			return tx.ended
		}
		for _, a := range tx.arrays {
			if err := a.flush(ctx, tx); err != nil {
				return err
			}
		}
		for _, w := range tx.writers {
			w.orphaned = w.orphaned || w.displaced(ctx)
		}
		if err := context.Cause(ctx); err != nil {
			return err
		}
		return explainExists(tx.tree.store.Commit(ctx, tx.tree.changes))
	})
	tx.ended = cmp.Or(tx.ended, then, err)
	tx.flushed = true
	return err
}

func (a openArray) flush(ctx context.Context, tx *Tx) error {
	if a.replaced {
		return nil
	}
	return Guard(tx.Target.File, a.path, func() error { return a.Flush(ctx, tx.Job(ctx).Inner()) })
}

var errNoFile = format.Markf(fs.ErrNotExist, "no such file or folder")

// ErrEnded is the error of a step that comes too late.
var ErrEnded = format.Markf(fs.ErrClosed, "the write has already been committed or aborted")

// Abort undoes the change since the last Flush, and ends the Tx. After Commit it does nothing.
func (tx *Tx) Abort() {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.release()
	tx.ended = cmp.Or(tx.ended, ErrEnded)
}

// release lets go of the container.
func (tx *Tx) release() {
	if tx.tree != nil {
		tx.tree.store.Abort()
		tx.log.Close()
	}
	for _, w := range tx.writers {
		w.detach()
	}
	tx.tree, tx.arrays, tx.reads = nil, nil, nil
}
