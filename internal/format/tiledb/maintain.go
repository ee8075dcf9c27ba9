package tiledb

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/folder"
	"github.com/ndslab/ndslab/internal/format/tiledb/directory"
	"github.com/ndslab/ndslab/nd"
)

var errScattered = format.Unsupportedf("this dense array has sparse fragments, which ndslab cannot merge; copy it to a new array")

// Consolidate implements format.Tx.
func (t *tx) Consolidate(ctx context.Context, node format.Node) error {
	if _, err := t.Edit(ctx, node, nil); err != nil {
		return err
	}
	w := node.(*txNode).writer
	if slices.ContainsFunc(w.layers, func(l layer) bool { return !l.Dense }) {
		return errScattered
	}
	for _, cluster := range clusters(w.layers, w.grid) {
		slices.SortFunc(cluster, func(a, b layer) int { return a.Name.Compare(b.Name) })
		if _, err := w.merge(ctx, cluster, around(cluster), false); err != nil {
			return err
		}
	}
	return nil
}

// part is a box of the array, with its cells as they are stored, that has only some layers.
func (d *dense) part(layers []layer, box nd.Box) *dense {
	g := *d.geometry
	g.bounds = box
	part := (&dense{array: d.array, geometry: &g, layers: layers}).through(d.verbatim())
	part.info.Shape, part.info.Chunks = box.Shape(), nd.Shape(g.grid) // even for a scalar
	part.info.Grain, part.info.Phase = part.grain()
	return part
}

// merge writes a fragment that takes the place of some, which are oldest first, with their cells in a box.
func (w *writer) merge(ctx context.Context, sources []layer, box nd.Box, crops bool) (layer, error) {
	from := w.part(sources, box)
	to := &writer{dense: from, change: w.change, crops: crops}
	for _, l := range sources {
		to.replaces = append(to.replaces, l.Fragment)
	}
	err := w.container.transfer(ctx, to, from)
	return layer{Fragment: to.merged, box: box}, err
}

func around(layers []layer) nd.Box {
	box := layers[0].box
	for _, l := range layers[1:] {
		box = box.Union(l.box)
	}
	return box
}

// clusters finds the sets of fragments that are worth merging. A merged fragment
// stores the whole box around its set, so fragments that lie far apart are not
// merged with each other. The boxes of different sets never overlap.
func clusters(layers []layer, grid nd.Grid) (sets [][]layer) {
	if len(layers) < 2 {
		return nil
	}
	const mostGrowth = 4
	box, merged, stored := around(layers), 1.0, 0.0
	for i, tile := range grid {
		merged *= float64((box.Hi[i]-1)/tile - box.Lo[i]/tile + 1)
	}
	for _, l := range layers {
		stored += float64(l.Tiles())
	}
	if merged <= mostGrowth*stored {
		return [][]layer{slices.Clone(layers)}
	}
	for _, part := range separate(layers) {
		sets = append(sets, clusters(part, grid)...)
	}
	return sets
}

// separate cuts fragments apart at the widest gaps between them along one axis. It is nil if there are none.
func separate(layers []layer) (parts [][]layer) {
	widest := int64(0)
	for axis := range layers[0].box.Lo {
		sorted := slices.SortedFunc(slices.Values(layers), func(a, b layer) int { return cmp.Compare(a.box.Lo[axis], b.box.Lo[axis]) })
		gaps, end := make([]int64, len(sorted)), sorted[0].box.Hi[axis]
		for i, l := range sorted {
			gaps[i], end = l.box.Lo[axis]-end, max(end, l.box.Hi[axis])
		}
		if slices.Max(gaps) < widest {
			continue
		}
		widest, parts = slices.Max(gaps), nil
		start := 0
		for i, gap := range gaps {
			if gap >= widest/2 {
				parts, start = append(parts, sorted[start:i]), i
			}
		}
		parts = append(parts, sorted[start:])
	}
	return parts
}

// Vacuum implements format.Format.
func (Format) Vacuum(ctx context.Context, at format.Place, where string, opts format.Options, before time.Time) ([]string, error) {
	if !opts.At.IsZero() {
		return nil, errors.New("vacuum removes merged fragments of every time, so it takes no time")
	}
	c, err := newContainer(at, opts)
	if err != nil {
		return nil, err
	}
	dir, _, err := c.find(ctx, where)
	if isMissing(err) { // it may be unfinished
		dir = c.root + where
	} else if err != nil {
		return nil, err
	}
	v := &directory.Vacuum{Env: c.env, Before: before}
	removed, err := folder.NewStage(at, opts, layout{}).Vacuum(ctx, dir, before, func(dir string, kind format.Kind) error {
		if kind == format.ArrayKind {
			return v.Array(ctx, dir)
		}
		return v.Group(ctx, dir)
	})
	return append(removed, v.Removed...), err
}
