package dense

import (
	"context"
	"slices"

	"github.com/ndslab/ndslab/nd"
)

// Append adds rows to the end of the first axis.
func (w *Writer) Append(ctx context.Context, j *Job, rows nd.Array) error {
	return w.call(func() error {
		shape := slices.Clone(w.Info().Shape)
		sel := rows.Shape.All()
		sel[0].Start = shape[0]
		shape[0] += rows.Shape[0]
		if err := w.reshape(ctx, shape, true); err != nil {
			return err
		}
		return w.write(ctx, j, sel, rows)
	})
}

func (w *Writer) reshape(ctx context.Context, shape nd.Shape, appends bool) error {
	rows := w.Info().Shape[0]
	if err := w.to.Resize(ctx, shape, appends); err != nil {
		return err
	}
	w.touched = true
	if shape[0] < rows {
		w.oldRows = -1
	} else if shape[0] > rows && w.oldRows < 0 {
		w.oldRows = rows
	}
	return nil
}

// Resize gives the array another shape of the same rank. Cells that come inside it hold the fill value.
func (w *Writer) Resize(ctx context.Context, j *Job, shape nd.Shape) error {
	old := w.Info().Shape
	kept := old.Box().Intersect(shape.Box())
	shrinks := !shape.Box().Covers(old.Box())
	if shrinks {
		if err := w.Flush(ctx, j); err != nil {
			return err
		}
	}
	return w.call(func() error {
		if w.to.Layout().Exact {
			return w.reshape(ctx, shape, false)
		}
		// What is cut off is wiped, lest another program bring it back.
		if shrinks && !kept.Empty() {
			if err := w.wipe(ctx, j, w.around(kept), kept); err != nil {
				return err
			}
			if err := w.drain(ctx, j); err != nil {
				return err
			}
		}
		if err := w.reshape(ctx, shape, false); err != nil || w.stored == nil {
			return err
		}
		// Other programs may not have done the same.
		had := w.stored.Box().Intersect(kept)
		if had.Empty() {
			return nil
		}
		return w.wipe(ctx, j, w.around(had), kept)
	})
}

// wipe gives the fill value to the cells of a box that lie outside another.
func (w *Writer) wipe(ctx context.Context, j *Job, box, spared nd.Box) error {
	info := w.Info()
	for _, margin := range box.Subtract(spared.Intersect(box)) {
		for chunk := range w.grid.Touched(margin.Selection()) {
			part := chunk.Intersect(margin)
			cells := nd.New(info.Type, part.Shape())
			if err := j.Read(ctx, w.to, part.Selection(), cells); err != nil {
				return err
			}
			if onlyFill(cells, info.Fill) { // as a chunk that was never stored is, and so it stays
				continue
			}
			if err := fillWith(cells, info.Fill); err != nil {
				return err
			}
			if err := w.write(ctx, j, part.Selection(), cells); err != nil {
				return err
			}
		}
	}
	return nil
}
