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
	var last scatteredTile
	for _, i := range slices.Sorted(maps.Keys(boxes)) {
		var err error
		if i == unwritten {
			err = r.fill(p, boxes[i])
		} else if !d.layers[i].Dense {
			err = r.scattered(ctx, p, d.layers[i], boxes[i], &last)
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
	slabs := r.slabs()
	for _, box := range boxes {
		_, selected := r.clip(box)
		for tile := range r.grid.Touched(selected) {
			s, done := source{l, t, tile, r.position(l.box, tile.Lo)}, false
			if slabs != nil {
				done, err = r.planSlabs(ctx, p, s, box.Intersect(tile), slabs)
			}
			if !done && err == nil {
				err = r.planTile(p, s, box.Intersect(tile))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// source is one tile of one fragment.
type source struct {
	layer layer
	*tiles
	tile     nd.Box
	position int
}

// storedTile is the Tag of a chunk that is one tile of one attribute.
type storedTile struct {
	reader    *fragment.Reader
	column    *fragment.Column
	position  int
	cellOrder []int
}

// planTile plans a box that lies in one tile.
func (r reading) planTile(p format.Planner, s source, box nd.Box) error {
	chunk, err := r.chunk(s, s.tile.Lo, nd.Shape(r.grid), func(column *fragment.Column) ([]format.Blob, error) {
		return column.Parts(s.position)
	})
	if err != nil {
		return err
	}
	if r.plain() && r.bounds.Covers(s.layer.box.Intersect(s.tile)) { // or its statistics would count cells that a copy lacks
		chunk.Tag = storedTile{r.container.reader(s.layer.Fragment), s.columns[0], s.position, r.cellOrder}
	}
	at, from := r.clip(box)
	return p.Chunk(at, from.Within(s.tile.Lo), chunk)
}

// chunk is the tile or slab that starts at a corner, given the way to each column's parts of it.
func (d *dense) chunk(s source, corner []int64, shape nd.Shape, partsOf func(*fragment.Column) ([]format.Blob, error)) (*format.Chunk, error) {
	c := &format.Chunk{Origin: slices.Clone(corner), Shape: shape, Type: d.cell}
	for i := range c.Origin {
		c.Origin[i] -= d.bounds.Lo[i]
	}
	if d.cellOrder[0] != 0 {
		c.Order = d.cellOrder
	}
	counts := make([]int, len(s.columns))
	for i, column := range s.columns {
		if column != nil {
			parts, err := partsOf(column)
			if err != nil {
				return nil, err
			}
			c.Parts, counts[i] = append(c.Parts, parts...), len(parts)
		}
	}
	if d.plain() {
		return c, nil
	}
	c.Assemble = func(_ context.Context, cells nd.Array, want nd.Selection, parts [][]byte) error {
		runs := d.runs(want.Bounds().Intersect(s.layer.box.Within(corner).Bounds()).Selection(), shape)
		for i, column := range d.columns {
			var stored *format.Column
			if from := s.columns[i]; from != nil {
				joined, err := from.Join(s.position, parts[:counts[i]])
				if stored, parts = &joined, parts[counts[i]:]; err != nil {
					return err
				}
			}
			if err := column.assemble(cells, runs, stored); err != nil {
				return err
			}
		}
		return nil
	}
	return c, nil
}
