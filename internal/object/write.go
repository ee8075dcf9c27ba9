package object

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Writer is a handle on one dense array of a [Tx]. All those of one array share its one writer.
type Writer struct {
	tx *Tx

	// The Tx's lock guards the rest.
	path     string
	array    *array      // nil after a Flush, until the next step
	info     format.Info // as it was at that Flush
	orphaned bool
}

// Create makes an array of fill values, whose type is spec.Type.
func (tx *Tx) Create(ctx context.Context, where string, shape nd.Shape, spec Spec) (w *Writer, err error) {
	err = tx.step(ctx, where, func(t *tree) error {
		a, err := tx.create(ctx, t, where, shape, spec)
		if err == nil {
			w = tx.newWriter(where, a)
		}
		return err
	})
	return w, err
}

func (tx *Tx) create(ctx context.Context, t *tree, where string, shape nd.Shape, spec Spec) (*array, error) {
	resolved, err := spec.Resolve(slices.Clone(shape), tx.Options.Memory)
	if err != nil {
		return nil, err
	}
	n, created, err := tx.put(ctx, t, where, format.Draft{Kind: format.ArrayKind, Spec: resolved}, spec.Overwrite)
	if err != nil {
		return nil, err
	}
	return tx.openArray(where, n, created.Array), t.copyAttrs(ctx, where, spec.Attrs)
}

func (tx *Tx) openArray(where string, n *node, cells format.ArrayWriter) *array {
	n.array = &array{Writer: dense.NewWriter(cells, tx.log, n.origin == ""), cells: cells}
	if opened := append(tx.arrays, openArray{n.array, where}); n.origin == "" {
		assign(tx.tree, &tx.arrays, opened)
	} else {
		tx.arrays = opened
	}
	return n.array
}

// Save makes an array of the given cells. Its type is theirs, unless spec has one.
func (tx *Tx) Save(ctx context.Context, where string, cells nd.Array, spec Spec) error {
	return tx.step(ctx, where, func(t *tree) error {
		if err := cells.Check(); err != nil {
			return err
		}
		if spec.Type.Kind == nd.Invalid {
			spec.Type = cells.Type
		}
		if _, err := nd.NewCopier(spec.Type, cells.Type); err != nil {
			return err
		}
		spec.Weight = dense.WeightOf(cells)
		a, err := tx.create(ctx, t, where, cells.Shape, spec)
		if err != nil {
			return err
		}
		err = a.Write(ctx, a.job(ctx, tx, cells), cells.Shape.All(), cells)
		if partial, ok := errors.AsType[format.Partial](err); ok { // but the array goes with the step
			return partial.Cause
		}
		return err
	})
}

// Edit opens an array for writing.
func (tx *Tx) Edit(ctx context.Context, where string) (w *Writer, err error) {
	err = tx.step(ctx, where, func(t *tree) error {
		a, err := tx.edit(ctx, t, where, nil)
		if err == nil {
			w = tx.newWriter(where, a)
		}
		return err
	})
	return w, err
}

// EditShared opens a stored array for guests to write; invitation is theirs, or nil if they have none yet.
func (tx *Tx) EditShared(ctx context.Context, where string, invitation []byte) (cells format.ArrayWriter, err error) {
	err = tx.step(ctx, where, func(t *tree) error {
		a, err := tx.edit(ctx, t, where, invitation)
		if err == nil {
			cells = a.cells
		}
		return err
	})
	return cells, err
}

func (tx *Tx) edit(ctx context.Context, t *tree, where string, invitation []byte) (*array, error) {
	n, err := t.find(ctx, where)
	switch {
	case err != nil:
		return nil, err
	case n.array != nil:
		return n.array, nil
	case n.kind == format.NoKind:
		_, err := n.stored()
		return nil, cmp.Or(err, ErrNoObject)
	case n.kind != format.ArrayKind || n.origin == "":
		return nil, format.Markf(ErrWrongKind, "it is not a dense array")
	}
	cells, err := t.store.Edit(ctx, n.handle, invitation)
	if err != nil {
		return nil, err
	}
	return tx.openArray(where, n, cells), nil
}

func (tx *Tx) newWriter(where string, a *array) *Writer {
	w := &Writer{tx: tx, path: where, array: a}
	tx.writers = append(tx.writers, w)
	return w
}

// displaced reports whether the Writer's path has ceased to lead to its array, as after a step that went by another link.
func (w *Writer) displaced(ctx context.Context) bool {
	if w.array == nil {
		return false
	}
	n, err := w.tx.tree.find(ctx, w.path)
	return err != nil || n.array != w.array
}

// detach keeps what the Writer is asked without a step.
func (w *Writer) detach() {
	if w.array != nil {
		w.info, w.array = *w.array.Info(), nil
	}
}

// Tx is the Writer's transaction.
func (w *Writer) Tx() *Tx { return w.tx }

// Info describes the array as it now is. Callers do not change what it holds.
func (w *Writer) Info() format.Info {
	w.tx.mu.Lock()
	defer w.tx.mu.Unlock()
	if w.array == nil {
		return w.info
	}
	return *w.array.Info()
}

// Path is the array's in the container.
func (w *Writer) Path() string {
	w.tx.mu.Lock()
	defer w.tx.mu.Unlock()
	return w.path
}

