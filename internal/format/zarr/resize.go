package zarr

import (
	"context"
	"slices"

	"github.com/ndslab/ndslab/nd"
)

func (w *writer) resized() bool { return !slices.Equal(w.old, w.meta.Info.Shape) }

// Resize implements [format.ArrayWriter].
func (w *writer) Resize(ctx context.Context, shape nd.Shape, appends bool) error {
	if !appends {
		// What other programs, or a crash, have left beyond the edge must not come inside either.
		if err := w.dropOutside(ctx, shape.Box().Intersect(w.meta.Info.Shape.Box())); err != nil {
			return err
		}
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
	files, err := w.listFiles(ctx)
	if err != nil {
		return err
	}
	for _, f := range files {
		if corner, ok := w.meta.Corner(f.Name[len(w.dir)+1:]); ok {
			corners = append(corners, corner)
		}
	}
	for _, corner := range corners {
		file := w.meta.Files.Chunk(w.meta.Files.Index(corner))
		if kept.Covers(file) {
			continue
		}
		for chunk := range w.grid().Touched(file.Selection()) {
			if !kept.Empty() && kept.Overlaps(chunk) {
				continue
			}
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
