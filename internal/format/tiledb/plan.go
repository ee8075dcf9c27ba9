package tiledb

import (
	"context"
	"maps"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/fragment"
	"github.com/ndslab/ndslab/nd"
)

// tiles is where one fragment keeps the attributes of one mapping.
type tiles struct {
	columns   []*fragment.Column // nil for an attribute that the fragment lacks
	footprint int64
}

type tilesKey struct {
	fragment *fragment.Fragment
	mapping  *mapping
}

// cachedTiles is nil unless the container still has them.
func (d *dense) cachedTiles(l layer) *tiles {
	d.container.mu.Lock()
	defer d.container.mu.Unlock()
	t, _ := d.container.tiles.Get(tilesKey{l.Fragment, d.mapping})
	return t
}

func (d *dense) loadTiles(ctx context.Context, l layer) (*tiles, error) {
	c, t := d.container, &tiles{columns: make([]*fragment.Column, len(d.columns))}
	err := d.Env.Each(ctx, len(d.columns), func(ctx context.Context, i int) (err error) {
		if slot, ok := l.Attr(d.columns[i].attr); ok {
			t.columns[i], err = c.reader(l.Fragment).Column(ctx, slot)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, column := range t.columns {
		if column != nil {
			t.footprint += column.Footprint()
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	key := tilesKey{l.Fragment, d.mapping}
	c.tiles.Remove(key)
	c.tiles.Add(key, t)
	// A few stay whatever their size, or a copy would read them again for every tile.
	for c.spare -= t.footprint; c.spare < 0 && c.tiles.Len() > 4; {
		c.tiles.RemoveOldest()
	}
	return t, nil
}

// Plan implements format.Dataset.
func (d *dense) Plan(ctx context.Context, sel nd.Selection, p format.Planner) error {
	r := reading{d, d.place(sel)}
	boxes := map[int][]nd.Box{}
	visible(d.layers, d.grid, r.sel.Bounds(), func(layer int, box nd.Box) {
		if _, _, ok := r.sel.Clip(box); ok {
			boxes[layer] = append(boxes[layer], box)
		}
	})
	for _, i := range slices.Sorted(maps.Keys(boxes)) {
		var err error
		if i == unwritten {
			err = r.fill(p, boxes[i])
		} else if t := d.cachedTiles(d.layers[i]); t != nil || len(boxes) == 1 {
			err = r.layer(ctx, p, d.layers[i], t, boxes[i])
		} else {
			l := d.layers[i]
			err = p.Later(func(ctx context.Context, p format.Planner) error { return r.layer(ctx, p, l, nil, boxes[i]) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// reading is one plan under way.
type reading struct {
	*dense
	sel nd.Selection // as the geometry counts
}

// clip is nd.Selection.Clip, but for a scalar's result, which has no axes.
func (r reading) clip(box nd.Box) (at, from nd.Selection) {
	at, from, _ = r.sel.Clip(box)
	return at[:min(len(at), len(r.info.Shape))], from
}

func (r reading) fill(p format.Planner, boxes []nd.Box) error {
	if r.noFill != nil {
		return r.noFill
	}
	for _, box := range boxes {
		at, _ := r.clip(box)
		if err := p.Fill(at, r.info.Fill); err != nil {
			return err
		}
	}
	return nil
}

// layer plans the boxes in which a fragment shows. t is nil if it is still to be loaded.
func (r reading) layer(ctx context.Context, p format.Planner, l layer, t *tiles, boxes []nd.Box) (err error) {
	if t == nil {
		if t, err = r.loadTiles(ctx, l); err != nil {
			return err
		}
	}
	if t.footprint == 0 { // it is older than the attributes
		return r.fill(p, boxes)
	}
	for _, box := range boxes {
		_, selected := r.clip(box)
		for tile := range r.grid.Touched(selected) {
			chunk, err := r.chunk(l, t, tile)
			if err != nil {
				return err
			}
			at, from := r.clip(box.Intersect(tile))
			if err := p.Chunk(at, from.Within(tile.Lo), chunk); err != nil {
				return err
			}
		}
	}
	return nil
}

// storedTile is the Tag of a chunk that is one tile of one attribute.
type storedTile struct {
	reader    *fragment.Reader
	column    *fragment.Column
	position  int
	cellOrder []int
}

func (d *dense) chunk(l layer, t *tiles, tile nd.Box) (*format.Chunk, error) {
	position := d.position(l.box, tile.Lo)
	c := &format.Chunk{Origin: slices.Clone(tile.Lo), Shape: nd.Shape(d.grid), Type: d.cell}
	for i := range c.Origin {
		c.Origin[i] -= d.bounds.Lo[i]
	}
	if d.cellOrder[0] != 0 {
		c.Order = d.cellOrder
	}
	counts := make([]int, len(t.columns))
	for i, column := range t.columns {
		if column != nil {
			parts, err := column.Parts(position)
			if err != nil {
				return nil, err
			}
			c.Parts, counts[i] = append(c.Parts, parts...), len(parts)
		}
	}
	written := l.box.Intersect(tile)
	if d.plain() {
		if d.bounds.Covers(written) { // or its statistics would count cells that a copy lacks
			c.Tag = storedTile{d.container.reader(l.Fragment), t.columns[0], position, d.cellOrder}
		}
		return c, nil
	}
	c.Assemble = func(_ context.Context, cells nd.Array, want nd.Selection, parts [][]byte) error {
		runs := d.runs(want.Bounds().Intersect(written.Within(tile.Lo).Bounds()).Selection())
		for i, column := range d.columns {
			if err := column.assemble(cells, runs, t.columns[i], position, parts[:counts[i]]); err != nil {
				return err
			}
			parts = parts[counts[i]:]
		}
		return nil
	}
	return c, nil
}

// assemble sets the column's part of runs of cells from a tile's decoded parts, or if from is nil, to its fill value.
func (c *column) assemble(cells nd.Array, runs fragment.Runs, from *fragment.Column, tile int, parts [][]byte) (err error) {
	stored := c.fill()
	if from != nil {
		if stored, err = from.Join(tile, parts); err != nil {
			return err
		}
	}
	if from != nil && c.attr.Varies() {
		cells.Heap.Bytes = slices.Grow(cells.Heap.Bytes, len(stored.Data))
	}
	for lo, hi := range runs {
		if from != nil {
			err = c.scatter(cells, lo, stored, lo, hi-lo)
		}
		for i := lo; from == nil && i < hi && err == nil; i++ {
			err = c.scatter(cells, i, stored, 0, 1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