// step runs one step on the array.
func (w *Writer) step(ctx context.Context, work func(a *array) error) error {
	return w.tx.step(ctx, w.Path(), func(t *tree) (err error) {
		if w.orphaned || w.displaced(ctx) {
			return format.Markf(fs.ErrClosed, "the transaction has removed, replaced or moved the array that this writer was for")
		}
		if w.array != nil {
			return work(w.array)
		}
		a, err := w.tx.edit(ctx, t, w.path, nil)
		if err != nil {
			return err
		}
		if now := a.Info(); len(now.Shape) != len(w.info.Shape) || !sameCells(now.Type, w.info.Type) {
			return format.Changedf("another writer has replaced the array since the last flush")
		}
		w.array = a
		return work(a)
	})
}

func (a *array) job(ctx context.Context, tx *Tx, cells nd.Array) *dense.Job {
	j := tx.Job(ctx)
	j.Expect(cells.Shape.Bytes(a.Info().Type.Size))
	return j
}

// check finds what is wrong with some cells before any is written.
func (a *array) check(cells nd.Array) error {
	t := a.Info().Type.Native()
	if err := cells.Check(); err != nil {
		return err
	}
	if _, err := nd.NewCopier(t, cells.Type); err != nil {
		return err
	}
	if err := nd.CheckExact(cells, t); err != nil {
		return err
	}
	return a.Check(cells)
}

// Write sets the selected cells, or all if sel is nil.
func (w *Writer) Write(ctx context.Context, sel nd.Selection, cells nd.Array) error {
	return w.step(ctx, func(a *array) error {
		if err := a.check(cells); err != nil {
			return err
		}
		shape := a.Info().Shape
		if sel == nil {
			sel = shape.All()
		}
		fitted, err := fit(cells, sel.Shape())
		if err != nil {
			return err
		}
		if err := sel.Check(shape); err != nil {
			return err
		}
		return a.Write(ctx, a.job(ctx, w.tx, fitted), sel, fitted)
	})
}

// Put is [Writer.Write] with a list of indexes in the place of sel's range on one axis.
func (w *Writer) Put(ctx context.Context, sel nd.Selection, axis int, indexes []int64, cells nd.Array) error {
	return w.step(ctx, func(a *array) error {
		if err := a.check(cells); err != nil {
			return err
		}
		if sel == nil {
			sel = a.Info().Shape.All()
		}
		shape, err := sel.Picked(a.Info().Shape, nd.Pick{Axis: axis, Indexes: indexes})
		if err != nil {
			return err
		}
		fitted, err := fit(cells, shape)
		if err != nil {
			return err
		}
		return a.Put(ctx, a.job(ctx, w.tx, fitted), sel, axis, indexes, fitted)
	})
}

// fit gives cells a shape, by adding and dropping axes of length 1, or else by broadcasting.
func fit(cells nd.Array, shape nd.Shape) (nd.Array, error) {
	if fitted, ok := cells.Refit(shape); ok {
		return fitted, nil
	}
	return cells.Broadcast(shape)
}

// Append adds rows to the end of the first axis. One row may come without that axis.
func (w *Writer) Append(ctx context.Context, rows nd.Array) error {
	return w.step(ctx, func(a *array) error {
		if err := a.check(rows); err != nil {
			return err
		}
		shape := slices.Clone(a.Info().Shape)
		if len(rows.Shape) == len(shape)-1 {
			rows, _ = rows.Refit(append(nd.Shape{1}, rows.Shape...))
		}
		if len(shape) == 0 || len(rows.Shape) != len(shape) || !slices.Equal(rows.Shape[1:], shape[1:]) {
			return format.Markf(fs.ErrInvalid, "cannot add rows of shape %v to an array of shape %v", rows.Shape, shape)
		}
		if rows.Shape[0] == 0 {
			return nil
		}
		shape[0] += rows.Shape[0]
		if err := a.checkShape(shape); err != nil {
			return err
		}
		return a.Append(ctx, a.job(ctx, w.tx, rows), rows)
	})
}

// Resize gives the array another shape of the same rank.
func (w *Writer) Resize(ctx context.Context, shape nd.Shape) error {
	return w.step(ctx, func(a *array) error {
		if slices.Equal(shape, a.Info().Shape) {
			return nil
		}
		if err := a.checkShape(shape); err != nil {
			return err
		}
		return a.Resize(ctx, w.tx.Job(ctx).Inner(), slices.Clone(shape))
	})
}

func (a *array) checkShape(shape nd.Shape) error {
	info := a.Info()
	switch err := shape.Check(); {
	case err != nil:
		return format.Markf(fs.ErrInvalid, "%w", err)
	case len(shape) != len(info.Shape):
		return format.Markf(fs.ErrInvalid, "shape %v has not the %d axes of the array's, %v", shape, len(info.Shape), info.Shape)
	case info.Null:
		return format.Unsupportedf("it has a type but no space, and so cannot be resized")
	}
	for i, most := range info.MaxShape {
		if most != nd.Unlimited && shape[i] > most {
			what := "rows"
			if i > 0 {
				what = fmt.Sprintf("cells on axis %d", i)
			}
			return format.Unsupportedf("it was made to have at most %d %s, and would have %d; save it anew with a larger maximum shape", most, what, shape[i])
		}
	}
	return nil
}

// SetAttrs adds attributes to the array, replacing those of the same names.
func (w *Writer) SetAttrs(ctx context.Context, attrs []Attr) error {
	return w.step(ctx, func(*array) error { return w.tx.tree.copyAttrs(ctx, w.path, attrs) })
}
