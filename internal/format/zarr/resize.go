package zarr

import (
	"context"
	"iter"
	"slices"

	"github.com/ndslab/ndslab/nd"
)

func (w *writer) resized() bool { return !slices.Equal(w.old, w.meta.Info.Shape) }

// Resize implements [format.ArrayWriter].
func (w *writer) Resize(ctx context.Context, shape nd.Shape, appends bool) error {
	if !appends {
		// What other programs, or a crash, have left beyond the edge must not come inside either.
		kept := shape.Box().Intersect(w.meta.Info.Shape.Box())
		if err := w.dropOutside(ctx, kept); err != nil {
			return err
		}
		if w.kept != nil {
			kept = kept.Intersect(*w.kept)
		}
		w.kept = &kept
	}
	w.meta.Info.Shape, w.reshaped = slices.Clone(shape), true
	return nil
}

// dropOutside marks as missing each chunk that has no cell in a box.
func (w *writer) dropOutside(ctx context.Context, kept nd.Box) error {
	var corners [][]int64
	for _, t := range w.unretired() {
		t.storing.Wait()
		corners = append(corners, t.box.Lo)
	}
	stored, err := w.fileCorners(ctx)
	if err != nil {
		return err
	}
	for _, corner := range append(corners, stored...) {
		for chunk := range w.chunksOutside(corner, kept) {
			t, err := w.target(corner)
			if err != nil {
				return err
			}
			t.put(w.slot(chunk), extent{})
			t.dropped = true
		}
	}
	return nil
}

// checkDropped fails if another writer has since made a file that a resize would have dropped.
func (w *writer) checkDropped(ctx context.Context) error {
	if w.kept == nil {
		return nil
	}
	corners, err := w.fileCorners(ctx)
	for _, corner := range corners {
		if t := w.targets[w.meta.Key(corner)]; t != nil && t.dropped {
			continue
		}
		for range w.chunksOutside(corner, *w.kept) {
			return conflict("another writer has written cells that this resize drops; edit again")
		}
	}
	return err
}

// fileCorners gives the first cell of each file that the array has now.
func (w *writer) fileCorners(ctx context.Context) (corners [][]int64, _ error) {
	files, err := w.listFiles(ctx)
	for _, f := range files {
		if corner, ok := w.meta.Corner(f.Name[len(w.dir)+1:]); ok {
			corners = append(corners, corner)
		}
	}
	return corners, err
}

// chunksOutside yields the chunks, of the file that starts at a cell, that have no cell in a box.
func (w *writer) chunksOutside(corner []int64, kept nd.Box) iter.Seq[nd.Box] {
	return func(yield func(nd.Box) bool) {
		file := w.meta.Files.Chunk(w.meta.Files.Index(corner))
		if kept.Covers(file) {
			return
		}
		for chunk := range w.grid().Touched(file.Selection()) {
			if (kept.Empty() || !kept.Overlaps(chunk)) && !yield(chunk) {
				return
			}
		}
	}
}
