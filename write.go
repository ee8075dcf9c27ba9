package ndslab

import (
	"context"
	"slices"

	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/join"
	"github.com/ndslab/ndslab/nd"
)

// Save stores cells as a new array.
func Save(ctx context.Context, location string, cells nd.Array, spec Spec, opts *Options) error {
	return object.Transact(ctx, location, opts.inner(), func(tx *object.Tx) error {
		return tx.Save(ctx, tx.Path(""), cells, spec.inner())
	})
}

// SetAttrs adds attributes to an existing object, replacing those of the same names.
func SetAttrs(ctx context.Context, location string, attrs []Attr, opts *Options) error {
	return object.Revise(ctx, location, opts.inner(), func(tx *object.Tx) error {
		return tx.CopyAttrs(ctx, tx.Path(""), attrs)
	})
}

// RemoveAttrs removes attributes of an existing object, each of which must be there.
func RemoveAttrs(ctx context.Context, location string, names []string, opts *Options) error {
	return object.Revise(ctx, location, opts.inner(), func(tx *object.Tx) error {
		return tx.RemoveAttrs(ctx, tx.Path(""), names)
	})
}

// Remove takes an object, with all beneath it, or a link, from its group. Given a whole container, it removes that.
func Remove(ctx context.Context, location string, opts *Options) error {
	return object.Remove(ctx, location, true, opts.inner())
}

// Move gives an object, or a link, another location in the same container.
func Move(ctx context.Context, from, to string, opts *Options) error {
	return object.Move(ctx, from, to, opts.inner())
}

// Create starts a new array of type spec.Type, to be written a part at a time.
// The Writer must end in Commit or Abort.
func Create(ctx context.Context, location string, shape nd.Shape, spec Spec, opts *Options) (*Writer, error) {
	tx, err := Begin(ctx, location, opts)
	if err != nil {
		return nil, err
	}
	w, err := tx.Create(ctx, "", shape, spec)
	if err != nil {
		tx.Abort()
	}
	return w, err
}

// Edit opens an existing array to overwrite parts of it, add rows or resize it.
// The Writer must end in Commit or Abort.
func Edit(ctx context.Context, location string, opts *Options) (*Writer, error) {
	tx, err := object.BeginChange(ctx, location, opts.inner())
	if err != nil {
		return nil, err
	}
	w, err := tx.Edit(ctx, tx.Path(""))
	if err != nil {
		tx.Abort()
	}
	return publishWriter(w, err)
}

// Writer writes one array of a [Tx], in any parts and any order, within the memory
// budget. Parts of chunks wait for the rest, in a scratch file if need be, so that
// each chunk is encoded once.
type Writer struct{ writer *object.Writer }

func publishWriter(w *object.Writer, err error) (*Writer, error) {
	if err != nil {
		return nil, err
	}
	return &Writer{w}, nil
}

// Shape is the array's shape, with the rows added so far.
func (w *Writer) Shape() nd.Shape { return slices.Clone(w.writer.Info().Shape) }

// Type is the array's type, in the machine's byte order.
func (w *Writer) Type() nd.Type { return w.writer.Info().Type.Native() }

// Chunks is the shape of the array's chunks, or nil. Writes of whole chunks are quickest.
func (w *Writer) Chunks() nd.Shape { return slices.Clone(w.writer.Info().Chunks) }

// Write sets the selected cells, or all if sel is nil. The shapes may differ by
// axes of length 1, or else cells are broadcast as in NumPy. It does not keep them.
// A value that would lose its fraction, or an integer that would be rounded, is an error.
func (w *Writer) Write(ctx context.Context, sel nd.Selection, cells nd.Array) error {
	return w.writer.Write(ctx, sel, cells)
}

// Put is [Writer.Write] with a list of indexes, in any order, in the place of sel's range
// on one axis. Of two cells for one index, the later counts.
func (w *Writer) Put(ctx context.Context, sel nd.Selection, axis int, indexes []int64, cells nd.Array) error {
	return w.writer.Put(ctx, sel, axis, indexes, cells)
}

// Append adds rows to the end of the first axis. One row may come without that axis.
func (w *Writer) Append(ctx context.Context, rows nd.Array) error { return w.writer.Append(ctx, rows) }

// Resize gives the array another shape with as many axes. Cells keep their indexes.
// New ones, and those that return after a shrink, have the fill value.
func (w *Writer) Resize(ctx context.Context, shape nd.Shape) error {
	return w.writer.Resize(ctx, shape)
}

// SetAttrs adds attributes to the array, replacing those of the same names.
func (w *Writer) SetAttrs(ctx context.Context, attrs []Attr) error {
	return w.writer.SetAttrs(ctx, attrs)
}

// Conform views an open array as the cells that mean the same in the Writer's, which may have
// other packing or time units. It fails if there are none. The view must be closed too.
func (w *Writer) Conform(ctx context.Context, a *Array) (*Array, error) {
	return publishArray(join.Conform(ctx, a.array(), w.writer))
}

// Flush flushes the Writer's Tx: readers see all so far, and the Writer goes on.
func (w *Writer) Flush(ctx context.Context) error { return w.writer.Tx().Flush(ctx) }

// Commit commits the Writer's Tx.
func (w *Writer) Commit(ctx context.Context) error { return w.writer.Tx().Commit(ctx) }

// Abort aborts the Writer's Tx. After Commit it does nothing.
func (w *Writer) Abort() { w.writer.Tx().Abort() }
