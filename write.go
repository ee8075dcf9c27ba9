package ndslab

import (
	"context"
	"fmt"
	"slices"

	"github.com/ndslab/ndslab/internal/engine"
	"github.com/ndslab/ndslab/nd"
)

// Save stores cells as a new array.
func Save(ctx context.Context, location string, cells nd.Array, spec Spec, opts *Options) error {
	return transact(ctx, location, opts, func(tx *Tx) error { return tx.Save(ctx, "", cells, spec) })
}

// SetAttrs adds attributes to an existing object, replacing those of the same names.
func SetAttrs(ctx context.Context, location string, attrs []Attr, opts *Options) error {
	return transact(ctx, location, opts, func(tx *Tx) error {
		if !tx.target.Exists {
			return &Error{File: tx.target.File, Err: errNoFile}
		}
		return tx.SetAttrs(ctx, "", attrs)
	})
}

// Create starts a new array of type spec.Type, to be written a part at a time.
// The Writer must end in Commit or Abort.
func Create(ctx context.Context, location string, shape nd.Shape, spec Spec, opts *Options) (*Writer, error) {
	return soleWriter(ctx, location, opts, func(tx *Tx) (*Writer, error) { return tx.Create(ctx, "", shape, spec) })
}

// Edit opens an existing array to overwrite parts of it, or add rows.
// The Writer must end in Commit or Abort.
func Edit(ctx context.Context, location string, opts *Options) (*Writer, error) {
	return soleWriter(ctx, location, opts, func(tx *Tx) (*Writer, error) { return tx.Edit(ctx, "") })
}

func soleWriter(ctx context.Context, location string, opts *Options, open func(*Tx) (*Writer, error)) (*Writer, error) {
	tx, err := Begin(ctx, location, opts)
	if err != nil {
		return nil, err
	}
	w, err := open(tx)
	if err != nil {
		tx.Abort()
	}
	return w, err
}

// Writer writes one array of a [Tx], in any parts and any order, within the memory
// budget. Parts of chunks wait for the rest, in a scratch file if need be, so that
// each chunk is encoded once.
type Writer struct {
	tx    *Tx
	path  string
	cells *engine.Writer
}

// Shape is the array's shape, with the rows added so far.
func (w *Writer) Shape() nd.Shape {
	w.tx.mu.Lock()
	defer w.tx.mu.Unlock()
	return slices.Clone(w.cells.Info().Shape)
}

// Type is the array's type, in the machine's byte order.
func (w *Writer) Type() nd.Type { return w.cells.Info().Type.Native() }

// Chunks is the shape of the array's chunks, or nil. Writes of whole chunks are quickest.
func (w *Writer) Chunks() nd.Shape { return slices.Clone(w.cells.Info().Chunks) }

// Write sets the selected cells, or all if sel is nil. The shapes may differ by
// axes of length 1, or else cells are broadcast as in NumPy. It does not keep them.
// A value that would lose its fraction, or an integer that would be rounded, is an error.
func (w *Writer) Write(ctx context.Context, sel nd.Selection, cells nd.Array) error {
	return w.write(ctx, sel, cells, true)
}

func (w *Writer) write(ctx context.Context, sel nd.Selection, cells nd.Array, exact bool) error {
	shape := w.Shape()
	if sel == nil {
		sel = shape.All()
	}
	fitted, ok := cells, false
	err := w.check(cells, exact, func() (err error) {
		if fitted, ok = cells.Refit(sel.Shape()); !ok {
			fitted, err = cells.Broadcast(sel.Shape())
		}
		if err != nil {
			return err
		}
		return sel.Check(shape)
	})
	if err != nil {
		return err
	}
	return w.tx.step(w.path, func() error { return w.cells.Write(ctx, w.job(ctx, fitted), sel, fitted) })
}

// Append adds rows to the end of the first axis. One row may come without that axis.
func (w *Writer) Append(ctx context.Context, rows nd.Array) error {
	shape := w.Shape()
	err := w.check(rows, true, func() error {
		if len(rows.Shape) == len(shape)-1 {
			rows, _ = rows.Refit(append(nd.Shape{1}, rows.Shape...))
		}
		if len(shape) == 0 || len(rows.Shape) != len(shape) || !slices.Equal(rows.Shape[1:], shape[1:]) {
			return fmt.Errorf("cannot add rows of shape %v to an array of shape %v", rows.Shape, shape)
		}
		return nil
	})
	if err != nil || rows.Shape[0] == 0 {
		return err
	}
	return w.tx.step(w.path, func() error { return w.cells.Append(ctx, w.job(ctx, rows), rows) })
}

// check finds the mistakes that need not spoil the Tx, because nothing has been written.
func (w *Writer) check(cells nd.Array, exact bool, fits func() error) error {
	return guard(w.tx.target.File, w.path, func() error {
		if err := cells.Check(); err != nil {
			return err
		}
		if _, err := nd.NewCopier(w.Type(), cells.Type); err != nil {
			return err
		}
		if err := fits(); err != nil || !exact {
			return err
		}
		return nd.CheckExact(cells, w.Type())
	})
}

func (w *Writer) job(ctx context.Context, cells nd.Array) *engine.Job {
	j := w.tx.job(ctx)
	j.Expect(cells.Shape.Bytes(w.cells.Info().Type.Size))
	return j
}

// SetAttrs adds attributes to the array, replacing those of the same names.
func (w *Writer) SetAttrs(ctx context.Context, attrs []Attr) error {
	return w.tx.setAttrs(ctx, w.path, attrs)
}

// Commit commits the Writer's Tx.
func (w *Writer) Commit(ctx context.Context) error { return w.tx.Commit(ctx) }

// Abort aborts the Writer's Tx. After Commit it does nothing.
func (w *Writer) Abort() { w.tx.Abort() }
