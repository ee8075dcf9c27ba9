// Package collective writes one file from the ranks of a job.
package collective

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ranks"
	"github.com/ndslab/ndslab/storage"
)

// Communicator joins the ranks of a job, as an MPI communicator does. A
// [Collective] calls it only from the goroutine that called the Collective.
type Communicator interface {
	Rank() int
	Size() int
	// Exchange gives send[i], which may be empty, to rank i, and returns what each
	// rank gave to this one. Every rank calls it. Nobody changes the bytes afterwards.
	Exchange(ctx context.Context, send [][]byte) ([][]byte, error)
}

// InProcess makes the Communicators of n ranks that are goroutines of this process.
func InProcess(n int) []Communicator {
	all := make([]Communicator, n)
	for rank, c := range ranks.InProcess(n) {
		all[rank] = c
	}
	return all
}

// Collective is ndslab.Collective, which documents it.
type Collective struct {
	comm    Communicator
	options locate.Options
	target  locate.Target
	tx      *object.Tx                  // on rank 0
	guest   format.Guest                // the first that this rank wrote through, which can sync the file for all
	written map[format.ArrayWriter]bool // on rank 0: the arrays that ranks have written since the last flush
	ended   error
}

// Open starts writing a group of an HDF5 file, usually its root. The
// group must be new, unless reopen is set: then objects are added to what is there.
func Open(ctx context.Context, location string, comm Communicator, reopen bool, opts *object.Options) (*Collective, error) {
	c := &Collective{comm: comm, written: map[format.ArrayWriter]bool{}}
	err := c.call(ctx, fmt.Sprintf("open %q (append: %v)", storage.Redact(location), reopen), func() (err error) {
		if c.options, err = locate.Settle(opts); err != nil {
			return err
		}
		c.options.Format = cmp.Or(c.options.Format, "hdf5") // whatever the name, as in halos.properties.0
		if c.target, err = locate.Destination(ctx, location, c.options); err != nil {
			return err
		}
		if c.target.Format.Capabilities().Sharing != format.Hosted {
			return format.Unsupportedf("%s: ranks can write HDF5 together, but not %s", c.target.File, c.target.Format.Name())
		}
		return nil
	}, func() (err error) {
		if c.tx, err = object.BeginAt(ctx, c.target, c.options); err == nil && (!reopen || !c.target.Exists) {
			_, err = c.tx.Declare(ctx, c.target.Path, format.Draft{Kind: format.GroupKind})
		}
		if errors.Is(err, fs.ErrExist) && !reopen {
			return format.Markf(fs.ErrExist, "%s already exists; ask for append to add to it, or for overwrite to replace it", storage.Redact(location))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return c, nil
}

// SetAttrs gives an object the attributes of the lowest rank that has any.
func (c *Collective) SetAttrs(ctx context.Context, name string, attrs []object.Attr) error {
	if err := c.call(ctx, fmt.Sprintf("set attributes of %q", cleanName(name)), nil, func() error { return nil }); err != nil {
		return err
	}
	attrs, err := c.lowestAttrs(ctx, attrs)
	if err == nil {
		_, err = c.host(ctx, func([][]byte) error { return c.tx.CopyAttrs(ctx, c.tx.Path(name), attrs) })
	}
	return err
}

// lowestAttrs brings rank 0 the attributes of the lowest rank that has any. It asks
// first, since most jobs give the same on every rank.
func (c *Collective) lowestAttrs(ctx context.Context, attrs []object.Attr) ([]object.Attr, error) {
	has, err := c.step(ctx, func(send [][]byte) error {
		for rank := range send {
			send[rank] = make([]byte, min(len(attrs), 1))
		}
		return nil
	})
	lowest := slices.IndexFunc(has, func(message []byte) bool { return len(message) > 0 })
	if err != nil || lowest <= 0 {
		return attrs, err
	}
	sent, err := c.step(ctx, func(send [][]byte) (err error) {
		if c.comm.Rank() == lowest {
			send[0], err = encode(attrs)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var got []object.Attr
	_, err = c.host(ctx, func([][]byte) error { return decode(sent[lowest], &got) })
	return got, err
}

// Group makes an empty group. The groups above any new object are made unasked.
func (c *Collective) Group(ctx context.Context, name string) error {
	return c.call(ctx, fmt.Sprintf("make group %q", cleanName(name)), nil, func() error { return c.tx.Group(ctx, c.tx.Path(name)) })
}

// Link adds a link, whose Name is its path.
func (c *Collective) Link(ctx context.Context, l object.Link) error {
	what := fmt.Sprintf("link %q to %q in %q (kind %d)", cleanName(l.Name), l.Target, l.File, l.Kind)
	return c.call(ctx, what, nil, func() error { return c.tx.AddLink(ctx, l, false) })
}

// Remove takes an object, with all beneath it, or a link, from its group.
func (c *Collective) Remove(ctx context.Context, name string) error {
	return c.call(ctx, fmt.Sprintf("remove %q", cleanName(name)), nil, func() error {
		if c.tx.Path(name) == "/" {
			return format.Markf(fs.ErrInvalid, "ranks cannot remove the file that they are writing")
		}
		return c.tx.Remove(ctx, c.tx.Path(name))
	})
}

// Move gives an object, or a link, another path.
func (c *Collective) Move(ctx context.Context, from, to string, overwrite bool) error {
	what := fmt.Sprintf("move %q to %q (overwrite: %v)", cleanName(from), cleanName(to), overwrite)
	return c.call(ctx, what, nil, func() error { return c.tx.Move(ctx, c.tx.Path(from), c.tx.Path(to), overwrite) })
}

// RemoveAttrs removes attributes of an object, each of which must be there.
func (c *Collective) RemoveAttrs(ctx context.Context, name string, attrs []string) error {
	what := fmt.Sprintf("remove attributes %q of %q", attrs, cleanName(name))
	return c.call(ctx, what, nil, func() error { return c.tx.RemoveAttrs(ctx, c.tx.Path(name), attrs) })
}

// Flush commits all so far, and goes on.
func (c *Collective) Flush(ctx context.Context) error {
	return c.call(ctx, "flush", func() error { return c.handOver(ctx) }, func() error { return c.tx.Flush(ctx) })
}

// Commit makes the file durable and visible on every rank, and ends the Collective.
func (c *Collective) Commit(ctx context.Context) error {
	err := c.call(ctx, "commit", func() error { return c.handOver(ctx) }, func() error { return c.tx.Commit(ctx) })
	c.Leave()
	return err
}

// sync makes what this rank has written durable, and so visible on other machines.
func (c *Collective) sync(ctx context.Context) error {
	if c.guest == nil {
		return nil
	}
	return c.guest.Sync(ctx)
}

// handOver ends this rank's part in what rank 0 is about to commit.
func (c *Collective) handOver(ctx context.Context) error {
	err := c.sync(ctx)
	if c.guest != nil {
		_ = c.guest.Close() // Sync has reported any failure to store its chunks
	}
	c.guest = nil
	clear(c.written)
	return err
}

// Abort gives up: the call that the other ranks are in, or make next, returns the
// cause. So does Abort, unless a lower rank failed too. Once the Collective has
// ended it does nothing, so it may be deferred.
func (c *Collective) Abort(ctx context.Context, cause error) (err error) {
	if c.ended == nil {
		_, err = c.step(ctx, func([][]byte) error { return cmp.Or(cause, errors.New("the write was given up")) })
	}
	return err
}

// Leave frees this rank's files without a word to the others, for when the
// Communicator can no longer be used. What was not committed is lost.
func (c *Collective) Leave() {
	if c.guest != nil {
		_ = c.guest.Close() // what was to be kept has been synced
	}
	if c.tx != nil {
		c.tx.Abort()
	}
	c.guest, c.tx, c.ended = nil, nil, cmp.Or(c.ended, object.ErrEnded)
}

// call checks that all ranks are making the same call. Each runs prepare, if there
// is one, before that, and rank 0 runs act after it.
func (c *Collective) call(ctx context.Context, what string, prepare, act func() error) error {
	calls, err := c.step(ctx, func(send [][]byte) error {
		if send[0] = []byte(what); prepare != nil {
			return prepare()
		}
		return nil
	})
	if err != nil {
		return err
	}
	_, err = c.host(ctx, func([][]byte) error {
		if err := sameCall(calls); err != nil {
			return err
		}
		return act()
	})
	return err
}

// sameCall compares what each rank's first message of a call says before its first NUL.
func sameCall(calls [][]byte) error {
	first, _, _ := bytes.Cut(calls[0], []byte{0})
	for rank, call := range calls {
		if what, _, _ := bytes.Cut(call, []byte{0}); !bytes.Equal(what, first) {
			return format.Markf(fs.ErrInvalid, "ranks disagree: 0 would %s, and %d would %s", first, rank, what)
		}
	}
	return nil
}

// host is a step in which only rank 0 works. It returns what that sent to this rank.
func (c *Collective) host(ctx context.Context, work func(send [][]byte) error) ([]byte, error) {
	got, err := c.step(ctx, func(send [][]byte) error {
		if c.comm.Rank() != 0 {
			return nil
		}
		return work(send)
	})
	if err != nil {
		return nil, err
	}
	return got[0], nil
}

// step is ranks.Step. After a failure, no rank returns before rank 0 has undone the change.
func (c *Collective) step(ctx context.Context, work func(send [][]byte) error) ([][]byte, error) {
	if c.ended != nil {
		return nil, c.ended
	}
	got, err := ranks.Step(ctx, c.comm, work)
	if c.ended = err; err != nil {
		c.Leave()
		ranks.Settle(ctx, c.comm, err)
	}
	return got, err
}

// cleanName lets "a/b" and "/a/b" agree.
func cleanName(name string) string { return strings.Trim(name, "/") }
