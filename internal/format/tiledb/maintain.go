package tiledb

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/folder"
	"github.com/ndslab/ndslab/internal/format/tiledb/fragment"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// Consolidate implements format.Consolidator.
func (t *tx) Consolidate(ctx context.Context, where string, transfer func(context.Context, format.ArrayWriter, format.Dataset) error) error {
	whole, err := t.editDense(ctx, where)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(whole.layers, func(l layer) bool { return !l.Dense }) {
		return format.Unsupportedf("this dense array has sparse fragments, which ndslab cannot merge; copy it to a new array")
	}
	for _, cluster := range clusters(whole.layers, whole.grid) {
		slices.SortFunc(cluster, func(a, b layer) int { return a.Name.Compare(b.Name) })
		g := *whole.geometry
		g.bounds = around(cluster)
		part := dense{array: whole.array, geometry: &g, layers: cluster}
		from := part.through(whole.verbatim())
		to := &writer{dense: from, change: whole.change, replaces: make([]*fragment.Fragment, len(cluster))}
		for i, l := range cluster {
			to.replaces[i] = l.Fragment
		}
		from.info.Shape, from.info.Chunks = g.bounds.Shape(), nd.Shape(g.grid) // even for a scalar
		if err := transfer(ctx, to, from); err != nil {
			return err
		}
	}
	return nil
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

// Vacuum implements format.Vacuumer.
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
	v := &folder.Vacuum{Env: c.env, Before: before}
	err = vacuumTree(ctx, v, dir)
	return v.Removed, err
}

// vacuumTree goes by folders and not by members, so that it finds unfinished objects, and needs no key.
func vacuumTree(ctx context.Context, v *folder.Vacuum, dir string) error {
	entries, err := v.Store.List(ctx, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	kind, err := folder.Detect(ctx, v.Store, dir)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(entries, isClaim); i >= 0 {
		if kind == folder.Neither {
			return v.Leftover(ctx, dir)
		} else if err := v.Leftover(ctx, dir+"/"+entries[i].Name); err != nil {
			return err
		}
	}
	switch kind {
	case folder.IsArray:
		return v.Array(ctx, dir)
	case folder.Neither:
		return nil
	}
	for _, entry := range slices.DeleteFunc(entries, func(e storage.Info) bool { return !e.Dir || e.Link || folder.IsOwn(e.Name) }) {
		if err := vacuumTree(ctx, v, dir+"/"+entry.Name); err != nil {
			return err
		}
	}
	return v.Group(ctx, dir)
}
