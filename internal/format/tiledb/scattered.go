package tiledb

import (
	"context"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/fragment"
	"github.com/ndslab/ndslab/nd"
)

// Before TileDB 2.5 a dense array could take sparse writes. Each run of cells that
// are neighbours in such a fragment, and in the array, is a layer of its own.
const maxScatteredRuns = 1 << 20

// addScattered adds the layers of a sparse fragment.
func (d *dense) addScattered(ctx context.Context, f *fragment.Fragment) (err error) {
	reader, along := d.container.reader(f), d.cellOrder[len(d.dims)-1]
	columns, coords := make([]*fragment.Column, len(d.dims)), make([]format.Column, len(d.dims))
	for i := range columns {
		if columns[i], err = reader.Column(ctx, f.DimSlot(i)); err != nil {
			return err
		}
	}
	for tile := range f.Tiles() {
		for i, column := range columns {
			if coords[i], err = column.Load(ctx, tile); err != nil {
				return err
			}
		}
		var next nd.Box // the cell that would lengthen the last run
		for cell := range f.Cells(tile) {
			box, err := d.cellBox(coords, cell)
			if err != nil {
				return err
			}
			if box.Equal(next) {
				d.layers[len(d.layers)-1].box.Hi[along]++
			} else if d.layers = append(d.layers, layer{f, box.Clone(), tile, cell}); len(d.layers) > maxScatteredRuns {
				return format.Markf(format.ErrLimit, "this dense array has more than %d runs of cells in sparse fragments; "+
					"consolidate it with TileDB 2.26 or earlier", maxScatteredRuns)
			}
			d.reach(box)
			next = box
			next.Lo[along], next.Hi[along] = next.Lo[along]+1, next.Hi[along]+1
		}
	}
	return nil
}

// scatteredTile is a tile of a sparse fragment, decoded.
type scatteredTile struct {
	fragment *fragment.Fragment
	tile     int
	cells    nd.Array
}

// scattered plans the boxes in which a run shows. last is the tile of the run before it.
func (r reading) scattered(ctx context.Context, p format.Planner, l layer, boxes []nd.Box, last *scatteredTile) (err error) {
	if last.fragment != l.Fragment || last.tile != l.tile {
		*last = scatteredTile{fragment: l.Fragment, tile: l.tile}
		if last.cells, err = r.loadScattered(ctx, l); err != nil {
			return err
		}
	}
	run, _ := last.cells.Slice(nd.Selection{nd.Between(int64(l.first), int64(l.first)+l.box.Shape().Cells())}).Refit(l.box.Shape())
	for _, box := range boxes {
		at, from := r.clip(box)
		if err := p.Fill(at, run.Slice(from.Within(l.box.Lo))); err != nil {
			return err
		}
	}
	return nil
}

func (d *dense) loadScattered(ctx context.Context, l layer) (cells nd.Array, err error) {
	t := d.cachedTiles(l)
	if t == nil {
		if t, err = d.loadTiles(ctx, l); err != nil {
			return cells, err
		}
	}
	n := l.Cells(l.tile)
	if shape := (nd.Shape{int64(n)}); shape.Bytes(d.cell.Size) > fragment.MaxLoad {
		return cells, fragment.ErrTooLarge
	}
	cells = nd.New(d.cell, nd.Shape{int64(n)})
	for i, c := range d.columns {
		var stored *format.Column
		if from := t.columns[i]; from != nil {
			loaded, err := from.Load(ctx, l.tile)
			if stored = &loaded; err != nil {
				return cells, err
			}
		}
		if err := c.assemble(cells, fragment.All(n), stored); err != nil {
			return cells, err
		}
	}
	return cells, nil
}
