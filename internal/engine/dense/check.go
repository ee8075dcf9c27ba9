package dense

import (
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/nd"
)

// Check finds, before any is written, a value among some cells that the array cannot hold.
func (w *Writer) Check(cells nd.Array) error {
	const slab = 256 << 10 // bytes, which stay in cache
	t, checkText := w.Info().Type, w.to.Layout().CheckText
	hasText := checkText != nil && t.Contains(func(t nd.Type) bool { return t.Kind == nd.String })
	switch lossless := nd.Lossless(cells.Type, t); {
	case lossless && hasText:
		return eachText(cells, checkText)
	case lossless || cells.Shape.Cells() == 0:
		return nil
	}
	grid := nd.Slabs(cells.Shape, max(slab/int64(max(t.Size, 1)), 1))
	buffer := exec.NewBuffer(nd.Shape(grid).Bytes(t.Size))
	defer buffer.Free()
	for box := range grid.Touched(cells.Shape.All()) {
		part := cells.Slice(box.Intersect(cells.Shape.Box()).Selection())
		stored := nd.Wrap(t, part.Shape, buffer.B[:part.Shape.Bytes(t.Size)])
		if err := nd.Copy(stored, part); err != nil {
			return err
		}
		if hasText {
			if err := eachText(stored, checkText); err != nil {
				return err
			}
		}
	}
	return nil
}

// eachText calls check for the variable-length text of some cells, and of their members.
func eachText(cells nd.Array, check func([]byte) error) error {
	for _, f := range cells.Type.Fields {
		if err := eachText(cells.Member(f), check); err != nil {
			return err
		}
	}
	if cells.Type.Kind != nd.String {
		return nil
	}
	for cell := range cells.Cells() {
		if err := check(cells.Heap.Get(cell)); err != nil {
			return err
		}
	}
	return nil
}
