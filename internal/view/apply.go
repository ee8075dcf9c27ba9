package view

import (
	"math"

	"github.com/ndslab/ndslab/nd"
)

// Apply fills dst with the values of stored cells, and with NaN for those that are missing.
func (c *Coding) Apply(dst, cells nd.Array) error {
	cells.Type.Kind = c.Counts.Kind
	switch c.Counts.Kind {
	case nd.Int:
		return applyAs[int64](c, dst, cells)
	case nd.Uint:
		return applyAs[uint64](c, dst, cells)
	}
	return applyAs[float64](c, dst, cells)
}

type wide interface{ int64 | uint64 | float64 }

// applyAs decodes cells through a type that holds them exactly, a batch at a time.
func applyAs[W wide](c *Coding, dst, src nd.Array) error {
	const batch = 2048
	markers := c.markers()
	missing := make([]W, len(markers))
	for i, cell := range markers {
		if err := nd.Copy(shaped(missing[i:i+1], nil), cell); err != nil {
			return err
		}
	}
	most := min(src.Shape.Cells(), batch)
	cells, values := make([]W, most), make([]float64, most)
	for box := range nd.Slabs(src.Shape, batch).Touched(src.Shape.All()) {
		box = box.Intersect(src.Shape.Box())
		part, shape := box.Selection(), box.Shape()
		n := shape.Cells()
		if err := nd.Copy(shaped(cells[:n], shape), src.Slice(part)); err != nil {
			return err
		}
		unpack(values[:n], cells, c.scale, c.offset)
		for _, marker := range missing {
			blankEqual(values[:n], cells, marker)
		}
		if c.values != unbounded {
			blankOutside(values[:n], values, c.values[0], c.values[1])
		}
		if c.cells != unbounded {
			blankOutside(values[:n], cells, c.cells[0], c.cells[1])
		}
		if err := nd.Copy(dst.Slice(part), shaped(values[:n], shape)); err != nil {
			return err
		}
	}
	return nil
}

func unpack[W wide](values []float64, cells []W, scale, offset float64) {
	for i, cell := range cells[:len(values)] {
		values[i] = float64(float64(cell)*scale) + offset // not fused, so that all machines agree
	}
}

func blankEqual[W wide](values []float64, cells []W, marker W) {
	for i, cell := range cells[:len(values)] {
		if cell == marker {
			values[i] = math.NaN()
		}
	}
}

func blankOutside[W wide](values []float64, cells []W, least, most float64) {
	for i, cell := range cells[:len(values)] {
		if float64(cell) < least || float64(cell) > most {
			values[i] = math.NaN()
		}
	}
}

func shaped[W wide](values []W, shape nd.Shape) nd.Array {
	return nd.Wrap(nd.TypeOf[W](), shape, nd.From(values).Data)
}
