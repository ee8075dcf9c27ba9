package ndslab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"sync"

	"github.com/ndslab/ndslab/internal/engine"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/nd"
)

// Tx is a change to several objects of one container, which nobody sees until it
// is committed. Paths start at the location that it began at; "" is that itself.
// It is safe for concurrent use, one call at a time.
//
// A call that fails part way spoils the Tx: later calls, and Commit, return its error.
type Tx struct {
	target  locate.Target
	options locate.Options

	mu      sync.Mutex
	tx      format.Tx
	log     *engine.Scratch
	writers []*Writer
	spoiled error
}

// Begin starts a change to the container at a location, which it creates if need be.
// The Tx must end in Commit or Abort.
func Begin(ctx context.Context, location string, opts *Options) (*Tx, error) {
	o, err := opts.settle()
	if err != nil {
		return nil, err
	}
	t, err := locate.Destination(ctx, location, o)
	if err != nil {
		return nil, err
	}
	return begin(ctx, t, o)
}

func begin(ctx context.Context, t locate.Target, o locate.Options) (*Tx, error) {
	tx := &Tx{target: t, options: o}
	err := guard(t.File, "/", func() error {
		opts, err := o.For(t, true)
		if err == nil {
			tx.tx, err = t.Format.Begin(ctx, t.Place, opts)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	j := tx.job(ctx)
	tx.log = j.NewScratch(j.StageShare())
	return tx, nil
}

// transact runs one change from its beginning to its commit.
func transact(ctx context.Context, location string, opts *Options, change func(*Tx) error) error {
	tx, err := Begin(ctx, location, opts)
	if err != nil {
		return err
	}
	defer tx.Abort()
	if err := change(tx); err != nil {
		return err
	}
	return tx.Commit(ctx)
}

func (tx *Tx) job(ctx context.Context) *engine.Job { return tx.options.Job(ctx, tx.target.Place.Store) }

// path is the path in the container of one that starts at the Tx's location.
func (tx *Tx) path(name string) string { return path.Join(tx.target.Path, name) }

// step runs one change to the object at a path in the container.
func (tx *Tx) step(where string, work func() error) error {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if tx.spoiled == nil {
		tx.spoiled = guard(tx.target.File, where, func() error { return explainExists(work(), tx.options) })
		return tx.spoiled
	}
	return guard(tx.target.File, where, func() error { return tx.spoiled })
}

func explainExists(err error, o locate.Options) error {
	if errors.Is(err, fs.ErrExist) && !o.Overwrite {
		return fmt.Errorf("%w; ask for overwrite to replace it", err)
	}
	return err
}

// Group makes an empty group. The groups above any new object are made unasked.
func (tx *Tx) Group(ctx context.Context, name string) error {
	return tx.step(tx.path(name), func() error { return tx.tx.CreateGroup(ctx, tx.path(name), nil) })
}

// Link adds a link, whose Name is its path. A hard link's Target is a path in the container.
func (tx *Tx) Link(ctx context.Context, link Link) error {
	where := tx.path(link.Name)
	return tx.step(where, func() error {
		return tx.tx.CreateLink(ctx, where, format.Link{Name: path.Base(where), Kind: link.Kind, Target: link.Target, File: link.File})
	})
}

// SetAttrs adds attributes to a new or existing object, replacing those of the same names.
func (tx *Tx) SetAttrs(ctx context.Context, name string, attrs []Attr) error {
	return tx.setAttrs(ctx, tx.path(name), attrs)
}

func (tx *Tx) setAttrs(ctx context.Context, where string, attrs []Attr) error {
	return tx.step(where, func() error {
		stored, err := copyAttrs(attrs)
		if err != nil {
			return err
		}
		return tx.tx.SetAttrs(ctx, where, stored)
	})
}

// copyAttrs makes copies, which a format may keep until the commit.
func copyAttrs(attrs []Attr) ([]format.Attr, error) {
	stored := make([]format.Attr, len(attrs))
	for i, a := range attrs {
		stored[i] = format.Attr{Name: a.Name, Null: a.Null}
		err := cmp.Or(a.Err, a.Value.Check())
		if err == nil {
			stored[i].Value, err = a.Value.Convert(a.Value.Type)
		}
		if err != nil {
			return nil, fmt.Errorf("attribute %q: %w", a.Name, err)
		}
	}
	return stored, nil
}

// Create makes an array of fill values, whose type is spec.Type.
func (tx *Tx) Create(ctx context.Context, name string, shape nd.Shape, spec Spec) (*Writer, error) {
	w, err := tx.writer(tx.path(name), true, func(where string) (format.ArrayWriter, error) {
		resolved, err := spec.resolve(slices.Clone(shape), tx.options.Memory)
		if err != nil {
			return nil, err
		}
		return tx.tx.CreateArray(ctx, where, resolved)
	})
	if err == nil && len(spec.Attrs) > 0 {
		err = w.SetAttrs(ctx, spec.Attrs)
	}
	if err != nil {
		return nil, err
	}
	return w, nil
}

// Edit opens an existing array for writing.
func (tx *Tx) Edit(ctx context.Context, name string) (*Writer, error) {
	return tx.writer(tx.path(name), false, func(where string) (format.ArrayWriter, error) {
		if !tx.target.Exists {
			return nil, errNoFile
		}
		return tx.tx.EditArray(ctx, where)
	})
}

func (tx *Tx) writer(where string, fresh bool, open func(string) (format.ArrayWriter, error)) (w *Writer, err error) {
	err = tx.step(where, func() error {
		to, err := open(where)
		if err == nil {
			w = &Writer{tx: tx, path: where, cells: engine.NewWriter(to, tx.log, fresh)}
			tx.writers = append(tx.writers, w)
		}
		return err
	})
	return w, err
}

// Save makes an array of the given cells. Its type is theirs, unless spec has one.
func (tx *Tx) Save(ctx context.Context, name string, cells nd.Array, spec Spec) error {
	if spec.Type.Kind == nd.Invalid {
		spec.Type = cells.Type
	}
	if cells.Check() == nil {
		spec.weight = engine.WeightOf(cells)
	}
	w, err := tx.Create(ctx, name, cells.Shape, spec)
	if err != nil {
		return err
	}
	if err := w.write(ctx, nil, cells, false); err != nil { // the caller chose the type
		return tx.step(w.path, func() error { return err })
	}
	return nil
}

// Commit makes the change durable and visible, and ends the Tx. If it fails, nothing has changed.
func (tx *Tx) Commit(ctx context.Context) error {
	defer tx.Abort()
	tx.mu.Lock()
	writers := tx.writers
	tx.mu.Unlock()
	for _, w := range writers {
		if err := tx.step(w.path, func() error { return w.cells.Flush(ctx, tx.job(ctx).Inner()) }); err != nil {
			return err
		}
	}
	return tx.step(tx.target.Path, func() error {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		return tx.tx.Commit(ctx)
	})
}

var errNoFile = format.Markf(fs.ErrNotExist, "no such file or folder")

var errEnded = format.Markf(fs.ErrClosed, "the write has already been committed or aborted")

// Abort undoes the change, and ends the Tx. After Commit it does nothing.
func (tx *Tx) Abort() {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if tx.tx != nil {
		tx.tx.Abort()
		tx.log.Close()
		tx.tx, tx.writers, tx.spoiled = nil, nil, cmp.Or(tx.spoiled, errEnded)
	}
}
